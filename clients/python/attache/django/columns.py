"""Making files that one tracked column of one tenant may take."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple, dataclass
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError

from ..answers import Answer
from ..errors import Error
from ..sources import Copy, Source, Upload
from . import deployment
from .attachments import Attachment, Batch, NewFile, look_up

# Where a file is checked, and waits, while its row has no tenant yet.
UNASSIGNED = "unassigned"
ABOUT_THE_FILE = (400, 409, 413, 415, 422, 507)


@contextmanager
def refusals_as_invalid(name: str) -> Iterator[None]:
    try:
        yield
    except Error as error:
        if error.status not in ABOUT_THE_FILE:
            raise
        raise ValidationError(
            "%(name)s%(why)s", error.code, {"name": name and f"{name}: ", "why": error.detail}
        ) from error


@dataclass(frozen=True)
class Column:
    tenant: str
    type: str
    field: str

    def prepare(self, source: Source, name: str = "", **options: Any) -> Attachment:
        with refusals_as_invalid(name):
            made = deployment.tenant(self.tenant).prepare(
                self.type, self.field, source, name=name or None, **options
            )
        file = Batch().add(UUID(made.id), Answer(made, tenant=self.tenant))
        file.unused_for = astuple(self)
        return file

    def prepare_upload(self, upload: str, uploader: str) -> Attachment:
        """Preparing uses an upload up, so the key lets a form that comes back name it again."""
        outer = deployment.subject.set(uploader)
        try:
            file = self.prepare(Upload(UUID(upload)), idempotency_key=f"form {UUID(upload)}")
        except (Error, ValueError) as error:
            if isinstance(error, Error) and error.status not in (404, 410):
                raise
            raise ValidationError("An upload has expired. Add that file again.", "expired") from error
        finally:
            deployment.subject.reset(outer)
        # After a double click, another request is writing the same file. Wait for it, and then look.
        with deployment.database().cursor() as cursor:
            cursor.execute("SELECT pg_advisory_xact_lock(hashtextextended(%s, 0))", [str(file.id)])
        file.unused_for = None
        return file

    def take(self, files: list[Attachment], row: object) -> list[Attachment]:
        """Each file as this row may hold it. One that is or was another row's is copied, and so stays there too."""
        doubtful = [file.id for file in files if not isinstance(file, NewFile) and not file.unused_for]
        attached = look_up(doubtful) if doubtful else {}
        return [self._take(file, attached.get(file.id), row) for file in files]

    def _take(self, file: Attachment, place: Answer | None, row: object) -> Attachment:
        if isinstance(file, NewFile):
            return self.prepare(file.rewound(), file.name, metadata=file.metadata or None)
        if file.unused_for == astuple(self):
            return file
        if place and (place.tenant, place.record_type, place.field, place.record_id) == (
            *astuple(self),
            str(row),
        ):
            return file
        owner = self.tenant if file.is_bare_id else (place or file.details).get("tenant", self.tenant)
        original = deployment.tenant(owner).file(file.id)
        try:
            known = original.get()
            is_ready, holder = known.state == "ready", (owner, known.holder, known.field)
            if is_ready and not place and holder == (self.tenant, f"records/{self.type}", self.field):
                return Batch().add(file.id, Answer(known, tenant=owner))
            if not is_ready and owner == self.tenant:
                return self.prepare(Copy(file.id))
            # The server copies only within a tenant, and only what a committed row has held.
            with original.open() as content:
                return self.prepare(content, known.name, metadata=known.metadata or None)
        except Error as error:
            if error.status != 404:
                raise
            raise ValidationError("The file %(id)s does not exist.", "not_found", {"id": file.id}) from error
