"""Reads rows that money is about to move on, and checks them against their hashes first."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TypeVar

import msgspec
from psycopg import errors

from ledger_core.commit.reader import Claim, read_claimed_postings, read_claims
from ledger_core.errors import Refusal
from ledger_core.model import chains, ids
from ledger_core.model.rows import Line, LineRow, Segment, Session, Transaction, line_decoder
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import Query, Tx, decode, named_queries
from ledger_core.rules.accruals import parked_parts

K = TypeVar("K")
T = TypeVar("T")

_SQL = named_queries(__package__, "evidence")


@contextmanager
def unreadable_is_broken(what: str) -> Iterator[None]:
    """The service stores nothing that it cannot read back, such as an infinite time."""
    try:
        yield
    except (msgspec.DecodeError, errors.DataError, errors.FeatureNotSupported) as error:
        raise chains.broken(what) from error


def readable_part(tx: Tx, read: Callable[[Tx, list[K]], list[T]], keys: list[K]) -> list[T]:
    """Leaves out the keys whose rows cannot be read, so that one does not fail a whole slice."""
    tx.script("savepoint readable_part")
    with suppress(Refusal), unreadable_is_broken("a row"):
        return read(tx, keys)
    tx.script("rollback to readable_part")
    if len(keys) < 2:
        return []
    middle = len(keys) // 2
    return readable_part(tx, read, keys[:middle]) + readable_part(tx, read, keys[middle:])


def read_segments(tx: Tx, query: Query, **params: object) -> list[Segment]:
    """Unchecked. The query gives the bodies beside the document, which saves escaping them."""
    result, segments = tx.run(query, **params), []
    for row in range(result.ntuples):
        segment: Segment = decode(result.get_value(row, 0) or b"", Segment)
        segment.bodies = (result.get_value(row, 1) or b"").decode().split("\n")
        segments.append(segment)
    return segments


def verified_journal(tx: Tx, session: Session) -> Iterator[Line]:
    """Checks the whole chain first. Lines that are dropped as they come stay in the CPU's cache."""
    with unreadable_is_broken("the session's journal"):
        segments = read_segments(
            tx, _SQL["journal"], session_id=session.id, count=session.movement_count
        )
        if not chains.journal_is_intact(session, segments):
            raise chains.broken(f"the journal of session {session.id}")
        for segment in segments:
            yield from map(line_decoder.decode, segment.bodies)


@unreadable_is_broken("the transaction")
def verified_posting(tx: Tx, key: str) -> Transaction | None:
    for posted in read_claimed_postings(tx, [key]):
        if not chains.is_intact(posted):
            raise chains.broken(f"transaction {posted.header.id}")
        return posted
    return None


@unreadable_is_broken("an earlier line")
def verified_claims(tx: Tx, keys: list[str]) -> dict[str, Claim | Refusal]:
    """Each key's line with its follow-ups, or a refusal. Unknown keys are left out."""
    claims = read_claims(tx, keys)
    if not claims:
        return {}
    rows = [row for claim in claims for row in (claim.row, *claim.follow_ups)]
    stored = read_transactions(tx, [row.transaction_id for row in rows if row.transaction_id])
    posted = {transaction.header.id: transaction for transaction in stored}
    # A deleted follow-up leaves its transaction behind.
    origins = [claim.row.id for claim in claims]
    counts = dict(tx.documents(_SQL["follow_up_counts"], tuple[int, int], ids=origins))

    sound = {
        claim.key: claim
        for claim in claims
        if _is_in_place(tx, claim, counts[claim.row.id])
        and all(_is_covered(tx, row, posted) for row in (claim.row, *claim.follow_ups))
    }
    for key in _misdrained(tx, sound.values()):
        del sound[key]
    return {c.key: sound.get(c.key) or chains.broken(f"line {c.row.id}") for c in claims}


def _misdrained(tx: Tx, claims: Iterable[Claim]) -> set[str]:
    """Their keys. A refund takes each share back from wherever its accrual says that it is."""
    shares = [
        (claim.key, row.number, seller_id)
        for claim in claims
        for row in (claim.row, *claim.follow_ups)
        if row.transaction_id
        for seller_id in parked_parts(row.line())
    ]
    if not shares:
        return set()
    _, sale_ids, seller_ids = zip(*shares, strict=True)
    found = set(tx.documents(_SQL["misdrained_sales"], int, ids=sale_ids, seller_ids=seller_ids))
    return {key for key, sale_id, _ in shares if sale_id in found}


def _is_in_place(tx: Tx, claim: Claim, follow_up_count: int) -> bool:
    """Whether the rows that led to these lines agree with their bodies."""
    assert tx.tenant_id is not None
    try:
        line, details = claim.row.line(), [row.line().detail for row in claim.follow_ups]
    except msgspec.DecodeError:
        return False
    steps = sorted({1, follow_up_count}) if follow_up_count else []
    return claim.key == ids.key_of(tx.tenant_id, line) and [
        (detail.origin_id, detail.step) for detail in details
    ] == [(claim.row.id, step) for step in steps]


def _is_covered(tx: Tx, row: LineRow, posted: dict[int, Transaction]) -> bool:
    if row.transaction_id:
        stored = posted.get(row.transaction_id)
        return bool(
            stored
            and chains.is_intact(stored)
            and (stored.header.first_line_id, stored.header.time) == (row.id, row.time)
        )
    around = tx.documents(
        _SQL["segment_around"],
        tuple[Session, Segment, str, str],
        line_id=row.id,
    )
    for session, segment, bodies, previous_hash in around:
        segment.bodies = bodies.split("\n")
        is_intact = segment.hash == chains.segment_hash(previous_hash, session, segment)
        return is_intact and row in segment.rows()
    return False
