"""Compares the database's rows with the store's files, reading both behind the server's back."""

import sqlite3
import time
from collections import Counter
from contextlib import closing
from pathlib import Path
from typing import Any
from uuid import UUID

from client import TENANT, Client, content, require

LEASE_SECONDS = 120
NEEDS_REVIEW = ("unknown", "missing", "unsafe", "failed")
HELD = "SELECT file_id FROM record_files UNION SELECT file_id FROM entries WHERE file_id IS NOT NULL"
# Each query lists what must not exist.
CONTRADICTIONS = {
    "attached to nothing": f"SELECT id FROM files WHERE state = 'attached' AND id NOT IN ({HELD})",
    "held but not attached": f"SELECT * FROM ({HELD}) AS held EXCEPT SELECT id FROM files WHERE state = 'attached'",
    "dead letters": "SELECT id FROM files WHERE state = 'failed'",
    "never due for cleanup": "SELECT id FROM files WHERE state <> 'attached' AND due_at IS NULL",
}


def query(data: Path, sql: str) -> list[Any]:
    with closing(sqlite3.connect(f"file:{data}/attache.db?mode=ro", uri=True)) as database:
        return database.execute(sql).fetchall()


def stored_files(store: Path) -> list[Path]:
    return [path for path in store.rglob("*") if path.is_file() and path.parent != store]


def require_nothing_to_review(counts: dict[str, int]) -> None:
    require(not any(counts[finding] for finding in NEEDS_REVIEW), f"reconciliation found {counts}")


def audit(client: Client, data: Path, store: Path) -> dict[str, str]:
    """For an idle server. Returns the state of each file that has a row."""
    require_nothing_to_review(client.send("POST", "/v1/admin/reconcile").ok())
    started = int(time.time() * 1000)
    require(not client.cleanup().ok()["paused"], "cleanup is paused")
    for contradiction, sql in CONTRADICTIONS.items():
        require(not (found := query(data, sql)), f"{len(found)} files are {contradiction}")
    overdue = query(data, f"SELECT state FROM files WHERE state <> 'retired' AND due_at < {started}")
    require(not overdue, f"cleanup left what was due: {Counter(overdue)}")

    stored = {path.name: path for path in stored_files(store)}
    require(len(stored) == len(stored_files(store)), "a file is stored twice")
    states = {}
    rows = query(data, f"SELECT id, state, name, size, quarantined_until > {started} FROM files")
    for key, state, name, size, is_leased in rows:
        file = str(UUID(bytes=key))
        states[file] = state
        if state in ("attached", "ready", "retired"):
            # An erasure that could neither go on nor be undone leaves its marker until its lease ends.
            path = stored.pop(f"{file}.deleting", None) if is_leased else None
            if not path:
                require(file in stored, f"the {state} file {file} has no bytes")
                path = stored.pop(file)
                require(path.is_relative_to(store / "deleted") == (state == "retired"), f"{state} at {path}")
            # A piece of a resumable upload has no name to tell its bytes by.
            is_whole = path.stat().st_size == size if " " in name else path.read_bytes() == content(name)
            require(is_whole, f"the {state} file {file} has wrong bytes")
        elif state != "discarded":
            # It waits for a lease or a grace period to end, as `overdue` has shown.
            stored.pop(file, None)
            stored.pop(f"{file}.uploading" if state == "preparing" else f"{file}.deleting", None)
    require(not stored, f"no row accounts for {[(name, states.get(name[:36])) for name in stored]}")
    return states


def erase_everything(client: Client, data: Path, store: Path) -> None:
    """Pushes through what waits for an expiry or a grace period. A dead writer's lease has to run out."""
    client.send("DELETE", TENANT).ok()
    deadline = time.monotonic() + LEASE_SECONDS + 30
    while client.cleanup().ok() and client.send("GET", TENANT).status != 404:
        require(time.monotonic() < deadline, f"the erasure does not end: {client.get(TENANT)}")
        time.sleep(1)
    for table in ("files", "records", "record_files", "entries", "resumables", "pieces"):
        require(not query(data, f"SELECT 1 FROM {table}"), f"rows are left in {table}")
    require(not (left := stored_files(store)), f"files are left: {left}")
