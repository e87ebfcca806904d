"""Undoing what a token or a scope did."""

from fleetledger.v1 import undo_pb2 as pb
from fleetledger_server.api import replies, requests
from ledger_core.ledger import Context
from ledger_core.model.lines import Kind
from ledger_core.undo import steps
from ledger_core.undo.parts import Part
from ledger_core.undo.selection import Selection, select


def get_undo_preview(
    context: Context, request: pb.GetUndoPreviewRequest
) -> pb.GetUndoPreviewResponse:
    part = steps.preview(context, _selection(request.selection), request.page_token)
    return pb.GetUndoPreviewResponse(part=_part(part), next_page_token=part.next_token)


def undo(context: Context, request: pb.UndoRequest) -> pb.UndoResponse:
    part = steps.undo(context, _selection(request.selection), request.note, request.page_token)
    return pb.UndoResponse(part=_part(part), next_page_token=part.next_token)


def _selection(asked: pb.UndoSelection) -> Selection:
    token_id = requests.minted_id("selection.token_id", asked.token_id) if asked.token_id else None
    start_time, end_time = requests.time(asked, "start_time"), requests.time(asked, "end_time")
    return select(token_id, asked.scope, start_time, end_time)


def _part(part: Part) -> pb.UndoPart:
    return pb.UndoPart(
        line_count=part.line_count,
        refund_count=part.counts[Kind.REFUND],
        release_count=part.counts[Kind.RELEASE],
        reversal_count=part.counts[Kind.TRANSFER_REVERSAL],
        item_count=part.item_count,
        done_count=part.done_count,
        kept_count=part.kept_count,
        amounts=[
            pb.UndoAmounts(
                currency=currency,
                refunded_micros=part.returned[currency, Kind.REFUND],
                released_micros=part.returned[currency, Kind.RELEASE],
                reversed_micros=part.returned[currency, Kind.TRANSFER_REVERSAL],
            )
            for currency in part.currencies
        ],
        wallets=[
            pb.WalletChange(owner_id=owner_id, currency=currency, amount_micros=micros)
            for (owner_id, currency), micros in sorted(part.wallets.items())
            if micros
        ],
        failures=[
            pb.UndoFailure(line_id=str(line_id), message=message)
            for line_id, message in part.failures.items()
        ],
        reached_time=replies.timestamp(part.reached_time),
        end_time=replies.timestamp(part.end_time),
    )
