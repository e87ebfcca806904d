"""Sales by every way, the ends of holds, and refunds."""

from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from tests.model.lots import last_taken, usable_on
from tests.model.refusals import refuse_if
from tests.model.store import Purchase, points_by_seller

REFUND_WINDOW = timedelta(hours=30, minutes=30)


@dataclass(eq=False)
class Order:
    sale: dict
    money: tuple
    scope: str
    maker: str | None
    fee: int
    sellers: dict
    purchase: Purchase | None
    # What it took from the wallet and has not returned.
    taken: list
    state: str = "HELD"
    paid: int = 0
    pay_time: datetime | None = None
    refunded: int = 0
    parts: dict = field(default_factory=dict)
    returned: Counter = field(default_factory=Counter)
    route: str = ""
    session: object = None
    place: tuple | None = None
    refunds: dict = field(default_factory=dict)

    @property
    def wallet(self):
        return self.sale["buyer_id"], self.sale["currency"]

    def owed_back(self, refunded):
        """By seller, once this much is refunded in all."""
        return {s: -(-p * refunded // self.paid) - self.returned[s] for s, p in self.parts.items()}


class Orders:
    """A part of `Economy`."""

    def __init__(self):
        super().__init__()
        self.orders = {}

    def Charge(self, caller, scope, sale):
        return self.sell("charge", caller, scope, sale)

    def Hold(self, caller, scope, sale, ttl=None):
        return self.sell("hold", caller, scope, sale)

    def Subscribe(self, caller, sale, period):
        return self.sell("subscribe", caller, "", sale)

    def sell(self, way, caller, scope, sale):
        self.check_caller(caller, scope, sale["order_id"])
        refuse_if(caller and ("fee_basis_points" in sale or "platform" in sale), "FORBIDDEN")
        scope = caller or scope
        buyer, currency, micros = sale["buyer_id"], sale["currency"], sale["amount_micros"]
        shares, quantity = points_by_seller(sale["shares"]), sale.get("quantity") or 1
        refuse_if(buyer in shares or (way == "record" and not scope), "INVALID_REQUEST")
        wallet, first = (buyer, currency), self.orders.get((buyer, sale["order_id"]))
        family = {"hold": ("hold", scope), "subscribe": ("subscribe",)}.get(way, ("sale",))
        money = family, currency, micros, shares, sale["sku"], quantity
        money += sale.get("recipient_id"), sale.get("fee_basis_points")
        offer, is_new = self.offers.get(sale["sku"]), not first or first.money != money
        refuse_if(is_new and offer and quantity > 1 and self.durables(offer), "INVALID_REQUEST")
        self.check_amounts((currency, micros))
        if caller and not (first and first.maker == caller):
            refuse_if((caller, *wallet) not in self.allowances, "NO_ALLOWANCE")
        if first:
            refuse_if(is_new, "KEY_CONFLICT")
            return self.answer(caller, wallet, True, first, first.place)
        order = self.orders[buyer, sale["order_id"]] = self._order(caller, scope, sale, money)
        if way == "hold":
            self.post("HOLD", wallet, -micros, sale["order_id"], ("held", buyer))
            return self.answer(caller, wallet, order=order)
        if way == "record":
            order.place = self.journal(scope)
            order.session = order.place[0]
            order.session.orders.append(order)
            self.lines[wallet].append(("SALE", -micros, sale["order_id"]))
        else:
            self.post("SALE", wallet, -micros, sale["order_id"], ("revenue", ""))
        self._pay(order, micros)
        return self.answer(caller, wallet, order=order, place=order.place)

    def _order(self, caller, scope, sale, money):
        """Takes the money and the stock of a new order."""
        wallet, offer = (sale["buyer_id"], sale["currency"]), self.offers.get(sale["sku"], {})
        allowance = self.allowances.get((caller, *wallet), {})
        refuse_if(allowance.get("offers_only") and not offer, "NOT_FOR_SALE")
        purchase = self.check_purchase(caller, sale, offer) if offer else None
        usable = usable_on((allowance or sale).get("platform", ""), offer.get("paid_only"))
        taken = self.spend(caller, {wallet: sale["amount_micros"]}, usable)[wallet]
        if purchase:
            self.count(purchase, 1)
        fee = (offer | sale).get("fee_basis_points", self.fees[sale["currency"]])
        sellers = points_by_seller((offer or sale)["shares"])
        return Order(sale, money, scope, caller, fee, sellers, purchase, taken)

    def _pay(self, order, micros):
        """Splits money that has just reached revenue, or will when the session settles."""
        currency = order.sale["currency"]
        rest = micros * (10_000 - order.fee) // 10_000
        order.state, order.paid, order.pay_time = "PAID", micros, self.now
        order.parts = {seller: rest * points // 10_000 for seller, points in order.sellers.items()}
        if order.purchase:
            self.deliver(order.purchase, 1)
        if order.session:
            return
        order.route = "parked" if self.split else "direct"
        for seller, part in order.parts.items():
            if self.split:
                self.accounts["revenue", "", currency] -= part
                self.accounts["settlement_accrual", "", currency] += part
            else:
                self.earn(seller, currency, part, "revenue")

    def _find(self, caller, key, micros=None):
        refuse_if(micros is not None and micros <= 0, "INVALID_REQUEST")
        order = self.orders.get((key["buyer_id"], key["order_id"]))
        refuse_if(not order or (caller and order.maker != caller), "NOT_FOUND")
        if micros is not None:
            self.check_amounts((order.wallet[1], micros))
        return order

    def _return(self, kind, order, micros, source):
        self.wallets[order.wallet].credit(last_taken(order.taken, micros), self.now)
        self.post(kind, order.wallet, micros, order.sale["order_id"], source)

    def Capture(self, caller, order, amount_micros):
        order = self._find(caller, order, amount_micros)
        held = order.sale["amount_micros"]
        micros = amount_micros or held
        refuse_if(order.money[0][0] != "hold" or order.state == "RELEASED", "WRONG_STATE")
        if order.paid:
            refuse_if(micros != order.paid, "KEY_CONFLICT")
            return self.answer(caller, order.wallet, True, order)
        refuse_if(micros > held, "AMOUNT_EXCEEDS_ORDER")
        if order.purchase:
            refuse_if(micros < held, "WRONG_PRICE")
            self.check_not_owned(order.purchase)
        buyer, currency = order.wallet
        self._return("CAPTURE", order, held - micros, ("held", buyer))
        self.accounts["held", buyer, currency] -= micros
        self.accounts["revenue", "", currency] += micros
        self._pay(order, micros)
        return self.answer(caller, order.wallet, order=order)

    def Release(self, caller, order):
        order = self._find(caller, order)
        refuse_if(order.paid, "WRONG_STATE")
        replayed, order.state, sale = order.state == "RELEASED", "RELEASED", order.sale
        if not replayed:
            self._return("RELEASE", order, sale["amount_micros"], ("held", sale["buyer_id"]))
            if order.purchase:
                self.count(order.purchase, -1)
        return self.answer(caller, order.wallet, replayed, order)

    def Refund(self, caller, refund_id, order, amount_micros):
        self.check_caller(caller, "", refund_id)
        order = self._find(caller, order, amount_micros)
        if refund_id in order.refunds:
            asked, micros = order.refunds[refund_id]
            refuse_if(asked != amount_micros, "KEY_CONFLICT")
            return self.answer(caller, order.wallet, True, order) | {"refunded_micros": micros}
        refuse_if(order.state == "REFUNDED", "ALREADY_REFUNDED")
        refuse_if(order.state != "PAID", "WRONG_STATE")
        micros, currency = amount_micros or order.paid - order.refunded, order.wallet[1]
        # A refusal for the daily limit settles nothing.
        if order.refunded + micros <= order.paid:
            self.use_daily_limit(currency, micros)
        self._check_refund(caller, order, order.refunded + micros)
        order.refunds[refund_id] = amount_micros, micros
        order.refunded += micros
        self._return("REFUND", order, micros, ("revenue", ""))
        if order.refunded == order.paid:
            order.state = "REFUNDED"
            if order.purchase:
                self.count(order.purchase, -1)
                self.deliver(order.purchase, -1)
        for seller, back in order.owed_back(order.refunded).items():
            order.returned[seller] += back
            self.accounts["revenue", "", currency] += back
            if order.route == "parked":
                self.accounts["settlement_accrual", "", currency] -= back
                continue
            reach = self.accounts["earned", seller, currency] if order.route == "direct" else 0
            self.accounts["earned", seller, currency] -= min(back, reach)
            self.accounts["receivable", seller, currency] -= back - min(back, reach)
        return self.answer(caller, order.wallet, order=order) | {"refunded_micros": micros}

    def _check_refund(self, caller, order, total):
        """Settles the order's session on the way, since that decides what its sellers have."""
        offer_in_part = caller and order.purchase and total < order.paid
        is_late = caller and self.now - order.pay_time > REFUND_WINDOW
        is_used = caller and order.purchase and not self.is_unused(order.purchase)
        if order.session and not (offer_in_part or is_late or is_used or total > order.paid):
            self.settle(order.session)
        refuse_if(offer_in_part, "WRONG_STATE")
        if caller and not (order.session and not order.session.settled):
            for seller, back in order.owed_back(min(total, order.paid)).items():
                refuse_if(back and back > self.owed(seller, order.wallet[1]), "WRONG_STATE")
        refuse_if(is_late, "REFUND_WINDOW_CLOSED")
        refuse_if(total > order.paid, "AMOUNT_EXCEEDS_ORDER")
        refuse_if(is_used, "NOT_ENOUGH_ITEMS")
