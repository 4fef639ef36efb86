"""Migrations: each change to a model tells Attaché in the same transaction, forwards and backwards."""

import subprocess
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from django.core.management import CommandError
from django.db import connections, models

from ..server import find_binary, plain_environment
from .deployment import database, database_url
from .fields import ONLY_TENANT, AnyField, BaseField, file_fields

if TYPE_CHECKING:
    from django.db.backends.postgresql.schema import DatabaseSchemaEditor as Editor
else:
    Editor = object

# A table's columns share one record type, also after the table has been renamed.
TRACK = """SELECT attache.track(%s, %s, tenant_column => %s, tenant => %s,
    record_type => (SELECT record_type FROM attache.names(%s) LIMIT 1))"""
UNTRACK = "SELECT attache.untrack(%s, column_name, %s) FROM attache.names(%s) WHERE column_name = %s"
SET_RULES = "SELECT attache.set_rules(%s, %s, %s::text[], %s, %s, %s)"


def install_schema(using: str, **_: Any) -> None:
    connection = database()
    if using != connection.alias or connection.vendor != "postgresql":
        return
    with connection.cursor() as cursor:
        cursor.execute("SELECT to_regproc('attache.set_rules')")
        # Any later upgrade is the server's own, when it starts.
        if cursor.fetchone() != (None,):
            return
    try:
        environment = plain_environment() | {"ATTACHE_DATABASE": database_url()}
        run = subprocess.run(
            [find_binary(), "migrate"], env=environment, capture_output=True, text=True, check=False
        )
    except FileNotFoundError as error:
        raise CommandError(f"Attaché's schema is not in the database yet. {error}") from error
    if run.returncode:
        raise CommandError(f"Attaché could not install its schema: {run.stderr}")


def extend_schema_editors() -> None:
    for connection in connections.all():
        editor = connection.SchemaEditorClass
        if connection.vendor == "postgresql" and not issubclass(editor, Tracking):
            type(connection).SchemaEditorClass = type(editor.__name__, (Tracking, editor), {})


def own_file_fields(model: type[models.Model]) -> list[BaseField]:
    return [field for field in file_fields(model) if field in model._meta.local_concrete_fields]


def relies_on(file: BaseField, field: AnyField) -> bool:
    """Whether the type of one of the file's three columns changes with that of `field`."""
    for link in (file, file.model._meta.pk, file.tenant_field):
        while link is not None:
            if (link.model._meta.db_table, link.column) == (field.model._meta.db_table, field.column):
                return True
            link = link.target_field if isinstance(link, models.ForeignKey) else None
    return False


class Tracking(Editor):
    def create_model(self, model: type[models.Model]) -> None:
        super().create_model(model)
        self._track(own_file_fields(model))

    def delete_model(self, model: type[models.Model]) -> None:
        for file in own_file_fields(model):
            self._untrack(file, delete_files=True)
        super().delete_model(model)

    def alter_db_table(self, model: type[models.Model], old_db_table: str, new_db_table: str) -> None:
        super().alter_db_table(model, old_db_table, new_db_table)
        self._track(own_file_fields(model))

    def add_field(self, model: Any, field: Any) -> None:
        super().add_field(model, field)
        self._track(
            file
            for file in own_file_fields(getattr(field, "model", model))
            if field in (file, file.tenant_field)
        )

    def remove_field(self, model: Any, field: Any) -> None:
        files = own_file_fields(model)
        orphans = [file for file in files if file.tenant_field == field]
        if isinstance(field, BaseField):
            self._untrack(field, delete_files=True)
        elif orphans:
            # They keep their files until a later step gives them another tenant, or removes them.
            self._pause(model)
        super().remove_field(model, field)
        self._track(file for file in files if orphans and file not in orphans)

    def alter_field(self, model: Any, old_field: Any, new_field: Any, strict: bool = False) -> None:
        if isinstance(new_field, BaseField) and isinstance(old_field, models.FileField):
            raise CommandError(
                f"Give {new_field} a new name beside the old field, and run `manage.py attache_move`."
            )
        if isinstance(old_field, BaseField) and not isinstance(new_field, BaseField):
            self._untrack(old_field, delete_files=False)
        affected = [
            other
            for other in new_field.model._meta.apps.get_models()
            if other._meta.managed and any(relies_on(file, new_field) for file in own_file_fields(other))
        ]
        is_altered = self._field_should_be_altered(old_field, new_field)  # type: ignore[attr-defined]
        for other in affected if is_altered and old_field.column == new_field.column else ():
            self._pause(other)
        super().alter_field(model, old_field, new_field, strict)

        # Tracking reads the whole table, which a change of rules or of a help text does not need.
        is_same_tenant = getattr(old_field, "tenant", ...) == getattr(new_field, "tenant", ...)
        if is_altered or not is_same_tenant or old_field.name != new_field.name:
            self._track(file for other in affected for file in own_file_fields(other))
        elif isinstance(new_field, BaseField) and (new_field.tenant_field or not new_field.tenant):
            self._set_rules(new_field)

    def _using_sql(self, new_field: AnyField, old_field: AnyField) -> str:
        """From one file to many and back. Tracking then refuses if that would have cost a file."""
        if (
            isinstance(new_field, BaseField)
            and isinstance(old_field, BaseField)
            and new_field.is_many != old_field.is_many
        ):
            return (
                " USING array_remove(ARRAY[%(column)s], NULL)"
                if new_field.is_many
                else " USING %(column)s[1]"
            )
        return str(super()._using_sql(new_field, old_field))  # type: ignore[misc]

    def _table(self, model: type[models.Model]) -> str:
        return self.quote_name(model._meta.db_table)

    def _track(self, files: Iterable[BaseField]) -> None:
        for file in files:
            # Its tenant's field comes in a later step, which tracks it then.
            if file.tenant and not file.tenant_field:
                continue
            table, tenant = self._table(file.model), file.tenant_field
            self.execute(
                TRACK, [table, file.column, tenant and tenant.column, None if tenant else ONLY_TENANT, table]
            )
            self._set_rules(file)

    def _set_rules(self, file: BaseField) -> None:
        rules = [file.accept, file.max_bytes, file.max_files, file.strip_location]
        self.execute(SET_RULES, [self._table(file.model), file.column, *rules])

    def _untrack(self, file: BaseField, *, delete_files: bool) -> None:
        self.execute(UNTRACK, [self._table(file.model), delete_files, self._table(file.model), file.column])

    def _pause(self, model: type[models.Model]) -> None:
        self.execute("SELECT attache.pause(%s)", [self._table(model)])
