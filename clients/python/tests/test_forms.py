import os
from html.parser import HTMLParser

import pytest
from attache.django import tenant
from django.core.exceptions import ImproperlyConfigured
from django.forms import ClearableFileInput, modelform_factory
from django.utils.datastructures import MultiValueDict
from samples import PNG, attached, names, pdf, pdf_bytes, png
from shop.models import Org, Product

Form = modelform_factory(Product, fields=["title", "manual", "photos"])


class Inputs(HTMLParser):
    """What a browser without scripts would send back."""

    def __init__(self, page):
        super().__init__()
        self.values = MultiValueDict()
        self.feed(page.content.decode() if hasattr(page, "content") else str(page))

    def handle_starttag(self, tag, attributes):
        named = dict(attributes)
        if tag == "input" and "value" in named and named["type"] != "submit":
            self.values.appendlist(named["name"], named["value"])


def submit(page, instance, files=(), **changes):
    data = Inputs(page).values
    for name, value in changes.items():
        data.setlist(name, value if isinstance(value, list) else [value])
    return Form(data, MultiValueDict(files), instance=instance)


def test_new_files_outlast_a_failed_validation(org):
    files = {"manual": [pdf()], "photos": [png('"><b>.png'), pdf("refused.pdf")]}
    form = submit(Form(instance=Product(org=org)), Product(org=org), files)
    assert [*form.errors] == ["title", "photos"]
    assert form.has_error("photos", "media_type_refused") and "refused.pdf" in form.errors["photos"][0]
    assert "<b>" not in str(form)

    form = submit(form, Product(org=org))
    assert [*form.errors] == ["title"]
    submit(form, Product(org=org), title="Lamp").save()
    assert attached() == ['"><b>.png', "a.pdf"]


def test_an_edit_form_keeps_removes_and_replaces(org):
    lamp = Product.objects.create(
        org=org, title="Lamp", manual=pdf("old.pdf"), photos=[png("a.png"), png("b.png")]
    )
    page = Form(instance=lamp)
    assert not submit(page, Product.objects.get()).has_changed()
    submit(page, Product.objects.get(), {"manual": [pdf("new.pdf")]}, photos=str(lamp.photos[1].id)).save()
    assert attached() == ["b.png", "new.pdf"]
    assert "at most 3" in str(submit(page, Product.objects.get(), {"photos": [png(), png(), png()]}).errors)
    submit(Form(instance=Product.objects.get()), Product.objects.get(), manual=[], photos=[]).save()
    assert attached() == []


def test_a_stale_page_or_a_bare_request_loses_nothing(org):
    lamp = Product.objects.create(org=org, title="Lamp", manual=pdf("old.pdf"), photos=[png("a.png")])
    page = str(Form(instance=lamp))
    lamp.manual, lamp.photos = pdf("new.pdf"), [png("b.png")]
    lamp.save()
    submit(page, Product.objects.get(), {"photos": [png("c.png")]}).save()
    Form({"title": "Bulb"}, instance=Product.objects.get()).save()
    assert attached() == ["b.png", "c.png", "new.pdf"]


def test_a_form_cannot_take_anyone_elses_file(org):
    other = Product.objects.create(org=org, manual=pdf())
    staged = tenant(org).acting_as("someone").stage(pdf_bytes("b"), name="b.pdf")
    for id in (other.manual.id, staged.id, "not an id", '{"path": "a.pdf"}'):
        form = submit(Form(instance=Product(org=org)), Product(org=org), title="Lamp", manual=str(id))
        assert [*form.errors] == ["manual"]
    assert attached() == ["a.pdf"]


def test_a_form_that_is_sent_twice_is_saved_twice(org):
    page = submit(Form(instance=Product(org=org)), Product(org=org), {"manual": [pdf()]})
    for _ in range(2):
        submit(page, Product(org=org), title="Lamp").save()
    assert attached() == ["a.pdf", "a.pdf"]


def test_a_page_of_another_tenant_gets_no_token_for_it(org):
    page, other = Form(instance=Product(org=org)), Org.objects.create()
    assert f'tenant="{other.pk}"' in str(submit(page, Product(org=other)))
    assert f'tenant="{org.pk}"' in str(submit(page, Product(org=org)))


