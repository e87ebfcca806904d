"""What the ledger answers, in Python's own types. The protos document each field.

A field has its name in the proto, less `_micros`: `decoding` fills these classes by that rule.
"""

from datetime import datetime, timedelta
from decimal import Decimal
from enum import auto
from typing import Any

from fleetledger.catalogue import ItemChange
from fleetledger.inputs import OrderKey, Price
from fleetledger.records import OpenEnum, Record


class OrderState(OpenEnum):
    UNSPECIFIED = auto()
    HELD = auto()
    PAID = auto()
    RELEASED = auto()
    EXPIRED = auto()
    REFUNDED = auto()


class SessionState(OpenEnum):
    UNSPECIFIED = auto()
    OPEN = auto()
    SEALED = auto()
    SETTLED = auto()


class Role(OpenEnum):
    UNSPECIFIED = auto()
    GAME_SERVER = auto()
    BACKEND = auto()
    READER = auto()
    SUPPORT = auto()


class LineKind(OpenEnum):
    UNSPECIFIED = auto()
    TOP_UP = auto()
    SALE = auto()
    REFUND = auto()
    HOLD = auto()
    CAPTURE = auto()
    RELEASE = auto()
    TRANSFER = auto()
    CHARGEBACK = auto()
    PAYOUT = auto()
    CHARGEBACK_REVERSAL = auto()
    TRANSFER_REVERSAL = auto()
    EXPIRY = auto()
    LAPSE = auto()


class AccountKind(OpenEnum):
    UNSPECIFIED = auto()
    WALLET = auto()
    HELD = auto()
    EARNED = auto()
    RECEIVABLE = auto()
    ISSUANCE = auto()
    REVENUE = auto()
    SETTLEMENT_ACCRUAL = auto()
    NETTING_CLEARING = auto()
    PAID_OUT = auto()
    EXPIRED = auto()


class SubscriptionState(OpenEnum):
    UNSPECIFIED = auto()
    ACTIVE = auto()
    CANCELLED = auto()
    LAPSED = auto()


class EarningsKind(OpenEnum):
    UNSPECIFIED = auto()
    PARKED = auto()
    DRAINED = auto()
    SETTLED = auto()
    DIRECT = auto()
    REFUND = auto()
    PAYOUT = auto()
    PAYOUT_REVERSAL = auto()


class PayoutDestination(OpenEnum):
    UNSPECIFIED = auto()
    EXTERNAL = auto()
    WALLET = auto()


class PayoutState(OpenEnum):
    UNSPECIFIED = auto()
    PAID = auto()
    REVERSED = auto()


class Confirmation(Record, frozen=True):
    replayed: bool
    transaction_id: str
    session_id: str
    sequence: int
    available: Decimal
    order_state: OrderState

    @property
    def paid(self) -> bool:
        """Whether to hand over the goods: a replayed order may have been refunded since."""
        return self.order_state is OrderState.PAID

    def to_dict(self) -> dict[str, Any]:
        return {**super().to_dict(), "paid": self.paid}


class Refund(Confirmation, frozen=True):
    refunded: Decimal


class Payout(Confirmation, frozen=True):
    state: PayoutState

    @property
    def paid(self) -> bool:
        """Whether to send the real money: a replayed payout may have been reversed since."""
        if self.state is PayoutState.UNSPECIFIED:  # An older server, which does not say.
            return not self.replayed
        return self.state is PayoutState.PAID


class PayoutRecord(Record, frozen=True):
    payout_id: str
    owner_id: str
    currency: str
    amount: Decimal
    state: PayoutState
    time: datetime
    transaction_id: str


class Session(Record, frozen=True):
    session_id: str
    scope: str
    epoch: int
    state: SessionState
    movement_count: int
    head_hash: bytes
    transaction_ids: list[str]
    open_time: datetime
    settle_time: datetime | None


class Balance(Record, frozen=True):
    owner_id: str
    currency: str
    available: Decimal
    unsettled: Decimal
    held: Decimal
    earned: Decimal
    parked: Decimal
    debt: Decimal
    payable: Decimal
    frozen: bool
    paid: Decimal
    spendable: Decimal


class Share(Record, frozen=True):
    seller_id: str
    basis_points: int


