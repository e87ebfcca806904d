"""What the lines of a reply say about lots, the terms of top-ups, and chargebacks."""

from collections.abc import Sequence

from fleetledger.v1 import report_pb2 as pb
from fleetledger.v1.types_pb2 import Price
from fleetledger_server.api import replies
from ledger_core.ledger import Context
from ledger_core.limits import MAX_LISTED_MOVES
from ledger_core.model.lines import Detail, Kind, Line, LotMove
from ledger_core.reports import lots


def add_lots(context: Context, messages: Sequence[pb.Line], lines: Sequence[Line]) -> None:
    origins = lots.origins(context, lines)
    for message, line in zip(messages, lines, strict=True):
        detail = line.detail
        if detail.chargeback_id:
            message.chargeback_id = detail.chargeback_id
        if line.kind is Kind.TOP_UP and detail.lots:
            message.MergeFrom(_terms(detail))
        if detail.lots:
            for listed, moves in (
                (message.lots, detail.lots),
                (message.repaid, detail.repaid or []),
            ):
                listed.extend([_move(move, origins) for move in moves[:MAX_LISTED_MOVES]])
                message.unlisted_move_count += len(moves) - len(listed)


def _terms(top_up: Detail) -> pb.Line:
    price = Price(currency=top_up.price_currency, amount_micros=top_up.price_micros)
    return pb.Line(
        price=price if top_up.price_micros else None,
        bonus_micros=top_up.bonus_micros,
        expire_time=replies.timestamp(top_up.end_time or None),
        platform=top_up.platform,
    )


def _move(move: LotMove, origins: dict[int, lots.Origin]) -> pb.LotMove:
    top_up_id, price_currency = origins.get(move.line_id, lots.Origin())
    value = Price(currency=price_currency, amount_micros=move.value_micros)
    return pb.LotMove(
        top_up_id=top_up_id,
        paid=move.is_paid,
        amount_micros=move.micros,
        held_micros=move.held_micros,
        value=value if move.is_paid else None,
    )
