"""The one rule for taking money out of a wallet, for sales, holds, renewals and transfers."""

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_BALANCE_MICROS, MAX_DEBIT_LOTS
from ledger_core.model.lines import LotMove
from ledger_core.model.rows import Allowance, Balance
from ledger_core.rules import lots, spending_limits
from ledger_core.rules.books import Books
from ledger_core.rules.lots import Portions, Use


def check_debit(
    books: Books,
    balance: Balance,
    micros: int,
    allowance: Allowance | None,
    use: Use,
    is_recovery: bool = False,
) -> Portions:
    """`allowance` is the live one of a game server. Nobody else needs any.

    A backend's posted transfer may recover stolen money, so no freeze or spending limit stops it.
    """
    if books.owners and not is_recovery:
        check_not_frozen(books, balance.owner_id)
    if allowance is not None and micros > (left := allowance.cap_micros - allowance.used_micros):
        raise _more_than(Reason.ALLOWANCE_EXCEEDED, micros, left, balance, "allowance", "has left")
    if balance.spending_limit is not None and not is_recovery:
        limit = spending_limits.as_of(balance.spending_limit, books.now)
        if micros > (left := limit.cap_micros - limit.used_micros):
            whose = "spending limit", "has left"
            raise _more_than(Reason.SPENDING_LIMIT, micros, left, balance, *whose)
    if not balance.lot_totals and not use.paid_only and micros <= balance.available:
        return []
    # A commit has read as many lots as its debits could take, so what is missing here is missing.
    order, plain = books.lots[balance.owner_id, balance.currency], lots.plain_micros(balance)
    portions, missing = lots.portions(order, micros, plain, use, books.now)
    if missing or micros > balance.available:
        usable = min(micros - missing, balance.available)
        has = "has available" if usable == balance.available else "may use for this"
        raise _more_than(Reason.INSUFFICIENT_FUNDS, micros, usable, balance, "wallet", has)
    if len(portions) > MAX_DEBIT_LOTS:
        first = sum([part for _, part in portions[:MAX_DEBIT_LOTS]])
        has = f"has in its first {MAX_DEBIT_LOTS:,} lots"
        raise _more_than(Reason.INSUFFICIENT_FUNDS, micros, first, balance, "wallet", has)
    return portions


def debit(
    books: Books,
    balance: Balance,
    micros: int,
    allowance: Allowance | None,
    portions: Portions,
    is_recovery: bool = False,
    to_hold: bool = False,
) -> list[LotMove] | None:
    """For a debit that has passed every check. It leaves `balance.available` as it is."""
    if allowance is not None:
        allowance.used_micros += micros
    if balance.spending_limit is not None and not is_recovery:
        balance.spending_limit = spending_limits.spent(balance.spending_limit, micros, books.now)
    return lots.take(books, portions, to_hold) if portions else None


def check_not_frozen(books: Books, owner_id: str) -> None:
    if (owner := books.owners.get(owner_id)) and owner.frozen:
        raise Refusal(Reason.FROZEN, f"{owner_id!r} is frozen")


def check_room(balance: Balance, credit_micros: int) -> None:
    if balance.available + balance.held + credit_micros > MAX_BALANCE_MICROS:
        wallet = f"the {balance.currency} wallet of {balance.owner_id!r}"
        raise Refusal(Reason.BALANCE_LIMIT, f"{wallet} would hold more than 10^18 micros")


def _more_than(
    reason: Reason, micros: int, most: int, balance: Balance, noun: str, has: str
) -> Refusal:
    whose = f"the {balance.currency} {noun} of {balance.owner_id!r}"
    return Refusal(
        reason, f"{micros:,} micros is more than the {max(most, 0):,} that {whose} {has}"
    )
