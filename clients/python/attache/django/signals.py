"""What has to happen just before and after a row is saved."""

from dataclasses import replace
from typing import Any

from django.db import models, transaction

from . import deployment
from .fields import BaseField, file_fields


def _saved_fields(model: type[models.Model], update_fields: frozenset[str] | None) -> list[BaseField]:
    return [field for field in file_fields(model) if update_fields is None or field.name in update_fields]


def store_before_saving(
    sender: type[models.Model],
    instance: models.Model,
    raw: bool,
    update_fields: frozenset[str] | None,
    **_: Any,
) -> None:
    """Before Django begins to write, after which a refusal would spoil the surrounding transaction."""
    for field in _saved_fields(sender, update_fields):
        if raw and not field.held_by(instance).files:
            # A fixture replaces whole rows, and one that knows nothing of a file must not delete it.
            present = (
                field.model._base_manager.filter(pk=instance.pk).values_list(field.name, flat=True).first()
            )
            setattr(instance, field.attname, present)
        if field.held_by(instance).files:
            _number_if_own_tenant(field, instance)
        with field.errors_by_name():
            field.store(instance, instance._state.adding or instance.pk is None)


def _number_if_own_tenant(field: BaseField, instance: models.Model) -> None:
    """A file needs its tenant before the row is written, so the row takes its number early."""
    if not isinstance(key := field.tenant_field, models.AutoField) or instance.pk is not None:
        return
    connection = deployment.database()
    with connection.cursor() as cursor:
        table = connection.ops.quote_name(field.model._meta.db_table)
        cursor.execute("SELECT nextval(pg_get_serial_sequence(%s, %s))", [table, key.column])
        instance.pk = cursor.fetchone()[0]
    setattr(instance, key.attname, instance.pk)


def settle_after_saving(
    sender: type[models.Model],
    instance: models.Model,
    using: str,
    update_fields: frozenset[str] | None,
    **_: Any,
) -> None:
    """Once a change has committed, a later save must not write it again over someone else's."""
    loaded = [field for field in _saved_fields(sender, update_fields) if field.attname in instance.__dict__]
    written = {field.attname: held for field in loaded if (held := field.held_by(instance)).is_changed}

    def settle() -> None:
        for name, held in written.items():
            if instance.__dict__.get(name) is held:
                instance.__dict__[name] = replace(held, is_changed=False)

    if written:
        transaction.on_commit(settle, using)
