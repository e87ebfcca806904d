"""Cuts a list into runs of bounded size."""

from collections.abc import Callable, Iterable
from typing import TypeVar

T = TypeVar("T")


def cut(items: Iterable[T], size: Callable[[T], int], most: int) -> list[list[T]]:
    """Into runs whose sizes add up to no more than `most`, unless one item does by itself."""
    runs: list[list[T]] = []
    total = 0
    for item in items:
        total += size(item)
        if total > most or not runs:
            runs.append([])
            total = size(item)
        runs[-1].append(item)
    return runs
