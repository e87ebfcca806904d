"""The one rule for taking money out of a wallet, for sales, holds, renewals and transfers."""

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_BALANCE_MICROS
from ledger_core.model.rows import Allowance, Balance
from ledger_core.rules.books import Books


def check_debit(
    books: Books,
    balance: Balance,
    micros: int,
    allowance: Allowance | None = None,
    even_if_frozen: bool = False,
) -> None:
    """`allowance` is the live one of a game server. Nobody else needs any."""
    if books.owners and not even_if_frozen:
        check_not_frozen(books, balance.owner_id)
    if allowance is not None and micros > (left := allowance.cap_micros - allowance.used_micros):
        what = f"the {balance.currency} allowance for {balance.owner_id!r} has left"
        raise _more_than(Reason.ALLOWANCE_EXCEEDED, micros, max(left, 0), what)
    if micros > balance.available:
        what = f"the {balance.currency} wallet of {balance.owner_id!r} has available"
        raise _more_than(Reason.INSUFFICIENT_FUNDS, micros, balance.available, what)


def count_debit(micros: int, allowance: Allowance | None) -> None:
    """For a debit that has passed every check. The line that follows moves the money."""
    if allowance is not None:
        allowance.used_micros += micros


def check_not_frozen(books: Books, owner_id: str) -> None:
    if (owner := books.owners.get(owner_id)) and owner.frozen:
        raise Refusal(Reason.FROZEN, f"{owner_id!r} is frozen")


def check_room(balance: Balance, credit_micros: int) -> None:
    if balance.available + balance.held + credit_micros > MAX_BALANCE_MICROS:
        wallet = f"the {balance.currency} wallet of {balance.owner_id!r}"
        raise Refusal(Reason.BALANCE_LIMIT, f"{wallet} would hold more than 10^18 micros")


def _more_than(reason: Reason, micros: int, most: int, what: str) -> Refusal:
    return Refusal(reason, f"{micros:,} micros is more than the {most:,} that {what}")
