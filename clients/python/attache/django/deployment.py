"""Which server this process talks to, and for whom."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any
from urllib.parse import quote, urlencode

from django.conf import settings
from django.db import connections, transaction
from django.db.backends.base.base import BaseDatabaseWrapper

from ..client import Client, Tenant
from ..server import TESTING

subject: ContextVar[str | None] = ContextVar("attache_subject", default=None)
_client_for = cache(Client)


def setting(name: str, default: Any = None) -> Any:
    return getattr(settings, "ATTACHE", {}).get(name, default)


def database() -> BaseDatabaseWrapper:
    """The one that the server shares with the application."""
    return connections[setting("DATABASE", "default")]


def database_url() -> str:
    connection = database()
    connection.ensure_connection()
    # From the connection, which has resolved the defaults, any service file and .pgpass.
    info = connection.connection.info
    user, password, name = (quote(part or "", safe="") for part in (info.user, info.password, info.dbname))
    host = f"[{info.host}]" if ":" in info.host else quote(info.host, safe="")
    tls = {
        name: value for name, value in connection.settings_dict["OPTIONS"].items() if name.startswith("ssl")
    }
    return f"postgres://{user}:{password}@{host}:{info.port}/{name}?{urlencode(tls, quote_via=quote)}".rstrip(
        "?"
    )


def client() -> Client:
    if os.environ.get(TESTING):
        from .testing import server

        return server().client
    return _client_for(setting("URL"), setting("KEY"), public_url=setting("PUBLIC_URL"))


def tenant(name: object) -> Tenant:
    """For areas, shares, events and the rest. A model instance stands for its primary key."""
    return client().tenant(getattr(name, "pk", name)).acting_as(subject.get())


@contextmanager
def acting_as(user: object) -> Iterator[None]:
    """An atomic block whose uploads, histories and events name this user, or this instance's primary key."""
    connection, outer, inner = database(), subject.get(), str(getattr(user, "pk", user))

    def tell_the_triggers(name: str | None) -> None:
        with connection.cursor() as cursor:
            cursor.execute("SELECT set_config('attache.subject', %s, true)", [name or ""])

    with transaction.atomic(using=connection.alias):
        tell_the_triggers(inner)
        subject.set(inner)
        try:
            yield
        finally:
            subject.set(outer)
        if not connection.needs_rollback:
            tell_the_triggers(outer)
