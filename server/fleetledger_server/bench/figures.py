"""Measurements, and their medians."""

import math
import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from ledger_core.errors import LedgerError

SALES_RATE = "sales/s"


class BenchFailed(LedgerError):
    """The work was not done as asked, so no figure can be given for it."""


class Figure(NamedTuple):
    """One sample. A suite that repeats itself gives several with the same name."""

    name: str
    value: float
    unit: str
    # For something that is measured in several ways: which way this was. Each gets a column.
    through: str = ""


class Summary(NamedTuple):
    name: str
    through: str
    median: float
    unit: str
    samples: list[float]

    @property
    def is_rate(self) -> bool:
        """Whether it can be given as a multiple of B."""
        return self.unit == SALES_RATE and not self.through


def summarise(figures: Iterable[Figure]) -> list[Summary]:
    samples = defaultdict(list)
    for figure in figures:
        samples[figure.name, figure.through, figure.unit].append(figure.value)
    return [
        Summary(name, through, statistics.median(values), unit, values)
        for (name, through, unit), values in samples.items()
    ]


def percentile(values: Sequence[float], percent: int) -> float:
    """By nearest rank, so the answer is always one of the values."""
    return sorted(values)[math.ceil(len(values) * percent / 100) - 1]


def latencies(name: str, seconds: Sequence[float]) -> list[Figure]:
    median = Figure(f"{name}, median", statistics.median(seconds) * 1e3, "ms")
    return [median, Figure(f"{name}, p99", percentile(seconds, 99) * 1e3, "ms")]


def milliseconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return (time.perf_counter() - start) * 1e3
