"""Mistakes that `manage.py check` can name before they cost an afternoon."""

import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from django.apps import apps
from django.conf import settings
from django.core import checks

from ..server import TESTING
from .deployment import database, setting

if TYPE_CHECKING:
    from .fields import BaseField

SETTINGS = {"URL", "KEY", "PUBLIC_URL", "DATABASE", "TEST_FLAGS"}
SHORTEST_KEY = 16


def check_settings(**_: Any) -> list[checks.CheckMessage]:
    faults = []
    if unknown := set(getattr(settings, "ATTACHE", {})) - SETTINGS:
        faults.append(
            f"ATTACHE has no setting {', '.join(sorted(unknown))}. It has {', '.join(sorted(SETTINGS))}."
        )
    if not str(setting("URL")).startswith(("http://", "https://")):
        faults.append('ATTACHE["URL"] must be the server\'s address, such as "http://127.0.0.1:7070".')
    if len(setting("KEY") or "") < SHORTEST_KEY:
        faults.append(
            f'ATTACHE["KEY"] must be the server\'s admin key, of at least {SHORTEST_KEY} characters.'
        )
    if not _has_database():
        faults.append('ATTACHE["DATABASE"] must be one of the aliases in DATABASES.')
    messages: list[checks.CheckMessage] = [checks.Error(fault, id="attache.E001") for fault in faults]
    if sys.argv[1:2] == ["test"] and not os.environ.get(TESTING):
        hint = 'Set TEST_RUNNER = "attache.django.testing.TestRunner".'
        messages.append(checks.Warning("These tests have no Attaché of their own.", hint, id="attache.W001"))
    return messages


def _has_database() -> bool:
    return setting("DATABASE", "default") in settings.DATABASES


def check_field(field: "BaseField") -> Iterator[checks.CheckMessage]:
    if not apps.is_installed("attache.django"):
        yield checks.Error('Add "attache.django" to INSTALLED_APPS.', obj=field, id="attache.E002")
    if _has_database() and database().vendor != "postgresql":
        yield checks.Error(
            f"Attaché's fields need PostgreSQL, and the database is {database().display_name}.",
            hint="On any database, attache.django.tenant(…).record(…) attaches files over HTTP.",
            obj=field,
            id="attache.E003",
        )
    if field.tenant and not field.tenant_field:
        yield checks.Error(
            f"tenant={field.tenant!r} must name a field in this model's own table.",
            hint="Leave it out if the application has only one tenant.",
            obj=field,
            id="attache.E004",
        )
    if len(field.model._meta.pk_fields) > 1:
        yield checks.Error(
            "A model with files needs a primary key of one column.", obj=field, id="attache.E005"
        )
