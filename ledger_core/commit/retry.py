"""What the committer does when an attempt fails, and what it remembers about who holds locks.

A commit waits its turn for a lock, for 250 ms. When that is not enough, the row may only be busy,
with many commits in line, or it may be stuck. So the next attempt waits for nobody and asks who
holds the rows. For a while, commits then step around those holders and wait for anybody else. A
holder that stays for half a second is stuck, and only that can fail a call.
"""

from collections.abc import Callable, Iterable
from enum import Enum, auto
from typing import NamedTuple

from ledger_core.commit.reader import Held
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.postgres.failures import Blocked, KeyTaken, Raced
from ledger_core.tenancy.tenants import TenantDeleted

MOST_RERUNS = 10
_STUCK_SECONDS = 0.5
_FORGET_SECONDS = 2.0


class Attempt(NamedTuple):
    """How some requests are being tried."""

    # With other tenants' requests in the same transaction.
    is_shared: bool = False
    waits_for_nobody: bool = False
    reruns: int = 0


class Step(Enum):
    # Nobody waits for an answer any more.
    DROP = auto()
    # The callers get the error.
    FAIL = auto()
    # The callers get the error as a refusal, which they will not retry.
    REFUSE = auto()
    # Back to the front of the queue, for commits that no other tenant shares.
    GO_ALONE = auto()
    RUN_AGAIN = auto()
    FIND_HOLDERS = auto()
    # Those that need the held rows are tried again shortly, and the rest run now.
    STEP_AROUND = auto()
    # The lock is on a row that is not committed yet. Halving finds who needs it.
    SET_HALVES_ASIDE = auto()
    # Each half runs by itself, until the fault is down to one request and harms no other.
    HALVE = auto()


def _always(_: Attempt) -> bool:
    return True


def _is_shared(attempt: Attempt) -> bool:
    return attempt.is_shared


# The first row that fits decides.
_POLICY: list[tuple[tuple[type[Exception], ...], Callable[[Attempt], bool], Step]] = [
    ((DeadlinePassed,), _always, Step.DROP),
    ((Blocked, Raced), _is_shared, Step.GO_ALONE),
    ((Held,), _always, Step.STEP_AROUND),
    ((Blocked,), lambda attempt: attempt.waits_for_nobody, Step.SET_HALVES_ASIDE),
    ((Blocked,), _always, Step.FIND_HOLDERS),
    ((Raced,), lambda attempt: attempt.reruns < MOST_RERUNS, Step.RUN_AGAIN),
    ((Raced,), _always, Step.HALVE),
    ((Unavailable,), _always, Step.FAIL),
    ((Exception,), _is_shared, Step.GO_ALONE),
    ((TenantDeleted,), _always, Step.REFUSE),
    ((Exception,), _always, Step.HALVE),
]
# For the metric of retries.
_CAUSES = {KeyTaken: "replay", Raced: "race", Blocked: "lock"}


def next_step(error: Exception, attempt: Attempt) -> Step:
    return next(step for kinds, fits, step in _POLICY if isinstance(error, kinds) and fits(attempt))


def cause_of(error: Exception) -> str:
    return next((cause for kind, cause in _CAUSES.items() if isinstance(error, kind)), "fault")


class Holders:
    """The transactions that one tenant's commits have lately found in their way."""

    def __init__(self) -> None:
        # When each was first and last seen.
        self._seen: dict[str, tuple[float, float]] = {}

    def recent(self, now: float) -> list[str]:
        return [each for each, (_, last) in self._seen.items() if now - last < _FORGET_SECONDS]

    def see(self, holders: Iterable[str], now: float) -> bool:
        """Says whether any of these is stuck."""
        before = self._seen
        seen = {each: before[each] for each in self.recent(now) if each in before}
        met = {each: (seen.get(each, (now, now))[0], now) for each in holders}
        # Replaced whole, since other threads may be reading it.
        self._seen = seen | met
        return any(now - first >= _STUCK_SECONDS for first, _ in met.values())
