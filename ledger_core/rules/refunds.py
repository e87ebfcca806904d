"""Refunds, which follow the rows to wherever each seller's share is now."""

from typing import NamedTuple

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_PARTIAL_REFUNDS
from ledger_core.model import chains, ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_amount, check_id, check_note
from ledger_core.model.history import AccountKind, Claim, Entry, LineRow
from ledger_core.model.lines import Detail, Kind, Line, Part
from ledger_core.model.rows import (
    Accrual,
    AccrualKey,
    Balance,
    Maturity,
    SellerSums,
    Session,
    SessionState,
)
from ledger_core.rules import daily_limits, earnings, lots, offers, refusals
from ledger_core.rules.accruals import is_rightly_parked
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation
from ledger_core.rules.orders import FollowUp, Order, OrderKey


class SettleFirst(NamedTuple):
    """The refund is valid, but its sale's session has to settle before it can be posted."""

    session_id: int


class Refund(FollowUp[Confirmation | SettleFirst]):
    returns_stock = True

    def __init__(
        self,
        caller: Caller,
        refund_id: str,
        order: OrderKey,
        amount_micros: int | None = None,
        note: str = "",
    ) -> None:
        caller.check_new_ids([refund_id])
        super().__init__(caller, order.digest(caller.tenant_id))
        self.is_hidden = order.is_hidden_from(caller)
        check_id("refund_id", refund_id)
        if amount_micros is not None:
            check_amount("amount_micros", amount_micros)
        check_note("note", note)
        self.refund_id = refund_id
        self.asked_micros = amount_micros or 0
        self.note = note
        self.key = ids.refund_key(self.origin_key, refund_id)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[Claim].add(self.key)
        daily_limits.declare(needs, self.caller, self.seen.line.currency)
        if payment := self.seen.payment:
            currency = self.seen.line.currency
            for seller_id, _ in self.seen.shares:
                needs[Balance].add((seller_id, currency))
                needs[Accrual].add(_accrual_key(payment, seller_id, currency))
                needs.by(Maturity, "source_id", "seller_id").add((_source_of(payment), seller_id))
                if self.caller.scope:
                    needs[SellerSums].add((seller_id, currency))
            if payment.session_id:
                needs[Session].add(payment.session_id)

    def apply(self, books: Books) -> Confirmation | SettleFirst:
        order = self.order(books)
        books.config.currency(order.line.currency, self.asked_micros)
        books.check_unarchived(self.key, "refund_id")
        if claim := books.claim(self.key):
            if claim.line().detail.asked_micros != self.asked_micros:
                raise refusals.conflict("refund_id")
            return self._confirm(books, claim, replayed=True)
        # What was seen, since the sellers were locked for that. A capture since then came later.
        payment = self.seen.payment
        if payment is None:
            raise Refusal(Reason.WRONG_STATE, "the order was never paid")
        left = order.paid_micros - order.refunded_micros
        if not left:
            raise Refusal(Reason.ALREADY_REFUNDED, "all of the order has been refunded")
        amount = self.asked_micros or left
        is_unsettled = bool(
            payment.session_id and books[Session][payment.session_id].state != SessionState.SETTLED
        )
        if self.caller.scope:
            _check_for_game_server(books, order, payment, min(amount, left), is_unsettled)
        if amount > left:
            message = f"amount_micros is more than the {left:,} that are left to refund"
            raise Refusal(Reason.AMOUNT_EXCEEDS_ORDER, message)
        if self.caller.scope:
            offers.check_unused(books, payment.line())
        daily_limits.check(books, self.caller, order.line.currency, amount)
        if payment.session_id and is_unsettled:
            return SettleFirst(payment.session_id)
        row = self._post(books, order, payment, amount)
        daily_limits.use(books, self.caller, order.line.currency, amount)
        return self._confirm(books, row, replayed=False)

    def _post(self, books: Books, order: Order, payment: LineRow, amount: int) -> LineRow:
        sale, returns = payment.line(), []
        for (seller_id, _, part), returning in zip(
            sale.parts, _parts_to_return(order, sale, amount), strict=True
        ):
            returned = earnings.given_back(part, order.refunded_micros, order.paid_micros)
            returns.append(
                (returning, _accrual_of(books, payment, sale, seller_id, part, returned))
            )

        legs: list[Entry] = []
        for returning, accrual in returns:
            legs += _take_back(books, payment, sale.currency, returning, accrual)
        left = order.paid_micros - order.refunded_micros
        detail = Detail(
            items=offers.take_back(books, sale) if amount == left else None,
            note=self.note,
            refund_id=self.refund_id,
            asked_micros=self.asked_micros,
            refunded_micros=order.refunded_micros + amount,
        )
        if amount == left:
            detail = offers.put_back(books, order.line, detail)
        parts = [returning for returning, _ in returns]
        line = order.follow(self.caller, Kind.REFUND, amount, parts, detail)
        moves = lots.give_back(books, order.line.detail.lots, left - amount, left)
        line = lots.with_credit(books, line, moves)
        row = books.post_line(line, self.key, _merge_parked(legs), AccountKind.REVENUE)
        lots.expire(books, self.wallet)
        return row

    def _confirm(self, books: Books, row: LineRow, replayed: bool) -> Confirmation:
        confirmation = self.confirm(books, row, replayed)
        confirmation.refunded_micros = row.line().amount_micros
        return confirmation