def test_save_as_new_copies_the_files_within_the_tenant(org):
    page = Form(instance=Product.objects.create(org=org, title="Lamp", manual=pdf(), photos=[png()]))
    submit(page, Product(org=Org.objects.create())).save()
    assert attached() == ["a.pdf", "a.png"]
    submit(page, Product(org=org)).save()
    assert attached() == ["a.pdf", "a.pdf", "a.png", "a.png"]


def test_the_admin_says_that_a_row_with_files_stays_with_its_tenant(org, admin_client):
    def move(lamp):
        url = f"/admin/shop/product/{lamp.pk}/change/"
        fields = dict(Inputs(admin_client.get(url)).values.lists())
        return admin_client.post(url, fields | {"org": Org.objects.create().pk})

    assert "org cannot change" in move(Product.objects.create(org=org, title="Lamp", manual=pdf())).text
    assert move(Product.objects.create(org=org, title="Bulb")).status_code == 302


def test_a_form_makes_a_row_that_is_its_own_tenant(db):
    org = modelform_factory(Org, fields=["logo"])({}, {"logo": png()}).save()
    assert Org.objects.get().logo.details.tenant == str(org.pk)


def test_another_widget_is_refused_by_name():
    with pytest.raises(ImproperlyConfigured, match="Widget"):
        modelform_factory(Product, fields=["manual"], widgets={"manual": ClearableFileInput})


def test_the_admin_adds_a_row_whose_tenant_is_chosen_in_the_same_form(org, admin_client):
    url = "/admin/shop/product/add/"
    fields = dict(Inputs(admin_client.get(url)).values.lists())
    assert (
        admin_client.post(url, fields | {"org": org.pk, "title": "Lamp", "manual": pdf()}).status_code == 302
    )
    assert Product.objects.get().manual.details.tenant == str(org.pk)
    assert "a.pdf" in admin_client.get("/admin/shop/product/").text


def test_the_admin_adds_a_tenant_with_its_logo_and_an_inline_row(admin_client):
    url = "/admin/shop/org/add/"
    fields = dict(Inputs(admin_client.get(url)).values.lists())
    inline = {"product_set-0-title": "Lamp", "product_set-0-photos": [png()]}
    assert admin_client.post(url, fields | inline).status_code == 302

    url = f"/admin/shop/org/{Org.objects.get().pk}/change/"
    fields = dict(Inputs(admin_client.get(url)).values.lists())
    assert admin_client.post(url, fields | {"logo": png("logo.png")}).status_code == 302
    assert (attached(), Product.objects.count()) == (["a.png", "logo.png"], 1)


def test_a_browser_uploads_directly_and_keeps_its_files(live_server, admin_user, client, monkeypatch):
    browsers = pytest.importorskip("playwright.sync_api")
    # Playwright runs an event loop in this thread.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    lamp = Product.objects.create(org=Org.objects.create(), manual=pdf(), photos=[png("a.png"), png("b.png")])
    client.force_login(admin_user)
    with browsers.sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=os.environ["CHROMIUM"]).new_page()
        page.context.add_cookies(
            [{"name": "sessionid", "value": client.session.session_key, "url": live_server.url}]
        )
        page.goto(f"{live_server}/admin/shop/product/{lamp.pk}/change/")
        photos = page.locator("attache-field[name=photos]")
        photos.get_by_role("button", name="Remove a.png").click()
        with page.expect_response(lambda it: "/uploads" in it.url and it.status == 201):
            photos.locator("input[type=file]").last.set_input_files(
                {"name": "c.png", "mimeType": "image/png", "buffer": PNG}
            )
        photos.get_by_role("button", name="Remove c.png").wait_for()
        page.click("[name=_save]")

        page.get_by_text("This field is required").wait_for()
        photos.get_by_role("button", name="Remove c.png").wait_for()
        page.fill("[name=title]", "Lamp")
        page.click("[name=_save]")
        page.get_by_text("was changed successfully").wait_for()
    assert (names(Product.objects.get().photos), attached()) == (
        ["b.png", "c.png"],
        ["a.pdf", "b.png", "c.png"],
    )
