"""Calendar periods. Times are microseconds since 1970."""

from calendar import monthrange
from datetime import UTC, date, datetime, time, timedelta
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from ledger_core.model.checks import invalid
from ledger_core.model.rows import Period
from ledger_core.model.times import from_datetime, to_datetime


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
    today = to_datetime(now).astimezone(where).date()
    if period is Period.MONTH:
        first = _add_months(today.replace(day=1), 1)
    else:
        first = today + timedelta(days=1 if period is Period.DAY else 7 - today.weekday())
    return from_datetime(datetime.combine(first, time(), where))


def months_on(anchor_time: int, after: int, months: int) -> int:
    """That many months on from `after`, on the anchor's day or else the month's last, in UTC."""
    anchor, start = to_datetime(anchor_time), to_datetime(after)
    passed = 12 * (start.year - anchor.year) + start.month - anchor.month
    day = _add_months(anchor.date(), passed + months)
    return from_datetime(datetime.combine(day, anchor.timetz()))


def _add_months(day: date, months: int) -> date:
    year, month = divmod(12 * day.year + day.month - 1 + months, 12)
    return date(year, month + 1, min(day.day, monthrange(year, month + 1)[1]))
