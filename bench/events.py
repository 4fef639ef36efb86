"""Events on both databases: how soon a webhook hears, a backlog, waiting readers, and a long feed."""

import json
import random
import resource
import socket
import sqlite3
import statistics
import time
from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection

import psycopg

from harness import KEY, TENANT, Server, seconds, serve
from load.receiver import receiving
from load.report import Target, print_targets, progress
from stores.services import new_database

FEED = f"{TENANT}/events"


def upload(server: Server, record: object) -> str:
    answer = server.send("POST", f"{TENANT}/records/job/{record}/files?name=a.txt", b"a")
    return str(json.load(answer)["items"][0]["id"])


def delay(server: Server, postgres: str | None) -> Iterator[Target]:
    """From before the upload is sent, so the figure is a little more than that from its commit."""
    with receiving() as receiver:
        server.call("POST", f"{TENANT}/webhooks", {"url": receiver.url})
        delays = []
        for number in range(100):
            time.sleep(random.uniform(0.05, 0.15))
            sent, file = time.perf_counter(), upload(server, number)
            receiver.wait_for(number + 1)
            delays.append((receiver.arrivals[file] - sent) * 1000)
    yield Target("From upload to webhook, median", statistics.median(delays), 100, "ms", at_most=True)


def backlog(server: Server, postgres: str | None) -> Iterator[Target]:
    """Beside an endpoint that takes connections and never answers."""
    with receiving(0.05) as receiver, socket.create_server(("127.0.0.1", 0)) as dead:
        urls = (f"http://127.0.0.1:{dead.getsockname()[1]}/", receiver.url)
        hooks = [server.call("POST", f"{TENANT}/webhooks", {"url": url})["id"] for url in urls]

        def switch(on: bool) -> None:
            for hook in hooks:
                server.call("PATCH", f"{TENANT}/webhooks/{hook}", {"enabled": on})

        switch(False)
        form = (
            b'--B\r\nContent-Disposition: form-data; name="f"; filename="a"\r\n\r\na\r\n' * 100 + b"--B--\r\n"
        )
        for record in range(100):
            path = f"{TENANT}/records/job/{record}/files"
            server.send("POST", path, form, Content_Type="multipart/form-data; boundary=B").read()
        took = seconds(partial(switch, True)) + seconds(partial(receiver.wait_for, 10_000))
    yield Target("10,000 events to a receiver that takes 50 ms", took, 60, "s", at_most=True)


def polls(server: Server, postgres: str | None) -> Iterator[Target]:
    def ordinary_request() -> float:
        return statistics.median(seconds(partial(server.call, "GET", FEED)) for _ in range(200))

    upload(server, 0)
    cursor, alone = server.call("GET", f"{FEED}?after=now")["next"], ordinary_request()
    waiting = [HTTPConnection(server.address, timeout=60) for _ in range(1000)]
    for connection in waiting:
        connection.request(
            "GET", f"{FEED}?after={cursor}&wait=30", headers={"Authorization": f"Bearer {KEY}"}
        )
    time.sleep(3)
    if postgres:
        busy = """SELECT count(*) FROM pg_stat_activity
                  WHERE datname = current_database() AND pid <> pg_backend_pid() AND state <> 'idle'"""
        with psycopg.connect(postgres, autocommit=True) as db:
            held = statistics.median(db.execute(busy).fetchall()[0][0] for _ in range(500))
        yield Target("Connections in use under 1,000 long polls, median", held, 0, "", at_most=True)
    yield Target("A request beside 1,000 long polls", ordinary_request() / alone, 2, "×", at_most=True)
    started, file = time.perf_counter(), upload(server, 1)
    for connection in waiting:
        with closing(connection):
            if [event["file"]["id"] for event in json.load(connection.getresponse())["items"]] != [file]:
                raise RuntimeError("a long poll missed the event")
    progress(f"all were answered in {time.perf_counter() - started:.2f} s, with {server.peak_mib():.0f} MiB")


def lengthen(server: Server, postgres: str | None, copies: int) -> None:
    """Puts events of other records before the real ones. Their rows are written directly."""
    new_id = "gen_random_uuid()" if postgres else "randomblob(16)"
    sql = f"""
        WITH RECURSIVE n (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM n WHERE n < {copies})
        INSERT INTO events (seq, id, tenant_id, type, time, actor, holder, field, subject, position, facts)
        SELECT seq - n, {new_id}, tenant_id, 'file.detached', time, 'u' || n % 1000, 'records/old/' || n / 4,
               field, {new_id}, position, facts
        FROM n, (SELECT * FROM events ORDER BY seq LIMIT 1) first"""
    if postgres:
        with psycopg.connect(postgres, options="-c search_path=attache") as db:
            db.execute(f"{sql}; ANALYZE events".encode())
    else:
        with closing(sqlite3.connect(server.data / "attache.db")) as file:
            file.executescript(sql)


def pages(server: Server, postgres: str | None) -> Iterator[Target]:
    """The two feeds have the same 1,000 real events at their ends, and are read in turns."""
    other = new_database() if postgres else None
    with serve(*(["--database", other] if other else [])) as long:
        queries: dict[Server, dict[str, str]] = {}
        for each in (server, long):
            files = [upload(each, number % 10) for number in range(1000)]
            middle = each.call("GET", f"{FEED}?limit=500")["next"]
            queries[each] = {
                "after a cursor": f"{FEED}?after={middle}",
                "newest first": f"{FEED}?order=newest",
                "of all tenants": "/v1/events?order=newest",
                "of one holder": f"{FEED}?holder=records/job/7",
                "of one type": f"{FEED}?type=file.attached",
                "of one actor": f"{FEED}?actor=admin",
                "of one file": f"{FEED}?file={files[500]}",
            }
        lengthen(long, other, 999_000)
        for name in queries[server]:
            reads = [partial(each.call, "GET", paths[name]) for each, paths in queries.items()]
            if {len(read()["items"]) for read in reads} != {1 if name == "of one file" else 100}:
                raise RuntimeError(f"the page {name} is not full")
            turns = [[seconds(read) for read in reads] for _ in range(100)]
            few, many = (statistics.median(times) * 1000 for times in zip(*turns, strict=True))
            progress(f"a page {name}: {few:.1f} ms and {many:.1f} ms")
            yield Target(f"A page {name}, a million to a thousand", many / few, 1.2, "×", at_most=True)


MEASURES = {measure.__name__: measure for measure in (delay, backlog, polls, pages)}


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--measures", nargs="+", choices=MEASURES, default=list(MEASURES))
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (resource.getrlimit(resource.RLIMIT_NOFILE)[1],) * 2)
    for back_end in ("SQLite", "PostgreSQL"):
        targets: list[Target] = []
        for name in options.measures:
            postgres = new_database() if back_end == "PostgreSQL" else None
            with serve(
                "--webhook-allow", "127.0.0.1", *(["--database", postgres] if postgres else [])
            ) as server:
                targets += MEASURES[name](server, postgres)
        print(f"\n{back_end}:")
        print_targets(targets)


if __name__ == "__main__":
    main()
