"""The committer's policy for failed attempts, which needs no database to test."""

import pytest

from ledger_core.commit.reader import Held, StaleConfig
from ledger_core.commit.retry import MOST_RERUNS, Attempt, Holders, Step, next_step
from ledger_core.errors import DeadlinePassed
from ledger_core.postgres.failures import Blocked, DatabaseTrouble, KeyTaken, Raced

FIRST, SHARED, ASKING = Attempt(), Attempt(is_shared=True), Attempt(waits_for_nobody=True)


@pytest.mark.parametrize(
    ("error", "attempt", "step"),
    [
        (DeadlinePassed(), SHARED, Step.DROP),
        (DatabaseTrouble("disconnected"), FIRST, Step.FAIL),
        (DatabaseTrouble("disk_full"), SHARED, Step.FAIL),
        (Raced(), FIRST, Step.RUN_AGAIN),
        (KeyTaken(), FIRST, Step.RUN_AGAIN),
        (StaleConfig(), FIRST, Step.RUN_AGAIN),
        (Raced(), Attempt(reruns=MOST_RERUNS), Step.HALVE),
        (Blocked(), FIRST, Step.FIND_HOLDERS),
        (Blocked(), ASKING, Step.SET_HALVES_ASIDE),
        (Held([]), FIRST, Step.STEP_AROUND),
        (Held([]), ASKING, Step.STEP_AROUND),
        (KeyError(), FIRST, Step.HALVE),
        *[(error, SHARED, Step.GO_ALONE) for error in (Held([]), Blocked(), Raced(), KeyError())],
    ],
)
def test_the_next_step(error, attempt, step):
    assert next_step(error, attempt) is step


def test_a_row_that_changes_hands_is_never_stuck():
    holders = Holders()
    assert not any(holders.see([f"holder-{n}"], n * 0.3) for n in range(20))


def test_a_holder_that_stays_is_stuck_until_it_is_forgotten():
    holders = Holders()
    assert [holders.see(["7"], now) for now in (0.0, 0.3, 0.6, 2.5)] == [False, False, True, True]
    assert (holders.recent(4.0), holders.recent(4.6)) == (["7"], [])
    assert not holders.see(["7"], 5.0)
