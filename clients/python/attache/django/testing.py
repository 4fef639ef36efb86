"""A real server on the test database, started when a test first needs it."""

import os
import threading
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.test.runner import DiscoverRunner

from ..server import TESTING, TemporaryServer
from .deployment import database, database_url, setting

_servers: dict[str, TemporaryServer] = {}
_starting = threading.Lock()


class TestRunner(DiscoverRunner):
    """For `TEST_RUNNER`. pytest needs nothing."""

    __test__ = False

    def setup_test_environment(self, **options: Any) -> None:
        os.environ[TESTING] = "1"
        super().setup_test_environment(**options)


def server() -> TemporaryServer:
    name = database().settings_dict["NAME"]
    with _starting:
        if name not in _servers:
            _servers[name] = _start(name)
        return _servers[name]


def _start(name: str) -> TemporaryServer:
    connection, flags = database(), setting("TEST_FLAGS", ())
    if connection.vendor != "postgresql":
        return TemporaryServer(*flags)
    if not name.startswith(connection.settings_dict["TEST"]["NAME"] or "test_"):
        raise ImproperlyConfigured(f"Attaché's test server needs the test database, and {name!r} is not one.")
    # A database that --keepdb has kept belongs to the last run's directory. Not in the test's own transaction.
    aside = connection.copy()
    with aside.cursor() as cursor:
        cursor.execute("DELETE FROM attache.meta")
    aside.close()
    # No cleanup, which would wait for the rows that a test's open transaction has locked.
    started = TemporaryServer("--job-interval", "0", *flags, database=database_url())
    destroy = connection.creation.destroy_test_db

    def stop_and_destroy(*arguments: Any, **options: Any) -> None:
        started.stop()
        destroy(*arguments, **options)

    connection.creation.destroy_test_db = stop_and_destroy  # type: ignore[method-assign]
    return started
