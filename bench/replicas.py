"""Upload and download rates on PostgreSQL with MinIO, with one replica, with two, and straight to that MinIO.

The replicas share the connections, and one machine with the database, the store and the load.
"""

import os
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial

from harness import s3_flags
from load.bodies import KIB
from load.machine import program, scratch_directory
from load.options import positive, rate_options
from load.rates import Rate, describe, medians_in_turn
from load.report import figure, print_table
from load.small_files import download_rate, stock, upload_rate
from stores import attache
from stores.minio import Minio
from stores.services import new_database
from stores.store import Store

ROWS = {
    "up-4k": ("upload", 4),
    "up-256k": ("upload", 256),
    "down-4k": ("download", 4),
    "down-256k": ("download", 256),
}
COLUMNS = {"One replica": 1, "Two replicas": 2}


def one_run(direction: str, size: int, store: Store, options: Namespace) -> Callable[[list[Store]], Rate]:
    if direction == "upload":
        return lambda replicas: upload_rate(replicas, size, options.connections, options.seconds)
    files = stock(store, size, 250)
    return lambda replicas: download_rate(replicas, files, size, options.connections, options.seconds)


def main() -> None:
    parser = rate_options(__doc__, seconds=3)
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--connections", type=positive, default=32, help="in all, even (%(default)s)")
    options = parser.parse_args()
    if options.connections % 2:
        parser.error("--connections must be even")
    program("wrk")
    flags, lines = ["--database", new_database(), *s3_flags()], []
    with ExitStack() as stack:
        directories = [stack.enter_context(scratch_directory()) for _ in range(2)]
        replicas: list[Store] = [stack.enter_context(attache.start(path, *flags)) for path in directories]
        access = (os.environ[name] for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
        bucket = Minio(
            os.environ["AWS_ENDPOINT_URL"].removeprefix("http://"), 0, next(access), next(access), "/attache"
        )
        for direction, kib in (ROWS[name] for name in options.rows):
            measure = one_run(direction, kib * KIB, replicas[0], options)
            title = f"{direction} {kib} KiB"
            measures = {column: partial(measure, replicas[:count]) for column, count in COLUMNS.items()}
            measures["MinIO alone"] = partial(one_run(direction, kib * KIB, bucket, options), [bucket])
            rates = list(medians_in_turn(options.runs, measures, title).values())
            lines.append(
                [f"{title}, /s", *map(describe, rates), figure(rates[0].per_second / rates[2].per_second)]
            )
    print_table([f"{options.connections} connections", *COLUMNS, "MinIO alone", "One replica, × that"], lines)
    print(f"\nMedians of {options.runs}, under wrk for {options.seconds} s each.")


if __name__ == "__main__":
    main()
