"""Each subscription's row agrees with its charges, which share a buyer and an order id."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger_core.audit.check import DerivedTable, StoredLine
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.model import ids
from ledger_core.model.lines import Kind, Line

_PLACE = "subscription of line"


class Stored(NamedTuple):
    line_id: int
    tenant_id: int
    renewal_count: int
    paid_until_time: int | None


class Subscriptions(DerivedTable[Stored]):
    query = """
        select replace(key::text, '-', ''), json_build_array(
            line_id, tenant_id, renewal_count,
            case when isfinite(paid_until) then micros(paid_until) end)
        from subscriptions, coalesce(unpaid_since, due_time) paid_until"""
    row_type = Stored

    def keys_of(self, line_id: int, line: Line) -> Iterator[str]:
        if line.detail.is_subscription and line.kind is Kind.SALE:
            yield ids.order_key(ids.tenant_of(line_id), line.owner_id, line.reference_id)

    def compare(self, row: Stored | None, lines: Iterator[StoredLine]) -> Iterator[Finding]:
        first = next(lines, None)
        if first is None or first.line.detail.renewal:
            if row:
                yield Finding(row.tenant_id, f"{_PLACE} {row.line_id}", "has no first charge")
            elif first:
                yield finding_at(_PLACE, first.id, "is missing")
            return
        latest = max(lines, key=lambda each: each.line.detail.renewal, default=first).line.detail
        if row != (first.id, ids.tenant_of(first.id), latest.renewal, latest.end_time):
            yield finding_at(_PLACE, first.id, "differs from its charges" if row else "is missing")
