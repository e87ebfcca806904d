"""A read costs about what it returns, however long the history behind it."""

import re
import threading
from collections import Counter
from contextlib import contextmanager

import pytest

from fleetledger_server.api import replies
from ledger_core.commit.write import Batch, write
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller, Role
from ledger_core.model.history import LineRow
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import BatchingTx, Query, Tx, named_queries
from ledger_core.reports import balances, earnings, lines, orders
from ledger_core.rules.needs import Features
from ledger_core.rules.payouts import Payout
from ledger_core.tenancy.seal import hash_of
from tests.faults.tools import sql
from tests.support.api import order, sale, transfer
from tests.support.replica import eventually

SELLERS_ROWS = "entries|accruals|maturities|parked_totals"
ROWS_READ = Query("""
    select json_object_agg(relname, pg_stat_get_xact_tuples_returned(oid)) from pg_class
    where relnamespace = 'fleetledger'::regnamespace and relkind in ('r', 'i')
""")


@pytest.fixture
def cost(ledger, monkeypatch):
    """Runs a report, and gives its result and how many rows it read of each table and index."""
    rows, read = Counter(), Context.read

    @contextmanager
    def counted(context, mode=Mode.READ):
        # The counts are a transaction's, so a lookup is also run as one.
        with read(context) as tx:
            before = tx.value(ROWS_READ, dict[str, int])
            yield tx
            rows.update(Counter(tx.value(ROWS_READ, dict[str, int])) - Counter(before))

    def run(studio, report, *args, scope="", **more):
        role = Role.GAME_SERVER if scope else Role.BACKEND
        context = Context(ledger, Caller(studio.tenant_id, role, scope))
        # The first run makes the plans, and passes over dead rows for the last time.
        report(context, *args, **more)
        rows.clear()
        with monkeypatch.context() as patch:
            patch.setattr(Context, "read", counted)
            return report(context, *args, **more), rows.copy()

    return run


def set_wait(studio, **wait):
    studio.PutCurrency(currency={"code": "GEM", "earnings_wait": wait})


def test_a_page_of_orders_decodes_each_once_and_shares_a_round_trip(studio, ledger, monkeypatch):
    studio.top_up("ann", 100)
    studio.BatchCharge(requests=[{"scope": "a", "sale": sale(str(n), "ann", 1)} for n in range(20)])
    context, counts = ledger.tenant(studio.name), Counter()

    def count_calls(owner, name):
        real = getattr(owner, name)

        def counted(*args):
            counts[name] += threading.current_thread() is threading.main_thread()
            return real(*args)

        monkeypatch.setattr(owner, name, counted)

    count_calls(LineRow, "line")
    count_calls(BatchingTx, "_send")
    page = orders.receipts_of_scope(context, "a")
    assert len([replies.order(each) for each in page.items]) == 20
    # One trip for the floor and the lines, and one for their follow-ups.
    assert counts == {"line": 20, "_send": 2}


def references(page):
    return [item.line.reference_id for item in page.items]


def test_a_page_of_five_does_not_read_two_thousand_lines(new_studio, cost):
    studio = new_studio(session_max_movements=50)
    studio.top_up("ann", 2_000)
    for batch in range(100):
        call = studio.BatchRecord if batch % 2 else studio.BatchCharge
        call(requests=[{"scope": "a", "sale": sale(f"{batch}-{n}", "ann", 1)} for n in range(20)])

    newest = [f"99-{n}" for n in range(19, 14, -1)]
    page, rows = cost(studio, lines.statement, "ann", "GEM", page_size=5)
    assert (references(page), rows.total() < 25) == (newest, True), rows
    page, rows = cost(studio, orders.receipts_of_scope, "a", page_size=5)
    assert [each.order.line.reference_id for each in page.items] == newest
    assert rows.total() < 25, rows


def test_fetching_a_token_does_not_read_the_others(studio, ledger, database_url):
    sql(
        database_url,
        "insert into tokens (tenant_id, hash, role, scope, label)"
        " select %s, sha256(n::text::bytea), 1, 'w', '' from generate_series(1, 3000) n",
        studio.tenant_id,
    )
    news, hashes = named_queries("ledger_core.tenancy", "tokens")["news"], [hash_of("7")]
    with ledger.database.transaction(None, Mode.HOUSEKEEPING) as tx:
        before = Counter(tx.value(ROWS_READ, dict[str, int]))
        assert len(tx.value(news, dict, seen=None, hashes=hashes)["found"]) == 1
        rows = Counter(tx.value(ROWS_READ, dict[str, int])) - before
    assert rows.total() < 10, rows


