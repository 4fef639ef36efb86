"""The model fields. Each is a tracked column, which holds the ids of its files."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, overload
from uuid import UUID

from django.core.exceptions import FieldDoesNotExist, ImproperlyConfigured, ValidationError
from django.db import models
from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models.expressions import RawSQL

from . import deployment
from .attachments import BATCH_FILES, Attachment, Batch, NewFile, as_attachment, look_up
from .checks import check_field
from .columns import UNASSIGNED, Column
from .held import REFRESHING, Descriptor, Held, telling_refreshes_from_assignments
from .lists import FileList

ONLY_TENANT = "default"
OPTIONS = ("tenant", "accept", "max_bytes", "max_files", "strip_location")

if TYPE_CHECKING:
    AnyField = models.Field[Any, Any]
else:
    AnyField = models.Field


@dataclass(frozen=True)
class Update:
    """Not an expression itself, or Django would assign the column's new value back to the instance."""

    held: Held


class BaseField(AnyField):
    column: str
    descriptor_class = Descriptor
    empty_strings_allowed = False
    non_db_attrs = (*models.Field.non_db_attrs, *OPTIONS)
    is_many = False
    max_files: int | None = None

    def __init__(
        self,
        verbose_name: str | None = None,
        *,
        tenant: str | None = None,
        accept: Sequence[str] | str = (),
        max_bytes: int | None = None,
        strip_location: bool = False,
        **options: Any,
    ) -> None:
        self.tenant, self.max_bytes, self.strip_location = tenant, max_bytes, strip_location
        self.accept = [accept] if isinstance(accept, str) else [*accept]
        super().__init__(verbose_name, **options)

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, arguments, options = super().deconstruct()
        options |= {option: getattr(self, option) for option in OPTIONS if getattr(self, option)}
        return name, path.replace("attache.django.fields.", "attache.django."), arguments, options

    def check(self, **options: Any) -> list[Any]:
        return [*super().check(**options), *check_field(self)]

    def contribute_to_class(self, cls: type[models.Model], name: str, private_only: bool = False) -> None:
        super().contribute_to_class(cls, name, private_only)
        if not hasattr(cls.refresh_from_db, REFRESHING):
            cls.refresh_from_db = telling_refreshes_from_assignments(cls.refresh_from_db)  # type: ignore[method-assign]

    def db_type(self, connection: BaseDatabaseWrapper) -> str:
        return "uuid[]" if self.is_many else "uuid"

    def formfield(self, *_: Any, **options: Any) -> Any:
        from .forms import FormField

        return super().formfield(**{"form_class": FormField, "model_field": self, **options})

    # Where its files go

    @property
    def tenant_field(self) -> AnyField | None:
        """None also in the middle of a migration that adds or renames it."""
        try:
            field = (
                self.model._meta.get_field(self.tenant or "") if self.tenant != "pk" else self.model._meta.pk
            )
        except FieldDoesNotExist:
            return None
        return (
            field
            if isinstance(field, models.Field) and field in self.model._meta.local_concrete_fields
            else None
        )

    def tenant_of(self, instance: models.Model | None) -> str | None:
        if not self.tenant_field:
            return ONLY_TENANT
        value = getattr(instance, self.tenant_field.attname, None)
        if value is None and self.tenant_field.is_relation:
            # It was assigned before it had been saved.
            value = getattr(getattr(instance, self.tenant_field.name, None), "pk", None)
        return None if value in (None, "") else str(self.tenant_field.to_python(value))

    def column_in(self, tenant: str | None) -> Column:
        connection = deployment.database()
        with connection.cursor() as cursor:
            table = connection.ops.quote_name(self.model._meta.db_table)
            cursor.execute(
                "SELECT record_type, field FROM attache.names(%s) WHERE column_name = %s",
                [table, self.column],
            )
            if not (names := cursor.fetchone()):
                raise ImproperlyConfigured(f"Attaché does not track {self}. Run makemigrations and migrate.")
        return Column(tenant or UNASSIGNED, *names)

    def column_for(self, instance: models.Model) -> Column:
        if not (tenant := self.tenant_of(instance)):
            raise ValueError(f"{self} needs `{self.tenant}` to have a value before it can hold a file.")
        return self.column_in(tenant)

    # Its value

    def held_by(self, instance: models.Model) -> Held:
        if self.attname not in instance.__dict__:
            instance.refresh_from_db(fields=[self.attname])
        held: Held = instance.__dict__[self.attname]
        return held

    def value_of(self, instance: models.Model) -> Any:
        return next(iter(self.held_by(instance).files), None)

    def files_in(self, value: Any) -> list[Attachment]:
        return [] if value is None else [as_attachment(value)]

    def get_db_converters(self, connection: BaseDatabaseWrapper) -> list[Callable[..., Any]]:
        """Django asks once for each query, so the files of its rows can share a batch."""
        batch = Batch()

        def convert(value: Any, *_: object) -> Any:
            nonlocal batch
            batch = batch if len(batch.details) < BATCH_FILES else Batch()
            return (
                [batch.add(id) for id in value if id]
                if isinstance(value, list)
                else value and batch.add(value)
            )

        return [convert]

    def value_to_string(self, obj: models.Model) -> str:
        return ",".join(str(file.id) for file in self.held_by(obj).files)

    def to_python(self, value: Any) -> Any:
        """Only a fixture may name a path in plain data: that must never come from a request."""
        items = (
            value.split(",")
            if isinstance(value, str)
            else value
            if isinstance(value, list | FileList)
            else [value]
        )
        files = [NewFile(Path(it["path"])) if type(it) is dict else as_attachment(it) for it in items if it]
        return files if self.is_many else next(iter(files), None)

    # Writing

    @contextmanager
    def errors_by_name(self) -> Iterator[None]:
        try:
            yield
        except ValidationError as error:
            raise ValidationError({self.name: error}) from error

    def too_many(self) -> ValidationError:
        return ValidationError(
            "This takes at most %(most)s files.", "too_many_files", {"most": self.max_files}
        )

    def store(self, instance: models.Model, is_new_row: bool, *, may_wait: bool = False) -> Held:
        """Sends what is new. If no committed row takes it within a day, the server removes it again."""
        held = self.held_by(instance)
        if is_new_row:
            held = Held(held.files, frozenset(), frozenset(), True)
        if strangers := [file for file in held.files if file.id not in held.own]:
            if self.max_files and len(held.files) > max(self.max_files, len(held.seen)):
                raise self.too_many()
            column = self.column_in(self.tenant_of(instance)) if may_wait else self.column_for(instance)
            taken = dict(zip(strangers, column.take(strangers, instance.pk), strict=True))
            held = replace(held, files=tuple(taken.get(file, file) for file in held.files))
        instance.__dict__[self.attname] = held
        return held

    def clean(self, value: Any, model_instance: models.Model | None) -> Any:
        value = super().clean(value, model_instance)
        if model_instance is None:
            return value
        self._refuse_another_tenant(model_instance)
        self.store(model_instance, model_instance._state.adding, may_wait=True)
        return self.value_of(model_instance)

    def _refuse_another_tenant(self, instance: models.Model) -> None:
        """The database would too, but too late for a form to say so."""
        held, tenant = self.held_by(instance), self.tenant_of(instance)
        if not (tenant and held.seen and self.tenant_field) or instance._state.adding:
            return
        if any(place.tenant != tenant for place in look_up(held.seen).values()):
            names = {"name": self.tenant_field.verbose_name}
            raise ValidationError("The %(name)s cannot change while this has files.", "tenant", names)

    def pre_save(self, model_instance: models.Model, add: bool) -> Any:
        with self.errors_by_name():
            held = self.store(model_instance, add or model_instance._state.adding)
        model_instance.__dict__[self.attname] = held.written()
        return self.value_of(model_instance) if add else Update(held)

    def ids_to_write(self, files: Iterable[Attachment]) -> list[UUID]:
        ids = []
        for file in files:
            if isinstance(file, NewFile):
                raise TypeError(
                    f"A query cannot store a new file in {self}. Assign it to an instance and save that."
                )
            file.unused_for = None
            ids.append(file.id)
        return ids

    def get_db_prep_value(self, value: Any, connection: BaseDatabaseWrapper, prepared: bool = False) -> Any:
        ids = self.ids_to_write(self.files_in(value))
        return ids if self.is_many else next(iter(ids), None)

    def get_db_prep_save(self, value: Any, connection: BaseDatabaseWrapper) -> Any:
        if not isinstance(value, Update):
            return super().get_db_prep_save(value, connection)
        column, held = connection.ops.quote_name(self.column), value.held
        if not held.is_changed:
            return RawSQL(column, [])
        merged = (
            f"attache.merge_files({column if self.is_many else f'ARRAY[{column}]'}, %s::uuid[], %s::uuid[])"
        )
        return RawSQL(
            merged if self.is_many else f"({merged})[1]", [[*held.seen], self.ids_to_write(held.files)]
        )


