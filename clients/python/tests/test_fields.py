import copy
import io
import json
import pickle

import attache
import pytest
from attache.django import NewFile, acting_as, client, tenant
from django.core.exceptions import ValidationError
from django.core.management import CommandError, call_command
from django.db import IntegrityError, transaction
from django.db.models import F
from samples import PNG, attached, fetch, names, pdf, pdf_bytes, png
from shop.models import Org, Page, Product


def product(org, **fields):
    return Product.objects.create(org=org, title="Lamp", **fields)


def test_a_field_takes_uploads_paths_streams_and_named_bytes(org, tmp_path):
    (path := tmp_path / "path.png").write_bytes(PNG)
    with path.open("rb") as stream:
        product(org, manual=pdf(), photos=[path, stream, NewFile(PNG, "named.png", {"alt": "A lamp"})])
    photos = Product.objects.get().photos
    assert names(photos) == ["path.png", "path.png", "named.png"]
    assert (photos[2].metadata, photos[2].width, photos[2].size) == ({"alt": "A lamp"}, 1, len(PNG))
    for wrong, cause in [("a.pdf", "none of these"), (io.BytesIO(b"x"), "has no name")]:
        with pytest.raises((TypeError, ValueError), match=cause):
            product(org, manual=wrong)


def test_a_refusal_is_a_validation_error_and_spoils_no_transaction(org):
    lamp = product(org, manual=pdf("kept.pdf"))
    for file, code in [
        (png(), "media_type_refused"),
        (NewFile(pdf_bytes("x" * 1000), "a.pdf"), "file_too_large"),
    ]:
        lamp.manual = file
        for check in (lamp.full_clean, lamp.save):
            with pytest.raises(ValidationError) as caught:
                check()
            assert caught.value.error_dict["manual"][0].code == code
    assert attached() == ["kept.pdf"]


def test_the_limit_holds_for_two_stale_instances(org):
    product(org, photos=[png(), png()])
    one, other = Product.objects.get(), Product.objects.get()
    one.photos.add(png())
    with pytest.raises(ValidationError, match="at most 3"):
        other.photos.add(png())
    with pytest.raises(ValidationError, match="at most 3"):
        product(org, photos=[png(), png(), png(), png()])
    assert len(attached()) == 3


def test_stale_instances_each_make_only_their_own_change(org):
    product(org, manual=pdf("old.pdf"), photos=[png("a.png"), png("b.png")])
    one, other, idle = (Product.objects.get() for _ in range(3))
    one.manual, one.photos = pdf("new.pdf"), [one.photos[1], png("c.png")]
    one.save()
    other.manual, other.photos = None, [*other.photos, png("d.png")]
    other.save()
    idle.save()
    assert attached() == ["b.png", "c.png", "d.png", "new.pdf"]
    idle.photos.clear()
    assert attached() == ["c.png", "d.png", "new.pdf"]


def test_a_refresh_or_a_deferred_load_is_no_change(org):
    product(org, manual=pdf("first.pdf"))
    refreshed, deferred, other = (
        Product.objects.get(),
        Product.objects.only("title").get(),
        Product.objects.get(),
    )
    other.manual = pdf("second.pdf")
    other.save()
    refreshed.refresh_from_db()
    assert (refreshed.manual.name, deferred.manual.name) == ("second.pdf", "second.pdf")
    other.manual = pdf("third.pdf")
    other.save()
    for stale in (refreshed, deferred, pickle.loads(pickle.dumps(refreshed)), copy.deepcopy(deferred)):
        stale.save()
    assert attached() == ["third.pdf"]


def test_a_save_that_was_rolled_back_can_be_tried_again(org):
    lamp = product(org, manual=pdf("old.pdf"))
    lamp.manual = pdf("new.pdf")
    with transaction.atomic():
        lamp.save()
        transaction.set_rollback(True)
    lamp.save()
    assert attached() == ["new.pdf"]


def test_a_file_given_to_another_row_is_copied(org):
    lamp = product(org, manual=pdf("a.pdf"), photos=[png()])
    elsewhere = product(Org.objects.create(), manual=lamp.manual)
    clone = Product.objects.get(pk=lamp.pk)
    clone.pk = None
    clone.save()
    lamp.delete()
    assert attached() == ["a.pdf", "a.pdf", "a.png"]
    assert elsewhere.manual.read() == Product.objects.get(pk=clone.pk).manual.read() == pdf_bytes("a.pdf")


def test_two_rows_swap_their_files(org):
    one, other = product(org, manual=pdf("a.pdf")), product(org, manual=pdf("b.pdf"))
    one.manual, other.manual = other.manual, one.manual
    one.save()
    other.save()
    assert [it.manual.read() for it in Product.objects.order_by("pk")] == [
        pdf_bytes("b.pdf"),
        pdf_bytes("a.pdf"),
    ]


def test_queries_filter_and_write_file_columns(org):
    lamp, bare = product(org, manual=pdf(), photos=[png()]), product(org)
    assert [*Product.objects.filter(manual=lamp.manual)] == [lamp]
    assert [*Product.objects.filter(manual=None, photos=[])] == [bare]
    assert Product.objects.values_list("manual", flat=True).get(pk=lamp.pk).name == "a.pdf"
    with pytest.raises(TypeError, match="Assign it to an instance"), transaction.atomic():
        Product.objects.update(manual=pdf())
    Product.objects.update(manual=None, photos=F("photos"))
    assert attached() == ["a.png"]
    assert Product.objects.update_or_create(pk=bare.pk, defaults={"manual": pdf("b.pdf")})[0].manual.size
    assert attached() == ["a.png", "b.pdf"]


