"""What sellers are owed: waiting, debt, payouts and their statement."""

import pytest

from fleetledger.v1.report_pb2 import EarningsKind
from tests.api.calls import every, figures, pages, payout, seconds
from tests.support.api import order, refused, sale
from tests.support.replica import eventually

ROUTES = ["drained", "direct", "settled"]


def earn(shop, order_id, micros, route, seller="cy"):
    shop.UpdateSettings(settings={"accrual_split": route != "direct"})
    sell = shop.Record if route == "settled" else shop.Charge
    sell(scope="arena", sale=sale(order_id, "ann", micros, seller))
    shop.Settle(scope="arena")
    shop.DrainAccruals()


def set_wait(shop, count):
    shop.PutCurrency(currency={"code": "GEM", "earnings_wait": seconds(count)})


@pytest.mark.parametrize("route", ROUTES)
def test_only_the_unrefunded_part_of_a_later_share_waits(shop, route):
    earn(shop, "old", 100, route)
    set_wait(shop, 3_600)
    earn(shop, "new", 200, route)
    assert figures(shop, "cy") == {"earned": 270, "payable": 90}
    for number, micros in enumerate((50, 150)):
        shop.Refund(refund_id=str(number), order=order("new", "ann"), amount_micros=micros)
        assert shop.balance("cy").payable_micros == 90
    with refused("INSUFFICIENT_FUNDS"):
        shop.Payout(**payout("p", "cy", 91))
    shop.Payout(**payout("p", "cy", 90))


@pytest.mark.parametrize("route", ROUTES)
def test_later_earnings_repay_debt_first_and_still_wait(shop, route):
    earn(shop, "refunded", 100, route)
    shop.Payout(**payout("p", "cy", 90))
    shop.Refund(refund_id="r", order=order("refunded", "ann"))
    assert figures(shop, "cy") == {"debt": 90}
    set_wait(shop, 3_600)
    earn(shop, "later", 300, route)
    assert figures(shop, "cy") == {"earned": 180}
    shop.ReversePayout(payout_id="p")
    assert figures(shop, "cy") == {"earned": 270}


def test_a_share_becomes_payable_after_its_wait(shop):
    set_wait(shop, 1)
    earn(shop, "o", 100, "drained")
    eventually(lambda: shop.balance("cy").payable_micros == 90)
    set_wait(shop, 3_600)
    shop.Payout(**payout("p", "cy", 90))
    shop.ReversePayout(payout_id="p")
    assert shop.Payout(**payout("q", "cy", 90, "WALLET")).confirmation.available_micros == 90
    with refused("WRONG_STATE"):
        shop.ReversePayout(payout_id="q")


def test_a_chargeback_blocks_no_settlement_and_comes_off_payable_until_reversed(shop):
    receipt = shop.top_up("cy", 50)
    shop.Record(scope="lobby", sale=sale("spent", "cy", 50))
    earn(shop, "o", 100, "direct")
    with refused("WRONG_STATE"):
        shop.ReverseChargeback(top_up_id=receipt)
    shop.Chargeback(top_up_id=receipt, note="fraud")
    shop.Settle(scope="lobby")
    assert figures(shop, "cy") == {"available": -50, "earned": 90, "payable": 40}
    assert not shop.ReverseChargeback(top_up_id=receipt).confirmation.replayed
    assert shop.ReverseChargeback(top_up_id=receipt).confirmation.replayed
    assert shop.Chargeback(top_up_id=receipt).confirmation.replayed
    assert figures(shop, "cy") == {"earned": 90, "payable": 90}


def test_payable_lists_only_those_whom_a_payout_would_pay(new_studio):
    shop = new_studio(step=10)
    shop.top_up("ann", 1_000)
    for seller, micros in {"a": 100, "b": 10, "c": 100, "d": 20, "e": 200}.items():
        earn(shop, seller, micros, "direct", seller)
    shop.SetFrozen(owner_id="c", frozen=True)
    for minimum, expected in {0: "ade", 11: "ae", 90: "ae", 91: "e", 2**63 - 1: ""}.items():
        asked = {"currency": "GEM", "minimum_micros": minimum, "page_size": 1}
        assert "".join(b.owner_id for b in every(shop.ListPayable, "balances", **asked)) == expected


