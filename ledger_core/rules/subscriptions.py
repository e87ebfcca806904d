"""Subscriptions: a sale that is charged again every period, each time as an order of its own."""

from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, MAX_MONTHS, MAX_PERIOD, MINUTE, SECOND
from ledger_core.model import calendar, chains
from ledger_core.model.actions import State, Subject
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_duration, check_note, check_range, invalid, not_found
from ledger_core.model.history import AccountKind, Claim
from ledger_core.model.lines import Detail, Kind, Line
from ledger_core.model.rows import Balance, Subscription, SubscriptionState
from ledger_core.model.tables import Lock
from ledger_core.rules import earnings, erasure, offers, spending
from ledger_core.rules.books import Books
from ledger_core.rules.lots import Use
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation, OrderState
from ledger_core.rules.orders import FollowUp, Order, OrderKey
from ledger_core.rules.purchases import Charges, Landing
from ledger_core.rules.sales import Sale

# A renewal that failed is tried about this often in its period or its grace, and at least hourly.
_TRIES = 24
_LONGEST_PAUSE = 60 * MINUTE


def subscription_key(tenant_id: int, order: OrderKey) -> str:
    """The key of the first charge, whichever renewal is named."""
    return replace(order, renewal=0).digest(tenant_id)


def _next_period(terms: Detail, now: int) -> Detail:
    """It keeps to the schedule, unless a whole period was missed: then it starts from now."""
    for start, anchor in ((terms.end_time, terms.anchor_time), (now, now)):
        end = (
            calendar.months_on(anchor, start, terms.months)
            if terms.months
            else start + terms.period
        )
        if end > now:
            break
    return replace(terms, end_time=end, anchor_time=anchor if terms.months else 0)


class Subscribe(Charges):
    keeps_fee = True

    def __init__(
        self, caller: Caller, sale: Sale, period: int, months: int = 0, grace: int = 0
    ) -> None:
        super().__init__(caller, "", [sale])
        check_range("months", months, 0, MAX_MONTHS)
        if not months:
            check_duration("period", period, SECOND, MAX_PERIOD)
        elif period:
            raise invalid("period", "must be unset if months is set")
        check_duration("grace", grace, 0, MAX_PERIOD)
        self.terms = (period, months, grace)

    def replays(self, line: Line) -> bool:
        terms = line.detail
        return line.kind is Kind.SALE and (terms.period, terms.months, terms.grace) == self.terms

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[Subscription].update(self.keys)

    def state_of(self, books: Books, order: Order, key: str) -> OrderState:
        found = books[Subscription].get(key)
        has_ended = found and found.state is not SubscriptionState.ACTIVE
        is_over = found and has_ended and found.paid_until_time <= books.now
        return OrderState.EXPIRED if is_over else order.state

    def write(self, books: Books, lines: dict[str, Line]) -> Landing:
        ((key, line),), (period, months, grace) = lines.items(), self.terms
        terms = replace(line.detail, period=period, months=months, grace=grace)
        line.detail = _next_period(terms, books.now)
        books[Subscription][key] = Subscription(
            key, books.next_line_id, SubscriptionState.ACTIVE, 0, line.detail.end_time
        )
        return super().write(books, lines)


class _ChangeState(Operation[None]):
    def __init__(self, caller: Caller, order: OrderKey, note: str = "") -> None:
        self.key = subscription_key(caller.tenant_id, order)
        check_note("note", note)
        self.buyer_id = order.buyer_id
        self.order_id = order.order_id
        self.note = note

    def declare(self, needs: Needs) -> None:
        needs.locks[Lock.OWNER].add(self.buyer_id)
        needs[Subscription].add(self.key)

    def logged_state(self, books: Books) -> State:
        found = books[Subscription].get(self.key)
        named = (Subject.SUBSCRIPTION, self.buyer_id, self.order_id)
        return {named: {"state": found.state}} if found else {}

    def subscription(self, books: Books) -> Subscription:
        if (found := books[Subscription].get(self.key)) is None:
            raise not_found("the subscription")
        return found


