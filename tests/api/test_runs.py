"""Sales are written in runs, and leave what they would have left one by one."""

import random

import pytest

from ledger_core.rules import books
from ledger_core.rules.purchases import RecordSales
from tests.api.calls import events
from tests.api.store import SKIN, buying, changes, offer, owned, potions, put
from tests.api.test_batches import BUYERS
from tests.api.test_lots import usd
from tests.faults.tools import new_tenant, top_up
from tests.support.api import Refused, sale, transfer
from tests.support.sales import sale_of


def stocked(studio):
    put(studio, offer("potions", potions(2)), offer("skin", SKIN))
    studio.PutCurrency(currency={"code": "GOLD"})
    for buyer in BUYERS:
        studio.top_up(buyer, 9_000, "GOLD")
        # More lots than a commit reads without choosing.
        for n in range(7):
            lot = {"amount_micros": 550, "price": usd(7 + n)}
            studio.TopUp(top_up_id=f"{buyer}{n}", owner_id=buyer, currency="GEM", **lot)
    return events(studio)[1]


def mixed_sales(method):
    pick, found = random.Random(1).choice, []
    for n in range(110):
        buyer = pick(BUYERS)
        kinds = [
            sale(f"o{n}", buyer, 30, pick(["cy", *{"ann"} - {buyer}])),
            sale(f"o{n}", buyer, 30, "cy", currency="GOLD"),
            sale(f"o{n}", buyer, 30, metadata={"level": pick("12")}),
            buying(f"o{n}", "potions", buyer, pick([0, 2]), recipient_id=pick(["", "dee"])),
        ]
        found.append({"scope": "arena", "sale": pick(kinds)})
    # After runs of full length: a refusal, a repeat, a conflict and a transfer.
    found[80:80] = [{"scope": "arena", "sale": buying(name, "skin")} for name in "aba"]
    found.insert(90, {"scope": "arena", "sale": found[89]["sale"] | {"amount_micros": 1}})
    if method == "Record":
        found.insert(100, {"scope": "arena", "transfer": transfer("t", {"cy": 1, "ann": -1})})
    return found


def told(confirmation):
    place = bool(confirmation.session_id), bool(confirmation.transaction_id), confirmation.sequence
    return *place, confirmation.replayed, confirmation.available_micros, confirmation.order_state


def left_behind(studio, cursor):
    lines = [
        (
            (line.owner_id, line.reference_id, line.currency, line.amount_micros),
            (dict(line.metadata), changes(line.items), len(line.lots)),
        )
        for line in events(studio, cursor)[0]
    ]
    return lines, [owned(studio, owner) for owner in (*BUYERS, "dee")], studio.books()


@pytest.mark.parametrize(
    ("method", "parks"), [("Record", True), ("Charge", True), ("Charge", False)]
)
def test_offers_lots_and_metadata_in_one_batch_end_as_they_do_singly(new_studio, method, parks):
    """The file's `verify` checks the chains, the sessions' sums and the items' history."""
    # The feed keeps the order of sales only within a shard.
    settings = {"shards": 1, "session_max_movements": 60, "session_max_age": {"seconds": 600}}
    together, apart = (new_studio(**settings, accrual_split=parks) for _ in "ab")
    cursors, singly = (stocked(together), stocked(apart)), []
    results = getattr(together, f"Batch{method}")(requests=mixed_sales(method)).results
    for item in mixed_sales(method):
        try:
            singly.append(told(getattr(apart, method)(**item).confirmation))
        except Refused as refusal:
            singly.append(refusal.message)

    assert [
        told(each.confirmation) if each.HasField("confirmation") else each.refusal.message
        for each in results
    ] == singly
    assert 2 <= len([each for each in singly if isinstance(each, str)]) < 10
    assert left_behind(together, cursors[0]) == left_behind(apart, cursors[1])


def test_a_session_is_sealed_by_the_very_sale_that_takes_it_past_its_size(ledger, monkeypatch):
    monkeypatch.setattr(books, "MAX_SESSION_BYTES", 100_000)
    tenant = new_tenant(ledger)
    top_up(tenant, "ann", 1_000)
    sales = [sale_of(f"o{n:03}", "ann", "GEM", 1, metadata={"k": "v" * 2_000}) for n in range(60)]

    def sequences(scope, *groups):
        operations = [RecordSales(tenant.caller, scope, list(group)) for group in groups]
        return [each.sequence for outcomes in tenant.run_all(operations) for each in outcomes]

    singly = sequences("one", *zip(sales))
    for each in sales:
        each.order_id = each.order_id.upper()
    assert sequences("all", sales) == singly
    assert singly.count(1) == 2
