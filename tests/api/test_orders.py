"""Sales, sessions, refunds, holds and subscriptions."""

import pytest

from fleetledger.v1 import report_pb2, types_pb2
from fleetledger.v1.types_pb2 import ORDER_STATE_EXPIRED, ORDER_STATE_HELD, ORDER_STATE_REFUNDED
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller
from ledger_core.reports.orders import receipts_of_scope
from tests.api.calls import every, figures, outlast, reasons, seconds
from tests.support.api import order, refused, sale
from tests.support.replica import eventually

KEY = order("o", "ann")


def test_a_retry_may_reorder_shares_and_keeps_the_first_metadata(shop):
    first = shop.Charge(sale=sale("o", "ann", 101, {"cy": 3_333, "bo": 6_667}, metadata={"a": "1"}))
    again = sale("o", "ann", 101, {"bo": 6_667, "cy": 3_333}, metadata={"a": "2"})
    replay = shop.Record(scope="arena", sale=again).confirmation
    assert (replay.replayed, replay.transaction_id) == (True, first.confirmation.transaction_id)
    receipt = shop.GetOrder(order=KEY).order
    assert dict(receipt.sale.metadata) == {"a": "1"}
    assert (receipt.seller_micros, receipt.platform_micros) == ([29, 60], 12)


def test_a_batch_applies_in_order_and_fails_item_by_item(shop):
    items = [("a", 600), ("", 1), ("b", 600), ("a", 600), ("a", 1), ("b", 400)]
    reply = shop.BatchCharge(requests=[{"sale": sale(name, "ann", m)} for name, m in items])
    expected = ["OK", "INVALID_REQUEST", "INSUFFICIENT_FUNDS", "OK", "KEY_CONFLICT", "OK"]
    assert reasons(reply) == expected
    assert figures(shop, "ann") == {}


def test_a_session_settles_once_and_anchors_its_head(shop):
    session_id = shop.Record(
        scope="arena", sale=sale("o", "ann", 100, "cy")
    ).confirmation.session_id
    assert (figures(shop, "ann"), figures(shop, "cy")) == (
        {"available": 900, "unsettled": -100},
        {},
    )
    with refused("NOT_FOUND"):
        shop.Record(scope="lobby", session_id=session_id, sale=sale("p", "ann", 1))
    (session,) = shop.Settle(scope="arena").sessions
    assert shop.Settle(session_id=session_id).sessions == [session]
    assert shop.GetSession(session_id=session_id).session == session
    assert shop.Settle(scope="arena").sessions == []
    assert shop.GetOrder(order=KEY).order.transaction_ids == session.transaction_ids
    net = shop.GetTransaction(transaction_id=session.transaction_ids[0]).transaction
    assert (net.session_id, net.journal_head_hash) == (session_id, session.head_hash)
    assert sorted(entry.amount_micros for entry in net.entries) == [-100, 10, 90]
    with refused("SESSION_SETTLED"):
        shop.Record(scope="arena", session_id=session_id, sale=sale("p", "ann", 1))
    retry = shop.Record(scope="arena", session_id=session_id, sale=sale("o", "ann", 100, "cy"))
    assert retry.confirmation.replayed


def test_a_replacement_server_lists_its_scopes_orders_newest_first(new_studio):
    studio = new_studio(session_max_movements=2)
    studio.top_up("ann", 100)
    server = studio.game_server("arena", {"ann": 100})
    ways = ["Record", "Charge", "Record", "Record", "Hold", "Record", "Record", "Charge"]
    for number, way in enumerate(ways):
        getattr(server, way)(sale=sale(str(number), "ann", 1))
    studio.Charge(scope="lobby", sale=sale("elsewhere", "ann", 1))
    server.Refund(refund_id="r", order=order("0", "ann"))
    for size in (1, 3, 8):
        listed = every(studio.game_server("arena").ListOrders, "orders", page_size=size)
        assert "".join(found.sale.order_id for found in listed) == "76543210"
        assert (listed[3].state, listed[7].state) == (ORDER_STATE_HELD, ORDER_STATE_REFUNDED)


@pytest.mark.parametrize("route", ["parked", "drained", "direct", "recorded"])
def test_partial_refunds_leave_everybody_where_they_began(shop, route):
    shop.UpdateSettings(settings={"accrual_split": route != "direct"})
    sell = shop.Record if route == "recorded" else shop.Charge
    sell(scope="arena", sale=sale("o", "ann", 101, {"cy": 3_333, "bo": 6_667}))
    if route == "drained":
        shop.DrainAccruals()
    for number, (micros, kept) in enumerate([(1, 28), (50, 14), (None, 0)]):
        shop.Refund(refund_id=str(number), order=KEY, amount_micros=micros)
        cy = shop.balance("cy")
        assert cy.parked_micros + cy.earned_micros - cy.debt_micros == kept
    owed = {"earned": 89, "receivable": -89} if route == "drained" else {}
    assert shop.books() == {"wallet": 1_000, "issuance": -1_000} | owed
    with refused("ALREADY_REFUNDED"):
        shop.Refund(refund_id="more", order=KEY, amount_micros=1)
    assert shop.Refund(refund_id="2", order=KEY).refunded_micros == 50


def test_a_refused_refund_leaves_the_session_open(shop):
    session_id = shop.Record(scope="arena", sale=sale("o", "ann", 100)).confirmation.session_id
    with refused("AMOUNT_EXCEEDS_ORDER"):
        shop.Refund(refund_id="r", order=KEY, amount_micros=101)
    assert shop.GetSession(session_id=session_id).session.state == types_pb2.SESSION_STATE_OPEN


