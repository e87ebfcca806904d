"""The Connect protocol's unary JSON calls, as an ASGI application in front of the Api."""

import asyncio
import base64
import logging
import re
import time
import zlib
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any, TypeVar

import msgspec
from google.protobuf.message import Message
from google.rpc.error_details_pb2 import ErrorInfo
from grpc import StatusCode

from fleetledger_server.admission.places import Places
from fleetledger_server.admission.threads import Threads
from fleetledger_server.api.methods import (
    MAX_REQUEST_BYTES,
    REASON_HEADER,
    Api,
    CallError,
    Exchange,
    Method,
)
from fleetledger_server.api.request_ids import REQUEST_ID_HEADER, TRACE_HEADER, request_id_for
from fleetledger_server.transports import json_codec
from ledger_core.errors import Reason, Refusal

T = TypeVar("T")

BODY_SECONDS = 30.0
# Bodies are read before their senders are known, so all of them together need a bound too.
MAX_BUFFERED_BYTES = 64 * MAX_REQUEST_BYTES
HTTP_STATUSES = {
    StatusCode.CANCELLED: 499,
    StatusCode.UNKNOWN: 500,
    StatusCode.INVALID_ARGUMENT: 400,
    StatusCode.DEADLINE_EXCEEDED: 504,
    StatusCode.NOT_FOUND: 404,
    StatusCode.ALREADY_EXISTS: 409,
    StatusCode.PERMISSION_DENIED: 403,
    StatusCode.RESOURCE_EXHAUSTED: 429,
    StatusCode.FAILED_PRECONDITION: 400,
    StatusCode.ABORTED: 409,
    StatusCode.OUT_OF_RANGE: 400,
    StatusCode.UNIMPLEMENTED: 501,
    StatusCode.INTERNAL: 500,
    StatusCode.UNAVAILABLE: 503,
    StatusCode.DATA_LOSS: 500,
    StatusCode.UNAUTHENTICATED: 401,
}
_JSON_CONTENT_TYPE = re.compile(r'application/json\s*(;\s*charset="?utf-?8"?)?', re.IGNORECASE)
_TIMEOUT_MS = re.compile(r"[0-9]{1,10}")

_log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Reply:
    status: int
    body: bytes
    headers: dict[str, str] = field(default_factory=dict)


def code_name(code: StatusCode) -> str:
    return "canceled" if code is StatusCode.CANCELLED else code.name.lower()


def _failure(error: CallError) -> _Reply:
    body: dict[str, Any] = {"code": code_name(error.code), "message": str(error)}
    headers = {}
    if error.reason is not None:
        info = ErrorInfo(reason=error.reason.name, domain="fleetledger")
        value = base64.b64encode(info.SerializeToString()).rstrip(b"=").decode()
        debug = {"reason": info.reason, "domain": info.domain}
        body["details"] = [{"type": "google.rpc.ErrorInfo", "value": value, "debug": debug}]
        headers[REASON_HEADER] = error.reason.name
    if error.code is StatusCode.UNAUTHENTICATED:
        headers["www-authenticate"] = "Bearer"
    return _Reply(HTTP_STATUSES[error.code], msgspec.json.encode(body), headers)


def _unsupported(status: int, message: str, headers: dict[str, str]) -> _Reply:
    return _Reply(status, _failure(CallError(StatusCode.UNIMPLEMENTED, message)).body, headers)


def _deadline(timeout_ms: str | None) -> float | None:
    if timeout_ms is None:
        return None
    if not _TIMEOUT_MS.fullmatch(timeout_ms):
        message = "Connect-Timeout-Ms must be a whole number of at most 10 digits"
        raise CallError(StatusCode.INVALID_ARGUMENT, message, Reason.INVALID_REQUEST)
    return time.monotonic() + int(timeout_ms) / 1000


def _decode(body: bytes, gzipped: bool, method: Method) -> Message:
    if gzipped and 0 < len(body) <= MAX_REQUEST_BYTES:
        body = _gunzip(body)
    if len(body) > MAX_REQUEST_BYTES:
        # Not resource_exhausted, which would tell the caller to send the same again.
        raise Refusal(Reason.INVALID_REQUEST, f"the body is over {MAX_REQUEST_BYTES} bytes")
    return json_codec.decode(body, method.request_class)


def _plain_size(body: bytes, gzipped: bool) -> int:
    """The inflated body is not kept, since a large request may have to wait for its turn."""
    if gzipped:
        with suppress(Refusal):
            return len(_gunzip(body))
    return len(body)


async def on_thread(threads: Threads, lane: int | None, token: str, call: Callable[[], T]) -> T:
    """Awaits the call, which takes a thread in its lane's turn."""
    outcome: Future[T] = Future()

    def run() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(call())
            except Exception as error:
                outcome.set_exception(error)

    threads.run(lane, token, run)
    return await asyncio.wrap_future(outcome)


def _gunzip(body: bytes) -> bytes:
    """Stops one byte past the limit."""
    inflater = zlib.decompressobj(wbits=16 + zlib.MAX_WBITS)
    try:
        plain = inflater.decompress(body, MAX_REQUEST_BYTES + 1)
    except zlib.error:
        raise Refusal(Reason.INVALID_REQUEST, "the body is not valid gzip") from None
    if len(plain) <= MAX_REQUEST_BYTES and (not inflater.eof or inflater.unused_data):
        raise Refusal(Reason.INVALID_REQUEST, "the body is not one whole gzip stream")
    return plain


