"""The ledger keeps a time as whole microseconds since 1970 in UTC. Both conversions are exact."""

from datetime import UTC, datetime, timedelta

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def to_datetime(time: int) -> datetime:
    return _EPOCH + time * _MICROSECOND


def from_datetime(moment: datetime) -> int:
    """The moment must have a time zone."""
    return (moment - _EPOCH) // _MICROSECOND
