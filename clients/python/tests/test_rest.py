import pytest
from attache.django import tenant
from rest_framework.test import APIClient
from samples import PNG, attached, fetch, pdf, pdf_bytes, png
from shop.models import Product


@pytest.fixture
def api(admin_user):
    client = APIClient()
    client.force_authenticate(admin_user)
    return client


def test_files_go_in_as_multipart_and_come_out_with_links(api, org):
    fields = {"org": org.pk, "title": "Lamp"}
    refused = api.post("/products/", fields | {"manual": png()})
    assert (refused.status_code, refused.data["manual"][0].code) == (400, "media_type_refused")
    made = api.post("/products/", fields | {"manual": pdf(), "photos": [png("a.png"), png("b.png")]}).json()
    assert fetch(made["manual"]["url"]).content == pdf_bytes("a.pdf")
    assert [photo["name"] for photo in api.get("/products/").json()[0]["photos"]] == ["a.png", "b.png"]

    url = f"/products/{made['id']}/"
    assert api.put(url, made, format="json").status_code == api.put(url, fields).status_code == 200
    assert api.put(url, fields | {"manual": "", "photos": ""}).status_code == 200
    assert attached() == ["a.pdf", "a.png", "b.png"]
    api.patch(url, {"manual": None, "photos": made["photos"][1:]}, format="json")
    assert attached() == ["b.png"]


def test_json_names_only_the_rows_files_and_the_users_uploads(api, org, admin_user):
    lamp, other = Product.objects.create(org=org), Product.objects.create(org=org, photos=[png("other.png")])
    mine, theirs = (
        tenant(org).acting_as(user).stage(PNG, name="new.png").id for user in (admin_user.pk, "x")
    )

    def send(photos):
        return api.patch(f"/products/{lamp.pk}/", {"photos": photos}, format="json").status_code

    wrong = [[theirs], [str(other.photos[0].id)], [{"path": __file__}], mine, [mine] * 4, [None]]
    assert [send(photos) for photos in wrong] == [400] * len(wrong)
    assert send([mine]) == 200
    assert attached() == ["new.png", "other.png"]
