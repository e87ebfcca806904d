"""The stored things. Hashes and SQL documents rely on the order of their fields.

Amounts are in micros, and times in microseconds since 1970 by the database's clock.
"""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import Annotated

import msgspec
from msgspec import Struct

from ledger_core.model.tables import (
    ByTrigger,
    CommitTime,
    EnumType,
    Hash,
    Integers,
    InUse,
    Key,
    Lines,
    Lock,
    Note,
    Numeric,
    Row,
    Stored,
    Table,
    Time,
)


class AccountKind(StrEnum):
    WALLET = auto()
    HELD = auto()
    EARNED = auto()
    RECEIVABLE = auto()
    ISSUANCE = auto()
    REVENUE = auto()
    SETTLEMENT_ACCRUAL = auto()
    NETTING_CLEARING = auto()
    PAID_OUT = auto()


class Kind(StrEnum):
    """What a line or a transaction is for. The last three never have a line."""

    TOP_UP = auto()
    SALE = auto()
    REFUND = auto()
    HOLD = auto()
    CAPTURE = auto()
    RELEASE = auto()
    TRANSFER = auto()
    CHARGEBACK = auto()
    CHARGEBACK_REVERSAL = auto()
    PAYOUT = auto()
    PAYOUT_REVERSAL = auto()
    NET = auto()
    DRAIN = auto()


class SessionState(StrEnum):
    OPEN = auto()
    SEALED = auto()
    SETTLED = auto()


class SubscriptionState(StrEnum):
    ACTIVE = auto()
    CANCELLED = auto()
    LAPSED = auto()


# An owner's id and a currency.
Wallet = tuple[str, str]
# The first four fields of an accrual.
AccrualKey = tuple[int, int, str, str]
# A seller's id, their basis points, and the micros that this line gives to or takes back from them.
Part = tuple[str, int, int]


class Detail(Struct, frozen=True, omit_defaults=True, gc=False):
    """What only some lines have."""

    metadata: dict[str, str] | None = None
    note: str = ""
    # A top-up's.
    source: str = ""
    # The sellers' shares went straight to earnings, without parking.
    direct: bool = False
    # A hold's rate, which its capture uses.
    fee_basis_points: int = 0
    # When a hold, or the period that a subscription's charge pays for, runs out.
    end_time: int = 0
    period: int = 0
    renewal: int = 0
    # A transfer's first line has the digest of its legs and the metadata; the others count from it.
    fingerprint: str = ""
    leg: int = 0
    # A follow-up: the line that it follows, and its place among that line's follow-ups.
    origin_id: int = 0
    step: int = 0
    # A capture's amount.
    paid_micros: int = 0
    # A release that came by the passing of time.
    expired: bool = False
    # A refund's id, what it asked for (zero for all that is left) and the order's total after it.
    refund_id: str = ""
    asked_micros: int = 0
    refunded_micros: int = 0


NO_DETAIL = Detail()


class Line(Struct, array_like=True, gc=False):
    """One change to one wallet's available balance, in the form that is stored and hashed."""

    kind: Kind
    owner_id: str
    currency: str
    amount_micros: int
    reference_id: str
    scope: str = ""
    token_id: int = 0
    by_game_server: bool = False
    sku: str = ""
    parts: list[Part] = []
    detail: Detail = NO_DETAIL


encode = msgspec.json.Encoder().encode
line_decoder = msgspec.json.Decoder(Line)


class LineRow(Struct, array_like=True, gc=False):
    """A line, with its place in history."""

    id: int
    time: int
    session_id: int | None
    # Its movement's sequence or, with no session, its transaction's id.
    number: int
    body: str

    @property
    def transaction_id(self) -> int | None:
        return None if self.session_id else self.number

    def line(self) -> Line:
        return line_decoder.decode(self.body)


class Claim(Row):
    """The line that holds a caller's id, with the first and the latest line that follow it."""

    table = Table("claimed_lines", ("key",), is_stored=False)

    key: Key
    row: LineRow
    follow_ups: list[LineRow]


class NewClaim(Row):
    table = Table("claims", has_tenant=False)

    key: Key
    line_id: int


class NewFollowUp(Row):
    table = Table("follow_ups")

    origin_id: int
    step: int
    line_id: int


class Segment(Row):
    """A run of lines that one commit wrote. In a session it is a link of the chain."""

    table = Table("segments")

    first_line_id: int
    time: CommitTime
    session_id: int | None
    first_number: int
    item_count: int
    scope: str
    token_id: int
    hash: Hash | None = None
    bodies: Lines = msgspec.field(default_factory=list)

    def rows(self) -> Iterator[LineRow]:
        for place, body in enumerate(self.bodies):
            number = self.first_number + min(place, self.item_count - 1)
            yield LineRow(self.first_line_id + place, self.time, self.session_id, number, body)


class Tally(Row):
    """The sum of the lines of one wallet that one commit recorded in one session, or posted."""

    table = Table("tallies")

    first_line_id: int
    last_line_id: int
    amount_micros: Numeric
    session_id: int | None
    owner_id: str
    currency: str
    time: CommitTime


class Entry(Struct, array_like=True, gc=False):
    """One leg. An owner's account has no shard, and the platform's has no owner."""

    kind: AccountKind
    owner_id: str | None
    shard: int | None
    currency: str
    amount_micros: int
    mature_time: int | None = None


