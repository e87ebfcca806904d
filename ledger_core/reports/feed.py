"""Every line of the tenant, as a feed that a cursor follows.

A shard's lines commit in the order of their ids, without gaps. So a cursor only has to name the
last line read of each shard, its *mark*, and no line can be skipped.

After a restore the ids of lost lines are minted again, so a cursor also carries a digest of its
marks' times and bodies.
"""

import time
from typing import NamedTuple

from msgspec import Struct

from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.limits import SECOND
from ledger_core.model import ids
from ledger_core.model.checks import invalid
from ledger_core.model.history import LineRow
from ledger_core.model.lines import encode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import archived, books, paging
from ledger_core.reports.lines import StatementLine, add_metadata, most_bytes
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "feed")
MAX_WAIT = 30 * SECOND
# A wait ends this long before the call's deadline, so that its empty page still arrives.
_ANSWER_SECONDS = 0.25


class _Cursor(Struct):
    tenant_id: int
    marks: list[paging.Id]
    # None in a cursor of schema version 1, which was a bare list of marks.
    digest: str | None


class _Shard(NamedTuple):
    # The id before its first line, and that of its last.
    start: int
    end: int
    # Its last line that schema version 1 wrote.
    version_1_end: int
    mark: LineRow | None
    # Its last line that has been archived, or else `start`.
    archive_end: int

    @property
    def after(self) -> int:
        return self.mark.id if self.mark else self.start


def events(
    context: Context,
    cursor: str = "",
    page_size: int = 0,
    start_time: int | None = None,
    wait: int = 0,
) -> Page[StatementLine]:
    """The lines after the cursor or, with none, those from `start_time` on.

    If there are none yet, it waits up to `wait` microseconds for one.
    """
    if wait < 0:
        raise invalid("wait", "must be a duration that is not negative")
    until = min(time.monotonic() + min(wait, MAX_WAIT) / SECOND, context.deadline - _ANSWER_SECONDS)
    page = _read(context, cursor, page_size, start_time)
    if page.items or time.monotonic() >= until:
        return page

    watcher, tenant_id = context.ledger.line_watcher, context.caller.tenant_id
    line_count = sum(map(ids.count_of, _decode(page.next_token, tenant_id).marks))
    while not page.items:
        context.step_aside()
        if not watcher.wait(tenant_id, line_count, until - time.monotonic()):
            break
        with watcher.turn_to_read(tenant_id):
            if time.monotonic() < until:
                page = _read(context, page.next_token, page_size)
    return page


def _read(
    context: Context, cursor: str, page_size: int, start_time: int | None = None
) -> Page[StatementLine]:
    size, tenant_id = paging.page_size(page_size), context.caller.tenant_id
    place = _decode(cursor, tenant_id)
    marks = _marks_before(context, start_time) if start_time and not cursor else place.marks
    with context.read() as tx:
        shards = tx.documents(_SQL["shards"], _Shard, marks=marks)
        read_to = {ids.shard_of(mark): mark for mark in marks}
        if any(read_to.get(ids.shard_of(s.start), s.start) < s.archive_end for s in shards):
            raise archived.floor(tx).refusal("the cursor" if cursor else "the feed's start")
        if cursor and not _is_of_this_history(place, shards):
            raise Refusal(
                Reason.CURSOR_LOST,
                "the cursor has read lines that a restore has undone; start again from start_time",
            )
        lines = _next_lines(tx, shards, size)
        add_metadata(tx, lines)
    read = [shard.mark for shard in shards if shard.mark] + [row for row, _ in lines]
    last = sorted({ids.shard_of(row.id): row for row in read}.values(), key=lambda row: row.id)
    return Page(lines, paging.encode_token(_cursor_at(tenant_id, last)))


def _marks_before(context: Context, start_time: int) -> list[int]:
    query = _SQL["last_before" if books.close_if_past(context, start_time) else "ends"]
    with context.read() as tx:
        tx.queue(query, time=start_time)
        floor, marks = archived.floor_with_queued(tx, int, archived.Of.TENANT)
    floor.check(start_time, "start_time")
    return [mark for mark in marks if ids.count_of(mark)]


def _next_lines(tx: Tx, shards: list[_Shard], size: int) -> list[StatementLine]:
    behind = sorted((s for s in shards if s.after < s.end), key=lambda s: s.end - s.after)
    if not behind:
        return []
    # Equal turns, with what a short shard leaves over going to the longer ones.
    last = []
    for turn, shard in enumerate(behind):
        count = min(shard.end - shard.after, size // (len(behind) - turn))
        size -= count
        last.append(shard.after + count)
    rows = tx.documents(_SQL["ranges"], LineRow, first=[s.after + 1 for s in behind], last=last)
    lines = list(map(StatementLine.of, rows))
    # A shard's times never go back, so any first part of the lines leaves no gap in a shard.
    return lines[: paging.fitting(map(most_bytes, lines))]


def _is_of_this_history(place: _Cursor, shards: list[_Shard]) -> bool:
    found = _cursor_at(place.tenant_id, [shard.mark for shard in shards if shard.mark])
    if place.digest is not None:
        return place == found
    # Version 1 cannot have read a line of this history that was written after it.
    return place.marks == found.marks and all(s.after <= s.version_1_end for s in shards)


def _cursor_at(tenant_id: int, marks: list[LineRow]) -> _Cursor:
    # Not their free text, which may be erased or archived while a cursor is in use.
    fixed = [(row.id, row.time, row.session_id, row.number, row.body) for row in marks]
    return _Cursor(tenant_id, [row.id for row in marks], ids.digest(encode(fixed).decode()))


def _decode(cursor: str, tenant_id: int) -> _Cursor:
    place: _Cursor | list[int] = paging.decode_token(
        cursor, _Cursor | list[paging.Id], list[int](), "cursor"
    )
    if isinstance(place, list):
        place = _Cursor(tenant_id, place, None)
    if {place.tenant_id, *map(ids.tenant_of, place.marks)} != {tenant_id}:
        raise invalid("cursor", "is not of this tenant's feed")
    if len(set(map(ids.shard_of, place.marks))) < len(place.marks):
        raise invalid("cursor", "is not one that this call gave out")
    return place
