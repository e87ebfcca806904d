"""Reads a part back from its files, and follows every chain through it from the cut before.

`archive` does this before it records a cut, and `verify --archive` does it again for each one.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator
from copy import copy
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ledger_core.archive import files
from ledger_core.archive.openings import Openings
from ledger_core.archive.place import Place
from ledger_core.audit.checks.transactions import entry_problems
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.model import chains, cuts, ids
from ledger_core.model.cuts import Cut, File, Head
from ledger_core.model.history import AccountKind, Header, Segment, Transaction
from ledger_core.model.lines import Line, line_decoder
from ledger_core.model.rows import Session, SessionState
from ledger_core.model.texts import is_sound
from ledger_core.rules.netting import net_journal

_HEADER = msgspec.json.Decoder(Header)


class Settled(NamedTuple):
    id: int
    scope: str
    epoch: int
    head_hash: str
    open_time: int
    settle_time: int


class Part(NamedTuple):
    """Each list is in the order of its ids."""

    transactions: list[Transaction]
    segments: list[Segment]
    # By id.
    lines: dict[int, Line]
    # By session.
    epochs: dict[int | None, int]
    settled: list[Settled]


class _Unsettled(Struct):
    """The opening figures of a session that spans a cut."""

    head_hash: str = chains.GENESIS
    movement_count: int = 0
    # What its nets have yet to post, by account.
    due: dict[str, int] = {}


def read_part(place: Place, written: dict[str, File]) -> Part:
    """The transactions' previous hashes are for `follow` to fill in."""
    *columns, free_texts, joined, epochs = files.read(place, written["segments"]).values()
    segments = list(map(Segment, *columns, map(_split, free_texts), map(_split, joined)))
    bodies: dict[int, str] = {}
    for segment in segments:
        bodies.update(enumerate(segment.bodies, segment.first_line_id))
    lines = dict(zip(bodies, map(line_decoder.decode, bodies.values()), strict=True))
    table = files.read(place, written["transactions"])
    transactions = [
        Transaction(header, memo, [bodies.get(n, "") for n in _line_ids(header)], "", hashed, note)
        for header, memo, hashed, note in zip(
            map(_HEADER.decode, table["header"]),
            table["memo"],
            table["hash"],
            table["note"],
            strict=True,
        )
    ]
    settled = list(map(Settled, *files.read(place, written["sessions"]).values()))
    by_session = dict(zip([each.session_id for each in segments], epochs, strict=True))
    return Part(transactions, segments, lines, by_session, settled)


def _split(text: str) -> list[str]:
    return text.split("\n") if text else []


def _line_ids(header: Header) -> range:
    first = header.first_line_id or 0
    return range(first, first + header.line_count)


class _Heads(dict[int, Head]):
    def __missing__(self, shard_id: int) -> Head:
        self[shard_id] = Head.at_start(shard_id)
        return self[shard_id]


def follow(previous: Cut, cut: Cut, part: Part, openings: Openings) -> Iterator[Finding]:
    """Fills in the heads of the cut that ends the part."""
    heads = _Heads({head.shard_id: copy(head) for head in previous.heads})
    # For each posted line, the id and the time of the transaction that its segment names.
    posted: dict[int, tuple[int, int]] = {}
    yield from _follow_lines(cut, part, heads, posted)
    yield from _follow_transactions(cut, part, heads, posted)
    for line_id in posted:
        yield finding_at("line", line_id, "no transaction or session covers it")
    yield from _follow_sessions(cut, part, heads, openings)
    for head in heads.values():
        head.key_sum %= cuts.KEY_SUM_MODULUS
    cut.heads = sorted(heads.values(), key=attrgetter("shard_id"))


def _follow_lines(
    cut: Cut, part: Part, heads: _Heads, posted: dict[int, tuple[int, int]]
) -> Iterator[Finding]:
    tenant_id, lines, key_of, key_term = cut.tenant_id, part.lines, ids.key_of, cuts.key_term
    for segment in part.segments:
        first_id, time = segment.first_line_id, segment.time
        head = heads[first_id >> ids.COUNT_BITS]
        if first_id != head.last_line_id + 1:
            yield finding_at("line", head.last_line_id + 1, "is missing, or is twice")
        if not cut.start_time <= time < cut.end_time:
            yield finding_at("line", first_id, "has a time that is out of order")
        head.last_line_id = first_id + len(segment.bodies) - 1
        head.last_time = max(head.last_time, time)
        line_ids = range(first_id, head.last_line_id + 1)
        head.key_sum += sum(
            [key_term(k, n) for n in line_ids if (k := key_of(tenant_id, lines[n]))]
        )
        for line_id, text in enumerate(segment.texts, first_id):
            if line_id not in line_ids or not is_sound(lines[line_id].detail.text_digest, text):
                yield finding_at("line", line_id, "its text does not match its digest")
        if segment.session_id is None:
            offset = segment.first_number - first_id
            last = segment.first_number + segment.item_count - 1
            posted.update({n: (min(n + offset, last), time) for n in line_ids})


