"""The requests that `calls` times, and the ledger that they need."""

import itertools
from datetime import timedelta
from typing import Any

from benchmarks.transports import Transport, new_request
from fleetledger_server.bench.fleet import BATCH_CHARGE, CURRENCY, Fleet, scope_of
from ledger_core.limits import UNIT

Fields = dict[str, Any]

SCOPE = scope_of(0)
BUYER, SELLER = "player-0", "seller-0"
# Has the lots, items, holds and subscriptions, so that the buyer's wallet stays a plain one.
COLLECTOR = "collector"
# A scope with many sessions.
OLD_SCOPE = "old-world"
WALLET = {"owner_id": BUYER, "currency": CURRENCY}
EARNINGS = {"owner_id": SELLER, "currency": CURRENCY}


class Stage:
    """Writes requests, and first makes whatever they need. None of this is timed."""

    def __init__(self, worlds: Fleet, transport: Transport) -> None:
        self.worlds, self._transport = worlds, transport
        self._numbers = itertools.count()

    def do(self, method: str, fields: Fields) -> Any:
        return self._transport(method, new_request(method, **fields))()

    def made(self, method: str, fields: Fields, key: str) -> Fields:
        """Makes something, and returns the field that names it."""
        reply = self.do(method, fields)
        return {key: fields.get(key) or getattr(getattr(reply, "confirmation", reply), key)}

    def order(self, method: str, fields: Fields) -> Fields:
        self.do(method, fields)
        return {"order": {"buyer_id": BUYER, "order_id": fields["sale"]["order_id"]}}

    def new_id(self) -> str:
        return f"bench-{next(self._numbers)}"

    def sale(self, sellers: int = 1, scope: str = SCOPE) -> Fields:
        shares = [
            {"seller_id": f"seller-{n}", "basis_points": 10_000 // sellers} for n in range(sellers)
        ]
        sale = {"order_id": self.new_id(), "buyer_id": BUYER, "currency": CURRENCY}
        return {"scope": scope, "sale": sale | {"amount_micros": 100 * UNIT, "shares": shares}}

    def sales(self, count: int, scope: str = SCOPE) -> Fields:
        return {"requests": [self.sale(scope=scope) for _ in range(count)]}

    def subscription(self) -> Fields:
        return {"sale": self.sale()["sale"], "period": timedelta(days=30)}

    def top_up(self) -> Fields:
        return {**WALLET, "top_up_id": self.new_id(), "amount_micros": UNIT}

    def payout(self) -> Fields:
        outside = {"amount_micros": 1, "destination": "PAYOUT_DESTINATION_EXTERNAL"}
        return {**EARNINGS, **outside, "payout_id": self.new_id()}

    def transfer(self, legs: int) -> Fields:
        amounts = enumerate([1 - legs, *[1] * (legs - 1)])
        moved = [{**WALLET, "owner_id": f"player-{n}", "amount_micros": a} for n, a in amounts]
        return {"transfer": {"transfer_id": self.new_id(), "legs": moved}}

    def token(self) -> Fields:
        return {"role": "ROLE_GAME_SERVER", "scope": "spare"}

    def grants(self, count: int, scope: str) -> Fields:
        grant = {
            "grant_id": self.new_id(),
            "scope": scope,
            "currency": CURRENCY,
            "cap_micros": UNIT,
        }
        return {"allowances": [{**grant, "owner_id": f"player-{n}"} for n in range(count)]}

    def granted(self, count: int) -> Fields:
        self.do("GrantAllowances", self.grants(count, scope := self.new_id()))
        return {"scope": scope}

    def recorded(self, count: int) -> Fields:
        self.do("BatchRecord", self.sales(count, scope := self.new_id()))
        return {"scope": scope}

    def selection(self, count: int) -> Fields:
        always = {"start_time": {"seconds": 1}, "end_time": {"seconds": 2**33}}
        return {"selection": self.recorded(count) | always}

    def parked(self, count: int) -> Fields:
        self.do("DrainAccruals", {})
        self.do("BatchCharge", self.sales(count))
        return {}

    def catalogue(self, count: int) -> Fields:
        offer = {"currency": CURRENCY, "price_micros": UNIT}
        return {"offers": [offer | {"sku": self.new_id()} for _ in range(count)]}

    def items(self, count: int, id_field: str) -> Fields:
        """Puts the items in the catalogue, for a request that grants or takes them."""
        names = [{"item_id": f"item-{n}"} for n in range(count)]
        self.do("PutCatalogue", {"items": [n | {"kind": "ITEM_KIND_CONSUMABLE"} for n in names]})
        grants = [name | {"count": 2} for name in names]
        return {id_field: self.new_id(), "owner_id": BUYER, "grants": grants}

    def consumable(self) -> Fields:
        self.do("GrantItems", self.items(1, "grant_id"))
        return {"consume_id": self.new_id(), "owner_id": BUYER, "item_id": "item-0", "count": 1}

    def cancelled(self) -> Fields:
        self.do("CancelSubscription", key := self.order("Subscribe", self.subscription()))
        return key

    def charged_back(self) -> Fields:
        return self.made("Chargeback", self.made("TopUp", self.top_up(), "top_up_id"), "top_up_id")

    def fill_pages(self, page: int) -> None:
        """Makes enough of everything for a full page of each listing."""
        worlds = self.worlds
        worlds.send(worlds.plan("BatchCharge", [page], world=0), callers=1)
        worlds.run_path(BATCH_CHARGE, 20 * page)
        self.do("GrantAllowances", self.grants(page, SCOPE))
        self.do("PutCatalogue", self.catalogue(page))
        self.parked(page)
        for number in range(page):
            self._add_one_of_each(number)
        self.do("DrainAccruals", {})
        for _ in range(page):
            self.do("Payout", self.payout())

    def _add_one_of_each(self, number: int) -> None:
        def sale() -> Fields:
            shares = [{"seller_id": f"maker-{number}", "basis_points": 10_000}]
            terms = {"buyer_id": COLLECTOR, "amount_micros": UNIT, "shares": shares}
            return {**self.sale()["sale"], **terms}

        # So large that the sales use up no lot.
        pack = {"owner_id": COLLECTOR, "amount_micros": 10_000 * UNIT}
        price = {"currency": "USD", "amount_micros": UNIT}
        self.do("TopUp", self.top_up() | pack | {"price": price})
        self.do("Hold", {"sale": sale(), "ttl": timedelta(hours=1)})
        self.do("Subscribe", self.subscription() | {"sale": sale()})
        item = {"item_id": f"badge-{number}"}
        self.do("PutCatalogue", {"items": [item | {"kind": "ITEM_KIND_DURABLE"}]})
        self.do("GrantItems", {"grant_id": self.new_id(), "owner_id": COLLECTOR, "grants": [item]})
        self.do("Record", self.sale(scope=OLD_SCOPE))
        self.do("Settle", {"scope": OLD_SCOPE})
        self.do("CreateToken", self.token())
