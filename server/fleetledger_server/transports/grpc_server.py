"""The threaded gRPC server, with health checks and reflection."""

from functools import partial
from operator import methodcaller
from typing import Any, NoReturn

import grpc
from google.protobuf.any_pb2 import Any as AnyMessage
from google.rpc import error_details_pb2, status_pb2
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fleetledger_server.addresses import Address
from fleetledger_server.admission import limits
from fleetledger_server.admission.threads import Threads
from fleetledger_server.api.edge import SERVICES
from fleetledger_server.api.methods import (
    MAX_REQUEST_BYTES,
    REASON_HEADER,
    Api,
    CallError,
    Exchange,
    Method,
)
from fleetledger_server.api.request_ids import REQUEST_ID_HEADER, TRACE_HEADER, request_id_for
from fleetledger_server.transports.grpc_internals import BehindRouter, Dispatcher, Handler, Health
from fleetledger_server.transports.grpc_probe import GrpcProbe
from ledger_core.errors import Reason, Refusal, SetupError

_SERVICE_NAMES = [service.full_name for service in SERVICES]
# These need no token, and each has a narrow lane.
_OPEN_PATHS = {
    f"/{health.SERVICE_NAME}/Check",
    f"/{health.SERVICE_NAME}/Watch",
    f"/{reflection.SERVICE_NAME}/ServerReflectionInfo",
}
_ENCODE = methodcaller("SerializeToString")
_OPTIONS = {
    # Nothing serves these statistics, and each connection and call would pay for them.
    "grpc.enable_channelz": 0,
    # Calls that the router has not seen yet. By default gRPC cancels some once there are 1,000.
    "grpc.server.max_pending_requests": limits.FLEET_WAITING_CALLS,
    "grpc.server.max_pending_requests_hard_limit": limits.FLEET_WAITING_CALLS,
    # A call that waits for a thread buffers 64 KiB of its request. Probing makes that MiBs.
    "grpc.http2.bdp_probe": 0,
    # Past this, gRPC itself says RESOURCE_EXHAUSTED, which invites a retry. The margin lets a
    # request that is only a little too large be refused for good.
    "grpc.max_receive_message_length": MAX_REQUEST_BYTES + 1024 * 1024,
    # Finds game servers that vanished without closing their connections.
    "grpc.keepalive_time_ms": 60_000,
    "grpc.keepalive_timeout_ms": 20_000,
    "grpc.keepalive_permit_without_calls": 1,
    # Clients may ping every 10 seconds. Half of that allows for pings that arrive unevenly.
    "grpc.http2.min_ping_interval_without_data_ms": 5_000,
    # Longer than any write is waited for, so that a connection's age never cuts one off.
    "grpc.max_connection_age_grace_ms": 120_000,
}


class _Router(grpc.GenericRpcHandler):
    """Admits or refuses every call, on gRPC's polling thread and before its request is read."""

    def __init__(self, api: Api, dispatcher: Dispatcher) -> None:
        self._api = api
        self._dispatcher = dispatcher
        self._handlers: dict[str, Handler] = {
            path: grpc.unary_unary_rpc_method_handler(partial(_handle, api, method))
            for path, method in api.methods.items()
        }

    def service(self, details: grpc.HandlerCallDetails) -> Handler | None:
        path, dispatcher = details.method, self._dispatcher
        if handler := self._handlers.get(path):
            authorization = _headers(details.invocation_metadata)[0]
            if dispatcher.admit(self._api.known_tenant(authorization), authorization):
                return handler
            self._api.turned_away(self._api.methods[path])
        elif path not in _OPEN_PATHS:
            return self._refuse(details, grpc.StatusCode.UNIMPLEMENTED, "there is no such method")
        # With no token to count by, each call stands for itself. None passes it to the library.
        elif dispatcher.admit(path, object()):
            return None
        message = "too many calls are waiting; send the same request again soon"
        return self._refuse(details, grpc.StatusCode.RESOURCE_EXHAUSTED, message)

    def _refuse(
        self, details: grpc.HandlerCallDetails, code: grpc.StatusCode, message: str
    ) -> Handler:
        request_id = request_id_for(_headers(details.invocation_metadata)[1])
        return self._dispatcher.refuse(code, message, ((REQUEST_ID_HEADER, request_id),))


