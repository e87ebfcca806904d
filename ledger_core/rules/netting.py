"""Settling a session: net its journal, seal it, and post the net through clearing in chunks."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ledger_core.limits import INT64_MAX, MAX_CHUNK_ACCOUNTS
from ledger_core.model import ids
from ledger_core.model.history import AccountKind, Entry, Memo, PostingClaim
from ledger_core.model.lines import Flow, Kind, Line
from ledger_core.model.rows import Session, SessionState
from ledger_core.model.tables import Lock
from ledger_core.rules import earnings
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

# What a session costs a commit besides its accounts. Its scope's next sale waits for that commit.
_SESSION_WEIGHT = 16
# By owner.
_Sums = defaultdict[str, int]


class Net(NamedTuple):
    kind: AccountKind
    owner_id: str
    currency: str
    amount_micros: int


def net_journal(lines: Iterable[Flow | Line]) -> list[Net]:
    """Every account's net, in an order that is the same for whoever works it out."""
    sums: defaultdict[str, tuple[_Sums, _Sums]] = defaultdict(lambda: (_Sums(int), _Sums(int)))
    code = None
    for line in lines:
        # Sums by one key each are much quicker, and most journals have one currency.
        if line.currency != code:
            wallets, sellers = sums[code := line.currency]
        wallets[line.owner_id] += line.amount_micros
        for seller_id, _, micros in line.parts:
            sellers[seller_id] += micros
    nets = [
        net
        for place, kind in enumerate((AccountKind.WALLET, AccountKind.EARNED))
        for net in sorted(
            Net(kind, owner_id, code, micros)
            for code, both in sums.items()
            for owner_id, micros in both[place].items()
        )
    ]
    # Fees, rounding and rakes are whatever the wallets lost and no seller got.
    revenue: defaultdict[str, int] = defaultdict(int)
    for net in nets:
        revenue[net.currency] -= net.amount_micros
    for currency, micros in sorted(revenue.items()):
        nets.append(Net(AccountKind.REVENUE, "", currency, micros))
    return [net for net in nets if net.amount_micros]


def chunk(nets: Iterable[Net]) -> list[list[Net]]:
    """Cuts the nets so that no posting is too wide, and no clearing entry outgrows int64."""
    chunks: list[list[Net]] = []
    accounts, clearing = MAX_CHUNK_ACCOUNTS, defaultdict[str, int](int)
    for net in nets:
        # A seller's net may repay their debt too, which is a second account.
        width = 2 if net.kind is AccountKind.EARNED else 1
        accounts += width
        clearing[net.currency] += net.amount_micros
        if accounts > MAX_CHUNK_ACCOUNTS or abs(clearing[net.currency]) > INT64_MAX:
            chunks.append([])
            accounts, clearing = width, defaultdict(int, {net.currency: net.amount_micros})
        chunks[-1].append(net)
    return chunks


class Settlement(NamedTuple):
    session: Session
    transaction_ids: list[int]


class Seal(Operation[Settlement]):
    def __init__(self, session: Session) -> None:
        self.session_id = session.id
        self.scope = session.scope

    def declare(self, needs: Needs) -> None:
        needs.locks[Lock.SCOPE].add(self.scope)
        needs[Session].add(self.session_id)

    def apply(self, books: Books) -> Settlement:
        session = books[Session][self.session_id]
        if session.state is SessionState.OPEN:
            session.state = SessionState.SEALED
        return Settlement(session, [])


class PostNets(Seal):
    """Seals the session, posts some of its chunks, and after the last one marks it settled.

    If the journal has grown since the chunks were worked out, it seals and posts nothing. A chunk's
    key derives from the session and its place, so anybody can pick up where another stopped.
    """

    def __init__(
        self, tenant_id: int, session: Session, chunks: Sequence[list[Net]], places: range
    ) -> None:
        super().__init__(session)
        self.movement_count = session.movement_count
        self.memo = Memo(journal_head=session.head_hash)
        self.chunks = {
            ids.tenant_key(tenant_id, Kind.NET, f"{session.id}\n{place}"): chunks[place]
            for place in places
        }
        self.is_last = places.stop == len(chunks)
        self.account_count = sum(map(len, self.chunks.values()))
        self.weight = _SESSION_WEIGHT + self.account_count

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[PostingClaim].update(self.chunks)
        for nets in self.chunks.values():
            needs.without_lots.update([(n.owner_id, n.currency) for n in nets if n.owner_id])

    def apply(self, books: Books) -> Settlement:
        session, _ = super().apply(books)
        # Not by its head, which moves only when the commit ends.
        if session.movement_count != self.movement_count:
            return Settlement(session, [])
        if session.state is not SessionState.SETTLED:
            self._post(books, session)
        posted = [books[PostingClaim].get(key) for key in self.chunks]
        return Settlement(session, [each.id for each in posted if each])

    def _post(self, books: Books, session: Session) -> None:
        for key, nets in self.chunks.items():
            if key not in books[PostingClaim]:
                books.post(
                    Kind.NET,
                    [leg for net in nets for leg in _legs(books, net)],
                    AccountKind.NETTING_CLEARING,
                    # One clearing account for all of the chunks, so that it ends at zero.
                    rest_shard=ids.shard_of(session.id),
                    key=key,
                    session_id=session.id,
                    memo=self.memo,
                )
        if self.is_last:
            session.state, session.settle_time = SessionState.SETTLED, books.now


def _legs(books: Books, net: Net) -> list[Entry]:
    kind, owner_id, currency, micros = net
    if kind is AccountKind.EARNED:
        return earnings.credit(books, owner_id, currency, micros)
    if kind is AccountKind.WALLET:
        return [Entry(kind, owner_id, None, currency, micros)]
    return [Entry(kind, None, books.shard, currency, micros)]
