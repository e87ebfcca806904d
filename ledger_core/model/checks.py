"""The rules for single fields. Each check names the field when it refuses."""

import re
from collections.abc import Mapping, Sequence

from ledger_core import limits
from ledger_core.errors import Reason, Refusal

# Lone surrogates cannot come over the wire, but can from a caller of the library.
_NOT_IN_ID = re.compile("[\x00-\x1f\x7f-\x9f\ud800-\udfff]")
_NOT_IN_NOTE = re.compile("[\x00\ud800-\udfff]")
_CURRENCY_CODE = re.compile("[A-Z][A-Z0-9_]{0,15}")
# No character takes more than four bytes.
_SURELY_SHORT = limits.MAX_ID_BYTES // 4


def invalid(field: str, rule: str) -> Refusal:
    return Refusal(Reason.INVALID_REQUEST, f"{field} {rule}")


def not_found(what: str) -> Refusal:
    return Refusal(Reason.NOT_FOUND, f"{what} was not found")


def check_id(field: str, text: str) -> None:
    if 0 < len(text) <= _SURELY_SHORT and text.isprintable():
        return
    if _NOT_IN_ID.search(text) or not 0 < len(text.encode()) <= limits.MAX_ID_BYTES:
        raise invalid(
            field, f"must be 1 to {limits.MAX_ID_BYTES} bytes of UTF-8 without control characters"
        )


def check_ids(field: str, texts: Sequence[str]) -> None:
    """Many are checked at once, and one by one only if any is unusual."""
    if len(texts) > 2 and "".join(texts).isprintable():
        lengths = set(map(len, texts))
        if min(lengths) > 0 and max(lengths) <= _SURELY_SHORT:
            return
    for text in texts:
        check_id(field, text)


def check_optional_id(field: str, text: str) -> None:
    if text:
        check_id(field, text)


def check_currency_code(field: str, code: str) -> None:
    if not _CURRENCY_CODE.fullmatch(code):
        raise invalid(field, "must be a capital, then up to 15 capitals, digits or underscores")


def check_range(field: str, value: int, lowest: int, highest: int) -> None:
    # The exact type, since a float or a bool from a caller of the library must not pass for money.
    if type(value) is not int or not lowest <= value <= highest:
        raise invalid(field, f"must be a whole number from {lowest:,} to {highest:,}")


def check_amount(field: str, micros: int) -> None:
    check_range(field, micros, 1, limits.MAX_AMOUNT_MICROS)


def check_amounts(field: str, amounts: Sequence[int]) -> None:
    """Among many whole numbers, the least and the greatest stand for all."""
    if len(amounts) > 2 and set(map(type, amounts)) == {int}:
        amounts = min(amounts), max(amounts)
    for micros in amounts:
        check_amount(field, micros)


def check_count(field: str, count: int, fewest: int, most: int) -> None:
    if not fewest <= count <= most:
        raise invalid(field, f"must hold {fewest:,} to {most:,} items")


def check_duration(field: str, duration: int, shortest: int, longest: int) -> None:
    if not shortest <= duration <= longest:
        seconds, days = shortest // limits.SECOND, longest // limits.DAY
        raise invalid(field, f"must be from {seconds} s to {days:,} d")


def check_note(field: str, text: str) -> None:
    if _NOT_IN_NOTE.search(text) or len(text.encode()) > limits.MAX_NOTE_BYTES:
        raise invalid(field, f"must be at most {limits.MAX_NOTE_BYTES:,} bytes, without NUL")


def check_metadata(field: str, metadata: Mapping[str, str]) -> None:
    check_count(field, len(metadata), 0, limits.MAX_METADATA_PAIRS)
    text = "".join(name + value for name, value in metadata.items())
    if _NOT_IN_ID.search(text) or len(text.encode()) > limits.MAX_METADATA_BYTES:
        raise invalid(
            field, f"must be at most {limits.MAX_METADATA_BYTES:,} bytes without control characters"
        )
