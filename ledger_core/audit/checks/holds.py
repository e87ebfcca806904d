"""The queue of holds has just the holds that are open, each at the time when it ends."""

from typing import NamedTuple

from ledger_core.audit.replay import Key, Replay, Step
from ledger_core.model.lines import Kind, Line


class Open(NamedTuple):
    expire_time: int | None
    # Empty in the rows that schema version 1 wrote.
    owner_id: str


class HoldQueue(Replay[Open, Open | None, Open | None]):
    query = """
        select tenant_id, json_build_array(line_id::text), json_build_array(
            case when isfinite(expire_time) then micros(expire_time) end, owner_id)
        from holds"""
    row_type, fact_type, start = Open, Open | None, None

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, Open | None]]:
        if line.kind is Kind.HOLD:
            return [((str(line_id),), Open(line.detail.end_time, line.owner_id))]
        is_end = line.kind in (Kind.CAPTURE, Kind.RELEASE)
        return [((str(line.detail.origin_id),), None)] if is_end else []

    def step(self, state: Open | None, step: Step[Open | None]) -> tuple[Open | None, str]:
        return step.fact, ""

    def compare(self, row: Open | None, state: Open | None) -> str:
        if state is None:
            return "is queued to expire, but is not open" if row else ""
        if row is None:
            return "is open, but is not queued to expire"
        if row.owner_id not in ("", state.owner_id):
            return "is listed under another owner"
        is_on_time = row.expire_time == state.expire_time
        return "" if is_on_time else "is queued for another time than its own"

    def place(self, key: Key, row: object, state: object) -> str:
        return f"hold of line {key[0]}"
