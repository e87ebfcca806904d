"""The store's records: items, the offers that grant them, and what owners have."""

from collections.abc import Mapping, Sequence
from datetime import datetime, timedelta
from decimal import Decimal
from enum import auto

from fleetledger.amounts import Amount, from_micros, to_micros
from fleetledger.inputs import OrderKey, Sale, aware, each_to_proto, refuse_none, write_shares
from fleetledger.records import OpenEnum, Record
from fleetledger.v1 import store_pb2


class ItemKind(OpenEnum):
    UNSPECIFIED = auto()
    DURABLE = auto()
    CONSUMABLE = auto()
    TIMED = auto()


class Item(Record, frozen=True):
    """Something that can be owned: once, by count, or until a time."""

    item_id: str
    kind: ItemKind

    def to_proto(self) -> store_pb2.Item:
        refuse_none(self)
        return store_pb2.Item(item_id=self.item_id, kind=f"ITEM_KIND_{ItemKind(self.kind).name}")


class Grant(Record, frozen=True):
    """A durable item, a `count` of a consumable, or a `duration` of a timed item."""

    item_id: str
    count: int = 0
    duration: timedelta | None = None

    def to_proto(self) -> store_pb2.Grant:
        refuse_none(self)
        return store_pb2.Grant(item_id=self.item_id, count=self.count, duration=self.duration)


class Offer(Record, frozen=True):
    """What a sku costs, what it grants and who is paid. store.proto documents each field."""

    sku: str
    currency: str
    price: Amount
    grants: Sequence[Grant] = ()
    shares: Mapping[str, int] | tuple[()] = ()
    fee_basis_points: int | None = None
    start_time: datetime | None = None
    end_time: datetime | None = None
    stock: int | None = None
    per_buyer_limit: int = 0
    scope_prefix: str = ""
    paid_only: bool = False
    withdrawn: bool = False

    def sale(
        self,
        order_id: str,
        buyer_id: str,
        *,
        quantity: int = 1,
        recipient_id: str = "",
        platform: str = "",
        metadata: Mapping[str, str] | None = None,
    ) -> Sale:
        """A purchase at this price, for `record`, `charge`, `hold` or `subscribe`."""
        if not isinstance(quantity, int):
            raise TypeError(f"quantity is {quantity!r}; give a whole number, or leave it out")
        return Sale(
            order_id,
            buyer_id,
            self.currency,
            from_micros(to_micros(self.price) * quantity),
            sku=self.sku,
            metadata=metadata,
            quantity=quantity,
            recipient_id=recipient_id,
            platform=platform,
        )

    def to_proto(self) -> store_pb2.Offer:
        refuse_none(self)
        offer = store_pb2.Offer(
            sku=self.sku,
            currency=self.currency,
            price_micros=to_micros(self.price),
            grants=each_to_proto("grants", self.grants),
            fee_basis_points=self.fee_basis_points,
            start_time=aware(self.start_time),
            end_time=aware(self.end_time),
            stock=self.stock,
            per_buyer_limit=self.per_buyer_limit,
            scope_prefix=self.scope_prefix,
            paid_only=self.paid_only,
            withdrawn=self.withdrawn,
        )
        if self.shares:
            write_shares(self.shares, offer)
        return offer


class ListedOffer(Offer, frozen=True):
    """An offer as the catalogue has it now. `put_catalogue` takes it back, after `replace`."""

    price: Decimal
    grants: list[Grant] = []  # noqa: RUF012 (msgspec copies an empty default)
    shares: dict[str, int] = {}  # noqa: RUF012
    stock_left: int | None = None


class Entitlement(Record, frozen=True):
    owner_id: str
    item_id: str
    kind: ItemKind
    count: int
    expire_time: datetime | None


class Consumption(Record, frozen=True):
    replayed: bool
    count: int
    """How many the owner has now."""


class ItemsChanged(Record, frozen=True):
    replayed: bool


class ItemChange(Record, frozen=True):
    """`count` and `duration` are negative for what was taken."""

    item_id: str
    kind: ItemKind
    count: int
    count_after: int
    duration: timedelta | None
    expire_time: datetime | None


class ItemEventKind(OpenEnum):
    UNSPECIFIED = auto()
    SALE = auto()
    REFUND = auto()
    GRANT = auto()
    TAKE = auto()
    CONSUME = auto()


class ItemEvent(Record, frozen=True):
    kind: ItemEventKind
    items: list[ItemChange]
    reference_id: str
    order: OrderKey | None
    sku: str
    scope: str
    token_id: str
    note: str
    time: datetime
    transaction_id: str
    session_id: str


class Period(OpenEnum):
    UNSPECIFIED = auto()
    DAY = auto()
    WEEK = auto()
    MONTH = auto()


class SpendingLimitUse(Record, frozen=True):
    cap: Decimal
    period: Period
    time_zone: str
    used: Decimal
    period_end_time: datetime
