"""How an owner's items came and went, and what is left of their spending limit."""

from operator import attrgetter
from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.limits import END_OF_TIME
from ledger_core.model import chains
from ledger_core.model.checks import check_id
from ledger_core.model.history import LineRow, read_memo
from ledger_core.model.lines import ItemChange, Kind, Line, encode
from ledger_core.model.rows import SpendingLimit
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import archived, paging
from ledger_core.reports.archived import Of
from ledger_core.rules import spending_limits

_SQL = named_queries(__package__, "owned")


class _Stored(NamedTuple):
    """A change as stored: its line if it has one, and otherwise the other fields."""

    time: int
    row: LineRow | None
    transaction_id: int | None
    kind: Kind | None
    memo_text: str | None
    note: str | None


class ItemEvent(NamedTuple):
    """One line or transaction that changed an owner's items."""

    # The time, a line's id, and a transaction's id if it is one that came after that line.
    place: tuple[int, int, int]
    kind: Kind
    reference_id: str
    changes: list[ItemChange]
    scope: str
    token_id: int
    note: str
    transaction_id: int | None
    session_id: int | None = None
    line: Line | None = None

    @property
    def time(self) -> int:
        return self.place[0]


def item_history(
    context: Context, owner_id: str, page_size: int = 0, page_token: str = ""
) -> paging.Page[ItemEvent]:
    check_id("owner_id", owner_id)
    size = paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "item history", owner_id)
    shape = tuple[paging.Time, paging.Id, paging.Id]
    end: tuple[int, int, int] = listing.place(page_token, shape, (END_OF_TIME, 0, 0))
    with context.read() as tx:
        floor = archived.floor(tx, Of.OWNER_ITEMS, owner_id)
        floor.check(end[0], "the history of items")
        found = tx.documents(
            _SQL["item_changes"],
            _Stored,
            owner_id=owner_id,
            start=floor.time,
            time=end[0],
            limit=size + 1,
        )
    events = [each for each in map(_event, found) if each.place < end]
    events.sort(key=attrgetter("place"), reverse=True)
    page = listing.cut(events, size, lambda each: each.place, lambda each: len(encode(each)))
    return floor.ending(page, listing, (0, 0, 0))


def _event(stored: _Stored) -> ItemEvent:
    time, row, transaction_id, kind, memo_text, note = stored
    if row is not None:
        line = row.line()
        what = line.kind, line.reference_id, line.detail.items or []
        who = line.scope, line.token_id, line.detail.note
        return ItemEvent((time, row.id, 0), *what, *who, row.transaction_id, row.session_id, line)
    if not (transaction_id and kind and memo_text):
        raise chains.broken("an owner's item history")
    memo = read_memo(memo_text, note)
    what, who = (kind, memo.reference_id, memo.items or []), (memo.scope, memo.token_id, memo.note)
    return ItemEvent((time, memo.after_line_id, transaction_id), *what, *who, transaction_id)


def spending_limit(context: Context, owner_id: str, currency: str) -> SpendingLimit | None:
    check_id("owner_id", owner_id)
    context.check_currency(currency)
    with context.read(Mode.LOOKUP) as tx:
        now, limit = tx.value(
            _SQL["spending_limit"],
            tuple[int, SpendingLimit | None],
            owner_id=owner_id,
            currency=currency,
        )
    return spending_limits.as_of(limit, now) if limit else None
