"""Attaché through its record routes, with a tenant's key. Each key is a record of its own."""

import json
import os
import signal
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from harness import BINARY, KEY, TENANT, Server, serve
from load.machine import process_tree
from stores.store import Store


class Attache(Store):
    upload_method = "POST"

    def __init__(self, address: str, pid: int) -> None:
        super().__init__(address, pid)
        self.headers = {"Authorization": f"Bearer {self.as_admin('POST', f'{TENANT}/keys', {})['key']}"}

    def call(self, method: str, path: str, body: object = None, **headers: str) -> Any:
        answer = self.fetch(method, path, None if body is None else json.dumps(body).encode(), headers)
        return json.loads(answer) if answer else None

    def as_admin(self, method: str, path: str, body: object = None) -> Any:
        return self.call(method, path, body, Authorization=f"Bearer {KEY}")

    def use_token(self) -> None:
        grant = {"subject": "u7", "scope": ["records", "areas"], "can": ["read", "write", "delete"]}
        self.headers = {"Authorization": f"Bearer {self.call('POST', f'{TENANT}/tokens', grant)['token']}"}

    def count(self, folder: str = "") -> int:
        return int(self.as_admin("GET", TENANT)["usage"]["files"])

    def upload_path(self, key: str) -> str:
        return f"{TENANT}/records/{key}/files?name=file.bin"

    def download_path(self, key: str) -> str:
        return f"{TENANT}/records/{key}/fields/file/content"

    def path_from_answer(self, key: str, answer: bytes) -> str:
        return str(json.loads(answer)["items"][0]["content_url"])

    def clean_up(self, expected: int) -> None:
        report = self.as_admin("POST", "/v1/admin/cleanup")
        if report["retired"] != expected:
            raise RuntimeError(f"cleanup should have retired {expected} files: {report}")


@contextmanager
def logging_server(
    directory: Path, *flags: str, under: Sequence[str] = (), binary: str = BINARY
) -> Iterator[Server]:
    """With the default request log, which goes to a file."""
    with (
        (directory / "server.log").open("ab") as log,
        serve(*flags, data=directory / "data", under=under, log=log, binary=binary) as server,
    ):
        yield server


@contextmanager
def start(directory: Path, *flags: str, under: Sequence[str] = (), binary: str = BINARY) -> Iterator[Attache]:
    with logging_server(directory, *flags, under=under, binary=binary) as server:
        tree = process_tree(server.process.pid)
        pid = next(member for member in tree if Path(f"/proc/{member}/exe").samefile(binary))
        try:
            yield Attache(server.address, pid)
        finally:
            if pid != server.process.pid:
                # A wrapper writes its results when the server ends, and may not pass a signal on.
                os.kill(pid, signal.SIGTERM)
                server.process.wait()
