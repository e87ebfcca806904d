"""A missing value never takes the destructive meaning, and an answer is never silently wrong."""

from decimal import Decimal

import psycopg
import pytest

from fleetledger.v1 import backend_pb2, types_pb2
from ledger_core import CoWriter, Leg, Refund, Transfer
from tests.api.calls import outlast, payout, seconds
from tests.support.api import order, refused, sale, transfer


@pytest.mark.parametrize("call", ["PostTransfer", "Record"])
def test_a_leg_without_an_owner_does_not_pay_the_platform(shop, call):
    gift = transfer("gift", {"ann": -10, "bob": 10})
    del gift["legs"][1]["owner_id"]
    with refused("INVALID_REQUEST", r"legs\[1\].owner_id is required"):
        getattr(shop, call)(transfer=gift, **({"scope": "arena"} if call == "Record" else {}))
    assert shop.balance("ann").available_micros == 1_000


NOBODYS = [Leg("ann", "GEM", Decimal("-0.00001")), Leg(None, "GEM", Decimal("0.00001"))]


@pytest.mark.parametrize("posting", [Transfer("gift", NOBODYS), Refund("r", "ann", "hat", None)])
def test_a_co_write_with_none_for_an_owner_or_amount_is_skipped(shop, database_url, posting):
    shop.Charge(sale=sale("hat", "ann", 100))
    shop.UpdateSettings(settings={"co_write": True})
    with psycopg.connect(database_url) as connection:
        skipped = CoWriter(shop.name).post(connection, posting)
    assert (skipped.reason, shop.balance("ann").available_micros) == ("malformed", 900)


def test_set_frozen_without_the_flag_does_not_unfreeze(shop):
    shop.SetFrozen(owner_id="ann", frozen=True)
    with refused("INVALID_REQUEST", "frozen is required"):
        shop.SetFrozen(owner_id="ann", note="stolen card")
    assert shop.balance("ann").frozen


def test_refusals_give_the_figures_and_the_leg(shop):
    server = shop.game_server("arena", {"ann": 300})
    server.Record(sale=sale("hat", "ann", 100))
    with refused("ALLOWANCE_EXCEEDED", "250 micros is more than the 200 that"):
        server.Record(sale=sale("cape", "ann", 250))
    with refused("INSUFFICIENT_FUNDS", r"legs\[1\]: 1,200 micros is more than the 900 that"):
        shop.PostTransfer(transfer=transfer("gift", {"bob": 1_200, "ann": -1_200}))


@pytest.mark.parametrize("way", ["Charge", "Record"])
def test_a_host_cannot_refund_what_its_friend_was_paid_out(shop, way):
    host = shop.game_server("arena", {"ann": 1_000})
    getattr(host, way)(sale=sale("air", "ann", 1_000, "friend"))
    host.Settle(), shop.DrainAccruals()
    shop.Payout(**payout("march", "friend", 810))
    refund = {"refund_id": "r", "order": order("air", "ann")}
    with refused("WRONG_STATE", "'friend' has been paid out"):
        host.Refund(**refund, amount_micros=101)
    # The 90 that are left cover this much.
    host.Refund(**refund, amount_micros=100)
    assert shop.Refund(**refund | {"refund_id": "rest"}).refunded_micros == 900


def test_a_replayed_payout_says_that_it_was_reversed(shop):
    shop.Charge(sale=sale("hat", "ann", 1_000, "maker"))
    shop.DrainAccruals()
    assert shop.Payout(**payout("march", "maker", 900)).state == backend_pb2.PAYOUT_STATE_PAID
    shop.ReversePayout(payout_id="march")
    again = shop.Payout(**payout("march", "maker", 900))
    assert (again.confirmation.replayed, again.state) == (True, backend_pb2.PAYOUT_STATE_REVERSED)


def test_a_subscription_that_is_over_does_not_replay_as_paid(shop):
    def state(order_id, period):
        request = {"sale": sale(order_id, "ann", 10), "period": seconds(period)}
        shop.Subscribe(**request)
        shop.CancelSubscription(order=order(order_id, "ann"))
        return lambda: shop.Subscribe(**request).confirmation.order_state

    brief, lasting = state("brief", 1), state("lasting", 3_600)
    outlast(1)
    assert (brief(), lasting()) == (types_pb2.ORDER_STATE_EXPIRED, types_pb2.ORDER_STATE_PAID)
