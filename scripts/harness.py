"""Starts the release build for a benchmark or a check, and talks to it."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from http.client import HTTPConnection, HTTPResponse
from pathlib import Path
from typing import IO, Any

BINARY = os.environ.get("ATTACHE_BINARY", str(Path(__file__).parent.parent / "target/release/attache"))
KEY = "the-admin-key-of-the-benchmark"
SECONDS_TO_STOP = 120
TENANT = "/v1/tenants/bench"


class Server:
    def __init__(self, process: subprocess.Popen[str], address: str, data: Path) -> None:
        self.process, self.address, self.data = process, address, data
        self.connection = HTTPConnection(address, timeout=600)

    def send(
        self, method: str, path: str, body: bytes | Iterable[bytes] | None = None, **headers: str
    ) -> HTTPResponse:
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        self.connection.request(method, path, body, {"Authorization": f"Bearer {KEY}", **named})
        answer = self.connection.getresponse()
        if answer.status >= 300:
            raise RuntimeError(f"{method} {path}: {answer.status} {answer.read()!r}")
        return answer

    def call(self, method: str, path: str, body: object = None) -> Any:
        answer = self.send(method, path, None if body is None else json.dumps(body).encode()).read()
        return json.loads(answer) if answer else None

    def descriptors(self) -> int:
        return len(os.listdir(f"/proc/{self.process.pid}/fd"))

    def peak_mib(self) -> float:
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) / 1024


@contextmanager
def serve(
    *flags: str,
    data: Path | None = None,
    under: Sequence[str] = (),
    log: IO[bytes] | None = None,
    binary: str = BINARY,
) -> Iterator[Server]:
    """`under` is a command that runs the server. With `log`, it logs as by default; else warnings only."""
    with tempfile.TemporaryDirectory() as scratch:
        data = data or Path(scratch)
        command = [*under, binary, "serve", "--data", str(data), "--listen", "127.0.0.1:0", *flags]
        environment = {**os.environ, "ATTACHE_ADMIN_KEY": KEY, "ATTACHE_HEADER_TIMEOUT": "3600"}
        if log is None:
            environment.setdefault("ATTACHE_LOG", "attache=warn")
        with subprocess.Popen(
            command, env=environment, stdout=subprocess.PIPE, stderr=log, text=True
        ) as process:
            assert process.stdout is not None
            try:
                address = process.stdout.readline().split("http://")[1].split()[0].rstrip(".")
                yield Server(process, address, data)
            finally:
                process.terminate()
                try:
                    process.wait(SECONDS_TO_STOP)
                finally:
                    process.kill()


def s3_flags() -> list[str]:
    """A prefix of its own in the bucket that scripts/with-services provides."""
    os.environ.update(
        AWS_ENDPOINT_URL=os.environ["ATTACHE_TEST_S3"],
        AWS_ACCESS_KEY_ID="attache",
        AWS_SECRET_ACCESS_KEY="attache-secret",
    )
    return ["--store", f"s3://attache/bench{time.time_ns()}"]


def seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started
