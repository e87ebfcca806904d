"""Sales of offers, by every call that sells."""

import time
from dataclasses import replace
from functools import partial

import psycopg
import pytest

from fleetledger.v1 import types_pb2
from ledger_core import Charge, CoWriter, Posted
from ledger_core.commit.queue import Request
from ledger_core.commit.write import Batch, write
from ledger_core.jobs import follow_ups
from ledger_core.postgres.database import Mode
from ledger_core.reports import store
from ledger_core.rules.actions import Logged
from ledger_core.rules.holds import Capture, Release
from ledger_core.rules.needs import Features
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.purchases import Charges
from ledger_core.rules.refunds import Refund
from tests.api.calls import Counting, every, figures, outcome, reasons, seconds
from tests.api.store import DAY, SKIN, buying, days, offer, owned, potions, put, stock_left
from tests.audit.tampering import superuser
from tests.support.api import Refused, at_once, order, refused, sale, transfer
from tests.support.sales import sale_of


def batch(call, item):
    (result,) = call(requests=[{"scope": "arena", "sale": item}]).results
    return result.confirmation


def held(studio, item):
    replayed = studio.Hold(sale=item).confirmation.replayed
    assert replayed or owned(studio, "bob") == {}
    return studio.Capture(order=order("o", "ann")).confirmation


WAYS = {
    "Record": lambda studio, item: studio.Record(scope="arena", sale=item).confirmation,
    "Charge": lambda studio, item: studio.Charge(sale=item).confirmation,
    "BatchRecord": lambda studio, item: batch(studio.BatchRecord, item),
    "BatchCharge": lambda studio, item: batch(studio.BatchCharge, item),
    "Hold": held,
    "Subscribe": lambda studio, item: studio.Subscribe(sale=item, months=1).confirmation,
}


@pytest.mark.parametrize("accrual_split", [True, False])
@pytest.mark.parametrize("way", WAYS)
def test_the_offer_decides_sellers_fee_and_items(new_studio, way, accrual_split):
    studio = new_studio(accrual_split=accrual_split)
    studio.top_up("ann", 1_000)
    put(studio, offer("kit", potions(5), days(1), fee_basis_points=2_500, stock=10))
    gift = buying("o", "kit", quantity=3, recipient_id="bob")
    assert not WAYS[way](studio, gift).replayed
    put(studio, offer("kit", price_micros=7, withdrawn=True, stock=10))
    assert WAYS[way](studio, gift).replayed

    receipt = studio.GetOrder(order=order("o", "ann")).order
    assert (receipt.platform_micros, receipt.seller_micros) == (75, [225])
    assert (receipt.sale.quantity, receipt.sale.recipient_id) == (3, "bob")
    assert (owned(studio), owned(studio, "bob")) == ({}, {"pass": 1, "potion": 15})
    assert (studio.balance("ann").available_micros, stock_left(studio, "kit")) == (700, 7)

    studio.Refund(refund_id="part", order=order("o", "ann"), amount_micros=299)
    assert (owned(studio, "bob")["potion"], stock_left(studio, "kit")) == (15, 7)
    studio.Refund(refund_id="rest", order=order("o", "ann"))
    assert (owned(studio, "bob"), stock_left(studio, "kit"), figures(studio, "cy")) == ({}, 10, {})


def test_a_co_written_charge_is_a_sale_of_the_offer(new_studio, database_url):
    studio = new_studio(co_write=True, accrual_split=False)
    studio.top_up("ann", 1_000)
    put(studio, offer("kit", potions(5), stock=9, per_buyer_limit=2))
    more = {"sku": "kit", "quantity": 2, "recipient_id": "bob", "fee_basis_points": 5_000}
    writer, charge = CoWriter(studio.name), Charge("o", "ann", "GEM", "0.0002", **more)
    with psycopg.connect(database_url) as connection:
        assert [writer.post(connection, charge) for _ in "12"] == [Posted(False), Posted(True)]
        wrong = writer.post(connection, Charge("p", "ann", "GEM", "0.0001", sku="kit"))
        inexact = writer.post(connection, replace(charge, quantity=2.0))
    assert inexact.reason == "malformed"
    assert (wrong.reason, "one buyer may have 2" in wrong.detail) == ("refused", True)
    assert (owned(studio, "bob"), studio.balance("cy").earned_micros) == ({"potion": 10}, 100)