def _check_for_game_server(
    books: Books, order: Order, payment: LineRow, amount: int, is_unsettled: bool
) -> None:
    sale = payment.line()
    refund_count = order.latest.detail.step - sale.detail.step
    is_partial = amount < order.paid_micros - order.refunded_micros
    if is_partial and sale.detail.quantity:
        raise Refusal(Reason.WRONG_STATE, "only a backend can refund a part of an offer")
    if is_partial and refund_count >= MAX_PARTIAL_REFUNDS:
        message = f"after {MAX_PARTIAL_REFUNDS} refunds, only a backend can refund another part"
        raise Refusal(Reason.WRONG_STATE, message)
    # Otherwise a host could sell to a friend, wait for the payout, and leave the studio the debt.
    # Sellers have nothing of an unsettled sale yet, so the check waits for the run after settling.
    for seller_id, _, micros in () if is_unsettled else _parts_to_return(order, sale, amount):
        wallet = seller_id, sale.currency
        balance = books.balances[wallet]
        if micros and micros > books[SellerSums][wallet].parked + balance.earned - balance.debt:
            message = f"{seller_id!r} has been paid out, so only a backend can refund this order"
            raise Refusal(Reason.WRONG_STATE, message)
    if books.now - payment.time >= books.config.settings.refund_window:
        raise Refusal(Reason.REFUND_WINDOW_CLOSED, "only a backend can refund this order now")


def _parts_to_return(order: Order, sale: Line, amount: int) -> list[Part]:
    """What each seller gives back when `amount` more of the order is refunded."""
    paid, before, given_back = order.paid_micros, order.refunded_micros, earnings.given_back
    return [
        (
            seller_id,
            points,
            given_back(part, before + amount, paid) - given_back(part, before, paid),
        )
        for seller_id, points, part in sale.parts
    ]


def _source_of(payment: LineRow) -> int:
    source_id = payment.session_id or payment.transaction_id
    assert source_id is not None
    return source_id


def _accrual_key(payment: LineRow, seller_id: str, currency: str) -> AccrualKey:
    return _source_of(payment) >> ids.BLOCK_BITS, payment.time, seller_id, currency


def _accrual_of(
    books: Books, payment: LineRow, sale: Line, seller_id: str, part: int, returned: int
) -> Accrual | None:
    """The share's accrual row if the sale parked it, checked against the hashed lines."""
    if payment.session_id or sale.detail.direct or not part:
        return None
    accrual = books[Accrual].get(_accrual_key(payment, seller_id, sale.currency))
    if accrual is None or payment.number not in accrual.transaction_ids:
        raise chains.broken(f"an accrual of transaction {payment.number}")
    parked = accrual.amounts[accrual.transaction_ids.index(payment.number)]
    if not is_rightly_parked(parked, part, returned, accrual.drain_id):
        raise chains.broken(f"an accrual of transaction {payment.number}")
    return accrual


def _take_back(
    books: Books, payment: LineRow, currency: str, part: Part, accrual: Accrual | None
) -> list[Entry]:
    seller_id, _, micros = part
    source_id = _source_of(payment)
    if not micros:
        return []
    if accrual is None:
        from_earnings = min(micros, books.balances[seller_id, currency].earned)
    elif accrual.drain_id is not None:
        from_earnings, source_id = 0, accrual.drain_id
    else:
        accrual.amounts[accrual.transaction_ids.index(source_id)] -= micros
        earnings.count_parked(books, seller_id, currency, -micros)
        shard = ids.shard_of(source_id)
        return [Entry(AccountKind.SETTLEMENT_ACCRUAL, None, shard, currency, -micros)]
    # Carrying the credit's own maturity takes the refunded part out of what is still waiting.
    maturity = books[Maturity].get((source_id, seller_id, currency))
    mature_time = maturity.mature_time if maturity else None
    return [
        Entry(AccountKind.EARNED, seller_id, None, currency, -from_earnings, mature_time),
        Entry(
            AccountKind.RECEIVABLE, seller_id, None, currency, from_earnings - micros, mature_time
        ),
    ]


def _merge_parked(legs: list[Entry]) -> list[Entry]:
    """One sale's shares are parked in one account, which gets one entry."""
    parked = [leg for leg in legs if leg.owner_id is None]
    if parked:
        parked[0].amount_micros = sum(leg.amount_micros for leg in parked)
    return parked[:1] + [leg for leg in legs if leg.owner_id is not None]
