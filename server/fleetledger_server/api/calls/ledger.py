"""LedgerService: what game servers call."""

from operator import attrgetter

from fleetledger.v1 import ledger_pb2 as pb
from fleetledger_server.api import batches, replies, requests
from fleetledger_server.api.methods import OneWrite
from fleetledger_server.api.sale_batches import SaleBatches
from ledger_core.jobs import follow_ups, settlement
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_id, invalid
from ledger_core.reports import balances, orders
from ledger_core.rules.holds import Capture, Hold, Release
from ledger_core.rules.purchases import Charges, RecordSales
from ledger_core.rules.refunds import Refund
from ledger_core.rules.sales import Sale
from ledger_core.rules.transfers import RecordTransfer


def _movements(
    caller: Caller, item: pb.RecordRequest, sales: list[Sale]
) -> RecordSales | RecordTransfer:
    """The sales, in the item's scope and session, or else the item's transfer."""
    scope, session = item.scope, item.session_id
    session_id = ids.parse(session) if session else 0
    operation: RecordSales | RecordTransfer
    if sales:
        operation = RecordSales(caller, scope, sales, session_id)
    elif item.HasField("transfer"):
        operation = RecordTransfer(caller, scope, requests.transfer(item.transfer), session_id)
    else:
        caller.resolve_scope(scope)
        raise invalid("movement", "must be a sale or a transfer")
    # After the constructor, whose FORBIDDEN outranks a malformed field.
    if session:
        check_id("session_id", session)
    return operation


def _scope_and_session(item: pb.RecordRequest) -> tuple[str, str] | None:
    return (item.scope, item.session_id) if item.HasField("sale") else None


def _charges(caller: Caller, item: pb.ChargeRequest, sales: list[Sale]) -> Charges:
    return Charges(caller, item.scope, sales)


_RECORDS = SaleBatches(pb.BatchRecordRequest, _scope_and_session)
_CHARGES = SaleBatches(pb.BatchChargeRequest, attrgetter("scope"))


def record(context: Context, request: pb.RecordRequest) -> OneWrite:
    sales = [requests.sale(request.sale)] if request.HasField("sale") else []
    return OneWrite(_movements(context.caller, request, sales), pb.RecordResponse)


def batch_record(context: Context, request: pb.BatchRecordRequest) -> pb.BatchRecordResponse:
    return batches.run(
        context, request.requests, _movements, pb.BatchRecordResponse, _RECORDS.groups(request)
    )


def settle(context: Context, request: pb.SettleRequest) -> pb.SettleResponse:
    if request.WhichOneof("target") == "session_id":
        session_id = requests.minted_id("session_id", request.session_id)
        sessions = [settlement.find_session(context, session_id)]
    else:
        sessions = settlement.unsettled_sessions(context, request.scope)
    settled = settlement.settle_all(context, sessions)
    return pb.SettleResponse(sessions=[replies.session(*each) for each in settled])


def charge(context: Context, request: pb.ChargeRequest) -> OneWrite:
    operation = _charges(context.caller, request, [requests.sale(request.sale)])
    return OneWrite(operation, pb.ChargeResponse)


def batch_charge(context: Context, request: pb.BatchChargeRequest) -> pb.BatchChargeResponse:
    return batches.run(
        context, request.requests, _charges, pb.BatchChargeResponse, _CHARGES.groups(request)
    )


def refund(context: Context, request: pb.RefundRequest) -> pb.RefundResponse:
    order, amount = requests.order_key(request.order), requests.optional(request, "amount_micros")
    operation = Refund(context.caller, request.refund_id, order, amount, request.note)
    outcome = follow_ups.refund(context, operation)
    reply = replies.confirmed(pb.RefundResponse, outcome)
    reply.refunded_micros = outcome.refunded_micros
    return reply


def hold(context: Context, request: pb.HoldRequest) -> OneWrite:
    ttl = requests.duration(request, "ttl")
    operation = Hold(context.caller, request.scope, requests.sale(request.sale), ttl)
    return OneWrite(operation, pb.HoldResponse)


def capture(context: Context, request: pb.CaptureRequest) -> pb.CaptureResponse:
    amount = requests.optional(request, "amount_micros")
    operation = Capture(context.caller, requests.order_key(request.order), amount)
    return replies.confirmed(pb.CaptureResponse, follow_ups.run(context, operation))


def release(context: Context, request: pb.ReleaseRequest) -> pb.ReleaseResponse:
    operation = Release(context.caller, requests.order_key(request.order), request.note)
    return replies.confirmed(pb.ReleaseResponse, follow_ups.run(context, operation))


def get_balances(context: Context, request: pb.GetBalancesRequest) -> pb.GetBalancesResponse:
    found = balances.balances(context, request.owner_ids, request.currency, request.platform)
    return pb.GetBalancesResponse(balances=map(replies.balance, found))


def get_order(context: Context, request: pb.GetOrderRequest) -> pb.GetOrderResponse:
    receipt = orders.receipt(context, requests.order_key(request.order))
    return pb.GetOrderResponse(order=replies.order(receipt))


def get_session(context: Context, request: pb.GetSessionRequest) -> pb.GetSessionResponse:
    session = settlement.find_session(context, requests.minted_id("session_id", request.session_id))
    transaction_ids = settlement.net_transaction_ids(context, session)
    return pb.GetSessionResponse(session=replies.session(session, transaction_ids))


def list_orders(context: Context, request: pb.ListOrdersRequest) -> pb.ListOrdersResponse:
    page = orders.receipts_of_scope(context, request.scope, request.page_size, request.page_token)
    return pb.ListOrdersResponse(
        orders=map(replies.order, page.items), next_page_token=page.next_token
    )
