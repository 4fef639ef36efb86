"""SeaweedFS through its filer, with the fsync option and no access check."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from load.machine import free_ports, program
from stores.store import NotFound, Store, once_started, running

PORTS = [f"{part}.port{kind}" for part in ("filer", "master", "volume") for kind in ("", ".grpc")]


class Seaweedfs(Store):
    def upload_path(self, key: str) -> str:
        return f"/{key}?fsync=true"

    def count(self, folder: str) -> int:
        total, last = 0, ""
        while True:
            path = f"/{folder}/?limit=1000&lastFileName={last}"
            try:
                page = json.loads(self.fetch("GET", path, headers={"Accept": "application/json"}))
            except NotFound:
                return total
            if not page["Entries"]:
                return total
            total, last = total + len(page["Entries"]), page["LastFileName"]


@contextmanager
def start(directory: Path) -> Iterator[Seaweedfs]:
    ports = dict(zip(PORTS, free_ports(len(PORTS)), strict=True))
    command = [
        *(program("weed"), "server", f"-dir={directory}", "-ip=127.0.0.1", "-ip.bind=127.0.0.1"),
        *("-master.telemetry=false", "-filer", f"-filer.localSocket={directory}/filer.sock"),
        *(f"-{name}={port}" for name, port in ports.items()),
    ]
    with running(command, directory) as pid:
        store = Seaweedfs(f"127.0.0.1:{ports['filer.port']}", pid)
        once_started(lambda: store.put("first/write", bytes(4096)))
        # One of the first writes stalls for some 20 seconds while the master makes its volumes.
        for number in range(50):
            store.put(f"first/{number}", bytes(4096))
        yield store
