"""Runs the operations that act on an earlier line or payout, once that has been verified."""

from collections.abc import Sequence
from typing import Any, TypeVar

from ledger_core.commit import evidence
from ledger_core.errors import Refusal
from ledger_core.jobs import settlement
from ledger_core.ledger import Context
from ledger_core.model.history import LineRow
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx
from ledger_core.rules.chargebacks import ReverseChargeback
from ledger_core.rules.operation import Confirmation
from ledger_core.rules.orders import FollowUp
from ledger_core.rules.payouts import ReversePayout
from ledger_core.rules.refunds import Refund, SettleFirst

T = TypeVar("T")


def show_origins(tx: Tx, operations: Sequence[FollowUp[Any]]) -> list[Refusal | None]:
    """Shows each operation the line that it follows. Gives None where it may go on to commit."""
    claims = evidence.verified_claims(tx, [operation.origin_key for operation in operations])
    refusals: list[Refusal | None] = []
    for operation in operations:
        try:
            claim = None if operation.is_hidden else claims.get(operation.origin_key)
            operation.see(*_sound(claim))
            refusals.append(None)
        except Refusal as refusal:
            refusals.append(refusal)
    return refusals


def run(context: Context, operation: FollowUp[T]) -> T:
    with context.read(Mode.LOOKUP) as tx:
        (refusal,) = show_origins(tx, [operation])
    if refusal:
        raise refusal
    return context.run(operation)


def refund(context: Context, operation: Refund) -> Confirmation:
    outcome = run(context, operation)
    while isinstance(outcome, SettleFirst):
        settlement.settle(context, settlement.find_session(context, outcome.session_id))
        outcome = context.run(operation)
    return outcome


def reverse_chargeback(context: Context, operation: ReverseChargeback) -> Confirmation:
    keys = [operation.origin_key, operation.chargeback_key]
    with context.read(Mode.LOOKUP) as tx:
        claims = evidence.verified_claims(tx, keys)
    top_up, chargeback = (_sound(claims.get(key)) for key in keys)
    operation.see(*top_up)
    operation.see_chargeback(chargeback[0])
    return context.run(operation)


def _sound(claim: evidence.Claim | Refusal | None) -> tuple[LineRow | None, list[LineRow]]:
    if isinstance(claim, Refusal):
        raise claim
    return (claim.row, claim.follow_ups) if claim else (None, [])


def reverse_payout(context: Context, operation: ReversePayout) -> Confirmation:
    with context.read(Mode.LOOKUP) as tx:
        payout = evidence.verified_posting(tx, operation.origin_key)
    operation.see(payout)
    return context.run(operation)
