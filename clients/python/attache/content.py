"""Reading bytes: of a file, a thumbnail or a ZIP."""

import io
import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from uuid import uuid4

import httpx

from .errors import unreachable
from .sources import CHUNK_BYTES
from .transport import Place, given


class Readable:
    def __init__(self, place: Place, **query: Any) -> None:
        self._bytes, self._query = place, query

    def open(self) -> io.BufferedReader:
        """A stream. That of a file can seek, and goes on by itself after a broken connection."""
        return io.BufferedReader(_Download(self._bytes, self._query))

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    def download(self, path: str | os.PathLike[str]) -> None:
        """The file appears whole or not at all."""
        partial = Path(path).with_name(f".{uuid4().hex}.part")
        try:
            with self.open() as stream, partial.open("wb") as file:
                shutil.copyfileobj(stream, file, CHUNK_BYTES)
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)


class Content(Readable):
    """A file's bytes, wherever it is."""

    def __init__(self, place: Place) -> None:
        super().__init__(place / "content")
        self._place = place

    def thumbnail(self, **shape: int | str) -> Readable:
        """By `width`, `height`, `fit` and `page`."""
        return Readable(self._place / "thumbnail", **shape)

    def link(
        self,
        *,
        ttl_seconds: int | None = None,
        inline: bool = False,
        thumbnail: bool | dict[str, Any] | None = None,
        redirect: bool | None = None,
        cache_seconds: int | None = None,
    ) -> str:
        """A URL that needs no credential."""
        wanted = given({"ttl_seconds": ttl_seconds, "inline": inline, "thumbnail": thumbnail})
        wanted |= given({"redirect": redirect, "cache_seconds": cache_seconds})
        return str((self._place / "links").call("POST", wanted, repeatable=True).url)


class Archive(Readable):
    """A ZIP."""

    def link(self, *, ttl_seconds: int | None = None) -> str:
        wanted = given({"ttl_seconds": ttl_seconds})
        return str((self._bytes / "links").call("POST", wanted, query=self._query, repeatable=True).url)


class _Download(io.RawIOBase):
    _response: httpx.Response | None = None

    def __init__(self, place: Place, query: dict[str, Any]) -> None:
        self._place, self._query = place, query
        self._position = self._received = 0
        headers = self._request({}).headers
        self._etag = headers.get("ETag")
        self._size = int(headers["Content-Length"]) if headers.get("Accept-Ranges") == "bytes" else None

    def _request(self, headers: dict[str, str | None]) -> httpx.Response:
        if self._response:
            self._response.close()
        headers["Accept-Encoding"] = "identity"
        self._response = self._place.send("GET", query=self._query, headers=headers, stream=True)
        self._chunks: Iterator[bytes] = self._response.iter_bytes()
        self._unread, self._received = memoryview(b""), self._position
        return self._response

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return self._size is not None

    def tell(self) -> int:
        return self._position

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size or 0)[whence])
        return self._position

    def readinto(self, buffer: Any) -> int:
        if self._size is not None and self._position >= self._size:
            return 0
        retries = 0
        while self._received != self._position or not self._unread:
            if self._received != self._position:
                # If-Match, or the rest might come from content that has replaced this.
                self._request({"Range": f"bytes={self._position}-", "If-Match": self._etag})
            try:
                self._unread = memoryview(next(self._chunks))
            except StopIteration:
                return 0
            except httpx.TransportError as cause:
                self._received, retries = -1, retries + 1
                if self._size is None or retries > self._place.connection.retries:
                    raise unreachable(self._place.connection.url, cause) from cause
        count = min(len(buffer), len(self._unread))
        buffer[:count], self._unread = self._unread[:count], self._unread[count:]
        self._position = self._received = self._position + count
        return count

    def close(self) -> None:
        if self._response:
            self._response.close()
        super().close()
