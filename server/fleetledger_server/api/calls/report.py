"""ReportService: what support and finance read."""

from functools import partial

from fleetledger.v1 import backend_pb2, types_pb2
from fleetledger.v1 import report_pb2 as pb
from fleetledger_server.api import replies, requests
from fleetledger_server.api.line_lots import add_lots
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.reports import (
    archived,
    balances,
    books,
    capacity,
    earnings,
    feed,
    line_orders,
    lines,
    orders,
    payouts,
    running_balance,
    tokens,
)


def list_statement(context: Context, request: pb.ListStatementRequest) -> pb.ListStatementResponse:
    read_page = partial(
        lines.statement,
        context,
        request.owner_id,
        request.currency,
        requests.time(request, "start_time"),
        requests.time(request, "end_time"),
        request.page_size,
    )
    if request.with_balances:
        page, running = running_balance.with_balances(context, read_page, request.page_token)
    else:
        page, running = read_page(request.page_token), []
    listed = _lines(context, page.items)
    for line, micros in zip(listed, running, strict=False):
        line.balance_micros = replies.nearest_int64(micros)
    return pb.ListStatementResponse(lines=listed, next_page_token=page.next_token)


def list_events(context: Context, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
    start_time = requests.time(request, "start_time")
    wait = requests.duration(request, "wait") or 0
    page = feed.events(context, request.cursor, request.page_size, start_time, wait)
    return pb.ListEventsResponse(lines=_lines(context, page.items), cursor=page.next_token)


def list_token_lines(
    context: Context, request: pb.ListTokenLinesRequest
) -> pb.ListTokenLinesResponse:
    token_id = requests.minted_id("token_id", request.token_id)
    page = lines.token_lines(context, token_id, request.page_size, request.page_token)
    return pb.ListTokenLinesResponse(
        lines=_lines(context, page.items), next_page_token=page.next_token
    )


def get_transaction(
    context: Context, request: pb.GetTransactionRequest
) -> pb.GetTransactionResponse:
    stored = books.transaction(
        context, requests.minted_id("transaction_id", request.transaction_id)
    )
    header = stored.header
    entries = [
        pb.Entry(
            kind=f"ACCOUNT_KIND_{entry.kind.name}",
            owner_id=entry.owner_id,
            currency=entry.currency,
            amount_micros=entry.amount_micros,
        )
        for entry in header.entries
    ]
    return pb.GetTransactionResponse(
        transaction=pb.Transaction(
            transaction_id=str(header.id),
            entries=entries,
            shard=ids.shard_of(header.id),
            sequence=ids.count_of(header.id),
            previous_hash=bytes.fromhex(stored.previous_hash),
            hash=bytes.fromhex(stored.hash),
            session_id=replies.text_id(header.session_id),
            journal_head_hash=bytes.fromhex(stored.memo().journal_head),
            time=replies.timestamp(header.time),
        )
    )


def get_subscription(
    context: Context, request: pb.GetSubscriptionRequest
) -> pb.GetSubscriptionResponse:
    stored = orders.subscription(context, requests.order_key(request.order))
    return pb.GetSubscriptionResponse(
        state=f"SUBSCRIPTION_STATE_{stored.state.name}",
        renewal_count=stored.renewal_count,
        paid_until_time=replies.timestamp(stored.paid_until_time),
        retry_time=replies.timestamp(stored.retry_time),
    )


def get_trial_balance(
    context: Context, request: pb.GetTrialBalanceRequest
) -> pb.GetTrialBalanceResponse:
    trial = books.trial_balance(context, request.currency, requests.time(request, "end_time"))
    return pb.GetTrialBalanceResponse(
        totals=[
            pb.Total(kind=f"ACCOUNT_KIND_{kind.name}", amount_micros=str(micros))
            for kind, micros in trial.totals.items()
        ],
        unsettled_wallet_micros=str(trial.unsettled_wallet_micros),
    )


def get_capacity(context: Context, _: pb.GetCapacityRequest) -> pb.GetCapacityResponse:
    def backlog(count: int, age: int, micros: dict[str, int]) -> pb.Backlog:
        amounts = {code: str(amount) for code, amount in micros.items() if amount}
        return pb.Backlog(count=count, oldest_age=replies.duration(age), amount_micros=amounts)

    found, accrual_count = capacity.capacity(context)
    return pb.GetCapacityResponse(
        accruals=backlog(accrual_count, found.accrual_age, found.accrual_micros),
        sessions=backlog(found.session_count, found.session_age, found.session_micros),
        advisories=found.advisories(),
    )


def list_earnings(context: Context, request: pb.ListEarningsRequest) -> pb.ListEarningsResponse:
    page = earnings.earnings(
        context, request.owner_id, request.currency, request.page_size, request.page_token
    )
    reply = pb.ListEarningsResponse(next_page_token=page.next_token)
    for item in page.items:
        message = reply.lines.add(
            kind=f"EARNINGS_KIND_{item.kind.name}",
            amount_micros=item.amount_micros,
            payout_id=item.payout_id,
            time=replies.timestamp(item.time),
            transaction_id=replies.text_id(item.transaction_id),
            session_id=replies.text_id(item.session_id),
        )
        if line := item.line:
            message.sku = line.sku
            message.order.CopyFrom(
                types_pb2.OrderKey(
                    buyer_id=line.owner_id, order_id=line.reference_id, renewal=line.detail.renewal
                )
            )
    return reply


def list_payable(context: Context, request: pb.ListPayableRequest) -> pb.ListPayableResponse:
    page = balances.payable(
        context, request.currency, request.minimum_micros, request.page_size, request.page_token
    )
    return pb.ListPayableResponse(
        balances=map(replies.balance, page.items), next_page_token=page.next_token
    )


def list_payouts(context: Context, request: pb.ListPayoutsRequest) -> pb.ListPayoutsResponse:
    page = payouts.external(
        context,
        request.currency,
        requests.time(request, "start_time"),
        requests.time(request, "end_time"),
        request.page_size,
        request.page_token,
    )
    listed = [
        pb.PayoutRecord(
            payout_id=payout.payout_id,
            owner_id=payout.owner_id,
            currency=payout.currency,
            amount_micros=payout.amount_micros,
            state="PAYOUT_STATE_REVERSED" if payout.is_reversed else "PAYOUT_STATE_PAID",
            time=replies.timestamp(payout.time),
            transaction_id=str(payout.transaction_id),
        )
        for payout in page.items
    ]
    return pb.ListPayoutsResponse(payouts=listed, next_page_token=page.next_token)


def list_currencies(context: Context, _: pb.ListCurrenciesRequest) -> pb.ListCurrenciesResponse:
    config = context.ledger.tenants.fresh_config(context.caller.tenant_id)
    return pb.ListCurrenciesResponse(currencies=map(replies.currency, config.currencies.values()))


def list_tokens(context: Context, request: pb.ListTokensRequest) -> pb.ListTokensResponse:
    page = tokens.tokens(
        context, request.scope, request.include_ended, request.page_size, request.page_token
    )
    return pb.ListTokensResponse(tokens=map(_token, page.items), next_page_token=page.next_token)


def get_token(context: Context, request: pb.GetTokenRequest) -> pb.GetTokenResponse:
    caller, asked = context.caller, request.token_id
    token_id = requests.minted_id("token_id", asked) if asked else caller.token_id
    reply = pb.GetTokenResponse(
        token=_token(tokens.by_id(context, token_id)),
        tenant=context.ledger.tenants.config(caller.tenant_id).name,
    )
    with context.read() as tx:
        if cut_time := archived.floor(tx).time:
            reply.archived_before.FromMicroseconds(cut_time)
    return reply


def list_allowances(
    context: Context, request: pb.ListAllowancesRequest
) -> pb.ListAllowancesResponse:
    page = balances.allowances(
        context,
        request.scope,
        request.owner_id,
        request.page_size,
        request.page_token,
        request.every_scope,
    )
    listed = [
        pb.AllowanceUse(
            allowance=backend_pb2.Allowance(
                grant_id=stored.grant_id,
                scope=stored.scope,
                owner_id=stored.owner_id,
                currency=stored.currency,
                cap_micros=stored.cap_micros,
                allow_transfers=stored.allow_transfers,
                offers_only=stored.offers_only,
                allow_consume=stored.allow_consume,
                platform=stored.platform,
            ),
            used_micros=stored.used_micros,
            expire_time=replies.timestamp(stored.expire_time),
        )
        for stored in page.items
    ]
    return pb.ListAllowancesResponse(allowances=listed, next_page_token=page.next_token)


def _lines(context: Context, items: list[lines.StatementLine]) -> list[pb.Line]:
    messages = list(map(replies.statement_line, items, line_orders.orders_of(context, items)))
    add_lots(context, messages, [item.line for item in items])
    return messages


def _token(token: tokens.Token) -> pb.Token:
    return pb.Token(
        token_id=str(token.id),
        role=f"ROLE_{token.role.name}",
        scope=token.scope,
        label=token.label,
        create_time=replies.timestamp(token.create_time),
        expire_time=replies.timestamp(token.expire_time),
        revoke_time=replies.timestamp(token.revoke_time),
        stored_bytes_per_hour=token.stored_bytes_per_hour,
        daily_limit_micros=token.daily_limits,
        creator_token_id=replies.text_id(token.creator_id),
        creator=token.creator,
        last_use_time=replies.timestamp(token.last_use_time),
    )