class GrpcServer:
    """Holds its port from the moment that it is made."""

    def __init__(
        self,
        api: Api,
        address: Address,
        *,
        credentials: grpc.ServerCredentials | None,
        reuse_port: bool,
        max_connection_age_seconds: int,
    ) -> None:
        options = _OPTIONS | {
            "grpc.so_reuseport": int(reuse_port),
            "grpc.max_connection_age_ms": max_connection_age_seconds * 1000,
        }
        dispatcher = Dispatcher(Threads(open_lanes=_OPEN_PATHS))
        routers = [_Router(api, dispatcher)]
        self._server = grpc.server(dispatcher, routers, options=[*options.items()])  # type: ignore[arg-type]
        self._health = Health()
        self.report_health(True)
        routed: Any = BehindRouter(self._server)
        health_pb2_grpc.add_HealthServicer_to_server(self._health, routed)
        reflection.enable_server_reflection(
            [*_SERVICE_NAMES, health.SERVICE_NAME, reflection.SERVICE_NAME], routed
        )
        try:
            if credentials is None:
                self._server.add_insecure_port(str(address))
            else:
                self._server.add_secure_port(str(address), credentials)
        except RuntimeError:
            causes = "the port is in use" + (", or gRPC cannot use this key" if credentials else "")
            raise SetupError(f"cannot listen on {address}: {causes}") from None
        self._probe = GrpcProbe(self._server)

    @property
    def answered_at(self) -> float:
        return self._probe.answered_at

    def start(self) -> None:
        self._server.start()
        self._probe.start()

    def report_health(self, is_ready: bool) -> None:
        statuses = health_pb2.HealthCheckResponse
        for name in (health.OVERALL_HEALTH, *_SERVICE_NAMES):
            self._health.set(name, statuses.SERVING if is_ready else statuses.NOT_SERVING)

    def stop(self, grace_seconds: float) -> None:
        """Stops listening, and waits for accepted calls. Those that outlast the grace are cut."""
        self._probe.stop()
        stopped = self._server.stop(grace_seconds)
        # A health watch would hold the server for the whole grace, and one may still be starting.
        while not stopped.is_set():
            self._health.end_watches()
            stopped.wait(0.1)


def _headers(metadata: Any) -> tuple[str, str, str]:
    """The authorization, the offered request id and the traceparent. The first of each counts."""
    authorization = request_id = traceparent = ""
    for name, value in metadata:
        if name == "authorization":
            authorization = authorization or value
        elif name == REQUEST_ID_HEADER:
            request_id = request_id or value
        elif name == TRACE_HEADER:
            traceparent = traceparent or value
    return authorization, request_id, traceparent


def _handle(api: Api, method: Method, request: bytes, context: grpc.ServicerContext) -> bytes:
    authorization, offered_id, traceparent = _headers(context.invocation_metadata())
    request_id = request_id_for(offered_id)
    # A trailer travels with the status. Sending a header would cost a hand-over between threads.
    id_trailer = (REQUEST_ID_HEADER, request_id)
    context.set_trailing_metadata((id_trailer,))
    fits = len(request) <= MAX_REQUEST_BYTES
    decode = partial(method.request_class.FromString, request) if fits else _refuse_size
    seconds = context.time_remaining()
    exchange = Exchange(
        decode, _ENCODE, len(request), seconds, context.is_active, request_id, traceparent
    )
    try:
        return api.call(method, authorization, exchange)
    except CallError as error:
        code, message = error.code, str(error)
        if error.reason:
            context.set_trailing_metadata((*_trailers(error, error.reason.name), id_trailer))
    # This sends the status alone. After a message, even an empty one, a client's retry policy
    # would not repeat the call.
    return context.abort(code, message)


def _refuse_size() -> NoReturn:
    raise Refusal(Reason.INVALID_REQUEST, f"the request is over {MAX_REQUEST_BYTES} bytes")


def _trailers(error: CallError, reason: str) -> tuple[tuple[str, str | bytes], ...]:
    detail = AnyMessage()
    detail.Pack(error_details_pb2.ErrorInfo(reason=reason, domain="fleetledger"))
    status = status_pb2.Status(code=error.code.value[0], message=str(error), details=[detail])
    return ((REASON_HEADER, reason), ("grpc-status-details-bin", status.SerializeToString()))
