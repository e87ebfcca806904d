"""Changes the schema under live traffic.

A request for an exclusive lock holds up everybody who comes after it. So it is made only once the
transactions that were in the way have ended, and is given up again if it is not granted soon.
"""

import time
from collections.abc import Callable
from itertools import cycle

from psycopg import errors, sql

from ledger_core.errors import SetupError
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "locking")
# How long each try waits for its locks. Most are shorter than a commit's own wait for a lock. All
# are shorter than `deadlock_timeout`, so we give way before PostgreSQL picks a victim.
_TRY_SECONDS = (0.2, 0.2, 0.2, 0.8)
# The part of the pause that is kept for the commit itself.
_COMMIT_SECONDS = 0.2
_POLL_SECONDS = 0.05
_QUIET_SECONDS = 1.0


def commit_in_a_pause(
    tx: Tx, script: str, wait_seconds: float, pause_seconds: float, on_wait: Callable[[str], object]
) -> None:
    """Runs the script with every table and view locked, and commits the open transaction."""
    give_up = time.monotonic() + wait_seconds
    relations = tx.documents(_SQL["relations"], str)
    tx.run(_SQL["set_lock_timeout"], limit=_milliseconds(wait_seconds))
    tx.run(_SQL["keep_vacuum_away"])
    for try_seconds in cycle(_TRY_SECONDS):
        _outwait_lock_holders(tx, give_up, on_wait)
        started = time.monotonic()
        try:
            _try(tx, relations, script, try_seconds, pause_seconds)
            return
        except (errors.LockNotAvailable, errors.DeadlockDetected) as error:
            obstacle = "the tables were never all free at once"
            # Its holder may have been waiting for one that we had taken, so next time it is first.
            if (contested := error.diag.table_name) in relations:
                relations.insert(0, relations.pop(relations.index(contested)))
        except errors.QueryCanceled:
            # Sooner than the timeout, it was somebody's wish.
            if time.monotonic() - started < pause_seconds - _COMMIT_SECONDS:
                raise
            obstacle = f"it takes over {pause_seconds:g} s, which --pause-seconds can allow"
            on_wait(f"Trying again, since {obstacle}.")
        tx.script("rollback to savepoint attempt")
        if time.monotonic() > give_up:
            raise _gave_up(obstacle)
        # Those who were held up get twice as long to catch up.
        time.sleep(2 * (time.monotonic() - started))


def _try(
    tx: Tx, relations: list[str], script: str, try_seconds: float, pause_seconds: float
) -> None:
    """In one message, so that no lock is held while the database waits for this process."""
    body = sql.SQL(_SQL["lock_and_run"].text).format(
        relations=relations, seconds=try_seconds, script=script
    )
    message = sql.SQL(_SQL["attempt"].text).format(
        limit=_milliseconds(pause_seconds - _COMMIT_SECONDS), body=body.as_string(tx.connection)
    )
    tx.connection.execute(message)


def _outwait_lock_holders(tx: Tx, give_up: float, on_wait: Callable[[str], object]) -> None:
    """Returns when the transactions that now hold a table have ended. It holds up nobody."""
    tell_time = time.monotonic() + _QUIET_SECONDS
    holders = _lock_holders(tx)
    while holders:
        time.sleep(_POLL_SECONDS)
        holders &= _lock_holders(tx)
        if holders and time.monotonic() > min(tell_time, give_up):
            pids = ", ".join(sorted(pid for _, pid in holders))
            obstacle = f"a long transaction holds the tables (pid {pids})"
            if time.monotonic() > give_up:
                raise _gave_up(obstacle)
            on_wait(f"Waiting, since {obstacle}.")
            tell_time = give_up


def _lock_holders(tx: Tx) -> set[tuple[str, str]]:
    return set(tx.documents(_SQL["lock_holders"], tuple[str, str]))


def _gave_up(obstacle: str) -> SetupError:
    return SetupError(f"cannot migrate: {obstacle}; nothing was changed")


def _milliseconds(seconds: float) -> str:
    # Zero would mean no limit.
    return f"{max(1, round(seconds * 1000))}ms"