@pytest.mark.parametrize("page_size", [1, 2, 100])
def test_a_sellers_statement_follows_each_share(shop, page_size):
    for route in ROUTES:
        earn(shop, route, 100, route)
    shop.Refund(refund_id="r", order=order("direct", "ann"), amount_micros=10)
    shop.Payout(**payout("p", "cy", 7))
    shop.ReversePayout(payout_id="p")
    shop.Charge(sale=sale("parked", "ann", 100, "cy"))
    shop.Refund(refund_id="r", order=order("parked", "ann"), amount_micros=50)
    shop.Record(scope="arena", sale=sale("unsettled", "ann", 100, "cy"))
    lines = every(shop.ListEarnings, "lines", owner_id="cy", currency="GEM", page_size=page_size)
    assert [
        (
            EarningsKind.Name(line.kind).removeprefix("EARNINGS_KIND_"),
            line.amount_micros,
            line.order.order_id or line.payout_id,
            bool(line.transaction_id),
        )
        for line in lines
    ] == [
        ("PARKED", 45, "parked", False),
        ("PAYOUT_REVERSAL", 7, "p", True),
        ("PAYOUT", -7, "p", True),
        ("REFUND", -9, "direct", True),
        ("SETTLED", 90, "settled", True),
        ("DIRECT", 90, "direct", True),
        ("DRAINED", 90, "drained", True),
    ]


@pytest.mark.parametrize("page_size", [1, 2, 5])
def test_pages_of_parked_shares_end_within_and_between_their_rows(shop, page_size):
    for names in ("abc", "d", "ef", "g", "hij"):
        shop.BatchCharge(requests=[{"sale": sale(name, "ann", 10, "cy")} for name in names])
    for name in "dei":
        shop.Refund(refund_id="r", order=order(name, "ann"))
    lines = every(shop.ListEarnings, "lines", owner_id="cy", currency="GEM", page_size=page_size)
    assert "".join(line.order.order_id for line in lines) == "jhgfcba"


@pytest.mark.parametrize("pages_before", [1, 2, 3])
def test_a_drain_between_pages_repeats_and_skips_no_share(shop, pages_before):
    earn(shop, "0", 10, "drained")
    shop.BatchCharge(requests=[{"sale": sale(name, "ann", 10, "cy")} for name in "123456"])
    listed = []
    asked = {"owner_id": "cy", "currency": "GEM", "page_size": 2}
    for number, page in enumerate(pages(shop.ListEarnings, "lines", **asked), 1):
        listed += [line.order.order_id for line in page]
        if number == pages_before:
            shop.DrainAccruals()
    assert "".join(listed) == "6543210"


def test_capacity_reports_each_backlog_until_it_is_cleared(shop):
    shop.Charge(sale=sale("o", "ann", 100, {"cy": 5_000, "bo": 5_000}))
    shop.Record(scope="arena", sale=sale("p", "ann", 70))
    assert shop.GetCapacity().advisories == []
    shop.UpdateSettings(settings={"backlog_advisory_age": {"nanos": 1_000}})
    found = shop.GetCapacity()
    assert (found.accruals.count, dict(found.accruals.amount_micros)) == (2, {"GEM": "90"})
    assert (found.sessions.count, dict(found.sessions.amount_micros)) == (1, {"GEM": "70"})
    assert len(found.advisories) == 2
    assert shop.DrainAccruals().posting_count == 2
    shop.Settle(scope="arena")
    found = shop.GetCapacity()
    assert (found.accruals.count, found.sessions.count, found.advisories) == (0, 0, [])
