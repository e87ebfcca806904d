"""Calls that meet on two replicas. Each test asserts what must hold whoever wins."""

import time
from functools import partial

import pytest

from fleetledger.v1.types_pb2 import ORDER_STATE_EXPIRED, ORDER_STATE_PAID
from ledger_core.jobs import settlement
from tests.api.calls import figures, grant, payout, seconds, top_up
from tests.support.api import Refused, at_once, order, sale

ROUNDS = range(12)


@pytest.fixture
def both(shop, second_replica):
    return shop, shop.through(second_replica)


def winners(replies):
    return [r for r in replies if not isinstance(r, Refused) and not r.confirmation.replayed]


def test_refund_against_drain(both):
    here, there = both
    for number in ROUNDS:
        seller, key = f"seller-{number}", order(str(number), "ann")
        here.Charge(sale=sale(str(number), "ann", 100, seller))
        refunds = [partial(api.Refund, refund_id=str(id(api)), order=key) for api in both]
        *replies, drained = at_once([*refunds, there.DrainAccruals])
        assert len(winners(replies)) == 1
        assert drained.failed_seller_ids == []
        assert figures(here, seller) == (
            {"earned": 90, "debt": 90} if drained.posting_count else {}
        )
    assert figures(here, "ann") == {"available": 1_000}
    assert not {"settlement_accrual", "revenue"} & here.books().keys()


def test_refund_against_settle(both):
    here, there = both
    for number in ROUNDS:
        here.Record(scope="arena", sale=sale(str(number), "ann", 100, "cy"))
        refund = partial(here.Refund, refund_id="r", order=order(str(number), "ann"))
        settles = [partial(api.Settle, scope="arena") for api in both]
        assert at_once([refund, *settles])[0].refunded_micros == 100
    assert there.books() == {"wallet": 1_000, "issuance": -1_000}


def test_capture_against_release(both):
    here, there = both
    for number in ROUNDS:
        key = order(str(number), "ann")
        here.Hold(sale=sale(str(number), "ann", 10))
        replies = at_once([partial(here.Capture, order=key), partial(there.Release, order=key)])
        assert len(winners(replies)) == 1
    assert "held" not in here.books()


def test_capture_against_expiry(shop, worker):
    def capture(number):
        shop.Hold(sale=sale(str(number), "ann", 10), ttl=seconds(1))
        time.sleep(0.9 + number * 0.01)
        return shop.Capture(order=order(str(number), "ann"))

    replies = at_once([partial(capture, number) for number in range(20)])
    for number, reply in enumerate(replies):
        key = order(str(number), "ann")
        if isinstance(reply, Refused):
            assert reply.reason == "HOLD_EXPIRED"
            assert shop.Release(order=key).confirmation.order_state == ORDER_STATE_EXPIRED
        else:
            assert shop.GetOrder(order=key).order.state == ORDER_STATE_PAID
    assert figures(shop, "ann") == {"available": 1_000 - 10 * len(winners(replies))}


def test_first_time_owners_from_two_replicas(both):
    for number in ROUNDS:
        owner = f"owner-{number}"
        calls = [partial(api.TopUp, **top_up(owner + n, owner, 5)) for api in both for n in "ab"]
        *replies, _ = at_once([*calls, partial(both[1].SetFrozen, owner_id=owner, frozen=True)])
        assert len(winners(replies)) == 2
        balance = both[0].balance(owner)
        assert (balance.available_micros, balance.frozen) == (10, True)


def test_first_time_scopes_from_two_replicas(both):
    both[0].top_up("bob", 100)
    for number in ROUNDS:
        scope = f"scope-{number}"
        calls = [
            partial(api.Record, scope=scope, sale=sale(scope, buyer, 1))
            for api, buyer in zip(both, ("ann", "bob"), strict=True)
        ]
        allow = partial(both[1].GrantAllowances, allowances=[grant("ann", 1, scope=scope)])
        one, two = (reply.confirmation for reply in at_once([*calls, allow])[:2])
        assert (one.session_id, {one.sequence, two.sequence}) == (two.session_id, {1, 2})


def test_one_id_for_two_owners_has_one_winner(both):
    for number in ROUNDS:
        calls = [partial(api.TopUp, **top_up(str(number), str(id(api)), 5)) for api in both]
        assert [r.reason for r in at_once(calls) if isinstance(r, Refused)] == ["KEY_CONFLICT"]


def test_a_wallet_and_earnings_are_each_spent_once(both):
    spends = [
        partial(getattr(api, way), scope=way, sale=sale(f"{way}{id(api)}", "ann", 400, "cy"))
        for api in both
        for way in ("Record", "Charge")
    ]
    assert len(winners(at_once(spends))) == 2
    both[0].Settle(scope="Record")
    both[0].DrainAccruals()
    payouts = [partial(api.Payout, **payout(str(id(api)), "cy", 720)) for api in both]
    assert len(winners(at_once(payouts))) == 1


def test_a_sale_that_arrives_while_its_session_is_being_netted_is_settled_too(shop, ledger):
    shop.Record(scope="arena", sale=sale("early", "ann", 100, "cy"))
    context = ledger.tenant(shop.name)
    (stale,) = settlement.unsettled_sessions(context, "arena")
    shop.Record(scope="arena", sale=sale("late", "ann", 200, "cy"))
    session, transaction_ids = settlement.settle(context, stale)
    assert (session.state, session.movement_count, len(transaction_ids)) == ("settled", 2, 1)
    assert figures(shop, "cy") == {"earned": 270, "payable": 270}
    assert settlement.settle(context, stale) == (session, transaction_ids)
