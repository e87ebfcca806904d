"""What stays in PostgreSQL goes on working, and an id that has left is never applied again."""

import time
from functools import partial

import psycopg
import pytest

from ledger_core import Charge, CoWriter
from ledger_core.archive import copying
from ledger_core.jobs.renewals import RenewSweep
from tests.api.store import buying, offer, owned, potions, put, stock_left
from tests.audit.history import AWKWARD, UNIT, write_history
from tests.support.api import order, refused, sale, transfer
from tests.support.archive import now
from tests.support.replica import run_command


def figures(studio):
    owners = ["ann", "bob", "cid", AWKWARD, "maker", "smith", "tailor", "miner"]
    return [
        (studio.books(code), studio.GetBalances(owner_ids=owners, currency=code))
        for code in ("GEM", "GOLD")
    ]


@pytest.mark.parametrize("part_rows", [100_000, 5])
def test_only_finished_history_leaves(studio, shelf, monkeypatch, part_rows):
    monkeypatch.setattr(copying, "PART_ROWS", part_rows)
    monkeypatch.setattr(copying, "_SAMPLES", 5)
    write_history(studio)
    before = figures(studio)
    done = shelf.archive()
    assert (done.part_count > 5) == (part_rows == 5)
    assert figures(studio) == before
    assert shelf.findings() == []
    for_good = {"top_up": 5, "chargeback": 1, "chargeback_reversal": 1, "payout": 2}
    for_good["payout_reversal"] = 1
    # The parked sale with its refund, the subscription, the open hold, the hold whose capture is
    # parked, and the drain whose earnings wait.
    live = {"sale": 2, "refund": 1, "hold": 2, "capture": 1, "drain": 1}
    assert shelf.kinds() == for_good | live

    studio.Capture(order=order("held", "ann"))
    assert studio.Refund(refund_id="rest", order=order("parked", "bob")).refunded_micros == 7 * UNIT
    assert studio.Refund(refund_id="r", order=order("open-1", "ann")).refunded_micros == 10 * UNIT
    assert studio.Refund(refund_id="r", order=order("captured", "ann")).refunded_micros == 7 * UNIT
    assert not studio.DrainAccruals().failed_seller_ids
    assert studio.balance("miner").earned_micros == 6_300_000
    assert studio.balance("maker", "GOLD").payable_micros == 0
    assert studio.Chargeback(top_up_id="disputed").confirmation.replayed
    assert not studio.Chargeback(top_up_id="first-bob").confirmation.replayed
    assert studio.ReversePayout(payout_id="EXTERNAL").confirmation.replayed
    assert len(studio.ListPayouts(currency="GEM").payouts) == 1
    server = studio.game_server("zero", {"ann": UNIT})
    server.Record(sale=sale("next", "ann", 1))
    assert server.Settle(scope="zero").sessions[0].epoch == 2
    assert shelf.findings(files=False) == []

    shelf.archive()
    assert shelf.kinds() == for_good | {"chargeback": 2, "sale": 1, "drain": shelf.kinds()["drain"]}
    assert shelf.kinds()["drain"] == 1
    assert [shelf.count(table) for table in ("accruals", "sessions", "scope_segments")] == [0, 2, 0]
    assert shelf.findings() == []