def test_the_lowest_reason_is_given(shop):
    terms = {"stock": 1, "per_buyer_limit": 1}
    put(shop, offer("hat", SKIN, **terms))
    shop.Charge(sale=buying("first", "hat"))
    put(shop, offer("hat", SKIN, **terms, withdrawn=True))
    shop.SetFrozen(owner_id="ann", frozen=True)
    shop.SetSpendingLimit(owner_id="ann", currency="GEM", limit={"period": "PERIOD_DAY"})
    shop.PostTransfer(transfer=transfer("t", {"ann": -900, "bob": 900}))
    server, item = shop.game_server("arena"), buying("first", "hat", amount_micros=99)
    cures = {
        "NO_ALLOWANCE": lambda: shop.game_server("arena", {"ann": 1}),
        "KEY_CONFLICT": lambda: item.update(order_id="second"),
        "NOT_FOR_SALE": lambda: put(shop, offer("hat", SKIN, **terms)),
        "WRONG_PRICE": lambda: item.update(amount_micros=100),
        "ALREADY_OWNED": lambda: item.update(recipient_id="bob"),
        "PURCHASE_LIMIT": lambda: put(shop, offer("hat", SKIN, stock=1)),
        "SOLD_OUT": lambda: put(shop, offer("hat", SKIN)),
        "FROZEN": lambda: shop.SetFrozen(owner_id="ann", frozen=False),
        "ALLOWANCE_EXCEEDED": lambda: shop.game_server("arena", {"ann": 100}),
        "SPENDING_LIMIT": lambda: shop.SetSpendingLimit(
            owner_id="ann", currency="GEM", remove=True
        ),
        "INSUFFICIENT_FUNDS": lambda: shop.top_up("ann", 100),
        "OK": lambda: None,
    }
    for reason, cure in cures.items():
        assert outcome(server.Record, sale=item) == reason
        cure()


def test_an_offer_is_sold_only_in_its_times_and_scopes(shop):
    now = int(time.time())
    put(
        shop,
        offer("early", start_time=seconds(now + DAY)),
        offer("ended", end_time=seconds(now - 1)),
        offer("gone", withdrawn=True),
        offer("here", scope_prefix="ar", start_time=seconds(now - 1), end_time=seconds(now + DAY)),
        offer("plain"),
        offer("whole", scope_prefix="arena"),
        offer("yonder", scope_prefix="arena-2"),
    )
    server = shop.game_server("arena", {"ann": 1_000})
    skus = [each.offer.sku for each in every(shop.ListOffers, "listings", page_size=2)]
    sold = [sku for sku in skus if outcome(server.Charge, sale=buying(sku, sku)) == "OK"]
    listed = [each.offer.sku for each in every(server.ListOffers, "listings", page_size=1)]
    assert (len(skus), sold, listed) == (7, ["here", "plain", "whole"], sold)
    assert [each.offer.sku for each in server.ListOffers(sku_prefix="p").listings] == ["plain"]
    assert outcome(shop.Charge, scope="arena", sale=buying("o", "yonder")) == "OK"
    assert outcome(shop.Charge, sale=buying("o", "plain", "cy")) == "NOT_FOR_SALE"


