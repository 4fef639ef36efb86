"""The deployment, and one tenant of it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any, Self

from .answers import Answer, File, Id, id_of
from .areas import Area
from .content import Content
from .events import Feed
from .managed import Holds, Shares, Webhooks
from .records import Record
from .sources import Source
from .transport import Connection, Place, given

LINKS_AT_ONCE = 1000


class Level:
    """What the deployment has for all tenants, and each tenant for itself."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self.webhooks = Webhooks(place / "webhooks")

    def events(self, *, after: str | None = None, follow: bool = False, **filters: Any) -> Feed:
        """Filtered by `type`, `holder`, `actor` or `file`."""
        return Feed(self._place / "events", after, follow, filters)

    def settings(self) -> dict[str, Any]:
        return {setting.key: setting.value for setting in (self._place / "settings").pages()}

    def configure(self, changes: Mapping[str, Any]) -> None:
        (self._place / "settings").call("PATCH", dict(changes))


class Client(Level):
    """Keep one: it holds the connections, and threads may share it.

    `public_url` is where browsers reach the server, if not at `url`. Other options go to `httpx.Client`.
    """

    def __init__(
        self, url: str, key: str, *, public_url: str | None = None, retries: int = 3, **options: Any
    ) -> None:
        super().__init__(Place(Connection(url, key, public_url, retries, options), "/v1"))
        self.public_url = self._place.connection.public_url

    def tenant(self, name: object) -> "Tenant":
        return Tenant(self._place / "tenants" / name)

    def declare(self, type: str, fields: Mapping[str, Mapping[str, Any]]) -> Answer:
        """Each field's `accept`, `max_bytes`, `max_files` and `strip_location`."""
        return (self._place / "record-types" / type).call("PUT", {"fields": fields})

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Answer:
        """Any route that speaks JSON, such as `/v1/status`."""
        return replace(self._place, path=path).call(method, body, query=query)

    def close(self) -> None:
        self._place.connection.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AnyFile(Content):
    """A file by its id alone, for a key."""

    def get(self) -> File:
        """With its `state` and `history`."""
        return File(self._place.get())

    def annotate(self, metadata: dict[str, Any] | None) -> File:
        return File(self._place.call("PATCH", {"metadata": metadata}))

    def erase(self) -> None:
        """One that is deleted already, for good."""
        self._place.call("DELETE")


class Tenant(Level):
    def __init__(self, place: Place) -> None:
        super().__init__(place)
        self.shares = Shares(place / "shares")
        self.holds = Holds(place / "holds")

    def acting_as(self, subject: object) -> "Tenant":
        """The same tenant, with this user named in uploads, histories and events."""
        return Tenant(replace(self._place, subject=None if subject is None else str(subject)))

    def usage(self) -> Answer:
        return Answer(self._place.get().usage)

    def record(self, type: str, id: object) -> Record:
        return Record(self._place / "records" / type / id)

    def records(self, type: str, **filters: Any) -> Iterator[Answer]:
        return (self._place / "records" / type).pages(**filters)

    def area(self, name: object) -> Area:
        return Area(self._place / "areas" / name)

    def areas(self) -> Iterator[Answer]:
        return (self._place / "areas").pages()

    def file(self, file: Id) -> AnyFile:
        return AnyFile(self._place / "files" / id_of(file))

    def files(self, **filters: Any) -> Iterator[File]:
        """In every state."""
        return map(File, (self._place / "files").pages(**filters))

    def links(self, files: Iterable[Id], **options: Any) -> dict[str, str | None]:
        """By id, and None where a file can have none. The options are those of `Content.link`."""
        ids, urls = [id_of(file) for file in files], {}
        for start in range(0, len(ids), LINKS_AT_ONCE):
            wanted = {"files": ids[start : start + LINKS_AT_ONCE], **options}
            for link in (self._place / "links").call("POST", wanted, repeatable=True)["items"]:
                urls[link.file] = link.url
        return urls

    def stage(
        self, source: Source, *, name: str | None = None, type: str | None = None, field: str | None = None
    ) -> File:
        """Keeps a file for a day, for a save that names it as `Upload(id)`."""
        return File((self._place / "uploads").upload(source, name, {"type": type, "field": field}))

    def prepare(
        self,
        type: str,
        field: str,
        source: Source,
        *,
        name: str | None = None,
        metadata: dict[str, Any] | None = None,
        idempotency_key: str | None = None,
    ) -> File:
        """A file whose id you then write into a tracked column."""
        query = {"type": type, "field": field, "metadata": metadata}
        return File((self._place / "prepared").upload(source, name, query, key=idempotency_key))

    def token(
        self,
        subject: object,
        scope: str | Iterable[str] | None = None,
        can: Iterable[str] | None = None,
        **terms: Any,
    ) -> Answer:
        """For a browser. Its terms are `ttl_seconds`, `max_bytes` and `grants`."""
        scopes = [scope] if isinstance(scope, str) else scope and [*scope]
        wanted = given({"subject": str(subject), "scope": scopes, "can": can and [*can], **terms})
        return (self._place / "tokens").call("POST", wanted, repeatable=True)

    def revoke_tokens(self, subject: object) -> None:
        """Ends this user's tokens, links and shares."""
        (self._place / "tokens").call("DELETE", query={"subject": str(subject)})
