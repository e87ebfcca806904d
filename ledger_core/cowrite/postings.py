"""What a caller can co-write. Making one never fails: it is checked when it is posted."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from datetime import datetime
from types import EllipsisType
from typing import NamedTuple

from ledger_core.cowrite.outcomes import Skip, SkipReason
from ledger_core.importing.amounts import Amount, nearest_micros
from ledger_core.limits import MAX_QUANTITY
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_range
from ledger_core.model.lines import Line
from ledger_core.model.times import from_datetime
from ledger_core.rules import purchases, refunds, sales, top_ups, transfers
from ledger_core.rules.orders import OrderKey

Rule = top_ups.TopUp | purchases.Charges | transfers.PostTransfer | refunds.Refund


class Posting(ABC):
    """One movement of the old ledger's. Amounts are in units, and are rounded to micros."""

    @property
    @abstractmethod
    def reference_id(self) -> str:
        """The id by which logs and reconciliation know it."""

    @abstractmethod
    def rule(self, caller: Caller) -> Rule:
        """The operation that the server would run for it."""

    @abstractmethod
    def made(self, line: Line, caller: Caller) -> bool:
        """Whether the line that holds its key is for the same money."""


@dataclass(frozen=True)
class TopUp(Posting):
    """Issues money into a wallet.

    With a `price`, such as `("USD", "9.99")`, it is paid money, except for `bonus`, which is a part
    of `amount`. Free money ends at `expire_time`, which needs a time zone. With a `platform`, all
    of it can be spent only there.
    """

    top_up_id: str
    owner_id: str
    currency: str
    amount: Amount
    _: KW_ONLY
    source: str = ""
    metadata: Mapping[str, str] | None = None
    price: tuple[str, Amount] | None = None
    bonus: Amount = 0
    expire_time: datetime | None = None
    platform: str = ""

    @property
    def reference_id(self) -> str:
        return self.top_up_id

    def rule(self, caller: Caller) -> top_ups.TopUp:
        money = self.owner_id, self.currency, _micros(self.amount)
        price = self.price
        return top_ups.TopUp(
            caller,
            self.top_up_id,
            *money,
            self.source,
            _copy(self.metadata),
            price=None if price is None else top_ups.Price(price[0], nearest_micros(price[1])),
            bonus_micros=nearest_micros(self.bonus),
            expire_time=None if self.expire_time is None else _microseconds(self.expire_time),
            platform=self.platform,
        )

    def made(self, line: Line, caller: Caller) -> bool:
        return self.rule(caller).made(line)


@dataclass(frozen=True)
class Charge(Posting):
    """A sale. `shares` are basis points by seller; without them all is platform revenue."""

    order_id: str
    buyer_id: str
    currency: str
    amount: Amount
    _: KW_ONLY
    shares: Mapping[str, int] | None = None
    sku: str = ""
    metadata: Mapping[str, str] | None = None
    quantity: int = 1
    recipient_id: str = ""
    fee_basis_points: int | None = None
    platform: str = ""

    @property
    def reference_id(self) -> str:
        return self.order_id

    def rule(self, caller: Caller) -> purchases.Charges:
        micros, shares = _micros(self.amount), tuple((self.shares or {}).items())
        # 10000.0 is equal to 10000, and so would pass for it among terms that were checked before.
        sales.check_shares("sale.shares", shares)
        check_range("sale.quantity", self.quantity, 1, MAX_QUANTITY)
        sales.check_fee("sale.fee_basis_points", self.fee_basis_points)
        rarer = self.quantity, self.recipient_id, self.fee_basis_points, self.platform
        terms = sales.SaleTerms(self.currency, shares, self.sku, _copy(self.metadata), *rarer)
        sale = sales.Sale(self.order_id, self.buyer_id, micros, terms)
        return purchases.Charges(caller, "", [sale])

    def made(self, line: Line, caller: Caller) -> bool:
        rule = self.rule(caller)
        return rule.made(line, rule.sales[0])


class Leg(NamedTuple):
    """A negative amount debits. An empty owner is the platform's revenue."""

    owner_id: str
    currency: str
    amount: Amount


@dataclass(frozen=True)
class Transfer(Posting):
    """Moves money between wallets. The legs net to zero in each currency."""

    transfer_id: str
    legs: Sequence[Leg]
    _: KW_ONLY
    metadata: Mapping[str, str] | None = None

    @property
    def reference_id(self) -> str:
        return self.transfer_id

    def rule(self, caller: Caller) -> transfers.PostTransfer:
        legs = [transfers.Leg(owner, code, _micros(amount)) for owner, code, amount in self.legs]
        transfer = transfers.Transfer(self.transfer_id, legs, _copy(self.metadata))
        return transfers.PostTransfer(caller, transfer)

    def made(self, line: Line, caller: Caller) -> bool:
        return line.detail.fingerprint == self.rule(caller).fingerprint


@dataclass(frozen=True)
class Refund(Posting):
    """Gives back part of an order or, with no amount, all that is left of it."""

    refund_id: str
    buyer_id: str
    order_id: str
    # Not None, which is what a failed look-up in the old ledger gives.
    amount: Amount | EllipsisType = ...
    _: KW_ONLY
    note: str = ""

    @property
    def reference_id(self) -> str:
        return self.refund_id

    def rule(self, caller: Caller) -> refunds.Refund:
        micros = None if self.amount is ... else _micros(self.amount)
        order = OrderKey(self.buyer_id, self.order_id)
        return refunds.Refund(caller, self.refund_id, order, micros, self.note)

    def made(self, line: Line, caller: Caller) -> bool:
        return line.detail.asked_micros == self.rule(caller).asked_micros


def _micros(amount: Amount) -> int:
    if micros := nearest_micros(amount):
        return micros
    raise Skip(SkipReason.ZERO_AMOUNT, "an amount rounds to zero micros")


def _microseconds(time: datetime) -> int:
    if time.utcoffset() is None:
        raise ValueError("expire_time needs a time zone")
    return from_datetime(time)


def _copy(metadata: Mapping[str, str] | None) -> dict[str, str] | None:
    return dict(metadata) if metadata else None