def test_a_host_that_may_sell_only_offers_chooses_no_price_and_no_seller(shop):
    put(shop, offer("hat", SKIN), offer("flask", potions(1)))
    shop.PutCurrency(currency={"code": "ORE", "step_micros": 1})
    server = shop.game_server("arena", {"ann": 1_000}, offers_only=True, allow_transfers=True)
    shop.top_up("bob", 5)
    shop.Charge(sale=sale("backend-only", "bob", 5))
    mine = [{"seller_id": "eve", "basis_points": 10_000}]
    attempts = [
        ("NOT_FOR_SALE", sale("o", "ann", 100, "eve")),
        ("NOT_FOR_SALE", buying("o", "unknown")),
        ("WRONG_PRICE", buying("o", "hat", amount_micros=1)),
        ("WRONG_PRICE", buying("o", "hat", shares=mine)),
        ("WRONG_PRICE", buying("o", "flask", quantity=2, amount_micros=100)),
        ("FORBIDDEN", buying("o", "hat", fee_basis_points=0)),
        ("FORBIDDEN", buying("o", "hat", platform="pc")),
        ("INVALID_REQUEST", buying("o", "hat", quantity=2)),
        ("INVALID_REQUEST", buying("o", "flask", quantity=1_001)),
        # The answer is the same whether or not a stranger has an order of that id.
        ("INVALID_REQUEST", buying("backend-only", "unknown", "bob", quantity=2)),
        ("INVALID_REQUEST", buying("no-such-order", "unknown", "bob", quantity=2)),
    ]
    for call in (server.Record, server.Charge, server.Hold):
        assert [outcome(call, sale=item) for _, item in attempts] == [a[0] for a in attempts]
    assert outcome(server.Record, transfer=transfer("t", {"ann": -1, "eve": 1})) == "NO_ALLOWANCE"
    assert outcome(server.ListEntitlements, owner_id="bob") == "NO_ALLOWANCE"
    assert outcome(shop.Charge, sale=buying("o", "hat", currency="ORE")) == "WRONG_PRICE"
    assert (shop.balance("ann").available_micros, owned(server)) == (1_000, {})


def test_a_game_server_refunds_an_offer_whole_and_unused(shop):
    put(shop, offer("flask", potions(5)))
    server, key = shop.game_server("arena", {"ann": 1_000}), order("o", "ann")
    server.Record(sale=buying("o", "flask", recipient_id="bob"))
    assert outcome(server.Refund, refund_id="r", order=key, amount_micros=99) == "WRONG_STATE"
    shop.Consume(consume_id="c", owner_id="bob", item_id="potion", count=2)
    with refused("NOT_ENOUGH_ITEMS") as raised:
        server.Refund(refund_id="r", order=key)
    assert "3" not in raised.value.message
    shop.Refund(refund_id="r", order=key)
    assert (owned(shop, "bob"), shop.balance("ann").available_micros) == ({}, 1_000)


def test_a_hold_reserves_and_is_captured_whole_unless_the_item_was_got_meanwhile(shop):
    put(shop, offer("hat", SKIN, stock=2, per_buyer_limit=1))
    key = order("o", "ann")
    shop.Hold(sale=buying("o", "hat"))
    assert stock_left(shop, "hat") == 1
    assert outcome(shop.Charge, sale=buying("p", "hat")) == "PURCHASE_LIMIT"
    assert outcome(shop.Capture, order=key, amount_micros=99) == "WRONG_PRICE"
    shop.GrantItems(grant_id="g", owner_id="ann", grants=[SKIN])
    assert outcome(shop.Capture, order=key) == "ALREADY_OWNED"
    shop.Release(order=key)
    assert (stock_left(shop, "hat"), owned(shop)) == (2, {"skin": 1})
    assert outcome(shop.Charge, sale=buying("p", "hat", recipient_id="bob")) == "OK"


