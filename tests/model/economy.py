"""The contract in protos/ as plain Python. It shares no code with the service and has no clock.

Each call takes the caller (None for the backend, or a game server's scope) and the request's
fields. It returns the confirmation to expect, or raises `Refusal`. Checks come in the order of
the reasons' numbers.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

SESSION_SIZE = 4


class Refusal(Exception):
    pass


def refuse_if(condition, reason):
    if condition:
        raise Refusal(reason)


@dataclass(eq=False)
class Session:
    size: int = 0
    settled: bool = False
    orders: list = field(default_factory=list)
    legs: list = field(default_factory=list)


@dataclass(eq=False)
class Order:
    sale: dict
    money: tuple
    scope: str
    maker: str | None
    fee: int
    state: str = "HELD"
    paid: int = 0
    refunded: int = 0
    parts: dict = field(default_factory=dict)
    returned: Counter = field(default_factory=Counter)
    route: str = ""
    session: Session | None = None
    place: tuple | None = None
    refunds: dict = field(default_factory=dict)

    @property
    def wallet(self):
        return self.sale["buyer_id"], self.sale["currency"]


class Economy:
    def __init__(self, steps, fees):
        self.steps, self.fees, self.split = steps, dict(fees), True
        self.accounts = Counter()  # Posted, by (kind, owner, currency).
        self.lines = defaultdict(list)  # By (owner, currency), oldest first.
        self.sessions = defaultdict(list)
        self.orders, self.transfers, self.top_ups, self.payouts, self.grants = {}, {}, {}, {}, {}
        self.frozen, self.dead_grants, self.done = set(), set(), set()

    def available(self, owner, currency):
        return sum(micros for _, micros, _ in self.lines[owner, currency])

    def parked(self, owner, currency):
        return sum(
            order.parts.get(owner, 0) - order.returned[owner]
            for order in self.orders.values()
            if order.route == "parked" and order.sale["currency"] == currency
        )

    def debt(self, owner, currency):
        return -self.accounts["receivable", owner, currency]

    def payable(self, owner, currency):
        net = self.accounts["earned", owner, currency] - self.debt(owner, currency)
        return max(0, net + min(0, self.available(owner, currency)))

    def _post(self, kind, wallet, micros, reference, against):
        self.lines[wallet].append((kind, micros, reference))
        self.accounts["wallet", *wallet] += micros
        self.accounts[*against, wallet[1]] -= micros

    def _earn(self, owner, currency, micros, source):
        repaid = min(micros, self.debt(owner, currency))
        self.accounts["receivable", owner, currency] += repaid
        self.accounts["earned", owner, currency] += micros - repaid
        self.accounts[source, "", currency] -= micros

    def _answer(self, caller, wallet=None, replayed=False, order=None, place=None):
        visible = wallet and (caller is None or (caller, *wallet) in self.grants)
        return {
            "replayed": replayed,
            "available": self.available(*wallet) if visible else 0,
            "state": order.state if order else "UNSPECIFIED",
            "place": place,
        }

    def _check_amounts(self, *amounts):
        for currency, micros in amounts:
            refuse_if(micros <= 0 or micros % self.steps.get(currency, 1), "INVALID_REQUEST")
        refuse_if(any(currency not in self.steps for currency, _ in amounts), "UNKNOWN_CURRENCY")

    def _check_caller(self, caller, scope, identifier):
        foreign = scope not in ("", caller) or identifier.startswith("backend:")
        refuse_if(caller and foreign, "FORBIDDEN")

    def _spend(self, caller, debits, despite_freeze=False):
        frozen = any(owner in self.frozen for owner, _ in debits)
        refuse_if(frozen and not despite_freeze, "FROZEN")
        grants = [(self.grants[caller, *w], micros) for w, micros in debits.items() if caller]
        over = any(grant["used"] + micros > grant["cap_micros"] for grant, micros in grants)
        refuse_if(over, "ALLOWANCE_EXCEEDED")
        refuse_if(any(self.available(*w) < m for w, m in debits.items()), "INSUFFICIENT_FUNDS")
        for grant, micros in grants:
            grant["used"] += micros

    def _journal(self, scope):
        sessions = self.sessions[scope]
        if not sessions or sessions[-1].settled or sessions[-1].size == SESSION_SIZE:
            sessions.append(Session())
        sessions[-1].size += 1
        return sessions[-1], sessions[-1].size

    def _pay(self, order, micros):
        """Splits money that has just reached revenue, or will when the session settles."""
        currency = order.sale["currency"]
        rest = micros * (10_000 - order.fee) // 10_000
        order.state, order.paid = "PAID", micros
        order.parts = {
            share["seller_id"]: rest * share["basis_points"] // 10_000
            for share in order.sale["shares"]
        }
        if order.session:
            return
        order.route = "parked" if self.split else "direct"
        for seller, part in order.parts.items():
            if self.split:
                self.accounts["revenue", "", currency] -= part
                self.accounts["settlement_accrual", "", currency] += part
            else:
                self._earn(seller, currency, part, "revenue")

    def _sell(self, way, caller, scope, sale):
        self._check_caller(caller, scope, sale["order_id"])
        scope = caller or scope
        buyer, currency, micros = sale["buyer_id"], sale["currency"], sale["amount_micros"]
        shares = {share["seller_id"]: share["basis_points"] for share in sale["shares"]}
        refuse_if(buyer in shares or (way == "record" and not scope), "INVALID_REQUEST")
        self._check_amounts((currency, micros))
        wallet, first = (buyer, currency), self.orders.get((buyer, sale["order_id"]))
        if caller and not (first and first.maker == caller):
            refuse_if((caller, *wallet) not in self.grants, "NO_ALLOWANCE")
        family = {"hold": ("hold", scope), "subscribe": ("subscribe",)}.get(way, ("sale",))
        money = (family, currency, micros, shares, sale["sku"])
        if first:
            refuse_if(first.money != money, "KEY_CONFLICT")
            return self._answer(caller, wallet, True, first, first.place)
        self._spend(caller, {wallet: micros})
        order = Order(sale, money, scope, caller, self.fees[currency])
        self.orders[buyer, sale["order_id"]] = order
        if way == "hold":
            self._post("HOLD", wallet, -micros, sale["order_id"], ("held", buyer))
            return self._answer(caller, wallet, order=order)
        if way == "record":
            order.place = self._journal(scope)
            order.session = order.place[0]
            order.session.orders.append(order)
            self.lines[wallet].append(("SALE", -micros, sale["order_id"]))
        else:
            self._post("SALE", wallet, -micros, sale["order_id"], ("revenue", ""))
        self._pay(order, micros)
        return self._answer(caller, wallet, order=order, place=order.place)

    def _transfer(self, caller, scope, transfer, recorded):
        name = transfer["transfer_id"]
        self._check_caller(caller, scope, name)
        scope = caller or scope
        legs = {(g["owner_id"], g["currency"]): g["amount_micros"] for g in transfer["legs"]}
        debits = {wallet: -micros for wallet, micros in legs.items() if micros < 0}
        malformed = len(legs) < len(transfer["legs"]) or any(not owner for owner, _ in debits)
        refuse_if(malformed or (recorded and not scope), "INVALID_REQUEST")
        self._check_amounts(*((currency, abs(micros)) for (_, currency), micros in legs.items()))
        first = self.transfers.get(name)
        if caller and not (first and first["maker"] == caller):
            grants = [self.grants.get((caller, *wallet), {}) for wallet in debits]
            refuse_if(not all(grant.get("allow_transfers") for grant in grants), "NO_ALLOWANCE")
        if first:
            refuse_if(first["legs"] != legs, "KEY_CONFLICT")
            return self._answer(caller, replayed=True, place=first["place"])
        self._spend(caller, debits, despite_freeze=not recorded)
        place = self._journal(scope) if recorded else None
        self.transfers[name] = {"legs": legs, "maker": caller, "place": place}
        for (owner, currency), micros in legs.items():
            account = ("wallet" if owner else "revenue", owner, currency)
            if owner:
                self.lines[owner, currency].append(("TRANSFER", micros, name))
            if place:
                place[0].legs.append((account, micros))
            else:
                self.accounts[account] += micros
        return self._answer(caller, place=place)

    def _settle(self, session):
        if session.settled:
            return
        session.settled = True
        for account, micros in session.legs:
            self.accounts[account] += micros
        for order in session.orders:
            order.route = "direct"
            self.accounts["wallet", *order.wallet] -= order.paid
            self.accounts["revenue", "", order.wallet[1]] += order.paid
            for seller, part in order.parts.items():
                self._earn(seller, order.wallet[1], part, "revenue")

    def _find(self, caller, key, micros=None):
        refuse_if(micros is not None and micros <= 0, "INVALID_REQUEST")
        order = self.orders.get((key["buyer_id"], key["order_id"]))
        refuse_if(not order or (caller and order.maker != caller), "NOT_FOUND")
        if micros is not None:
            self._check_amounts((order.wallet[1], micros))
        return order

    def _once(self, *key):
        """Whether this has been done before."""
        repeated = key in self.done
        self.done.add(key)
        return repeated

    def Record(self, caller, scope, sale=None, transfer=None):
        if sale:
            return self._sell("record", caller, scope, sale)
        return self._transfer(caller, scope, transfer, recorded=True)

    def Charge(self, caller, scope, sale):
        return self._sell("charge", caller, scope, sale)

    def Hold(self, caller, scope, sale):
        return self._sell("hold", caller, scope, sale)

    def Subscribe(self, caller, sale, period):
        return self._sell("subscribe", caller, "", sale)

    def PostTransfer(self, caller, transfer):
        return self._transfer(caller, "", transfer, recorded=False)

    def Capture(self, caller, order, amount_micros):
        order = self._find(caller, order, amount_micros)
        held = order.sale["amount_micros"]
        micros = amount_micros or held
        refuse_if(order.money[0][0] != "hold" or order.state == "RELEASED", "WRONG_STATE")
        if order.paid:
            refuse_if(micros != order.paid, "KEY_CONFLICT")
            return self._answer(caller, order.wallet, True, order)
        refuse_if(micros > held, "AMOUNT_EXCEEDS_ORDER")
        buyer, currency = order.wallet
        self._post("CAPTURE", order.wallet, held - micros, order.sale["order_id"], ("held", buyer))
        self.accounts["held", buyer, currency] -= micros
        self.accounts["revenue", "", currency] += micros
        self._pay(order, micros)
        return self._answer(caller, order.wallet, order=order)

    def Release(self, caller, order):
        order = self._find(caller, order)
        refuse_if(order.paid, "WRONG_STATE")
        replayed, order.state, sale = order.state == "RELEASED", "RELEASED", order.sale
        if not replayed:
            source = ("held", sale["buyer_id"])
            self._post("RELEASE", order.wallet, sale["amount_micros"], sale["order_id"], source)
        return self._answer(caller, order.wallet, replayed, order)

    def Refund(self, caller, refund_id, order, amount_micros):
        self._check_caller(caller, "", refund_id)
        order = self._find(caller, order, amount_micros)
        if refund_id in order.refunds:
            asked, micros = order.refunds[refund_id]
            refuse_if(asked != amount_micros, "KEY_CONFLICT")
            return self._answer(caller, order.wallet, True, order) | {"refunded": micros}
        refuse_if(order.state == "REFUNDED", "ALREADY_REFUNDED")
        refuse_if(order.state != "PAID", "WRONG_STATE")
        micros, currency = amount_micros or order.paid - order.refunded, order.wallet[1]
        exceeds = order.refunded + micros > order.paid
        if order.session and not exceeds:
            self._settle(order.session)
        if caller and not (order.session and not order.session.settled):
            total = min(order.refunded + micros, order.paid)
            for seller, part in order.parts.items():
                back = -(-part * total // order.paid) - order.returned[seller]
                owed = self.parked(seller, currency) + self.accounts["earned", seller, currency]
                refuse_if(back and back > owed - self.debt(seller, currency), "WRONG_STATE")
        refuse_if(exceeds, "AMOUNT_EXCEEDS_ORDER")
        order.refunds[refund_id] = amount_micros, micros
        order.refunded += micros
        order.state = "REFUNDED" if order.refunded == order.paid else "PAID"
        self._post("REFUND", order.wallet, micros, order.sale["order_id"], ("revenue", ""))
        for seller, part in order.parts.items():
            back = -(-part * order.refunded // order.paid) - order.returned[seller]
            order.returned[seller] += back
            self.accounts["revenue", "", currency] += back
            if order.route == "parked":
                self.accounts["settlement_accrual", "", currency] -= back
                continue
            reach = self.accounts["earned", seller, currency] if order.route == "direct" else 0
            self.accounts["earned", seller, currency] -= min(back, reach)
            self.accounts["receivable", seller, currency] -= back - min(back, reach)
        return self._answer(caller, order.wallet, order=order) | {"refunded": micros}

    def TopUp(self, caller, top_up_id, owner_id, currency, amount_micros):
        self._check_amounts((currency, amount_micros))
        money = (owner_id, currency), amount_micros
        refuse_if(self.top_ups.setdefault(top_up_id, money) != money, "KEY_CONFLICT")
        return self._issue("TOP_UP", top_up_id, 1)

    def Chargeback(self, caller, top_up_id):
        return self._issue("CHARGEBACK", top_up_id, -1)

    def ReverseChargeback(self, caller, top_up_id):
        refuse_if(top_up_id not in self.top_ups, "NOT_FOUND")
        refuse_if(("CHARGEBACK", top_up_id) not in self.done, "WRONG_STATE")
        return self._issue("CHARGEBACK_REVERSAL", top_up_id, 1)

    def _issue(self, kind, top_up_id, sign):
        refuse_if(top_up_id not in self.top_ups, "NOT_FOUND")
        wallet, micros = self.top_ups[top_up_id]
        if not (replayed := self._once(kind, top_up_id)):
            self._post(kind, wallet, sign * micros, top_up_id, ("issuance", ""))
        return self._answer(None, wallet, replayed)

    def Payout(self, caller, payout_id, owner_id, currency, amount_micros, destination):
        self._check_amounts((currency, amount_micros))
        wallet = owner_id, currency
        money = wallet, amount_micros, destination.endswith("EXTERNAL")
        if payout_id in self.payouts:
            refuse_if(self.payouts[payout_id] != money, "KEY_CONFLICT")
            return self._answer(None, wallet, True)
        refuse_if(owner_id in self.frozen, "FROZEN")
        refuse_if(amount_micros > self.payable(*wallet), "INSUFFICIENT_FUNDS")
        self.payouts[payout_id] = money
        if money[2]:
            self.accounts["earned", *wallet] -= amount_micros
            self.accounts["paid_out", "", currency] += amount_micros
        else:
            self._post("PAYOUT", wallet, amount_micros, payout_id, ("earned", owner_id))
        return self._answer(None, wallet)

    def ReversePayout(self, caller, payout_id):
        refuse_if(payout_id not in self.payouts, "NOT_FOUND")
        wallet, micros, external = self.payouts[payout_id]
        refuse_if(not external, "WRONG_STATE")
        if not (replayed := self._once("reversal", payout_id)):
            self.accounts["earned", *wallet] += micros
            self.accounts["paid_out", "", wallet[1]] -= micros
        return self._answer(None, wallet, replayed)

    def settle(self, scope):
        """Returns the epoch and size of each session that this settles."""
        due = [(epoch, s) for epoch, s in enumerate(self.sessions[scope], 1) if not s.settled]
        for _, session in due:
            self._settle(session)
        return [(epoch, session.size) for epoch, session in due]

    def drain(self):
        """Returns the number of postings."""
        parked = [order for order in self.orders.values() if order.route == "parked"]
        sellers = {(seller, order.wallet[1]) for order in parked for seller in order.parts}
        owed = {seller: micros for seller in sellers if (micros := self.parked(*seller))}
        for seller, micros in owed.items():
            self._earn(*seller, micros, "settlement_accrual")
        for order in parked:
            order.route = "drained"
        return len(owed)

    def grant(self, allowance):
        key = allowance["scope"], allowance["owner_id"], allowance["currency"]
        if (key, allowance["grant_id"]) in self.dead_grants:
            return
        if key in self.grants and self.grants[key]["grant_id"] != allowance["grant_id"]:
            self.dead_grants.add((key, self.grants.pop(key)["grant_id"]))
        self.grants[key] = self.grants.get(key, {"used": 0}) | allowance

    def revoke(self, scope, owner_id, grant_id):
        for key, grant in list(self.grants.items()):
            if key[0] == scope and owner_id in ("", key[1]) and grant_id in ("", grant["grant_id"]):
                self.dead_grants.add((key, self.grants.pop(key)["grant_id"]))
