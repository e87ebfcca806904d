"""ListPayouts."""

import pytest

from fleetledger.v1.backend_pb2 import PAYOUT_STATE_PAID, PAYOUT_STATE_REVERSED
from ledger_core.reports import payouts
from tests.api.calls import Counting, every, payout, seconds, top_up
from tests.support.api import refused, sale


@pytest.fixture
def seller(shop):
    """A studio where cy could be paid 900 micros."""
    shop.Record(scope="arena", sale=sale("o", "ann", 1_000, "cy"))
    shop.Settle(scope="arena")
    return shop


def listed(studio, currency="GEM", **request):
    return every(studio.ListPayouts, "payouts", currency=currency, **request)


def test_external_payouts_are_listed_in_order_with_their_state_now(seller, new_studio):
    seller.PutCurrency(currency={"code": "ORE"})
    seller.top_up("ann", 5, "ORE")
    seller.Record(scope="arena", sale=sale("ore", "ann", 5, "cy", currency="ORE"))
    seller.Settle(scope="arena")
    first = seller.Payout(**payout("a", "cy", 1)).confirmation
    seller.Payout(**payout("to-wallet", "cy", 9, "WALLET"))
    seller.Payout(**payout("ore", "cy", 5) | {"currency": "ORE"})
    for micros, name in enumerate("bcd", 2):
        seller.Payout(**payout(name, "cy", micros))
    seller.ReversePayout(payout_id="b")

    found = listed(seller, page_size=1)
    assert [(p.payout_id, p.owner_id, p.currency, p.amount_micros, p.state) for p in found] == [
        ("a", "cy", "GEM", 1, PAYOUT_STATE_PAID),
        ("b", "cy", "GEM", 2, PAYOUT_STATE_REVERSED),
        ("c", "cy", "GEM", 3, PAYOUT_STATE_PAID),
        ("d", "cy", "GEM", 4, PAYOUT_STATE_PAID),
    ]
    assert found[0].transaction_id == first.transaction_id
    assert listed(seller, start_time=found[1].time, end_time=found[3].time) == found[1:3]
    assert listed(seller, end_time=seconds(2**33)) == found
    assert [each.payout_id for each in listed(seller, "ORE")] == ["ore"]
    assert listed(new_studio()) == []
    with refused("UNKNOWN_CURRENCY"):
        listed(seller, "NOPE")


def test_a_page_reads_neither_other_payouts_nor_what_lies_between(seller, ledger):
    for number in range(60):
        seller.Payout(**payout(f"p{number}", "cy", 1))
        if number % 10 == 0:
            seller.BatchTopUp(requests=[top_up(f"{number}-{n}", "bob", 1) for n in range(200)])
    context = ledger.tenant(seller.name)
    token = payouts.external(context, "GEM", page_size=28).next_token
    counting = Counting(context, "transactions", "external_payouts")
    page = payouts.external(counting, "GEM", page_size=5, page_token=token)
    assert [each.payout_id for each in page.items] == [f"p{n}" for n in range(28, 33)]
    assert 0 < counting.rows_read < 40