def test_sales_count_from_when_the_offer_first_had_a_stock_or_a_limit(shop):
    def buy(count):
        requests = [{"sale": buying(next(order_ids), "hat")} for _ in range(count)]
        return reasons(shop.BatchCharge(requests=requests))

    order_ids = iter("abcdefghijk")
    put(shop, offer("hat"))
    assert buy(1) == ["OK"]
    put(shop, offer("hat", stock=2, per_buyer_limit=4))
    shop.Refund(refund_id="r", order=order("a", "ann"))
    assert buy(3) == ["OK", "OK", "SOLD_OUT"]
    put(shop, offer("hat"))
    assert buy(1) == ["OK"]
    assert not shop.ListOffers().listings[0].HasField("stock_left")
    put(shop, offer("hat", stock=1))
    assert stock_left(shop, "hat") == 0
    put(shop, offer("hat", stock=9, per_buyer_limit=4))
    assert (buy(2), stock_left(shop, "hat")) == (["OK", "PURCHASE_LIMIT"], 5)


def test_replicas_sell_exactly_the_stock_while_it_changes(studio, second_replica):
    buyers = [f"buyer-{n}" for n in range(40)]
    for buyer in buyers:
        studio.top_up(buyer, 200)
    ends = [studio, studio.through(second_replica)]

    def race(order_id, *changes):
        calls = [
            partial(ends[n % 2].Charge, sale=buying(order_id, "rare", buyer))
            for n, buyer in enumerate(buyers)
        ]
        for place, terms in enumerate(changes, 1):
            calls.insert(10 * place, partial(put, studio, offer("rare", potions(1), **terms)))
        refusals = [each.reason for each in at_once(calls) if isinstance(each, Refused)]
        assert set(refusals) <= {"SOLD_OUT"}
        return len(buyers) - len(refusals)

    put(studio, offer("rare", potions(1), stock=7))
    assert race("first") == 7
    sold = 7 + race("second", {"stock": 12}, {}, {"stock": 9})
    put(studio, offer("rare", stock=100))
    assert stock_left(studio, "rare") == 100 - sold
    assert sum(owned(studio, buyer).get("potion", 0) for buyer in buyers) == sold


def test_only_what_changes_a_stock_waits_for_it(shop, ledger, database_url):
    put(shop, offer("hat", SKIN, stock=9))
    shop.Hold(sale=buying("o", "hat"))
    context, key = ledger.tenant(shop.name), OrderKey("ann", "o")
    caller = context.caller
    operations = [Capture(caller, key), Release(caller, key), Refund(caller, "r", key)]
    with context.read() as tx:
        follow_ups.show_origins(tx, operations)
    operations.append(Logged(caller, operations[-1:]))
    lanes = [Request(caller, [each], 0, False, stocked={"hat"}).lane[1] for each in operations]
    assert [lane == "stock" for lane in lanes] == [False, True, True, True]
    with superuser(database_url) as other, other.transaction():
        locked = other.execute(
            "select from stocks where tenant_id = %s for update", [shop.tenant_id]
        )
        assert locked.rowcount == 1
        shop.Capture(order=order("o", "ann"))
    assert (owned(shop), stock_left(shop, "hat")) == ({"skin": 1}, 8)


def test_a_receipt_has_all_of_the_sale_that_a_backend_sent(shop):
    put(shop, offer("crate", potions(1)))
    more = {"recipient_id": "bob", "fee_basis_points": 0, "platform": "psn"}
    sent = buying("o", "crate", quantity=2, shares=offer("")["shares"], **more)
    shop.Charge(sale=sent)
    assert shop.GetOrder(order=order("o", "ann")).order.sale == types_pb2.Sale(**sent)
    assert shop.Charge(sale=sent | {"platform": "pc"}).confirmation.replayed


def test_offers_that_a_commit_does_not_name_cost_it_nothing(shop, ledger):
    put(shop, offer("hat", potions(1), stock=9))
    context, counts = ledger.tenant(shop.name), []
    config, features = ledger.tenants.config(shop.tenant_id), Features(offers=True)
    for size in (20, 200):
        put(shop, *[offer(f"{size}-{n}", SKIN, stock=1) for n in range(size)])
        sales = [sale_of(f"{size}-{sku}", "ann", "GEM", 100, sku=sku) for sku in ("hat", "plain")]
        counting = Counting(context, "offers", "stocks")
        with counting.read(Mode.COMMIT) as tx:
            write(tx, [Batch(config, [Charges(context.caller, "", sales)], range(1), features)])
        counts.append(counting.rows_read)
    assert (counts[0] == counts[1] < 9, owned(shop)) == (True, {"potion": 2})


