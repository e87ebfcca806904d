"""A small catalogue, and shorthands for the store's tests."""

from tests.api.calls import every, seconds
from tests.support.api import sale

DAY = 86_400
KINDS = {"skin": "DURABLE", "potion": "CONSUMABLE", "pass": "TIMED"}
ITEMS = [{"item_id": name, "kind": f"ITEM_KIND_{kind}"} for name, kind in KINDS.items()]
SKIN = {"item_id": "skin"}


def potions(count):
    return {"item_id": "potion", "count": count}


def days(count):
    return {"item_id": "pass", "duration": seconds(count * DAY)}


def offer(sku, *grants, **more):
    """It costs 100, and cy sells it."""
    terms = {"currency": "GEM", "price_micros": 100, "grants": grants}
    return {"sku": sku, "shares": [{"seller_id": "cy", "basis_points": 10_000}]} | terms | more


def put(studio, *offers):
    studio.PutCatalogue(items=ITEMS, offers=offers)


def buying(order_id, sku, buyer_id="ann", quantity=0, **more):
    return sale(order_id, buyer_id, 100 * (quantity or 1), sku=sku, quantity=quantity) | more


def owned(api, owner_id="ann"):
    listed = every(api.ListEntitlements, "entitlements", owner_id=owner_id, page_size=2)
    return {each.item_id: each.count for each in listed}


def pass_end(api, owner_id="ann"):
    (found,) = api.ListEntitlements(owner_id=owner_id, item_ids=["pass"]).entitlements
    return found.expire_time.ToMicroseconds()


def stock_left(api, sku):
    return api.ListOffers(sku_prefix=sku).listings[0].stock_left


def changes(items):
    """Of a line or an event, as {"potion": -2}, with a timed item's in whole days."""
    return {each.item_id: each.count or round(each.duration.seconds / DAY) for each in items}
