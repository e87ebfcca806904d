"""Holds. Each ends in exactly one of capture, release and expiry."""

from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_TTL, MINUTE, SECOND
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_amount, check_duration, check_note
from ledger_core.model.history import AccountKind, Entry
from ledger_core.model.lines import Detail, Kind, Line
from ledger_core.model.rows import OpenHold
from ledger_core.rules import earnings, lots, offers, refusals
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, OrderState
from ledger_core.rules.orders import FollowUp, Order, OrderKey
from ledger_core.rules.purchases import Landing, Purchases
from ledger_core.rules.sales import Sale

DEFAULT_TTL = 15 * MINUTE


class Hold(Purchases):
    state = OrderState.HELD
    keeps_fee = True

    def __init__(self, caller: Caller, scope: str, sale: Sale, ttl: int | None = None) -> None:
        super().__init__(caller, scope, [sale])
        self.ttl = DEFAULT_TTL if ttl is None else ttl
        check_duration("ttl", self.ttl, SECOND, MAX_TTL)

    def replays(self, line: Line) -> bool:
        return line.kind is Kind.HOLD and line.scope == self.scope

    def write(self, books: Books, lines: dict[str, Line]) -> Landing:
        (line,), end_time = lines.values(), books.now + self.ttl
        line.kind = Kind.HOLD
        line.parts = [(seller_id, points, 0) for seller_id, points, _ in line.parts]
        line.detail = replace(line.detail, end_time=end_time)
        ((_, line_id, body),), posted_id = books.add_purchases(lines), books.next_transaction_id
        books.post_added(line, line_id, body, (), AccountKind.HELD, line.owner_id)
        books[OpenHold][line_id] = OpenHold(line_id, end_time, line.owner_id)
        return None, posted_id


class _EndsHold(FollowUp[Confirmation]):
    def __init__(self, caller: Caller, order: OrderKey) -> None:
        super().__init__(caller, order.digest(caller.tenant_id))
        self.is_hidden = order.is_hidden_from(caller)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[OpenHold].add(self.seen.row.id)


class Capture(_EndsHold):
    def __init__(self, caller: Caller, order: OrderKey, amount_micros: int | None = None) -> None:
        super().__init__(caller, order)
        if amount_micros is not None:
            check_amount("amount_micros", amount_micros)
        self.amount_micros = amount_micros

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        earnings.declare_sellers(needs, [(self.seen.line.currency, self.seen.shares)])

    def apply(self, books: Books) -> Confirmation:
        order = self.order(books)
        hold, amount = order.line, self.amount_micros or order.amount_micros
        books.config.currency(hold.currency, amount)
        if hold.kind is Kind.HOLD and order.payment:
            if amount != order.paid_micros:
                raise refusals.conflict("this hold's capture")
            return self.confirm(books, order.payment, replayed=True)
        if order.state is OrderState.EXPIRED or _has_run_out(order, books):
            raise Refusal(Reason.HOLD_EXPIRED, "the hold ran out before it was captured")
        _check_held(order)
        if amount > order.amount_micros:
            raise Refusal(Reason.AMOUNT_EXCEEDS_ORDER, "amount_micros is more than is held")
        if hold.detail.quantity and amount < order.amount_micros:
            raise Refusal(Reason.WRONG_PRICE, "the hold of an offer is captured whole")
        offers.check_not_owned(books, offers.recipient_of(hold), offers.grants_of(hold))

        parts = earnings.split(amount, hold.detail.fee_basis_points, order.shares)
        direct, items = not books.config.settings.accrual_split, offers.grant_again(books, hold)
        detail = Detail(paid_micros=amount, direct=direct, items=items)
        line = order.follow(self.caller, Kind.CAPTURE, order.amount_micros - amount, parts, detail)
        moves = lots.spend_held(books, hold.detail.lots, amount)
        moves += lots.give_back(
            books, hold.detail.lots, amount, order.amount_micros, from_hold=True
        )
        held = Entry(AccountKind.HELD, hold.owner_id, None, hold.currency, hold.amount_micros)
        books[OpenHold].pop(order.row.id, None)
        row = earnings.post_sale(books, lots.with_credit(books, line, moves), None, held)
        lots.expire(books, self.wallet)
        return self.confirm(books, row, replayed=False)


class Release(_EndsHold):
    """Returns the funds. Past the ttl this is the hold's expiry, whoever asks."""

    returns_stock = True

    def __init__(self, caller: Caller, order: OrderKey, note: str = "") -> None:
        super().__init__(caller, order)
        check_note("note", note)
        self.note = note

    def apply(self, books: Books) -> Confirmation:
        order = self.order(books)
        if order.latest.kind is Kind.RELEASE:
            return self.confirm(books, order.follow_ups[0], replayed=True)
        _check_held(order)

        expired = _has_run_out(order, books)
        actor = Caller(self.caller.tenant_id) if expired else self.caller
        detail = Detail(expired=True) if expired else Detail(note=self.note)
        detail = offers.put_back(books, order.line, detail)
        line = order.follow(actor, Kind.RELEASE, order.amount_micros, [], detail)
        books[OpenHold].pop(order.row.id, None)
        moves = lots.give_back(
            books, order.line.detail.lots, 0, order.amount_micros, from_hold=True
        )
        line = lots.with_credit(books, line, moves)
        row = books.post_line(line, None, (), AccountKind.HELD, line.owner_id)
        lots.expire(books, self.wallet)
        return self.confirm(books, row, replayed=expired)


class Expire(Release):
    """The worker's release. It trusts the hold's hashed end, not the queue that it came from."""

    def apply(self, books: Books) -> Confirmation:
        order = self.order(books)
        if order.state is OrderState.HELD and not _has_run_out(order, books):
            raise Refusal(Reason.CHAIN_BROKEN, f"hold {order.row.id} is queued to expire too soon")
        return super().apply(books)


def _has_run_out(order: Order, books: Books) -> bool:
    return order.state is OrderState.HELD and order.line.detail.end_time <= books.now


def _check_held(order: Order) -> None:
    if order.state is not OrderState.HELD:
        raise Refusal(Reason.WRONG_STATE, f"the order is {order.state.name.lower()}, not held")
