"""Handing a match its token."""

from fleetledger.v1 import backend_pb2, ledger_pb2
from fleetledger_server.api import replies, requests
from ledger_core.jobs import matches
from ledger_core.ledger import Context


def start_match(
    context: Context, request: backend_pb2.StartMatchRequest
) -> backend_pb2.StartMatchResponse:
    match = matches.start_match(
        context,
        request.request_id,
        request.scope,
        requests.allowances(request.allowances),
        requests.duration(request, "ttl"),
        requests.duration(request, "code_ttl"),
        request.label,
        requests.optional(request, "stored_bytes_per_hour"),
    )
    return backend_pb2.StartMatchResponse(
        token_id=str(match.token_id),
        expire_time=replies.timestamp(match.expire_time),
        code=match.code,
        code_expire_time=replies.timestamp(match.code_expire_time),
    )


def exchange_code(
    context: Context, request: ledger_pb2.ExchangeCodeRequest
) -> ledger_pb2.ExchangeCodeResponse:
    codes = context.ledger.tokens.codes
    code = codes.parse(context.credential)
    token, scope, expire_time = codes.exchange(code, request.nonce)
    return ledger_pb2.ExchangeCodeResponse(
        token_id=str(code.token_id),
        token=token,
        scope=scope,
        expire_time=replies.timestamp(expire_time),
    )
