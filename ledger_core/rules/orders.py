"""An order, as its lines tell it, and the operations that follow up on an earlier line."""

from collections.abc import Sequence
from typing import ClassVar, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ledger_core.model import ids
from ledger_core.model.callers import BACKEND_PREFIX, Caller
from ledger_core.model.checks import check_id, check_range, not_found
from ledger_core.model.history import Claim, LineRow
from ledger_core.model.lines import Detail, Kind, Line, Part
from ledger_core.model.rows import Allowance, Balance
from ledger_core.rules import erasure, lots, offers
from ledger_core.rules.books import Books
from ledger_core.rules.earnings import Share
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, OrderState, confirm

Outcome = TypeVar("Outcome")


class OrderKey(Struct, frozen=True):
    buyer_id: str
    order_id: str
    renewal: int = 0

    def is_hidden_from(self, caller: Caller) -> bool:
        """A game server may not learn that a backend's own id was used, even in the archive."""
        return bool(caller.scope) and self.order_id.startswith(BACKEND_PREFIX)

    def digest(self, tenant_id: int) -> str:
        check_id("order.buyer_id", self.buyer_id)
        check_id("order.order_id", self.order_id)
        check_range("order.renewal", self.renewal, 0, 2**32 - 1)
        return ids.order_key(tenant_id, self.buyer_id, self.order_id, self.renewal)


class History:
    """A line and what followed it. Only the first and the latest follow-up have to be there."""

    def __init__(self, row: LineRow, follow_ups: Sequence[LineRow] = ()) -> None:
        self.row = row
        self.line = row.line()
        self.follow_ups = follow_ups
        self.latest = follow_ups[-1].line() if follow_ups else self.line

    def follow(
        self, caller: Caller, kind: Kind, micros: int, parts: list[Part], detail: Detail
    ) -> Line:
        """The next line of this history, which repeats what describes the first."""
        first = self.line.detail
        detail = replace(
            detail,
            metadata=first.metadata,
            source=first.source,
            renewal=first.renewal,
            quantity=first.quantity,
            recipient_id=first.recipient_id,
            origin_id=self.row.id,
            step=self.latest.detail.step + 1,
        )
        return replace(
            self.line,
            kind=kind,
            amount_micros=micros,
            token_id=caller.token_id,
            by_game_server=bool(caller.scope),
            parts=parts,
            detail=detail,
        )


class Order(History):
    @property
    def amount_micros(self) -> int:
        return -self.line.amount_micros

    @property
    def shares(self) -> list[Share]:
        return [(seller_id, points) for seller_id, points, _ in self.line.parts]

    @property
    def payment(self) -> LineRow | None:
        """The line by which the buyer paid: the sale itself, or the hold's capture."""
        if self.line.kind is Kind.SALE:
            return self.row
        return self.follow_ups[0] if self.latest.kind in (Kind.CAPTURE, Kind.REFUND) else None

    @property
    def paid_micros(self) -> int:
        if self.line.kind is Kind.SALE:
            return self.amount_micros
        return self.payment.line().detail.paid_micros if self.payment else 0

    @property
    def refunded_micros(self) -> int:
        return self.latest.detail.refunded_micros

    @property
    def state(self) -> OrderState:
        match self.latest.kind:
            case Kind.HOLD:
                return OrderState.HELD
            case Kind.RELEASE:
                return OrderState.EXPIRED if self.latest.detail.expired else OrderState.RELEASED
            case Kind.REFUND if self.refunded_micros == self.paid_micros:
                return OrderState.REFUNDED
            case _:
                return OrderState.PAID


def order_of(books: Books, row: LineRow) -> Order:
    return Order(row, books.follow_ups.get(row.id, ()))


class FollowUp(Operation[Outcome]):
    """An operation on an earlier line, whose parties it cannot know from its request.

    Parties never change, so that line is read and verified before the commit and given to `see`.
    The operation then asks for all of its locks at once, like any other.
    """

    origin_name: ClassVar[str] = "the order"
    # Whether the origin is answered as unknown, even if it is archived.
    is_hidden = False
    # Whether it may return what the order used of a stock. Nothing else waits for that lock.
    returns_stock: ClassVar[bool] = False

    def __init__(self, caller: Caller, origin_key: str) -> None:
        self.caller = caller
        self.origin_key = origin_key

    def see(self, row: LineRow | None, follow_ups: Sequence[LineRow] = ()) -> None:
        if row is None or not self.caller.owns(row.line()):
            raise not_found(self.origin_name)
        self.seen = Order(row, follow_ups)
        self.wallet = (self.seen.line.owner_id, self.seen.line.currency)
        if self.returns_stock and self.seen.line.detail.uses_stock:
            self.skus = {self.seen.line.sku}

    def declare(self, needs: Needs) -> None:
        needs[Claim].add(self.origin_key)
        needs[Balance].add(self.wallet)
        lots.declare_moved(needs, self.seen.line.detail.lots)
        offers.declare_items(needs, self.seen.line)
        if self.returns_stock:
            offers.declare_return(needs, self.seen.line)
        erasure.declare_copy(needs, self.seen.line)
        if self.caller.scope:
            needs[Allowance].add((self.caller.scope, *self.wallet))

    def order(self, books: Books) -> Order:
        # It may have been archived since `see`.
        books.check_unarchived(self.origin_key, self.origin_name)
        order = order_of(books, books.earlier_claims[self.origin_key])
        order.line = erasure.as_copied(books, order.line, order.row.time)
        return order

    def confirm(self, books: Books, row: LineRow, replayed: bool) -> Confirmation:
        scope = self.caller.scope
        hidden = scope and books.live_allowance(scope, *self.wallet) is None
        available = 0 if hidden else books.balances[self.wallet].available
        return confirm(row, replayed, available, self.order(books).state)
