"""Each subscription's row agrees with its charges, which share a buyer and an order id."""

from typing import NamedTuple

from ledger_core.audit.replay import Key, Replay, Step
from ledger_core.model import ids
from ledger_core.model.lines import Kind, Line


class Paid(NamedTuple):
    line_id: int
    renewal_count: int
    paid_until_time: int | None


class Subscriptions(Replay[Paid, Paid, Paid | None]):
    query = """
        select tenant_id, json_build_array(replace(key::text, '-', '')), json_build_array(
            line_id, renewal_count, case when isfinite(paid_until) then micros(paid_until) end)
        from subscriptions, coalesce(unpaid_since, due_time) paid_until"""
    row_type, fact_type, start = Paid, Paid, None

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, Paid]]:
        if not (line.kind is Kind.SALE and line.detail.is_subscription):
            return []
        key = ids.order_key(ids.tenant_of(line_id), line.owner_id, line.reference_id)
        return [((key,), Paid(line_id, line.detail.renewal, line.detail.end_time))]

    def step(self, state: Paid | None, step: Step[Paid]) -> tuple[Paid, str]:
        is_next = step.fact.renewal_count == (state.renewal_count + 1 if state else 0)
        problem = "" if is_next else f"its charge by {step.place} is out of turn"
        return step.fact._replace(line_id=(state or step.fact).line_id), problem

    def compare(self, row: Paid | None, state: Paid | None) -> str:
        if row == state:
            return ""
        if state is None:
            return "has no first charge"
        return "differs from its charges" if row else "is missing"

    def place(self, key: Key, row: Paid | None, state: Paid | None) -> str:
        first = state or row
        return f"subscription of line {first and first.line_id}"
