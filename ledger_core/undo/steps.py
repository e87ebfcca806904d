"""Works out what a page of lines needs, and does it.

Lines are undone newest first. Money that was passed on, or spent, under the same token is then back
in a wallet before it is taken out, so nobody loses their own lots in its place.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from msgspec import DecodeError

from ledger_core.commit import evidence
from ledger_core.errors import Reason, Refusal
from ledger_core.jobs import settlement
from ledger_core.jobs.actors import AsCaller
from ledger_core.jobs.batches import cut
from ledger_core.ledger import Context
from ledger_core.model import chains, ids
from ledger_core.model.callers import BACKEND_PREFIX, Caller
from ledger_core.model.checks import check_note, invalid
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind, Line
from ledger_core.model.rows import Wallet
from ledger_core.rules.actions import Heading
from ledger_core.rules.holds import Release
from ledger_core.rules.operation import Operation, OrderState
from ledger_core.rules.orders import Order, OrderKey
from ledger_core.rules.refunds import Refund, SettleFirst
from ledger_core.rules.reversals import ReverseTransfer
from ledger_core.undo.parts import Part
from ledger_core.undo.selection import Selection, read_page

# Live traffic waits for the owners that a commit has locked, so a page takes several.
_COMMIT_WEIGHT = 256


class _Task(NamedTuple):
    """The undoing of one order or transfer."""

    row: LineRow
    operation: Operation[Any]
    kind: Kind
    changes: dict[Wallet, int]
    item_count: int = 0


def preview(context: Context, selection: Selection, page_token: str = "") -> Part:
    part, selection, rows = _begin(context, selection, page_token)
    for task in _plan(context, selection, rows, "", part):
        part.count(task.kind, task.changes, task.item_count)
    return part


def check_reason(note: str) -> None:
    check_note("note", note)
    if not note.strip():
        raise invalid("note", "is required")


def undo(context: Context, selection: Selection, note: str, page_token: str = "") -> Part:
    check_reason(note)
    part, selection, rows = _begin(context, selection, page_token)
    whose = f"scope {selection.scope}" if selection.scope else f"token {selection.token_id}"
    context.heading = Heading("Undo", f"{whose}: {note}")
    while tasks := _plan(context, selection, rows, note, part):
        _settle(context, tasks)
        for task in tasks:
            task.operation.is_always_logged = True
        rows = []
        for run in cut(tasks, lambda task: task.operation.weight, _COMMIT_WEIGHT):
            outcomes = context.run_all([task.operation for task in run])
            for task, outcome in zip(run, outcomes, strict=True):
                if _was_captured(task, outcome):
                    rows.append(task.row)
                else:
                    _count(context, part, task, outcome)
    return part


def parts(step: Callable[[str], Part]) -> Iterator[Part]:
    """Calls `step` with each page token in turn."""
    yield (part := step(""))
    while part.next_token:
        yield (part := step(part.next_token))


def _begin(
    context: Context, asked: Selection, page_token: str
) -> tuple[Part, Selection, list[LineRow]]:
    selection, rows, next_token = read_page(context, asked, page_token)
    part = Part(selection.end_time, rows[-1].time if rows else None, len(rows))
    part.next_token = next_token
    return part, selection, rows


def _plan(
    context: Context, selection: Selection, rows: list[LineRow], note: str, part: Part
) -> list[_Task]:
    """Counts in `part` what needs no task. The rows only say where to look for verified lines."""
    keyed = []
    for row in rows:
        try:
            line = row.line()
        except DecodeError:
            _fail(context, part, row, chains.broken(f"line {row.id}"))
            continue
        if key := _key_of(context.caller.tenant_id, line):
            keyed.append((row, key))
        elif line.kind not in (Kind.TRANSFER, Kind.RELEASE):
            part.kept_count += 1
    keys = list({key for _, key in keyed})
    claims = AsCaller(context).read_readable(evidence.verified_claims, keys)
    tasks = []
    for row, key in keyed:
        claim = claims.get(key)
        if isinstance(claim, Refusal):
            _fail(context, part, row, claim)
        elif not isinstance(claim, evidence.Claim) or not _vouches(claim, row, selection):
            _fail(context, part, row, chains.broken(f"line {row.id}"))
        elif row != claim.row and selection.covers(claim.row, claim.row.line()):
            pass  # A capture, whose order is undone when its hold is reached.
        elif task := _task(context.caller, row, claim, note):
            tasks.append(task)
        else:
            part.done_count += 1
    return tasks


def _key_of(tenant_id: int, line: Line) -> str | None:
    """The key of the order or the transfer that the line stands for, if it is one to undo."""
    if line.kind in (Kind.SALE, Kind.HOLD, Kind.CAPTURE):
        return ids.order_key(tenant_id, line.owner_id, line.reference_id, line.detail.renewal)
    return ids.key_of(tenant_id, line) if line.kind is Kind.TRANSFER else None


def _vouches(claim: evidence.Claim, row: LineRow, selection: Selection) -> bool:
    return row in (claim.row, *claim.follow_ups[:1]) and selection.covers(row, row.line())


def _task(caller: Caller, row: LineRow, claim: evidence.Claim, note: str) -> _Task | None:
    """None if there is nothing left to undo."""
    order = Order(claim.row, claim.follow_ups)
    line = order.line
    if line.kind is Kind.TRANSFER:
        if claim.follow_ups:
            return None
        reversal = ReverseTransfer(caller, claim.item_rows, note)
        changes = {(leg.owner_id, leg.currency): -leg.amount_micros for leg in reversal.legs}
        return _Task(row, reversal, Kind.TRANSFER_REVERSAL, changes)
    key = OrderKey(line.owner_id, line.reference_id, line.detail.renewal)
    if order.state is OrderState.HELD:
        release = Release(caller, key)
        release.see(claim.row, claim.follow_ups)
        return _Task(row, release, Kind.RELEASE, {release.wallet: order.amount_micros})
    if order.state is not OrderState.PAID or order.payment is None:
        return None
    # Named after the order's latest line, so that no earlier refund of a part has taken the id.
    latest_id = (claim.row, *claim.follow_ups)[-1].id
    refund = Refund(caller, f"{BACKEND_PREFIX}undo/{latest_id}", key, note=note)
    refund.see(claim.row, claim.follow_ups)
    changes = {refund.wallet: order.paid_micros - order.refunded_micros}
    return _Task(row, refund, Kind.REFUND, changes, len(order.payment.line().detail.items or ()))


def _settle(context: Context, tasks: list[_Task]) -> None:
    session_ids = {task.row.session_id for task in tasks if task.row.session_id}
    # A session that is damaged stays unsettled, and each of its tasks then fails by itself.
    with suppress(Refusal):
        settlement.settle_all(context, settlement.unsettled_among(context, list(session_ids)))


def _was_captured(task: _Task, outcome: object) -> bool:
    """Whether a hold was captured since it was read. That is final, so one more plan is enough."""
    is_too_late = isinstance(outcome, Refusal) and outcome.reason is Reason.WRONG_STATE
    return is_too_late and task.kind is Kind.RELEASE


def _count(context: Context, part: Part, task: _Task, outcome: Any) -> None:
    if isinstance(outcome, SettleFirst):
        outcome = chains.broken(f"session {outcome.session_id}")
    if isinstance(outcome, Refusal) and outcome.reason is not Reason.ALREADY_REFUNDED:
        _fail(context, part, task.row, outcome)
    elif isinstance(outcome, Refusal) or outcome.replayed:
        part.done_count += 1
    elif task.kind is Kind.REFUND:
        # Somebody may have refunded a part since the order was read.
        part.count(task.kind, dict.fromkeys(task.changes, outcome.refunded_micros), task.item_count)
    else:
        part.count(task.kind, task.changes, task.item_count)


def _fail(context: Context, part: Part, row: LineRow, refusal: Refusal) -> None:
    context.raise_alarm_if_broken(refusal)
    part.failures[row.id] = str(refusal)
