"""External payouts. They touch no wallet, so they are in no statement and not in the feed."""

from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.limits import END_OF_TIME
from ledger_core.model import ids
from ledger_core.model.history import Transaction
from ledger_core.model.lines import Kind
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import books, paging
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "payouts")


class PayoutRecord(NamedTuple):
    payout_id: str
    owner_id: str
    currency: str
    amount_micros: int
    is_reversed: bool
    time: int
    transaction_id: int


def external(
    context: Context,
    currency: str,
    start_time: int | None = None,
    end_time: int | None = None,
    page_size: int = 0,
    page_token: str = "",
) -> Page[PayoutRecord]:
    """Oldest first, with the state that each has now."""
    size = paging.page_size(page_size)
    tenant_id = context.caller.tenant_id
    listing = paging.Listing(tenant_id, "payouts", currency, start_time, end_time)
    # No transaction has the id 0, so the first place is just before everything at the start time.
    time, transaction_id = listing.place(
        page_token, tuple[paging.Time, paging.Id], (start_time or 0, 0)
    )
    context.check_currency(currency)
    if end_time is not None and not page_token:
        books.close_if_past(context, end_time)
    with context.read() as tx:
        found = tx.documents(
            _SQL["external"],
            int,
            currency=currency,
            time=time,
            id=transaction_id,
            end=END_OF_TIME if end_time is None else end_time,
            limit=size + 1,
        )
        postings = {each.header.id: each for each in read_transactions(tx, found)}
        reversal_keys = {
            each: ids.tenant_key(tenant_id, Kind.PAYOUT_REVERSAL, postings[each].memo().payout_id)
            for each in found
        }
        claimed = set(tx.documents(_SQL["claimed"], str, keys=list(reversal_keys.values())))
    records = [_record(postings[each], reversal_keys[each] in claimed) for each in found]
    return listing.cut(records, size, lambda record: (record.time, record.transaction_id))


def _record(posting: Transaction, is_reversed: bool) -> PayoutRecord:
    header = posting.header
    debit = header.entries[0]
    assert debit.owner_id is not None
    return PayoutRecord(
        posting.memo().payout_id,
        debit.owner_id,
        debit.currency,
        -debit.amount_micros,
        is_reversed,
        header.time,
        header.id,
    )
