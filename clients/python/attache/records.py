"""Files on one of the application's objects."""

from collections.abc import Iterable, Mapping
from typing import Any

from .answers import Answer, File, Id, id_of
from .content import Archive, Content
from .sources import Copy, Source, Upload
from .transport import Place, given

Item = File | Upload | Copy | Mapping[str, Any]
"""In a save: a file to keep, a new one, or an item as the HTTP API spells it."""


class RecordFile(Content):
    def get(self) -> File:
        return File(self._place.get())

    def update(self, **changes: Any) -> File:
        """`name` and `metadata`."""
        return File(self._place.call("PATCH", changes))

    def delete(self, *, permanent: bool = False) -> None:
        self._place.call("DELETE", query={"permanent": permanent or None})


class Record:
    def __init__(self, place: Place) -> None:
        self._place = place

    def get(self, *, links: bool = False) -> Answer:
        return self._place.get(links=links or None)

    def attach(
        self, field: str, source: Source, *, name: str | None = None, metadata: dict[str, Any] | None = None
    ) -> File:
        answer = (self._place / "files").upload(source, name, {"field": field, "metadata": metadata})
        return File(answer["items"][0])

    def save(
        self,
        *,
        data: dict[str, Any] | None = None,
        files: Mapping[str, Iterable[Item] | None] | None = None,
        if_match: str | None = None,
    ) -> Answer:
        """In one transaction. `data` is a merge patch, and each field that is named becomes exactly its list."""
        lists = files and {field: [_spelt(item) for item in items or ()] for field, items in files.items()}
        return self._place.call_once(
            "PATCH", given({"data": data, "files": lists}), headers={"If-Match": if_match}
        )

    def delete(self, *, permanent: bool = False) -> None:
        self._place.call("DELETE", query={"permanent": permanent or None})

    def field(self, name: str) -> Content:
        """Its first file."""
        return Content(self._place / "fields" / name)

    def file(self, file: Id) -> RecordFile:
        return RecordFile(self._place / "files" / id_of(file))

    def archive(self) -> Archive:
        return Archive(self._place / "archive")


def _spelt(item: Item) -> Mapping[str, Any]:
    if isinstance(item, Upload | Copy):
        return {"upload" if isinstance(item, Upload) else "copy": id_of(item.id)}
    return {"keep": item["id"]} if isinstance(item, Answer) else item
