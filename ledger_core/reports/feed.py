"""Every line of the tenant, as a feed that a cursor follows.

A shard's lines commit in the order of their ids, without gaps. So a cursor only has to name the
last line read of each shard, its *mark*, and no line can be skipped.

After a restore the ids of lost lines are minted again, so a cursor also has a *check*: a digest of
its marks' times and bodies. The check comes first, in the form of an id of the tenant's first
shard, and that shard's mark always follows. Schema version 1 gave out the marks alone, and its
replicas keep the last id of each shard, so each release follows the other's cursors in an upgrade.
"""

from collections.abc import Iterable
from typing import NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.checks import invalid
from ledger_core.model.rows import LineRow, encode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import books, paging
from ledger_core.reports.lines import StatementLine, described, fitting
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "feed")


class _Shard(NamedTuple):
    # The id before its first line, and that of its last.
    start: int
    end: int
    # Where it ended when version 1 stopped giving out cursors, if that is known.
    version_1_end: int | None
    mark: LineRow | None

    @property
    def after(self) -> int:
        return self.mark.id if self.mark else self.start


def events(
    context: Context, cursor: str = "", page_size: int = 0, start_time: int | None = None
) -> Page[StatementLine]:
    """The lines after the cursor or, with none, those from `start_time` on."""
    size = paging.page_size(page_size)
    check, marks = _decode(cursor, context.caller.tenant_id)
    if not cursor and start_time:
        marks = _marks_before(context, start_time)
    with context.read() as tx:
        shards = tx.documents(_SQL["shards"], _Shard, marks=marks)
        if cursor and not _is_of_this_history(check, marks, shards):
            raise Refusal(
                Reason.CURSOR_LOST,
                "the cursor has read lines that a restore has undone; start again from start_time",
            )
        rows = _next_rows(tx, shards, size)
        lines = described(tx, rows)
    read = [shard.mark for shard in shards if shard.mark] + rows
    last_read = {ids.shard_of(row.id): row for row in read}
    return Page(lines, _encode(shards[0].start, last_read.values()))


def _marks_before(context: Context, time: int) -> list[int]:
    query = _SQL["last_before" if books.close_if_past(context, time) else "ends"]
    with context.read() as tx:
        return [mark for mark in tx.documents(query, int, time=time) if ids.count_of(mark)]


def _next_rows(tx: Tx, shards: list[_Shard], size: int) -> list[LineRow]:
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
    # A shard's times never go back, so any first part of the rows leaves no gap in a shard.
    return rows[: fitting(rows)]


def _is_of_this_history(check: int | None, marks: list[int], shards: list[_Shard]) -> bool:
    found = [shard.mark for shard in shards if shard.mark]
    if {row.id for row in found} != set(marks):
        return False
    if check is not None:
        return check == _check_of(found)
    if all(shard.version_1_end is None for shard in shards):
        return True
    return all(shard.after <= (shard.version_1_end or shard.start) for shard in shards)


def _check_of(marks: list[LineRow]) -> int:
    """`marks` are in the order of their ids."""
    return ids.count_of(int(ids.digest(encode(marks).decode()), 16))


def _encode(first_start: int, last_read: Iterable[LineRow]) -> str:
    marks = sorted(last_read, key=lambda row: row.id)
    mark_ids = [row.id for row in marks]
    if not mark_ids or ids.shard_of(mark_ids[0]) != 0:
        mark_ids.insert(0, first_start)
    return paging.encode_token([first_start + _check_of(marks), *mark_ids])


def _decode(cursor: str, tenant_id: int) -> tuple[int | None, list[int]]:
    """The check, which a cursor of version 1 lacks, and the marks."""
    listed = paging.decode_token(cursor, list[paging.Id], list[int](), "cursor")
    if any(ids.tenant_of(each) != tenant_id for each in listed):
        raise invalid("cursor", "is not of this tenant's feed")
    check = None
    if [ids.shard_of(each) for each in listed[:2]] == [0, 0]:
        check = ids.count_of(listed.pop(0))
    if len(set(map(ids.shard_of, listed))) < len(listed):
        raise invalid("cursor", "is not one that this call gave out")
    return check, [each for each in listed if ids.count_of(each)]
