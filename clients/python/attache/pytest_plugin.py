"""Loaded by pytest itself, so that no test reaches a real deployment through `attache.django`."""

import os
from collections.abc import Iterator

import pytest

from .client import Client
from .server import TESTING, TemporaryServer

os.environ[TESTING] = "1"


@pytest.fixture(scope="session")
def attache_client() -> Iterator[Client]:
    """The admin of a server of the tests' own, on SQLite."""
    with TemporaryServer() as server:
        yield server.client
