"""Turns the ledger's answers into the parts of replies."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from google.protobuf.duration_pb2 import Duration
from google.protobuf.timestamp_pb2 import Timestamp

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2, store_pb2, types_pb2
from ledger_core.errors import Reason, Refusal
from ledger_core.limits import INT64_MAX, SECOND
from ledger_core.model.config import Currency
from ledger_core.model.lines import ItemChange, ItemKind, Kind
from ledger_core.model.rows import Session
from ledger_core.reports.balances import Figures
from ledger_core.reports.lines import StatementLine
from ledger_core.reports.orders import Receipt
from ledger_core.rules.operation import Confirmation
from ledger_core.rules.orders import Order

Reply = TypeVar("Reply")

# Has the session and the state that a new message has.
_BLANK = Confirmation(False, None)
UINT64_MAX = 2**64 - 1
_LINE_KINDS = {
    kind: number
    for kind in Kind
    for name, number in report_pb2.LineKind.items()
    if name == f"LINE_KIND_{kind.name}"
}


def timestamp(micros: int | None) -> Timestamp | None:
    if micros is None:
        return None
    return Timestamp(seconds=micros // SECOND, nanos=micros % SECOND * 1_000)


def duration(micros: int) -> Duration:
    return Duration(seconds=micros // SECOND, nanos=micros % SECOND * 1_000)


def text_id(minted_id: int | None) -> str:
    return str(minted_id) if minted_id else ""


def nearest_int64(micros: int) -> int:
    return (
        micros if -INT64_MAX <= micros <= INT64_MAX else max(-INT64_MAX - 1, min(micros, INT64_MAX))
    )


def confirmed(reply_class: Callable[[], Reply], outcome: Confirmation) -> Reply:
    reply = reply_class()
    _fill([reply], [outcome], _BLANK, [])
    return reply


def results(
    reply_class: type[Reply], outcomes: Sequence[Confirmation | Refusal], refused: list[Reason]
) -> Reply:
    """A batch's reply. It starts as copies of what most results share, which is quickest.

    Each refusal's reason is added to `refused`.
    """
    shared = next((each for each in outcomes if isinstance(each, Confirmation)), _BLANK)
    one = {"session_id": text_id(shared.session_id), "order_state": shared.order_state}
    message: Any = reply_class
    # Protobuf reads messages that follow each other as one, and joins their repeated fields.
    copies = message(results=[{"confirmation": one}]).SerializeToString() * len(outcomes)
    reply = message.FromString(copies)
    _fill(reply.results[:], outcomes, shared, refused)
    return reply  # type: ignore[no-any-return]


def _fill(
    results: list[Any],
    outcomes: Sequence[Confirmation | Refusal],
    shared: Confirmation,
    refused: list[Reason],
) -> None:
    """Each result already has a confirmation with the session and the state of `shared`."""
    for result, outcome in zip(results, outcomes, strict=True):
        if not isinstance(outcome, Confirmation):
            # A result has only one of the two, so this drops the confirmation.
            result.refusal.reason, result.refusal.message = outcome.reason, str(outcome)
            refused.append(outcome.reason)
            continue
        message = result.confirmation
        if outcome.replayed:
            message.replayed = True
        if outcome.session_id != shared.session_id:
            message.session_id = text_id(outcome.session_id)
        if outcome.session_id:
            message.sequence = outcome.sequence
        else:
            message.transaction_id = str(outcome.transaction_id)
        try:
            message.available_micros = outcome.available_micros
        except ValueError:
            message.available_micros = nearest_int64(outcome.available_micros)
        if outcome.order_state is not shared.order_state:
            message.order_state = outcome.order_state


def session(stored: Session, transaction_ids: list[int]) -> types_pb2.Session:
    return types_pb2.Session(
        session_id=str(stored.id),
        scope=stored.scope,
        epoch=stored.epoch,
        state=f"SESSION_STATE_{stored.state.name}",
        movement_count=stored.movement_count,
        head_hash=bytes.fromhex(stored.head_hash),
        transaction_ids=map(str, transaction_ids),
        open_time=timestamp(stored.open_time),
        settle_time=timestamp(stored.settle_time),
    )


def balance(figures: Figures) -> ledger_pb2.Balance:
    accounts = figures.balance
    return ledger_pb2.Balance(
        owner_id=accounts.owner_id,
        currency=accounts.currency,
        available_micros=nearest_int64(accounts.available),
        unsettled_micros=nearest_int64(figures.unsettled),
        held_micros=nearest_int64(accounts.held),
        earned_micros=nearest_int64(accounts.earned),
        parked_micros=nearest_int64(figures.parked),
        debt_micros=nearest_int64(accounts.debt),
        payable_micros=nearest_int64(figures.payable),
        frozen=figures.frozen,
        paid_micros=nearest_int64(figures.paid),
        spendable_micros=nearest_int64(figures.spendable),
    )


def order(receipt: Receipt) -> ledger_pb2.Order:
    stored, line = receipt.order, receipt.order.line
    seller_micros = [micros for _, _, micros in receipt.parts]
    return ledger_pb2.Order(
        sale=types_pb2.Sale(
            order_id=line.reference_id,
            buyer_id=line.owner_id,
            currency=line.currency,
            amount_micros=stored.amount_micros,
            shares=[{"seller_id": seller, "basis_points": bp} for seller, bp in stored.shares],
            sku=line.sku,
            metadata=line.detail.metadata,
            quantity=line.detail.quantity,
            recipient_id=line.detail.recipient_id,
            fee_basis_points=line.detail.fee_basis_points if line.detail.fee_given else None,
            platform=line.detail.platform,
        ),
        scope=line.scope,
        state=f"ORDER_STATE_{stored.state.name}",
        paid_micros=stored.paid_micros,
        platform_micros=stored.paid_micros - sum(seller_micros),
        seller_micros=seller_micros,
        refunded_micros=stored.refunded_micros,
        session_id=text_id(stored.row.session_id),
        transaction_ids=map(str, receipt.transaction_ids),
        create_time=timestamp(stored.row.time),
        expire_time=timestamp(line.detail.end_time) if line.kind is Kind.HOLD else None,
        renewal=line.detail.renewal,
    )


def statement_line(item: StatementLine, its_order: Order | None) -> report_pb2.Line:
    row, line = item
    message = report_pb2.Line(
        line_id=str(row.id),
        kind=_LINE_KINDS[line.kind],  # type: ignore[arg-type]
        owner_id=line.owner_id,
        currency=line.currency,
        amount_micros=line.amount_micros,
        reference_id=line.reference_id,
        renewal=line.detail.renewal,
        sku=line.sku,
        scope=line.scope,
        token_id=text_id(line.token_id),
        time=timestamp(row.time),
        metadata=line.detail.metadata,
        source=line.detail.source,
        note=line.detail.note,
        transaction_id=text_id(row.transaction_id),
        session_id=text_id(row.session_id),
        refund_id=line.detail.refund_id,
        quantity=line.detail.quantity,
        recipient_id=line.detail.recipient_id,
    )
    if line.detail.items and line.kind is not Kind.HOLD:
        message.items.extend([item_change(each, row.time) for each in line.detail.items])
    if line.detail.is_subscription or line.kind is Kind.LAPSE:
        message.paid_until_time.FromMicroseconds(line.detail.end_time)
    if its_order:
        message.order_state = its_order.state  # type: ignore[assignment]
        message.order_paid_micros = its_order.paid_micros
        for seller_id, basis_points in its_order.shares:
            message.shares.add(seller_id=seller_id, basis_points=basis_points)
    return message


def item_change(change: ItemChange, time: int) -> store_pb2.ItemChange:
    message = store_pb2.ItemChange(item_id=change.item_id, kind=f"ITEM_KIND_{change.kind.name}")
    if change.kind is ItemKind.TIMED:
        message.duration.FromMicroseconds(change.gain(time))
        if change.after:
            message.expire_time.FromMicroseconds(change.after)
    else:
        message.count = change.gain(time)
        message.count_after = min(change.after, UINT64_MAX)
    return message


def grant(item_id: str, kind: ItemKind, amount: int) -> store_pb2.Grant:
    return store_pb2.Grant(
        item_id=item_id,
        count=amount if kind is ItemKind.CONSUMABLE else 0,
        duration=duration(amount) if kind is ItemKind.TIMED else None,
    )


def currency(stored: Currency) -> backend_pb2.Currency:
    return backend_pb2.Currency(
        code=stored.code,
        step_micros=stored.step_micros,
        fee_basis_points=stored.fee_basis_points,
        earnings_wait=duration(stored.earnings_wait),
        paid_first=stored.paid_first,
    )
