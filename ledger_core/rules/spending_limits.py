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


def as_of(limit: SpendingLimit, now: int) -> SpendingLimit:
    """The same limit, or a fresh one if its period has ended."""
    return (
        limit if now < limit.end_time else replace(limit, used_micros=0, end_time=_end(limit, now))
    )


def spent(limit: SpendingLimit, micros: int, now: int) -> SpendingLimit:
    limit = as_of(limit, now)
    return replace(limit, used_micros=limit.used_micros + micros)


def replaced(
    old: SpendingLimit | None, new: SpendingLimit | None, now: int
) -> SpendingLimit | None:
    """What was used stays used even in another period or zone, or a change would be a way round."""
    if new is None:
        return None
    # The log has no action for this, so it may change nothing.
    if old and replace(old, used_micros=0, end_time=0) == new:
        return old
    used_micros = as_of(old, now).used_micros if old else 0
    return replace(new, used_micros=used_micros, end_time=_end(new, now))


def _end(limit: SpendingLimit, now: int) -> int:
    return calendar.period_end(now, limit.period, limit.time_zone)


def new_limit(cap_micros: int, period: int, time_zone: str = "") -> SpendingLimit:
    check_range("limit.cap_micros", cap_micros, 0, MAX_BALANCE_MICROS)
    if period not in list(Period):
        raise invalid("limit.period", "must be a day, a week or a month")
    calendar.check_zone("limit.time_zone", time_zone)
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
        balance = books.balances[self.wallet]
        balance.spending_limit = replaced(balance.spending_limit, self.limit, books.now)

    def logged_state(self, books: Books) -> State:
        limit = books.balances[self.wallet].spending_limit
        terms = limit and [limit.cap_micros, limit.period, limit.time_zone]
        return {(Subject.LIMIT, *self.wallet): {"terms": terms}} if terms else {}
