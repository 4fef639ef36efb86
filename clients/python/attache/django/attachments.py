"""The files that a field holds."""

import io
import json
import os
import time
from collections.abc import Iterable
from datetime import datetime
from typing import IO, Any, cast
from uuid import UUID, uuid4

from django.core.files import File

from ..answers import Answer
from ..errors import Error
from . import deployment

BATCH_FILES = 1000
# Half of the shortest life of a link.
LINK_SECONDS = 1800
BLANK = {"name": "", "media_type": "", "size": 0, "metadata": {}}


def look_up(ids: Iterable[UUID]) -> dict[UUID, Answer]:
    """Through the application's connection, since the server cannot see its open transaction."""
    with deployment.database().cursor() as cursor:
        cursor.execute(
            "SELECT id, to_json(a)::text FROM attache.attachments a WHERE id = ANY (%s::uuid[])", [[*ids]]
        )
        return {id: Answer(json.loads(row)) for id, row in cursor.fetchall()}


class Batch:
    """Files that one query has loaded. What is asked about one is fetched for all, so a page has a fixed cost."""

    def __init__(self) -> None:
        self.details: dict[UUID, Answer | None] = {}
        self._links: dict[str, tuple[float, dict[str, str | None]]] = {}

    def add(self, id: UUID, details: Answer | None = None) -> "Attachment":
        self.details.setdefault(id, details)
        return Attachment(id, self)

    def describe(self, id: UUID) -> Answer:
        if self.details[id] is None:
            unknown = [it for it, details in self.details.items() if details is None]
            self.details |= dict.fromkeys(unknown, Answer(BLANK)) | look_up(unknown)
        return self.details[id] or Answer(BLANK)

    def link(self, id: UUID, options: dict[str, Any]) -> str | None:
        if not (tenant := self.describe(id).get("tenant")):
            return None
        kind = json.dumps(options, sort_keys=True)
        if time.time() - self._links.get(kind, (0, {}))[0] > LINK_SECONDS:
            self._links[kind] = time.time(), {}
        urls = self._links[kind][1]
        if str(id) not in urls:
            ours = [it for it, details in self.details.items() if details and details.get("tenant") == tenant]
            urls |= deployment.tenant(tenant).links((it for it in ours if str(it) not in urls), **options)
        return urls[str(id)]


class Attachment:
    """A stored file. If it has left its row since that was read, it has no name and no URL."""

    name: str
    media_type: str
    size: int
    blake3: str | None
    uploader: str | None
    metadata: dict[str, Any]
    width: int | None
    height: int | None
    pages: int | None
    duration_seconds: float | None

    def __init__(self, id: UUID, batch: Batch) -> None:
        self.id, self._batch = id, batch
        self.unused_for: tuple[str, str, str] | None = None
        """The tenant, type and field that it was prepared for, until its id is first written."""
        self.is_bare_id = False
        """An id may have come from a request, so it names a file only in its row's own tenant."""

    @property
    def details(self) -> Answer:
        return self._batch.describe(self.id)

    def __getattr__(self, name: str) -> Any:
        if name not in Attachment.__annotations__:
            raise AttributeError(name)
        return self.details.get(name)

    @property
    def created_at(self) -> datetime | None:
        return datetime.fromisoformat(self.details.created_at) if "created_at" in self.details else None

    @property
    def url(self) -> str | None:
        """A link that downloads it, for anyone who has it, for one to two hours."""
        return self._batch.link(self.id, {})

    @property
    def inline_url(self) -> str | None:
        return self._batch.link(self.id, {"inline": True})

    def thumbnail_url(self, **shape: int | str) -> str | None:
        """By `width`, `height`, `fit` and `page`. None if this kind of file has no thumbnail."""
        return self._batch.link(self.id, {"thumbnail": shape or True})

    def open(self) -> IO[bytes]:
        if "tenant" not in self.details:
            raise Error(
                f"No row holds the file {self.id}. It may have been replaced or deleted.", "not_found", 404
            )
        return deployment.tenant(self.details.tenant).file(self.id).open()

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Attachment) and self.id == other.id

    def __hash__(self) -> int:
        return hash(self.id)

    def __str__(self) -> str:
        return self.name

    def __repr__(self) -> str:
        return f"<Attachment {self.id}>"


class NewFile(Attachment):
    """A file that is assigned and not yet stored. Make one yourself to give it a name or metadata."""

    def __init__(
        self,
        source: "File[Any] | IO[bytes] | os.PathLike[str] | bytes",
        name: str | None = None,
        metadata: dict[str, Any] | None = None,
    ) -> None:
        own = os.fspath(source) if isinstance(source, os.PathLike) else getattr(source, "name", None)
        if not (name := name or (os.path.basename(own) if isinstance(own, str) else None)):
            raise ValueError("This file has no name. Give it one: NewFile(content, name).")
        id, batch = uuid4(), Batch()
        batch.add(id, Answer(BLANK, name=name, size=getattr(source, "size", 0), metadata=metadata or {}))
        super().__init__(id, batch)
        self.source = source

    def rewound(self) -> "IO[bytes] | os.PathLike[str] | bytes":
        """A validator may have read from it."""
        if isinstance(self.source, os.PathLike | bytes):
            return self.source
        stream: Any = (
            self.source.open("rb") if isinstance(self.source, File) and self.source.closed else self.source
        )
        if stream.seekable():
            stream.seek(0)
        return cast("IO[bytes]", stream)

    def open(self) -> IO[bytes]:
        raise ValueError("This file is not stored yet. Save its row first.")


def as_attachment(value: object) -> Attachment:
    if isinstance(value, Attachment):
        return value
    if isinstance(value, File | io.IOBase | os.PathLike):
        return NewFile(cast("IO[bytes]", value))
    try:
        file = Batch().add(UUID(str(value["id"] if isinstance(value, Answer) else value)))
    except ValueError:
        raise TypeError(
            f"A file field takes an uploaded or open file, a Path, a NewFile, an Attachment or a file's id, "
            f"and this {type(value).__name__} is none of these."
        ) from None
    file.is_bare_id = True
    return file
