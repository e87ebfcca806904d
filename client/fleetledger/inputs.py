"""What callers describe to the ledger, and how each is written into a request."""

from collections.abc import Iterable, Mapping, Sequence
from datetime import datetime, timedelta
from functools import cache
from types import NoneType
from typing import Any, get_args, get_type_hints

from fleetledger.amounts import Amount, to_micros
from fleetledger.records import Record
from fleetledger.v1 import backend_pb2, store_pb2, types_pb2


def located(place: str, error: Exception) -> Exception:
    """The same kind of error, saying which of several values it is about."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")


def each_to_proto(name: str, records: Iterable[Any]) -> list[Any]:
    messages = []
    for index, record in enumerate(records):
        try:
            if not hasattr(record, "to_proto"):
                raise TypeError(f"{record!r} is not one of the SDK's records")
            messages.append(record.to_proto())
        except (TypeError, ValueError) as error:
            raise located(f"{name}[{index}]", error) from None
    return messages


def refuse_none(record: Record) -> None:
    """Protobuf sends None as an absent field, which often means "no limit" or "everywhere"."""
    record_class: type = type(record)
    for name in _never_none(record_class):
        if getattr(record, name) is None:
            raise TypeError(f"{name} is None; give a value")


@cache
def _never_none(record_class: type) -> list[str]:
    hints = get_type_hints(record_class)
    return [name for name, hint in hints.items() if NoneType not in get_args(hint)]


def aware(time: datetime | None) -> datetime | None:
    # Protobuf would take local time for UTC, and shift the moment without a word.
    if time is not None and time.utcoffset() is None:
        raise ValueError("a time needs a time zone, as in datetime.now(UTC)")
    return time


def write_shares(shares: Mapping[str, int], message: types_pb2.Sale | store_pb2.Offer) -> None:
    for seller_id, basis_points in shares.items():
        try:
            share = message.shares.add()
            share.seller_id = seller_id
            share.basis_points = basis_points
        except (TypeError, ValueError) as error:
            raise located(f"shares[{seller_id!r}]", error) from None


class Price(Record, frozen=True):
    """Real money, such as `Price("USD", "9.99")`. In a result, the amount is a Decimal."""

    currency: str
    amount: Amount

    def to_proto(self) -> types_pb2.Price:
        return types_pb2.Price(currency=self.currency, amount_micros=to_micros(self.amount))


class OrderKey(Record, frozen=True):
    buyer_id: str
    order_id: str
    renewal: int = 0

    def to_proto(self) -> types_pb2.OrderKey:
        if self.renewal is None:  # Protobuf would send 0, which is another charge.
            raise TypeError("renewal is None; leave it out to mean the first charge")
        return types_pb2.OrderKey(
            buyer_id=self.buyer_id, order_id=self.order_id, renewal=self.renewal
        )


class Sale(Record, frozen=True):
    """A purchase. Derive `order_id` from the event itself, so that a repeat is only a replay."""

    order_id: str
    buyer_id: str
    currency: str
    amount: Amount
    shares: Mapping[str, int] | tuple[()] = ()
    """Basis points by seller, adding up to 10,000. Without shares, all is platform revenue."""
    sku: str = ""
    metadata: Mapping[str, str] | None = None
    quantity: int = 1
    """How many of an offer. The amount is for all of them, as `Offer.sale` works it out."""
    recipient_id: str = ""
    """Who gets an offer's items, if they are a gift."""
    fee_basis_points: int | None = None
    """Replaces the currency's or the offer's fee. Only a backend may set it, or `platform`."""
    platform: str = ""

    @property
    def key(self) -> OrderKey:
        return OrderKey(self.buyer_id, self.order_id)

    def write_to(self, message: types_pb2.Sale) -> None:
        if self.shares is None:
            raise TypeError("shares is None; leave it out, or give {}, if all is platform revenue")
        message.order_id = self.order_id
        message.buyer_id = self.buyer_id
        message.currency = self.currency
        message.amount_micros = to_micros(self.amount)
        message.sku = self.sku
        if self.shares:
            write_shares(self.shares, message)
        # Compared with the defaults, and not tested for truth, so that None is refused.
        if self.quantity != 1 or self.recipient_id != "" or self.platform != "":
            refuse_none(self)
            if self.quantity == 0:  # The server would read it as unset, which is 1.
                raise ValueError("quantity is 0; it is at least 1")
            message.quantity = 0 if self.quantity == 1 else self.quantity
            message.recipient_id = self.recipient_id
            message.platform = self.platform
        if self.fee_basis_points is not None:
            message.fee_basis_points = self.fee_basis_points
        if self.metadata:
            message.metadata.update(self.metadata)


class Leg(Record, frozen=True):
    """A negative amount debits. An empty owner is the platform's revenue."""

    owner_id: str
    currency: str
    amount: Amount

    def write_to(self, message: types_pb2.Leg) -> None:
        if self.owner_id is None:
            raise TypeError('owner_id is None; the platform\'s revenue is ""')
        message.owner_id = self.owner_id
        message.currency = self.currency
        message.amount_micros = to_micros(self.amount)


class Transfer(Record, frozen=True):
    """Money moving between wallets. The legs net to zero in each currency."""

    transfer_id: str
    legs: Sequence[Leg]
    metadata: Mapping[str, str] | None = None

    def write_to(self, message: types_pb2.Transfer) -> None:
        message.transfer_id = self.transfer_id
        for index, leg in enumerate(self.legs):
            try:
                leg.write_to(message.legs.add())
            except (TypeError, ValueError) as error:
                raise located(f"legs[{index}]", error) from None
        if self.metadata:
            message.metadata.update(self.metadata)


class Allowance(Record, frozen=True):
    """A cap on what one scope's game server may debit from one wallet."""

    grant_id: str
    scope: str
    owner_id: str
    currency: str
    cap: Amount
    ttl: timedelta | None = None
    allow_transfers: bool = False
    offers_only: bool = False
    """Leaves the game server no price and no seller to choose."""
    allow_consume: bool = False
    platform: str = ""

    def to_proto(self) -> backend_pb2.Allowance:
        refuse_none(self)
        return backend_pb2.Allowance(
            grant_id=self.grant_id,
            scope=self.scope,
            owner_id=self.owner_id,
            currency=self.currency,
            cap_micros=to_micros(self.cap),
            ttl=self.ttl,
            allow_transfers=self.allow_transfers,
            offers_only=self.offers_only,
            allow_consume=self.allow_consume,
            platform=self.platform,
        )
