"""Fills Attaché with small files, in forms of as many as one request takes by default."""

import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

from harness import TENANT
from load.bodies import KIB, body
from load.small_files import StoredFile
from stores.attache import Attache

FILE_BYTES = 4 * KIB
PER_RECORD = 100
BOUNDARY = "5f0c1b7e9a3d4c62b8e1"


def attach_form(store: Attache, record: str, count: int) -> list[StoredFile]:
    keys = [f"{record}/{number}" for number in range(count)]
    head = (
        f'--{BOUNDARY}\r\nContent-Disposition: form-data; name="file"; filename="file.bin"\r\n\r\n'.encode()
    )
    form = b"".join(head + body(key, FILE_BYTES) + b"\r\n" for key in keys) + f"--{BOUNDARY}--\r\n".encode()
    headers = {"Content-Type": f"multipart/form-data; boundary={BOUNDARY}"}
    items = json.loads(store.fetch("POST", f"{TENANT}/records/{record}/files", form, headers))["items"]
    return [StoredFile(key, item["content_url"]) for key, item in zip(keys, items, strict=True)]


def records(kind: str, count: int) -> dict[str, int]:
    """How `count` files are spread over records."""
    return {f"{kind}/{first}": min(PER_RECORD, count - first) for first in range(0, count, PER_RECORD)}


def attach(store: Attache, kind: str, count: int) -> Iterator[StoredFile]:
    with ThreadPoolExecutor(16) as pool:
        for files in pool.map(lambda share: attach_form(store, *share), records(kind, count).items()):
            yield from files


def attach_and_delete(store: Attache, kind: str, count: int) -> None:
    """Leaves `count` files for cleanup."""
    list(attach(store, kind, count))
    for record in records(kind, count):
        store.call("DELETE", f"{TENANT}/records/{record}")
