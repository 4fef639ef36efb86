"""The value of a FilesField."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any, overload

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.db.models import Model
from django.db.models.expressions import RawSQL

from . import deployment
from .attachments import Attachment
from .held import ids_of

if TYPE_CHECKING:
    from .fields import FilesField

TOO_MANY = "23T05"


class FileList(Sequence[Attachment]):
    """On a saved row, `add`, `remove` and `clear` write at once, and leave what others have added."""

    def __init__(self, field: "FilesField", instance: Model) -> None:
        self._field, self._instance = field, instance
        self._files = field.held_by(instance).files

    @overload
    def __getitem__(self, index: int) -> Attachment: ...
    @overload
    def __getitem__(self, index: slice) -> list[Attachment]: ...
    def __getitem__(self, index: int | slice) -> Attachment | list[Attachment]:
        return [*self._files[index]] if isinstance(index, slice) else self._files[index]

    def __len__(self) -> int:
        return len(self._files)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, FileList | list | tuple) and self._files == tuple(other)

    def __add__(self, more: Sequence[object]) -> list[object]:
        return [*self._files, *more]

    def __str__(self) -> str:
        return ", ".join(file.name for file in self._files)

    def __repr__(self) -> str:
        return f"<FileList {[*self._files]}>"

    def add(self, *files: object) -> None:
        field, held = self._field, self._field.held_by(self._instance)
        new = [file for file in dict.fromkeys(field.files_in(files)) if file not in held.files]
        if not self._instance._state.adding:
            with field.errors_by_name():
                new = field.column_for(self._instance).take(new, self._instance.pk)
            # Another instance of the row may have added the same file.
            self._update("{0} || ARRAY(SELECT f FROM unnest(%s::uuid[]) f WHERE f <> ALL ({0}))", new)
            held = replace(held, seen=held.seen | ids_of(new), own=held.own | ids_of(new))
        self._files = (*held.files, *new)
        self._instance.__dict__[field.attname] = replace(held, files=self._files)

    def remove(self, *files: object) -> None:
        held, gone = self._field.held_by(self._instance), self._field.files_in(files)
        if not self._instance._state.adding:
            self._update("attache.merge_files({0}, %s::uuid[], '{{}}')", gone)
        self._files = tuple(file for file in held.files if file not in gone)
        self._instance.__dict__[self._field.attname] = replace(
            held, files=self._files, own=held.own - ids_of(gone)
        )

    def clear(self) -> None:
        self.remove(*self._field.held_by(self._instance).files)

    add.alters_data = remove.alters_data = clear.alters_data = True  # type: ignore[attr-defined]

    def _update(self, template: str, files: list[Attachment]) -> None:
        field, connection = self._field, deployment.database()
        model: Any = field.model
        value = RawSQL(template.format(connection.ops.quote_name(field.column)), [field.ids_to_write(files)])
        try:
            with transaction.atomic(using=connection.alias):
                rows = model._base_manager.using(connection.alias).filter(pk=self._instance.pk)
                if not rows.update(**{field.name: value}):
                    raise model.DoesNotExist(f"This {model._meta.verbose_name} has been deleted.")
        except IntegrityError as error:
            if TOO_MANY not in (getattr(error.__cause__, name, None) for name in ("sqlstate", "pgcode")):
                raise
            raise ValidationError({field.name: field.too_many()}) from error
