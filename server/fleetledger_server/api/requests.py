"""Turns the parts of requests into the ledger's own types."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any

from google.protobuf.message import Message
from google.protobuf.timestamp_pb2 import Timestamp

from fleetledger.v1 import backend_pb2, types_pb2
from ledger_core.limits import (
    END_OF_TIME,
    MAX_BATCH_ITEMS,
    MAX_LEGS,
    MAX_METADATA_PAIRS,
    MAX_SHARES,
    SECOND,
)
from ledger_core.model import ids
from ledger_core.model.checks import check_id, invalid
from ledger_core.rules.access import Grant
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.sales import Sale, SaleTerms
from ledger_core.rules.transfers import Leg, Transfer

_NANOS = 1_000_000_000
# The first second of the year 1, as protobuf bounds a timestamp.
_EARLIEST_SECONDS = -62_135_596_800
# A request can hold millions of empty items. One past the limit is enough for the rules to refuse.
_TOO_MANY_SHARES = MAX_SHARES + 1
_TOO_MANY_LEGS = MAX_LEGS + 1
_TOO_MANY_PAIRS = MAX_METADATA_PAIRS + 1


def sale(message: types_pb2.Sale) -> Sale:
    return Sale(message.order_id, message.buyer_id, message.amount_micros, sale_terms(message))


def sale_terms(message: types_pb2.Sale) -> SaleTerms:
    return SaleTerms(
        message.currency,
        tuple([(each.seller_id, each.basis_points) for each in message.shares[:_TOO_MANY_SHARES]]),
        message.sku,
        metadata(message.metadata) or None,
        message.quantity or 1,
        message.recipient_id,
        optional(message, "fee_basis_points"),
        message.platform,
    )


def transfer(message: types_pb2.Transfer) -> Transfer:
    asked = message.legs[:_TOO_MANY_LEGS]
    legs = [Leg(optional(leg, "owner_id"), leg.currency, leg.amount_micros) for leg in asked]
    return Transfer(message.transfer_id, legs, metadata(message.metadata))


def allowances(messages: Sequence[backend_pb2.Allowance]) -> list[Grant]:
    return [
        Grant(
            asked.grant_id,
            asked.scope,
            asked.owner_id,
            asked.currency,
            asked.cap_micros,
            duration(asked, "ttl"),
            asked.allow_transfers,
            asked.offers_only,
            asked.allow_consume,
            asked.platform,
        )
        for asked in messages[: MAX_BATCH_ITEMS + 1]
    ]


def metadata(pairs: Mapping[str, str]) -> dict[str, str]:
    return {name: pairs[name] for name in islice(pairs, _TOO_MANY_PAIRS)}


def order_key(message: types_pb2.OrderKey) -> OrderKey:
    return OrderKey(message.buyer_id, message.order_id, message.renewal)


def minted_id(field: str, text: str) -> int:
    check_id(field, text)
    return ids.parse(text)


def optional(message: Message, field: str) -> Any:
    return getattr(message, field) if message.HasField(field) else None


def duration(message: Message, field: str) -> int | None:
    """In microseconds, rounded so that nothing slips inside a limit.

    A malformed or negative one reads as -1, which the rules refuse in its turn among the reasons.
    """
    if (value := optional(message, field)) is None:
        return None
    if value.seconds < 0 or not 0 <= value.nanos < _NANOS:
        return -1
    fraction: int = min(-(-value.nanos // 1_000), SECOND - 1)
    return int(value.seconds) * SECOND + fraction


def time(message: Message, field: str) -> int | None:
    value = optional(message, field)
    return None if value is None else timestamp(field, value)


def timestamp(field: str, value: Timestamp) -> int:
    """In microseconds, rounded up, which keeps "before" and "from" exact for stored times."""
    if not (
        0 <= value.nanos < _NANOS and _EARLIEST_SECONDS <= value.seconds <= END_OF_TIME // SECOND
    ):
        raise invalid(field, "is not a valid timestamp")
    return min(max(0, int(value.seconds * SECOND - (-value.nanos // 1_000))), END_OF_TIME)


def present(message: Message) -> dict[str, Any]:
    """The fields that are set, with durations in microseconds."""
    return {
        field.name: duration(message, field.name) if field.message_type else value
        for field, value in message.ListFields()
    }
