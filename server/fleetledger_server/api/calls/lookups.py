"""ReportService: what staff look up about one owner, order, scope, token or currency."""

from fleetledger.v1 import report_pb2 as pb
from fleetledger.v1 import types_pb2
from fleetledger_server.api import replies, requests
from ledger_core.ledger import Context
from ledger_core.reports import commitments, line_orders, supply, trails


def list_holds(context: Context, request: pb.ListHoldsRequest) -> pb.ListHoldsResponse:
    page = commitments.holds(context, request.owner_id, request.page_size, request.page_token)
    return pb.ListHoldsResponse(
        orders=map(replies.order, page.items), next_page_token=page.next_token
    )


def list_subscriptions(
    context: Context, request: pb.ListSubscriptionsRequest
) -> pb.ListSubscriptionsResponse:
    page = commitments.subscriptions(
        context, request.owner_id, request.page_size, request.page_token
    )
    reply = pb.ListSubscriptionsResponse(next_page_token=page.next_token)
    for stored, row in page.items:
        line = row.line()
        reply.subscriptions.add(
            order=types_pb2.OrderKey(buyer_id=line.owner_id, order_id=line.reference_id),
            sku=line.sku,
            currency=line.currency,
            amount_micros=-line.amount_micros,
            state=f"SUBSCRIPTION_STATE_{stored.state.name}",
            renewal_count=stored.renewal_count,
            paid_until_time=replies.timestamp(stored.paid_until_time),
            retry_time=replies.timestamp(stored.retry_time),
        )
    return reply


def list_order_lines(
    context: Context, request: pb.ListOrderLinesRequest
) -> pb.ListOrderLinesResponse:
    order = requests.order_key(request.order)
    page = trails.order_lines(context, order, request.page_size, request.page_token)
    lines = map(replies.statement_line, page.items, line_orders.orders_of(context, page.items))
    return pb.ListOrderLinesResponse(lines=lines, next_page_token=page.next_token)


def get_order_shares(
    context: Context, request: pb.GetOrderSharesRequest
) -> pb.GetOrderSharesResponse:
    return pb.GetOrderSharesResponse(
        shares=[
            pb.SharePayment(
                seller_id=share.seller_id,
                kind=f"EARNINGS_KIND_{share.kind.name}" if share.kind else None,
                amount_micros=share.amount_micros,
                transaction_id=replies.text_id(share.transaction_id),
            )
            for share in trails.share_payments(context, requests.order_key(request.order))
        ]
    )


def list_sessions(context: Context, request: pb.ListSessionsRequest) -> pb.ListSessionsResponse:
    page = trails.sessions(context, request.scope, request.page_size, request.page_token)
    return pb.ListSessionsResponse(
        sessions=[replies.session(*each) for each in page.items], next_page_token=page.next_token
    )


def get_supply(context: Context, request: pb.GetSupplyRequest) -> pb.GetSupplyResponse:
    asked = request.times[: supply.MAX_TIMES + 1]
    times = [requests.timestamp("times", time) for time in asked]
    return pb.GetSupplyResponse(
        supplies=[
            pb.Supply(
                time=replies.timestamp(each.time),
                issued_micros=str(each.issued),
                spent_micros=str(each.spent),
                expired_micros=str(each.expired),
                outstanding_micros=str(each.outstanding),
            )
            for each in supply.supply(context, request.currency, times)
        ]
    )
