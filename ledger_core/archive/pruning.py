"""Removes a part's rows from PostgreSQL, except those that are still live. One part, one commit.

It locks nothing that traffic needs. What makes that safe is the order of removal:

- A line that follows another, such as a refund, stays as long as that other line is here. So a
  commit sees either an order's whole history, or that the order is archived.
- A session goes whole, with its journal and its nets.
- A drain stays as long as any sale that it credited is here.

What is not live cannot become so, except that a refund may commit just as its sale goes. That
refund was decided on the whole order, and every later one is refused as archived.
"""

from collections.abc import Collection
from typing import NamedTuple

from ledger_core.model import cuts, ids
from ledger_core.model.cuts import Cut
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "pruning")
# A kind that is listed nowhere here stays.
_FIRST_KINDS = {Kind.SALE, Kind.HOLD, Kind.TRANSFER, Kind.EXPIRY, Kind.LAPSE, *cuts.KEYED_KINDS}
_FOLLOWING_KINDS = {Kind.CAPTURE, Kind.RELEASE, Kind.REFUND}
# Tables whose rows only lead to history or sum it, and have no index by id.
TABLES_BY_TIME = ("scope_segments", "item_history", "outstanding", "maturities", "late_maturities")

# One shard's ids in the part, and the time of the latest cut: the parameters of most queries.
_Window = dict[str, int]


class Pruned(NamedTuple):
    # The time of the newest row that went, or None if none did.
    newest_time: int | None
    # Whether some stayed that a later run may remove.
    has_live_rows: bool


def prune(tx: Tx, previous: Cut, cut: Cut, horizon: int) -> Pruned:
    """`horizon` is the time of the tenant's latest cut."""
    tx.run(_SQL["allow_pruning"])
    windows = [
        {
            "after": start.last_transaction_id,
            "last": end.last_transaction_id,
            "after_line": start.last_line_id,
            "last_line": end.last_line_id,
            "after_session": start.last_session_id,
            "last_session": end.last_session_id,
            "horizon": horizon,
        }
        for end in cut.heads
        if (start := previous.head(end.shard_id)) != end
    ]
    pruner = _Pruner(tx, cut)
    # Each step asks what the steps before it have left, in any shard.
    for step in (pruner.sessions, pruner.first_lines, pruner.follow_ups, pruner.drains):
        for window in windows:
            step(window)
    for window in windows:
        for query in ("remove_segments", "blank_lines", "remove_tallies", "remove_accruals"):
            tx.run(_SQL[query], **window)
    return Pruned(pruner.newest_time, pruner.has_live_rows)


def prune_by_time(tx: Tx, table: str, horizon: int) -> None:
    tx.queue(_SQL["allow_pruning"])
    tx.queue(_SQL["allow_scans"])
    tx.run(_SQL[f"remove_{table}"], horizon=horizon)


class _Pruner:
    def __init__(self, tx: Tx, cut: Cut) -> None:
        self._tx, self._cut = tx, cut
        self.newest_time: int | None = None
        self.has_live_rows = False

    def sessions(self, window: _Window) -> None:
        found = self._tx.documents(_SQL["sessions"], tuple[int, int | None, bool], **window)
        going = {each: time for each, time, is_live in found if time and not is_live}
        self.has_live_rows |= len(going) < len(found)
        if going:
            self._remove(self._tx.documents(_SQL["nets"], int, ids=list(going)))
            self._tx.run(_SQL["remove_sessions"], ids=list(going), **window)
            self._note(max(going.values()))

    def first_lines(self, window: _Window) -> None:
        found = self._candidates(window, "first_lines", _FIRST_KINDS)
        if found:
            live_ids, live_line_ids = self._live(window)
            first_charges, paid_periods = self._subscription_lines(window)
            found = {each: line for each, line in found.items() if line not in first_charges}
            live_line_ids |= paid_periods
            self._remove_but(found, live_ids | {n for n in found if found[n] in live_line_ids})

    def follow_ups(self, window: _Window) -> None:
        if found := self._candidates(window, "follow_ups", _FOLLOWING_KINDS):
            followed = self._tx.documents(_SQL["with_origin"], int, ids=list(found))
            self._remove_but(found, self._live(window)[0] | set(followed))

    def drains(self, window: _Window) -> None:
        if found := self._candidates(window, "first_lines", {Kind.DRAIN}):
            credited = self._tx.documents(_SQL["with_sales"], int, ids=list(found))
            self._remove_but(found, self._live(window)[0] | set(credited))

    def _candidates(self, window: _Window, query: str, kinds: set[Kind]) -> dict[int, int]:
        """Each transaction's first line, or zero."""
        posted_ids, line_ids = self._tx.value(
            _SQL[query], tuple[list[int] | None, list[int] | None], kinds=kinds, **window
        )
        return dict(zip(posted_ids or (), line_ids or (), strict=True))

    def _live(self, window: _Window) -> tuple[set[int], set[int]]:
        posted_ids, line_ids = self._tx.value(_SQL["live"], tuple[set[int], set[int]], **window)
        return posted_ids, line_ids

    def _subscription_lines(self, window: _Window) -> tuple[set[int], set[int]]:
        """The first charges, which hold the terms, and the charges that a renewal may follow."""
        first, renewals = set(), []
        for row in self._tx.documents(_SQL["with_periods"], LineRow, **window):
            line = row.line()
            if line.kind is Kind.SALE and line.detail.is_subscription:
                if line.detail.renewal:
                    key = ids.order_key(self._cut.tenant_id, line.owner_id, line.reference_id)
                    renewals.append((row.id, key, line.detail.renewal))
                else:
                    first.add(row.id)
        if not renewals:
            return first, set()
        line_ids, keys, counts = zip(*renewals, strict=True)
        asked = {"line_ids": line_ids, "keys": keys, "counts": counts}
        return first, set(self._tx.documents(_SQL["latest_charges"], int, **asked, **window))

    def _remove_but(self, found: Collection[int], live: set[int]) -> None:
        going = [each for each in found if each not in live]
        self.has_live_rows |= len(going) < len(found)
        if going:
            self._remove(going)
            self._note(self._cut.start_time)

    def _remove(self, posted_ids: list[int]) -> None:
        going = set(posted_ids)
        self._tx.run(
            _SQL["remove_transactions"],
            ids=posted_ids,
            before_runs=[each - 1 for each in posted_ids if each - 1 not in going],
            run_ends=[each for each in posted_ids if each + 1 not in going],
            keyed_kinds=cuts.KEYED_KINDS,
        )

    def _note(self, time: int) -> None:
        self.newest_time = max(self.newest_time or 0, time)