class Memo(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a transaction stores that neither its entries nor its lines say."""

    # A payout's or its reversal's.
    payout_id: str = ""
    token_id: int = 0
    note: str = ""
    # A net's.
    journal_head: str = ""
    # A drain's: the transactions whose parked shares it credits.
    accrual_ids: list[int] | None = None


class Header(Struct, array_like=True, gc=False):
    id: int
    time: int
    kind: Kind
    key: str | None
    session_id: int | None
    origin_id: int | None
    first_line_id: int | None
    line_count: int
    entries: list[Entry]


class Transaction(Struct, array_like=True, gc=False):
    """A link of a shard's chain, with all that its hash covers. Hashes are in hex."""

    header: Header
    memo_text: str
    line_bodies: list[str]
    previous_hash: str
    hash: str

    def memo(self) -> Memo:
        return msgspec.json.decode(self.memo_text or "{}", type=Memo)


class NewTransaction(Row):
    table = Table("transactions")

    id: int
    time: CommitTime
    kind: Annotated[Kind, EnumType("posting_kind")]
    key: Key | None
    session_id: int | None
    origin_id: int | None
    first_line_id: int | None
    line_count: int
    leg_count: int
    memo: str
    hash: Hash


class NewEntry(Row):
    table = Table("entries")

    transaction_id: int
    leg: int
    # Only earnings and debt have one.
    time: Time | None
    kind: Annotated[AccountKind, EnumType("account_kind")]
    owner_id: str | None
    shard: int | None
    currency: str
    amount_micros: int
    mature_time: Time | None


class PostingClaim(Row):
    """A posting that holds a key itself, as a payout or a net does, and its first leg."""

    table = Table("claimed_postings", ("key",), is_stored=False)

    key: Key
    id: int
    line_count: int
    owner_id: str | None
    currency: str
    amount_micros: int


class ShardHead(Struct, array_like=True, gc=False):
    id: int
    last_transaction_id: int
    last_line_id: int
    last_session_id: int
    time: int
    hash: str


class Scope(Row):
    table = Table("scopes", ("scope",), (Lock.SCOPE, "scope"))

    scope: str


class Owner(Row):
    """A commit has the row of each frozen owner that it locks, whether it asked for it or not."""

    table = Table("owners", ("owner_id",), (Lock.OWNER, "owner_id"))

    owner_id: str
    frozen: bool = False
    note: Note = ""


class Session(Row):
    table = Table("sessions", ("id",), (Lock.SCOPE, "scope"))

    id: int
    scope: str
    epoch: int
    state: Annotated[SessionState, EnumType("session_state")]
    movement_count: int
    byte_count: int
    head_hash: Hash
    # The recorded sales' total by currency.
    sales: Annotated[dict[str, int], Stored.JSON]
    open_time: Time
    settle_time: Time | None


class Balance(Row):
    table = Table("balances", ("owner_id", "currency"), (Lock.OWNER, "owner_id"))

    owner_id: str
    currency: str
    available: ByTrigger = 0
    held: ByTrigger = 0
    earned: ByTrigger = 0
    debt: ByTrigger = 0
    in_use: InUse = False


class SellerSums(Row):
    table = Table(
        "seller_sums", ("owner_id", "currency"), (Lock.OWNER, "owner_id"), is_stored=False
    )

    owner_id: str
    currency: str
    # Credited, and not payable yet.
    waiting: int
    parked: int


class Maturity(Row):
    """When a share stops waiting, by what credited it: a transaction, or a session."""

    table = Table("maturities", ("source_id", "seller_id", "currency"), is_stored=False)

    source_id: int
    seller_id: str
    currency: str
    mature_time: Time


class Allowance(Row):
    table = Table("allowances", ("scope", "owner_id", "currency"), (Lock.SCOPE, "scope"))

    scope: str
    owner_id: str
    currency: str
    grant_id: str
    cap_micros: int
    used_micros: int
    expire_time: Time
    allow_transfers: bool


class DeadGrant(Row):
    """A grant that was replaced or revoked. An empty currency stands for all of them."""

    table = Table(
        "dead_grants", ("scope", "owner_id", "grant_id", "currency"), (Lock.SCOPE, "scope")
    )

    scope: str
    owner_id: str
    grant_id: str
    currency: str


class Accrual(Row):
    """The shares that one commit parked for a seller, from the sales in one block of ids."""

    table = Table("accruals", ("block", "time", "seller_id", "currency"), (Lock.OWNER, "seller_id"))

    block: int
    time: Time
    seller_id: str
    currency: str
    transaction_ids: Integers
    # Less what refunds took back while they were parked.
    amounts: Integers
    drain_id: int | None = None

    def key(self) -> AccrualKey:
        return self.block, self.time, self.seller_id, self.currency


class OpenHold(Row):
    """A hold that has not ended, queued for its expiry."""

    table = Table("holds", ("line_id",))

    line_id: int
    expire_time: Time


class Subscription(Row):
    """`key` and `line_id` are those of the first charge, which holds the terms."""

    table = Table("subscriptions", ("key",))

    key: Key
    line_id: int
    state: Annotated[SubscriptionState, EnumType("subscription_state")]
    renewal_count: int
    paid_until_time: Time