class CancelSubscription(_ChangeState):
    def apply(self, books: Books) -> None:
        subscription = self.subscription(books)
        if subscription.state is SubscriptionState.ACTIVE:
            subscription.state = SubscriptionState.CANCELLED


class ResumeSubscription(_ChangeState):
    """Undoes a cancellation while there is paid time left, so it charges nothing."""

    def apply(self, books: Books) -> None:
        subscription = self.subscription(books)
        if subscription.state is not SubscriptionState.ACTIVE:
            if subscription.paid_until_time <= books.now:
                raise Refusal(Reason.WRONG_STATE, "the paid time is over; subscribe with a new id")
            subscription.state = SubscriptionState.ACTIVE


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
        needs.debits[self.wallet] += self.seen.amount_micros
        offers.declare_items(needs, self.seen.line)
        erasure.declare_copy(needs, self.seen.line)
        earnings.declare_sellers(needs, [(self.seen.line.currency, self.seen.shares)])

    def apply(self, books: Books) -> None:
        subscription, last = books[Subscription].get(self.key), self._last(books)
        if subscription is None:
            raise chains.broken(f"the subscription of line {self.seen.row.id}")
        if (
            subscription.state is not SubscriptionState.ACTIVE
            or subscription.renewal_count >= self.renewal
            or subscription.due_time > books.now
        ):
            return
        terms = last.detail
        if subscription.paid_until_time != terms.end_time or books.claim(self.renewal_key):
            raise chains.broken(f"the subscription of line {subscription.line_id}")
        amount, balance = self.seen.amount_micros, books.balances[self.wallet]
        try:
            use = Use(terms.platform, terms.paid_only)
            portions = spending.check_debit(books, balance, amount, None, use)
        except Refusal as refusal:
            self._put_off_or_lapse(books, subscription, refusal.reason)
            return

        # A plain sale follows the currency's fee. An offer's terms stay, and so does a given fee.
        keeps_fee = terms.quantity or terms.fee_given
        fee = (
            terms.fee_basis_points
            if keeps_fee
            else books.config.currency(last.currency).fee_basis_points
        )
        detail = replace(
            _next_period(terms, books.now),
            renewal=self.renewal,
            direct=not books.config.settings.accrual_split,
            fee_basis_points=fee,
            uses_stock=False,
            uses_buyer_limit=False,
            lots=spending.debit(books, balance, amount, None, portions),
            items=offers.grant_again(books, last),
        )
        subscription.renewal_count, subscription.due_time = self.renewal, detail.end_time
        subscription.unpaid_since = None
        parts = earnings.split(amount, fee, self.seen.shares)
        earnings.post_sale(
            books, replace(last, token_id=0, parts=parts, detail=detail), self.renewal_key
        )

    def _last(self, books: Books) -> Line:
        return erasure.as_copied(books, self.seen.line, self.seen.row.time)

    def _put_off_or_lapse(self, books: Books, subscription: Subscription, reason: Reason) -> None:
        last = self._last(books)
        terms = last.detail
        grace_end = terms.end_time + terms.grace
        # An owner is often frozen because they were robbed, which must not cost them more.
        if reason is Reason.FROZEN or books.now < grace_end:
            span = min(filter(None, (terms.grace, terms.period, 28 * DAY)))
            retry_time = books.now + min(max(span // _TRIES, SECOND), _LONGEST_PAUSE)
            subscription.due_time = (
                min(retry_time, grace_end) if books.now < grace_end else retry_time
            )
            subscription.unpaid_since = terms.end_time
            return
        subscription.state = SubscriptionState.LAPSED
        detail = Detail(
            terms.metadata,
            note=reason.name,
            end_time=terms.end_time,
            renewal=self.renewal,
            quantity=terms.quantity,
            recipient_id=terms.recipient_id,
        )
        line = replace(last, kind=Kind.LAPSE, amount_micros=0, token_id=0, parts=[], detail=detail)
        books.post_line(line, None, (), AccountKind.REVENUE)
