"""One gRPC call's way: a place, its request, the API, and the reply."""

import time
from functools import partial
from operator import methodcaller
from typing import Any, NoReturn

from google.protobuf.any_pb2 import Any as AnyMessage
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode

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
from fleetledger_server.transports.grpc_internals import Call, Metadata
from ledger_core.errors import Reason, Refusal

TOO_MANY_CALLS = "too many calls are waiting; send the same request again soon"
_ENCODE = methodcaller("SerializeToString")
_OK = StatusCode.OK


def accept(api: Api, threads: Threads, method: Method, call: Call) -> None:
    """On the polling thread. The request is read only once the call has a place."""
    authorization, request_id, traceparent = headers(call.metadata)
    lane, places = api.known_tenant(authorization), threads.places
    if not places.has_room(lane, authorization):
        api.turned_away(method)
        _end(call, request_id, CallError(StatusCode.RESOURCE_EXHAUSTED, TOO_MANY_CALLS))
        return

    def serve(request: bytes | None) -> None:
        if request is None:
            answer(CallError(StatusCode.UNIMPLEMENTED, "the call must have one request"))
            return
        size, seconds = len(request), call.deadline - time.time()
        fits = size <= MAX_REQUEST_BYTES
        decode = partial(method.request_class.FromString, request) if fits else _refuse_size
        exchange = Exchange(
            decode, _ENCODE, size, seconds, call.is_connected, request_id, traceparent
        )
        if not api.start(method, authorization, exchange, answer):
            call.watch()
            threads.run_in_place(lane, authorization, partial(serve_on_thread, exchange))

    def answer(result: bytes | CallError) -> None:
        """For a call with no thread. A thread leaves the call's place by itself."""
        places.leave(lane, authorization)
        _end(call, request_id, result)

    def serve_on_thread(exchange: Exchange) -> None:
        try:
            _end(call, request_id, api.call(method, authorization, exchange))
        except CallError as error:
            _end(call, request_id, error)

    places.enter(lane, authorization, partial(call.receive, serve))


def headers(metadata: Any) -> tuple[str, str, str]:
    """The authorization, the request's id and the traceparent. The first of each counts."""
    authorization = offered_id = traceparent = ""
    for name, value in metadata:
        if name == "authorization":
            authorization = authorization or value
        elif name == REQUEST_ID_HEADER:
            offered_id = offered_id or value
        elif name == TRACE_HEADER:
            traceparent = traceparent or value
    return authorization, request_id_for(offered_id), traceparent


def _end(call: Call, request_id: str, result: bytes | CallError) -> None:
    """A failure is a status alone: after a header or a message, gRPC's client would not retry."""
    trailers: Metadata = ((REQUEST_ID_HEADER, request_id),)
    if isinstance(result, bytes):
        call.end(result, trailers, _OK)
    else:
        call.end(None, _reason_trailers(result) + trailers, result.code, str(result))


def _refuse_size() -> NoReturn:
    raise Refusal(Reason.INVALID_REQUEST, f"the request is over {MAX_REQUEST_BYTES} bytes")


def _reason_trailers(error: CallError) -> Metadata:
    if not error.reason:
        return ()
    reason, detail = error.reason.name, AnyMessage()
    detail.Pack(error_details_pb2.ErrorInfo(reason=reason, domain="fleetledger"))
    status = status_pb2.Status(code=error.code.value[0], message=str(error), details=[detail])
    return ((REASON_HEADER, reason), ("grpc-status-details-bin", status.SerializeToString()))
