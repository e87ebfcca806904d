"""Calendar periods. Times are microseconds since 1970."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from ledger_core.model.checks import invalid
from ledger_core.model.rows import Period

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)


def check_zone(field: str, name: str) -> None:
    if name and name not in _zone_names():
        raise invalid(field, "must be an IANA time zone, such as Asia/Tokyo")


@cache
def _zone_names() -> set[str]:
    """ZoneInfo also opens files, such as `localtime`, that differ from one replica to the next."""
    return available_timezones() - {"localtime"}


def period_end(now: int, period: Period, time_zone: str) -> int:
    """The first midnight of the next day, week or month."""
    where = ZoneInfo(time_zone) if time_zone else UTC
    today = _moment(now).astimezone(where).date()
    if period is Period.MONTH:
        first = _add_months(today.replace(day=1), 1)
    else:
        first = today + timedelta(days=1 if period is Period.DAY else 7 - today.weekday())
    return _micros(datetime.combine(first, time(), where))


def months_on(anchor_time: int, after: int, months: int) -> int:
    """That many months on from `after`, on the anchor's day or else the month's last, in UTC."""
    anchor, start = _moment(anchor_time), _moment(after)
    passed = 12 * (start.year - anchor.year) + start.month - anchor.month
    return _micros(datetime.combine(_add_months(anchor.date(), passed + months), anchor.timetz()))


def _add_months(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))


def _moment(micros: int) -> datetime:
    return _EPOCH + micros * _MICROSECOND


def _micros(moment: datetime) -> int:
    return (moment - _EPOCH) // _MICROSECOND
