"""Natural order, search and metadata filters over 100,000 entries, and restoring a version of 1 GiB."""

import json
import statistics
from functools import partial
from pathlib import Path
from urllib.parse import quote

from areas import AREA, page_times
from harness import TENANT, Server, seconds, serve
from large_file import blocks
from load.report import print_table, progress
from stores.services import new_database

COUNT = 100_000
PART = b'--B\r\nContent-Disposition: form-data; name="f"; filename="%s"\r\n\r\nx\r\n'
# Each with the number of entries on its first page.
QUERIES = {
    "search=054321+resume": 1,
    "search=nothing": 0,
    "search=resume+final": 100,
    "search=054321&path=all": 1,
    "search=054321&path=all&recursive=true": 1,
    "q=054321": 1,
    "metadata.batch=500&path=all": 100,
    "metadata.status=approved&path=all&sort=natural": 100,
    "metadata.status=rare&path=all": 100,
    "metadata.status=none&path=all": 0,
    "metadata.status=none&recursive=true": 0,
}


def fill(server: Server) -> None:
    """Through the API, since it is the server that makes the keys and terms that are measured."""
    for batch in range(COUNT // 100):
        numbers = ((batch * 100 + n) * 7919 % COUNT for n in range(100))
        form = b"".join(PART % f"Résumé final {number:06}.txt".encode() for number in numbers) + b"--B--\r\n"
        status = "rare" if batch % 40 == 0 else ("approved", "draft")[batch % 2]
        metadata = quote(
            json.dumps({"status": status, "batch": batch, "caption": "North roof", "tags": ["a", "b"]})
        )
        target = f"{AREA}/documents?path=all&metadata={metadata}"
        server.send("POST", target, form, Content_Type="multipart/form-data; boundary=B").read()


def finding(server: Server) -> dict[str, float]:
    times = {}
    for sort in ("name", "natural"):
        times[f"A page by {sort}"] = statistics.median(
            page_times(server, f"{AREA}/entries?path=all&sort={sort}", COUNT)
        )
    for query, expected in QUERIES.items():
        ask = partial(server.call, "GET", f"{AREA}/entries?{query}")
        if len(ask()["items"]) != expected:
            raise RuntimeError(f"{query} should find {expected}")
        times[f"`{query}`"] = statistics.median(seconds(ask) for _ in range(7))
    return times


def bytes_written(server: Server) -> int:
    return int(Path(f"/proc/{server.process.pid}/io").read_text().split("wchar:")[1].split()[0])


def restoring(server: Server) -> tuple[float, int]:
    server.call("PATCH", f"{TENANT}/settings", {"files.versions_kept": 1})
    added = server.send("POST", f"{AREA}/documents?name=large", blocks(1024), Content_Length=str(1 << 30))
    entry = f"{AREA}/entries/{json.load(added)['items'][0]['id']}"
    server.send("PUT", f"{entry}/content", b"small").read()
    before = bytes_written(server)
    took = seconds(partial(server.call, "POST", f"{entry}/versions/1/restore"))
    if server.call("GET", entry)["file"]["size"] != 1 << 30:
        raise RuntimeError("the version was not restored")
    return took, bytes_written(server) - before


def main() -> None:
    columns, holds = [], True
    for flags in ([], ["--database", new_database()]):
        with serve("--job-interval", "0", *flags) as server:
            progress(f"filled in {seconds(partial(fill, server)):.0f} s")
            times = finding(server)
            took, written = restoring(server)
        holds &= (
            max(times.values()) < 0.1
            and times["A page by natural"] < 2 * times["A page by name"]
            and written < 1 << 20
        )
        columns.append([*(f"{each * 1000:.1f}" for each in (*times.values(), took)), str(written // 1024)])
    labels = [*times, "Restore a version of 1 GiB", "KiB that this writes"]
    print_table(["ms", "SQLite", "PostgreSQL"], [list(row) for row in zip(labels, *columns, strict=True)])
    if not holds:
        raise SystemExit("A target was missed.")


if __name__ == "__main__":
    main()
