"""The stored things. Hashes and SQL documents rely on the order of their fields.

Amounts are in micros, and times in microseconds since 1970 by the database's clock.
"""

from collections.abc import Iterator
from enum import StrEnum, auto

import msgspec
from msgspec import Struct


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


_encoder = msgspec.json.Encoder()
encode, encode_lines = _encoder.encode, _encoder.encode_lines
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


class Segment(Struct, array_like=True, gc=False):
    """A run of lines that one commit wrote. In a session it is a link of the chain."""

    first_line_id: int
    time: int
    session_id: int | None
    first_number: int
    item_count: int
    scope: str
    token_id: int
    hash: str | None = None
    bodies: list[str] = []

    def rows(self) -> Iterator[LineRow]:
        for place, body in enumerate(self.bodies):
            number = self.first_number + min(place, self.item_count - 1)
            yield LineRow(self.first_line_id + place, self.time, self.session_id, number, body)


class Tally(Struct, array_like=True, gc=False):
    """The sum of a wallet's lines in a run that one commit recorded in one session, or posted."""

    first_line_id: int
    last_line_id: int
    amount_micros: int
    session_id: int | None
    owner_id: str
    currency: str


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


class Session(Struct, array_like=True, gc=False):
    id: int
    scope: str
    epoch: int
    state: SessionState
    movement_count: int
    byte_count: int
    head_hash: str
    sales: dict[str, int]
    open_time: int
    settle_time: int | None


class ShardHead(Struct, array_like=True, gc=False):
    id: int
    last_transaction_id: int
    last_line_id: int
    last_session_id: int
    time: int
    hash: str


class Balance(Struct, array_like=True, gc=False):
    owner_id: str
    currency: str
    available: int = 0
    held: int = 0
    earned: int = 0
    debt: int = 0


class Allowance(Struct, array_like=True, gc=False):
    scope: str
    owner_id: str
    currency: str
    grant_id: str
    cap_micros: int
    used_micros: int
    expire_time: int
    allow_transfers: bool


class Accrual(Struct, array_like=True, gc=False):
    """The shares that one commit parked for a seller, from the sales in one block of ids."""

    block: int
    time: int
    seller_id: str
    currency: str
    transaction_ids: list[int]
    # Less what refunds took back while they were parked.
    amounts: list[int]
    drain_id: int | None = None

    def key(self) -> AccrualKey:
        return self.block, self.time, self.seller_id, self.currency


class Subscription(Struct, array_like=True, gc=False):
    key: str
    line_id: int
    state: SubscriptionState
    renewal_count: int
    paid_until_time: int
