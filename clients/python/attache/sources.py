"""Where a new file comes from, and how that goes into a request."""

import io
import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

from .answers import Id, id_of

CHUNK_BYTES = 1 << 20


@dataclass(frozen=True)
class Upload:
    """A file that was staged, by a browser or with `Tenant.stage`."""

    id: Id


@dataclass(frozen=True)
class Copy:
    """Any file of the tenant, also a deleted one that is still kept."""

    id: Id


Source = os.PathLike[str] | bytes | IO[bytes] | Upload | Copy


class Body:
    """The rest of a stream, which can be sent again if the stream can seek."""

    def __init__(self, stream: IO[bytes]) -> None:
        self._stream = stream
        self._start = stream.tell() if stream.seekable() else None
        self._is_begun = False
        self.size = None if self._start is None else _end_of(stream) - self._start
        if self._start and not self.size:
            raise ValueError("This stream is at its end, and would make an empty file. Call seek(0) first.")

    @property
    def can_be_sent(self) -> bool:
        return self._start is not None or not self._is_begun

    def chunks(self) -> Iterator[bytes]:
        self._is_begun = True
        if self._start is not None:
            self._stream.seek(self._start)
        while chunk := self._stream.read(CHUNK_BYTES):
            if not isinstance(chunk, bytes):
                raise TypeError('Open the file in binary mode: open(path, "rb").')
            yield chunk


def _end_of(stream: IO[bytes]) -> int:
    stream.seek(0, os.SEEK_END)
    return stream.tell()


@contextmanager
def opened(source: Source, name: str | None) -> Iterator[tuple[Body | None, dict[str, Any]]]:
    """The body and the query that send `source`."""
    if isinstance(source, Upload | Copy):
        yield None, {"upload" if isinstance(source, Upload) else "copy": id_of(source.id), "name": name}
    elif isinstance(source, str):
        raise TypeError("A str could be a path or the content. Pass a pathlib.Path or bytes.")
    elif isinstance(source, os.PathLike):
        with open(source, "rb") as stream:
            yield Body(stream), {"name": name or os.path.basename(source)}
    elif isinstance(source, bytes):
        yield Body(io.BytesIO(source)), {"name": name}
    else:
        own = getattr(source, "name", None)
        yield Body(source), {"name": name or (os.path.basename(own) if isinstance(own, str) else None)}
