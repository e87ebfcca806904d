"""An owner's cap on spending in each calendar period, in every scope and in none."""

from msgspec.structs import replace

from ledger_core.limits import MAX_BALANCE_MICROS
from ledger_core.model import calendar
from ledger_core.model.actions import State, Subject
from ledger_core.model.checks import check_currency_code, check_id, check_range, invalid
from ledger_core.model.rows import Balance, Period, SpendingLimit
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

_ZONE_FIELD = "limit.time_zone"


def as_of(limit: SpendingLimit, now: int) -> SpendingLimit:
    """The same limit, or a fresh one if its period has ended."""
    return (
        limit if now < limit.end_time else replace(limit, used_micros=0, end_time=_end(limit, now))
    )


def _end(limit: SpendingLimit, now: int) -> int:
    return calendar.period_end(now, limit.period, calendar.zone(_ZONE_FIELD, limit.time_zone))


def new_limit(cap_micros: int, period: int, time_zone: str = "") -> SpendingLimit:
    check_range("limit.cap_micros", cap_micros, 0, MAX_BALANCE_MICROS)
    if period not in list(Period):
        raise invalid("limit.period", "must be a day, a week or a month")
    calendar.zone(_ZONE_FIELD, time_zone)
    return SpendingLimit(cap_micros, Period(period), time_zone, 0, 0)


class SetSpendingLimit(Operation[None]):
    """With no limit, it removes the owner's."""

    is_always_logged = True

    def __init__(self, owner_id: str, currency: str, limit: SpendingLimit | None) -> None:
        check_id("owner_id", owner_id)
        check_currency_code("currency", currency)
        self.wallet = (owner_id, currency)
        self.limit = limit

    def declare(self, needs: Needs) -> None:
        needs[Balance].add(self.wallet)

    def apply(self, books: Books) -> None:
        books.config.currency(self.wallet[1])
        balance, limit = books.balances[self.wallet], self.limit
        if limit is not None:
            # Even for another period or zone, or changing those would be a way round the limit.
            before = balance.spending_limit
            used_micros = as_of(before, books.now).used_micros if before else 0
            limit = replace(limit, used_micros=used_micros, end_time=_end(limit, books.now))
        balance.spending_limit = limit

    def state(self, books: Books) -> State:
        limit = books.balances[self.wallet].spending_limit
        terms = limit and [limit.cap_micros, limit.period, limit.time_zone]
        return {(Subject.LIMIT, *self.wallet): {"terms": terms}} if terms else {}
