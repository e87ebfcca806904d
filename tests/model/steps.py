"""Seeded steps of a small, crowded economy. Most requests are sound, and some are not."""

import itertools
import random
from datetime import timedelta

from tests.model.store import CONSUMABLE, DURABLE, TIMED
from tests.model.support import SUPPORT
from tests.support.api import order, sale

OWNERS, SCOPES, PLATFORMS = ["ann", "bob", "cy"], ["east", "west"], ["", "", "xbox", "psn"]
STEPS = {"GEM": 1, "COIN": 10}
KINDS = {"cape": DURABLE, "potion": CONSUMABLE, "key": CONSUMABLE, "pass": TIMED}
SKUS = ["bundle", "deal", "edition", "hat"]
HOUR = timedelta(hours=1)
# Of holds, allowances, tokens and subscriptions, so that none runs out.
LIFETIME = timedelta(days=30)

WEIGHTS = {
    "sell": 22,
    "sell_a_batch": 6,
    "refund": 12,
    "end_a_hold": 7,
    "transfer": 5,
    "repeat": 6,
    "top_up": 12,
    "top_up_a_batch": 2,
    "charge_back": 6,
    "reverse_a_chargeback": 3,
    "put_an_offer": 6,
    "adjust_items": 4,
    "consume": 5,
    "limit": 3,
    "grant": 4,
    "revoke": 1,
    "pay_out": 3,
    "reverse_a_payout": 1,
    "settle": 2,
    "drain": 2,
    "configure": 2,
    "freeze": 1,
    "wait": 5,
    "give_support": 5,
    "undo_a_trade": 2,
}


