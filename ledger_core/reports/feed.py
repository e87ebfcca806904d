"""Every line of the tenant, as a feed that a cursor follows."""

from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.checks import invalid
from ledger_core.model.rows import LineRow
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.lines import StatementLine, described, fitting
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "feed")


def events(context: Context, cursor: str = "", page_size: int = 0) -> Page[StatementLine]:
    """The cursor is the last line read of each shard.

    A shard's lines commit in the order of their ids, without gaps, so none can be skipped.
    """
    size = paging.page_size(page_size)
    read = {
        line_id >> ids.COUNT_BITS: line_id
        for line_id in paging.decode_token(cursor, list[paging.Id], list[int](), "cursor")
    }
    with context.read() as tx:
        ends = {end >> ids.COUNT_BITS: end for end in tx.documents(_SQL["shard_ends"], int)}
        if any(line_id > ends.get(shard_id, -1) for shard_id, line_id in read.items()):
            raise invalid("cursor", "is past the end of this tenant's feed")
        after = {shard_id: read.get(shard_id, shard_id << ids.COUNT_BITS) for shard_id in ends}
        # Equal turns, with what a short shard leaves over going to the longer ones.
        behind = sorted((s for s in ends if after[s] < ends[s]), key=lambda s: ends[s] - after[s])
        last = []
        for turn, shard_id in enumerate(behind):
            count = min(ends[shard_id] - after[shard_id], size // (len(behind) - turn))
            size -= count
            last.append(after[shard_id] + count)
        rows = tx.documents(_SQL["ranges"], LineRow, after=[after[s] for s in behind], last=last)
        # A shard's times never go back, so any first part of the rows leaves no gap in a shard.
        del rows[fitting(rows) :]
        read.update((row.id >> ids.COUNT_BITS, row.id) for row in rows)
        return Page(described(tx, rows), paging.encode_token(sorted(read.values())))
