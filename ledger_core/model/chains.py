"""The hash chains: one of transactions for each shard, and one of segments for each session."""

from collections.abc import Iterable
from hashlib import sha256

import msgspec

from ledger_core.errors import Reason, Refusal
from ledger_core.model import texts
from ledger_core.model.history import Header, Segment, Transaction
from ledger_core.model.lines import encode
from ledger_core.model.rows import Session

GENESIS = "0" * 64


def _link(previous_hash: str, heading: object, *parts: str) -> str:
    preimage = "\n".join((previous_hash, encode(heading).decode(), *parts))
    return sha256(preimage.encode()).hexdigest()


def transaction_hash(previous_hash: str, header: Header, memo: str, bodies: Iterable[str]) -> str:
    return _link(previous_hash, header, memo, *bodies)


def segment_hash(previous_hash: str, session: Session, segment: Segment) -> str:
    heading = (
        session.id,
        session.scope,
        session.epoch,
        segment.time,
        segment.first_number,
        segment.first_line_id,
        len(segment.bodies),
    )
    return _link(previous_hash, heading, *segment.bodies)


def is_intact(stored: Transaction) -> bool:
    try:
        if stored.note and not texts.is_sound(stored.memo().text_digest, stored.note):
            return False
    except msgspec.DecodeError:
        return False
    return stored.hash == transaction_hash(
        stored.previous_hash, stored.header, stored.memo_text, stored.line_bodies
    )


def journal_is_intact(session: Session, segments: Iterable[Segment]) -> bool:
    """Whether these are all of the session's segments, unaltered and in order."""
    head = GENESIS
    for segment in segments:
        head = segment_hash(head, session, segment)
        if head != segment.hash:
            return False
    return head == session.head_hash


def broken(what: str) -> Refusal:
    return Refusal(Reason.CHAIN_BROKEN, f"{what} does not match its hash chain; run verify")
