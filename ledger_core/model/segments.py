"""Packs a commit's lines into segments, with the small rows by which they are found again."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import count, repeat

from msgspec.structs import replace

from ledger_core.model.rows import Line, LineRow, Segment, ShardHead, Tally, Wallet, encode_lines

# Enough to be worth compressing, and few enough that one line is cheap to take out.
SEGMENT_LINES = 24


def tally(lines: Iterable[tuple[int, Line]], session_id: int | None) -> list[Tally]:
    """One for each wallet. The lines come with their ids, in order."""
    tallies: dict[Wallet, Tally] = {}
    for line_id, line in lines:
        wallet = line.owner_id, line.currency
        if (found := tallies.get(wallet)) is None:
            tallies[wallet] = Tally(line_id, line_id, line.amount_micros, session_id, *wallet)
        else:
            found.last_line_id = line_id
            found.amount_micros += line.amount_micros
    return list(tallies.values())


class NewLines:
    """The lines of items, in the order of their ids. An item is a transaction or a movement."""

    __slots__ = ("_head", "_next", "_runs", "claims", "follow_ups")

    def __init__(self, head: ShardHead) -> None:
        self._head = head
        # Segments of any length, and what an item must have to join the last one.
        self._runs: list[Segment] = []
        self._next: tuple[int | None, int, str, int] | None = None
        # Each one's key and line.
        self.claims: list[tuple[str | None, int]] = []
        # Each one's origin, step and line.
        self.follow_ups: list[tuple[int, int, int]] = []

    def add(
        self, lines: Sequence[Line], keys: Sequence[str | None], session_id: int | None, number: int
    ) -> list[LineRow]:
        """Adds one item for each key: one with all of the lines, or several of one line each.

        They have the same scope and token. `number` is the first one's sequence or transaction id.
        """
        head, first = self._head, lines[0]
        first_id, scope, token_id = head.last_line_id + 1, first.scope, first.token_id
        head.last_line_id += len(lines)
        bodies = encode_lines(lines).decode().split("\n")
        bodies.pop()

        is_wide = len(lines) > len(keys)
        if is_wide or self._next != (session_id, number, scope, token_id):
            self._runs.append(Segment(first_id, head.time, session_id, number, 0, scope, token_id))
        self._next = None if is_wide else (session_id, number + len(keys), scope, token_id)
        run = self._runs[-1]
        run.item_count += len(keys)
        run.bodies += bodies

        if keys[0]:
            self.claims += zip(keys, count(first_id))
        if first.detail.origin_id:
            self.follow_ups.append((first.detail.origin_id, first.detail.step, first_id))
        numbers = count(number, 0 if is_wide else 1)
        places = count(first_id), repeat(head.time), repeat(session_id), numbers
        return list(map(LineRow, *places, bodies))

    def segments(self) -> Iterator[Segment]:
        for run in self._runs:
            if run.item_count <= SEGMENT_LINES:
                yield run
                continue
            for start in range(0, run.item_count, SEGMENT_LINES):
                bodies = run.bodies[start : start + SEGMENT_LINES]
                yield replace(
                    run,
                    first_line_id=run.first_line_id + start,
                    first_number=run.first_number + start,
                    item_count=len(bodies),
                    bodies=bodies,
                )
