"""What tracking adds to the application's writes: the same statements on a tracked and a plain table."""

import statistics
from functools import partial
from typing import LiteralString

import psycopg
from psycopg.sql import SQL, Identifier

from harness import TENANT, seconds, serve
from stores.services import new_database

ROWS = 100_000
SINGLES = 1000
# Triggers never touch bytes, so rows cloned from one really prepared file stand in for the rest.
CLONE = """
    INSERT INTO attache.files (id, tenant_id, state, staged, name, media_type, size, blake3, holder, field,
                               created_at, changed_at, due_at, history)
    SELECT (substr(id::text, 1, 24) || lpad(n::text, 12, '0'))::uuid, tenant_id, state, staged, name, media_type,
           size, blake3, holder, field, created_at, changed_at, due_at, history
    FROM attache.files, generate_series(1, %s) n RETURNING id"""


def main() -> None:
    url = new_database()
    with (
        serve("--database", url, "--job-interval", "0") as server,
        psycopg.connect(url, autocommit=True) as db,
    ):
        server.send("POST", f"{TENANT}/prepared?type=tracked&field=pdf&name=a.txt", b"a").read()
        ids = [row[0] for row in db.execute(CLONE, [ROWS + 2 * SINGLES])]
        for table in ("plain", "tracked"):
            db.execute(
                SQL("CREATE TABLE {} (id bigint PRIMARY KEY, org text, n int, pdf uuid)").format(
                    Identifier(table)
                )
            )
        db.execute("SELECT attache.track('tracked', 'pdf', tenant_column => 'org')")

        def compare(label: str, statement: LiteralString, runs: list[list[object]]) -> None:
            plain, tracked = (
                statistics.median(
                    seconds(partial(db.execute, SQL(statement).format(Identifier(table)), run))
                    for run in runs
                )
                for table in ("plain", "tracked")
            )
            print(f"{label:<32}{plain * 1000:10.2f}{tracked * 1000:10.2f}{(tracked - plain) * 1000:10.2f}")

        print(f"{'milliseconds':<32}{'plain':>10}{'tracked':>10}{'added':>10}")
        bulk = "INSERT INTO {} SELECT n, 'bench', 0, pdf FROM unnest(%s::uuid[]) WITH ORDINALITY u (pdf, n)"
        compare(f"insert {ROWS:,} rows", bulk, [[ids[:ROWS]]])
        compare(f"delete {ROWS:,} rows", "DELETE FROM {}", [[]])
        # After the bulk statements on purpose: their cached plans must not slow these down.
        keys = range(SINGLES)
        compare(
            "insert one row", "INSERT INTO {} VALUES (%s, 'bench', 0, %s)", [[n, ids[ROWS + n]] for n in keys]
        )
        compare("replace its file", "UPDATE {} SET pdf = %s WHERE id = %s", [[ids[-1 - n], n] for n in keys])
        compare("update another column", "UPDATE {} SET n = 1 WHERE id = %s", [[n] for n in keys])
        compare("delete one row", "DELETE FROM {} WHERE id = %s", [[n] for n in keys])
        if db.execute("SELECT count(*) FROM attache.files WHERE state = 'detached'").fetchone() != (
            len(ids),
        ):
            raise RuntimeError("not every file was attached and detached")


if __name__ == "__main__":
    main()
