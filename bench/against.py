"""What a change costs: this build's rates as ratios to another's, from short runs that take turns."""

import statistics
from collections.abc import Callable
from contextlib import ExitStack

from harness import BINARY, s3_flags
from load.bodies import KIB
from load.machine import program, scratch_directory, settle_disk
from load.options import rate_options
from load.report import figure, print_table, progress
from load.small_files import download_rate, stock, upload_rate
from stores import attache
from stores.services import new_database
from stores.store import Store

SIZE = 4 * KIB
ROWS = {"lone-upload": 1, "uploads": 32, "downloads": 32}


def one_run(row: str, store: Store, seconds: int) -> Callable[[], float]:
    if row == "downloads":
        files = stock(store, SIZE, 250)
        return lambda: download_rate([store], files, SIZE, ROWS[row], seconds).per_second
    return lambda: upload_rate([store], SIZE, ROWS[row], seconds).per_second


def main() -> None:
    parser = rate_options(__doc__, seconds=2)
    parser.set_defaults(runs=15)
    parser.add_argument("other", help="the other build's binary")
    parser.add_argument("--rows", nargs="+", choices=ROWS, default=list(ROWS))
    parser.add_argument("--postgres", action="store_true", help="on PostgreSQL and S3")
    options = parser.parse_args()
    program("wrk")
    lines = []
    for row in options.rows:
        with ExitStack() as stack:
            runs = []
            for binary in (options.other, BINARY):
                flags = ["--database", new_database(), *s3_flags()] if options.postgres else []
                directory = stack.enter_context(scratch_directory())
                store = stack.enter_context(attache.start(directory, *flags, binary=binary))
                runs.append(one_run(row, store, options.seconds))
            rates: tuple[list[float], list[float]] = ([], [])
            for turn in range(options.runs):
                # Each goes first as often as second.
                for build in (turn % 2, 1 - turn % 2):
                    settle_disk()
                    rates[build].append(runs[build]())
        low, middle, high = statistics.quantiles(ours / theirs for theirs, ours in zip(*rates, strict=True))
        medians = [figure(statistics.median(each)) for each in rates]
        lines.append([row, *medians, f"{middle:.2f} ({low:.2f} to {high:.2f})"])
        progress("; ".join(lines[-1]))
    print_table(["4 KiB, a second", "The other", "This", "Ratio, with its quartiles"], lines)


if __name__ == "__main__":
    main()
