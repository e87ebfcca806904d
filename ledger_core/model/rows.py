"""The rows that commits change. Amounts are in micros, and times in microseconds since 1970."""

from enum import IntEnum, StrEnum, auto
from typing import Annotated

import msgspec
from msgspec import Struct

from ledger_core.model.tables import (
    ByTrigger,
    EnumType,
    Hash,
    Integers,
    InUse,
    Key,
    Lock,
    Note,
    Row,
    Stored,
    Table,
    Time,
)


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


class Scope(Row):
    table = Table("scopes", ("scope",), (Lock.SCOPE, "scope"))

    scope: str


class Owner(Row):
    """A commit has the row of each frozen owner that it locks, whether it asked for it or not."""

    table = Table("owners", ("owner_id",), (Lock.OWNER, "owner_id"))

    owner_id: str
    frozen: bool = False
    note: Note = ""


class Erasure(Row):
    """The owner's free text up to and with this time is erased, or is about to be."""

    table = Table("erasures", ("owner_id",), (Lock.OWNER, "owner_id"))

    owner_id: str
    time: Time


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


class Period(IntEnum):
    DAY = 1
    WEEK = 2
    MONTH = 3


class SpendingLimit(Struct, gc=False):
    cap_micros: int
    period: Period
    time_zone: str
    # In the period that ends at `end_time`.
    used_micros: int
    end_time: int


class Balance(Row):
    table = Table("balances", ("owner_id", "currency"), (Lock.OWNER, "owner_id"))

    owner_id: str
    currency: str
    available: ByTrigger = 0
    held: ByTrigger = 0
    earned: ByTrigger = 0
    debt: ByTrigger = 0
    # How much of `available` is in lots, by their queue. The rest is plain money.
    lot_totals: Annotated[dict[str, int], Stored.JSON] = msgspec.field(default_factory=dict)
    spending_limit: Annotated[SpendingLimit | None, Stored.JSON] = None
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
    offers_only: bool = False
    allow_consume: bool = False
    platform: str = ""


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
    # Empty if schema version 1 wrote it.
    owner_id: str


class Subscription(Row):
    """`key` and `line_id` are those of the first charge, which holds the terms."""

    table = Table("subscriptions", ("key",))

    key: Key
    line_id: int
    state: Annotated[SubscriptionState, EnumType("subscription_state")]
    renewal_count: int
    # When to bill it next.
    due_time: Time
    # While a renewal is being tried again, the end of the time that was paid for.
    unpaid_since: Time | None = None

    @property
    def paid_until_time(self) -> int:
        return self.unpaid_since or self.due_time

    @property
    def retry_time(self) -> int | None:
        is_retrying = self.unpaid_since and self.state is SubscriptionState.ACTIVE
        return self.due_time if is_retrying else None
