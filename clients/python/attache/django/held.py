"""What one instance knows of one file column, so that saving it writes only its own changes."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import wraps
from typing import TYPE_CHECKING, Any
from uuid import UUID

from django.db.models import Model
from django.db.models.query_utils import DeferredAttribute

from .attachments import Attachment

if TYPE_CHECKING:
    from .fields import BaseField

REFRESHING = "attache_is_refreshing"


def ids_of(files: Iterable[Attachment]) -> frozenset[UUID]:
    return frozenset(file.id for file in files)


@dataclass(frozen=True)
class Held:
    files: tuple[Attachment, ...]
    seen: frozenset[UUID]
    """Every id that it has read or written. It may remove only these."""
    own: frozenset[UUID]
    """Those of `files` that are known to be this row's."""
    is_changed: bool = False
    """Stays true until a save has committed, since one that is rolled back may be tried again."""

    @classmethod
    def loaded(cls, files: Iterable[Attachment]) -> "Held":
        files = tuple(files)
        return cls(files, ids_of(files), ids_of(files))

    def assigned(self, files: Iterable[Attachment]) -> "Held":
        files = tuple(dict.fromkeys(files))
        return self if files == self.files else Held(files, self.seen, self.own & ids_of(files), True)

    def written(self) -> "Held":
        return replace(self, seen=self.seen | ids_of(self.files), own=ids_of(self.files))


class Descriptor(DeferredAttribute):
    field: "BaseField"

    def __get__(self, instance: Model | None, cls: type[Model] | None = None) -> Any:
        return self if instance is None else self.field.value_of(instance)

    def __set__(self, instance: Model, value: object) -> None:
        files, name = self.field.files_in(value), self.field.attname
        is_in_constructor = instance._state.adding and name not in instance.__dict__
        if is_in_constructor or getattr(instance._state, REFRESHING, False):
            instance.__dict__[name] = Held.loaded(files)
        else:
            instance.__dict__[name] = self.field.held_by(instance).assigned(files)


def telling_refreshes_from_assignments(refresh: Callable[..., None]) -> Callable[..., None]:
    """Django refreshes by assigning, which would count as this instance's own change."""

    @wraps(refresh)
    def refresh_from_db(self: Model, *arguments: Any, **options: Any) -> None:
        outer = getattr(self._state, REFRESHING, False)
        setattr(self._state, REFRESHING, True)
        try:
            refresh(self, *arguments, **options)
        finally:
            setattr(self._state, REFRESHING, outer)

    setattr(refresh_from_db, REFRESHING, True)
    return refresh_from_db