class FileField(BaseField):
    """One file, or None."""

    description = "File in Attaché"

    def __init__(self, verbose_name: str | None = None, **options: Any) -> None:
        super().__init__(verbose_name, **{"null": options.get("blank", False), **options})

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __get__(self, instance: None, owner: Any) -> Self: ...
        @overload
        def __get__(self, instance: object, owner: Any) -> Attachment | None: ...
        def __get__(self, instance: object, owner: Any) -> Any: ...


class FilesField(BaseField):
    """Files in order."""

    description = "Files in Attaché"
    is_many = True

    def __init__(
        self, verbose_name: str | None = None, *, max_files: int | None = None, **options: Any
    ) -> None:
        self.max_files = max_files
        super().__init__(verbose_name, **{**options, "null": False, "default": list})

    def deconstruct(self) -> tuple[str, str, Sequence[Any], dict[str, Any]]:
        name, path, arguments, options = super().deconstruct()
        del options["default"]
        return name, path, arguments, options

    def value_of(self, instance: models.Model) -> FileList:
        return FileList(self, instance)

    def files_in(self, value: Any) -> list[Attachment]:
        # A file is iterable too, by its lines.
        if value is not None and not isinstance(value, list | tuple | FileList):
            raise TypeError(f"{self} takes a list of files. To add one file, call its add().")
        return [as_attachment(item) for item in value or ()]

    if TYPE_CHECKING:

        @overload  # type: ignore[override]
        def __get__(self, instance: None, owner: Any) -> Self: ...
        @overload
        def __get__(self, instance: object, owner: Any) -> FileList: ...
        def __get__(self, instance: object, owner: Any) -> Any: ...


def file_fields(model: type[models.Model]) -> list[BaseField]:
    return [field for field in model._meta.concrete_fields if isinstance(field, BaseField)]
