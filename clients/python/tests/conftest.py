"""Run by scripts/test-python."""

from uuid import uuid4

import pytest
from attache.server import TemporaryServer


@pytest.fixture(scope="session")
def server():
    with TemporaryServer("--webhook-allow", "127.0.0.1") as started:
        yield started


@pytest.fixture
def acme(server):
    return server.client.tenant(uuid4())


@pytest.fixture
def org(db):
    from shop.models import Org

    return Org.objects.create()