def test_no_archived_id_is_applied_again(studio, shelf):
    studio.top_up("ann", 10_000)
    put(studio, offer("kit", potions(5), stock=3, per_buyer_limit=2))
    server = studio.game_server("arena", {"ann": 5_000}, allow_transfers=True, allow_consume=True)
    legs = {"ann": -5, "bob": 5}
    calls = [
        lambda: server.Record(sale=sale("recorded", "ann", 10, "cy")),
        lambda: server.Record(transfer=transfer("passed", legs)),
        lambda: server.Charge(sale=buying("charged", "kit")),
        lambda: server.Hold(sale=sale("captured", "ann", 10)),
        lambda: server.Capture(order=order("captured", "ann")),
        lambda: server.Hold(sale=sale("released", "ann", 10)),
        lambda: server.Release(order=order("released", "ann")),
        lambda: studio.Refund(refund_id="part", order=order("recorded", "ann"), amount_micros=1),
        lambda: studio.PostTransfer(transfer=transfer("posted", legs)),
        lambda: server.Consume(consume_id="c", owner_id="ann", item_id="potion", count=1),
        lambda: studio.GrantItems(grant_id="g", owner_id="ann", grants=[potions(3)]),
        lambda: studio.TakeItems(take_id="t", owner_id="ann", grants=[potions(2)]),
    ]
    first, *_ = [call() for call in calls]
    session_id = first.confirmation.session_id
    studio.DrainAccruals()
    books = studio.books()
    shelf.archive()
    assert shelf.kinds() == {"top_up": 1}

    for call in [
        *calls,
        lambda: server.Record(sale=sale("recorded", "ann", 10, "cy"), session_id=session_id),
        lambda: studio.Charge(sale=sale("recorded", "ann", 99)),
        lambda: studio.Subscribe(sale=sale("charged", "ann", 9), period={"seconds": 86_400}),
        lambda: studio.Refund(refund_id="new", order=order("charged", "ann")),
        lambda: studio.GetOrder(order=order("charged", "ann")),
        lambda: server.GetSession(session_id=session_id),
    ]:
        with refused("ARCHIVED") as caught:
            call()
        assert caught.value.status.name == "FAILED_PRECONDITION"
    assert (studio.books(), owned(studio), stock_left(studio, "kit")) == (books, {"potion": 5}, 2)

    batch = [{"sale": buying(order_id, "kit")} for order_id in ("charged", "second", "third")]
    results = server.BatchCharge(requests=batch).results
    assert [each.refusal.reason for each in results] == [190, 0, 127]
    assert shelf.findings() == []


def test_a_line_stays_in_a_segment_that_others_leave(studio, shelf):
    studio.top_up("ann", 1_000)
    sales = [sale(f"s{n}", "ann", 10, "cy", metadata={"n": f"text-{n}"}) for n in range(5)]
    studio.BatchCharge(requests=[{"sale": each} for each in sales])
    studio.DrainAccruals()
    studio.Refund(refund_id="a", order=order("s2", "ann"), amount_micros=3)
    cut = now()
    studio.Refund(refund_id="b", order=order("s2", "ann"), amount_micros=3)
    shelf.archive(cut)
    left = "select reference_id, detail -> 'metadata' from lines where tenant_id = %s"
    assert shelf.sql(f"{left} and kind = 'sale'", shelf.tenant_id) == [("s2", {"n": "text-2"})]
    assert shelf.sql("select from segments where texts like '%text-1%'") == []
    with refused("ARCHIVED"):
        studio.Refund(refund_id="c", order=order("s1", "ann"))
    assert studio.Refund(refund_id="c", order=order("s2", "ann")).refunded_micros == 4
    assert shelf.findings() == []
    shelf.archive()
    assert (shelf.kinds(), shelf.count("segments"), shelf.count("tallies")) == ({"top_up": 1}, 1, 1)


def test_a_subscription_renews_across_cuts(studio, shelf, ledger):
    studio.top_up("ann", 1_000)
    studio.Subscribe(sale=sale("club", "ann", 10), period={"seconds": 1})
    for count in (1, 2):
        shelf.archive()
        while studio.GetSubscription(order=order("club", "ann")).renewal_count < count:
            time.sleep(0.05)
            RenewSweep(ledger).step()
    shelf.archive()
    assert shelf.kinds() == {"top_up": 1, "sale": 2}
    assert studio.balance("ann").available_micros == 970
    studio.CancelSubscription(order=order("club", "ann"))
    assert len(studio.ListSubscriptions(owner_id="ann").subscriptions) == 1
    assert shelf.findings() == []


