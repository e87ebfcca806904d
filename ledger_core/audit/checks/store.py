"""Entitlements, their history, stocks and buyers' counts follow from lines and memos."""

from abc import ABC

from ledger_core.audit.replay import Key, Replay, Step
from ledger_core.model.history import Memo
from ledger_core.model.lines import ItemChange, Kind, Line
from ledger_core.rules.entitlements import figure_after
from ledger_core.rules.offers import recipient_of

_ITEM_KINDS = (Kind.CONSUME, Kind.GRANT_ITEMS, Kind.TAKE_ITEMS)
# An item's kind and its figure, as text since a stored one may be no whole number.
_Owned = tuple[int, str]
# The lines and the transactions of one commit.
_Listed = tuple[tuple[int | None, ...], tuple[int | None, ...]]


def _item_changes(line: Line) -> list[ItemChange]:
    """A hold's line only says what its capture will grant."""
    return line.detail.items if line.detail.items and line.kind is not Kind.HOLD else []


class Entitlements(Replay[_Owned, ItemChange, _Owned | None]):
    query = """
        select tenant_id, json_build_array(owner_id, item_id), json_build_array(kind, figure::text)
        from entitlements"""
    row_type, fact_type, memo_kinds, start = _Owned, ItemChange, _ITEM_KINDS, None

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, ItemChange]]:
        return [((recipient_of(line), each.item_id), each) for each in _item_changes(line)]

    def facts_of_memo(self, tenant_id: int, time: int, memo: Memo) -> list[tuple[Key, ItemChange]]:
        return [((memo.owner_id, each.item_id), each) for each in memo.items or ()]

    def step(self, state: _Owned | None, step: Step[ItemChange]) -> tuple[_Owned | None, str]:
        change = step.fact
        follows = (change.kind, str(change.before)) == (state or (change.kind, "0"))
        adds_up = change.after == figure_after(change.kind, change.before, change.amount, step.time)
        problem = f"its change by {step.place} does not follow from the one before"
        # Taking what was never owned makes no row.
        after = (change.kind, str(change.after)) if state or change.after else None
        return after, "" if follows and adds_up else problem

    def compare(self, row: _Owned | None, state: _Owned | None) -> str:
        return "" if row == state else "differs from its history" if row else "is missing"

    def place(self, key: Key, row: object, state: object) -> str:
        return f"item {key[1]!r} of {key[0]!r}"


class ItemHistory(Replay[_Listed, None, _Listed]):
    query = """
        select tenant_id, json_build_array(owner_id, micros(time)::text),
            json_build_array(line_ids, transaction_ids)
        from item_history h where not exists (
            select from archive_times where tenant_id = h.tenant_id and h.time < cut_time)"""
    has_openings = False
    row_type, fact_type, memo_kinds, start = _Listed, None, _ITEM_KINDS, ((), ())

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, None]]:
        return [((recipient_of(line), str(time)), None)] if _item_changes(line) else []

    def facts_of_memo(self, tenant_id: int, time: int, memo: Memo) -> list[tuple[Key, None]]:
        return [((memo.owner_id, str(time)), None)]

    def step(self, state: _Listed, step: Step[None]) -> tuple[_Listed, str]:
        line_ids, posted_ids = state
        if step.transaction_id:
            return (line_ids, (*posted_ids, step.transaction_id)), ""
        return ((*line_ids, step.line_id), posted_ids), ""

    def compare(self, row: _Listed | None, state: _Listed) -> str:
        return "" if row == state else "differs from what changed them" if row else "is missing"

    def place(self, key: Key, row: object, state: object) -> str:
        return f"item history of {key[0]!r} at {key[1]}"


class _Count(Replay[int, int, int | None], ABC):
    row_type, fact_type, start = int, int, None

    @staticmethod
    def sold(line: Line) -> int:
        """A refund or a release says that it uses a count only if it gives it back."""
        return -line.detail.quantity if line.detail.origin_id else line.detail.quantity

    def step(self, state: int | None, step: Step[int]) -> tuple[int, str]:
        return (state or 0) + step.fact, ""

    def compare(self, row: int | None, state: int | None) -> str:
        return "" if row == (state or 0) else f"differs from its history, which has {state or 0:,}"


class BuyerCounts(_Count):
    query = "select tenant_id, json_build_array(owner_id, sku), bought from buyer_counts"

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, int]]:
        is_counted = line.detail.uses_buyer_limit
        return [((line.owner_id, line.sku), self.sold(line))] if is_counted else []

    def place(self, key: Key, row: object, state: object) -> str:
        return f"count of {key[1]!r} bought by {key[0]!r}"


class Stocks(_Count):
    # An offer that counts its stock has a row, and no other has. -1 matches no history.
    query = """
        select coalesce(s.tenant_id, o.tenant_id), json_build_array(coalesce(s.sku, o.sku)),
            coalesce(case when o.sku is not null then s.sold end, -1)
        from stocks s full join (select tenant_id, sku from offers where counts_stock) o
            on (s.sku, s.tenant_id) = (o.sku, o.tenant_id)"""

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, int]]:
        return [((line.sku,), self.sold(line))] if line.detail.uses_stock else []

    def place(self, key: Key, row: object, state: object) -> str:
        return f"stock of {key[0]!r}"