def test_the_refund_window_binds_only_game_servers_and_not_their_retries(shop):
    server = shop.game_server("arena", {"ann": 100})
    server.Charge(sale=sale("o", "ann", 100))
    server.Refund(refund_id="r", order=KEY, amount_micros=1)
    for window in ({}, {"nanos": 1_000}):
        shop.UpdateSettings(settings={"refund_window": window})
        with refused("REFUND_WINDOW_CLOSED"):
            server.Refund(refund_id="late", order=KEY, amount_micros=500)
    assert server.Refund(refund_id="r", order=KEY, amount_micros=1).confirmation.replayed
    assert shop.Refund(refund_id="late", order=KEY).refunded_micros == 99


def test_a_capture_uses_the_fee_of_its_hold_and_outlives_a_freeze(shop):
    shop.Hold(sale=sale("o", "ann", 300, "cy"))
    assert figures(shop, "ann") == {"available": 700, "held": 300}
    shop.PutCurrency(currency={"code": "GEM", "fee_basis_points": 5_000})
    shop.SetFrozen(owner_id="ann", frozen=True)
    shop.Capture(order=KEY, amount_micros=100)
    assert (figures(shop, "ann"), figures(shop, "cy")) == ({"available": 900}, {"parked": 90})
    with refused("KEY_CONFLICT"):
        shop.Capture(order=KEY)
    with refused("WRONG_STATE"):
        shop.Release(order=KEY)


def test_a_hold_past_its_ttl_has_expired_even_with_no_worker(shop):
    shop.Hold(sale=sale("o", "ann", 300), ttl=seconds(1))
    outlast(1)
    with refused("HOLD_EXPIRED"):
        shop.Capture(order=KEY)
    released = shop.Release(order=KEY).confirmation
    assert (released.replayed, released.order_state) == (True, ORDER_STATE_EXPIRED)
    assert figures(shop, "ann") == {"available": 1_000}


def test_renewals_bill_once_after_downtime_refund_alone_and_end(shop, request):
    shop.Subscribe(sale=sale("o", "ann", 300, "cy"), period=seconds(1))
    shop.Subscribe(sale=sale("cancelled", "ann", 1), period=seconds(1))
    shop.CancelSubscription(order=order("cancelled", "ann"))
    with refused("KEY_CONFLICT"):
        shop.Subscribe(sale=sale("o", "ann", 300, "cy"), period=seconds(2))
    outlast(2)
    request.getfixturevalue("worker")
    lapsed = report_pb2.SUBSCRIPTION_STATE_LAPSED
    eventually(lambda: shop.GetSubscription(order=KEY).state == lapsed)
    assert shop.GetSubscription(order=KEY).renewal_count == 2
    lapse, second, first = shop.ListStatement(owner_id="ann", currency="GEM").lines[:3]
    assert (lapse.kind, lapse.amount_micros) == (report_pb2.LINE_KIND_LAPSE, 0)
    assert (first.renewal, second.renewal, second.token_id) == (1, 2, "")
    assert second.time.ToMicroseconds() - first.time.ToMicroseconds() >= 1_000_000
    shop.Refund(refund_id="r", order=order("o", "ann", renewal=1))
    assert figures(shop, "ann") == {"available": 399}
    assert shop.GetOrder(order=KEY).order.refunded_micros == 0
    cancelled = shop.GetSubscription(order=order("cancelled", "ann"))
    assert (cancelled.state, cancelled.renewal_count) == (
        report_pb2.SUBSCRIPTION_STATE_CANCELLED,
        0,
    )


def test_a_game_server_cannot_cut_an_order_into_endless_refunds(shop):
    server = shop.game_server("arena", {"ann": 1_400})
    shop.top_up("ann", 1_400)
    server.Hold(sale=sale("o", "ann", 1_400))
    server.Capture(order=KEY)
    for number in range(1_000):
        server.Refund(refund_id=str(number), order=KEY, amount_micros=1)
    with refused("WRONG_STATE"):
        server.Refund(refund_id="more", order=KEY, amount_micros=1)
    assert server.Refund(refund_id="99", order=KEY, amount_micros=1).confirmation.replayed
    shop.Refund(refund_id="support", order=KEY, amount_micros=1)
    assert server.Refund(refund_id="rest", order=KEY).refunded_micros == 399
    receipt = server.GetOrder(order=KEY).order
    assert (receipt.paid_micros, receipt.refunded_micros) == (1_400, 1_400)
    assert len(set(receipt.transaction_ids)) == 1_004


def test_a_page_of_orders_leaves_room_for_their_transaction_ids(shop, ledger, monkeypatch):
    for order_id in "abc":
        shop.Charge(scope="arena", sale=sale(order_id, "ann", 100))
    for number in range(40):
        shop.Refund(refund_id=str(number), order=order("b", "ann"), amount_micros=1)
    monkeypatch.setattr("ledger_core.reports.paging.MAX_PAGE_BYTES", 600)
    tenant, token, listed = Context(ledger, Caller(shop.tenant_id)), "", []
    for _ in range(3):
        receipts, token = receipts_of_scope(tenant, "arena", page_token=token)
        listed.append([(r.order.line.reference_id, len(r.transaction_ids)) for r in receipts])
    assert (listed, token) == ([[("c", 1)], [("b", 41)], [("a", 1)]], "")
