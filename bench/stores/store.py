"""What the load needs to know of a server. A key is `folder/name`."""

import subprocess
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path


class Refused(RuntimeError):
    pass


class NotFound(Refused):
    pass


def successful(connection: HTTPConnection, what: str) -> HTTPResponse:
    answer = connection.getresponse()
    if answer.status >= 300:
        raise (NotFound if answer.status == 404 else Refused)(f"{what}: {answer.status} {answer.read()!r}")
    return answer


class Store(ABC):
    upload_method = "PUT"
    # How many paths to prepare for wrk, which fails if it runs out.
    most_uploads_per_second = 50_000

    def __init__(self, address: str, pid: int) -> None:
        self.address, self.pid = address, pid
        self.headers: dict[str, str] = {}

    @abstractmethod
    def count(self, folder: str) -> int:
        """A number that grows by one with each file that is stored in `folder`."""

    def download_path(self, key: str) -> str:
        return f"/{key}"

    def upload_path(self, key: str) -> str:
        return f"/{key}"

    def path_from_answer(self, key: str, answer: bytes) -> str:
        """Where a client that has the upload's answer would download it."""
        return self.download_path(key)

    def upload_headers(self, size: int) -> dict[str, str]:
        return {**self.headers, "Content-Type": "application/octet-stream", "Content-Length": str(size)}

    def connect(self) -> closing[HTTPConnection]:
        return closing(HTTPConnection(self.address, timeout=3600))

    def fetch(
        self, method: str, path: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> bytes:
        with self.connect() as connection:
            connection.request(method, path, body, {**self.headers, **(headers or {})})
            return successful(connection, f"{method} {path}").read()

    def put(self, key: str, body: bytes) -> str:
        answer = self.fetch(self.upload_method, self.upload_path(key), body, self.upload_headers(len(body)))
        return self.path_from_answer(key, answer)


@contextmanager
def running(
    command: Sequence[str], directory: Path, environment: Mapping[str, str] | None = None
) -> Iterator[int]:
    """Yields the process's id, and shows the end of its log if anything fails."""
    log = directory / "server.log"
    with (
        log.open("wb") as output,
        subprocess.Popen(command, cwd=directory, env=environment, stdout=output, stderr=output) as process,
    ):
        try:
            yield process.pid
        except Exception as error:
            error.add_note(f"The log of {command[0]} ends:\n{log.read_text(errors='replace')[-2000:]}")
            raise
        finally:
            process.terminate()
            try:
                process.wait(2)
            except subprocess.TimeoutExpired:
                process.kill()


def once_started(first_request: Callable[[], object]) -> None:
    deadline = time.monotonic() + 60
    while True:
        try:
            first_request()
            return
        except (OSError, Refused):
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
