"""The catalogue, what owners have of it, and their spending limits."""

from collections.abc import Sequence

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2, store_pb2
from fleetledger_server.api import replies, requests
from ledger_core.ledger import Context
from ledger_core.limits import MAX_BATCH_ITEMS, MAX_GRANTS, MAX_SHARES
from ledger_core.model.catalogue import Entitlement, Offer, Terms
from ledger_core.model.checks import invalid
from ledger_core.model.lines import ItemKind, Kind
from ledger_core.reports import orders, owned, store
from ledger_core.rules import spending_limits
from ledger_core.rules.catalogue import NewOffer, PutCatalogue
from ledger_core.rules.entitlements import Consume, Grant, GrantItems, TakeItems

_EVENT_KINDS = {
    Kind.SALE: report_pb2.ITEM_EVENT_KIND_SALE,
    Kind.CAPTURE: report_pb2.ITEM_EVENT_KIND_SALE,
    Kind.REFUND: report_pb2.ITEM_EVENT_KIND_REFUND,
    Kind.GRANT_ITEMS: report_pb2.ITEM_EVENT_KIND_GRANT,
    Kind.TAKE_ITEMS: report_pb2.ITEM_EVENT_KIND_TAKE,
    Kind.CONSUME: report_pb2.ITEM_EVENT_KIND_CONSUME,
}


def put_catalogue(
    context: Context, request: backend_pb2.PutCatalogueRequest
) -> backend_pb2.PutCatalogueResponse:
    items = [(item.item_id, item.kind) for item in request.items[: MAX_BATCH_ITEMS + 1]]
    context.run(PutCatalogue(items, list(map(_new_offer, request.offers[: MAX_BATCH_ITEMS + 1]))))
    return backend_pb2.PutCatalogueResponse()


def grant_items(
    context: Context, request: backend_pb2.GrantItemsRequest
) -> backend_pb2.GrantItemsResponse:
    grants = _grants(request.grants)
    operation = GrantItems(context.caller, request.grant_id, request.owner_id, grants, request.note)
    return backend_pb2.GrantItemsResponse(replayed=context.run(operation).replayed)


def take_items(
    context: Context, request: backend_pb2.TakeItemsRequest
) -> backend_pb2.TakeItemsResponse:
    grants = _grants(request.grants)
    operation = TakeItems(context.caller, request.take_id, request.owner_id, grants, request.note)
    return backend_pb2.TakeItemsResponse(replayed=context.run(operation).replayed)


def consume(context: Context, request: ledger_pb2.ConsumeRequest) -> ledger_pb2.ConsumeResponse:
    used = [Grant(request.item_id, request.count)]
    replayed, left = context.run(
        Consume(context.caller, request.consume_id, request.owner_id, used)
    )
    return ledger_pb2.ConsumeResponse(replayed=replayed, count=min(left, replies.UINT64_MAX))


def set_spending_limit(
    context: Context, request: backend_pb2.SetSpendingLimitRequest
) -> backend_pb2.SetSpendingLimitResponse:
    limit = None
    if asked := requests.optional(request, "limit"):
        limit = spending_limits.new_limit(asked.cap_micros, asked.period, asked.time_zone)
    elif not request.remove:
        raise invalid("change", "must be a limit, or `remove` set to true")
    context.run(spending_limits.SetSpendingLimit(request.owner_id, request.currency, limit))
    return backend_pb2.SetSpendingLimitResponse()


def list_offers(
    context: Context, request: ledger_pb2.ListOffersRequest
) -> ledger_pb2.ListOffersResponse:
    page = store.offers(context, request.sku_prefix, request.page_size, request.page_token)
    listings = [
        ledger_pb2.Listing(offer=_offer(each.offer), stock_left=each.stock_left)
        for each in page.items
    ]
    return ledger_pb2.ListOffersResponse(listings=listings, next_page_token=page.next_token)


def list_entitlements(
    context: Context, request: ledger_pb2.ListEntitlementsRequest
) -> ledger_pb2.ListEntitlementsResponse:
    item_ids = request.item_ids[: MAX_BATCH_ITEMS + 1]
    page = store.entitlements(
        context, request.owner_id, item_ids, request.page_size, request.page_token
    )
    return ledger_pb2.ListEntitlementsResponse(
        entitlements=map(_entitlement, page.items), next_page_token=page.next_token
    )


