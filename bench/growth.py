"""Each list, search and job over some data and then over ten times as much. Usage: growth [COUNT]

There are COUNT documents in a folder, as many in a binned one and as many files on records, and a hundredth
as many of each smaller thing.
"""

import statistics
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from harness import KEY, TENANT, seconds
from load.machine import scratch_directory
from load.report import figure, print_table, progress
from stores import attache
from stores.attache import Attache
from stores.services import new_database

AREA = f"{TENANT}/areas/large"
PART = '--B\r\nContent-Disposition: form-data; name="file"; filename="{}"\r\n\r\nx\r\n'
# `T` and `A` stand for the tenant and the area.
REQUESTS = [
    *("GET T", "GET A", "GET T/areas", "GET T/records", "GET T/shares", "GET T/keys", "GET /v1/tenants"),
    *("GET T/files", "GET T/files?state=retired", "GET T/files?state=ready", "GET T/files?state=preparing"),
    *("GET T/files?uploader=rare", "GET T/files?holder=records/job/rare", "GET T/files?metadata.a=none"),
    *("GET T/records/job", "GET T/records/job?has=rare", "GET T/records/job?has=file&has=rare"),
    *("GET T/records/job?lacks=file", "GET A/entries?path=live", "GET A/entries?path=live&sort=-size"),
    *("GET A/entries?path=live&sort=natural", "GET A/entries?recursive=true&path=live", "GET A/bin"),
    *("GET A/entries?search=live", "GET A/entries?search=nothing", "GET A/entries?search=binned"),
    *("GET A/entries?metadata.a=none&path=live", "GET T/events", "GET T/events?type=file.detached"),
    *("GET /v1/admin/status", "GET /metrics", "GET /v1/admin/dead-letters"),
    *("POST /v1/admin/cleanup", "POST /v1/admin/purge-bin", "POST /v1/admin/reconcile"),
]


def send_form(store: Attache, url: str, names: list[str]) -> None:
    form = "".join(map(PART.format, names)) + "--B--\r\n"
    store.fetch("POST", url, form.encode(), {"Content-Type": "multipart/form-data; boundary=B"})


def add_hundred(store: Attache, start: int) -> None:
    for folder in ("live", "binned"):
        send_form(store, f"{AREA}/documents?path={folder}", [f"{folder} {start + n}" for n in range(100)])
    for record in range(start, start + 100, 10):
        send_form(store, f"{TENANT}/records/job/{record}/files", ["a"] * 10)
    store.call("POST", f"{TENANT}/areas/a{start}/folders", {"name": "a"})
    store.call("POST", f"{TENANT}/shares", {"scope": "areas/large", "can": ["read"]})
    store.as_admin("POST", f"/v1/tenants/t{start}/keys", {})


def measure(directory: Path, flags: list[str], counts: tuple[int, int]) -> list[list[float]]:
    columns = []
    with attache.start(directory, *flags, "--job-interval", "0") as store:
        store.fetch(
            "POST", f"{TENANT}/records/job/rare/files?field=rare&name=a", b"x", {"Attache-Subject": "rare"}
        )
        binned = store.call("POST", f"{AREA}/folders", {"name": "binned"})["id"]
        for done, count in zip((0, *counts), counts, strict=False):
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(partial(add_hundred, store), range(done, count, 100)))
            store.call("DELETE", f"{AREA}/entries/{binned}")
            store.as_admin("POST", "/v1/admin/cleanup")
            progress(f"filled to {count:,}")
            columns.append([milliseconds(store, request) for request in REQUESTS])
            store.call("POST", f"{AREA}/bin/{binned}/restore")
    return columns


def milliseconds(store: Attache, request: str) -> float:
    method, path = request.replace(" A", f" {AREA}").replace(" T", f" {TENANT}").split()
    headers = {"Authorization": f"Bearer {KEY}"}
    runs = 3 if "reconcile" in path else 9
    return 1000 * statistics.median(
        seconds(lambda: store.fetch(method, path, None, headers)) for _ in range(runs)
    )


def main(count: int = 3000) -> None:
    cells: list[list[str]] = [[f"`{request}`"] for request in REQUESTS]
    for flags in ([], ["--database", new_database()]):
        with scratch_directory() as directory:
            for line, few, many in zip(cells, *measure(directory, flags, (count, 10 * count)), strict=True):
                line += [figure(few), figure(many), f"{many / few:.1f}"]
    heading = [
        f"{name}, {it}" for name in ("SQLite", "PostgreSQL") for it in (f"{count:,}", f"{10 * count:,}", "×")
    ]
    print_table(["Milliseconds", *heading], cells)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
