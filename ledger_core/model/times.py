"""The ledger keeps a time as whole microseconds since 1970 in UTC. Both conversions are exact."""

import re
from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
OFFSET_PATTERN = r"Z|[+-]\d\d(?::?[0-5]\d)?"
# Alone, fromisoformat takes any character for the T, and so reads a date's offset as its hour.
_TIME = re.compile(
    r"(?P<date>\d{4}-\d\d-\d\d|\d{8}|\d{4}-?W\d\d(?:-?\d)?)"
    r"(?:[Tt ](?P<clock>\d\d(?::?\d\d(?::?\d\d(?:[.,]\d+)?)?)?))?"
    rf" ?(?P<offset>{OFFSET_PATTERN})?"
)


def to_datetime(time: int) -> datetime:
    return _EPOCH + time * _MICROSECOND


def from_datetime(moment: datetime) -> int:
    """The moment must have a time zone."""
    return (moment - _EPOCH) // _MICROSECOND


def parse_time(text: str) -> tuple[datetime, bool]:
    """An ISO 8601 date or time, and whether it gave a time of day. Raises ValueError."""
    if not (parts := _TIME.fullmatch(text)):
        raise ValueError(f"{text!r} is not a time")
    date, clock, offset = parts.groups("")
    return datetime.fromisoformat(f"{date}T{clock or '00'}{offset}"), bool(clock)
