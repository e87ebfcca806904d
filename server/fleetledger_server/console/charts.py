"""The geometry of a chart. Its template draws it in percentages, so it fits any width."""

from collections.abc import Sequence
from itertools import count
from typing import NamedTuple

from fleetledger.amounts import MICROS_PER_UNIT
from fleetledger_server.console.wording import units

_SHORT = (("T", 10**12), ("B", 10**9), ("M", 10**6), ("k", 10**3))


class Point(NamedTuple):
    label: str
    micros: int
    # From the left and from the top, 0 to 100.
    x: float
    y: float


class Chart(NamedTuple):
    points: list[Point]
    # The height and the label of each line of the grid.
    grid: list[tuple[float, str]]
    zero: float


def chart(labels: Sequence[str], amounts: Sequence[int]) -> Chart:
    lowest, highest = min(0, *amounts), max(0, *amounts)
    steps = (digit * 10**power for power in count() for digit in (1, 2, 5))
    step: int = next(each for each in steps if 4 * each >= (highest - lowest or MICROS_PER_UNIT))
    bottom = lowest // step * step
    top = max(-(-highest // step) * step, bottom + step)

    def height(micros: int) -> float:
        return round(100 * (top - micros) / (top - bottom), 2)

    points = [
        Point(label, micros, round(100 * (place + 0.5) / len(amounts), 2), height(micros))
        for place, (label, micros) in enumerate(zip(labels, amounts, strict=True))
    ]
    grid = [(height(line), _short(line)) for line in range(bottom, top + 1, step)]
    return Chart(points, grid, height(0))


def _short(micros: int) -> str:
    for suffix, size in _SHORT:
        if abs(micros) >= size * MICROS_PER_UNIT:
            return units(micros // size) + suffix
    return units(micros)
