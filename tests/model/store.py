"""The catalogue and what players own, as store.proto has them."""

from collections import Counter
from dataclasses import dataclass
from datetime import timedelta

from tests.model.refusals import refuse_if

DURABLE, CONSUMABLE, TIMED = (f"ITEM_KIND_{kind}" for kind in ("DURABLE", "CONSUMABLE", "TIMED"))


def points_by_seller(shares):
    return {share["seller_id"]: share["basis_points"] for share in shares}


@dataclass(eq=False)
class Purchase:
    """An order's offer as it was then, and the counts that the order is part of."""

    offer: dict
    quantity: int
    recipient: str
    counts: list


class Store:
    """A part of `Economy`."""

    def __init__(self):
        super().__init__()
        self.kinds, self.offers, self.item_calls = {}, {}, {}
        # By (owner, item): a count, or when a timed item ends.
        self.owned = {}
        # By ("stock", sku) and ("buyer", sku, buyer), for those that have begun in `counting`.
        self.sold, self.counting = Counter(), set()

    def has(self, owner, item):
        """A count, or the time that is left."""
        if self.kinds[item] == TIMED:
            return max(self.owned.get((owner, item), self.now), self.now) - self.now
        return self.owned.get((owner, item), 0)

    def is_on_sale(self, offer, caller):
        begun = (offer.get("start_time") or self.now) <= self.now
        ended = offer.get("end_time") and offer["end_time"] <= self.now
        in_scope = not caller or caller.startswith(offer.get("scope_prefix", ""))
        return begun and not ended and in_scope and not offer.get("withdrawn")

    def stock_left(self, offer):
        if offer.get("stock") is not None:
            return max(0, offer["stock"] - self.sold["stock", offer["sku"]])
        return None

    def durables(self, offer):
        return [g["item_id"] for g in offer["grants"] if self.kinds[g["item_id"]] == DURABLE]

    def check_purchase(self, caller, sale, offer):
        sku, buyer, quantity = sale["sku"], sale["buyer_id"], sale.get("quantity") or 1
        sellers = points_by_seller(offer["shares"])
        refuse_if(not self.is_on_sale(offer, caller) or buyer in sellers, "NOT_FOR_SALE")
        price = offer["currency"], offer["price_micros"] * quantity
        refuse_if((sale["currency"], sale["amount_micros"]) != price, "WRONG_PRICE")
        refuse_if(sale["shares"] and points_by_seller(sale["shares"]) != sellers, "WRONG_PRICE")
        counts = [c for c in [("stock", sku), ("buyer", sku, buyer)] if c[:2] in self.counting]
        purchase = Purchase(offer, quantity, sale.get("recipient_id") or buyer, counts)
        self.check_not_owned(purchase)
        limit, left = offer.get("per_buyer_limit"), self.stock_left(offer)
        refuse_if(limit and self.sold["buyer", sku, buyer] + quantity > limit, "PURCHASE_LIMIT")
        refuse_if(left is not None and quantity > left, "SOLD_OUT")
        return purchase

    def check_not_owned(self, purchase):
        durables = self.durables(purchase.offer)
        refuse_if(any(self.has(purchase.recipient, item) for item in durables), "ALREADY_OWNED")

    def is_unused(self, purchase):
        return all(
            self.has(purchase.recipient, grant["item_id"]) >= grant["count"] * purchase.quantity
            for grant in purchase.offer["grants"]
            if "count" in grant
        )

    def count(self, purchase, sign):
        for key in purchase.counts:
            self.sold[key] += sign * purchase.quantity

    def deliver(self, purchase, sign):
        self._give(purchase.recipient, purchase.offer["grants"], sign * purchase.quantity)

    def _give(self, owner, grants, times):
        for grant in grants:
            item = grant["item_id"]
            had = self.has(owner, item)
            if self.kinds[item] == TIMED:
                left = max(timedelta(), had + grant["duration"] * times)
                self.owned[owner, item] = self.now + left
            elif self.kinds[item] == CONSUMABLE:
                self.owned[owner, item] = max(0, had + grant["count"] * times)
            else:
                self.owned[owner, item] = int(times > 0)

    def _check_grants(self, grants, kinds):
        for grant in grants:
            kind = CONSUMABLE if "count" in grant else TIMED if "duration" in grant else DURABLE
            refuse_if(kinds.get(grant["item_id"], kind) != kind, "INVALID_REQUEST")
        refuse_if(any(grant["item_id"] not in kinds for grant in grants), "NOT_FOUND")

    def PutCatalogue(self, caller, items=(), offers=()):
        kinds = {item["item_id"]: item["kind"] for item in items}
        refuse_if(any(self.kinds.get(i, k) != k for i, k in kinds.items()), "INVALID_REQUEST")
        self.check_amounts(*((offer["currency"], offer["price_micros"]) for offer in offers))
        self._check_grants([g for offer in offers for g in offer["grants"]], self.kinds | kinds)
        self.kinds |= kinds
        for offer in offers:
            self.offers[offer["sku"]] = offer
            if offer.get("stock") is not None:
                self.counting.add(("stock", offer["sku"]))
            if offer.get("per_buyer_limit"):
                self.counting.add(("buyer", offer["sku"]))
        return {}

    def GrantItems(self, caller, grant_id, owner_id, grants):
        return self._adjust(("grant", owner_id, grant_id), grants, 1)

    def TakeItems(self, caller, take_id, owner_id, grants):
        return self._adjust(("take", owner_id, take_id), grants, -1)

    def _adjust(self, key, grants, sign):
        self._check_grants(grants, self.kinds)
        money = {grant["item_id"]: grant for grant in grants}
        if replayed := key in self.item_calls:
            refuse_if(self.item_calls[key] != money, "KEY_CONFLICT")
        else:
            self.item_calls[key] = money
            self._give(key[1], grants, sign)
        return {"replayed": replayed}

    def Consume(self, caller, consume_id, owner_id, item_id, count):
        key, grants = ("consume", owner_id, consume_id), [{"item_id": item_id, "count": count}]
        self.check_caller(caller, "", consume_id)
        self._check_grants(grants, self.kinds)
        maker, first = self.item_calls.get(key, (None, None))
        if caller and caller != maker:
            allowed = [a.get("allow_consume") for a in self.allowances_of(caller, owner_id)]
            refuse_if(not any(allowed), "NO_ALLOWANCE")
        if first:
            refuse_if(first != grants, "KEY_CONFLICT")
        else:
            refuse_if(count > self.has(owner_id, item_id), "NOT_ENOUGH_ITEMS")
            self.item_calls[key] = caller, grants
            self._give(owner_id, grants, -1)
        return {"replayed": bool(first), "count": self.has(owner_id, item_id)}
