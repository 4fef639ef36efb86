"""What must have ended before what starts. Any thread may make a call, and files may share a sync."""

import re
from collections.abc import Iterable
from pathlib import Path
from uuid import UUID

from client import Broken, Reply, require
from syscalls import Call

# A row's verdict lies before its history, whose lines start with a time.
BEFORE_HISTORY = rb"(?:(?!\[\d{13}).)*?"


def first(calls: Iterable[Call], what: str) -> Call:
    for call in calls:
        return call
    raise Broken(f"the trace has no {what}")


class Rules:
    def __init__(self, calls: list[Call], data: Path) -> None:
        self.calls, self.store, self.log = calls, data / "files", data / "attache.db-wal"

    def done(self, kind: str) -> list[Call]:
        return [call for call in self.calls if call.kind == kind and call.succeeded]

    def on(self, file: str, *kinds: str) -> list[Call]:
        return [call for kind in kinds for call in self.done(kind) if call.path.name.startswith(file)]

    def answer(self, reply: Reply) -> Call:
        header = f"x-request-id: {reply.headers['X-Request-Id']}".encode()
        return first((call for call in self.done("write") if header in call.data), f"answer {reply.request}")

    def commit(self, file: str, state: str, verdict: str = "") -> Call:
        """The first write to SQLite's log of a page on which the file's row (id, tenant, state) says so."""
        pattern = re.escape(UUID(file).bytes) + b".{16}" + state.encode() + BEFORE_HISTORY + verdict.encode()
        writes = (call for call in self.done("write") if call.path == self.log)
        matching = (call for call in writes if re.search(pattern, call.data, re.DOTALL))
        return first(matching, f"commit of {file} as {state} {verdict}")

    def synced(self, path: Path, after: Call | None, before: Call, rule: str) -> None:
        syncs = (call for call in self.done("sync") if call.path == path and call.end < before.start)
        require(any(not after or after.end < call.start for call in syncs), f"{rule}: no sync of {path}")

    def name_is_durable(self, naming: Call, commit: Call) -> None:
        self.synced(naming.path.parent, naming, commit, "a name is durable before its commit")
        for directory in naming.path.parents:
            if directory == self.store:
                break
            # Of several threads that make it, one succeeds, but each knows on return that it is there.
            attempts = [call for call in self.calls if call.kind == "mkdir" and call.path == directory]
            was_made = any(call.succeeded for call in attempts)
            made = min(attempts, key=lambda call: call.end) if was_made else None
            self.synced(directory.parent, made, commit, "every ancestor is durable before the commit")

    def written(self, file: str, reply: Reply, state: str = "attached") -> None:
        naming, commit = (
            first(self.on(file, "create", "link"), f"creation of {file}"),
            self.commit(file, state),
        )
        require(naming.path.suffix == ".uploading", f"{naming.path} is written without its marker")
        # A link shares bytes that were synced as the original's.
        if naming.kind == "create":
            last_write = first(reversed(self.on(file, "write")), f"write to {file}")
            self.synced(naming.path, last_write, commit, "bytes are durable before their commit")
        self.name_is_durable(naming, commit)
        self.synced(self.log, commit, self.answer(reply), "a commit is durable before its answer")
        promotion = first(self.on(file, "rename"), f"promotion of {file}")
        self.synced(self.log, commit, promotion, "a commit is durable before the marker goes")

    def pieces_written(self, previous: Reply, reply: Reply) -> None:
        """No answer names a piece, so they are the files that were created between the two."""
        since, until = self.answer(previous).start, self.answer(reply).start
        pieces = [call for call in self.done("create") if since < call.start < until]
        pieces = [call for call in pieces if call.path.is_relative_to(self.store)]
        require(pieces, f"{reply.request} wrote no piece")
        for piece in pieces:
            self.written(piece.path.stem, reply, "ready")

    def detached(self, file: str, reply: Reply) -> None:
        commit, answer = self.commit(file, "detached"), self.answer(reply)
        self.synced(self.log, commit, answer, "a delete is durable before its answer")
        moves = [call for call in self.on(file, "rename", "unlink") if call.source.suffix != ".uploading"]
        require(all(answer.start < call.start for call in moves), f"a delete touched the bytes of {file}")

    def retired(self, file: str) -> None:
        moves = (call for call in self.on(file, "rename") if call.path.is_relative_to(self.store / "deleted"))
        move, commit = first(moves, f"retirement of {file}"), self.commit(file, "retired")
        self.synced(self.log, self.commit(file, "discarding", "retire"), move, "a verdict precedes the move")
        self.name_is_durable(move, commit)
        self.synced(move.source.parent, move, commit, "the old name is gone before the file is retired")

    def erased(self, file: str, reply: Reply) -> None:
        hiding = first(self.on(f"{file}.deleting", "rename"), f"quarantine of {file}")
        given_up = self.commit(file, "discarding", "delete")
        self.synced(hiding.path.parent, hiding, given_up, "the marker is durable before the file is given up")
        self.purged(file, reply)

    def purged(self, file: str, reply: Reply) -> None:
        removal = first(self.on(file, "unlink"), f"removal of {file}")
        self.synced(
            self.log, self.commit(file, "discarding", "delete"), removal, "a verdict precedes the purge"
        )
        for claim in (self.commit(file, "discarded"), self.answer(reply)):
            self.synced(removal.path.parent, removal, claim, "bytes are gone before anything says so")
