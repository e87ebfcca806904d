"""BackendService: what the studio's trusted services call."""

from fleetledger.v1 import backend_pb2 as pb
from fleetledger_server.api import batches, replies, requests
from fleetledger_server.api.methods import OneWrite
from ledger_core.jobs import follow_ups
from ledger_core.jobs.drain import Drain
from ledger_core.jobs.revocations import revoke
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller, Role
from ledger_core.model.checks import invalid
from ledger_core.rules import access, payouts, subscriptions, top_ups
from ledger_core.rules.chargebacks import Chargeback, ReverseChargeback
from ledger_core.rules.transfers import PostTransfer
from ledger_core.tenancy.tokens import TokenRequest


def put_currency(context: Context, request: pb.PutCurrencyRequest) -> pb.PutCurrencyResponse:
    fields = {"code": "", **requests.present(request.currency)}
    currency = context.ledger.tenants.put_currency(
        context.caller.tenant_id, by=context.caller, **fields
    )
    return pb.PutCurrencyResponse(currency=replies.currency(currency))


def update_settings(
    context: Context, request: pb.UpdateSettingsRequest
) -> pb.UpdateSettingsResponse:
    changes = requests.present(request.settings)
    settings = context.ledger.tenants.update_settings(
        context.caller.tenant_id, context.caller, **changes
    )
    return pb.UpdateSettingsResponse(
        settings=pb.Settings(
            accrual_split=settings.accrual_split,
            drain_interval=replies.duration(settings.drain_interval),
            session_max_age=replies.duration(settings.session_max_age),
            session_max_movements=settings.session_max_movements,
            refund_window=replies.duration(settings.refund_window),
            backlog_advisory_age=replies.duration(settings.backlog_advisory_age),
            co_write=settings.co_write,
        )
    )


def create_token(context: Context, request: pb.CreateTokenRequest) -> pb.CreateTokenResponse:
    if request.role not in list(map(int, Role)):
        raise invalid("role", "must be a game server, a backend, a reader or support")
    ttl = requests.duration(request, "ttl")
    once = TokenRequest(request.request_id, context.credential) if request.request_id else None
    new = context.ledger.tokens.create(
        context.caller.tenant_id,
        Role(request.role),
        request.scope,
        ttl,
        request.label,
        requests.optional(request, "stored_bytes_per_hour"),
        dict(request.daily_limit_micros),
        by=context.caller,
        request=once,
    )
    return pb.CreateTokenResponse(
        token_id=str(new.token_id), token=new.token, expire_time=replies.timestamp(new.expire_time)
    )


def revoke_token(context: Context, request: pb.RevokeTokenRequest) -> pb.RevokeTokenResponse:
    token_id = requests.minted_id("token_id", request.token_id)
    context.ledger.tokens.revoke(
        context.caller.tenant_id, token_id, request.with_created, by=context.caller
    )
    return pb.RevokeTokenResponse()


def grant_allowances(
    context: Context, request: pb.GrantAllowancesRequest
) -> pb.GrantAllowancesResponse:
    context.run(access.GrantAllowances(requests.allowances(request.allowances)))
    return pb.GrantAllowancesResponse()


def revoke_allowances(
    context: Context, request: pb.RevokeAllowancesRequest
) -> pb.RevokeAllowancesResponse:
    operation = access.RevokeAllowances(
        request.scope, request.owner_id, request.grant_id, request.every_scope, request.note
    )
    revoke(context, operation)
    return pb.RevokeAllowancesResponse()


def set_frozen(context: Context, request: pb.SetFrozenRequest) -> pb.SetFrozenResponse:
    frozen = requests.optional(request, "frozen")
    context.run(access.SetFrozen(request.owner_id, frozen, request.note))
    return pb.SetFrozenResponse()


