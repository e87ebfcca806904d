"""Exact conversion between units, which people write, and micros, which travel."""

import re
from decimal import Decimal
from enum import Enum
from functools import lru_cache
from typing import Final, TypeAlias

Amount: TypeAlias = Decimal | str | int
"""Units of a currency: `Decimal("1.50")`, `"1.50"` or `3`."""


class All(Enum):
    ALL = "all"


ALL: Final = All.ALL
"""For a refund or capture: all that is left. None, which a missing value gives, never means it."""

MICROS_PER_UNIT = 1_000_000
_INT64_LIMIT = 2**63
_RANGE = "its size is 0, or 0.000001 to 9223372036854.775807"
_PLAIN_DECIMAL = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")


# A shop has few prices. The cache is typed because 1.0 and True would otherwise hit the entry of 1.
@lru_cache(maxsize=1024, typed=True)
def to_micros(amount: Amount) -> int:
    """Raises TypeError for a float, and ValueError rather than round."""
    if isinstance(amount, bool) or not isinstance(amount, Decimal | str | int):
        kind = type(amount).__name__
        raise TypeError(f"an amount is a Decimal, text or int, not {kind} ({amount!r})")
    if isinstance(amount, str) and not _PLAIN_DECIMAL.fullmatch(amount):
        raise ValueError(f"{amount!r} is not an amount such as '12' or '0.25'")
    units = Decimal(amount)
    # Checked first, because the ratio of 1E+999999999 would fill the memory.
    if not units.is_finite() or (units and not -6 <= units.adjusted() <= 12):
        raise ValueError(f"the amount {units} is out of range: {_RANGE}")
    # Integer arithmetic, because Decimal's own rounds to the precision of the caller's context.
    numerator, denominator = units.as_integer_ratio()
    micros, remainder = divmod(numerator * MICROS_PER_UNIT, denominator)
    if remainder:
        raise ValueError(f"the amount {units} has more than six decimal places")
    if abs(micros) >= _INT64_LIMIT:
        raise ValueError(f"the amount {units} is out of range: {_RANGE}")
    return micros


def from_micros(micros: int) -> Decimal:
    """The same amount in units, without trailing zeros."""
    if micros % MICROS_PER_UNIT == 0:
        return Decimal(micros // MICROS_PER_UNIT)
    exponent = -6
    while micros % 10 == 0:
        micros //= 10
        exponent += 1
    return Decimal(f"{micros}E{exponent}")


def optional_micros(amount: Amount | All | None) -> int | None:
    return None if amount is None or amount is ALL else to_micros(amount)
