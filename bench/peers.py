"""Attaché, MinIO, SeaweedFS and nginx in turn under the same load, with the ratios and their targets.

One row under a profiler:
  scripts/bench peers --servers attache --rows up-4k --runs 1 --under 'perf record -g -o perf.data'
"""

import shlex
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from load.bodies import KIB
from load.large_files import LargeFile
from load.machine import peak_mib, program, scratch_directory
from load.options import positive, rate_options
from load.rates import Rate, describe, medians_in_turn
from load.report import Target, figure, print_table, print_targets, progress
from load.small_files import download_rate, stock, upload_rate
from stores import attache, minio, nginx, seaweedfs
from stores.store import Store

ATTACHE, MINIO, SEAWEEDFS, NGINX, PLAIN = "Attaché", "MinIO", "SeaweedFS", "nginx", "plain write and sync"
SERVERS = {"attache": ATTACHE, "minio": MINIO, "seaweedfs": SEAWEEDFS, "nginx": NGINX}
PROGRAMS = {MINIO: "minio", SEAWEEDFS: "weed", NGINX: "nginx"}
MOST_MIB = 48
METHOD = {
    MINIO: "MinIO checks a presigned URL's signature, and syncs.",
    SEAWEEDFS: "SeaweedFS checks no access, and has its fsync option on.",
    NGINX: "nginx checks no access, does not sync and keeps no request log.",
}


@dataclass(frozen=True)
class Row:
    direction: str
    # None is the large file.
    kib: int | None
    connections: int
    least_ratios: Mapping[str, float]
    most_p99_ratios: Mapping[str, float] = field(default_factory=dict)

    def title(self, large_mib: int) -> str:
        if self.kib is None:
            return f"{self.direction} {large_mib:,} MiB"
        return f"{self.direction} {self.kib} KiB, {self.connections} connection{'s' * (self.connections > 1)}"


ROWS = {
    "up-4k-1": Row("upload", 4, 1, {MINIO: 1.2}),
    "up-4k": Row("upload", 4, 32, {MINIO: 3}, {MINIO: 0.2}),
    "up-256k": Row("upload", 256, 32, {MINIO: 3}),
    "up-large": Row("upload", None, 1, {MINIO: 1.5, PLAIN: 0.9}),
    "down-4k": Row("download", 4, 32, {MINIO: 6, NGINX: 0.45}),
    "down-256k": Row("download", 256, 32, {MINIO: 2, NGINX: 0.55}),
    "down-large": Row("download", None, 1, {MINIO: 2, NGINX: 0.85}),
}


class Comparison:
    def __init__(self, options: Namespace, directory: Path) -> None:
        self.options = options
        self.rows = {name: row for name, row in ROWS.items() if name in options.rows}
        self.rates: dict[str, dict[str, Rate]] = {name: {} for name in self.rows}
        self.peaks: dict[str, float] = {}
        wanted = any(row.kib is None for row in self.rows.values())
        self.large = LargeFile(directory / "large", options.large_mib if wanted else 1)

    def one_run(self, store: Store, row: Row) -> Callable[[], Rate]:
        seconds = self.options.seconds
        if row.kib is None and row.direction == "upload":
            return partial(self.large.upload, store)
        if row.kib is None:
            return partial(self.large.download, store)
        size = row.kib * KIB
        if row.direction == "upload":
            return partial(upload_rate, [store], size, row.connections, seconds)
        files = stock(store, size, 2000 if row.kib <= 4 else 500)
        return partial(download_rate, [store], files, size, row.connections, seconds)

    def measure(self, server: str, directory: Path) -> None:
        starts: dict[str, Callable[[Path], AbstractContextManager[Store]]] = {
            ATTACHE: partial(attache.start, under=self.options.under),
            MINIO: minio.start,
            SEAWEEDFS: seaweedfs.start,
            NGINX: nginx.start,
        }
        with starts[server](directory) as store:
            progress(f"{server} has pid {store.pid}")
            if isinstance(store, attache.Attache) and self.options.credential == "token":
                store.use_token()
            for name, row in self.rows.items():
                measures = {server: self.one_run(store, row)}
                if server == ATTACHE and PLAIN in row.least_ratios:
                    measures[PLAIN] = self.large.write_and_sync
                self.rates[name] |= medians_in_turn(self.options.runs, measures, name)
            self.peaks[server] = peak_mib(store.pid)

    def targets(self) -> Iterator[Target]:
        for name, row in self.rows.items():
            rates, title = self.rates[name], row.title(self.options.large_mib)
            ours = rates[ATTACHE]
            for peer, least in row.least_ratios.items():
                if peer in rates:
                    yield Target(title, ours.per_second / rates[peer].per_second, least, f"× {peer}")
            for peer, most in row.most_p99_ratios.items():
                if peer in rates and ours.p99_ms and (theirs := rates[peer].p99_ms):
                    yield Target(f"{title}, p99", ours.p99_ms / theirs, most, f"× {peer}", at_most=True)
        yield Target("peak memory", self.peaks[ATTACHE], MOST_MIB, "MiB", at_most=True)

    def report(self) -> None:
        columns = [*self.peaks, *([PLAIN] if any(PLAIN in rates for rates in self.rates.values()) else [])]
        lines = [
            [f"{row.title(self.options.large_mib)}, {'/s' if row.kib else 'MB/s'}"]
            + [describe(self.rates[name][c]) if c in self.rates[name] else "" for c in columns]
            for name, row in self.rows.items()
        ]
        peaks = [figure(self.peaks[column]) if column in self.peaks else "" for column in columns]
        print_table(["Work", *columns], [*lines, ["peak memory, MiB", *peaks]])
        if ATTACHE in self.peaks:
            print_targets(list(self.targets()))
        method = {ATTACHE: f"Attaché checks a {self.options.credential}, syncs and logs each request."}
        print(f"\nMedians of {self.options.runs}, under wrk for {self.options.seconds} s each.")
        print("\n".join((method | METHOD)[server] for server in self.peaks))


def main() -> None:
    parser = rate_options(__doc__, seconds=2)
    parser.add_argument("--servers", nargs="+", choices=SERVERS, default=list(SERVERS))
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--large-mib", type=positive, default=1024, help="the large file (%(default)s)")
    parser.add_argument("--credential", choices=("key", "token"), default="key", help="for Attaché")
    parser.add_argument("--under", type=shlex.split, default=[], help="a command that runs Attaché")
    options = parser.parse_args()
    servers = [SERVERS[name] for name in options.servers]
    # An installation must neither fail halfway through nor disturb a run.
    for name in ("wrk", *(PROGRAMS[server] for server in servers if server in PROGRAMS)):
        program(name)
    # Nothing is removed before the end: ext4 can be slow to create files after many were deleted.
    with ExitStack() as kept:
        comparison = Comparison(options, kept.enter_context(scratch_directory()))
        for server in servers:
            comparison.measure(server, kept.enter_context(scratch_directory()))
        comparison.report()


if __name__ == "__main__":
    main()
