"""Trees of folders and documents, with a bin."""

from collections.abc import Iterable, Iterator
from functools import reduce
from typing import Any, Literal

from .answers import Answer, Entry, Id, id_of
from .content import Archive, Content
from .sources import Source
from .transport import Place, given


class Version(Content):
    def restore(self) -> Entry:
        return Entry((self._place / "restore").call_once("POST"))

    def delete(self, *, permanent: bool = False) -> None:
        self._place.call("DELETE", query={"permanent": permanent or None})


class EntryAt(Content):
    """A folder or a document, by its id."""

    def get(self, *, links: bool = False) -> Entry:
        return Entry(self._place.get(links=links or None))

    def update(self, **changes: Any) -> Entry:
        """`name`, `metadata` and `parent`, where None is the root."""
        return Entry(self._place.call("PATCH", _with_parent_id(changes)))

    def replace(self, source: Source, *, if_match: str | None = None) -> Entry:
        return Entry(
            (self._place / "content").upload(source, None, {}, "PUT", headers={"If-Match": if_match})
        )

    def delete(self, *, permanent: bool = False) -> None:
        """Into the bin, unless it is permanent."""
        self._place.call("DELETE", query={"permanent": permanent or None})

    def versions(self) -> Iterator[Answer]:
        return (self._place / "versions").pages()

    def version(self, number: int) -> Version:
        return Version(self._place / "versions" / number)


class Area:
    def __init__(self, place: Place) -> None:
        self._place = place

    def get(self) -> Answer:
        return self._place.get()

    def delete(self, *, permanent: bool = False) -> None:
        self._place.call("DELETE", query={"permanent": permanent or None})

    def upload(self, source: Source, *, name: str | None = None, **placement: Any) -> Entry:
        """Placed by `parent`, `path` and `on_conflict`. It also takes `metadata`."""
        return Entry((self._place / "documents").upload(source, name, _with_parent_id(placement))["items"][0])

    def create_folder(
        self, name: str, *, parent: Id | None = None, metadata: dict[str, Any] | None = None
    ) -> Entry:
        folder = _with_parent_id(given({"name": name, "parent": parent, "metadata": metadata}))
        return Entry((self._place / "folders").call("POST", folder))

    def entries(self, *, metadata: dict[str, Any] | None = None, **filters: Any) -> Iterator[Entry]:
        """By `parent`, `path`, `search`, `recursive`, `sort` and the like."""
        filters |= {f"metadata.{key}": value for key, value in (metadata or {}).items()}
        return map(Entry, (self._place / "entries").pages(**_with_parent_id(filters)))

    def at(self, path: str) -> Entry:
        return Entry(reduce(Place.__truediv__, path.strip("/").split("/"), self._place / "paths").get())

    def entry(self, entry: Id) -> EntryAt:
        return EntryAt(self._place / "entries" / id_of(entry))

    def batch(
        self,
        action: Literal["move", "copy", "bin", "restore", "purge"],
        entries: Iterable[Id],
        **to: Id | None,
    ) -> list[Entry]:
        """All or none. A move or a copy goes to `parent`."""
        request = {"action": action, "entries": [id_of(entry) for entry in entries], **_with_parent_id(to)}
        return [Entry(item) for item in (self._place / "batch").call_once("POST", request).get("items", ())]

    def bin(self, **filters: Any) -> Iterator[Entry]:
        return map(Entry, (self._place / "bin").pages(**_with_parent_id(filters)))

    def restore(self, entry: Id, **to: Id | None) -> Entry:
        """To where it was, or to `parent`."""
        return Entry((self._place / "bin" / id_of(entry) / "restore").call("POST", _with_parent_id(to)))

    def purge(self, entry: Id, *, permanent: bool = False) -> None:
        (self._place / "bin" / id_of(entry)).call("DELETE", query={"permanent": permanent or None})

    def empty_bin(self, *, permanent: bool = False) -> None:
        (self._place / "bin").call("DELETE", query={"permanent": permanent or None})

    def archive(self, *entries: Id) -> Archive:
        """Of these, or else of the whole area."""
        return Archive(self._place / "archive", entry=[id_of(entry) for entry in entries])


def _with_parent_id(members: dict[str, Any]) -> dict[str, Any]:
    return {**members, "parent": id_of(members["parent"])} if members.get("parent") else members
