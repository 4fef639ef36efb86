"""Large folders on both databases: pages, binning, restoring, purging, and a 5 GiB ZIP."""

import json
import shutil
import sqlite3
import statistics
import subprocess
import sys
import time
import uuid
import zipfile
from functools import partial

import psycopg

from harness import TENANT, Server, seconds, serve
from large_file import blocks
from stores.services import new_database

AREA = f"{TENANT}/areas/p1"


def fill(server: Server, postgres: str | None, count: int) -> str:
    """A folder of `count` documents. Nothing here touches bytes, so their rows are written directly."""
    folder = uuid.UUID(server.call("POST", f"{AREA}/folders", {"name": f"folder {count}"})["id"])
    first = time.time_ns() // 1_000_000 << 80
    rows = [(uuid.UUID(int=first + n), f"{n * 7919 % count:06}.txt", n % 1000, folder) for n in range(count)]
    statements = [
        """INSERT INTO files (id, tenant_id, state, staged, name, size, holder, created_at, changed_at, was_attached, history)
           SELECT s.id, a.tenant_id, 'attached', FALSE, s.name, s.size, 'areas/p1', 0, 0, TRUE, '' FROM seed s, areas a""",
        """INSERT INTO entries (id, area_id, parent_id, kind, name, name_key, plain_name, natural_key, file_id, size, created_at, updated_at)
           SELECT s.id, a.id, s.folder, 'document', s.name, s.name, s.name, s.name, s.id, s.size, 0, 0 FROM seed s, areas a""",
    ]
    if postgres:
        with psycopg.connect(postgres, options="-c search_path=attache") as db:
            db.execute("CREATE TEMP TABLE seed (id uuid, name text, size int, folder uuid)")
            with db.cursor().copy("COPY seed FROM STDIN") as copy:
                for row in rows:
                    copy.write_row(row)
            db.execute(f"{'; '.join(statements)}; ANALYZE files, entries".encode())
    else:
        with sqlite3.connect(server.data / "attache.db") as file:
            file.execute("CREATE TEMP TABLE seed (id, name, size, folder)")
            file.executemany(
                "INSERT INTO seed VALUES (?, ?, ?, ?)", [(i.bytes, n, s, f.bytes) for i, n, s, f in rows]
            )
            file.executescript("; ".join(statements))
    return str(folder)


def page_times(server: Server, url: str, count: int) -> list[float]:
    times, cursor, seen = [], "", 0
    while cursor is not None:
        started = time.perf_counter()
        answer = server.send("GET", f"{url}&cursor={cursor}").read()
        times.append(time.perf_counter() - started)
        page = json.loads(answer)
        cursor, seen = page["next"], seen + len(page["items"])
    if seen != count:
        raise RuntimeError(f"{seen} of {count} entries were listed")
    return times


def folders(label: str, postgres: str | None) -> None:
    with serve("--job-interval", "0", *(["--database", postgres] if postgres else [])) as server:
        for count in (10_000, 100_000):
            folder = fill(server, postgres, count)
            figures = {}
            for sort in ("name", "-size"):
                times = page_times(server, f"{AREA}/entries?parent={folder}&sort={sort}", count)
                tenth = len(times) // 10
                figures[f"page by {sort}, slowest tenth of the folder"] = max(
                    statistics.median(times[start : start + tenth]) for start in range(0, len(times), tenth)
                )
            to_bin = partial(server.call, "DELETE", f"{AREA}/entries/{folder}")
            back = partial(server.call, "POST", f"{AREA}/bin/{folder}/restore")
            rounds = [(seconds(to_bin), seconds(back)) for _ in range(5)]
            figures["bin"], figures["restore"] = map(statistics.median, zip(*rounds, strict=True))
            to_bin()
            figures["purge"] = seconds(partial(server.call, "DELETE", f"{AREA}/bin"))
            print(
                f"{label}, {count:,} entries (ms): "
                + "; ".join(f"{name} {s * 1000:.1f}" for name, s in figures.items())
            )


def archive() -> None:
    with serve() as server:
        # The first member alone is past 4 GiB, and so is the second one's offset.
        for name, mib in (("a.bin", 4608), ("b.bin", 512)):
            server.send(
                "POST", f"{AREA}/documents?name={name}", blocks(mib), Content_Length=str(mib << 20)
            ).read()
        path = server.data / "area.zip"
        with path.open("wb") as saved:
            shutil.copyfileobj(server.send("GET", f"{AREA}/archive"), saved, 1 << 20)
        subprocess.run(["unzip", "-tq", path], check=True, stdout=subprocess.DEVNULL)
        with zipfile.ZipFile(path) as opened:
            if opened.testzip() or [member.file_size >> 20 for member in opened.infolist()] != [4608, 512]:
                raise RuntimeError("the ZIP is damaged")
        print(f"5 GiB ZIP, read by unzip and zipfile: peak memory {server.peak_mib():.0f} MiB")


def main() -> None:
    if "zip" in sys.argv:
        archive()
        return
    folders("SQLite", None)
    folders("PostgreSQL", new_database())


if __name__ == "__main__":
    main()
