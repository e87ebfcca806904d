"""Which lines an undo covers, and reading them a page at a time."""

from typing import NamedTuple

from msgspec import Struct, structs

from ledger_core.commit import evidence
from ledger_core.ledger import Context
from ledger_core.model.checks import check_id, invalid, not_found
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Line
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import archived, books, paging
from ledger_core.reports.archived import Of

_SQL = named_queries(__package__, "selection")

# A page ends with the segment that takes it to this many lines. A long line counts as several.
PAGE_LINES = 1_000


class Selection(Struct, frozen=True):
    """Make one with `select`. It has either a token or a scope."""

    token_id: int | None
    scope: str
    start_time: int
    end_time: int

    def covers(self, row: LineRow, line: Line) -> bool:
        is_whose = line.scope == self.scope if self.scope else line.token_id == self.token_id
        return is_whose and self.start_time <= row.time < self.end_time


class Page(NamedTuple):
    # With an end that is not in the future.
    selection: Selection
    # Newest first, and not verified.
    rows: list[LineRow]
    next_token: str


def select(
    token_id: int | None, scope: str, start_time: int | None, end_time: int | None
) -> Selection:
    """A field that is left out is refused, and never taken to mean "all"."""
    if (token_id is None) == (not scope):
        raise invalid("selection", "must have either a token_id or a scope")
    if scope:
        check_id("selection.scope", scope)
    if start_time is None or end_time is None:
        raise invalid("selection", "must have a start_time and an end_time")
    if start_time >= end_time:
        raise invalid("selection.start_time", "must be before end_time")
    return Selection(token_id, scope, start_time, end_time)


def read_page(context: Context, asked: Selection, page_token: str) -> Page:
    listing = paging.Listing(context.caller.tenant_id, "undo", asked)
    whose = {"token_id": asked.token_id or 0, "scope": asked.scope}
    with context.read(Mode.LOOKUP) as tx:
        scope, now = tx.value(_SQL["scope"], tuple[str | None, int], **whose)
    if scope is None:
        raise not_found("the scope" if asked.scope else "the token")
    shape = tuple[paging.Time, paging.Time, paging.Id]
    end_time, time, line_id = listing.place(page_token, shape, (now, now, 0))
    selection = structs.replace(asked, end_time=min(end_time, asked.end_time))
    if not page_token:
        # Otherwise a commit that is under way could add lines to a page that has been read.
        books.close_if_past(context, selection.end_time)
    time, line_id = min((time, line_id), (selection.end_time, 0))
    with context.read() as tx, evidence.unreadable_is_broken("a segment"):
        whom = (Of.SCOPE, scope) if asked.scope else (Of.TOKEN, str(asked.token_id))
        archived.floor(tx, *whom).check(selection.start_time, "selection.start_time")
        segments = evidence.read_segments(
            tx,
            _SQL["page"],
            **whose | {"scope": scope},
            start=selection.start_time,
            time=time,
            id=line_id,
            limit=PAGE_LINES,
        )
    rows = [row for segment in segments for row in reversed(list(segment.rows()))]
    # A page that is not full may have been cut for its bytes, so only an empty one is the last.
    place = rows and (selection.end_time, rows[-1].time, rows[-1].id)
    return Page(selection, rows, listing.token(place) if place else "")
