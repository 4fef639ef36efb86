"""A measured rate, and the median of several."""

import statistics
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from load.report import figure, progress


@dataclass(frozen=True)
class Rate:
    per_second: float
    p99_ms: float | None = None


def describe(rate: Rate) -> str:
    return figure(rate.per_second) + ("" if rate.p99_ms is None else f" (p99 {figure(rate.p99_ms)} ms)")


def median(rates: Sequence[Rate]) -> Rate:
    p99s = [rate.p99_ms for rate in rates if rate.p99_ms is not None]
    return Rate(statistics.median(r.per_second for r in rates), statistics.median(p99s) if p99s else None)


def medians_in_turn(runs: int, measures: Mapping[str, Callable[[], Rate]], work: str) -> dict[str, Rate]:
    """The measures take turns, so that a drift in the machine's speed meets them all alike."""
    rates: dict[str, list[Rate]] = {name: [] for name in measures}
    for _ in range(runs):
        for name, measure in measures.items():
            rates[name].append(measure())
            progress(f"{name}, {work}: {describe(rates[name][-1])}")
    return {name: median(measured) for name, measured in rates.items()}