def test_bulk_update_writes_the_columns_that_it_names(org):
    lamp = product(org, manual=pdf("a.pdf"), photos=[png("a.png"), png("b.png")])
    lamp.manual, lamp.photos = None, lamp.photos[1:]
    Product.objects.bulk_update([lamp], ["photos"])
    assert attached() == ["a.pdf", "b.png"]


def test_a_row_with_files_cannot_change_its_tenant(org):
    lamp, bare, other = product(org, manual=pdf()), product(org), Org.objects.create()
    lamp.org = bare.org = other
    bare.save()
    with pytest.raises(IntegrityError, match="tenant"):
        lamp.save()


def test_a_tenant_may_be_the_row_itself_or_left_out(org):
    org.logo = png()
    org.save()
    page = Page.objects.create(new=pdf())
    assert (Org.objects.get().logo.details.tenant, page.new.details.tenant) == (str(org.pk), "default")
    new = Org.objects.create(logo=png())
    assert Org.objects.get(pk=new.pk).logo.details.tenant == str(new.pk)
    with pytest.raises(ValueError, match="needs `org` to have a value"):
        Product.objects.create(manual=pdf())


def test_a_page_of_rows_has_a_fixed_cost(org, django_assert_num_queries, monkeypatch):
    Product.objects.bulk_create(Product(org=org, photos=[png(f"{number}.png")]) for number in range(100))
    calls = []
    monkeypatch.setitem(client()._place.connection.http.event_hooks, "request", [calls.append])
    with django_assert_num_queries(2):
        page = {it.photos[0].name: it.photos[0].thumbnail_url(width=96) for it in Product.objects.all()}
    assert (len(calls), len({*page.values()})) == (1, 100)
    assert fetch(page["99.png"]).headers["Content-Type"].startswith("image/")


def test_history_names_who_acted(transactional_db):
    org = Org.objects.create()
    with acting_as("u7"):
        lamp = product(org, manual=pdf())
    with acting_as("u8"):
        Product.objects.get().delete()
    file = tenant(org).file(lamp.manual.id).get()
    assert file.uploader == "u7"
    assert [event.actor for event in tenant(org).events(file=file.id)] == ["u7", "u8"]

    # Undo, for as long as the server keeps it.
    assert product(org, manual=file.id).manual.read() == pdf_bytes("a.pdf")


def test_preparing_for_a_misspelt_type_warns(org):
    with pytest.warns(attache.AttacheWarning, match="No tracked column"):
        tenant(org).prepare("shop_prodct", "manual", pdf_bytes("a"), name="a.pdf")
    tenant(org).prepare("shop_product", "manual", pdf_bytes("a"), name="a.pdf")


def test_a_dump_loads_again_with_its_files(transactional_db, tmp_path):
    product(Org.objects.create(), manual=pdf(), photos=[png("a.png"), png("b.png")])
    for form in ("json", "xml"):
        call_command("dumpdata", "shop", format=form, output=(dump := tmp_path / f"dump.{form}"))
        for is_deleted in (False, True):
            if is_deleted:
                Org.objects.all().delete()
            call_command("loaddata", dump)
            assert attached() == ["a.pdf", "a.png", "b.png"]
            assert Product.objects.get().manual.read() == pdf_bytes("a.pdf")


def test_a_fixture_names_paths_and_deletes_no_file_that_it_leaves_out(org, tmp_path):
    def load(**fields):
        rows = [{"model": "shop.product", "pk": 7, "fields": {"org": org.pk, **fields}}]
        (tmp_path / "rows.json").write_text(json.dumps(rows))
        call_command("loaddata", tmp_path / "rows.json")

    (path := tmp_path / "a.png").write_bytes(PNG)
    load(photos=[{"path": str(path)}])
    load(title="Lamp")
    assert attached() == ["a.png"]
    with pytest.raises(ValidationError, match="does not exist"):
        load(manual="00000000-0000-0000-0000-000000000001")


def test_moving_from_djangos_field_can_be_run_again(db, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path
    for old in (pdf("a.pdf"), png("b.png"), "c.pdf", ""):
        Page.objects.create(old=old)
    complaints = io.StringIO()
    with pytest.raises(CommandError, match="2 files were not moved"):
        call_command("attache_move", "shop.Page", "old", "new", stderr=complaints)
    assert "image/png" in complaints.getvalue() and "No such file" in complaints.getvalue()
    assert attached() == ["a.pdf"]

    Page.objects.filter(old="b.png").delete()
    (tmp_path / "c.pdf").write_bytes(pdf_bytes("c"))
    call_command("attache_move", "shop.Page", "old", "new")
    assert attached() == ["a.pdf", "c.pdf"]


def test_a_bare_id_names_a_file_only_in_its_rows_tenant(org):
    id = str(product(org, manual=pdf()).manual.id)
    with pytest.raises(ValidationError, match="does not exist"):
        product(Org.objects.create(), manual=id)
    assert product(org, manual=id).manual.read() == pdf_bytes("a.pdf")


def test_a_committed_change_is_not_written_again(transactional_db):
    one = product(Org.objects.create(), photos=[png("a.png"), png("b.png"), png("c.png")])
    other = Product.objects.get()
    a, b, c = one.photos
    for instance, order in ((one, [c, a, b]), (other, [b, c, a])):
        instance.photos = order
        instance.save()
    one.save()
    assert Product.objects.get().photos == [b, c, a]
