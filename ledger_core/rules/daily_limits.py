"""What a support token's top-ups and refunds may credit in one UTC day."""

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY
from ledger_core.model.actions import DailyCredit
from ledger_core.model.callers import Caller
from ledger_core.model.rows import Scope
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs

# No caller can name this scope. Its lock makes support's credits take turns, on every replica.
_GUARD = ""


def declare(needs: Needs, caller: Caller, currency: str) -> None:
    if caller.daily_limits is not None:
        needs[Scope].add(_GUARD)
        needs[DailyCredit].add((caller.token_id, currency))


def check(books: Books, caller: Caller, currency: str, micros: int) -> None:
    if caller.daily_limits is not None:
        limit = dict(caller.daily_limits).get(currency, 0)
        left = limit - _today(books, caller, currency).used_micros
        if micros > left:
            message = f"this token may credit only {left:,} more micros of {currency} today (UTC)"
            raise Refusal(Reason.SPENDING_LIMIT, message)


def use(books: Books, caller: Caller, currency: str, micros: int) -> None:
    if caller.daily_limits is not None:
        books[Scope].setdefault(_GUARD, Scope(_GUARD))
        today = books[DailyCredit][caller.token_id, currency] = _today(books, caller, currency)
        today.used_micros += micros


def _today(books: Books, caller: Caller, currency: str) -> DailyCredit:
    day, stored = books.now // DAY, books[DailyCredit].get((caller.token_id, currency))
    if stored and stored.day == day:
        return stored
    return DailyCredit(caller.token_id, currency, day, 0)
