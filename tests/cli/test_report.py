import csv
import io
from datetime import timedelta
from decimal import Decimal
from itertools import combinations

import psycopg
import pytest

from ledger_core.jobs import follow_ups
from ledger_core.jobs.settlement import find_session
from ledger_core.limits import MAX_AMOUNT_MICROS, UNIT
from ledger_core.model.lines import Line
from ledger_core.reports import books, period
from ledger_core.rules import netting
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.support.api import order, sale, transfer
from tests.support.replica import eventually

LONG_AGO = ("--from", "2020-01-01")


@pytest.fixture
def context(ledger, studio):
    return ledger.tenant(studio.name)


def figures(context, start, end):
    """Micros by section and item, of a report that must tie out."""
    sections = {}
    for _, row in period.report(context, ["GEM"], start, end):
        assert row.ties_out, row
        if row.amount_micros:
            sections.setdefault(row.section, {})[row.item] = row.amount_micros
    return sections


def rows_of(done):
    return list(csv.DictReader(io.StringIO(done.stdout)))


def economy(studio, context):
    """Does one of everything, pausing wherever a period could end."""

    def top_up(top_up_id, owner_id, micros, source):
        fields = {"owner_id": owner_id, "currency": "GEM", "amount_micros": micros}
        studio.TopUp(top_up_id=top_up_id, source=source, **fields)

    def payout(payout_id, micros, to):
        fields = {"owner_id": "hatter", "currency": "GEM", "amount_micros": micros}
        studio.Payout(payout_id=payout_id, destination=f"PAYOUT_DESTINATION_{to}", **fields)

    top_up("t1", "ada", 10_000, "steam")
    top_up("t2", "bob", 1_000, "card")
    studio.Subscribe(sale=sale("pass", "ada", 100, sku="pass"), period=timedelta(seconds=1))
    hat = sale("o1", "ada", 1_001, {"hatter": 6_667, "dyer": 3_333}, sku="hat")
    studio.Record(scope="m1", sale=hat)
    studio.Hold(sale=sale("h1", "ada", 500, "hatter", sku="bid"))
    studio.Hold(sale=sale("h2", "ada", 40))
    yield
    studio.Record(scope="m1", transfer=transfer("x1", {"bob": -800, "ada": 720, "": 80}))
    studio.Chargeback(top_up_id="t2")
    studio.Capture(order=order("h1", "ada"), amount_micros=300)
    yield
    studio.Settle(scope="m1")
    studio.Release(order=order("h2", "ada"))
    studio.DrainAccruals()
    payout("p1", 700, "EXTERNAL")
    payout("p2", 100, "WALLET")
    yield
    studio.Refund(refund_id="r1", order=order("h1", "ada"))
    studio.ReverseChargeback(top_up_id="t2")
    yield
    studio.ReversePayout(payout_id="p1")
    for transfer_id in ("x2", "x3"):
        studio.PostTransfer(transfer=transfer(transfer_id, {"ada": -10, "bob": 7, "": 3}))

    def renewed():
        follow_ups.run(context, Renew(context.caller, OrderKey("ada", "pass")))
        return studio.GetSubscription(order=order("pass", "ada")).renewal_count

    eventually(renewed)
    yield


def test_every_period_of_a_whole_economy_ties_out(studio, context, new_studio):
    studio.PutCurrency(currency={"code": "GOLD"})
    times = [books.now(context)]
    # Neither another currency nor another tenant may show.
    studio.top_up("ada", 77, "GOLD")
    studio.Record(scope="m1", sale=sale("gold", "ada", 7, "hatter", currency="GOLD"))
    neighbour = new_studio()
    neighbour.top_up("bob", 55)
    neighbour.Record(scope="m1", sale=sale("o1", "bob", 50, "hatter"))
    times += [books.now(context) for _ in economy(studio, context)]
    reports = {
        (first, last): figures(context, times[first], times[last])
        for first, last in combinations(range(len(times)), 2)
    }

    whole = {name: items for name, items in reports[0, 5].items() if "tie_out" not in name}
    assert whole == {
        "top_ups": {"card": 1_000, "steam": 10_000},
        "chargebacks": {"card": 1_000},
        "chargeback_reversals": {"card": 1_000},
        "sales_by_sku": {"bid": 300, "hat": 1_001, "pass": 200},
        "sales_by_seller": {"": 200, "dyer": 334, "hatter": 967},
        "shares_by_seller": {"dyer": 299, "hatter": 870},
        "refunds_by_sku": {"bid": 300},
        "refunds_by_seller": {"hatter": 270},
        "free_granted": {"card": 1_000, "steam": 10_000},
        "free_spent_by_sku": {"bid": 300, "hat": 1_001, "pass": 200},
        "free_returned_by_sku": {"bid": 300},
        "free_shares_by_seller": {"dyer": 299, "hatter": 870},
        "free_refunds_by_seller": {"hatter": 270},
        "revenue": {"fees": 132, "own_sales": 200, "rakes": 86, "refunds": -30},
        "holds": {"placed": 540, "captured": 300, "returned": 240},
        "transfers": {"sent": 820, "received": 734},
        "payouts": {"external": 700, "to_wallets": 100, "reversed": 700},
        "closing_liability": {"wallets": 9_813, "earned": 1_069, "seller_debt": -270}
        | {"total": 10_612},
    }
    # The session is open across both ends of this period, and Bob is overdrawn at its close.
    assert reports[1, 2]["closing_liability"] == {
        "wallets": 9_279,
        "negative_wallets": -800,
        "held": 40,
        "parked_shares": 270,
        "unsettled_shares": 899,
        "total": 9_688,
    }
    assert reports[2, 3]["opening_liability"] == reports[1, 2]["closing_liability"]
    assert "sales_by_sku" not in reports[2, 3]


