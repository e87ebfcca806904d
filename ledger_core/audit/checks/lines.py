"""Checks that lines have no gaps, and that the rows which lead to them agree with their bodies."""

from collections.abc import Iterator, Sequence
from itertools import count
from typing import Any

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.pages import LinePage, TallyRow
from ledger_core.limits import MAX_LEGS
from ledger_core.model import ids
from ledger_core.model.history import Segment
from ledger_core.model.lines import Line
from ledger_core.spool import Spool


class Lines(Check):
    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._last_id = 0
        # Tallies whose last line is yet to come, each less the lines that it has had.
        self._open: dict[tuple[int | None, str, str], TallyRow] = {}

    def lines(self, page: LinePage) -> Iterator[Finding]:
        is_archived = self._edge.has_line
        starting = {t.first_line_id: t for t in page.tallies if not is_archived(t.first_line_id)}
        claims: list[tuple[int, str]] = []
        follow_ups: list[tuple[int, int, int, int]] = []
        for segment, lines in page.segments:
            if is_archived(segment.first_line_id):
                continue
            if len(lines) < len(segment.bodies):
                read = dict(lines)
                unread = next(n for n in count(segment.first_line_id) if n not in read)
                yield finding_at("line", unread, "its body cannot be read")
            yield from self._segment_findings(segment, [line for _, line in lines])
            yield from self._tally_findings(segment, lines, starting)
            tenant_id = ids.tenant_of(segment.first_line_id)
            for line_id, line in lines:
                if key := ids.key_of(tenant_id, line):
                    claims.append((line_id, key))
                if line.detail.origin_id:
                    follow_ups.append((line_id, line.detail.origin_id, line.detail.step, tenant_id))

        ended = [w for w, t in self._open.items() if t.last_line_id <= page.last_id or page.is_last]
        for tally in (*starting.values(), *map(self._open.pop, ended)):
            yield _wrong_tally(tally)
        yield from _differences("claim", claims, page.claims)
        yield from _differences("row in follow_ups", follow_ups, page.follow_ups)

    def _segment_findings(self, segment: Segment, lines: list[Line]) -> Iterator[Finding]:
        first_id = segment.first_line_id
        expected_id = max(self._last_id, self._edge.last_line_id(first_id)) + 1
        self._last_id = first_id + len(segment.bodies) - 1
        if first_id != expected_id:
            yield finding_at(
                "line", expected_id, f"is missing, or is twice; the next is {first_id}"
            )
        if (
            {(line.scope, line.token_id) for line in lines} != {(segment.scope, segment.token_id)}
            or segment.item_count != sum([not line.detail.leg for line in lines])
            or segment.item_count not in (1, len(segment.bodies))
            or len(segment.bodies) > MAX_LEGS
            or (segment.hash is None) != (segment.session_id is None)
        ):
            yield finding_at("line", first_id, "its segment's columns differ from its bodies")

    def _tally_findings(
        self, segment: Segment, lines: list[tuple[int, Line]], starting: dict[int, TallyRow]
    ) -> Iterator[Finding]:
        for line_id, line in lines:
            wallet = (segment.session_id, line.owner_id, line.currency)
            tally = self._open.get(wallet)
            if tally is None and (new := starting.get(line_id)) and new.is_for(wallet, segment):
                tally = self._open[wallet] = starting.pop(line_id)
            if tally is None or tally.time != segment.time:
                yield finding_at("line", line_id, "no tally covers it")
                continue
            tally.amount_micros -= line.amount_micros
            if line_id >= tally.last_line_id:
                del self._open[wallet]
                if tally.amount_micros or line_id > tally.last_line_id:
                    yield _wrong_tally(tally)


def _differences(
    noun: str, expected: Sequence[tuple[Any, ...]], stored: Sequence[tuple[Any, ...]]
) -> Iterator[Finding]:
    """Each row starts with its line's id."""
    if expected != stored:
        for line_id in sorted({row[0] for row in set(expected) ^ set(stored)}):
            yield finding_at("line", line_id, f"its {noun} is missing, or is not its own")


def _wrong_tally(tally: TallyRow) -> Finding:
    return finding_at("tally of line", tally.first_line_id, "differs from its lines")