def list_owner_orders(
    context: Context, request: report_pb2.ListOwnerOrdersRequest
) -> report_pb2.ListOwnerOrdersResponse:
    page = orders.receipts_of_wallet(
        context, request.owner_id, request.currency, request.page_size, request.page_token
    )
    return report_pb2.ListOwnerOrdersResponse(
        orders=map(replies.order, page.items), next_page_token=page.next_token
    )


def list_item_history(
    context: Context, request: report_pb2.ListItemHistoryRequest
) -> report_pb2.ListItemHistoryResponse:
    page = owned.item_history(context, request.owner_id, request.page_size, request.page_token)
    return report_pb2.ListItemHistoryResponse(
        events=map(_item_event, page.items), next_page_token=page.next_token
    )


def get_spending_limit(
    context: Context, request: report_pb2.GetSpendingLimitRequest
) -> report_pb2.GetSpendingLimitResponse:
    if (limit := owned.spending_limit(context, request.owner_id, request.currency)) is None:
        return report_pb2.GetSpendingLimitResponse()
    return report_pb2.GetSpendingLimitResponse(
        limit=backend_pb2.SpendingLimit(
            cap_micros=limit.cap_micros,
            period=f"PERIOD_{limit.period.name}",
            time_zone=limit.time_zone,
        ),
        used_micros=limit.used_micros,
        period_end_time=replies.timestamp(limit.end_time),
    )


def _item_event(event: owned.ItemEvent) -> report_pb2.ItemEvent:
    message = report_pb2.ItemEvent(
        kind=_EVENT_KINDS[event.kind],
        items=[replies.item_change(each, event.time) for each in event.changes],
        reference_id=event.reference_id,
        scope=event.scope,
        token_id=replies.text_id(event.token_id),
        note=event.note,
        time=replies.timestamp(event.time),
        transaction_id=replies.text_id(event.transaction_id),
        session_id=replies.text_id(event.session_id),
    )
    if line := event.line:
        message.sku = line.sku
        message.order.buyer_id, message.order.order_id = line.owner_id, line.reference_id
        message.order.renewal = line.detail.renewal
    return message


def _grants(asked: Sequence[store_pb2.Grant]) -> list[Grant]:
    return [
        Grant(grant.item_id, grant.count, requests.duration(grant, "duration"))
        for grant in asked[: MAX_GRANTS + 1]
    ]


def _new_offer(asked: store_pb2.Offer) -> NewOffer:
    terms = Terms(
        asked.currency,
        asked.price_micros,
        tuple((share.seller_id, share.basis_points) for share in asked.shares[: MAX_SHARES + 1]),
        requests.optional(asked, "fee_basis_points"),
        start_time=requests.time(asked, "start_time"),
        end_time=requests.time(asked, "end_time"),
        stock=requests.optional(asked, "stock"),
        per_buyer_limit=asked.per_buyer_limit,
        scope_prefix=asked.scope_prefix,
        paid_only=asked.paid_only,
        withdrawn=asked.withdrawn,
    )
    return NewOffer(asked.sku, terms, _grants(asked.grants))


def _offer(stored: Offer) -> store_pb2.Offer:
    terms = stored.terms
    return store_pb2.Offer(
        sku=stored.sku,
        currency=terms.currency,
        price_micros=terms.price_micros,
        shares=[{"seller_id": seller, "basis_points": points} for seller, points in terms.shares],
        fee_basis_points=terms.fee_basis_points,
        grants=[replies.grant(*each) for each in terms.grants],
        start_time=replies.timestamp(terms.start_time),
        end_time=replies.timestamp(terms.end_time),
        stock=terms.stock,
        per_buyer_limit=terms.per_buyer_limit,
        scope_prefix=terms.scope_prefix,
        paid_only=terms.paid_only,
        withdrawn=terms.withdrawn,
    )


def _entitlement(stored: Entitlement) -> store_pb2.Entitlement:
    is_timed = stored.kind is ItemKind.TIMED
    return store_pb2.Entitlement(
        owner_id=stored.owner_id,
        item_id=stored.item_id,
        kind=f"ITEM_KIND_{stored.kind.name}",
        count=1 if is_timed else min(stored.figure, replies.UINT64_MAX),
        expire_time=replies.timestamp(stored.figure) if is_timed else None,
    )
