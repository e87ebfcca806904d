"""The optional columns of an import, which make a row's money a lot."""

from collections.abc import Callable, Mapping
from typing import NamedTuple

from ledger_core.importing.amounts import in_units, quoted
from ledger_core.limits import MAX_AMOUNT_MICROS
from ledger_core.model.callers import Caller
from ledger_core.model.config import Currency
from ledger_core.rules.top_ups import Price, TopUp

SOURCE = "import"
AMOUNT_COLUMNS = ("price", "bonus")
TEXT_COLUMNS = ("price_currency", "expire_time", "expiry", "platform")

# Gives microseconds, or raises ValueError with the cause.
TimeReader = Callable[[str], int]


class Portion(NamedTuple):
    """What one top-up gives of an opening balance. With only an amount, it is plain money."""

    micros: int
    price: Price | None = None
    bonus_micros: int = 0
    expire_time: int | None = None
    platform: str = ""

    def top_up(
        self,
        caller: Caller,
        top_up_id: str,
        wallet: tuple[str, str],
        metadata: dict[str, str] | None = None,
    ) -> TopUp:
        return TopUp(
            caller,
            top_up_id,
            *wallet,
            self.micros,
            SOURCE,
            metadata,
            price=self.price,
            bonus_micros=self.bonus_micros,
            expire_time=self.expire_time,
            platform=self.platform,
        )


def lot_of(
    micros: int,
    currency: Currency,
    amounts: Mapping[str, int],
    texts: Mapping[str, str],
    read_time: TimeReader,
) -> Portion | None:
    """None if the row is of plain money. Raises ValueError with the cause."""
    price, bonus = amounts.get("price", 0), amounts.get("bonus", 0)
    real = texts.get("price_currency", "").upper()
    if "expire_time" in texts and "expiry" in texts:
        raise ValueError("expire_time and expiry mean the same; keep one of them")
    end, platform = texts.get("expire_time") or texts.get("expiry"), texts.get("platform", "")
    if price < 0 or bonus < 0:
        raise ValueError("neither price nor bonus can be negative")
    if real and "price" not in amounts:
        raise ValueError(f"price is empty beside {quoted(real)}; write 0 if the money was free")
    if price and not real:
        raise ValueError("a price needs its price_currency, such as USD")
    if bonus and not (price and bonus < micros):
        raise ValueError(
            "bonus is the free part of the amount, so it needs a price and must be less"
        )
    if bonus % currency.step_micros:
        raise ValueError(f"bonus is not a multiple of {in_units(currency.step_micros)}")
    if end and price and not bonus:
        raise ValueError("paid money never expires, and the row has no bonus; clear its expiry")
    if not (price or end or platform):
        return None
    if max(micros, price) > MAX_AMOUNT_MICROS:
        raise ValueError(f"a lot's amount and price are at most {in_units(MAX_AMOUNT_MICROS)}")
    paid = Price(real, price) if price else None
    return Portion(micros, paid, bonus, read_time(end) if end else None, platform)
