"""Amounts in units, as programs hold them and as people write them."""

import re
from collections.abc import Iterable
from decimal import ROUND_HALF_EVEN, Context, Decimal, InvalidOperation
from enum import StrEnum
from typing import NamedTuple, TypeAlias

Amount: TypeAlias = Decimal | int | str | float
"""Units of a currency, such as `Decimal("1.50")`, `"1.50"` or `3`."""

_PLACES = 6
# With this many digits before the mark, micros still fit 64 bits.
_WHOLE_DIGITS = 12
_MICRO = Decimal("0.000001")
# Our own, so that nothing depends on the precision or the traps of the caller's.
_ROUNDING = Context(_WHOLE_DIGITS + _PLACES, ROUND_HALF_EVEN, traps=[InvalidOperation])


def nearest_micros(amount: Amount) -> int:
    """Rounds half to even. Raises ValueError for what is no number, or is far too large."""
    try:
        # A float is taken as it prints, so that 0.1 is a tenth.
        units = Decimal(str(amount), _ROUNDING).quantize(_MICRO, context=_ROUNDING)
        return int(units.scaleb(_PLACES, _ROUNDING))
    except (InvalidOperation, ValueError):
        raise ValueError(f"the amount {quoted(str(amount))} is not a number below 10^12") from None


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
SCIENTIFIC = re.compile(r"(\d)(?:[.,](\d+))?[eE]([+-]\d{1,3})", re.ASCII)


class Notation(NamedTuple):
    """How one file writes its amounts. With no mark, only those that need none can be read."""

    mark: DecimalMark | None
    # Why it is that mark, for messages.
    cause: str = ""

    @classmethod
    def shown_by(cls, amounts: Iterable[tuple[int, str]]) -> "Notation":
        """Goes by the first amount that can be read in one way only, such as 12.5 or 1.000,50."""
        for line, text in amounts:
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
        if len(whole) > _WHOLE_DIGITS:
            raise ValueError(f"the amount {quoted(text)} is not below 10^12")
        if len(fraction) <= _PLACES:
            return sign * int(whole + fraction.ljust(_PLACES, "0"))
        if exact:
            raise ValueError(f"the amount {quoted(text)} has more than six decimal places")
        return sign * nearest_micros(f"{whole}.{fraction}")

    def _split(self, text: str, digits: str) -> tuple[str, str]:
        """What comes before and after the decimal mark."""
        match = _PATTERNS[self.mark or DecimalMark.POINT].fullmatch(digits)
        if match and (self.mark or not ("." in digits or "," in digits)):
            return match[1], match[2] or ""
        # Databases print a small float as 1e-07. But 1.23457E+11 has lost its last whole digits.
        if match := SCIENTIFIC.fullmatch(digits):
            first, rest, exponent = match.groups("")
            if int(exponent) <= len(rest):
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
            return f"{amount} does not fit the decimal {self.mark} that {self.cause} shows"
        if SCIENTIFIC.fullmatch(digits):
            return f"{amount} may have lost digits to scientific notation; save it in full"
        return f"{amount} is not a number such as 12 or 0.25"


def _unsigned(text: str) -> tuple[int, str]:
    if text.startswith(_MINUSES):
        return -1, text[1:]
    if text.endswith(_MINUSES):
        return -1, text[:-1]
    if text.startswith("(") and text.endswith(")"):
        return -1, text[1:-1]
    return 1, text.removeprefix("+")


def _marks_that_fit(digits: str) -> list[DecimalMark]:
    return [mark for mark, pattern in _PATTERNS.items() if pattern.fullmatch(digits)]
