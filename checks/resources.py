"""Takes room, write access or descriptors from a server under load. Usage: resources [FAULT...]"""

import errno
import os
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from audit import audit, erase_everything
from client import KIB, MIB, TENANT, Client, Refused, Reply, new_name, require
from crowd import crowd
from harness import Server, serve
from slow_clients import slow_clients
from volumes import ext4, kept_elsewhere
from wire import Wire
from workload import User

DESCRIPTORS = 96


class Load:
    def __init__(self, server: Server, store: Path) -> None:
        self.server, self.store, self.users = server, store, crowd()
        self.client = Client(server.address)
        self.refusals: Counter[str] = Counter()
        self.recover()

    def run(self, steps: int) -> list[Reply]:
        """Each user goes on until it is refused."""

        def act(user: User) -> Reply | None:
            try:
                for _ in range(steps):
                    user.act()
            except Refused as refusal:
                return refusal.reply
            return None

        with ThreadPoolExecutor(len(self.users)) as pool:
            return [reply for reply in pool.map(act, self.users) if reply]

    def suffer(self, status: int, *codes: str) -> None:
        for reply in self.run(30):
            reply.refused(status, *codes)
            self.refusals[reply.code()] += 1

    def verify(self) -> None:
        for user in self.users:
            user.client = Client(self.server.address)
            user.verify()

    def recover(self) -> None:
        self.verify()
        for reply in self.run(5):
            reply.ok()

    def conclude(self) -> str:
        require(self.refusals, "the fault refused nothing")
        self.verify()
        states = audit(self.client, self.server.data, self.store)
        for user in self.users:
            user.verify_removals(states)
            user.leave()
        erase_everything(self.client, self.server.data, self.store)
        changes = sum(user.changes for user in self.users)
        return f"refused {dict(self.refusals)}; {changes} acknowledged changes kept, nothing left over"


@contextmanager
def filled(volume: Path, room: int) -> Iterator[None]:
    ballast = volume / "ballast"
    with ballast.open("xb", buffering=0) as file:
        for size in (MIB, 4 * KIB):
            try:
                while True:
                    os.posix_fallocate(file.fileno(), os.fstat(file.fileno()).st_size, size)
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise
        file.truncate(os.fstat(file.fileno()).st_size - room)
    yield
    ballast.unlink()


def full_disk(*, database: bool, store: bool) -> str:
    with ext4(512) as small, ext4(512) as other:
        data, files = (small if database else other).path / "data", (small if store else other).path / "store"
        with serve("--store", str(files), "--job-interval", "0", data=data) as server:
            load = Load(server, files)
            # The disk runs out before, in and between requests.
            for room in (0, 16 * KIB, 256 * KIB, 2 * MIB):
                with filled(small.path, room):
                    load.suffer(507, "disk_full")
                    load.verify()
                load.recover()
            return load.conclude()


def read_only_store() -> str:
    with (
        ext4(512) as volume,
        kept_elsewhere(volume.path / "store/attache.lock"),
        serve("--store", str(volume.path / "store"), "--job-interval", "0") as server,
    ):
        load, files = Load(server, volume.path / "store"), f"{TENANT}/records/note/1/files"
        [file] = load.client.upload(files, new_name(KIB)).ok()["items"]
        volume.remount("ro")
        load.suffer(503, "store_unavailable")
        load.verify()
        load.client.send("DELETE", f"{files}/{file['id']}").ok()
        require(load.client.cleanup().ok()["paused"], "cleanup spends its attempts on a read-only store")
        volume.remount("rw")
        load.recover()
        return load.conclude()


def few_descriptors() -> str:
    with serve("--job-interval", "0", under=["prlimit", f"--nofile={DESCRIPTORS}"]) as server:
        load = Load(server, server.data / "files")
        load.client.get("/healthz")
        # Below zero, connections wait that the server cannot accept.
        for spare in (-20, 1, 2, 3, 5, 8):
            with ExitStack() as idle:
                for _ in range(DESCRIPTORS - server.descriptors() - spare):
                    idle.enter_context(Wire(server.address).socket)
                time.sleep(0.3)
                load.suffer(503, "store_unavailable", "database_unavailable")
            time.sleep(0.3)
            load.recover()
        return load.conclude()


FAULTS: dict[str, Callable[[], str]] = {
    "full_disk": partial(full_disk, database=True, store=True),
    "full_store": partial(full_disk, database=False, store=True),
    "full_database": partial(full_disk, database=True, store=False),
    "read_only_store": read_only_store,
    "few_descriptors": few_descriptors,
    "slow_clients": slow_clients,
}

if __name__ == "__main__":
    # The server logs every refusal that these faults are meant to cause.
    os.environ.setdefault("ATTACHE_LOG", "off")
    for fault in sys.argv[1:] or FAULTS:
        print(f"{fault}: {FAULTS[fault]()}")
