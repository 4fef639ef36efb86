"""The database round trips and S3 calls of each operation, counted by proxies in front of both.

The statements of each round trip:
  scripts/bench calls --operations upload --trace
"""

import itertools
import os
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections import Counter
from dataclasses import dataclass
from urllib.parse import urlsplit

from harness import s3_flags
from load.batches import PER_RECORD
from load.machine import scratch_directory
from load.operations import OPERATIONS, Request
from load.options import positive
from load.report import figure, print_table
from proxies.postgres import PostgresProxy
from proxies.relay import Relay, wait_for_quiet
from proxies.s3 import S3Proxy
from stores import attache
from stores.services import new_database

names = (f"n{number}" for number in itertools.count())


@dataclass(frozen=True)
class Calls:
    round_trips: list[str]
    s3: list[str]

    def cells(self) -> list[str]:
        kinds = ", ".join(f"{count} {kind}" for kind, count in Counter(self.s3).items())
        return [str(len(self.round_trips)), str(len(self.s3)), kinds]


def observe(request: Request, database: Relay, s3: Relay) -> Calls:
    wait_for_quiet(database, s3)
    database.take_events()
    s3.take_events()
    request()
    wait_for_quiet(database, s3)
    return Calls(database.take_events(), s3.take_events())


def count(operations: list[str], runs: int) -> dict[str, Calls]:
    url, flags = urlsplit(new_database()), s3_flags()
    with (
        PostgresProxy(url.port or 0) as database,
        S3Proxy(urlsplit(os.environ["AWS_ENDPOINT_URL"]).port or 0) as s3,
        scratch_directory() as directory,
    ):
        os.environ["AWS_ENDPOINT_URL"] = f"http://{s3.address}"
        flags += ["--database", f"postgres://{url.username}@{database.address}{url.path}?sslmode=disable"]
        with attache.start(directory, *flags, "--job-interval", "0") as store:
            counted = {}
            for operation in operations:
                scene = OPERATIONS[operation][1]
                seen = [observe(scene(store, next(names)), database, s3) for _ in range(runs)]
                # The others also hold a heartbeat, or statements being prepared on a connection.
                counted[operation] = min(seen, key=lambda calls: len(calls.round_trips))
            return counted


def main() -> None:
    parser = ArgumentParser(description=__doc__, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--operations", nargs="+", choices=OPERATIONS, default=list(OPERATIONS))
    # Each of the pool's connections prepares a statement the first time that it runs it.
    parser.add_argument("--runs", type=positive, default=20, help="of which the least counts (%(default)s)")
    parser.add_argument("--trace", action="store_true", help="print the statements of each round trip")
    options = parser.parse_args()
    counted = count(options.operations, options.runs)
    lines = [[OPERATIONS[operation][0], *calls.cells()] for operation, calls in counted.items()]
    if (busy := counted.get("cleanup")) and (idle := counted.get("cleanup-idle")):
        added = (len(busy.round_trips) - len(idle.round_trips), len(busy.s3) - len(idle.s3))
        lines.append(["cleanup, for each file", *(figure(calls / PER_RECORD) for calls in added), ""])
    for operation, calls in counted.items() if options.trace else ():
        print(f"\n{OPERATIONS[operation][0]}:")
        for number, flight in enumerate(calls.round_trips, 1):
            print(f"{number:4}. {flight}")
    print_table(["Operation", "Database round trips", "S3 calls", "Which"], lines)
    print(f"\nWith a tenant's key, files of 4 KiB and warm connections. The least of {options.runs} runs.")


if __name__ == "__main__":
    main()
