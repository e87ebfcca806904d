"""Checks each transaction: its link in the shard's chain, its entries, lines and accruals."""

from collections.abc import Iterator, Sequence

from ledger_core.audit.findings import Finding, finding_at
from ledger_core.audit.lines import decoded
from ledger_core.audit.pages import EntryRow, PostingPage, ShareRow, TransactionRow
from ledger_core.model import chains, ids
from ledger_core.model.rows import AccountKind, Header, Line, line_decoder
from ledger_core.rules.accruals import is_rightly_parked, parked_parts, returned_of

_WALLET = AccountKind.WALLET
_TIMED = (AccountKind.EARNED, AccountKind.RECEIVABLE)


class PostingChecker:
    """Takes pages in the order of their ids."""

    def __init__(self) -> None:
        self._previous: TransactionRow | None = None

    def check(self, page: PostingPage) -> Iterator[Finding]:
        for row in page.transactions:
            entries = page.entries.get(row.id, ())
            line_rows = [page.lines[i] for i in row.line_ids() if i in page.lines]
            yield from self._link(row, entries, [line_row.body for line_row in line_rows])
            lines = []
            for line_row in line_rows:
                if (line_row.transaction_id, line_row.time) != (row.id, row.time):
                    problem = f"its line {line_row.id} has another time or transaction"
                    yield finding_at("transaction", row.id, problem)
                if line := decoded(line_decoder, line_row.body):
                    lines.append(line)
            for problem in _entry_problems(row, entries, lines):
                yield finding_at("transaction", row.id, problem)
            yield from _share_findings(row, lines, page.shares.get(row.id, ()))

    def _link(
        self, row: TransactionRow, entries: Sequence[EntryRow], bodies: list[str]
    ) -> Iterator[Finding]:
        """Each link starts from the stored hash before it, so damage is named where it is."""
        previous, self._previous = self._previous, row
        start = row.id - ids.count_of(row.id)
        if previous is None or previous.id < start:
            last_id, last_hash, last_time = start, chains.GENESIS, 0
        else:
            last_id, last_hash, last_time = previous.id, previous.hash, previous.time
        if row.id > last_id + 1:
            yield finding_at("transaction", last_id + 1, f"is missing; the next is {row.id}")
            return
        header = Header(
            row.id,
            row.time,
            row.kind,
            row.key,
            row.session_id,
            row.origin_id,
            row.first_line_id,
            row.line_count,
            [entry.entry() for entry in entries],
        )
        if row.hash != chains.transaction_hash(last_hash, header, row.memo, bodies):
            yield finding_at("transaction", row.id, "does not match its hash")
        if row.time < last_time:
            yield finding_at("transaction", row.id, "is older than the one before it")


def _entry_problems(
    row: TransactionRow, entries: Sequence[EntryRow], lines: list[Line]
) -> Iterator[str]:
    if len(entries) != row.leg_count or len(entries) < 2:
        yield f"has {len(entries)} entries and a leg count of {row.leg_count}"
    if len(lines) != row.line_count:
        yield f"has {len(lines)} readable lines and a line count of {row.line_count}"
    sums: dict[str, int] = {}
    wallets = []
    for leg, entry in enumerate(entries):
        sums[entry.currency] = sums.get(entry.currency, 0) + entry.amount_micros
        if entry.kind is _WALLET:
            wallets.append((entry.owner_id, entry.currency, entry.amount_micros))
        if entry.leg != leg or entry.time != (row.time if entry.kind in _TIMED else None):
            yield f"its entry {entry.leg} has the wrong number or time"
    if any(sums.values()):
        yield "its entries do not sum to zero"
    # A net's lines are its session's. A capture of all that was held has a line of zero.
    stated = [(n.owner_id, n.currency, n.amount_micros) for n in lines if n.amount_micros]
    if row.session_id is None and wallets != stated:
        yield "its lines differ from its wallet entries"


def _share_findings(
    row: TransactionRow, lines: list[Line], shares: Sequence[ShareRow]
) -> Iterator[Finding]:
    """Whether drains agree with `drain_id` is checked apart, in SQL."""
    parked = parked_parts(lines[0]) if lines else {}
    for share in shares:
        part = parked.pop(share.seller_id, None)
        if part is None or not _share_agrees(share, row, lines[0], part):
            problem = f"the share of {share.seller_id!r} differs from its sale and refunds"
            yield finding_at("accrual of transaction", row.id, problem)
    for seller_id in parked:
        yield finding_at("accrual of transaction", row.id, f"the share of {seller_id!r} is missing")


def _share_agrees(share: ShareRow, row: TransactionRow, sale: Line, part: int) -> bool:
    if (share.tenant_id, share.time, share.currency) != (row.tenant_id, row.time, sale.currency):
        return False
    latest = decoded(line_decoder, share.latest) if share.latest else sale
    return latest is not None and is_rightly_parked(
        share.parked_micros, part, returned_of(part, sale, latest), share.drain_id
    )
