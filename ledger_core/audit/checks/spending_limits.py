"""A spending limit, with what is used, follows from the actions that set it and the debits."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ledger_core.audit.replay import Key, Replay, Step
from ledger_core.errors import Refusal
from ledger_core.model import ids
from ledger_core.model.actions import Subject
from ledger_core.model.history import Memo
from ledger_core.model.lines import Kind, Line
from ledger_core.model.rows import SpendingLimit
from ledger_core.rules import spending_limits
from ledger_core.spool import Spool

# A debit's micros, a limit's new cap, period and zone, or None for its removal.
_Fact = int | tuple[int, int, str] | None
_FILTER_BYTES = 1 << 22


class SpendingLimits(Replay[Any, _Fact, SpendingLimit | None]):
    query = """
        select tenant_id, json_build_array(owner_id, currency), spending_limit from balances
        where spending_limit is not null"""
    row_type, fact_type, memo_kinds, start = Any, _Fact, (Kind.ACTION,), None
    needs_opening_keys = True

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        # By a wallet's hash, whether it may ever have had a limit. Others' debits are not kept.
        self._limited = bytearray(_FILTER_BYTES)

    def show_keys(self, keys: Iterable[tuple[int, str]]) -> None:
        for tenant_id, key in keys:
            wallet = msgspec.json.decode(key, type=Key)
            self._limited[hash((tenant_id, *wallet)) % _FILTER_BYTES] = True

    def facts_of_memo(self, tenant_id: int, time: int, memo: Memo) -> Iterator[tuple[Key, Any]]:
        for fact in memo.action.facts if memo.action else ():
            if fact.subject is Subject.LIMIT:
                self._limited[hash((tenant_id, fact.owner_id, fact.name)) % _FILTER_BYTES] = True
                yield (fact.owner_id, fact.name), fact.after and fact.after.get("terms")

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, _Fact]]:
        wallet = line.owner_id, line.currency
        if not self._limited[hash((ids.tenant_of(line_id), *wallet)) % _FILTER_BYTES]:
            return []
        # A transfer has a scope if, and only if, it was recorded.
        counts = line.kind in (Kind.SALE, Kind.HOLD) or (line.kind is Kind.TRANSFER and line.scope)
        return [(wallet, -line.amount_micros)] if counts and line.amount_micros < 0 else []

    def step(
        self, state: SpendingLimit | None, step: Step[_Fact]
    ) -> tuple[SpendingLimit | None, str]:
        try:
            if isinstance(step.fact, int):
                return state and spending_limits.spent(state, step.fact, step.time), ""
            limit = spending_limits.new_limit(*step.fact) if step.fact else None
            return spending_limits.replaced(state, limit, step.time), ""
        except (Refusal, OverflowError, ValueError):
            return state, f"its spending limit cannot be followed through {step.place}"

    def compare(self, row: Any, state: SpendingLimit | None) -> str:
        return (
            "" if row == msgspec.to_builtins(state) else "its spending limit differs from history"
        )

    def place(self, key: Key, row: object, state: object) -> str:
        return f"balance of {key[0]!r} in {key[1]}"
