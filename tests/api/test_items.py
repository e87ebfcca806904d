"""Entitlements, and the lists that tell how they came about."""

from ledger_core.reports import orders
from tests.api.calls import events, every, outcome, pages
from tests.api.store import DAY, SKIN, buying, changes, days, offer, owned, pass_end, potions, put
from tests.support.api import order, sale


def test_grants_add_up_and_taking_stops_at_nothing(shop):
    put(shop)
    grant = {"owner_id": "ann", "grants": [SKIN, potions(3), days(2)]}
    shop.GrantItems(grant_id="a", **grant)
    end = pass_end(shop)
    assert shop.GrantItems(grant_id="a", owner_id="ann", grants=grant["grants"][::-1]).replayed
    assert outcome(shop.GrantItems, grant_id="a", owner_id="ann", grants=[SKIN]) == "KEY_CONFLICT"
    assert not shop.GrantItems(grant_id="a", owner_id="bob", grants=[SKIN]).replayed
    shop.GrantItems(grant_id="b", **grant)
    assert owned(shop) == {"pass": 1, "potion": 6, "skin": 1}
    assert pass_end(shop) == end + 2 * DAY * 10**6
    shop.TakeItems(take_id="a", **grant)
    assert (owned(shop), pass_end(shop)) == ({"pass": 1, "potion": 3}, end)
    shop.TakeItems(take_id="b", owner_id="ann", grants=[SKIN, potions(9), days(9)])
    assert owned(shop) == {}
    shop.GrantItems(grant_id="c", owner_id="ann", grants=[days(2)])
    assert 0 < pass_end(shop) - end < 60 * 10**6


def test_a_game_server_uses_up_only_what_it_is_allowed_to(shop):
    put(shop)
    shop.GrantItems(grant_id="g", owner_id="ann", grants=[SKIN, potions(5)])
    use = {"consume_id": "c", "owner_id": "ann", "item_id": "potion", "count": 2}
    server = shop.game_server("arena", {"ann": 1})
    assert outcome(server.Consume, **use) == "NO_ALLOWANCE"
    shop.game_server("arena", {"ann": 1}, allow_consume=True)
    assert server.Consume(**use).count == 3
    wrong = [
        ("FORBIDDEN", {"consume_id": "backend:c"}),
        ("INVALID_REQUEST", {"count": 0}),
        ("INVALID_REQUEST", {"item_id": "skin"}),
        ("NOT_FOUND", {"item_id": "sword"}),
        ("NO_ALLOWANCE", {"owner_id": "bob"}),
        ("KEY_CONFLICT", {"count": 1}),
        ("NOT_ENOUGH_ITEMS", {"consume_id": "d", "count": 4}),
    ]
    assert [outcome(server.Consume, **use | more) for _, more in wrong] == [w[0] for w in wrong]
    assert outcome(shop.game_server("lobby").Consume, **use) == "NO_ALLOWANCE"
    shop.RevokeAllowances(scope="arena")
    replay = server.Consume(**use)
    assert (replay.replayed, replay.count, owned(shop)["potion"]) == (True, 0, 3)


def test_item_history_says_what_each_change_was_for(shop):
    put(shop, offer("kit", SKIN, potions(5), days(3)), offer("flask", potions(1)))
    shop.Charge(sale=buying("gift", "kit", recipient_id="bob"))
    shop.Consume(consume_id="sip", owner_id="bob", item_id="potion", count=2)
    shop.Refund(refund_id="r", order=order("gift", "ann"), note="mistake")
    flasks = [buying(f"f{n}", "flask", recipient_id="bob") for n in range(3)]
    shop.BatchRecord(requests=[{"scope": "arena", "sale": each} for each in flasks])
    shop.TakeItems(take_id="fine", owner_id="bob", grants=[potions(9)], note="cheated")
    expected = [
        (4, "fine", "", "cheated", {"potion": -3}),
        *[(1, f"f{n}", "ann", "", {"potion": 1}) for n in (2, 1, 0)],
        (2, "gift", "ann", "mistake", {"skin": -1, "potion": -3, "pass": -3}),
        (5, "sip", "", "", {"potion": -2}),
        (1, "gift", "ann", "", {"skin": 1, "potion": 5, "pass": 3}),
    ]
    for size in (1, 2, 100):
        listed = every(shop.ListItemHistory, "events", owner_id="bob", page_size=size)
        assert expected == [
            (e.kind, e.reference_id, e.order.buyer_id, e.note, changes(e.items)) for e in listed
        ]
    assert [each.items[0].count_after for each in listed[:4]] == [0, 3, 2, 1]
    assert not shop.GetTransaction(transaction_id=listed[0].transaction_id).transaction.entries
    assert not shop.ListItemHistory(owner_id="ann").events


def test_each_line_of_an_order_says_what_to_deliver_and_to_whom(shop):
    put(shop, offer("flask", potions(5)))
    for order_id in ("kept", "freed"):
        shop.Hold(sale=buying(order_id, "flask", quantity=2, recipient_id="bob"))
    shop.Release(order=order("freed", "ann"))
    shop.Capture(order=order("kept", "ann"))
    shop.Refund(refund_id="part", order=order("kept", "ann"), amount_micros=1)
    shop.Refund(refund_id="rest", order=order("kept", "ann"))
    lines = shop.ListStatement(owner_id="ann", currency="GEM").lines[-2::-1]
    assert {(line.quantity, line.recipient_id) for line in lines} == {(2, "bob")}
    delivered = [{}, {}, {}, {"potion": 10}, {}, {"potion": -10}]
    assert [changes(line.items) for line in lines] == delivered
    assert all(line in events(shop)[0] for line in lines)


def test_an_owners_orders_are_listed_past_any_number_of_other_lines(shop):
    shop.Record(scope="arena", sale=sale("recorded", "ann", 1))
    shop.Hold(sale=sale("held", "ann", 1))
    shop.Release(order=order("held", "ann"))
    for _ in range(6):
        shop.top_up("ann", 1)
    shop.Charge(sale=sale("charged", "ann", 1))
    wallet, expected = {"owner_id": "ann", "currency": "GEM"}, ["charged", "held", "recorded"]
    listed = pages(shop.ListOwnerOrders, "orders", page_size=1, **wallet)
    assert [each.sale.order_id for (each,) in listed] == expected


def test_a_search_for_orders_ends_early_and_goes_on_where_it_stopped(shop, ledger, monkeypatch):
    monkeypatch.setattr(orders, "MOST_LINES_SEARCHED", 2)
    shop.Charge(sale=sale("old", "ann", 1))
    for _ in range(3):
        shop.top_up("ann", 1)
    context = ledger.tenant(shop.name)
    first = orders.receipts_of_wallet(context, "ann", "GEM")
    second = orders.receipts_of_wallet(context, "ann", "GEM", 0, first.next_token)
    assert (first.items, [each.order.line.reference_id for each in second.items]) == ([], ["old"])
