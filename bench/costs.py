"""What one small upload and one download cost on PostgreSQL and S3, in processor time, log and rows."""

import os
from collections.abc import Callable
from pathlib import Path

import psycopg

from harness import s3_flags
from load.bodies import KIB
from load.machine import process_tree, scratch_directory
from load.report import figure, print_table
from load.small_files import download_rate, stock, upload_rate
from stores import attache
from stores.services import new_database

SECONDS, SIZE = 15, 4 * KIB
EVENTS = "('outbox', 'events', 'event_names')"
COUNTERS = f"""SELECT pg_current_wal_lsn() - '0/0',
    SUM(pg_total_relation_size(relid)) FILTER (WHERE relname NOT IN {EVENTS}),
    SUM(pg_total_relation_size(relid)) FILTER (WHERE relname IN {EVENTS}) FROM pg_stat_user_tables"""


def processor_ms(pid: int) -> float:
    """With all that it has started, running or ended."""
    times = (Path(f"/proc/{it}/stat").read_text().rsplit(")")[1].split()[11:15] for it in process_tree(pid))
    return sum(int(ticks) for each in times for ticks in each) * 1000 / os.sysconf("SC_CLK_TCK")


def main() -> None:
    url = new_database()
    lines: list[list[str]] = []
    postgres = int(Path(os.environ["ATTACHE_TEST_POSTGRES_DATA"], "postmaster.pid").read_text().split()[0])
    with (
        scratch_directory() as directory,
        attache.start(directory, "--database", url, *s3_flags()) as store,
        psycopg.connect(url, autocommit=True) as database,
    ):

        def counters() -> list[float]:
            metrics = store.fetch("GET", "/metrics").decode().splitlines()
            method = "POST" if not lines else "GET"
            requests = (it for it in metrics if it.startswith("attache_http_requests_total") and method in it)
            stored = map(float, database.execute(COUNTERS.encode()).fetchall()[0])
            count = sum(int(line.split()[-1]) for line in requests)
            return [count, processor_ms(store.pid), processor_ms(postgres), *stored]

        def measure(title: str, work: Callable[[], object]) -> None:
            before = counters()
            work()
            count, *used = (after - earlier for after, earlier in zip(counters(), before, strict=True))
            lines.append([f"{title}, of {count:,.0f}", *(figure(each / count) for each in used)])

        files = stock(store, SIZE, 250)
        measure("An upload", lambda: upload_rate([store], SIZE, 32, SECONDS))
        measure("A download", lambda: download_rate([store], files, SIZE, 32, SECONDS // 3))
    print_table(
        ["4 KiB", "Attaché, ms", "PostgreSQL, ms", "Log, bytes", "Rows, bytes", "Events, bytes"], lines
    )


if __name__ == "__main__":
    main()
