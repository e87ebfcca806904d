import gzip
from typing import Any

import pytest
from connectrpc.client import ConnectClientSync
from connectrpc.code import Code
from connectrpc.compat import google_protobuf_json_codec
from connectrpc.errors import ConnectError
from connectrpc.method import IdempotencyLevel, MethodInfo, StreamType
from google.rpc.error_details_pb2 import ErrorInfo
from grpc import StatusCode

from fleetledger.v1.ledger_pb2 import RefundRequest, RefundResponse
from fleetledger_server.api.methods import MAX_REQUEST_BYTES, REASON_HEADER, CallError
from ledger_core.errors import Reason
from tests.json_api.fake import HEADERS, PATH, Served

GZIP = {"content-encoding": "gzip"}


def test_a_reply_has_int64_as_strings_and_shows_its_zeros(served: Served) -> None:
    reply = served.post(b'{"amountMicros": "9007199254740993"}')
    assert (reply.status, reply.headers["content-type"]) == (200, "application/json")
    assert reply.body["refundedMicros"] == "9007199254740993"
    assert reply.body["confirmation"]["replayed"] is False
    assert reply.body["confirmation"]["availableMicros"] == "0"


@pytest.mark.parametrize(
    ("code", "reason", "status"),
    [
        (StatusCode.FAILED_PRECONDITION, Reason.INSUFFICIENT_FUNDS, 400),
        (StatusCode.PERMISSION_DENIED, Reason.NO_ALLOWANCE, 403),
        (StatusCode.NOT_FOUND, Reason.NOT_FOUND, 404),
        (StatusCode.ALREADY_EXISTS, Reason.KEY_CONFLICT, 409),
        (StatusCode.DATA_LOSS, Reason.CHAIN_BROKEN, 500),
        (StatusCode.UNAVAILABLE, None, 503),
        (StatusCode.DEADLINE_EXCEEDED, None, 504),
    ],
)
def test_a_failure_has_its_status_and_only_a_refusal_a_reason(
    served: Served, code: StatusCode, reason: Reason | None, status: int
) -> None:
    served.api.error = CallError(code, "no", reason)
    reply = served.post()
    assert (reply.status, reply.headers[REASON_HEADER]) == (status, reason and reason.name)
    assert (reply.body["code"], reply.body["message"]) == (code.name.lower(), "no")


def test_a_faults_text_stays_on_the_server(served: Served) -> None:
    served.api.error = KeyError("secret")
    assert served.post().body == {"code": "internal", "message": "internal error"}


def test_the_token_is_judged_before_the_body(served: Served) -> None:
    reply = served.post(b"nonsense", {"authorization": ""})
    assert (reply.status, reply.headers[REASON_HEADER]) == (401, "BAD_TOKEN")


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ({"path": "/fleetledger.v1.LedgerService/Steal"}, 404),
        ({"method": "GET"}, 405),
        ({"headers": {"content-type": "application/proto"}}, 415),
        ({"headers": {"content-type": "application/json; charset=latin-1"}}, 415),
        ({"headers": {"content-type": "Application/JSON; charset=UTF-8"}}, 200),
        ({"headers": {"content-encoding": "br"}}, 501),
        ({"headers": {"connect-protocol-version": "2"}}, 400),
        ({"headers": {"connect-timeout-ms": "1.5"}}, 400),
        ({"headers": {"connect-timeout-ms": "0"}}, 504),
    ],
)
def test_the_envelope_is_checked(served: Served, options: dict[str, Any], status: int) -> None:
    assert served.post(**options).status == status
    assert len(served.api.requests) == (status == 200)


@pytest.mark.parametrize("path", ["/fleetledger.v1.BackendService/Refund", "/refund", PATH + "/"])
def test_a_call_at_the_wrong_path_is_told_the_right_one(served: Served, path: str) -> None:
    reply = served.post(path=path)
    assert (reply.status, reply.body["message"]) == (404, f"the path of Refund is {PATH}")


def test_the_timeout_reaches_the_api(served: Served) -> None:
    served.post(headers={"connect-timeout-ms": "60000"})
    assert served.api.timeout_seconds == pytest.approx(55, abs=5)


@pytest.mark.parametrize("excess", [0, 1])
@pytest.mark.parametrize("form", ["plain", "chunked", "gzip"])
def test_the_body_limit_holds_in_every_form(served: Served, form: str, excess: int) -> None:
    body = b"{}".ljust(MAX_REQUEST_BYTES + excess)
    if form == "gzip":
        reply = served.post(gzip.compress(body), GZIP)
    else:
        reply = served.post(iter([body[:100], body[100:]]) if form == "chunked" else body)
    expected = (400, "INVALID_REQUEST") if excess else (200, None)
    assert (reply.status, reply.headers[REASON_HEADER]) == expected


@pytest.mark.parametrize(
    "body",
    [b"{}", gzip.compress(b"{}")[:-1], gzip.compress(b"{}") * 2],
    ids=["plain", "cut", "twice"],
)
def test_damaged_gzip_is_refused(served: Served, body: bytes) -> None:
    assert "gzip" in served.post(body, GZIP).body["message"]


def test_connects_own_client_understands_replies_and_refusals(served: Served) -> None:
    method = MethodInfo(
        name="Refund",
        service_name="fleetledger.v1.LedgerService",
        input=RefundRequest,
        output=RefundResponse,
        idempotency_level=IdempotencyLevel.UNKNOWN,
        stream_type=StreamType.UNARY,
    )
    address, codec = f"http://127.0.0.1:{served.server.port}", google_protobuf_json_codec()
    headers = {"authorization": HEADERS["authorization"]}
    request = RefundRequest(amount_micros=2**62 + 1)
    with ConnectClientSync(address, codec=codec, timeout_ms=10_000) as client:
        response = client.execute_unary(request=request, method=method, headers=headers)
        with pytest.raises(ConnectError) as caught:
            client.execute_unary(request=request, method=method)
    assert response.refunded_micros == 2**62 + 1
    assert caught.value.code is Code.UNAUTHENTICATED
    (detail,) = caught.value.details
    assert detail.type_name == "google.rpc.ErrorInfo"
    info = ErrorInfo.FromString(detail.message_bytes)
    assert (info.reason, info.domain) == ("BAD_TOKEN", "fleetledger")
