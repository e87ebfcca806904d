"""What callers describe to the ledger, and how each is written into a request."""

from collections.abc import Mapping, Sequence
from datetime import timedelta

from fleetledger.amounts import Amount, to_micros
from fleetledger.records import Record
from fleetledger.v1 import backend_pb2, types_pb2


def located(place: str, error: Exception) -> Exception:
    """The same kind of error, saying which of several values it is about."""
    return (TypeError if isinstance(error, TypeError) else ValueError)(f"{place}: {error}")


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
            for seller_id, basis_points in self.shares.items():
                try:
                    share = message.shares.add()
                    share.seller_id = seller_id
                    share.basis_points = basis_points
                except (TypeError, ValueError) as error:
                    raise located(f"shares[{seller_id!r}]", error) from None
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

    def to_proto(self) -> backend_pb2.Allowance:
        return backend_pb2.Allowance(
            grant_id=self.grant_id,
            scope=self.scope,
            owner_id=self.owner_id,
            currency=self.currency,
            cap_micros=to_micros(self.cap),
            ttl=self.ttl,
            allow_transfers=self.allow_transfers,
        )
