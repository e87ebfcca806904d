"""Who may spend what: allowances, freezes and spending limits."""

from tests.model.limits import SpendingLimit
from tests.model.refusals import refuse_if


class Access:
    """A part of `Economy`."""

    def __init__(self):
        super().__init__()
        # Allowances are by (scope, owner, currency), and limits by (owner, currency).
        self.allowances, self.limits = {}, {}
        self.frozen, self.dead_grants = set(), set()

    def allowances_of(self, scope, owner):
        return [each for key, each in self.allowances.items() if key[:2] == (scope, owner)]

    def check_caller(self, caller, scope, identifier):
        foreign = scope not in ("", caller) or identifier.startswith("backend:")
        refuse_if(caller and foreign, "FORBIDDEN")

    def spend(self, caller, debits, usable, by_the_owner=True):
        """Takes micros by wallet from the usable lots, and returns the parts by wallet."""
        refuse_if(by_the_owner and any(owner in self.frozen for owner, _ in debits), "FROZEN")
        allowances = [(self.allowances[caller, *w], m) for w, m in debits.items() if caller]
        over = any(each["used"] + micros > each["cap_micros"] for each, micros in allowances)
        refuse_if(over, "ALLOWANCE_EXCEEDED")
        limits = [
            (self.limits[w], m) for w, m in debits.items() if by_the_owner and w in self.limits
        ]
        refuse_if(not all(limit.allows(m, self.now) for limit, m in limits), "SPENDING_LIMIT")
        short = any(self.wallets[w].total(usable) < micros for w, micros in debits.items())
        refuse_if(short, "INSUFFICIENT_FUNDS")
        for allowance, micros in allowances:
            allowance["used"] += micros
        for limit, micros in limits:
            limit.spent.append((self.now, micros))
        wallets = {key: self.wallets[key] for key in debits}
        return {key: w.take(debits[key], w.in_order(usable)) for key, w in wallets.items()}

    def SetFrozen(self, caller, owner_id, frozen):
        (self.frozen.add if frozen else self.frozen.discard)(owner_id)
        return {}

    def SetSpendingLimit(self, caller, owner_id, currency, limit=None, remove=False):
        self.check_amounts((currency, self.steps.get(currency, 1)))
        if remove:
            self.limits.pop((owner_id, currency), None)
        else:
            self.limits.setdefault((owner_id, currency), SpendingLimit()).terms = limit
        return {}

    def GrantAllowances(self, caller, allowances):
        for new in allowances:
            key = new["scope"], new["owner_id"], new["currency"]
            if (key, new["grant_id"]) in self.dead_grants:
                continue
            if key in self.allowances and self.allowances[key]["grant_id"] != new["grant_id"]:
                self._end(key)
            self.allowances[key] = {"used": self.allowances.get(key, {}).get("used", 0)} | new
        return {}

    def RevokeAllowances(self, caller, scope, owner_id, grant_id, every_scope):
        refuse_if(every_scope and not owner_id, "INVALID_REQUEST")
        for key, each in list(self.allowances.items()):
            in_scope = every_scope or key[0] == scope
            if in_scope and owner_id in ("", key[1]) and grant_id in ("", each["grant_id"]):
                self._end(key)
        return {}

    def _end(self, key):
        self.dead_grants.add((key, self.allowances.pop(key)["grant_id"]))
