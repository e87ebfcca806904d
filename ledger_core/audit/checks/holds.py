"""The queue of holds has just the holds that are open, each at the time when it ends."""

from collections.abc import Iterator
from typing import NamedTuple

from ledger_core.audit.check import DerivedTable, StoredLine
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.model import ids
from ledger_core.model.lines import Kind, Line


class Queued(NamedTuple):
    line_id: int
    tenant_id: int
    expire_time: int | None
    owner_id: str


class HoldQueue(DerivedTable[Queued]):
    query = """
        select line_id::text, json_build_array(
            line_id, tenant_id, case when isfinite(expire_time) then micros(expire_time) end,
            owner_id)
        from holds"""
    row_type = Queued

    def keys_of(self, line_id: int, line: Line) -> Iterator[str]:
        if line.kind is Kind.HOLD:
            yield str(line_id)
        elif line.kind in (Kind.CAPTURE, Kind.RELEASE):
            yield str(line.detail.origin_id)

    def compare(self, row: Queued | None, lines: Iterator[StoredLine]) -> Iterator[Finding]:
        hold, end = next(lines, None), next(lines, None)
        if hold is None or hold.line.kind is not Kind.HOLD or end:
            if row:
                problem = "is queued to expire, but is not open"
                yield Finding(row.tenant_id, f"hold of line {row.line_id}", problem)
        elif row is None:
            yield finding_at("hold of line", hold.id, "is open, but is not queued to expire")
        elif row.owner_id not in ("", hold.line.owner_id):
            yield finding_at("hold of line", hold.id, "is listed under another owner")
        elif row[:3] != (hold.id, ids.tenant_of(hold.id), hold.line.detail.end_time):
            yield finding_at(
                "hold of line", hold.id, "is queued for another time or tenant than its own"
            )
