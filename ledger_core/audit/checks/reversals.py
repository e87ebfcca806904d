"""A transfer's reversal has just the transfer's legs, negated, and there is one at most."""

from typing import NamedTuple

from ledger_core.audit.replay import Key, Replay, Step
from ledger_core.model import ids
from ledger_core.model.lines import Kind, Line


class Legs(NamedTuple):
    # The sum of a digest of each leg, which the reversal's legs take away again.
    rest: int
    is_reversed: bool
    # The transfer's legs are then out of reach.
    is_archived: bool = False


class Reversals(Replay[None, Legs, Legs]):
    # No table follows from this.
    query = "select null, null, null where false"
    row_type, fact_type, start = None, Legs, Legs(0, False)
    has_openings = False

    def facts_of_line(self, line_id: int, time: int, line: Line) -> list[tuple[Key, Legs]]:
        if line.kind not in (Kind.TRANSFER, Kind.TRANSFER_REVERSAL):
            return []
        sign = 1 if line.kind is Kind.TRANSFER else -1
        leg = f"{line.owner_id}\n{line.currency}\n{sign * line.amount_micros}"
        rest = sign * int(ids.digest(leg)[:13], 16)
        is_archived = self._edge.has_line(line.detail.origin_id)
        return [((line.reference_id,), Legs(rest, sign < 0, is_archived))]

    def step(self, state: Legs, step: Step[Legs]) -> tuple[Legs, str]:
        rest, is_reversed, is_archived = step.fact
        flags = state.is_reversed or is_reversed, state.is_archived or is_archived
        return Legs(state.rest + rest, *flags), ""

    def compare(self, row: None, state: Legs) -> str:
        is_wrong = state.is_reversed and state.rest and not state.is_archived
        return "differs from its reversal" if is_wrong else ""

    def place(self, key: Key, row: None, state: Legs) -> str:
        return f"transfer {key[0]!r}"
