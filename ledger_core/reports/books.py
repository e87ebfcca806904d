"""The books: single transactions, and the trial balance."""

from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.limits import MINUTE
from ledger_core.model import cuts
from ledger_core.model.checks import invalid, not_found
from ledger_core.model.history import AccountKind, Transaction
from ledger_core.postgres.database import Mode
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import archived

_SQL = named_queries(__package__, "books")
_LINES = "lines"


class TrialBalance(NamedTuple):
    totals: dict[AccountKind, int]
    # Recorded against wallets and not yet posted.
    unsettled_wallet_micros: int


def transaction(context: Context, transaction_id: int) -> Transaction:
    with context.read() as tx:
        found = read_transactions(tx, [transaction_id])
        if not found and tx.holds(_SQL["is_archived"], id=transaction_id):
            raise cuts.archived("the transaction")
    if not found:
        raise not_found("the transaction")
    return found[0]


def now(context: Context) -> int:
    """By the database's clock, which stamps every row."""
    with context.read(Mode.LOOKUP) as tx:
        return int(tx.value(_SQL["now"], int))


def close_if_past(context: Context, time: int) -> bool:
    """After True, a new snapshot has everything that will ever bear an earlier time."""
    with context.read() as tx:
        return bool(tx.value(_SQL["close"], int, time=time))


def close_before(context: Context, end_time: int) -> None:
    if not close_if_past(context, end_time):
        raise invalid("end_time", "must not be in the future")


def trial_balance(context: Context, currency: str, end_time: int | None = None) -> TrialBalance:
    if end_time is not None:
        close_before(context, end_time)
    context.check_currency(currency)
    # Running totals are never archived, and a cutoff at the start of a minute needs no other row.
    needs_history = end_time is not None and end_time % MINUTE != 0
    with context.read(Mode.READ if needs_history else Mode.LOOKUP) as tx:
        if end_time is not None and needs_history:
            archived.floor(tx).check(end_time, "end_time")
        rows = tx.documents(
            _SQL["totals"],
            tuple[str, int],
            kinds=[*AccountKind, _LINES],
            currency=currency,
            end_time=end_time,
        )
    sums = dict(rows)
    totals = {kind: sums[kind] for kind in AccountKind}
    return TrialBalance(totals, sums[_LINES] - totals[AccountKind.WALLET])
