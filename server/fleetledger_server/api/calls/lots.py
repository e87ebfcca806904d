"""What wallets are made of, and the real value of the paid money in them."""

from fleetledger.v1 import report_pb2 as pb
from fleetledger.v1 import types_pb2
from fleetledger_server.api import replies, requests
from ledger_core.ledger import Context
from ledger_core.model.lots import Lot, tier_and_platform
from ledger_core.reports import lots


def list_lots(context: Context, request: pb.ListLotsRequest) -> pb.ListLotsResponse:
    page = lots.lots(
        context, request.owner_id, request.currency, request.page_size, request.page_token
    )
    return pb.ListLotsResponse(lots=map(_lot, page.items), next_page_token=page.next_token)


def get_outstanding(
    context: Context, request: pb.GetOutstandingRequest
) -> pb.GetOutstandingResponse:
    found = lots.outstanding(context, request.currency, requests.time(request, "end_time"))
    return pb.GetOutstandingResponse(
        outstanding=[
            pb.Outstanding(
                source=each.source,
                price_currency=each.price_currency,
                paid_micros=str(each.paid_micros),
                value_micros=str(each.value_micros),
            )
            for each in found
        ]
    )


def _lot(lot: Lot) -> pb.Lot:
    value = types_pb2.Price(currency=lot.price_currency, amount_micros=lot.value_micros)
    return pb.Lot(
        top_up_id=lot.top_up_id,
        amount_micros=replies.nearest_int64(lot.amount_micros),
        value=value if lot.is_paid else None,
        expire_time=replies.timestamp(lot.expire_time or None),
        platform=tier_and_platform(lot.queue)[1],
    )
