"""Whatever the rules do to a table's rows, the changes that a commit writes bring it about."""

from copy import deepcopy

from hypothesis import given
from hypothesis import strategies as st

from ledger_core.commit.snapshot import Snapshot
from ledger_core.model.rows import Accrual, Balance, Period, SpendingLimit
from tests.rules.test_arithmetic import seeded

KEYS = st.integers(0, 4).map(lambda block: (block, 0, "smith", "GEM"))
STEPS = st.sampled_from(["put", "remove", "drain", "park", "drain and remove"])


def do(rows, step, key, number):
    if step == "put":
        rows[key] = Accrual(*key, [number], [number])
    elif key in rows and step == "park":
        rows[key].amounts.append(number)
    elif key in rows and "drain" in step:
        rows[key].drain_id = number
    if "remove" in step:
        rows.pop(key, None)


@seeded
@given(st.sets(KEYS), st.lists(st.tuples(STEPS, KEYS, st.integers(1, 3))))
def test_writing_the_changes_gives_the_rows_and_touches_no_other(keys, steps):
    rows = {key: Accrual(*key, [1], [1]) for key in keys}
    stored, snapshot = deepcopy(rows), Snapshot(Accrual, rows)
    for step in steps:
        do(rows, *step)
    changes = snapshot.changes(rows)

    for row in changes.removed:
        del stored[row.key()]
    for row in changes.updated:
        assert stored[row.key()] != row
        for name in changes.columns:
            setattr(stored[row.key()], name, getattr(row, name))
    for row in changes.added:
        assert row.key() not in stored
        stored[row.key()] = row
    assert stored == rows


def test_a_wallet_is_written_only_for_what_no_trigger_writes():
    limit = SpendingLimit(100, Period.DAY, "UTC", 0, 1)
    rows = {(name, "GEM"): Balance(name, "GEM", 9) for name in ("ann", "bob")}
    rows["bob", "GEM"].spending_limit = limit
    snapshot = Snapshot(Balance, rows)
    rows["ann", "GEM"].available -= 5
    rows["stranger", "GEM"] = Balance("stranger", "GEM")
    changes = snapshot.changes(rows)
    assert (changes.added, changes.updated) == ([], [])

    limit.used_micros = 5
    rows["stranger", "GEM"].in_use = True
    changes = snapshot.changes(rows)
    assert (changes.updated, changes.columns) == ([rows["bob", "GEM"]], ("spending_limit",))
    assert changes.added == [rows["stranger", "GEM"]]
