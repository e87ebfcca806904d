"""The locked part of the ledger, in memory, while one commit's operations run in order."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from operator import attrgetter
from typing import Any, TypeVar

from ledger_core.limits import MAX_SESSION_BYTES
from ledger_core.model import chains, cuts, ids
from ledger_core.model.catalogue import Entitlement, ItemHistory
from ledger_core.model.config import Config
from ledger_core.model.history import (
    AccountKind,
    Claim,
    Entry,
    Header,
    LineRow,
    Memo,
    PostingClaim,
    ShardHead,
    Transaction,
)
from ledger_core.model.lines import Kind, Line, encode
from ledger_core.model.lots import PLAIN, Lot
from ledger_core.model.rows import (
    Accrual,
    Allowance,
    Balance,
    Maturity,
    Owner,
    SellerSums,
    Session,
    SessionState,
    Wallet,
)
from ledger_core.model.segments import RECORDED_LINES, NewLines
from ledger_core.model.tables import Row

R = TypeVar("R", bound=Row)
Tables = defaultdict[type[Row], dict[Any, Any]]

# Looking up an enum's member is slow enough to show in a loop.
_WALLET, _OPEN = AccountKind.WALLET, SessionState.OPEN
# More than a sale's line and its free text can take, unless it lists dozens of lots.
_LARGEST_SALE_BYTES = 40 * 1024


class Books:
    """Each operation sees what those before it did.

    `books[Allowance]` is the rows of that table, by key. To change the table, change that dict or
    its rows: the commit writes whatever then differs from what it read. Money moves only by the
    methods that post and record, which add to history.
    """

    def __init__(self, config: Config, head: ShardHead, tables: Tables) -> None:
        self.config = config
        self.head = head
        self.now = head.time
        self.shard = ids.shard_of(head.last_line_id)
        self.tables = tables
        # Sales use these, and an attribute is quicker to reach.
        self.balances, self.allowances, self.owners = self[Balance], self[Allowance], self[Owner]
        self.entitlements, self.item_history = self[Entitlement], self[ItemHistory]
        self.accruals, self.seller_sums = self[Accrual], self[SellerSums]
        claims = self[Claim].values()
        self.earlier_claims = {claim.key: claim.row for claim in claims if claim.row}
        # The keys that this commit has claimed, with their lines' ids.
        self.new_claims: dict[str, int] = {}
        # The keys that were claimed by lines which are now only in the archive.
        self.archived = {claim.key for claim in claims if claim.is_archived}
        # By the id of the line that they follow: at least the first and the latest, in order.
        self.follow_ups = {claim.row.id: claim.follow_ups for claim in claims if claim.row}
        by_epoch = sorted(self[Session].values(), key=attrgetter("epoch"))
        self._latest_sessions = {session.scope: session for session in by_epoch}
        # Each wallet's lots in spending order, which lots.py keeps.
        self.lots: defaultdict[Wallet, list[Lot]] = defaultdict([PLAIN].copy)
        self.lines = NewLines(head)
        self.transactions: list[Transaction] = []

    def __getitem__(self, kind: type[R]) -> dict[Any, R]:
        return self.tables[kind]

    @property
    def next_transaction_id(self) -> int:
        return self.head.last_transaction_id + 1

    @property
    def next_line_id(self) -> int:
        return self.head.last_line_id + 1

    def claim(self, key: str) -> LineRow | None:
        """The line that holds the key."""
        line_id = self.new_claims.get(key)
        return self.lines.row(line_id) if line_id else self.earlier_claims.get(key)

    def check_unarchived(self, key: str, what: str) -> None:
        if key in self.archived:
            raise cuts.archived(what)

    def live_allowance(self, scope: str, owner_id: str, currency: str) -> Allowance | None:
        allowance = self.allowances.get((scope, owner_id, currency))
        return allowance if allowance is not None and allowance.expire_time > self.now else None

    def post(
        self,
        kind: Kind,
        legs: Iterable[Entry],
        rest_to: AccountKind,
        *,
        rest_shard: int | None = None,
        lines: Sequence[Line] = (),
        key: str | None = None,
        session_id: int | None = None,
        origin_id: int | None = None,
        memo: Memo | None = None,
    ) -> Transaction:
        """Posts the legs, and gives the platform's `rest_to` whatever they leave over.

        `key` is claimed by the first line, except that a posting with a memo claims it itself.
        """
        own_key, line_key = (key, None) if memo else (None, key)
        posted_id = self.next_transaction_id
        rows = self._add_item(lines, line_key, None, posted_id) if lines else []
        shard = self.shard if rest_shard is None else rest_shard
        entries = self._enter(_balanced(legs, rest_to, None, shard), session_id)
        first_id = rows[0].id if rows else None
        header = Header(
            posted_id, self.now, kind, own_key, session_id, origin_id, first_id, len(rows), entries
        )
        hashed, note = memo.split() if memo else (None, None)
        memo_text = encode(hashed).decode() if hashed else ""
        if own_key:
            claim = self[PostingClaim][own_key] = PostingClaim(
                own_key, posted_id, len(rows), memo_text
            )
            for first in entries[:1]:
                claim.owner_id, claim.currency = first.owner_id, first.currency
                claim.amount_micros = first.amount_micros
        return self._chain(header, memo_text, [row.body for row in rows], note)

    def note(self, kind: Kind, memo: Memo, key: str | None = None) -> Transaction:
        """Adds something that moves no money to the shard's hash chain."""
        return self.post(kind, (), AccountKind.REVENUE, key=key, memo=memo)

    def post_line(
        self,
        line: Line,
        key: str | None,
        legs: Sequence[Entry],
        rest_to: AccountKind,
        rest_owner: str | None = None,
    ) -> LineRow:
        """Posts the line's change to its wallet as a transaction, together with the other legs."""
        (row,) = self._add_item([line], key, None, self.next_transaction_id)
        self.post_added(line, row.id, row.body, legs, rest_to, rest_owner)
        return row

    def add_purchases(self, lines: Mapping[str, Line]) -> Iterator[tuple[Line, int, str]]:
        """Takes up to POSTED_LINES debits by their keys, whose wallets the caller has moved.

        It gives each with its id and body, and they must then go to `post_added` in order.
        """
        line_ids = range(self.next_line_id, self.next_line_id + len(lines))
        self.new_claims.update(zip(lines, line_ids, strict=True))
        bodies, _ = self.lines.add(lines.values(), None, self.next_transaction_id, len(lines))
        return zip(lines.values(), line_ids, bodies, strict=True)

    def post_added(
        self,
        line: Line,
        line_id: int,
        body: str,
        legs: Sequence[Entry],
        rest_to: AccountKind,
        rest_owner: str | None = None,
    ) -> None:
        """As `post_line`, for a line that has been added and whose wallet has been moved."""
        wallet = Entry(_WALLET, line.owner_id, None, line.currency, line.amount_micros)
        shard = self.shard if rest_owner is None else None
        entries = self._enter(_balanced((wallet, *legs), rest_to, rest_owner, shard), None)
        posted_id, origin_id = self.next_transaction_id, line.detail.origin_id or None
        header = Header(posted_id, self.now, line.kind, None, None, origin_id, line_id, 1, entries)
        self._chain(header, "", [body])

    def record(self, lines: Sequence[Line], key: str) -> LineRow:
        """Appends one movement to the open session of its scope, opening one if need be."""
        session = self._open_session(lines[0].scope)
        rows = self._add_item(lines, key, session.id, session.movement_count + 1)
        self._count(session, 1, sum([len(row.body) + len(row.text) for row in rows]))
        return rows[0]

    def record_purchases(self, scope: str, lines: Mapping[str, Line]) -> tuple[int, int]:
        """As `add_purchases`, but each is a movement, and there must be `room_in` the scope.

        It gives their session's id and the first one's sequence.
        """
        session = self._open_session(scope)
        sequence = session.movement_count + 1
        self.new_claims.update(zip(lines, count(self.next_line_id)))
        _, size = self.lines.add(lines.values(), session.id, sequence, len(lines))
        self._count(session, len(lines), size)
        return session.id, sequence

    def room_in(self, scope: str) -> int:
        """How many sales may be recorded at once, so that only the last can seal the session."""
        movements, size = self.config.settings.session_max_movements, MAX_SESSION_BYTES
        session = self._latest_sessions.get(scope)
        if session is not None and session.state is _OPEN:
            movements, size = movements - session.movement_count, size - session.byte_count
        # An open session takes one more, even if its limit has since been lowered.
        return max(1, min(movements, size // _LARGEST_SALE_BYTES, RECORDED_LINES))

    def close(self) -> None:
        """Adds to each session's chain and sums of sales, now that its new segments are whole."""
        sessions = self[Session]
        for segment in self.lines.segments:
            if segment.session_id is not None:
                session = sessions[segment.session_id]
                segment.hash = chains.segment_hash(session.head_hash, session, segment)
                session.head_hash = segment.hash
        for (session_id, code), micros in self.lines.sold.items():
            sales = sessions[session_id].sales
            sales[code] = sales.get(code, 0) + micros

    def _open_session(self, scope: str) -> Session:
        latest = self._latest_sessions.get(scope)
        if latest is not None and latest.state is _OPEN:
            return latest
        self.head.last_session_id += 1
        place = self.head.last_session_id, scope, latest.epoch + 1 if latest else 1
        session = Session(*place, _OPEN, 0, 0, chains.GENESIS, {}, self.now, None)
        self[Session][session.id] = self._latest_sessions[scope] = session
        return session

    def _count(self, session: Session, movements: int, size: int) -> None:
        session.movement_count += movements
        session.byte_count += size
        if (
            session.movement_count >= self.config.settings.session_max_movements
            or session.byte_count >= MAX_SESSION_BYTES
        ):
            session.state = SessionState.SEALED

    def _add_item(
        self, lines: Sequence[Line], key: str | None, session_id: int | None, number: int
    ) -> list[LineRow]:
        """Moves the wallets. The first line claims the key."""
        first_id = self.next_line_id
        self.lines.add(lines, session_id, number, 1)
        rows = list(map(self.lines.row, range(first_id, self.next_line_id)))
        if key:
            self.new_claims[key] = first_id
        for row, line in zip(rows, lines, strict=True):
            balance = self.balances[line.owner_id, line.currency]
            balance.available += line.amount_micros
            balance.in_use = True
            if origin_id := line.detail.origin_id:
                self.follow_ups.setdefault(origin_id, []).append(row)
        return rows

    def _chain(
        self, header: Header, memo_text: str, bodies: list[str], note: str | None = None
    ) -> Transaction:
        head = self.head
        previous, head.last_transaction_id = head.hash, header.id
        head.hash = chains.transaction_hash(previous, header, memo_text, bodies)
        posted = Transaction(header, memo_text, bodies, previous, head.hash, note)
        self.transactions.append(posted)
        return posted

    def _enter(self, entries: list[Entry], session_id: int | None) -> list[Entry]:
        """Does in memory what the database's trigger will. Lines have already moved the wallets."""
        for entry in entries:
            if entry.owner_id is None or entry.kind is _WALLET:
                continue
            wallet, micros = (entry.owner_id, entry.currency), entry.amount_micros
            balance = self.balances[wallet]
            balance.in_use = True
            if entry.kind is AccountKind.HELD:
                balance.held += micros
            elif entry.kind is AccountKind.EARNED:
                balance.earned += micros
            else:
                balance.debt -= micros
            if entry.mature_time is not None and entry.mature_time > self.now:
                if sums := self.seller_sums.get(wallet):
                    sums.waiting += micros
                credit = (session_id or self.next_transaction_id, *wallet)
                self[Maturity][credit] = Maturity(*credit, entry.mature_time)
        return entries


def _balanced(
    legs: Iterable[Entry], rest_to: AccountKind, owner_id: str | None, shard: int | None
) -> list[Entry]:
    """Gives one account whatever is left over in each currency, so nothing is out of balance."""
    entries = []
    rests: dict[str, int] = {}
    for leg in legs:
        if leg.amount_micros:
            entries.append(leg)
            rests[leg.currency] = rests.get(leg.currency, 0) - leg.amount_micros
    for currency, rest in rests.items():
        if rest:
            entries.append(Entry(rest_to, owner_id, shard, currency, rest))
    return entries
