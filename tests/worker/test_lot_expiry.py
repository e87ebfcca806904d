"""Money that has run out is gone at once, and is booked in commits of bounded size."""

import pytest

from ledger_core.commit.write import Batch, write
from ledger_core.errors import Refusal
from ledger_core.jobs import follow_ups, settlement
from ledger_core.jobs.lot_expiry import ExpireLotsSweep
from ledger_core.limits import MAX_EXPIRED_IN_PASSING
from ledger_core.postgres.database import Mode
from ledger_core.reports import books, lots
from ledger_core.reports.capacity import capacity
from ledger_core.rules.chargebacks import Chargeback
from ledger_core.rules.needs import Features
from ledger_core.rules.purchases import Charges, RecordSales
from ledger_core.rules.top_ups import Price, TopUp
from tests.api.calls import Counting
from tests.api.test_read_costs import ROWS_READ
from tests.faults.tools import available, new_tenant, top_up
from tests.support.lots import charge, give_gifts
from tests.support.sales import sale_of


def expired(context):
    return books.trial_balance(context, "GEM", None).totals["expired"]


def test_three_years_of_gifts_go_in_slices_and_then_cost_a_sale_nothing(ledger):
    context, price = new_tenant(ledger), Price("USD", 990_000)
    caller = context.caller
    context.run_all([TopUp(caller, f"p{n}", "ann", "GEM", 10, price=price) for n in range(1_000)])
    give_gifts(context, ["ann"] * 1_095 + ["bob"], micros=1, lasting=1_000_000)
    assert (available(context, "ann"), expired(context)) == (10_000, 0)
    assert capacity(context).backlogs.overdue_lot_age > 0

    assert charge(context, "hat", "ann", 15).available_micros == 9_985
    assert expired(context) == MAX_EXPIRED_IN_PASSING
    with pytest.raises(Refusal, match="the 9,985 that"):
        charge(context, "too much", "ann", 9_986)

    sweep, totals = ExpireLotsSweep(ledger), [expired(context)]
    while totals[-1] < 1_096 and len(totals) < 6:
        assert not sweep.step().failures
        totals.append(expired(context))
        assert 0 < totals[-1] - totals[-2] <= sweep.slice_weight
    assert (totals[-1], available(context, "ann"), available(context, "bob")) == (1_096, 9_985, 0)
    assert capacity(context).backlogs.overdue_lot_age == 0

    config, features = ledger.tenants.fresh_config(caller.tenant_id), Features(lots=True)
    features.overdue_lots = True
    # The first sale passes over the dead rows for the last time.
    for order_id in ("first", "second"):
        sale = Charges(caller, "", [sale_of(order_id, "ann", "GEM", 12)])
        with ledger.database.transaction(caller.tenant_id, Mode.COMMIT) as tx:
            before = tx.value(ROWS_READ, dict[str, int])
            write(tx, [Batch(config, [sale], range(1), features)])
            after = tx.value(ROWS_READ, dict[str, int])
    assert 2 <= sum(after[name] - before[name] for name in after if name.startswith("lots")) < 20

    counting = Counting(context, "lots", "outstanding")
    page = lots.lots(counting, "ann", "GEM", 500)
    counting.rows_read = 0
    assert len(lots.lots(counting, "ann", "GEM", 5, page.next_token).items) == 5
    assert lots.outstanding(counting, "GEM") == [("", "USD", 9_961, 9_961 * 99_000)]
    assert counting.rows_read < 20


def test_a_chargeback_leaves_no_expiry_to_come_after_it_has_overdrawn(ledger):
    context = new_tenant(ledger)
    top_up(context, "ann", 100, "disputed")
    charge(context, "hat", "ann", 100)
    give_gifts(context, ["ann"] * 40)
    assert follow_ups.run(context, Chargeback(context.caller, "disputed")).available_micros == -100
    assert expired(context) == 400


def test_settling_neither_reads_lots_nor_shows_money_that_has_run_out(ledger):
    context = new_tenant(ledger)
    top_up(context, "ann", 100)
    charge(context, "hat", "ann", 30, RecordSales)
    give_gifts(context, ["ann"])
    (session,) = settlement.unsettled_sessions(context, "arena")
    assert settlement.settle(context, session).transaction_ids
    assert (available(context, "ann"), expired(context)) == (70, 0)
    assert charge(context, "cap", "ann", 70).available_micros == 0
    assert expired(context) == 10
