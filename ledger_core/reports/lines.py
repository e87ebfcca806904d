"""Statement lines of a wallet, a token or a scope, and the most that each adds to a reply."""

from collections.abc import Iterable
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.ledger import Context
from ledger_core.limits import (
    END_OF_TIME,
    INT64_MAX,
    MAX_ID_BYTES,
    MAX_LISTED_MOVES,
    MAX_METADATA_BYTES,
    MAX_SHARES,
)
from ledger_core.model.checks import check_id, not_found
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind, Line
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import archived, paging
from ledger_core.reports.archived import Of
from ledger_core.reports.paging import Listing, Page
from ledger_core.rules.orders import Order

_SQL = named_queries(__package__, "lines")
# The place of a page that would be in the archive.
BEFORE_ALL = (0, 0)


class StatementLine(NamedTuple):
    row: LineRow
    line: Line

    @classmethod
    def of(cls, row: LineRow) -> "StatementLine":
        return cls(row, row.line())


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
        page = _page(tx, listing, rows, size)
    return floor.ending(page, listing, BEFORE_ALL) if start_time is None else page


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
    return archived.floor_with_queued(tx, LineRow, Of.WALLET, owner_id, currency)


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
        floor, rows = of_scope(tx, scope, size + 1, place, token_id)
        floor.check(place[0], "the token's activity")
        return floor.ending(_page(tx, listing, rows, size), listing, BEFORE_ALL)


def of_scope(
    tx: Tx, scope: str, count: int, place: tuple[int, int], token_id: int = 0
) -> tuple[archived.Floor, list[LineRow]]:
    """As `since_the_cut`, for one token's lines or, with none, those that began an order."""
    time, line_id = place
    tx.queue(_SQL["of_scope"], scope=scope, token_id=token_id, time=time, id=line_id, limit=count)
    whose = (Of.TOKEN, str(token_id)) if token_id else (Of.SCOPE, scope)
    floor, rows = archived.floor_with_queued(tx, LineRow, *whose)
    return floor, [row for row in rows if row.time >= floor.time]


def by_id(tx: Tx, line_ids: Iterable[int]) -> list[LineRow]:
    return tx.documents(_SQL["by_id"], LineRow, ids=list(line_ids))


def place_in(listing: Listing, page_token: str) -> tuple[int, int]:
    return listing.place(page_token, tuple[paging.Time, paging.Id], (END_OF_TIME, INT64_MAX))


def most_bytes(item: StatementLine | Order) -> int:
    """A reply adds to the body: ids to lots, metadata to a later leg, and shares to a release."""
    line, size = item.line, len((item.row.body + item.row.text).encode())
    for moves in filter(None, (line.detail.lots, line.detail.repaid)):
        size += min(len(moves), MAX_LISTED_MOVES) * (MAX_ID_BYTES + 32)
    if line.kind is Kind.RELEASE:
        return size + MAX_SHARES * (MAX_ID_BYTES + 8)
    return size + MAX_METADATA_BYTES if line.detail.leg else size


def add_metadata(tx: Tx, lines: list[StatementLine]) -> None:
    """Gives each leg of a transfer the metadata, which is stored only with its first."""
    if wanted := {row.id - line.detail.leg for row, line in lines if line.detail.leg}:
        metadata = {first.id: first.line().detail.metadata for first in by_id(tx, wanted)}
        for row, line in lines:
            if line.detail.leg:
                line.detail = replace(line.detail, metadata=metadata.get(row.id - line.detail.leg))


def _page(tx: Tx, listing: Listing, rows: list[LineRow], size: int) -> Page[StatementLine]:
    lines = list(map(StatementLine.of, rows))
    page = listing.cut(lines, size, lambda each: (each.row.time, each.row.id), most_bytes)
    add_metadata(tx, page.items)
    return page
