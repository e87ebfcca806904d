"""The contract in protos/ as plain Python. It shares no code with the service.

A method with a call's name takes the caller (None for the backend, or a game server's scope) and
the request's fields. It returns the reply's fields to expect, or raises `Refusal`. This file has
the accounts, sessions, transfers and earnings, and joins the other topics to them.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass, field

from tests.model.access import Access
from tests.model.lots import Wallet, is_movable
from tests.model.orders import Orders
from tests.model.refusals import refuse_if
from tests.model.store import Store
from tests.model.support import Support
from tests.model.top_ups import TopUps

SESSION_SIZE = 4


@dataclass(eq=False)
class Session:
    size: int = 0
    settled: bool = False
    orders: list = field(default_factory=list)
    legs: list = field(default_factory=list)


class Economy(Access, Orders, Store, Support, TopUps):
    def __init__(self, owners, now):
        super().__init__()
        self.owners, self.now, self.steps, self.fees, self.split = owners, now, {}, {}, True
        # Posted, by (kind, owner, currency). A wallet's includes what has expired of it.
        self.accounts = Counter()
        # By (owner, currency). The lines are oldest first, and leave expiry out.
        self.wallets, self.lines = defaultdict(Wallet), defaultdict(list)
        self.sessions = defaultdict(list)
        self.transfers, self.payouts, self.reversed_payouts = {}, {}, set()

    def wait(self, duration):
        self.now += duration
        for wallet in self.wallets.values():
            wallet.expire(self.now)

    def parked(self, owner, currency):
        return sum(
            order.parts.get(owner, 0) - order.returned[owner]
            for order in self.orders.values()
            if order.route == "parked" and order.sale["currency"] == currency
        )

    def debt(self, owner, currency):
        return -self.accounts["receivable", owner, currency]

    def owed(self, *seller):
        return self.parked(*seller) + self.accounts["earned", *seller] - self.debt(*seller)

    def payable(self, *seller):
        return max(0, self.owed(*seller) - self.parked(*seller) - self.wallets[seller].below_zero)

    def post(self, kind, wallet, micros, reference, against):
        self.lines[wallet].append((kind, micros, reference))
        self.accounts["wallet", *wallet] += micros
        self.accounts[*against, wallet[1]] -= micros

    def earn(self, owner, currency, micros, source):
        repaid = min(micros, self.debt(owner, currency))
        self.accounts["receivable", owner, currency] += repaid
        self.accounts["earned", owner, currency] += micros - repaid
        self.accounts[source, "", currency] -= micros

    def answer(self, caller, wallet=None, replayed=False, order=None, place=None):
        visible = wallet and (caller is None or (caller, *wallet) in self.allowances)
        confirmation = {
            "replayed": replayed,
            "available": self.wallets[wallet].available if visible else 0,
            "state": order.state if order else "UNSPECIFIED",
            "place": place,
        }
        return {"confirmation": confirmation}

    def check_amounts(self, *amounts):
        for currency, micros in amounts:
            refuse_if(micros <= 0 or micros % self.steps.get(currency, 1), "INVALID_REQUEST")
        refuse_if(any(currency not in self.steps for currency, _ in amounts), "UNKNOWN_CURRENCY")

    def journal(self, scope):
        sessions = self.sessions[scope]
        if not sessions or sessions[-1].settled or sessions[-1].size == SESSION_SIZE:
            sessions.append(Session())
        sessions[-1].size += 1
        return sessions[-1], sessions[-1].size

    def settle(self, session):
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
                self.earn(seller, order.wallet[1], part, "revenue")

    def settle_scope(self, scope):
        """Returns the epoch and size of each session that this settles."""
        due = [(epoch, s) for epoch, s in enumerate(self.sessions[scope], 1) if not s.settled]
        for _, session in due:
            self.settle(session)
        return [(epoch, session.size) for epoch, session in due]

    def _credit_plain(self, wallet, micros):
        self.wallets[wallet].credit([(self.wallets[wallet].plain, micros)], self.now)

    def _transfer(self, caller, scope, transfer, recorded):
        name = transfer["transfer_id"]
        self.check_caller(caller, scope, name)
        scope = caller or scope
        legs = {(g["owner_id"], g["currency"]): g["amount_micros"] for g in transfer["legs"]}
        debits = {wallet: -micros for wallet, micros in legs.items() if micros < 0}
        malformed = len(legs) < len(transfer["legs"]) or any(not owner for owner, _ in debits)
        refuse_if(malformed or (recorded and not scope), "INVALID_REQUEST")
        self.check_amounts(*((currency, abs(micros)) for (_, currency), micros in legs.items()))
        first = self.transfers.get(name)
        if caller and not (first and first["maker"] == caller):
            allowances = [self.allowances.get((caller, *wallet), {}) for wallet in debits]
            covered = [a.get("allow_transfers") and not a.get("offers_only") for a in allowances]
            refuse_if(not all(covered), "NO_ALLOWANCE")
        if first:
            refuse_if(first["legs"] != legs, "KEY_CONFLICT")
            refuse_if(first.get("is_reversed"), "ALREADY_REFUNDED")
            return self.answer(caller, replayed=True, place=first["place"])
        taken = self.spend(caller, debits, is_movable, by_the_owner=recorded)
        place = self.journal(scope) if recorded else None
        self.transfers[name] = {"legs": legs, "maker": caller, "place": place, "taken": taken}
        for (owner, currency), micros in legs.items():
            account = ("wallet" if owner else "revenue", owner, currency)
            if owner:
                self.lines[owner, currency].append(("TRANSFER", micros, name))
                self._credit_plain((owner, currency), max(0, micros))
            if place:
                place[0].legs.append((account, micros))
            else:
                self.accounts[account] += micros
        return self.answer(caller, place=place)

    def reverse_transfer(self, name):
        """What Undo does with a recorded transfer."""
        transfer = self.transfers[name]
        if transfer.get("is_reversed"):
            return
        transfer["is_reversed"] = True
        self.settle(transfer["place"][0])
        for key, micros in transfer["legs"].items():
            self.accounts["wallet" if key[0] else "revenue", *key] -= micros
            if not key[0]:
                continue
            wallet = self.wallets[key]
            self.lines[key].append(("TRANSFER_REVERSAL", -micros, name))
            if micros > 0:
                wallet.seize(micros, [wallet.plain])
            else:
                wallet.credit(transfer["taken"][key][::-1], self.now)

    def Record(self, caller, scope, sale=None, transfer=None):
        if sale:
            return self.sell("record", caller, scope, sale)
        return self._transfer(caller, scope, transfer, recorded=True)

    def PostTransfer(self, caller, transfer):
        return self._transfer(caller, "", transfer, recorded=False)

    def Payout(self, caller, payout_id, owner_id, currency, amount_micros, destination):
        self.check_amounts((currency, amount_micros))
        wallet = owner_id, currency
        money = wallet, amount_micros, destination.endswith("EXTERNAL")
        if payout_id in self.payouts:
            refuse_if(self.payouts[payout_id] != money, "KEY_CONFLICT")
            return self.answer(None, wallet, True)
        refuse_if(owner_id in self.frozen, "FROZEN")
        refuse_if(amount_micros > self.payable(*wallet), "INSUFFICIENT_FUNDS")
        self.payouts[payout_id] = money
        if money[2]:
            self.accounts["earned", *wallet] -= amount_micros
            self.accounts["paid_out", "", currency] += amount_micros
        else:
            self._credit_plain(wallet, amount_micros)
            self.post("PAYOUT", wallet, amount_micros, payout_id, ("earned", owner_id))
        return self.answer(None, wallet)

    def ReversePayout(self, caller, payout_id):
        refuse_if(payout_id not in self.payouts, "NOT_FOUND")
        wallet, micros, external = self.payouts[payout_id]
        refuse_if(not external, "WRONG_STATE")
        if not (replayed := payout_id in self.reversed_payouts):
            self.reversed_payouts.add(payout_id)
            self.accounts["earned", *wallet] += micros
            self.accounts["paid_out", "", wallet[1]] -= micros
        return self.answer(None, wallet, replayed)

    def DrainAccruals(self, caller):
        parked = [order for order in self.orders.values() if order.route == "parked"]
        sellers = {(seller, order.wallet[1]) for order in parked for seller in order.parts}
        owed = {seller: micros for seller in sellers if (micros := self.parked(*seller))}
        for seller, micros in owed.items():
            self.earn(*seller, micros, "settlement_accrual")
        for order in parked:
            order.route = "drained"
        return {"posting_count": len(owed), "failed_seller_ids": []}

    def PutCurrency(self, caller, currency):
        code = currency["code"]
        self.steps[code], self.fees[code] = currency["step_micros"], currency["fee_basis_points"]
        for owner in self.owners:
            self.wallets[owner, code].paid_first = currency["paid_first"]
        return {}

    def UpdateSettings(self, caller, settings):
        self.split = settings["accrual_split"]
        return {}
