"""Subscriptions: a sale that is charged again every period, each time as an order of its own."""

from msgspec.structs import replace

from ledger_core.errors import Refusal
from ledger_core.limits import MAX_PERIOD, SECOND
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_duration, not_found
from ledger_core.model.rows import (
    Balance,
    Claim,
    Kind,
    Line,
    LineRow,
    Subscription,
    SubscriptionState,
)
from ledger_core.model.tables import Lock
from ledger_core.rules import earnings, spending
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation, OrderState
from ledger_core.rules.orders import FollowUp, Order, OrderKey
from ledger_core.rules.purchases import Charges
from ledger_core.rules.sales import Sale


def subscription_key(tenant_id: int, order: OrderKey) -> str:
    """The key of the first charge, whichever renewal is named."""
    return replace(order, renewal=0).digest(tenant_id)


class Subscribe(Charges):
    def __init__(self, caller: Caller, sale: Sale, period: int) -> None:
        super().__init__(caller, "", [sale])
        check_duration("period", period, SECOND, MAX_PERIOD)
        self.period = period

    def replays(self, line: Line) -> bool:
        return line.kind is Kind.SALE and line.detail.period == self.period

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[Subscription].update(self.keys)

    def state_of(self, books: Books, order: Order, key: str) -> OrderState:
        found = books[Subscription].get(key)
        has_ended = found and found.state is not SubscriptionState.ACTIVE
        is_over = found and has_ended and found.paid_until_time <= books.now
        return OrderState.EXPIRED if is_over else order.state

    def write(self, books: Books, line: Line, key: str) -> LineRow:
        end_time = books.now + self.period
        line.detail = replace(line.detail, period=self.period, end_time=end_time)
        row = super().write(books, line, key)
        books[Subscription][key] = Subscription(key, row.id, SubscriptionState.ACTIVE, 0, end_time)
        return row


class CancelSubscription(Operation[None]):
    def __init__(self, caller: Caller, order: OrderKey) -> None:
        self.key = subscription_key(caller.tenant_id, order)
        self.buyer_id = order.buyer_id

    def declare(self, needs: Needs) -> None:
        needs.locks[Lock.OWNER].add(self.buyer_id)
        needs[Subscription].add(self.key)

    def apply(self, books: Books) -> None:
        subscription = books[Subscription].get(self.key)
        if subscription is None:
            raise not_found("the subscription")
        if subscription.state is SubscriptionState.ACTIVE:
            subscription.state = SubscriptionState.CANCELLED


class Renew(FollowUp[None]):
    """Bills the period after the one that `order` paid for, unless somebody else already has."""

    def __init__(self, caller: Caller, order: OrderKey) -> None:
        super().__init__(caller, order.digest(caller.tenant_id))
        self.key = subscription_key(caller.tenant_id, order)
        self.renewal = order.renewal + 1
        self.renewal_key = replace(order, renewal=self.renewal).digest(caller.tenant_id)

    def declare(self, needs: Needs) -> None:
        needs[Claim].add(self.renewal_key)
        needs[Balance].add(self.wallet)
        needs[Subscription].add(self.key)
        earnings.declare_sellers(needs, [(self.seen.line.currency, self.seen.shares)])

    def apply(self, books: Books) -> None:
        subscription, last = books[Subscription].get(self.key), self.seen.line
        if subscription is None:
            raise chains.broken(f"the subscription of line {self.seen.row.id}")
        if (
            subscription.state is not SubscriptionState.ACTIVE
            or subscription.renewal_count >= self.renewal
            or subscription.paid_until_time > books.now
        ):
            return
        if subscription.paid_until_time != last.detail.end_time or self.renewal_key in books.claims:
            raise chains.broken(f"the subscription of line {subscription.line_id}")

        amount = self.seen.amount_micros
        try:
            spending.check_debit(books, books.balances[self.wallet], amount)
        except Refusal:
            subscription.state = SubscriptionState.LAPSED
            return
        # Keep to the schedule, unless a whole period was missed: then start afresh from now.
        end_time = last.detail.end_time + last.detail.period
        if end_time <= books.now:
            end_time = books.now + last.detail.period
        subscription.renewal_count, subscription.paid_until_time = self.renewal, end_time
        direct = not books.config.settings.accrual_split
        fee = books.config.currency(last.currency).fee_basis_points
        line = replace(
            last,
            token_id=0,
            parts=earnings.split(amount, fee, self.seen.shares),
            detail=replace(last.detail, renewal=self.renewal, end_time=end_time, direct=direct),
        )
        earnings.post_sale(books, line, self.renewal_key)
