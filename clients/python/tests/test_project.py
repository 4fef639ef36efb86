"""What `manage.py` says and does."""

import os
import re
import socket
import subprocess
import sys
from pathlib import Path

import attache
import pytest
from attache.django import FileField
from attache.server import TESTING
from django.core import checks
from django.db import connection, models
from django.test.utils import isolate_apps, override_settings
from shop.models import Product


def ids(messages):
    return [message.id for message in messages]


def test_a_check_names_each_mistake(settings, monkeypatch):
    assert checks.run_checks() == []
    settings.ATTACHE = {"URL": "localhost:7070", "key": "lower case"}
    assert ids(checks.run_checks()) == ["attache.E001"] * 3
    with override_settings(ATTACHE={**settings.ATTACHE, "DATABASE": "absent"}):
        assert ids(checks.run_checks()) == ["attache.E001"] * 4
    with monkeypatch.context() as without_runner:
        without_runner.setattr("sys.argv", ["manage.py", "test"])
        without_runner.delenv(TESTING)
        assert "attache.W001" in ids(checks.run_checks())

    with isolate_apps("shop"):

        class Lost(models.Model):
            file = FileField(tenant="absent")

            class Meta:
                app_label = "shop"

    assert ids(Lost.check()) == ["attache.E004"]
    monkeypatch.setattr(connection, "vendor", "sqlite")
    assert ids(Product._meta.get_field("manual").check()) == ["attache.E003"]


@pytest.fixture
def manage(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    name = f"billing_{os.getpid()}"
    subprocess.run(["createdb", name], check=True)
    example = Path(__file__).parents[3] / "examples/django"
    variables = {it: os.environ[it] for it in os.environ if it not in (TESTING, "DJANGO_SETTINGS_MODULE")}
    variables |= {"PGDATABASE": name, "ATTACHE_URL": url, "no_proxy": "*"}

    def run(*words, how=subprocess.check_output):
        return how([sys.executable, example / "manage.py", *words], cwd=tmp_path, env=variables, text=True)

    yield run
    for database in (name, f"test_{name}"):
        subprocess.run(["dropdb", "--force", "--if-exists", database], check=True)


def test_a_project_migrates_with_no_server_and_then_starts_one(manage):
    manage("migrate")
    manage("makemigrations", "--check")
    assert "attache.track" in manage("sqlmigrate", "billing", "0002")
    with manage(
        "attache", "serve", how=lambda *a, **o: subprocess.Popen(*a, stdout=subprocess.PIPE, **o)
    ) as server:
        try:
            url = re.search(r"http://[\d.]+:\d+", server.stdout.readline())[0]
            file = "attache.django.NewFile(b'%PDF-1.4', 'a.pdf')"
            manage(
                "shell",
                "-c",
                f"import attache.django; Invoice.objects.create(org=Org.objects.create(), pdf={file})",
            )
            with attache.Client(url, "only-for-this-example", trust_env=False) as client:
                assert client.tenant(1).record("billing_invoice", 1).field("pdf").read() == b"%PDF-1.4"
        finally:
            server.terminate()


def test_a_kept_test_database_serves_the_next_run(manage):
    for _ in range(2):
        manage("test", "--keepdb", "billing.tests.ModelTests.test_a_file_is_stored_with_its_row")
