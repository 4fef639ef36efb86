"""Start-up, uploads, downloads and cleanup with a million files of 4 KiB stored, on SQLite and a directory.

Filling takes most of the time, so keep the result between runs:
  scripts/bench million --keep target/million --parts start
"""

import math
import shlex
import statistics
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from datetime import datetime
from functools import partial
from pathlib import Path

from harness import seconds
from load.batches import FILE_BYTES, attach_and_delete
from load.filled import Filled
from load.machine import program, scratch_directory, settle_disk
from load.options import positive, rate_options
from load.rates import Rate, describe, median, medians_in_turn
from load.report import Target, figure, print_table, print_targets, progress
from load.small_files import download_rate, upload_rate
from load.wrk import Duration
from stores import attache

CONNECTIONS = 32
MOST_WARMING_SECONDS = 15


def one_start(directory: Path, count: int, path: str) -> tuple[float, float]:
    """The seconds from starting the process to the answer for `path`, and its peak memory by then."""
    settle_disk()
    started, since = time.perf_counter(), time.time()
    with attache.logging_server(directory) as server:
        server.send("GET", path).read()
        took, peak = time.perf_counter() - started, server.peak_mib()
        status = server.call("GET", "/v1/admin/status")
    run = status["jobs"]["reconcile"]
    reconciled = datetime.fromisoformat(run["finished_at"]).timestamp() >= int(since)
    if not reconciled or any(run["report"].values()) or status["files"].get("attached", 0) != count:
        raise RuntimeError(f"the start should have reconciled {count} files and found nothing: {status}")
    progress(f"start with {count:,} files: {figure(took)} s, {figure(peak)} MiB")
    return took, peak


def empty_start() -> tuple[float, float]:
    with scratch_directory() as directory:
        return one_start(directory, 0, "/readyz")


def start_up(options: Namespace, stores: Sequence[Filled]) -> Iterator[Target]:
    starts: dict[int, Callable[[], tuple[float, float]]] = {0: empty_start}
    for filled in stores:
        filled.reset()
        starts[filled.count] = partial(one_start, filled.directory, filled.count, filled.samples[0].path)
    figures = {}
    for count, start in starts.items():
        # The first one warms the cache, and migrates a directory that an older build filled.
        times, peaks = zip(*[start() for _ in range(options.runs + 1)][1:], strict=True)
        figures[count] = statistics.median(times), max(peaks)
    lines = ([f"{count:,}", figure(took), figure(peak)] for count, (took, peak) in figures.items())
    print_table(["Files stored", "Start to first answer, s", "Peak memory, MiB"], lines)
    yield Target("start, empty", figures[0][0], 0.1, "s", at_most=True)
    title, (took, peak) = f"start, {stores[-1].count:,} files", figures[stores[-1].count]
    yield Target(title, took, 10, "s", at_most=True)
    yield Target(f"{title}, peak memory", peak, 128, "MiB", at_most=True)


def warm_downloads(store: attache.Attache, filled: Filled) -> Callable[[Duration], Rate]:
    download = partial(download_rate, [store], filled.samples, FILE_BYTES, CONNECTIONS)
    # Long enough to read each sample once, unless the machine is very slow.
    download(min(MOST_WARMING_SECONDS, math.ceil(len(filled.samples) / download(1).per_second)))
    return download


def rates(options: Namespace, stores: Sequence[Filled]) -> Iterator[Target]:
    downloads: dict[str, Callable[[], Rate]] = {}
    uploads: dict[str, Callable[[], Rate]] = {}
    with ExitStack() as servers:
        for filled in stores:
            filled.reset()
            store = servers.enter_context(attache.start(filled.directory, under=options.under))
            column = f"{filled.count:,} files"
            downloads[column] = partial(warm_downloads(store, filled), options.seconds)
            uploads[column] = partial(upload_rate, [store], FILE_BYTES, CONNECTIONS, options.seconds)
        # Downloads first, since uploads add to what is stored.
        works = {"download": downloads, "upload": uploads}
        figures = {work: medians_in_turn(options.runs, runs, work) for work, runs in works.items()}
    lines = ([f"{work}, /s", *map(describe, row.values())] for work, row in figures.items())
    print_table([f"4 KiB, {CONNECTIONS} connections", *downloads], lines)
    if len(stores) > 1:
        fewest, *_, most = downloads
        for work, row in figures.items():
            yield Target(f"{work}, {most}", row[most].per_second / row[fewest].per_second, 0.8, f"× {fewest}")


def cleanup(options: Namespace, stores: Sequence[Filled]) -> Iterator[Target]:
    filled, count = stores[-1], options.cleanup_files
    filled.reset()
    alone, beside, times = [], [], list[float]()
    # Without scheduled rounds, which would take some of the files before the timed one does.
    with attache.start(filled.directory, "--job-interval", "0", under=options.under) as store:
        download = warm_downloads(store, filled)
        for run in range(options.runs):
            attach_and_delete(store, f"gone{run}", count)
            alone.append(download(options.seconds))
            beside.append(download(lambda: times.append(seconds(partial(store.clean_up, count)))))
            progress(f"cleanup: {figure(count / times[-1])} /s, downloads: {describe(beside[-1])}")
    cleaned, before, during = count / statistics.median(times), median(alone), median(beside)
    print_table(
        [f"With {filled.count:,} files stored", "/s"],
        [
            [f"cleanup of {count:,} deleted files, during downloads", figure(cleaned)],
            ["downloads alone", describe(before)],
            ["downloads during cleanup", describe(during)],
        ],
    )
    yield Target("cleanup during downloads", cleaned, 5000, "files/s")
    yield Target("downloads during cleanup", during.per_second / before.per_second, 0.5, "× alone")


PARTS = {"start": start_up, "rates": rates, "cleanup": cleanup}


def main() -> None:
    parser = rate_options(__doc__, seconds=2)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument(
        "--sizes",
        nargs="+",
        type=positive,
        default=[100_000, 1_000_000],
        help="files stored; the targets are applied to the largest (%(default)s)",
    )
    parser.add_argument("--cleanup-files", type=positive, default=20_000, help="in each run (%(default)s)")
    parser.add_argument(
        "--keep", type=Path, metavar="DIR", help="keep the filled stores here, and reuse them"
    )
    parser.add_argument("--under", type=shlex.split, default=[], help="runs Attaché for rates and cleanup")
    options = parser.parse_args()
    program("wrk")
    with scratch_directory() as scratch:
        parent = options.keep or scratch
        parent.mkdir(parents=True, exist_ok=True)
        stores = [Filled(parent, count) for count in sorted(set(options.sizes))]
        parts = (part for name, part in PARTS.items() if name in options.parts)
        print_targets([target for part in parts for target in part(options, stores)])
    print(f"\nMedians of {options.runs}.")


if __name__ == "__main__":
    main()