class Order(Record, frozen=True):
    order_id: str
    buyer_id: str
    currency: str
    amount: Decimal
    shares: list[Share]
    sku: str
    metadata: dict[str, str]
    scope: str
    state: OrderState
    paid: Decimal
    platform: Decimal
    seller: list[Decimal]
    refunded: Decimal
    session_id: str
    transaction_ids: list[str]
    create_time: datetime
    expire_time: datetime | None
    renewal: int
    quantity: int
    """Zero unless it is a sale of an offer."""
    recipient_id: str
    fee_basis_points: int | None
    """Set if the sale gave a fee of its own."""

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.buyer_id, self.order_id, self.renewal)


class Currency(Record, frozen=True):
    code: str
    step: Decimal
    fee_basis_points: int
    earnings_wait: timedelta
    paid_first: bool = False


class Settings(Record, frozen=True):
    accrual_split: bool
    drain_interval: timedelta
    session_max_age: timedelta
    session_max_movements: int
    refund_window: timedelta
    backlog_advisory_age: timedelta
    co_write: bool


class NewToken(Record, frozen=True):
    token_id: str
    token: str
    expire_time: datetime | None

    def __repr__(self) -> str:
        # Results end up in logs, and the secret must not.
        return f"NewToken(token_id={self.token_id!r}, expire_time={self.expire_time!r})"


class Token(Record, frozen=True):
    token_id: str
    role: Role
    scope: str
    label: str
    create_time: datetime
    expire_time: datetime | None
    revoke_time: datetime | None
    stored_bytes_per_hour: int | None
    daily_limit: dict[str, Decimal]
    creator_token_id: str
    creator: str
    last_use_time: datetime | None


class Action(Record, frozen=True):
    time: datetime
    token_id: str
    actor: str
    method: str
    owner_id: str
    summary: str


class AllowanceUse(Record, frozen=True):
    grant_id: str
    scope: str
    owner_id: str
    currency: str
    cap: Decimal
    allow_transfers: bool
    used: Decimal
    expire_time: datetime
    offers_only: bool
    allow_consume: bool
    platform: str


class Drain(Record, frozen=True):
    posting_count: int
    failed_seller_ids: list[str]


class LotMove(Record, frozen=True):
    top_up_id: str
    paid: bool
    amount: Decimal
    held: Decimal
    value: Price | None


class Line(Record, frozen=True):
    line_id: str
    kind: LineKind
    owner_id: str
    currency: str
    amount: Decimal
    reference_id: str
    renewal: int
    sku: str
    scope: str
    token_id: str
    time: datetime
    metadata: dict[str, str]
    source: str
    note: str
    transaction_id: str
    session_id: str
    order_state: OrderState
    order_paid: Decimal
    shares: list[Share]
    refund_id: str
    quantity: int
    recipient_id: str
    items: list[ItemChange]
    paid_until_time: datetime | None
    chargeback_id: str
    price: Price | None
    bonus: Decimal
    expire_time: datetime | None
    platform: str
    lots: list[LotMove]
    repaid: list[LotMove]
    unlisted_move_count: int
    balance: Decimal | None


class EventPage(Record, frozen=True):
    lines: list[Line]
    cursor: str


class EarningsLine(Record, frozen=True):
    kind: EarningsKind
    amount: Decimal
    order: OrderKey | None
    sku: str
    payout_id: str
    time: datetime
    transaction_id: str
    session_id: str


class Entry(Record, frozen=True):
    kind: AccountKind
    owner_id: str
    currency: str
    amount: Decimal


class Transaction(Record, frozen=True):
    transaction_id: str
    entries: list[Entry]
    shard: int
    sequence: int
    previous_hash: bytes
    hash: bytes
    session_id: str
    journal_head_hash: bytes
    time: datetime


class Subscription(Record, frozen=True):
    state: SubscriptionState
    renewal_count: int
    paid_until_time: datetime | None
    retry_time: datetime | None


class Lot(Record, frozen=True):
    top_up_id: str
    amount: Decimal
    value: Price | None
    expire_time: datetime | None
    platform: str


class Outstanding(Record, frozen=True):
    source: str
    price_currency: str
    paid: Decimal
    value: Decimal


class Total(Record, frozen=True):
    kind: AccountKind
    amount: Decimal


class TrialBalance(Record, frozen=True):
    totals: list[Total]
    unsettled_wallet: Decimal


class Backlog(Record, frozen=True):
    count: int
    oldest_age: timedelta
    amount: dict[str, Decimal]


class Capacity(Record, frozen=True):
    accruals: Backlog
    sessions: Backlog
    advisories: list[str]
