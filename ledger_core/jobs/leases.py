"""Keeps two replicas from doing one tenant's background work at the same moment.

A lease only saves effort: every operation is safe to repeat. So nothing is lost when the idle
timeout takes the lease from a replica that is slow or frozen.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from ledger_core.errors import Unavailable
from ledger_core.ledger import Context
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "sweeps")
_TURN_WAIT_SECONDS = 1.0


@contextmanager
def lease(context: Context, task: str) -> Iterator[bool]:
    """Gives False at once if somebody else has it."""
    # An error in taking it has to pass through the transaction, which translates it.
    with ExitStack() as taking:
        tx = taking.enter_context(context.read(Mode.LEASE))
        held = tx.holds(_SQL["lease"], task=task)
        holding = taking.pop_all()
    try:
        if not held:
            context.ledger.database.end_frozen_writers()
        yield held
    finally:
        with suppress(Unavailable):
            holding.close()


@contextmanager
def callers_lease(context: Context, task: str) -> Iterator[bool]:
    """The same for a caller. Callers share one connection, so the worker always has the others."""
    turn = context.ledger.callers_turn
    if not turn.acquire(timeout=_TURN_WAIT_SECONDS):
        yield False
        return
    try:
        with lease(context, task) as held:
            yield held
    finally:
        turn.release()
