"""What a key lists, makes, changes and ends: shares, webhooks and holds."""

from collections.abc import Iterable, Iterator
from typing import Any

from .answers import Answer, Id, id_of
from .transport import Place, given


class Collection:
    def __init__(self, place: Place) -> None:
        self._place = place

    def list(self, **filters: Any) -> Iterator[Answer]:
        return self._place.pages(**filters)

    def get(self, it: Id) -> Answer:
        return (self._place / id_of(it)).get()

    def update(self, it: Id, **changes: Any) -> Answer:
        return (self._place / id_of(it)).call("PATCH", changes)

    def delete(self, it: Id) -> None:
        (self._place / id_of(it)).call("DELETE")


class Shares(Collection):
    def create(self, scope: str, can: Iterable[str] = ("read",), **terms: Any) -> Answer:
        """Its terms are `password`, `expires_at`, `max_downloads` and the like. Send the answer's `url`."""
        return self._place.call("POST", {"scope": scope, "can": [*can], **terms})


class Webhooks(Collection):
    def create(self, url: str, types: Iterable[str] | None = None) -> Answer:
        """The answer has its `secret`, this once."""
        return self._place.call("POST", given({"url": url, "types": types and [*types]}))

    def test(self, webhook: Id) -> Answer:
        return (self._place / id_of(webhook) / "test").call("POST")

    def replay(self, webhook: Id, *, after: str | None = None) -> Answer:
        return (self._place / id_of(webhook) / "replay").call("POST", given({"after": after}))

    def rotate_secret(self, webhook: Id) -> Answer:
        return (self._place / id_of(webhook) / "secret").call("POST")


class Holds:
    def __init__(self, place: Place) -> None:
        self._place = place

    def list(self) -> Iterator[Answer]:
        return self._place.pages()

    def get(self, name: str) -> Answer:
        return (self._place / name).get()

    def place(self, name: str, **terms: Any) -> Answer:
        """Its terms are `scope`, `reason` and `until`."""
        return (self._place / name).call("PUT", terms)

    def lift(self, name: str) -> None:
        (self._place / name).call("DELETE")
