"""Users who all change the same things, and one who keeps files in a table of its own."""

import random
import time
from collections import Counter
from collections.abc import Callable
from threading import Lock

import psycopg

from client import TENANT, Client, Reply, content, files_of, require
from workload import MOST_FILES, User, View, new_names

RECORD, AREA = f"{TENANT}/records/contested/1", f"{TENANT}/areas/contested"


class Contest:
    """A counter, a field for one file, a document and some folders, with what was promised of them."""

    def __init__(self, client: Client) -> None:
        client.json("PUT", "/v1/record-types/contested", {"fields": {"file": {"max_files": 1}}}).ok()
        client.json("PATCH", RECORD, {"data": {"count": 0}}).ok()
        [self.name] = new_names(1)
        self.document = client.upload(f"{AREA}/documents", self.name).ok()["items"][0]["id"]
        self.folders = [client.json("POST", f"{AREA}/folders", {"name": it}).ok()["id"] for it in "abcd"]
        self.tried: Counter[str] = Counter()
        self.acknowledged: Counter[str] = Counter()
        self.lock = Lock()

    def count(self, what: str, request: Callable[[], Reply], refusal: int) -> None:
        """Each success adds one to something. A request with no answer may have."""
        with self.lock:
            self.tried[what] += 1
        if (reply := request()).status != refusal:
            reply.ok()
        with self.lock:
            self.tried[what] -= reply.status == refusal
            self.acknowledged[what] += reply.status != refusal

    def verify(self, client: Client) -> None:
        record = client.get(RECORD)
        found = {
            "count": record["data"]["count"],
            "version": client.get(f"{AREA}/entries/{self.document}")["version"] - 1,
        }
        for what, number in found.items():
            least, most = self.acknowledged[what], self.tried[what]
            require(0 < least <= number <= most, f"the {what} is {number} after {least} to {most} additions")
        require(len(files_of(record)) == 1, "a field for one file has another number")
        reachable = {entry["id"] for entry in client.get(f"{AREA}/entries?recursive=true")["items"]}
        require(reachable == {self.document, *self.folders}, "moves have cut a folder off")


class Rival(User):
    def __init__(self, contest: Contest) -> None:
        super().__init__()
        self.contest = contest

    def act(self) -> None:
        random.choice([self.add_one, self.add_one, self.replace_file, self.save, self.lock, self.move])()
        self.changes += 1

    def add_one(self) -> None:
        record = self.client.get(RECORD)
        save = b'{"data": {"count": %d}}' % (record["data"]["count"] + 1)
        self.contest.count(
            "count", lambda: self.client.send("PATCH", RECORD, save, {"If-Match": record["etag"]}), 412
        )

    def replace_file(self) -> None:
        self.client.upload(f"{RECORD}/files", new_names(1)[0]).ok()

    def save(self) -> None:
        name = self.contest.name
        path = random.choice(
            [f"{AREA}/entries/{self.contest.document}/content", f"/dav/proof/contested/{name}"]
        )
        self.contest.count("version", lambda: self.client.send("PUT", path, content(name)), 423)

    def lock(self) -> None:
        """While it has the lock, the document gains no version."""
        path, entry = f"/dav/proof/contested/{self.contest.name}", f"{AREA}/entries/{self.contest.document}"
        wish, asked = (
            b'<lockinfo xmlns="DAV:"><lockscope><exclusive/></lockscope></lockinfo>',
            time.monotonic(),
        )
        if (reply := self.client.send("LOCK", path, wish, {"Timeout": "Second-2"})).status == 423:
            return
        reply.ok()
        before, after = (self.client.get(entry)["version"] for _ in range(2))
        require(before == after or time.monotonic() - asked > 2, "a locked document was replaced")
        self.client.send("UNLOCK", path, None, {"Lock-Token": reply.headers["Lock-Token"]})

    def move(self) -> None:
        folder, parent = random.sample(self.contest.folders, 2)
        reply = self.client.json(
            "PATCH", f"{AREA}/entries/{folder}", {"parent": random.choice([parent, None])}
        )
        if reply.status != 409:
            reply.ok()

    def look(self) -> View:
        return {}


class Application(User):
    """Writes prepared files into a tracked column, swaps and deletes them, and sometimes rolls back."""

    def __init__(self, number: int, database: str) -> None:
        super().__init__()
        self.table, self.connection = f"invoices{number}", psycopg.connect(database, autocommit=True)
        self.run("CREATE TABLE {} (id int PRIMARY KEY, org text NOT NULL DEFAULT 'proof', pdf uuid)")
        self.run("SELECT attache.track('{}', 'pdf', tenant_column => 'org')")

    def run(self, sql: str, *values: object) -> None:
        self.connection.execute(sql.format(self.table).encode(), values or None)

    def act(self) -> None:
        row, [name] = str(random.randrange(MOST_FILES)), new_names(1)
        prepared = self.client.send(
            "POST", f"{TENANT}/prepared?type={self.table}&field=pdf&name={name}", content(name)
        ).ok()
        keeps, deletes = random.random() < 0.8, random.random() < 0.3
        with self.connection.transaction(force_rollback=not keeps):
            self.run(
                "INSERT INTO {} (id, pdf) VALUES (%s, %s) ON CONFLICT (id) DO UPDATE SET pdf = excluded.pdf",
                row,
                prepared["id"],
            )
            if deletes:
                self.run("DELETE FROM {} WHERE id = %s", row)
        if keeps:
            self.acknowledged = self.without(row) | ({} if deletes else {row: name})
        self.changes += 1

    def look(self) -> View:
        records = self.client.get(f"{TENANT}/records/{self.table}")["items"]
        held = {record["id"]: file for record in records for file in files_of(record)}
        for file in held.values():
            self.client.require_served(file)
        return {row: file["name"] for row, file in held.items()}

    def leave(self) -> None:
        self.run("DELETE FROM {}")