def test_lots_and_limits_carry_on_from_the_cut(studio, shelf):
    price = {"currency": "USD", "amount_micros": 500}
    studio.TopUp(top_up_id="t", owner_id="ann", currency="GEM", amount_micros=100, price=price)
    limit = {"cap_micros": 50, "period": "PERIOD_MONTH"}
    studio.SetSpendingLimit(owner_id="ann", currency="GEM", limit=limit)
    for n in range(4):
        studio.Charge(sale=sale(f"s{n}", "ann", 10))
    paid = studio.GetOutstanding(currency="GEM")
    shelf.archive()
    assert studio.GetOutstanding(currency="GEM") == paid
    with refused("SPENDING_LIMIT"):
        studio.Charge(sale=sale("over", "ann", 11))
    studio.Charge(sale=sale("last", "ann", 10))
    assert [lot.amount_micros for lot in studio.ListLots(owner_id="ann", currency="GEM").lots] == [
        50
    ]
    assert shelf.findings() == []
    assert studio.Chargeback(top_up_id="t").confirmation.available_micros == -50
    shelf.archive()
    assert shelf.findings() == []


def test_earnings_go_on_waiting(studio, shelf):
    studio.UpdateSettings(settings={"accrual_split": False})
    studio.top_up("ann", 1_000)
    for n, wait in enumerate([{"nanos": 1_000}] * 4 + [{"seconds": 3_600}, {"nanos": 1_000}]):
        studio.PutCurrency(currency={"code": "GEM", "step_micros": 1, "earnings_wait": wait})
        studio.Charge(sale=sale(f"s{n}", "ann", 10, "cy"))
    before = studio.balance("cy")
    shelf.archive()
    assert (shelf.kinds(), shelf.count("maturities")) == ({"top_up": 1, "sale": 1}, 3)
    assert studio.balance("cy") == before
    assert before.earned_micros - before.payable_micros == before.earned_micros // 6
    studio.Refund(refund_id="r", order=order("s4", "ann"))
    assert studio.balance("cy").payable_micros == before.payable_micros
    assert shelf.findings() == []


def test_a_game_server_does_not_learn_of_a_backends_archived_id(studio, shelf):
    studio.top_up("ann", 100)
    server, key = studio.game_server("arena", {"ann": 100}), order("backend:web", "ann")
    studio.Charge(sale=sale("backend:web", "ann", 10))
    shelf.archive()
    for call in (
        server.GetOrder,
        server.Capture,
        server.Release,
        partial(server.Refund, refund_id="r"),
    ):
        with refused("NOT_FOUND"):
            call(order=key)


def test_a_co_write_and_an_import_apply_no_old_id_again(studio, shelf, database_url, tmp_path):
    file = tmp_path / "wallets.csv"
    file.write_text("owner_id,currency,amount\nann,GEM,5\n")
    importing = database_url, "import", file, "--tenant", studio.name
    run_command(*importing)
    studio.Charge(sale=sale("old", "ann", UNIT))
    shelf.archive()
    run_command(*importing)
    studio.UpdateSettings(settings={"co_write": True})
    with psycopg.connect(database_url) as connection, connection.transaction():
        outcome = CoWriter(studio.name).post(connection, Charge("old", "ann", "GEM", 1))
    assert outcome.reason == "archived"
    assert studio.balance("ann").available_micros == 4 * UNIT


def test_a_reversal_outlives_its_transfer(studio, shelf):
    studio.top_up("ann", 100)
    server = studio.game_server("arena", {"ann": 100}, allow_transfers=True)
    server.Record(transfer=transfer("stolen", {"ann": -9, "bob": 9}))
    server.Settle(scope="arena")
    cut = now()
    period = {"start_time": {"seconds": 1}, "end_time": {"seconds": cut // 10**6 + 1}}
    assert studio.Undo(selection={"scope": "arena"} | period, note="n").part.reversal_count == 1
    for before in (cut, now()):
        shelf.archive(before)
        assert shelf.findings() == []
    assert shelf.kinds() == {"top_up": 1, "transfer_reversal": 1}