def _top_up(caller: Caller, request: pb.TopUpRequest) -> top_ups.TopUp:
    price = requests.optional(request, "price")
    return top_ups.TopUp(
        caller,
        request.top_up_id,
        request.owner_id,
        request.currency,
        request.amount_micros,
        request.source,
        requests.metadata(request.metadata),
        price=price and top_ups.Price(price.currency, price.amount_micros),
        bonus_micros=request.bonus_micros,
        expire_time=requests.time(request, "expire_time"),
        platform=request.platform,
        note=request.note,
    )


def top_up(context: Context, request: pb.TopUpRequest) -> OneWrite:
    return OneWrite(_top_up(context.caller, request), pb.TopUpResponse)


def batch_top_up(context: Context, request: pb.BatchTopUpRequest) -> pb.BatchTopUpResponse:
    return batches.run(
        context,
        request.requests,
        lambda caller, item, _: _top_up(caller, item),
        pb.BatchTopUpResponse,
    )


def chargeback(context: Context, request: pb.ChargebackRequest) -> pb.ChargebackResponse:
    amount = requests.optional(request, "amount_micros")
    operation = Chargeback(
        context.caller, request.top_up_id, request.note, request.chargeback_id, amount
    )
    return replies.confirmed(pb.ChargebackResponse, follow_ups.run(context, operation))


def reverse_chargeback(
    context: Context, request: pb.ReverseChargebackRequest
) -> pb.ReverseChargebackResponse:
    operation = ReverseChargeback(
        context.caller, request.top_up_id, request.note, request.chargeback_id
    )
    outcome = follow_ups.reverse_chargeback(context, operation)
    return replies.confirmed(pb.ReverseChargebackResponse, outcome)


def post_transfer(context: Context, request: pb.PostTransferRequest) -> OneWrite:
    operation = PostTransfer(context.caller, requests.transfer(request.transfer))
    return OneWrite(operation, pb.PostTransferResponse)


def payout(context: Context, request: pb.PayoutRequest) -> pb.PayoutResponse:
    if request.destination not in (pb.PAYOUT_DESTINATION_EXTERNAL, pb.PAYOUT_DESTINATION_WALLET):
        raise invalid("destination", "must be external or wallet")
    operation = payouts.Payout(
        context.caller,
        request.payout_id,
        request.owner_id,
        request.currency,
        request.amount_micros,
        to_wallet=request.destination == pb.PAYOUT_DESTINATION_WALLET,
    )
    outcome = context.run(operation)
    reply = replies.confirmed(pb.PayoutResponse, outcome)
    reply.state = pb.PAYOUT_STATE_REVERSED if outcome.is_reversed else pb.PAYOUT_STATE_PAID
    return reply


def reverse_payout(context: Context, request: pb.ReversePayoutRequest) -> pb.ReversePayoutResponse:
    operation = payouts.ReversePayout(context.caller, request.payout_id, request.note)
    return replies.confirmed(
        pb.ReversePayoutResponse, follow_ups.reverse_payout(context, operation)
    )


def subscribe(context: Context, request: pb.SubscribeRequest) -> OneWrite:
    period, grace = (requests.duration(request, field) or 0 for field in ("period", "grace"))
    sale = requests.sale(request.sale)
    operation = subscriptions.Subscribe(context.caller, sale, period, request.months, grace)
    return OneWrite(operation, pb.SubscribeResponse)


def cancel_subscription(
    context: Context, request: pb.CancelSubscriptionRequest
) -> pb.CancelSubscriptionResponse:
    order = requests.order_key(request.order)
    context.run(subscriptions.CancelSubscription(context.caller, order, request.note))
    return pb.CancelSubscriptionResponse()


def resume_subscription(
    context: Context, request: pb.ResumeSubscriptionRequest
) -> pb.ResumeSubscriptionResponse:
    context.run(subscriptions.ResumeSubscription(context.caller, requests.order_key(request.order)))
    return pb.ResumeSubscriptionResponse()


def drain_accruals(context: Context, _: pb.DrainAccrualsRequest) -> pb.DrainAccrualsResponse:
    drain = Drain(context)
    drain.finish(context)
    return pb.DrainAccrualsResponse(
        posting_count=drain.posting_count, failed_seller_ids=sorted(drain.failed_seller_ids)
    )
