"""What the report says of paid and free money."""

from itertools import combinations

import pytest

from ledger_core.reports import period
from tests.audit.tampering import tamper
from tests.cli.conftest import Commands
from tests.cli.test_report import LONG_AGO, figures, rows_of
from tests.faults.tools import new_tenant
from tests.support.lots import write_lots


@pytest.fixture(scope="module")
def history(ledger):
    context = new_tenant(ledger)
    return context, write_lots(context)


def paid(context, start, end, whose=("USD", "steam")):
    return {
        (row.section.removeprefix("paid_"), row.item): (row.amount_micros, row.value_micros)
        for _, row in period.report(context, ["GEM"], start, end)
        if (row.price_currency, row.source) == whose and row.value_micros is not None
    }


def test_paid_money_rolls_forward_to_the_micro_in_every_period(history):
    context, times = history
    for start, end in combinations(times, 2):
        figures(context, start, end)
    assert paid(context, times[0], times[-1]) == {
        ("sold", ""): (2_000, 19_980_000),
        ("spent_by_sku", "bid"): (-300, -2_997_000),
        ("spent_by_sku", "hat"): (-100, -999_000),
        ("returned_by_sku", "hat"): (100, 999_000),
        ("charged_back", ""): (-650, -6_493_500),
        ("transferred", ""): (-50, -499_500),
        ("repaid", ""): (-150, -1_498_500),
        ("closing", ""): (850, 8_491_500),
    }
    assert paid(context, times[3], times[4], ("JPY", "apple")) == {
        ("opening", ""): (300, 1_000_000),
        ("charged_back", ""): (-400, -1_333_333),
        ("chargebacks_reversed", ""): (100, 333_333),
    }


def test_a_hold_stays_outstanding_and_is_spent_in_the_period_of_its_capture(history):
    context, times = history
    before, after = paid(context, times[1], times[2]), paid(context, times[2], times[3])
    assert ("spent_by_sku", "bid") not in before
    assert before["closing", ""] == after["opening", ""] == (900, 8_991_000)
    assert after["spent_by_sku", "bid"] == (-300, -2_997_000)


def test_free_money_is_granted_spent_earned_and_expired(history):
    context, times = history
    found = figures(context, times[0], times[-1])
    assert {name: items for name, items in found.items() if name.startswith("free")} == {
        "free_granted": {"promo": 10, "steam": 100},
        "free_spent_by_sku": {"hat": 100},
        "free_returned_by_sku": {"hat": 50},
        "free_shares_by_seller": {"maker": 90},
        "free_refunds_by_seller": {"maker": 45},
    }
    assert (found["expiries"], found["change_tie_out"]["expired"]) == ({"promo": 10}, 10)


def test_a_value_that_does_not_tie_out_fails_the_command(history, ledger, database_url):
    tenant_id = history[0].caller.tenant_id
    run = Commands(database_url, ledger.tenants.fresh_config(tenant_id).name)
    (closing,) = [r for r in rows_of(run("report", *LONG_AGO)) if r["section"] == "paid_closing"]
    assert [closing[c] for c in ("price_currency", "source", "value")] == ["USD", "steam", "8.4915"]
    shift = "update outstanding set value_micros = value_micros + %s where source = 'steam'"
    tamper(database_url, "outstanding", shift, 1)
    try:
        assert "paid_tie_out value USD" in run("report", *LONG_AGO, expect=1).stderr
    finally:
        tamper(database_url, "outstanding", shift, -1)
