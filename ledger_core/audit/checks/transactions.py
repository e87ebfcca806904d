"""Checks each transaction: its link in the shard's chain, its entries, lines and accruals."""

from collections.abc import Iterator, Sequence

from ledger_core.audit.check import Check
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.pages import PostingPage, ShareRow, decoded, decoded_lines
from ledger_core.model import chains, ids
from ledger_core.model.history import AccountKind, Header, Transaction
from ledger_core.model.lines import Line, line_decoder
from ledger_core.rules.accruals import is_rightly_parked, parked_parts, returned_of

_WALLET = AccountKind.WALLET


class Transactions(Check):
    _previous: Header | None = None

    def postings(self, page: PostingPage) -> Iterator[Finding]:
        for stored in page.transactions:
            header = stored.header
            yield from self._link(stored)
            lines = [line for line in decoded_lines(stored.line_bodies) if line]
            for problem in entry_problems(header, lines):
                yield finding_at("transaction", header.id, problem)
            yield from _share_findings(header, lines, page.shares.get(header.id, ()))

    def _link(self, stored: Transaction) -> Iterator[Finding]:
        """Each link starts from the stored hash before it, so damage is named where it is."""
        header = stored.header
        previous, self._previous = self._previous, header
        last_id, last_time = self._edge.last_transaction_id(header.id), 0
        if previous and previous.id >= last_id:
            last_id, last_time = previous.id, previous.time
        # Before the cut, `last_id` is ahead of this one, and gaps are as they should be.
        if header.id > last_id + 1:
            yield finding_at("transaction", last_id + 1, f"is missing; the next is {header.id}")
            return
        if not chains.is_intact(stored):
            yield finding_at("transaction", header.id, "does not match its hash")
        if header.time < last_time:
            yield finding_at("transaction", header.id, "is older than the one before it")


def entry_problems(header: Header, lines: list[Line]) -> Iterator[str]:
    if len(lines) != header.line_count:
        yield f"has {len(lines)} readable lines and a line count of {header.line_count}"
    sums: dict[str, int] = {}
    wallets = []
    for entry in header.entries:
        sums[entry.currency] = sums.get(entry.currency, 0) + entry.amount_micros
        if entry.kind is _WALLET:
            wallets.append((entry.owner_id, entry.currency, entry.amount_micros))
    if any(sums.values()):
        yield "its entries do not sum to zero"
    # A net's lines are its session's. A capture of all that was held has a line of zero.
    stated = [(n.owner_id, n.currency, n.amount_micros) for n in lines if n.amount_micros]
    if header.session_id is None and wallets != stated:
        yield "its lines differ from its wallet entries"


def _share_findings(
    header: Header, lines: list[Line], shares: Sequence[ShareRow]
) -> Iterator[Finding]:
    """Whether drains agree with `drain_id` is checked in drains.sql."""
    parked = parked_parts(lines[0]) if lines else {}
    for share in shares:
        part = parked.pop(share.seller_id, None)
        if part is None or not _share_agrees(share, header, lines[0], part):
            problem = f"the share of {share.seller_id!r} differs from its sale and refunds"
            yield finding_at("accrual of transaction", header.id, problem)
    for seller_id in parked:
        yield finding_at(
            "accrual of transaction", header.id, f"the share of {seller_id!r} is missing"
        )


def _share_agrees(share: ShareRow, header: Header, sale: Line, part: int) -> bool:
    if (share.tenant_id, share.time, share.currency) != (
        ids.tenant_of(header.id),
        header.time,
        sale.currency,
    ):
        return False
    latest = decoded(line_decoder, share.latest) if share.latest else sale
    return latest is not None and is_rightly_parked(
        share.parked_micros, part, returned_of(part, sale, latest), share.drain_id
    )