def _follow_transactions(
    cut: Cut, part: Part, heads: _Heads, posted: dict[int, tuple[int, int]]
) -> Iterator[Finding]:
    for stored in part.transactions:
        header = stored.header
        head, stamp = heads[header.id >> ids.COUNT_BITS], (header.id, header.time)
        stored.previous_hash = head.hash
        if header.id != head.last_transaction_id + 1:
            yield finding_at("transaction", head.last_transaction_id + 1, "is missing, or is twice")
        elif not chains.is_intact(stored):
            yield finding_at("transaction", header.id, "does not match its hash")
        if not cut.start_time <= header.time < cut.end_time:
            yield finding_at("transaction", header.id, "has a time that is out of order")
        lines = [part.lines[n] for n in _line_ids(header) if posted.pop(n, None) == stamp]
        for problem in entry_problems(header, lines):
            yield finding_at("transaction", header.id, problem)
        head.last_transaction_id, head.hash = header.id, stored.hash
        if header.time > head.last_time:
            head.last_time = header.time
        if header.kind in cuts.KEPT_KINDS:
            head.kept_hash = cuts.next_kept_hash(head.kept_hash, stored.hash)
        elif header.key and header.kind in cuts.KEYED_KINDS:
            head.key_sum += cuts.key_term(header.key, header.id)


def _follow_sessions(cut: Cut, part: Part, heads: _Heads, openings: Openings) -> Iterator[Finding]:
    journals, nets = defaultdict(list), defaultdict(list)
    for segment in sorted(part.segments, key=attrgetter("first_number")):
        if segment.session_id is not None:
            journals[segment.session_id].append(segment)
    for stored in part.transactions:
        if stored.header.session_id is not None:
            nets[stored.header.session_id].append(stored)
    settled = {each.id: each for each in part.settled}
    session_ids = sorted({*journals, *nets, *settled})
    before = openings.states("session", [(each,) for each in session_ids], _Unsettled)
    after: dict[tuple[int], _Unsettled | None] = {}
    for session_id in session_ids:
        if (state := before.get((session_id,))) is None:
            state, head = _Unsettled(), heads[session_id >> ids.COUNT_BITS]
            if session_id != head.last_session_id + 1 or session_id not in journals:
                yield finding_at("session", head.last_session_id + 1, "has no journal")
            head.last_session_id = session_id
        problems = list(_advance(state, part, journals[session_id], nets[session_id]))
        if (end := settled.get(session_id)) and (
            end.head_hash != state.head_hash or state.due or end.settle_time < cut.start_time
        ):
            problems.append("is settled, but its head or its nets differ from its journal")
        yield from (finding_at("session", session_id, problem) for problem in problems)
        after[session_id,] = None if end else state
    openings.put_states("session", after)


def _advance(
    state: _Unsettled, part: Part, journal: list[Segment], nets: list[Transaction]
) -> Iterator[str]:
    lines: list[Line] = []
    for segment in journal:
        named = segment.session_id or 0, segment.scope, part.epochs[segment.session_id]
        session = Session(*named, SessionState.OPEN, 0, 0, "", {}, 0, None)
        if (segment.hash, segment.first_number) != (
            chains.segment_hash(state.head_hash, session, segment),
            state.movement_count + 1,
        ):
            yield f"the segment from line {segment.first_line_id} does not match its hash"
        state.head_hash = segment.hash or ""
        state.movement_count += segment.item_count
        first_id = segment.first_line_id
        lines += map(part.lines.__getitem__, range(first_id, first_id + len(segment.bodies)))
    due = Counter(state.due)
    for kind, owner_id, currency, micros in net_journal(lines):
        due[f"{kind} {currency} {owner_id}"] += micros
    for net in nets:
        if net.memo().journal_head != state.head_hash:
            yield f"its net, transaction {net.header.id}, anchors another journal"
        for entry in net.header.entries:
            if entry.kind is not AccountKind.NETTING_CLEARING:
                # A seller's net repays their debt first.
                kind = AccountKind.EARNED if entry.kind is AccountKind.RECEIVABLE else entry.kind
                due[f"{kind} {entry.currency} {entry.owner_id or ''}"] -= entry.amount_micros
    state.due = {account: micros for account, micros in sorted(due.items()) if micros}
