"""Reads that may go to the standby, and that the primary does again if the standby fails midway."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from hashlib import sha256
from itertools import islice
from typing import TypeVar

from ledger_core.postgres.database import ON_PRIMARY, Mode
from ledger_core.postgres.queries import Tx
from ledger_core.postgres.standby import StandbyLost

T = TypeVar("T")
# Such as `Context.read`.
Opener = Callable[[Mode], AbstractContextManager[Tx]]


def read_whole(opener: Opener, mode: Mode, work: Callable[[Tx], T]) -> T:
    """Gives `work(tx)`, which must be safe to run twice."""
    try:
        with opener(mode) as tx:
            return work(tx)
    except StandbyLost:
        with opener(ON_PRIMARY[mode]) as tx:
            return work(tx)


def read_rows(opener: Opener, mode: Mode, rows: Callable[[Tx], Iterable[T]]) -> Iterator[T]:
    """Yields `rows(tx)`, which every snapshot should agree on.

    The primary goes on from where the standby stopped, but only if its rows up to there are the
    same. So the caller never gets a mix of two answers.
    """
    count, given, repeated = 0, sha256(), sha256()
    try:
        with opener(mode) as tx:
            for row in rows(tx):
                count += 1
                given.update(repr(row).encode())
                yield row
    except StandbyLost:
        with opener(ON_PRIMARY[mode]) as tx:
            again = iter(rows(tx))
            for row in islice(again, count):
                repeated.update(repr(row).encode())
            if repeated.digest() != given.digest():
                raise
            yield from again