def test_a_short_page_does_not_read_the_whole_of_a_batch(studio, cost):
    studio.top_up("ann", 500)
    studio.BatchCharge(requests=[{"sale": sale(str(n), "ann", 1)} for n in range(500)])
    page, rows = cost(studio, lines.statement, "ann", "GEM", page_size=30)
    assert references(page) == [str(n) for n in range(499, 469, -1)]
    assert rows["segments_pkey"] < 10, rows
    page, _ = cost(studio, lines.statement, "ann", "GEM", page_size=30, page_token=page.next_token)
    assert references(page) == [str(n) for n in range(469, 439, -1)]


def test_a_statement_page_takes_one_round_trip(studio, ledger, monkeypatch):
    studio.top_up("ann", 5)
    context, trips, send = Context(ledger, Caller(studio.tenant_id)), [], BatchingTx._send

    def counting(tx, statements):
        # Nobody waits for a read's COMMIT.
        if tx.tenant_id == studio.tenant_id and statements[-1].query.name != "commit":
            trips.append(statements)
        return send(tx, statements)

    monkeypatch.setattr(BatchingTx, "_send", counting)
    page = lines.statement(context, "ann", "GEM")
    assert ([item.line.amount_micros for item in page.items], len(trips)) == ([5], 1)


def test_drained_shares_are_looked_up_a_commit_at_a_time(new_studio, cost):
    studio = new_studio(fee=0, shards=1)
    studio.top_up("ann", 100_000)
    for numbers in (range(1, 100), range(100, 200)):
        sales = [sale(str(n), "ann", n, "maker" if n % 3 else "other") for n in numbers]
        studio.BatchCharge(requests=[{"sale": each} for each in sales])
    studio.DrainAccruals()
    page, rows = cost(studio, earnings.earnings, "maker", "GEM", page_size=100)
    listed = [(each.line.reference_id, each.amount_micros) for each in page.items]
    assert listed == [(str(n), n) for n in range(199, 0, -1) if n % 3][:100]
    assert rows["segments_pkey"] + rows["accruals_pkey"] < 20, rows


def test_earnings_take_no_round_trip_for_each_drain_or_session(new_studio, cost, monkeypatch):
    studio = new_studio(fee=0)
    studio.top_up("ann", 10_000)
    for n in range(2, 42, 2):
        pair = [{"scope": "a", "sale": sale(str(m), "ann", m, "maker")} for m in (n, n + 1)]
        if n % 4:
            studio.BatchRecord(requests=pair)
            studio.Settle(scope="a")
        else:
            studio.BatchCharge(requests=pair)
            studio.DrainAccruals()

    listed, token = [], ""
    for _ in range(14):
        page, rows = cost(studio, earnings.earnings, "maker", "GEM", 3, token)
        listed, token = listed + [each.amount_micros for each in page.items], page.next_token
        assert rows["accruals_pkey"] <= 4, rows
    assert (listed, token) == (list(range(41, 1, -1)), "")

    names, run = [], Tx.run
    monkeypatch.setattr(Tx, "run", lambda tx, q, **more: names.append(q.name) or run(tx, q, **more))
    page, _ = cost(studio, earnings.earnings, "maker", "GEM")
    assert [each.amount_micros for each in page.items] == listed
    # `cost` runs it twice.
    assert (names.count("drained"), names.count("mentioning")) == (2, 2)


def rows_read_by_payout(ledger, studio, payout_id):
    payout = Payout(Caller(studio.tenant_id), payout_id, "maker", "GEM", 1, False)
    config = ledger.tenants.fresh_config(studio.tenant_id)
    with ledger.database.transaction(studio.tenant_id, Mode.COMMIT) as tx:
        before = tx.value(ROWS_READ, dict[str, int])
        (written,) = write(tx, [Batch(config, [payout], range(1), Features())])
        rows = Counter(tx.value(ROWS_READ, dict[str, int])) - Counter(before)
    assert not written.outcomes[0].replayed
    return sum(count for name, count in rows.items() if re.search(SELLERS_ROWS, name))


@pytest.mark.parametrize("figure", ["parked", "waiting"])
def test_a_sellers_balance_and_payout_cost_the_same_after_more(new_studio, cost, ledger, figure):
    studio = new_studio(fee=0, shards=1, accrual_split=figure == "parked")
    studio.top_up("ann", 10_000)
    studio.Charge(sale=sale("payable", "ann", 10, "maker"))
    studio.DrainAccruals()
    set_wait(studio, seconds=3_600)
    costs = []
    for first, last in ((0, 10), (10, 100)):
        for n in range(first, last):
            studio.Charge(sale=sale(str(n), "ann", 10, "maker"))
        for n in range(first, last, 2):
            studio.Refund(refund_id="r", order=order(str(n), "ann"), amount_micros=2)
        (figures,), rows = cost(studio, balances.balances, ["maker"], "GEM")
        assert getattr(figures, figure) == 9 * last
        costs.append(rows.total() + rows_read_by_payout(ledger, studio, str(last)))
    # The refunds may have reached into one more slot of time.
    assert costs[1] <= costs[0] + 5


