"""The results of the look-ups. As in `results`, the protos document each field."""

from datetime import datetime
from decimal import Decimal

from fleetledger.inputs import OrderKey
from fleetledger.records import Record
from fleetledger.results import EarningsKind, SubscriptionState, Token


class TenantToken(Record, frozen=True):
    token: Token
    tenant: str


class SubscriptionRecord(Record, frozen=True):
    order: OrderKey
    sku: str
    currency: str
    amount: Decimal
    state: SubscriptionState
    renewal_count: int
    paid_until_time: datetime
    retry_time: datetime | None


class SharePayment(Record, frozen=True):
    seller_id: str
    kind: EarningsKind
    amount: Decimal
    transaction_id: str


class Supply(Record, frozen=True):
    time: datetime
    issued: Decimal
    spent: Decimal
    expired: Decimal
    outstanding: Decimal
