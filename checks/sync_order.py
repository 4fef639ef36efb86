"""Traces the server, and checks the order of its writes, syncs, renames, commits and answers.

A power cut on ext4 cannot show a missing sync of a directory, since the file's own sync covers for it.
"""

import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import syscalls
from client import KIB, MIB, TENANT, TUS, Client, files_of, new_name
from harness import serve
from order_rules import Rules

AT_ONCE = 16


class Scenario:
    """Makes requests, and notes for each which rule the trace has to obey."""

    def __init__(self, address: str, tenant: str = TENANT, record: int = 0) -> None:
        self.client, self.tenant, self.record = Client(address), tenant, f"{tenant}/records/job/{record}"
        self.expected: list[Callable[[Rules], None]] = []

    def attach(self, *sizes: int) -> list[str]:
        reply = self.client.upload_form(f"{self.record}/files", map(new_name, sizes))
        files = [file["id"] for file in reply.ok()["items"]]
        self.expected += [partial(Rules.written, file=file, reply=reply) for file in files]
        return files

    def stage(self) -> str:
        reply = self.client.upload(f"{self.tenant}/uploads", new_name(4 * KIB))
        self.expected.append(lambda rules: rules.written(reply.ok()["id"], reply, "ready"))
        return str(reply.ok()["id"])

    def save(self, field: str, source: dict[str, str]) -> None:
        reply = self.client.json("PATCH", self.record, {"files": {field: [source]}})
        [file] = [file["id"] for file in files_of(reply.ok()) if file["field"] == field]
        self.expected.append(lambda rules: rules.written(file, reply))

    def add_document(self) -> None:
        reply = self.client.upload(f"{self.tenant}/areas/project/documents", new_name(4 * KIB))
        self.expected.append(lambda rules: rules.written(reply.ok()["items"][0]["file"]["id"], reply))

    def send_piece(self) -> None:
        created = self.client.send("POST", f"{self.tenant}/uploads", b"", TUS | {"Upload-Length": "100"})
        created.ok()
        reply = self.client.send("PATCH", created.headers["Location"], b"half", TUS | {"Upload-Offset": "0"})
        reply.ok()
        self.expected.append(lambda rules: rules.pieces_written(created, reply))

    def erase(self, file: str) -> None:
        reply = self.client.send("DELETE", f"{self.record}/files/{file}?permanent=true")
        reply.ok()
        self.expected.append(lambda rules: rules.erased(file, reply))

    def detach(self, file: str) -> None:
        reply = self.client.send("DELETE", f"{self.record}/files/{file}")
        reply.ok()
        self.expected += [lambda rules: rules.detached(file, reply), lambda rules: rules.retired(file)]

    def purge(self, file: str) -> None:
        reply = self.client.send("DELETE", f"{self.tenant}/files/{file}")
        reply.ok()
        self.expected.append(lambda rules: rules.purged(file, reply))

    def erase_tenant(self, file: str) -> None:
        self.client.send("DELETE", self.tenant).ok()
        reply = self.client.cleanup()
        self.expected.append(lambda rules: rules.purged(file, reply))


def one_at_a_time(address: str) -> list[Scenario]:
    user, leaver = Scenario(address), Scenario(address, f"{TENANT}-leaving")
    [small], [large] = user.attach(4 * KIB), user.attach(3 * MIB)
    user.attach(1, 70 * KIB, 201 * KIB, 600 * KIB)
    user.save("uploaded", {"upload": user.stage()})
    user.save("copied", {"copy": large})
    user.add_document()
    user.send_piece()
    user.erase(large)
    user.detach(small)
    user.client.cleanup().ok()
    user.purge(small)
    leaver.erase_tenant(*leaver.attach(4 * KIB))
    return [user, leaver]


def all_at_once(address: str) -> list[Scenario]:
    """Several users race for each new tenant's directories."""

    def work(number: int) -> Scenario:
        user = Scenario(address, f"{TENANT}-{number % 3}", number)
        files = [file for size in (1, 4 * KIB, 600 * KIB, 4 * KIB) for file in user.attach(size)]
        user.save("copied", {"copy": files[0]})
        user.erase(files[1])
        user.detach(files[2])
        return user

    with ThreadPoolExecutor(AT_ONCE) as pool:
        users = list(pool.map(work, range(AT_ONCE)))
    users[0].client.cleanup().ok()
    return users


def main() -> None:
    rounds = {
        "one at a time": one_at_a_time,
        # The process that made these directories might have died before syncing them.
        "after a restart": one_at_a_time,
        f"{AT_ONCE} at once": all_at_once,
    }
    with tempfile.TemporaryDirectory() as scratch:
        data, log = Path(scratch).resolve() / "data", Path(scratch, "trace")
        for title, play in rounds.items():
            with serve("--job-interval", "0", data=data, under=syscalls.strace(log)) as server:
                expected = [rule for scenario in play(server.address) for rule in scenario.expected]
            rules = Rules(syscalls.read(log, server.process.pid), data)
            for rule in expected:
                rule(rules)
            print(f"{title}: {len(expected)} operations are in order, in {len(rules.calls)} calls")


if __name__ == "__main__":
    main()
