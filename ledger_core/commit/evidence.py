"""Reads rows that money is about to move on, and checks them against their hashes first.

Each read is one statement, for as many keys as it is given and any tenants that `tx` can see.
"""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import Raw, Struct
from msgspec.structs import replace
from psycopg import errors

from ledger_core.errors import Refusal
from ledger_core.model import chains, cuts, ids
from ledger_core.model.history import LineRow, Segment, Transaction
from ledger_core.model.lines import Flow, flow_decoder
from ledger_core.model.rows import Session
from ledger_core.postgres.postings import Postings
from ledger_core.postgres.queries import Query, Tx, decode, named_queries

_SQL = named_queries(__package__, "evidence")

# The lines of each item whose hash matches: by segment and sequence, or by None and transaction.
_Items = dict[tuple[int | None, int], list[LineRow]]


class Claim(NamedTuple):
    """The line that a caller's id stands for."""

    row: LineRow
    # The first and the latest.
    follow_ups: list[LineRow]
    # The line and, if it begins a transfer, the other legs.
    item_rows: list[LineRow]


class Journal(Struct, array_like=True):
    session: Session
    # A settled session has no segments here, and only it has `net_ids`.
    segments: list[Segment]
    net_ids: list[int]

    def verified_lines(self) -> Iterator[Flow]:
        """Checks the whole chain, and then decodes a segment at a time, as far as netting needs."""
        what = f"the journal of session {self.session.id}"
        if not chains.journal_is_intact(self.session, self.segments):
            raise chains.broken(what)
        with unreadable_is_broken(what):
            for segment in self.segments:
                if segment.texts and not all(row.has_sound_text() for row in segment.rows()):
                    raise chains.broken(what)
                yield from flow_decoder.decode_lines("\n".join(segment.bodies))


class _Link(Struct, array_like=True):
    """A segment of a session's chain, with the rest of what its hash covers."""

    session: Session
    segment: Segment
    bodies: str
    previous_hash: str


class _ClaimEvidence(Struct, array_like=True):
    # The claimed line and then its follow-ups. Each comes with its segment's id.
    lines: list[tuple[LineRow, int]]
    follow_up_count: int
    # A refund takes each share back from wherever its accrual says that it is.
    is_misdrained: bool


@contextmanager
def unreadable_is_broken(what: str) -> Iterator[None]:
    """The service stores nothing that it cannot read back, such as an infinite time."""
    try:
        yield
    except (msgspec.DecodeError, errors.DataError, errors.FeatureNotSupported) as error:
        raise chains.broken(what) from error


def read_segments(tx: Tx, query: Query, **params: object) -> list[Segment]:
    """Unchecked. The query gives the bodies beside the document, which saves escaping them."""
    result, segments = tx.run(query, **params), []
    for row in range(result.ntuples):
        segment = msgspec.json.decode(result.get_value(row, 0) or b"", type=Segment)
        segments.append(_with_bodies(segment, (result.get_value(row, 1) or b"").decode()))
    return segments


@unreadable_is_broken("a session's journal")
def read_journals(tx: Tx, session_ids: list[int]) -> dict[int, Journal]:
    """Leaves out the sessions that are unknown, and whatever cannot be decoded."""
    result, journals = tx.run(_SQL["journals"], ids=session_ids), {}
    segments: list[Segment] = []
    for row in range(result.ntuples):
        document, bodies = result.get_value(row, 0) or b"", result.get_value(row, 1)
        try:
            if bodies is None:
                journal = decode(document, Journal)
                journals[journal.session.id] = journal
            else:
                segments.append(_with_bodies(decode(document, Segment), bodies.decode()))
        except msgspec.DecodeError:
            continue
    for segment in sorted(segments, key=attrgetter("first_number")):
        if journal := journals.get(segment.session_id):
            journal.segments.append(segment)
    return journals


@unreadable_is_broken("the transaction")
def verified_posting(tx: Tx, key: str) -> Transaction | None:
    found: Postings | None = tx.value(_SQL["posting"], Postings, keys=[key])
    if found is None:
        return None
    (posted,) = found.transactions()
    if not chains.is_intact(posted):
        raise chains.broken(f"transaction {posted.header.id}")
    return posted


@unreadable_is_broken("an earlier line")
def verified_claims(tx: Tx, keys: list[str]) -> dict[str, Claim | Refusal]:
    """Each key's line with its follow-ups, or a refusal. Unknown keys are left out."""
    answer = tuple[list[tuple[str, int, Raw, bool]], Postings | None, dict[int, Raw] | None]
    claims, postings, links = tx.value(_SQL["claims"], answer, keys=keys) or ([], None, None)
    items = _posted_items(postings) | _recorded_items(links or {})
    return {
        key: cuts.archived("the id")
        if is_archived
        else _sound_claim(key, document, items) or chains.broken(f"line {line_id}")
        for key, line_id, document, is_archived in claims
    }


def _sound_claim(key: str, document: Raw, items: _Items) -> Claim | None:
    try:
        evidence = msgspec.json.decode(document, type=_ClaimEvidence)
        row, *follow_ups = [row for row, _ in evidence.lines]
        line, details = row.line(), [each.line().detail for each in follow_ups]
        has_sound_texts = all(each.has_sound_text() for each, _ in evidence.lines)
    except msgspec.DecodeError:
        return None
    covering = [
        items.get((segment_id if each.session_id else None, each.number), [])
        for each, segment_id in evidence.lines
    ]
    # The rows that led to these lines are not hashed, so they must agree with the bodies.
    steps = sorted({1, evidence.follow_up_count}) if evidence.follow_up_count else []
    is_sound = (
        key == ids.key_of(ids.tenant_of(row.id), line)
        and [(each.origin_id, each.step) for each in details] == [(row.id, n) for n in steps]
        and _hashed([rows[0] for rows in covering if rows]) == _hashed([row, *follow_ups])
        and has_sound_texts
        and not evidence.is_misdrained
    )
    return Claim(row, follow_ups, [row, *covering[0][1:]]) if is_sound else None


def _hashed(rows: list[LineRow]) -> list[LineRow]:
    return [replace(row, text="") for row in rows]


def _recorded_items(links: dict[int, Raw]) -> _Items:
    items: _Items = {}
    for segment_id, document in links.items():
        with suppress(msgspec.DecodeError):
            link = msgspec.json.decode(document, type=_Link)
            segment = _with_bodies(link.segment, link.bodies)
            if segment.hash == chains.segment_hash(link.previous_hash, link.session, segment):
                for row in segment.rows():
                    items.setdefault((segment_id, row.number), []).append(row)
    return items


def _posted_items(postings: Postings | None) -> _Items:
    items: _Items = {}
    for stored in postings.transactions() if postings else ():
        header = stored.header
        if header.first_line_id and chains.is_intact(stored):
            items[None, header.id] = [
                LineRow(line_id, header.time, None, header.id, body)
                for line_id, body in enumerate(stored.line_bodies, header.first_line_id)
            ]
    return items


def _with_bodies(segment: Segment, text: str) -> Segment:
    segment.bodies = text.split("\n")
    return segment
