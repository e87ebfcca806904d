"""Fields that are checked together are refused just when one of them would be by itself."""

from hypothesis import given
from hypothesis import strategies as st

from ledger_core.errors import Refusal
from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_ID_BYTES
from ledger_core.model.checks import check_amount, check_amounts, check_id, check_ids
from tests.rules.test_arithmetic import seeded

ODD_IDS = ["", "a\n", "\x7f", "\ud800", "a\u2028", "é" * (MAX_ID_BYTES // 2)]
ODD_IDS += ["a" * (MAX_ID_BYTES + 1), "😀" * (MAX_ID_BYTES // 4), "😀" * (MAX_ID_BYTES // 4 + 1)]
ODD_AMOUNTS = [0, -1, 1, MAX_AMOUNT_MICROS, MAX_AMOUNT_MICROS + 1, 5.0, True, "5", None]


def passes(check, value):
    try:
        check("field", value)
    except Refusal:
        return False
    return True


@seeded
@given(st.sampled_from(ODD_IDS), st.integers(0, 3), st.integers(0, 3))
def test_an_odd_id_among_others(odd, before, after):
    assert passes(check_ids, ["hat"] * before + [odd] + ["cap"] * after) == passes(check_id, odd)


@seeded
@given(st.sampled_from(ODD_AMOUNTS), st.integers(0, 3), st.integers(0, 3))
def test_an_odd_amount_among_others(odd, before, after):
    assert passes(check_amounts, [1] * before + [odd] + [9] * after) == passes(check_amount, odd)
