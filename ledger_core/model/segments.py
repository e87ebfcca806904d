"""Packs a commit's lines into segments, with the small rows by which they are found again."""

from ledger_core.model import texts
from ledger_core.model.history import LineRow, NewClaim, NewFollowUp, Segment, ShardHead, Tally
from ledger_core.model.lines import Line, encode

# Enough to be worth compressing, and few enough that one line is cheap to take out.
POSTED_LINES = 24
# A session's are mostly read whole, where the drain takes out each posted line by itself.
RECORDED_LINES = 48


class NewLines:
    """A segment holds items of one line each, or one item of several lines.

    An item is a transaction or, in a session, a movement.
    """

    __slots__ = ("_head", "_open", "claims", "follow_ups", "segments", "tallies")

    def __init__(self, head: ShardHead) -> None:
        self._head = head
        # The last segment, if another item may join it.
        self._open: Segment | None = None
        self.segments: list[Segment] = []
        self.claims: list[NewClaim] = []
        self.follow_ups: list[NewFollowUp] = []
        self.tallies: dict[tuple[int | None, str, str], Tally] = {}

    def end_segment(self) -> None:
        """Call it before the first line of an item that has several."""
        self._open = None

    def add(self, line: Line, key: str | None, session_id: int | None, number: int) -> LineRow:
        """`number` is its item's sequence in the session or, with none, its transaction's id."""
        head, detail, segment = self._head, line.detail, self._open
        head.last_line_id = line_id = head.last_line_id + 1
        if detail.leg:
            segment, self._open = self.segments[-1], None
        elif (
            segment
            and number == segment.first_number + segment.item_count
            and session_id == segment.session_id
            and line.token_id == segment.token_id
            and line.scope == segment.scope
            and segment.item_count < (RECORDED_LINES if session_id else POSTED_LINES)
        ):
            segment.item_count += 1
        else:
            segment = Segment(line_id, head.time, session_id, number, 1, line.scope, line.token_id)
            self.segments.append(segment)
            self._open = segment
        text = ""
        if detail.metadata or detail.note:
            line, text = texts.split(line)
            segment.texts += [""] * (len(segment.bodies) - len(segment.texts)) + [text]
        body = encode(line).decode()
        segment.bodies.append(body)

        if tally := self.tallies.get(wallet := (session_id, line.owner_id, line.currency)):
            tally.last_line_id = line_id
            tally.amount_micros += line.amount_micros
        else:
            self.tallies[wallet] = Tally(line_id, line_id, line.amount_micros, *wallet, head.time)
        if key:
            self.claims.append(NewClaim(key, line_id))
        if detail.origin_id:
            self.follow_ups.append(NewFollowUp(detail.origin_id, detail.step, line_id))
        return LineRow(line_id, head.time, session_id, number, body, text)
