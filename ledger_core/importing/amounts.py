"""Amounts in units, as programs hold them and as people write them."""

import re
from contextlib import suppress
from decimal import ROUND_HALF_EVEN, Context, Decimal, InvalidOperation
from enum import StrEnum
from fractions import Fraction
from typing import NamedTuple, TypeAlias

from ledger_core.limits import MAX_BALANCE_MICROS, UNIT

Amount: TypeAlias = Decimal | int | str | float
"""Units of a currency, such as `Decimal("1.50")`, `"1.50"` or `3`."""

_PLACES = 6
_MICRO = Decimal("0.000001")
# The most that a wallet can hold.
_MOST_UNITS = MAX_BALANCE_MICROS // UNIT
_WHOLE_DIGITS = len(str(_MOST_UNITS))
# Our own, so that nothing depends on the precision or the traps of the caller's.
_ROUNDING = Context(_WHOLE_DIGITS + _PLACES, ROUND_HALF_EVEN, traps=[InvalidOperation])
# A float that arithmetic has left inexact prints with at least this many digits.
_FLOAT_DIGITS = 13


def nearest_micros(amount: Amount) -> int:
    """Rounds half to even. Raises ValueError for what is no number, or is far too large."""
    with suppress(InvalidOperation, ValueError):
        # A float is taken as it prints, so that 0.1 is a tenth.
        units = Decimal(str(amount), _ROUNDING).quantize(_MICRO, context=_ROUNDING)
        if abs(micros := int(units.scaleb(_PLACES, _ROUNDING))) <= MAX_BALANCE_MICROS:
            return micros
    raise ValueError(f"the amount {quoted(str(amount))} is not a number up to 10^12")


def _without_float_error(whole: str, fraction: str) -> int | None:
    """The micros that a float such as 19.999999999999996 stands for. None for any other number."""
    if len((whole + fraction).lstrip("0")) < _FLOAT_DIGITS:
        return None
    units = Fraction(Decimal(f"{whole}.{fraction}"))
    # A few steps of a float of this size, or what a long run of small sums can leave behind.
    most_error = max(units / 10**15, Fraction(1, 10**9))
    for places in range(_PLACES + 1):
        # Four zeros or nines must follow the last place, or any long fraction would pass.
        if abs(units - round(units, places)) <= min(most_error, Fraction(1, 10 ** (places + 4))):
            return int(round(units, places) * UNIT)
    return None


def in_units(micros: int) -> str:
    return f"{Decimal(f'{micros}E-{_PLACES}'):f}".rstrip("0").rstrip(".")


def quoted(text: str) -> str:
    """Somebody's text, short and safe enough for a message."""
    return repr(text) if len(text) <= 60 else f"{text[:60]!r}..."


class DecimalMark(StrEnum):
    POINT = "point"
    COMMA = "comma"


def _pattern(mark: str, other: str) -> re.Pattern[str]:
    group = f"[{other}'\u2019 \u00a0\u2009\u202f]"
    thousands = rf"[1-9]\d{{0,2}}(?:{group}\d{{3}})+"
    lakhs = rf"[1-9]\d?(?:{group}\d\d)+{group}\d{{3}}"
    return re.compile(rf"(?=.*\d)(\d*|{thousands}|{lakhs})(?:[{mark}](\d*))?", re.ASCII)


_PATTERNS = {DecimalMark.POINT: _pattern(".", ","), DecimalMark.COMMA: _pattern(",", ".")}
_MINUSES = ("-", "\u2212")
_SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?[eE]([+-]?\d{1,3})", re.ASCII)


class Notation(NamedTuple):
    """How one file writes its amounts. With no mark, only those that need none can be read."""

    mark: DecimalMark | None
    # Why it is that mark, for messages.
    cause: str = ""

    @classmethod
    def shown_by(cls, line: int, text: str) -> "Notation":
        """It has a mark if the amount can be read in one way only, such as 12.5 or 1.000,50."""
        if "." in text or "," in text:
            marks = _marks_that_fit(_unsigned(text)[1])
            if len(marks) == 1:
                return cls(marks[0], f"{quoted(text)} on line {line}")
        return cls(None)

    def micros(self, text: str, exact: bool) -> int:
        """Raises ValueError with the cause. Unless `exact`, rounds as a co-write does."""
        sign, digits = _unsigned(text)
        whole, fraction = self._split(text, digits)
        fraction = fraction.rstrip("0")
        if not whole.isdigit():
            whole = re.sub(r"\D", "", whole)
        whole = whole.lstrip("0")
        if len(whole) > _WHOLE_DIGITS or (int(whole or 0), fraction) > (_MOST_UNITS, ""):
            raise ValueError(f"the amount {quoted(text)} is above 10^12, which no wallet can hold")
        if len(fraction) <= _PLACES:
            return sign * int(whole + fraction.ljust(_PLACES, "0"))
        if (micros := _without_float_error(whole, fraction)) is not None:
            return sign * micros
        if exact:
            cause = "has more than six decimal places; round it in the export"
            raise ValueError(f"the amount {quoted(text)} {cause}")
        return sign * nearest_micros(f"{whole}.{fraction}")

    def _split(self, text: str, digits: str) -> tuple[str, str]:
        """What comes before and after the decimal mark."""
        match = _PATTERNS[self.mark or DecimalMark.POINT].fullmatch(digits)
        if match and (self.mark or not ("." in digits or "," in digits)):
            return match[1], match[2] or ""
        if match := _SCIENTIFIC.fullmatch(digits):
            first, rest, exponent = match.groups("")
            # Java prints every digit, and no plus: 1.25E7. Spreadsheets and printf cut a number
            # short, as in 1.23457E+11, so with a plus only a round one such as 1e+05 is believed.
            if int(exponent) <= len(rest) or "+" not in exponent or len(rest) <= 1:
                whole, _, fraction = f"{Decimal(f'{first}.{rest}E{exponent}'):f}".partition(".")
                return whole, fraction
        raise ValueError(self._fault(text, digits))

    def _fault(self, text: str, digits: str) -> str:
        amount, marks = f"the amount {quoted(text)}", _marks_that_fit(digits)
        if len(marks) > 1:
            return (
                f"{amount} can be read in two ways, with a decimal mark or a thousands separator; "
                "say which mark the file's decimals have with --decimal point or --decimal comma"
            )
        if marks:
            return (
                f"{amount} does not fit the decimal {self.mark} that {self.cause} shows; "
                "write every amount with the same mark"
            )
        if _SCIENTIFIC.fullmatch(digits):
            return f"{amount} may have lost digits to scientific notation; save it in full"
        return f"{amount} is not a number such as 12 or 0.25; write it with digits alone"


def _unsigned(text: str) -> tuple[int, str]:
    if text.startswith(_MINUSES):
        return -1, text[1:]
    if text.endswith(_MINUSES):
        return -1, text[:-1]
    if text.startswith("(") and text.endswith(")"):
        return -1, text[1:-1]
    return 1, text.removeprefix("+")


def is_number(text: str) -> bool:
    """With either decimal mark."""
    return bool(_marks_that_fit(_unsigned(text)[1]))


def _marks_that_fit(digits: str) -> list[DecimalMark]:
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(digits)]
