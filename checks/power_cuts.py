"""Cuts the power under a mixed load, and looks at what is there afterwards. Usage: power_cuts [CUTS]

Half of the cuts hit one volume. In the other half the database and the store have a volume each, so
that a sync of one cannot commit the other's journal.
"""

import random
import sys
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from http.client import HTTPException
from threading import Event

from audit import audit, erase_everything, require_nothing_to_review
from client import Client, require
from crowd import crowd
from harness import Server, serve
from volumes import Ext4, ext4
from workload import Operator, User

MENDED = ("promoted", "staging_purged", "restored", "quarantine_purged")


def keep_acting(user: User, power_is_off: Event) -> None:
    try:
        while True:
            user.act()
    except (OSError, HTTPException):
        if not power_is_off.is_set():
            raise


class Deployment:
    def __init__(self, volumes: list[Ext4]) -> None:
        self.volumes = volumes
        self.data, self.store = volumes[0].path / "data", volumes[-1].path / "store"
        self.users = crowd()
        self.tally: Counter[str] = Counter()

    @contextmanager
    def restarted(self) -> Iterator[Server]:
        with serve("--store", str(self.store), "--job-interval", "0", data=self.data) as server:
            recovery = server.call("GET", "/v1/admin/status")["jobs"]["reconcile"]["report"]
            self.tally.update({action: recovery[action] for action in MENDED})
            for user in self.users:
                user.client = Client(server.address)
                self.tally["requests cut short"] += user.unanswered is not None
                user.verify()
            require_nothing_to_review(recovery)
            yield server

    def cut_under_load(self) -> None:
        power_is_off = Event()
        with self.restarted() as server, ThreadPoolExecutor(len(self.users)) as pool:
            acting = [pool.submit(keep_acting, user, power_is_off) for user in self.users]
            try:
                time.sleep(random.uniform(0.1, 0.6))
            finally:
                # First, so that the server never sees one volume outlive the other.
                power_is_off.set()
                server.process.kill()
            for volume in self.volumes:
                volume.cut_power()
        for volume in self.volumes:
            volume.unmount()
            volume.mount()
        for outcome in acting:
            outcome.result()

    def account_for_everything(self, client: Client) -> None:
        states = audit(client, self.data, self.store)
        for user in self.users:
            user.verify_removals(states)
            user.leave()
            require(user.changes or isinstance(user, Operator), "a user got nothing done between the cuts")
            self.tally["acknowledged changes"] += user.changes
        print(f"  {dict(self.tally)}\n  rows, all matching the store: {dict(Counter(states.values()))}")


def main(cuts: int = 300) -> None:
    with ExitStack() as stack:
        deployments = [
            Deployment([stack.enter_context(ext4(8192)) for _ in range(count)]) for count in (1, 2)
        ]
        for cut in range(cuts):
            deployments[cut % 2].cut_under_load()
        for deployment in deployments:
            print(f"On {len(deployment.volumes)} volume(s):")
            client = Client(stack.enter_context(deployment.restarted()).address)
            deployment.account_for_everything(client)
            erase_everything(client, deployment.data, deployment.store)
    print(f"{cuts} power cuts: no acknowledged change lost, no wrong byte served, nothing left over.")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
