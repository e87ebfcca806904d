"""Walks all of an owner's history, a bounded page at a time and each in a short transaction."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.model.history import LineRow, Transaction
from ledger_core.postgres.database import Mode
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import lines

PAGE_ROWS = 500

_SQL = named_queries(__package__, "owners")


class Standing(NamedTuple):
    frozen: bool
    # Why they were last frozen.
    note: str
    # Of their latest erasure.
    erase_time: int | None
    # The tenant's history before this time is in so many parts of an archive.
    archived_before: int | None
    archive_parts: int


def standing(context: Context, owner_id: str) -> Standing:
    with context.read(Mode.LOOKUP) as tx:
        found: Standing = tx.value(_SQL["standing"], Standing, owner_id=owner_id)
    return found


def line_pages(
    context: Context, owner_id: str, currency: str, until: int
) -> Iterator[list[LineRow]]:
    """The wallet's lines up to that time. A transfer's first line has its metadata, so that too."""
    place = until + 1, 0
    while True:
        with context.read() as tx:
            rows = lines.of_wallet(tx, owner_id, currency, PAGE_ROWS, place)
            first_ids = {row.id - row.line().detail.leg for row in rows} - {row.id for row in rows}
            firsts = lines.by_id(tx, first_ids)
        if not rows:
            return
        yield rows + firsts
        place = rows[-1].time, rows[-1].id


def payout_pages(context: Context, owner_id: str, currency: str) -> Iterator[list[Transaction]]:
    """Their payouts and the reversals of those, oldest first. A page may be empty."""
    for transaction_ids in _walk(context, "earnings", owner_id=owner_id, currency=currency):
        with context.read() as tx:
            found = read_transactions(
                tx, tx.documents(_SQL["payouts_among"], int, ids=transaction_ids)
            )
        yield sorted(found, key=lambda each: (each.header.time, each.header.id))


def noted_pages(context: Context, owner_id: str, until: int) -> Iterator[list[int]]:
    """The ids of their actions and changes to items that have a note. A page may be empty."""
    for name in ("actions", "item_commits"):
        for transaction_ids in _walk(context, name, owner_id=owner_id):
            with context.read(Mode.LOOKUP) as tx:
                noted = tx.documents(_SQL["noted_among"], int, ids=transaction_ids, until=until)
            yield noted


def _walk(context: Context, name: str, **params: str) -> Iterator[list[int]]:
    time = last_id = 0
    while True:
        with context.read(Mode.LOOKUP) as tx:
            page = tx.documents(
                _SQL[name], tuple[int, int], time=time, id=last_id, limit=PAGE_ROWS, **params
            )
        if not page:
            return
        yield [transaction_id for _, transaction_id in page]
        time, last_id = page[-1]
