"""Two replicas on PostgreSQL and MinIO under many users and faults. Usage: cluster [OPERATIONS]

Connections to both are cut, the replies to commits are lost, and the replicas are killed in turn. After each
request without an answer, its user compares what is there with what it was told. A second, short run takes a lock
away, and has to fail.
"""

import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import ExitStack
from http.client import HTTPException
from pathlib import Path
from threading import Event
from typing import Any
from urllib.parse import urlsplit

import psycopg

from audit import CONTRADICTIONS, LEASE_SECONDS, require_nothing_to_review
from client import TENANT, Broken, Client, Refused, require
from crowd import crowd
from faults import Faulty
from harness import Server, s3_flags, serve
from rivals import Application, Contest, Rival
from stores.services import new_database
from workload import Operator, User

SECONDS_BETWEEN_KILLS = 10
# An outage may last this long before the check gives up.
PATIENCE = 60
UNTOLD = "SELECT id FROM files WHERE state = 'attached' AND name NOT LIKE '%.tmp' EXCEPT SELECT subject FROM events"


class Deployment:
    def __init__(self, stack: ExitStack) -> None:
        self.stack, self.database, store = stack, new_database(), s3_flags()
        url, self.prefix = urlsplit(self.database), store[-1].removeprefix("s3://")
        self.postgres = stack.enter_context(Faulty(url.port or 0))
        self.bucket = stack.enter_context(Faulty(urlsplit(os.environ["AWS_ENDPOINT_URL"]).port or 0))
        os.environ["AWS_ENDPOINT_URL"] = f"http://{self.bucket.address}"
        relayed = f"postgres://{url.username}@{self.postgres.address}{url.path}?sslmode=disable"
        self.flags = [*store, "--database", relayed, "--job-interval", "2"]
        self.log = stack.enter_context(open(os.environ.get("CLUSTER_LOG", os.devnull), "ab"))  # noqa: SIM115
        os.environ["ATTACHE_LOG"] = "attache=warn"
        self.servers = [self.start(), self.start()]
        self.connection = stack.enter_context(
            psycopg.connect(self.database, autocommit=True, options="-csearch_path=attache")
        )
        self.client().json("PATCH", "/v1/settings", {"files.versions_kept": 2}).ok()
        self.contest = Contest(self.client())
        self.tally: Counter[str] = Counter()

    def start(self) -> Server:
        while True:
            try:
                return self.stack.enter_context(serve(*self.flags, log=self.log))
            except IndexError:
                require(self.postgres.is_on, "a replica does not start")

    def client(self) -> Client:
        return Client(random.choice(self.servers).address)

    def query(self, sql: str, *values: object) -> list[Any]:
        return self.connection.execute(sql.encode(), values or None).fetchall()

    def await_stragglers(self) -> None:
        """A commit that was on its way when its sender lost sight of it still has to land."""
        time.sleep(0.3)
        [(moment,)] = self.query("SELECT now()")
        while self.query(
            "SELECT 1 FROM pg_stat_activity WHERE datname = current_database() AND xact_start < %s", moment
        ):
            time.sleep(0.05)

    def keep_acting(self, user: User, stop: Event) -> None:
        user.client, failing_since = self.client(), None
        while not stop.is_set() or failing_since:
            try:
                (user.verify if failing_since else user.act)()
                failing_since = None
                # Cleanup also runs by itself.
                time.sleep(0.5 * (type(user) is Operator))
            except (OSError, HTTPException, Refused) as error:
                if isinstance(error, Refused) and (
                    error.reply.status < 503 or b"deadlock" in error.reply.body
                ):
                    raise
                self.tally["requests without an outcome"] += 1
                failing_since = failing_since or time.monotonic()
                require(time.monotonic() - failing_since < PATIENCE, f"no recovery from {error!r}")
                self.await_stragglers()
                user.client = self.client()

    def run(self, users: list[User], operations: int) -> None:
        stop, killed_at = Event(), time.monotonic()
        with ThreadPoolExecutor(len(users)) as pool:
            acting = [pool.submit(self.keep_acting, user, stop) for user in users]
            try:
                while (
                    sum(user.changes for user in users) < operations
                    and not wait(acting, 0.2, FIRST_EXCEPTION).done
                ):
                    if self.postgres.is_on and time.monotonic() - killed_at > SECONDS_BETWEEN_KILLS:
                        victim = self.tally["kills"] % 2
                        self.servers[victim].process.kill()
                        self.servers[victim], killed_at = self.start(), time.monotonic()
                        self.tally["kills"] += 1
                        if self.tally["kills"] % 6 == 0:
                            print(f"{sum(user.changes for user in users):,} operations", file=sys.stderr)
            finally:
                stop.set()
                self.postgres.is_on = self.bucket.is_on = False
        for outcome in acting:
            outcome.result()
        self.tally["operations"] = sum(user.changes for user in users)
        self.contest.verify(self.client())

    def account_for_everything(self, users: list[User]) -> None:
        client = self.client()
        client.cleanup().ok()
        states = {str(file): state for file, state in self.query("SELECT id, state FROM files")}
        for user in users:
            user.client = client
            user.verify()
            user.verify_removals(states)
            user.leave()
        client.cleanup().ok()
        for contradiction, sql in (CONTRADICTIONS | {"in no event": UNTOLD}).items():
            require(not (found := self.query(sql)), f"{len(found)} files are {contradiction}")
        deadline = time.monotonic() + 2 * LEASE_SECONDS + PATIENCE
        # A replica that was killed at it keeps the job for the length of its lease.
        while (
            reply := client.send("POST", "/v1/admin/reconcile")
        ).status == 409 and time.monotonic() < deadline:
            time.sleep(1)
        require_nothing_to_review(reply.ok())
        client.send("DELETE", TENANT).ok()
        while client.cleanup().ok() and client.send("GET", TENANT).status != 404:
            require(time.monotonic() < deadline + len(states) / 50, "the erasure does not end")
            time.sleep(1)
        objects = Path(os.environ["ATTACHE_TEST_POSTGRES_DATA"]).with_name("minio") / self.prefix
        require(any(objects.glob("*/xl.meta")), "the bucket is not where it is looked for")
        require(not (left := list(objects.glob("*/*/**/xl.meta"))), f"objects are left: {left[:5]}")
        [(deadlocks,)] = self.query(
            "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
        )
        print(
            dict(self.tally + self.postgres.tally + self.bucket.tally),
            f"{len(states)} files, {deadlocks} deadlocks",
        )


def main(operations: int = 100_000) -> None:
    with ExitStack() as stack:
        deployment = Deployment(stack)
        users = crowd() + [Rival(deployment.contest) for _ in range(4)]
        users += [Application(number, deployment.database) for number in range(2)]
        deployment.postgres.is_on = deployment.bucket.is_on = True
        deployment.run(users, operations)
        deployment.account_for_everything(users)
    print("No promise was broken, and no deadlock reached a caller.")

    with ExitStack() as stack:
        deployment = Deployment(stack)
        deployment.postgres.removes_record_locks = True
        try:
            deployment.run([Rival(deployment.contest) for _ in range(8)], 2000)
        except Broken as broken:
            return print(f"Without the lock on records: {broken}.")
    raise SystemExit("The check did not notice that records had no lock.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
