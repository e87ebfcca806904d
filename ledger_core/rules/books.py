"""The locked part of the ledger, in memory, while one commit's operations run in order."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from ledger_core.limits import MAX_SESSION_BYTES
from ledger_core.model import chains, ids
from ledger_core.model.config import Config
from ledger_core.model.rows import (
    AccountKind,
    Accrual,
    AccrualKey,
    Allowance,
    Balance,
    Entry,
    Header,
    Kind,
    Line,
    LineRow,
    Memo,
    Segment,
    Session,
    SessionState,
    ShardHead,
    Subscription,
    Tally,
    Transaction,
    Wallet,
    encode,
)
from ledger_core.model.segments import NewLines, tally

# A scope, an owner's id and a currency.
AllowanceKey = tuple[str, str, str]
# Looking up an enum's member is slow enough to show in a loop.
_WALLET, _SALE = AccountKind.WALLET, Kind.SALE


@dataclass(slots=True)
class Needs:
    """What operations ask to have locked and read."""

    config: Config
    # Locked. A wallet locks its owner too, and an allowance or a latest session its scope.
    owners: set[str] = field(default_factory=set)
    scopes: set[str] = field(default_factory=set)
    wallets: set[Wallet] = field(default_factory=set)
    allowances: set[AllowanceKey] = field(default_factory=set)
    latest_sessions: set[str] = field(default_factory=set)
    # Read under those locks. store/sql/read.sql has a query for each.
    claims: list[str] = field(default_factory=list)
    claimed_postings: list[str] = field(default_factory=list)
    sessions: set[int] = field(default_factory=set)
    allowances_of: set[tuple[str, str]] = field(default_factory=set)
    dead_grants: set[tuple[str, str, str]] = field(default_factory=set)
    accruals: set[AccrualKey] = field(default_factory=set)
    maturities: set[tuple[int, str]] = field(default_factory=set)
    waiting: set[Wallet] = field(default_factory=set)
    subscriptions: set[str] = field(default_factory=set)
    # Keys that are seldom taken, and that success claims. commit.write may leave them unread.
    new_claims: list[str] = field(default_factory=list)

    def locked_owners(self) -> set[str]:
        return self.owners | {owner_id for owner_id, _ in self.wallets}

    def locked_scopes(self) -> set[str]:
        return self.scopes | self.latest_sessions | {key[0] for key in self.allowances}


@dataclass(slots=True)
class Changes:
    """What the commit has to write. The keys name state that is current in the books."""

    lines: NewLines
    segments: list[Segment] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    transactions: list[Transaction] = field(default_factory=list)
    sessions: set[int] = field(default_factory=set)
    parked: dict[AccrualKey, Accrual] = field(default_factory=dict)
    accruals: set[AccrualKey] = field(default_factory=set)
    used_allowances: set[AllowanceKey] = field(default_factory=set)
    granted_or_revoked: set[AllowanceKey] = field(default_factory=set)
    dead_grants: list[tuple[str, str, str, str]] = field(default_factory=list)
    freeze_notes: dict[str, str] = field(default_factory=dict)
    opened_holds: list[tuple[int, int]] = field(default_factory=list)
    ended_holds: list[int] = field(default_factory=list)
    subscriptions: set[str] = field(default_factory=set)


@dataclass(slots=True)
class Books:
    """Each operation sees what those before it did. Money moves only by `post` and `record`."""

    config: Config
    head: ShardHead
    now: int
    shard: int
    frozen: set[str]
    changes: Changes
    balances: dict[Wallet, Balance] = field(default_factory=dict)
    allowances: dict[AllowanceKey, Allowance] = field(default_factory=dict)
    dead_grants: set[tuple[str, str, str, str]] = field(default_factory=set)
    claims: dict[str | None, LineRow] = field(default_factory=dict)
    # By the id of the line that they follow: at least the first and the latest, in order.
    follow_ups: dict[int, list[LineRow]] = field(default_factory=dict)
    claimed_postings: dict[str, Transaction] = field(default_factory=dict)
    sessions: dict[int, Session] = field(default_factory=dict)
    latest_sessions: dict[str, Session] = field(default_factory=dict)
    accruals: dict[AccrualKey, Accrual] = field(default_factory=dict)
    # When a share stops waiting, by what credited it (a transaction or a session) and to whom.
    maturities: dict[tuple[int, str, str], int] = field(default_factory=dict)
    waiting: dict[Wallet, int] = field(default_factory=dict)
    subscriptions: dict[str, Subscription] = field(default_factory=dict)
    # How much wallets changed, by currency and kind of line, for metrics.
    moved: defaultdict[tuple[str, str], int] = field(default_factory=lambda: defaultdict(int))
    _posted_lines: list[tuple[int, Line]] = field(default_factory=list)

    @property
    def next_transaction_id(self) -> int:
        return self.head.last_transaction_id + 1

    def live_allowance(self, key: AllowanceKey) -> Allowance | None:
        allowance = self.allowances.get(key)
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
        memo: Memo | None = None,
    ) -> Transaction:
        """Posts the legs, and gives the platform's `rest_to` whatever they leave over.

        `key` is claimed by the first line, except that a posting with a memo claims it itself.
        """
        own_key, line_key = (key, None) if memo else (None, key)
        rows = self._add_posted(lines, [line_key]) if lines else []
        shard = self.shard if rest_shard is None else rest_shard
        entries = self._enter(_balanced(legs, rest_to, None, shard), session_id)
        first_id = rows[0].id if rows else None
        place = self.next_transaction_id, self.now
        header = Header(*place, kind, own_key, session_id, None, first_id, len(rows), entries)
        memo_text = encode(memo).decode() if memo else ""
        posted = self._chain(header, memo_text, [row.body for row in rows])
        if own_key:
            self.claimed_postings[own_key] = posted
        return posted

    def post_lines(
        self,
        lines: Sequence[Line],
        keys: Sequence[str | None],
        legs: Iterable[Sequence[Entry]],
        rest_to: AccountKind,
        rest_owner: str | None = None,
    ) -> list[LineRow]:
        """Posts each line's change to its wallet as a transaction, together with its other legs.

        Each one's legs are taken from `legs` only after the line before it has been posted.
        """
        rows = self._add_posted(lines, keys)
        shard = self.shard if rest_owner is None else None
        for line, row, others in zip(lines, rows, legs, strict=True):
            wallet = Entry(_WALLET, line.owner_id, None, line.currency, line.amount_micros)
            entries = self._enter(_balanced((wallet, *others), rest_to, rest_owner, shard), None)
            origin_id = line.detail.origin_id or None
            header = Header(
                row.number, self.now, line.kind, None, None, origin_id, row.id, 1, entries
            )
            self._chain(header, "", [row.body])
        return rows

    def post_line(
        self,
        line: Line,
        key: str | None,
        legs: Sequence[Entry],
        rest_to: AccountKind,
        rest_owner: str | None = None,
    ) -> LineRow:
        return self.post_lines([line], [key], [legs], rest_to, rest_owner)[0]

    def record(self, scope: str, keys: Sequence[str], lines: Sequence[Line]) -> list[LineRow]:
        """Appends a movement for each key: one with all of the lines, or several of one line each.

        The lines are of one kind. When the scope's session is full, the rest go to its next one.
        """
        rows: list[LineRow] = []
        while (start := len(rows)) < len(lines):
            session = self._open_session(scope)
            end = start + self.room_in(session)
            taken = lines if len(keys) == 1 else lines[start:end]
            rows += self._append(session, keys[start:end], taken)
        return rows

    def room_in(self, session: Session) -> int:
        """For how many movements. The limit may have been lowered since the session opened."""
        return max(1, self.config.settings.session_max_movements - session.movement_count)

    def close(self) -> None:
        """Sums up what was posted, cuts the lines into segments, and extends sessions' chains."""
        self.changes.tallies += tally(self._posted_lines, None)
        for _, line in self._posted_lines:
            self.moved[line.currency, line.kind] += abs(line.amount_micros)
        self.changes.segments += self.changes.lines.segments()
        for segment in self.changes.segments:
            if segment.session_id is not None:
                session = self.sessions[segment.session_id]
                segment.hash = chains.segment_hash(session.head_hash, session, segment)
                session.head_hash = segment.hash
                self.changes.sessions.add(session.id)

    def _open_session(self, scope: str) -> Session:
        latest = self.latest_sessions.get(scope)
        if latest and latest.state is SessionState.OPEN:
            return latest
        self.head.last_session_id += 1
        session_id, epoch = self.head.last_session_id, latest.epoch + 1 if latest else 1
        session = Session(
            session_id, scope, epoch, SessionState.OPEN, 0, 0, chains.GENESIS, {}, self.now, None
        )
        self.sessions[session.id] = self.latest_sessions[scope] = session
        return session

    def _append(
        self, session: Session, keys: Sequence[str], lines: Sequence[Line]
    ) -> list[LineRow]:
        rows = self._add(lines, keys, session.id, session.movement_count + 1)
        session.movement_count += len(keys)
        session.byte_count += sum([len(row.body) for row in rows])
        kind, tallies = lines[0].kind, tally(enumerate(lines, rows[0].id), session.id)
        self.changes.tallies += tallies
        for each in tallies:
            currency, micros = each.currency, each.amount_micros
            self.balances[each.owner_id, currency].available += micros
            self.moved[currency, kind] += abs(micros)
            if kind is _SALE:
                session.sales[currency] = session.sales.get(currency, 0) - micros
        if (
            session.movement_count >= self.config.settings.session_max_movements
            or session.byte_count >= MAX_SESSION_BYTES
        ):
            session.state = SessionState.SEALED
        return rows

    def _add(
        self, lines: Sequence[Line], keys: Sequence[str | None], session_id: int | None, number: int
    ) -> list[LineRow]:
        rows = self.changes.lines.add(lines, keys, session_id, number)
        if keys[0]:
            self.claims.update(zip(keys, rows, strict=False))
        if origin_id := lines[0].detail.origin_id:
            self.follow_ups.setdefault(origin_id, []).append(rows[0])
        return rows

    def _add_posted(self, lines: Sequence[Line], keys: Sequence[str | None]) -> list[LineRow]:
        rows = self._add(lines, keys, None, self.next_transaction_id)
        self._posted_lines += enumerate(lines, rows[0].id)
        return rows

    def _chain(self, header: Header, memo_text: str, bodies: list[str]) -> Transaction:
        head = self.head
        previous, head.last_transaction_id = head.hash, header.id
        head.hash = chains.transaction_hash(previous, header, memo_text, bodies)
        posted = Transaction(header, memo_text, bodies, previous, head.hash)
        self.changes.transactions.append(posted)
        return posted

    def _enter(self, entries: list[Entry], session_id: int | None) -> list[Entry]:
        """Does in memory what the database's trigger will do to the balances."""
        for entry in entries:
            if entry.owner_id is None:
                continue
            wallet, micros = (entry.owner_id, entry.currency), entry.amount_micros
            balance = self.balances[wallet]
            if entry.kind is _WALLET:
                balance.available += 0 if session_id else micros
            elif entry.kind is AccountKind.HELD:
                balance.held += micros
            elif entry.kind is AccountKind.EARNED:
                balance.earned += micros
            else:
                balance.debt -= micros
            if entry.mature_time is not None and entry.mature_time > self.now:
                self.waiting[wallet] = self.waiting.get(wallet, 0) + micros
                source_id = session_id or self.next_transaction_id
                self.maturities[source_id, *wallet] = entry.mature_time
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


def open_books(config: Config, head: ShardHead, frozen: set[str]) -> Books:
    shard = ids.shard_of(head.last_line_id)
    return Books(config, head, head.time, shard, frozen, Changes(NewLines(head)))
