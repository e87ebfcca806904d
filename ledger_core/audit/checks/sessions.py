"""Checks each session: its chain of segments, its lines, its own figures and its nets."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import cast

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.pages import SessionPage, decoded_lines, decoded_memo
from ledger_core.model import chains, ids
from ledger_core.model.history import AccountKind, Segment, Transaction
from ledger_core.model.lines import Kind, Line
from ledger_core.model.rows import Session, SessionState
from ledger_core.rules.netting import net_journal

_SALE = Kind.SALE


class Sessions(Check):
    def sessions(self, page: SessionPage) -> Iterator[Finding]:
        for session in page.sessions:
            segments = page.segments.get(session.id, ())
            if not segments and self._edge.has_time(ids.tenant_of(session.id), session.settle_time):
                continue
            bodies = [body for segment in segments for body in segment.bodies]
            lines = decoded_lines(bodies)
            problems = list(_chain_problems(session, segments))
            if not problems and all(lines):
                journal = cast(list[Line], lines)
                problems += _figure_problems(session, segments, bodies, journal)
                problems += _net_problems(session, journal, page.nets.get(session.id, ()))
            for problem in problems:
                yield finding_at("session", session.id, problem)


def _chain_problems(session: Session, segments: Sequence[Segment]) -> Iterator[str]:
    head, sequence = chains.GENESIS, 1
    for segment in segments:
        place = (
            f"the segment at sequence {segment.first_number}, from line {segment.first_line_id},"
        )
        if segment.hash != chains.segment_hash(head, session, segment):
            yield f"{place} does not match its hash"
            return
        if (segment.first_number, segment.scope) != (sequence, session.scope):
            yield f"{place} is out of place"
        head, sequence = segment.hash, segment.first_number + segment.item_count
    if not segments or head != session.head_hash:
        yield "its head is not the hash of its last segment"


def _figure_problems(
    session: Session, segments: Sequence[Segment], bodies: list[str], lines: list[Line]
) -> Iterator[str]:
    sales: dict[str, int] = {}
    movement_count = 0
    for line in lines:
        movement_count += not line.detail.leg
        if line.kind is _SALE:
            sales[line.currency] = sales.get(line.currency, 0) - line.amount_micros
    figures = {
        "movement_count": movement_count,
        "byte_count": sum(map(len, bodies)) + sum([line.detail.text_size for line in lines]),
        "sales": sales,
        "open_time": segments[0].time,
    }
    for name, figure in figures.items():
        if getattr(session, name) != figure:
            yield f"its {name} differs from its journal"


def _net_problems(
    session: Session, lines: list[Line], nets: Sequence[Transaction]
) -> Iterator[str]:
    """Compares accounts, not chunks, so that it holds however a release cut them."""
    is_settled = session.state is SessionState.SETTLED
    if is_settled != (session.settle_time is not None) or (
        is_settled and nets and session.settle_time not in {net.header.time for net in nets}
    ):
        yield "its settle_time differs from its state or its nets"
    if not nets and not is_settled:
        return
    for net in nets:
        memo = decoded_memo(net.memo_text)
        if memo is None or memo.journal_head != session.head_hash:
            yield f"its net, transaction {net.header.id}, anchors another journal"

    posted: Counter[tuple[AccountKind, str, str]] = Counter()
    clearing: Counter[str] = Counter()
    for entry in (entry for net in nets for entry in net.header.entries):
        if entry.kind is AccountKind.NETTING_CLEARING:
            clearing[entry.currency] += entry.amount_micros
        else:
            # A seller's net repays their debt first.
            kind = AccountKind.EARNED if entry.kind is AccountKind.RECEIVABLE else entry.kind
            posted[kind, entry.owner_id or "", entry.currency] += entry.amount_micros
    due = {net[:3]: net.amount_micros for net in net_journal(lines)}
    if any(due.get(account) != micros for account, micros in posted.items()):
        yield "its nets differ from its journal"
    elif session.state is SessionState.OPEN or is_settled != (len(posted) == len(due)):
        yield f"is {session.state}, with {len(posted)} of its {len(due)} accounts' nets posted"
    if is_settled and any(clearing.values()):
        yield "is settled, but has left money in clearing"
