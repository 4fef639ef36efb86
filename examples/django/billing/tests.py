import base64
import time

import attache
import httpx
from attache.django import client, tenant
from django.contrib.auth.models import User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.loader import MigrationLoader
from django.test import LiveServerTestCase, TestCase, TransactionTestCase

from .models import Invoice, Notice, Org

PNG = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8DwHwAFBQIAX8jx0gAAAABJRU5ErkJggg=="
)


def pdf(name="march.pdf"):
    return SimpleUploadedFile(name, b"%PDF-1.4\n" + name.encode())


def png(name="scan.png"):
    return SimpleUploadedFile(name, PNG)


class InOrg:
    def setUp(self):
        self.user = User.objects.create_user("member")
        self.org = Org.objects.create(name="Acme")
        self.org.members.add(self.user)
        self.client.force_login(self.user)

    def invoice(self, **fields):
        return Invoice.objects.create(org=self.org, **fields)

    def attached(self):
        """The names of the org's files, as Attaché has them."""
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT name FROM attache.attachments WHERE tenant = %s ORDER BY 1", [str(self.org.pk)]
            )
            return [name for (name,) in cursor.fetchall()]


class ModelTests(InOrg, TestCase):
    def test_a_file_is_stored_with_its_row(self):
        self.invoice(pdf=pdf())
        stored = Invoice.objects.get().pdf
        self.assertEqual((stored.name, stored.media_type), ("march.pdf", "application/pdf"))
        self.assertEqual(stored.read(), pdf().read())

    def test_a_rollback_keeps_the_old_file(self):
        invoice = self.invoice(pdf=pdf())
        with transaction.atomic():
            invoice.pdf = pdf("draft.pdf")
            invoice.save()
            self.assertEqual(self.attached(), ["draft.pdf"])
            transaction.set_rollback(True)
        self.assertEqual(self.attached(), ["march.pdf"])

    def test_a_cascade_takes_the_files_along(self):
        self.invoice(pdf=pdf(), scans=[png()])
        self.assertEqual(self.attached(), ["march.pdf", "scan.png"])
        Org.objects.get().delete()
        self.assertEqual(self.attached(), [])

    def test_rows_made_and_deleted_in_bulk(self):
        Invoice.objects.bulk_create(Invoice(org=self.org, title=it, pdf=pdf(f"{it}.pdf")) for it in "abc")
        Invoice.objects.exclude(title="b").delete()
        self.assertEqual(self.attached(), ["b.pdf"])

    def test_a_stale_instance_loses_nothing(self):
        self.invoice(scans=[png("first.png")])
        one, other = Invoice.objects.get(), Invoice.objects.get()
        one.pdf = pdf()
        one.save()
        one.scans.add(png("second.png"))
        other.title = "March"
        other.save()
        other.scans.add(png("third.png"))
        self.assertEqual(self.attached(), ["first.png", "march.pdf", "second.png", "third.png"])


class ViewTests(InOrg, TestCase):
    def test_the_form_takes_a_pdf_and_nothing_else(self):
        url = f"/{self.org.pk}/invoices/new"
        refused = self.client.post(url, {"title": "March", "pdf": png("march.pdf")})
        self.assertContains(refused, "content is image/png")
        self.client.post(url, {"title": "March", "pdf": pdf(), "scans": [png()]})
        self.assertContains(self.client.get(f"/{self.org.pk}/"), 'alt="scan.png"')
        self.assertEqual(httpx.get(Invoice.objects.get().pdf.url, trust_env=False).content, pdf().read())

    def test_a_member_sees_only_their_own_folder(self):
        tenant(self.org).area("members").upload(b"secret", name="others.txt", path="someone else")
        for _ in range(2):
            token = self.client.get(f"/{self.org.pk}/folder-token").json()["token"]
        with attache.Client(client().public_url, token, trust_env=False) as browser:
            folder = browser.tenant(self.org.pk).area("members")
            folder.upload(b"mine", name="notes.txt")
            self.assertEqual([entry.name for entry in folder.entries()], ["notes.txt"])


class CommittedTests(InOrg, LiveServerTestCase):
    """The server sees only committed rows, so shares and webhooks need tests that commit."""

    host = "127.0.0.1"

    def test_a_share_opens_the_invoice_to_a_visitor(self):
        invoice = self.invoice(pdf=pdf())
        page = self.client.post(f"/{self.org.pk}/invoices/{invoice.pk}/share").url
        token = httpx.post(f"{page}/token", json={}, trust_env=False).json()["token"]
        with attache.Client(client().public_url, token, trust_env=False) as visitor:
            record = visitor.tenant(self.org.pk).record("billing_invoice", invoice.pk)
            self.assertEqual(record.field("pdf").read(), pdf().read())

    def test_a_webhook_tells_of_a_new_file(self):
        self.client.post(
            f"/{self.org.pk}/subscribe", headers={"host": f"{self.host}:{self.server_thread.port}"}
        )
        self.assertEqual(self.client.post(f"/{self.org.pk}/webhook", {}).status_code, 403)
        self.invoice(pdf=pdf())
        for _ in range(600):
            if Notice.objects.exists():
                break
            time.sleep(0.05)
        self.assertEqual(Notice.objects.get().text, "march.pdf has arrived")


class MigrationTests(InOrg, TransactionTestCase):
    def test_every_migration_runs_backwards_and_forwards(self):
        old = self.invoice(pdf=pdf(), scans=[png()])
        earlier = sorted(name for app, name in MigrationLoader(None).graph.nodes if app == "billing")[:-1]
        for target, left in zip(
            [*reversed(earlier), "zero"], [["march.pdf", "scan.png"], ["march.pdf"], []], strict=True
        ):
            call_command("migrate", "billing", target, verbosity=0)
            self.assertEqual(self.attached(), left, target)
        call_command("migrate", "billing", verbosity=0)

        Org.objects.create(pk=self.org.pk)
        new = self.invoice(pk=old.pk)
        self.assertEqual(tenant(self.org).record("billing_invoice", new.pk).get().fields.pdf.files, [])
        new.pdf = pdf("april.pdf")
        new.save()
        self.assertEqual(self.attached(), ["april.pdf"])