def test_a_cutoff_in_the_middle_of_a_settlement_ties_out(studio, context):
    studio.top_up("ada", 10**6)
    sales = [sale(f"o{n}", "ada", 100, f"seller-{n}") for n in range(200)]
    reply = studio.BatchRecord(requests=[{"scope": "m1", "sale": each} for each in sales])
    session = find_session(context, int(reply.results[0].confirmation.session_id))
    journal = [
        Line("sale", "ada", "GEM", -100, "", parts=[(f"seller-{n}", 10_000, 90)])
        for n in range(200)
    ]
    chunks = netting.chunk(netting.net_journal(journal))
    context.run(netting.Seal(session))
    context.run(netting.PostNets(studio.tenant_id, session, chunks, range(1)))
    cutoff = books.now(context)
    studio.Settle(scope="m1")

    before = figures(context, 0, cutoff)
    assert before["closing_tie_out"]["clearing"] == 73 * 90 + 2_000
    assert before["closing_liability"]["unsettled_shares"] == 73 * 90
    assert "change_tie_out" not in figures(context, cutoff, books.now(context))


def test_sums_beyond_int64_and_rows_beyond_one_fetch_are_exact(run, studio):
    for batch in range(10):
        top_up = {"owner_id": f"p{batch}", "currency": "GEM", "amount_micros": MAX_AMOUNT_MICROS}
        named = [{"top_up_id": f"{batch}/{n}", "source": f"s{batch % 2}-{n}"} for n in range(1_000)]
        studio.BatchTopUp(requests=[top_up | names for names in named])
    rows = rows_of(run("report", *LONG_AGO))
    top_ups = [Decimal(row["amount"]) for row in rows if row["section"] == "top_ups"]
    assert top_ups == [5 * MAX_AMOUNT_MICROS // UNIT] * 2_000
    assert [row["amount"] for row in rows if row["item"] == "total"] == ["0", str(10**13)]


def test_players_text_stays_text_and_amounts_stay_numbers(run, studio):
    studio.top_up("ada", 10 * UNIT)
    studio.Charge(sale=sale("o1", "ada", 1_500_000, "76561197960287930", sku='=SUM(1,"2")\u202e'))
    studio.Refund(refund_id="r1", order=order("o1", "ada"))
    cells = {(r["section"], r["item"]): r["amount"] for r in rows_of(run("report", *LONG_AGO))}
    assert cells["sales_by_sku", '\'=SUM(1,"2")\\u202e'] == "1.5"
    assert cells["shares_by_seller", "'76561197960287930"] == "1.35"
    assert cells["revenue", "refunds"] == "-0.15"


def test_a_month_is_its_utc_days_and_covers_every_currency(run, studio):
    studio.PutCurrency(currency={"code": "GOLD"})
    heading, *rows = rows_of(run("report", "--month", "2024-02"))
    assert heading["item"] == "2024-02-01T00:00:00+00:00/2024-03-01T00:00:00+00:00"
    assert {(row["currency"], row["amount"]) for row in rows} == {("GEM", "0"), ("GOLD", "0")}


def test_a_line_at_the_cutoff_belongs_to_the_later_period(studio, context):
    studio.top_up("ada", 5)
    (line,) = studio.ListStatement(owner_id="ada", currency="GEM").lines
    time = line.time.ToMicroseconds()
    assert figures(context, 0, time) == {}
    assert figures(context, time, time + 1)["top_ups"] == {"": 5}


def test_books_that_do_not_tie_out_fail_loudly(run, studio, database_url, tmp_path):
    def shift_revenue(micros):
        with psycopg.connect(database_url) as connection:
            connection.execute(
                "alter table fleetledger.latest_totals disable trigger by_triggers_only"
            )
            connection.execute(
                "update fleetledger.latest_totals set amount_micros = amount_micros + %s "
                "where tenant_id = %s and kind = 'revenue'",
                (micros, studio.tenant_id),
            )
            connection.execute(
                "alter table fleetledger.latest_totals enable always trigger by_triggers_only"
            )

    studio.top_up("ada", 10)
    studio.Charge(sale=sale("o1", "ada", 4))
    shift_revenue(1)
    try:
        done = run("report", *LONG_AGO, "-o", tmp_path / "books.csv", expect=1)
    finally:
        shift_revenue(-1)
    assert "GEM change_tie_out revenue" in done.stderr
    assert "GEM,change_tie_out,revenue,,0.000004,0.000005" in (tmp_path / "books.csv").read_text()