class ConnectApp:
    """The event loop does the waiting on sockets; a thread is taken only by a whole request."""

    def __init__(self, api: Api, places: int) -> None:
        self._api = api
        self._threads = Threads(Places(places))
        # Only the event loop touches this.
        self._buffered_bytes = 0

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        sent = {name.decode(): value.decode("latin-1") for name, value in scope["headers"]}
        request_id = request_id_for(sent.get(REQUEST_ID_HEADER))
        try:
            reply = await self._answer(scope, receive, sent, request_id)
        except CallError as error:
            reply = _failure(error)
        except asyncio.CancelledError:
            # The grace period is over. A bare 500 would not tell the caller to try elsewhere.
            reply = _failure(CallError(StatusCode.UNAVAILABLE, "the server is stopping"))
        except Exception:
            _log.exception("a JSON call failed, request id %s", request_id)
            reply = _failure(CallError(StatusCode.INTERNAL, "internal error"))
        reply.headers[REQUEST_ID_HEADER] = request_id
        reply.headers["content-type"] = "application/json"
        reply.headers["content-length"] = str(len(reply.body))
        headers = [(name.encode(), value.encode()) for name, value in reply.headers.items()]
        await send({"type": "http.response.start", "status": reply.status, "headers": headers})
        await send({"type": "http.response.body", "body": reply.body})

    async def _answer(
        self, scope: Any, receive: Any, headers: dict[str, str], request_id: str
    ) -> _Reply:
        method = self._api.methods.get(scope["path"])
        encoding = headers.get("content-encoding", "identity").lower()
        if method is None:
            return _unsupported(404, self._path_advice(scope["path"]), {})
        if scope["method"] != "POST":
            return _unsupported(405, "every call is a POST", {"allow": "POST"})
        if not _JSON_CONTENT_TYPE.fullmatch(headers.get("content-type", "")):
            message = "Content-Type must be application/json, in UTF-8"
            return _unsupported(415, message, {"accept-post": "application/json"})
        if encoding not in ("identity", "gzip"):
            message = "Content-Encoding must be gzip or identity"
            return _unsupported(501, message, {"accept-encoding": "gzip"})
        if headers.get("connect-protocol-version", "1") != "1":
            message = "Connect-Protocol-Version must be 1"
            raise CallError(StatusCode.INVALID_ARGUMENT, message, Reason.INVALID_REQUEST)
        deadline = _deadline(headers.get("connect-timeout-ms"))
        body = await self._read_body(receive)

        authorization, gzipped = headers.get("authorization", ""), encoding == "gzip"
        lane = self._api.known_tenant(authorization)
        if not self._threads.places.has_room(lane, authorization):
            self._api.turned_away(method)
            raise CallError(
                StatusCode.RESOURCE_EXHAUSTED, "the server is busy; retry after a pause"
            )
        # After a whole body, the only event left is the end of the connection.
        hang_up = asyncio.ensure_future(receive())

        def is_connected() -> bool:
            return len(body) > MAX_REQUEST_BYTES or not hang_up.done()

        def call() -> bytes:
            seconds = None if deadline is None else deadline - time.monotonic()
            if seconds is not None and seconds <= 0:
                message = "the deadline passed before the call began"
                raise CallError(StatusCode.DEADLINE_EXCEEDED, message)
            decode, size = lambda: _decode(body, gzipped, method), _plain_size(body, gzipped)
            traceparent = headers.get(TRACE_HEADER, "")
            exchange = Exchange(
                decode, json_codec.encode, size, seconds, is_connected, request_id, traceparent
            )
            return self._api.call(method, authorization, exchange)

        self._buffered_bytes += len(body)
        try:
            return _Reply(200, await on_thread(self._threads, lane, authorization, call))
        finally:
            hang_up.cancel()
            self._buffered_bytes -= len(body)

    def _path_advice(self, wrong_path: str) -> str:
        name = wrong_path.rstrip("/").rpartition("/")[2].lower()
        for method in self._api.methods.values():
            if method.name.lower() == name:
                return f"the path of {method.name} is {method.path}"
        return "paths look like /fleetledger.v1.LedgerService/Record"

    async def _read_body(self, receive: Any) -> bytes:
        """Stops once past the limit. That refusal waits until the caller is authenticated."""
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_SECONDS):
                while True:
                    event = await receive()
                    if event["type"] == "http.disconnect":
                        raise CallError(StatusCode.CANCELLED, "the caller hung up")
                    body += event["body"]
                    self._buffered_bytes += len(event["body"])
                    if not event["more_body"] or len(body) > MAX_REQUEST_BYTES:
                        return bytes(body)
                    if self._buffered_bytes > MAX_BUFFERED_BYTES:
                        message = "too many large requests at once; retry after a pause"
                        raise CallError(StatusCode.RESOURCE_EXHAUSTED, message)
        except TimeoutError:
            raise CallError(StatusCode.DEADLINE_EXCEEDED, "the body came too slowly") from None
        finally:
            self._buffered_bytes -= len(body)
