"""Packs a commit's lines into segments, with the small rows by which they are found again."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import groupby
from operator import attrgetter

from ledger_core.model import texts
from ledger_core.model.history import LineRow, NewFollowUp, Segment, ShardHead, Tally
from ledger_core.model.lines import NO_DETAIL, Kind, Line, encode_lines

# Enough to be worth compressing, and few enough that one line is cheap to take out.
POSTED_LINES = 24
# A session's are mostly read whole, where the drain takes out each posted line by itself.
RECORDED_LINES = 48
# Looking up an enum's member is slow enough to show in a loop.
_SALE = Kind.SALE
_FIRST_ID, _CURRENCY = attrgetter("first_line_id"), attrgetter("currency")


class NewLines:
    """A segment holds items of one line each, or one item of several lines.

    An item is a transaction or, in a session, a movement.
    """

    def __init__(self, head: ShardHead) -> None:
        self._head = head
        # What an item must have to join the last segment: its session, number, scope and token.
        self._next: tuple[int | None, int, str, int] | None = None
        self.segments: list[Segment] = []
        self.follow_ups: list[NewFollowUp] = []
        # By session and currency, and then by owner.
        self._tallies: defaultdict[tuple[int | None, str], dict[str, Tally]] = defaultdict(dict)
        # What recorded sales came to, by session and currency.
        self.sold: defaultdict[tuple[int, str], int] = defaultdict(int)
        # How much wallets changed, by currency and kind of line, for metrics.
        self.moved: defaultdict[tuple[str, str], int] = defaultdict(int)

    def add(
        self, lines: Collection[Line], session_id: int | None, number: int, item_count: int
    ) -> tuple[list[str], int]:
        """Takes one item, or as many items of one line each as a segment may hold.

        `number` is the first item's sequence in the session or, with none, its transaction's id.
        The lines have the same kind, scope and token. It gives their bodies, and the size of those
        together with their free text.
        """
        head, first = self._head, next(iter(lines))
        first_id, scope, token_id = head.last_line_id + 1, first.scope, first.token_id
        head.last_line_id += len(lines)
        # An item of several lines has its segment to itself.
        is_wide = item_count < len(lines)
        most = RECORDED_LINES if session_id else POSTED_LINES
        if (
            is_wide
            or self._next != (session_id, number, scope, token_id)
            or self.segments[-1].item_count + item_count > most
        ):
            self.segments.append(
                Segment(first_id, head.time, session_id, number, 0, scope, token_id)
            )
        self._next = None if is_wide else (session_id, number + item_count, scope, token_id)
        segment, size = self.segments[-1], 0
        has_text = self._index(lines, first.kind, first_id, session_id)
        if has_text:
            lines, its_texts = zip(*map(texts.split, lines), strict=True)
            segment.texts += [""] * (len(segment.bodies) - len(segment.texts)) + list(its_texts)
            while not segment.texts[-1]:
                segment.texts.pop()
            size = sum(map(len, its_texts))
        text = encode_lines(lines).decode()
        bodies = text.split("\n")[:-1]
        segment.bodies += bodies
        segment.item_count += item_count
        return bodies, size + len(text) - len(bodies)

    def row(self, line_id: int) -> LineRow:
        """Of a line that this commit has added."""
        segment = self.segments[bisect_right(self.segments, line_id, key=_FIRST_ID) - 1]
        return segment.row(line_id - segment.first_line_id)

    def tallies(self) -> list[Tally]:
        return [tally for by_owner in self._tallies.values() for tally in by_owner.values()]

    def _index(
        self, lines: Iterable[Line], kind: Kind, line_id: int, session_id: int | None
    ) -> bool:
        """Adds to the rows and sums beside the segments. Says whether any line has free text."""
        has_text, now = False, self._head.time
        for code, neighbours in groupby(lines, _CURRENCY):
            tallies, total = self._tallies[session_id, code], 0
            for line in neighbours:
                owner_id, micros = line.owner_id, line.amount_micros
                if tally := tallies.get(owner_id):
                    tally.last_line_id = line_id
                    tally.amount_micros += micros
                else:
                    tallies[owner_id] = Tally(
                        line_id, line_id, micros, session_id, owner_id, code, now
                    )
                total += abs(micros)
                if (detail := line.detail) is not NO_DETAIL:
                    if detail.metadata or detail.note:
                        has_text = has_text or any(texts.free_text(line))
                    if detail.origin_id:
                        self.follow_ups.append(NewFollowUp(detail.origin_id, detail.step, line_id))
                line_id += 1
            self.moved[code, kind] += total
            if session_id and kind is _SALE:
                self.sold[session_id, code] += total
        return has_text