def test_balances_take_one_statement_and_a_host_pays_for_no_sum(studio, cost, ledger, monkeypatch):
    studio.top_up("ann", 100)
    studio.Charge(sale=sale("hat", "ann", 10, "maker"))
    studio.game_server("a", {"maker": 1, "ann": 1})
    found, rows = cost(studio, balances.balances, ["maker", "ann"], "GEM", scope="a")
    assert [(each.balance.available, each.parked) for each in found] == [(0, 0), (90, 0)]
    assert set(rows) == {"allowances_pkey", "balances_pkey"}

    statements, run = [], Tx.run
    monkeypatch.setattr(
        Tx, "run", lambda tx, q, **params: statements.append(q.text) or run(tx, q, **params)
    )
    for caller in (Caller(studio.tenant_id), Caller(studio.tenant_id, Role.GAME_SERVER, "a")):
        statements.clear()
        balances.balances(Context(ledger, caller), ["maker", "ann"], "GEM")
        assert len([text for text in statements if text.startswith("select json")]) == 1


def test_orders_and_a_tokens_lines_cost_the_same_behind_more_transfers(new_studio, cost):
    studio = new_studio(session_max_movements=10)
    studio.top_up("ann", 10_000)
    seller = studio.game_server("a", {"ann": 10_000}, allow_transfers=True)
    trader = studio.game_server("a")
    seller.Record(sale=sale("recorded", "ann", 1))
    seller.Charge(sale=sale("charged", "ann", 1))
    token_id = int(studio.ListTokens(scope="a").tokens[0].token_id)
    costs = []
    for first, last in ((0, 20), (20, 500)):
        gifts = [transfer(str(n), {"ann": -1, "bob": 1}) for n in range(first, last)]
        trader.BatchRecord(requests=[{"transfer": gift} for gift in gifts])
        receipts, order_rows = cost(studio, orders.receipts_of_scope, "a")
        page, line_rows = cost(studio, lines.token_lines, token_id)
        listed = [each.order.line.reference_id for each in receipts.items]
        assert listed == references(page) == ["charged", "recorded"]
        costs.append((order_rows.total(), line_rows.total()))
    assert costs[0] == costs[1]


def sell_for(studio, prefix, numbers):
    requests = [{"sale": sale(f"{prefix}-{n}", "ann", 10, f"maker-{n:04}")} for n in numbers]
    studio.BatchCharge(requests=requests)


def test_list_payable_reads_no_seller_who_is_waiting(new_studio, cost):
    studio = new_studio(fee=0, accrual_split=False)
    studio.top_up("ann", 100_000)
    sell_for(studio, "paid", [*range(30), 9_999])
    for n in range(30):
        paid = {"owner_id": f"maker-{n:04}", "currency": "GEM", "amount_micros": 10}
        studio.Payout(payout_id=str(n), destination="PAYOUT_DESTINATION_EXTERNAL", **paid)
    set_wait(studio, seconds=3_600)
    costs = []
    for numbers in (range(10), range(10, 500)):
        sell_for(studio, "waits", numbers)
        page, rows = cost(studio, balances.payable, "GEM")
        assert [(each.balance.owner_id, each.payable) for each in page.items] == [
            ("maker-9999", 10)
        ]
        costs.append(rows.total())
    assert costs[0] == costs[1] < 15


def test_sellers_are_listed_in_order_once_their_wait_is_over(new_studio, cost, database_url):
    studio = new_studio(fee=0, accrual_split=False)
    studio.top_up("ann", 100_000)
    sell_for(studio, "at-once", [1])
    set_wait(studio, seconds=3_600)
    sell_for(studio, "long", range(10))
    set_wait(studio, nanos=1_000_000)
    waiting = "select from entries where mature_time between now() and now() + '1 min'"
    costs = []
    for first, last in ((0, 400), (400, 2_400), (2_400, 4_400)):
        sell_for(studio, "short", range(first, last, 2))
        eventually(lambda: not sql(database_url, waiting))
        page, rows = cost(studio, balances.payable, "GEM", page_size=3)
        rest, _ = cost(studio, balances.payable, "GEM", page_size=2, page_token=page.next_token)
        listed = [(each.balance.owner_id[-1], each.payable) for each in page.items + rest.items]
        assert listed == [(digit, 10) for digit in "01246"]
        costs.append(rows.total())
    assert costs[1] == costs[2]
