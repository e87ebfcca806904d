"""Shares a job's due items out among replicas, and fairly among tenants.

Items fall into a few buckets, and a replica holds advisory locks on those that it is working on. A
lock for each item would fill PostgreSQL's lock table, and one for each tenant would leave a large
tenant to one replica. A claim only saves effort, since every operation is safe to repeat. So
nothing is lost when the idle timeout takes it from a replica that is slow or frozen.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from typing import NamedTuple

from ledger_core.errors import Unavailable
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Query, named_queries

_SQL = named_queries(__package__, "claims")
# A power of two.
_BUCKETS = 32
# How many replicas can each take a full slice at the same moment.
_SLICES_SEEN = 4


class Item(NamedTuple):
    tenant_id: int
    id: int
    # As PostgreSQL spells it, since a damaged row may hold a time that Python has no value for.
    due_time: str


class Slice(NamedTuple):
    items: list[Item]
    has_more: bool
    # Another replica holds buckets that this one would have taken.
    met_claim: bool


@contextmanager
def claim(
    database: Database, task: str, due: Query, slice_weight: int, **params: object
) -> Iterator[Slice]:
    """Holds a slice of the items that `due` gives, other than the ids in the parameter `resting`.

    Its weight passes `slice_weight` by one item at most. What is read afterwards includes all that
    the last holder of the buckets committed.
    """
    sizes = {"slice_weight": slice_weight, "slices_seen": _SLICES_SEEN, "buckets": _BUCKETS}
    # An error in taking it has to pass through the transaction, which translates it.
    with ExitStack() as taking:
        tx = taking.enter_context(database.transaction(None, Mode.JOB_WRITE))
        taken: Slice = tx.value(_claiming(due), Slice, task=task, **sizes, **params)
        holding = taking.pop_all()
    try:
        if taken.met_claim:
            database.end_frozen_writers()
        yield taken
    finally:
        with suppress(Unavailable):
            holding.close()


def waiting_sql(due: Query) -> str:
    """Gives the tenants that have an item due, other than the ids in the parameter `resting`."""
    return _SQL["waiting"].text.replace("JOB_QUERY", due.text)


@cache
def _claiming(due: Query) -> Query:
    text = _SQL["claim"].text.replace("JOB_QUERY", due.text)
    return Query(text.replace("WAITING", waiting_sql(due)), "claim")
