"""Statement lines of a wallet or a token, and how many of them fit a page."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.ledger import Context
from ledger_core.limits import (
    END_OF_TIME,
    INT64_MAX,
    MAX_ID_BYTES,
    MAX_LISTED_MOVES,
    MAX_METADATA_BYTES,
    MAX_PAGE_BYTES,
    MAX_SHARES,
)
from ledger_core.model.checks import check_id, not_found
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind, Line
from ledger_core.postgres.queries import Tx, named_queries, value_of
from ledger_core.reports import archived, paging
from ledger_core.reports.archived import Of
from ledger_core.reports.paging import Listing, Page

_SQL = named_queries(__package__, "lines")
# The place of a page that would be in the archive.
BEFORE_ALL = (0, 0)


class StatementLine(NamedTuple):
    row: LineRow
    line: Line


def statement(
    context: Context,
    owner_id: str,
    currency: str,
    start_time: int | None = None,
    end_time: int | None = None,
    page_size: int = 0,
    page_token: str = "",
) -> Page[StatementLine]:
    check_id("owner_id", owner_id)
    size = paging.page_size(page_size)
    filters = owner_id, currency, start_time, end_time
    listing = Listing(context.caller.tenant_id, "statement", *filters)
    # No line has the id 0, so this place is just before everything at the end time.
    end = (END_OF_TIME if end_time is None else end_time, 0)
    place = min(place_in(listing, page_token), end)
    context.check_currency(currency)
    with context.read() as tx:
        floor, rows = since_the_cut(tx, owner_id, currency, size + 1, place, start_time or 0)
        floor.check(place[0] if start_time is None else min(start_time, place[0]), "the statement")
        page = cut(listing, rows, size)
        if start_time is None:
            page = floor.ending(page, listing, BEFORE_ALL)
        return Page(described(tx, page.items), page.next_token)


def of_wallet(
    tx: Tx, owner_id: str, currency: str, count: int, place: tuple[int, int]
) -> list[LineRow]:
    """The lines before a time and an id, newest first, with archived ones that are still here."""
    asked = _wallet_page(owner_id, currency, count, place)
    return tx.documents(_SQL["statement"], LineRow, **asked, start=0, stops_at_cut=False)


def since_the_cut(
    tx: Tx, owner_id: str, currency: str, count: int, place: tuple[int, int], start_time: int = 0
) -> tuple[archived.Floor, list[LineRow]]:
    """The wallet's floor, and those of the same lines that are above it, in one round trip."""
    asked = _wallet_page(owner_id, currency, count, place)
    tx.queue(_SQL["statement"], **asked, start=start_time, stops_at_cut=True)
    floor, results = archived.floor_with_queued(tx, Of.WALLET, owner_id, currency)
    return floor, value_of(results[-1], list[LineRow]) or []


def _wallet_page(
    owner_id: str, currency: str, count: int, place: tuple[int, int]
) -> dict[str, object]:
    time, line_id = place
    return {"owner_id": owner_id, "currency": currency, "time": time, "id": line_id, "limit": count}


def token_lines(
    context: Context, token_id: int, page_size: int = 0, page_token: str = ""
) -> Page[StatementLine]:
    listing = Listing(context.caller.tenant_id, "token lines", token_id)
    size, place = paging.page_size(page_size), place_in(listing, page_token)
    with context.read() as tx:
        scope = tx.value(named_queries(__package__, "tokens")["scope_of"], str, id=token_id)
        if not scope:
            raise not_found("a game server's token with this id")
        floor = archived.floor(tx, Of.TOKEN, str(token_id))
        floor.check(place[0], "the token's activity")
        rows = [r for r in _of_scope(tx, scope, token_id, size, place) if r.time >= floor.time]
        page = floor.ending(cut(listing, rows, size), listing, BEFORE_ALL)
        return Page(described(tx, page.items), page.next_token)


def first_lines_of_orders(tx: Tx, scope: str, size: int, place: tuple[int, int]) -> list[LineRow]:
    """Up to one more than the page's size, for `cut`."""
    return _of_scope(tx, scope, 0, size, place)


def cut(
    listing: Listing, rows: list[LineRow], size: int, extra_bytes: Sequence[int] = ()
) -> Page[LineRow]:
    """`extra_bytes` is what the reply adds to each row."""
    return listing.cut(rows, min(size, fitting(rows, extra_bytes)), lambda row: (row.time, row.id))


def place_in(listing: Listing, page_token: str) -> tuple[int, int]:
    return listing.place(page_token, tuple[paging.Time, paging.Id], (END_OF_TIME, INT64_MAX))


def fitting(rows: list[LineRow], extra_bytes: Sequence[int] = ()) -> int:
    """How many of the rows fit one reply."""
    sizes = (
        _most_bytes(row) + extra
        for row, extra in zip(rows, extra_bytes or [0] * len(rows), strict=True)
    )
    return max(1, bisect_right(list(accumulate(sizes)), MAX_PAGE_BYTES))


def _most_bytes(row: LineRow) -> int:
    """A reply adds to the body: ids to lots, metadata to a later leg, and shares to a release."""
    line, size = row.line(), len((row.body + row.text).encode())
    for moves in filter(None, (line.detail.lots, line.detail.repaid)):
        size += min(len(moves), MAX_LISTED_MOVES) * (MAX_ID_BYTES + 32)
    if line.kind is Kind.RELEASE:
        return size + MAX_SHARES * (MAX_ID_BYTES + 8)
    return size + MAX_METADATA_BYTES if line.detail.leg else size


def _of_scope(
    tx: Tx, scope: str, token_id: int, size: int, place: tuple[int, int]
) -> list[LineRow]:
    time, line_id = place
    query = _SQL["of_scope"]
    return tx.documents(
        query, LineRow, scope=scope, token_id=token_id, time=time, id=line_id, limit=size + 1
    )


def described(tx: Tx, rows: list[LineRow]) -> list[StatementLine]:
    """Gives each leg of a transfer the metadata, which is stored only with its first."""
    lines = [StatementLine(row, row.line()) for row in rows]
    if wanted := {row.id - line.detail.leg for row, line in lines if line.detail.leg}:
        firsts = tx.documents(_SQL["by_id"], LineRow, ids=list(wanted))
        metadata = {first.id: first.line().detail.metadata for first in firsts}
        for row, line in lines:
            if line.detail.leg:
                line.detail = replace(line.detail, metadata=metadata.get(row.id - line.detail.leg))
    return lines
