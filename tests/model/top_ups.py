"""Money that is issued, and taken back."""

from dataclasses import dataclass, field

from tests.model.lots import Lot
from tests.model.refusals import refuse_if


@dataclass
class TopUp:
    money: tuple
    wallet: tuple
    micros: int
    # Its paid lot and then its free one, or else the wallet's plain money.
    lots: list
    chargebacks: dict = field(default_factory=dict)

    @property
    def left(self):
        taken = sum(each.micros for each in self.chargebacks.values() if not each.is_reversed)
        return self.micros - taken - sum(lot.expired for lot in self.lots)


@dataclass
class Chargeback:
    asked: int | None
    micros: int
    parts: list
    is_reversed: bool = False


class TopUps:
    """A part of `Economy`."""

    def __init__(self):
        super().__init__()
        self.top_ups = {}

    def TopUp(self, caller, top_up_id, owner_id, currency, amount_micros, source="", **terms):
        price, bonus = terms.get("price"), terms.get("bonus_micros", 0)
        ends, platform = terms.get("expire_time"), terms.get("platform", "")
        key, first = (owner_id, currency), self.top_ups.get(top_up_id)
        money = key, amount_micros, price, bonus, ends, platform
        refuse_if(bonus and (not price or bonus >= amount_micros), "INVALID_REQUEST")
        # Under a used id, a time that has passed is compared as money, like any other.
        refuse_if(ends and ends <= self.now and not first, "INVALID_REQUEST")
        self.check_amounts((currency, amount_micros), (currency, bonus or amount_micros))
        if first:
            refuse_if(first.money != money, "KEY_CONFLICT")
            return self.answer(None, key, replayed=True)
        self.use_daily_limit(currency, amount_micros)
        wallet, age, paid = self.wallets[key], len(self.top_ups), amount_micros - bonus
        lots = [Lot(top_up_id, paid, age, platform, None, price, source)] if price else []
        if bonus or (not price and (ends or platform)):
            lots.append(Lot(top_up_id, bonus or amount_micros, age, platform, ends))
        wallet.lots += lots
        self.top_ups[top_up_id] = TopUp(money, key, amount_micros, lots or [wallet.plain])
        wallet.credit(
            [(lot, lot.size or amount_micros) for lot in lots or [wallet.plain]], self.now
        )
        self.post("TOP_UP", key, amount_micros, top_up_id, ("issuance", ""))
        return self.answer(None, key)

    def _top_up(self, top_up_id):
        refuse_if(top_up_id not in self.top_ups, "NOT_FOUND")
        return self.top_ups[top_up_id]

    def Chargeback(self, caller, top_up_id, chargeback_id, amount_micros):
        refuse_if(amount_micros == 0, "INVALID_REQUEST")
        top_up = self._top_up(top_up_id)
        if amount_micros:
            self.check_amounts((top_up.wallet[1], amount_micros))
        if first := top_up.chargebacks.get(chargeback_id):
            refuse_if(first.asked != amount_micros, "KEY_CONFLICT")
            return self.answer(None, top_up.wallet, replayed=True)
        refuse_if(top_up.left <= 0, "ALREADY_REFUNDED")
        micros = amount_micros or top_up.left
        refuse_if(micros > top_up.left, "AMOUNT_EXCEEDS_ORDER")
        parts = self.wallets[top_up.wallet].seize(micros, top_up.lots)
        top_up.chargebacks[chargeback_id] = Chargeback(amount_micros, micros, parts)
        self.post("CHARGEBACK", top_up.wallet, -micros, top_up_id, ("issuance", ""))
        return self.answer(None, top_up.wallet)

    def ReverseChargeback(self, caller, top_up_id, chargeback_id):
        top_up = self._top_up(top_up_id)
        refuse_if(chargeback_id not in top_up.chargebacks, "WRONG_STATE")
        taken = top_up.chargebacks[chargeback_id]
        replayed, taken.is_reversed = taken.is_reversed, True
        if not replayed:
            self.wallets[top_up.wallet].restore(taken.parts, self.now)
            self.post(
                "CHARGEBACK_REVERSAL", top_up.wallet, taken.micros, top_up_id, ("issuance", "")
            )
        return self.answer(None, top_up.wallet, replayed)
