"""Rates for one large file, in MB a second. wrk would hold it in memory, so this is its own client."""

import mmap
import os
import time
from pathlib import Path

from load.bodies import MIB, STAMP_BYTES, stamp
from load.machine import scratch_directory, settle_disk
from load.rates import Rate
from load.small_files import StoredFile, folders
from stores.store import Store, successful


class LargeFile:
    """Random bytes in the page cache. Each upload ends in a stamp of its own."""

    def __init__(self, source: Path, mib: int) -> None:
        self.source, self.size = source, mib * MIB
        self.uploaded: dict[Store, StoredFile] = {}
        with source.open("wb") as file:
            file.writelines(os.urandom(MIB) for _ in range(mib))
            file.truncate(self.size - STAMP_BYTES)

    def rate_since(self, started: float) -> Rate:
        return Rate(self.size / 1e6 / (time.perf_counter() - started))

    def upload(self, store: Store) -> Rate:
        key = f"{next(folders)}/large"
        settle_disk()
        with self.source.open("rb") as source, store.connect() as connection:
            started = time.perf_counter()
            headers = store.upload_headers(self.size)
            connection.request(store.upload_method, store.upload_path(key), headers=headers)
            connection.sock.sendfile(source)
            connection.send(stamp(key))
            answer = successful(connection, key).read()
            rate = self.rate_since(started)
        self.uploaded[store] = StoredFile(key, store.path_from_answer(key, answer))
        self.check_bytes(store, self.uploaded[store])
        return rate

    def check_bytes(self, store: Store, file: StoredFile) -> None:
        with self.source.open("rb") as source, store.connect() as connection:
            connection.request("GET", file.path, headers=store.headers)
            answer = successful(connection, file.key)
            blocks = iter(lambda: source.read(MIB), b"")
            if any(answer.read(len(block)) != block for block in blocks) or answer.read() != stamp(file.key):
                raise RuntimeError(f"{file.key} came back with other bytes than were sent")

    def download(self, store: Store) -> Rate:
        if store not in self.uploaded:
            self.upload(store)
        file, buffer = self.uploaded[store], bytearray(MIB)
        settle_disk()
        with store.connect() as connection:
            started = time.perf_counter()
            connection.request("GET", file.path, headers=store.headers)
            answer = successful(connection, file.key)
            received = sum(iter(lambda: answer.readinto(buffer), 0))
            rate = self.rate_since(started)
        if received != self.size:
            raise RuntimeError(f"{received} of {self.size} bytes came back")
        return rate

    def write_and_sync(self) -> Rate:
        with (
            scratch_directory() as directory,
            self.source.open("rb") as source,
            # Populated, so that the time holds no page faults of the source.
            mmap.mmap(source.fileno(), 0, mmap.MAP_SHARED | mmap.MAP_POPULATE, mmap.PROT_READ) as mapped,
            memoryview(mapped) as content,
            (directory / "plain").open("wb") as target,
        ):
            settle_disk()
            started = time.perf_counter()
            for offset in range(0, len(content), MIB):
                target.write(content[offset : offset + MIB])
            target.flush()
            os.fsync(target.fileno())
            return self.rate_since(started)