class Steps:
    """Each name in WEIGHTS is a method."""

    def __init__(self, seed, fleet, clock):
        self.random, self.fleet, self.clock = random.Random(seed), fleet, clock
        self.model, self.call, self._serials = fleet.model, fleet.call, itertools.count()
        self._last_time = self.model.now + LIFETIME - 100 * HOUR

    def begin(self):
        for code in STEPS:
            self.configure(code)
        items = [{"item_id": item, "kind": kind} for item, kind in KINDS.items()]
        self.call("PutCatalogue", items=items, offers=[self._offer(sku) for sku in SKUS[:3]])
        for owner in OWNERS:
            for currency in ("GEM", "GEM", "COIN"):
                self.call("TopUp", **self._top_up() | {"owner_id": owner, "currency": currency})
            for scope in SCOPES:
                self.grant(scope=scope, owner_id=owner, currency="GEM", cap_micros=5_000)
        limit = {"cap_micros": 300, "period": "PERIOD_DAY", "time_zone": "Asia/Tokyo"}
        self.call("SetSpendingLimit", owner_id="ann", currency="GEM", limit=limit)

    def take_one(self):
        getattr(self, *self.random.choices(list(WEIGHTS), WEIGHTS.values()))()

    def pick(self, *values):
        return self.random.choice(values)

    def _rarely(self, chance=0.06):
        return self.random.random() < chance

    def _some(self, chance, **fields):
        return {name: value for name, value in fields.items() if self._rarely(chance)}

    def _id(self):
        return self.pick("a", "b", "backend:c") if self._rarely(0.12) else f"n{next(self._serials)}"

    def _caller(self):
        return self.pick(None, None, "east", "east", "west")

    def _currency(self):
        return self.pick(*["GEM"] * 40, *["COIN"] * 8, "NONE")

    def _amount(self):
        return self.pick(1, 7, 333, 900, 0) if self._rarely(0.15) else self.pick(10, 20, 70, 110)

    def _part(self):
        return self.pick(*[None] * 6, 10, 10, 20, 20, 1, 3, 500, 0)

    def _time(self):
        return self.model.now + self.pick(-1, 0, 1, 1, 2, 5, 5, 24, 24, 72) * HOUR

    def _grants(self, least):
        def grant(item):
            if KINDS[item] == TIMED:
                return {"item_id": item, "duration": self.pick(1, 5, 48) * HOUR}
            count = {"count": self.pick(1, 3)} if KINDS[item] == CONSUMABLE else {}
            return {"item_id": item} | count

        return [grant(item) for item in self.random.sample(list(KINDS), self.pick(least, 1, 2))]

    def _offer(self, sku):
        sellers = self.pick(None, "dev", "dev", {"dev": 3_333, "cy": 6_667})
        offer = {"sku": sku, "currency": self.pick(*["GEM"] * 7, "COIN"), "grants": self._grants(0)}
        offer |= {"price_micros": self.pick(10, 30), "shares": sale("", "", 0, sellers)["shares"]}
        offer |= self._some(0.7, stock=self.pick(2, 4, 9, 30, 30))
        offer |= self._some(0.3, per_buyer_limit=self.pick(1, 2, 4))
        offer |= self._some(0.2, fee_basis_points=self.pick(0, 2_500), paid_only=True)
        offer |= self._some(0.15, scope_prefix="ea")
        return offer | self._some(
            0.07, withdrawn=True, **{self.pick("start_time", "end_time"): self._time()}
        )

    def _sale(self, caller):
        buyer = self.pick(*OWNERS)
        one, two = (owner for owner in OWNERS if owner != buyer)
        splits = [one, two, {one: 3_333, two: 6_667}, {two: 6_667, one: 3_333}, None]
        item = sale(self._id(), buyer, self._amount(), self.pick(*splits * 6, buyer))
        item |= {"currency": self._currency(), "sku": self.pick(*SKUS, "", "")}
        if (offer := self.model.offers.get(item["sku"])) and not self._rarely():
            quantity = self.pick(0, 0, 0, 1, 2, 3)
            item |= {"quantity": quantity, "amount_micros": offer["price_micros"] * (quantity or 1)}
            item |= {"currency": offer["currency"]} | self._some(0.25, recipient_id=one)
            item["shares"] = self.pick(*[[]] * 12, offer["shares"], item["shares"])
        trusted = {"platform": self.pick("xbox", "psn"), "fee_basis_points": self.pick(0, 500)}
        return item | self._some(0.02 if caller else 0.3, **trusted)

    def _transfer(self):
        legs = []
        for currency in dict.fromkeys([self._currency(), self._currency()]):
            payer, *payees = self.random.sample(OWNERS, 3)
            payees, micros = self.pick(payees, payees[:1], [payees[0], ""]), self._amount()
            flows = [(payer, -micros * len(payees)), *((payee, micros) for payee in payees)]
            legs += [{"owner_id": o, "currency": currency, "amount_micros": m} for o, m in flows]
        return {"transfer_id": self._id(), "legs": legs}

    def _scope(self, caller):
        return self.pick("", *SCOPES) if self._rarely() else caller or self.pick(*SCOPES)

    def _top_up(self):
        request = {"top_up_id": self._id(), "owner_id": self.pick(*OWNERS)}
        request |= {"currency": self._currency(), "amount_micros": self.pick(30, 70, 130, 210)}
        if self._rarely(0.55):
            price = {"currency": self.pick("USD", "JPY"), "amount_micros": self.pick(7, 9_990_000)}
            request |= {"price": price, "source": self.pick("", "steam")}
            request |= self._some(0.6, bonus_micros=self.pick(10, 20, 20, 60, 3))
        return request | self._some(
            0.3, expire_time=self._time(), platform=self.pick("xbox", "psn")
        )

    def _order(self, state):
        """A key, mostly of a late order in this state, and mostly with its maker as the caller."""
        every = list(self.model.orders.items())
        wanted = [each for each in every if each[1].state == state][-8:]
        if not every or self._rarely(0.02):
            return order("unknown", "ann"), self._caller()
        (buyer, order_id), found = self.pick(*(every if self._rarely(0.15) else wanted or every))
        return order(order_id, buyer), self._caller() if self._rarely(0.25) else found.maker

    def sell(self):
        name, caller = self.pick("Record", "Record", "Charge", "Hold", "Hold"), self._caller()
        if self._rarely():
            self.call("Subscribe", sale=self._sale(None), period=LIFETIME)
        else:
            more = {"ttl": LIFETIME} if name == "Hold" else {}
            self.call(name, caller, scope=self._scope(caller), sale=self._sale(caller), **more)

    def sell_a_batch(self):
        name, caller = self.pick("Record", "Charge"), self._caller()
        requests = [
            {"scope": self._scope(caller), "transfer": self._transfer()}
            if name == "Record" and self._rarely(0.2)
            else {"scope": self._scope(caller), "sale": self._sale(caller)}
            for _ in range(self.pick(2, 4, 8))
        ]
        self.fleet.batch(name, caller, [*requests, requests[0]])

    def transfer(self):
        if (caller := self._caller()) or self._rarely(0.3):
            self.call("Record", caller, scope=self._scope(caller), transfer=self._transfer())
        else:
            self.call("PostTransfer", transfer=self._transfer())

    def refund(self):
        key, caller = self._order("PAID")
        for _ in range(self.pick(1, 1, 2)):
            self.call("Refund", caller, refund_id=self._id(), order=key, amount_micros=self._part())

    def end_a_hold(self):
        key, caller = self._order("HELD")
        if self._rarely(0.35):
            self.call("Release", caller, order=key)
        else:
            self.call("Capture", caller, order=key, amount_micros=self._part())

    def repeat(self):
        """As it was, and then by another caller, perhaps by another way."""
        name, caller, request = self.pick(*self.fleet.history[-60:])
        self.call(name, caller, **request)
        if {"scope", "sale"} <= request.keys():
            name = self.pick("Record", "Charge", "Hold")
            request = {"scope": request["scope"], "sale": request["sale"]}
            request |= {"ttl": LIFETIME} if name == "Hold" else {}
        self.call(name, self._caller(), **request)

    def top_up(self):
        self.call("TopUp", **self._top_up())

    def top_up_a_batch(self):
        requests = [self._top_up() for _ in range(3)]
        self.fleet.batch("TopUp", None, [*requests, requests[0]])

    def charge_back(self):
        named = {"top_up_id": self.pick(*self.model.top_ups, "unknown")}
        for _ in range(self.pick(1, 1, 2)):
            name = self.pick("", "1", "2")
            self.call("Chargeback", chargeback_id=name, amount_micros=self._part(), **named)

    def reverse_a_chargeback(self):
        known = [(t, c) for t, each in self.model.top_ups.items() for c in each.chargebacks]
        top_up_id, chargeback_id = self.pick(*known[-6:], (self.pick(*self.model.top_ups), "1"))
        self.call("ReverseChargeback", top_up_id=top_up_id, chargeback_id=chargeback_id)

    def put_an_offer(self):
        offer = self._offer(self.pick(*SKUS))
        offer |= self._some(0.03, grants=[{"item_id": self.pick("potion", "unknown")}])
        self.call("PutCatalogue", offers=[offer])

    def adjust_items(self):
        name, id_field = self.pick(("GrantItems", "grant_id"), ("TakeItems", "take_id"))
        request = {id_field: self._id(), "owner_id": self.pick(*OWNERS)}
        self.call(name, grants=self._grants(1), **request)

    def consume(self):
        item = self.pick("cape", "unknown") if self._rarely() else self.pick("potion", "key")
        request = {"consume_id": self._id(), "owner_id": self.pick(*OWNERS), "item_id": item}
        self.call("Consume", self._caller(), count=self.pick(1, 1, 1, 2, 4), **request)

    def limit(self):
        limit = {"cap_micros": self.pick(0, 100, 200, 400)}
        limit["period"] = self.pick("PERIOD_DAY", "PERIOD_DAY", "PERIOD_WEEK", "PERIOD_MONTH")
        limit["time_zone"] = self.pick("", "Asia/Tokyo", "America/New_York")
        wallet = self.pick(*OWNERS), self._currency()
        if wallet in self.model.limits:
            limit = self.model.limits[wallet].terms | {"cap_micros": limit["cap_micros"]}
        change = {"remove": True} if self._rarely(0.35) else {"limit": limit}
        self.call("SetSpendingLimit", owner_id=wallet[0], currency=wallet[1], **change)

    def grant(self, **fields):
        allowance = {"scope": self.pick(*SCOPES), "owner_id": self.pick(*OWNERS), "ttl": LIFETIME}
        allowance |= {"currency": self.pick(*STEPS), "grant_id": self.pick(*"123456")}
        allowance |= {
            "cap_micros": self.pick(5_000, 5_000, 50, 0),
            "platform": self.pick(*PLATFORMS),
        }
        allowance |= self._some(0.7, allow_transfers=True, allow_consume=True)
        allowance |= self._some(0.2, offers_only=True)
        self.call("GrantAllowances", allowances=[allowance | fields])

    def revoke(self):
        scope, owner = self.pick(*SCOPES), self.pick(*OWNERS * 3, "")
        live = [each["grant_id"] for each in self.model.allowances_of(scope, owner)]
        everywhere = self._rarely(0.4)
        named = {"scope": "" if everywhere else scope, "every_scope": everywhere, "owner_id": owner}
        caller = self.pick(None, SUPPORT)
        self.call("RevokeAllowances", caller, grant_id=self.pick("", *live), **named)

    def give_support(self):
        self.call("TopUp", SUPPORT, **self._top_up() | {"top_up_id": f"s{next(self._serials)}"})
        (key, _), name = self._order("PAID"), f"s{next(self._serials)}"
        self.call("Refund", SUPPORT, refund_id=name, order=key, amount_micros=self._part())

    def undo_a_trade(self):
        """In a scope of its own, so that Undo finds nothing else. Other steps come in between."""
        scope = f"bazaar{next(self._serials)}"
        request = {"scope": scope, "transfer": self._transfer() | {"transfer_id": scope}}
        period = {"start_time": self.model.now - HOUR, "end_time": self.model.now + HOUR}
        self.call("Record", **request)
        self.sell_a_batch()
        self.charge_back()
        if scope in self.model.transfers:
            self.fleet.apis[None].Undo(selection={"scope": scope} | period, note="an exploit")
            self.model.reverse_transfer(scope)
        self.call("Record", **request)

    def pay_out(self):
        wallets = list(itertools.product(self.model.owners, STEPS))
        owner, currency = self.pick(*[w for w in wallets if self.model.payable(*w)] or wallets)
        micros = self.model.payable(owner, currency) // STEPS[currency] * STEPS[currency]
        money = {"currency": currency, "amount_micros": micros + self.pick(0, 0, 10)}
        to = self.pick("PAYOUT_DESTINATION_EXTERNAL", "PAYOUT_DESTINATION_WALLET")
        self.call("Payout", payout_id=self._id(), owner_id=owner, destination=to, **money)

    def reverse_a_payout(self):
        self.call("ReversePayout", payout_id=self.pick(*self.model.payouts, "unknown"))

    def settle(self):
        scope = self.pick(*SCOPES)
        reply = self.fleet.apis[self.pick(None, scope)].Settle(scope=scope)
        assert [(s.epoch, s.movement_count) for s in reply.sessions] == self.model.settle_scope(
            scope
        )

    def drain(self):
        self.call("DrainAccruals")

    def configure(self, code="GEM"):
        currency = {"code": code, "step_micros": STEPS[code], "paid_first": self.pick(True, False)}
        currency["fee_basis_points"] = self.pick(0, 1, 333, 1_000, 3_000, 10_000)
        self.call("PutCurrency", currency=currency)
        self.call("UpdateSettings", settings={"accrual_split": self.pick(True, False)})

    def freeze(self):
        frozen = sorted(self.model.frozen)
        self.call("SetFrozen", owner_id=self.pick(*frozen or OWNERS), frozen=not frozen)

    def wait(self):
        if self.model.now < self._last_time:
            duration = self.pick(1, 1, 4, 9, 24, 72) * HOUR
            self.clock.advance(duration)
            self.model.wait(duration)
