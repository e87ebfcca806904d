"""How the API's values read on a page."""

from datetime import timedelta
from typing import Any

from google.protobuf.message import Message

from fleetledger.amounts import from_micros

_SPANS = (("day", 86_400), ("hour", 3_600), ("minute", 60), ("second", 1))


def units(micros: int | str) -> str:
    """Exact, with a true minus sign."""
    return f"{from_micros(int(micros or 0)):,f}".replace("-", "\N{MINUS SIGN}")


def signed(micros: int) -> str:
    return f"+{units(micros)}" if micros > 0 else units(micros)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def span(length: timedelta) -> str:
    """In the longest unit of which there are at least two."""
    seconds = int(length.total_seconds())
    noun, size = next((each for each in _SPANS if seconds >= 2 * each[1]), _SPANS[-1])
    return counted(round(seconds / size), noun)


def word(message: Message, field: str) -> str:
    """An enum field's value without its prefix: "top up" for LINE_KIND_TOP_UP."""
    enum: Any = message.DESCRIPTOR.fields_by_name[field].enum_type
    prefix = enum.values[0].name.removesuffix("UNSPECIFIED")
    name: str = enum.values_by_number[getattr(message, field)].name
    return name.removeprefix(prefix).lower().replace("_", " ")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:] + ("" if text.endswith(".") else ".")