def test_a_catalogue_is_put_all_or_nothing(shop):
    put(shop)
    unknown = {"item_id": "sword"}
    bad = [
        ("INVALID_REQUEST", offer("good")),
        ("INVALID_REQUEST", offer("x", price_micros=0)),
        ("INVALID_REQUEST", offer("x", SKIN, SKIN)),
        ("INVALID_REQUEST", offer("x", SKIN | {"count": 1})),
        ("INVALID_REQUEST", offer("x", potions(0))),
        ("INVALID_REQUEST", offer("x", potions(10**9 + 1))),
        ("INVALID_REQUEST", offer("x", days(0))),
        ("INVALID_REQUEST", offer("x", days(3_651))),
        ("INVALID_REQUEST", offer("x", *[{"item_id": str(n)} for n in range(17)])),
        ("INVALID_REQUEST", offer("x", fee_basis_points=10_001)),
        ("INVALID_REQUEST", offer("x", start_time=seconds(0), end_time=seconds(0))),
        ("UNKNOWN_CURRENCY", offer("x", unknown, currency="ORE")),
        ("NOT_FOUND", offer("x", unknown)),
    ]
    found = [outcome(shop.PutCatalogue, offers=[offer("good"), each]) for _, each in bad]
    assert found == [reason for reason, _ in bad]
    for request in ({}, {"offers": [offer(str(n)) for n in range(1_001)]}):
        assert outcome(shop.PutCatalogue, **request) == "INVALID_REQUEST"
    with refused("INVALID_REQUEST", "cannot change"):
        shop.PutCatalogue(items=[SKIN | {"kind": "ITEM_KIND_TIMED"}], offers=[offer("good")])
    assert not shop.ListOffers().listings


def test_other_offers_cost_a_game_servers_list_nothing(shop, ledger):
    put(shop, offer("y"), offer("z", scope_prefix="are"))
    context = ledger.tenant(shop.name)
    context.caller = ledger.tokens.authenticate(shop.game_server("arena").token)
    counts = []
    for size in (20, 200):
        others = [offer(f"{size}-{n}", scope_prefix="lobby") for n in range(size)]
        put(shop, *others, *[offer(f"gone-{size}-{n}", withdrawn=True) for n in range(size)])
        counting = Counting(context, "offers")
        assert [each.offer.sku for each in store.offers(counting).items] == ["y", "z"]
        counts.append(counting.rows_read)
    assert counts == [2, 2]


def test_the_largest_grants_are_accepted_and_can_be_read(shop):
    names = [{"item_id": f"{n:0256}"} for n in range(257)]
    shop.PutCatalogue(items=[name | {"kind": "ITEM_KIND_CONSUMABLE"} for name in names])
    most = [name | {"count": 10**9} for name in names]
    assert outcome(shop.GrantItems, grant_id="g", owner_id="ann", grants=most) == "INVALID_REQUEST"
    shop.GrantItems(grant_id="g", owner_id="ann", grants=most[:256])
    put(shop, offer("all", *most[:15], days(3_650), price_micros=1, stock=2**64 - 1))
    shop.Charge(sale=buying("o", "all", quantity=1_000, amount_micros=1_000))
    bought, granted = shop.ListItemHistory(owner_id="ann").events
    assert (len(granted.items), bought.items[0].count_after) == (256, 1_001 * 10**9)
    assert bought.items[-1].expire_time.ToJsonString() == "9999-12-31T23:59:59.999999Z"
    assert stock_left(shop, "all") == 2**64 - 1_001
