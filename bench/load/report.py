"""Markdown tables on standard output, and progress on standard error."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Target:
    name: str
    measured: float
    bound: float
    unit: str
    at_most: bool = False

    def cells(self) -> list[str]:
        met = self.measured <= self.bound if self.at_most else self.measured >= self.bound
        wanted = f"{'at most' if self.at_most else 'at least'} {self.bound:,g} {self.unit}"
        return [self.name, f"{figure(self.measured)} {self.unit}", wanted, "met" if met else "**missed**"]


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def progress(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def print_table(heading: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    print()
    for cells in (heading, ["---", *["--:"] * (len(heading) - 1)], *rows):
        print(f"| {' | '.join(cells)} |")


def print_targets(targets: Sequence[Target]) -> None:
    if targets:
        print_table(["Attaché", "Measured", "Target", "Result"], (target.cells() for target in targets))
