"""The options that the benchmarks of rates share."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter


def positive(text: str) -> int:
    if int(text) < 1:
        raise ArgumentTypeError("must be 1 or more")
    return int(text)


def rate_options(description: str | None, seconds: int) -> ArgumentParser:
    parser = ArgumentParser(description=description, formatter_class=RawDescriptionHelpFormatter)
    parser.add_argument("--seconds", type=positive, default=seconds, help="of each run (%(default)s)")
    parser.add_argument("--runs", type=positive, default=3, help="of which the median counts (%(default)s)")
    return parser
