"""The gRPC server, with health checks and reflection."""

from functools import partial
from typing import Any

import grpc
from grpc_health.v1 import health, health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection

from fleetledger_server.addresses import Address
from fleetledger_server.admission import limits
from fleetledger_server.admission.places import Places
from fleetledger_server.admission.threads import Threads
from fleetledger_server.api.edge import SERVICES
from fleetledger_server.api.methods import MAX_REQUEST_BYTES, Api
from fleetledger_server.api.request_ids import REQUEST_ID_HEADER
from fleetledger_server.transports import grpc_calls
from fleetledger_server.transports.grpc_internals import (
    BehindRouter,
    Dispatcher,
    Handler,
    Health,
    UnaryMethod,
)
from fleetledger_server.transports.grpc_probe import GrpcProbe
from ledger_core.errors import SetupError

_SERVICE_NAMES = [service.full_name for service in SERVICES]
# These need no token, and each has a narrow lane.
_OPEN_PATHS = {
    f"/{health.SERVICE_NAME}/Check",
    f"/{health.SERVICE_NAME}/Watch",
    f"/{reflection.SERVICE_NAME}/ServerReflectionInfo",
}
_OPTIONS = {
    # Nothing serves these statistics, and each connection and call would pay for them.
    "grpc.enable_channelz": 0,
    # Calls that the polling thread has yet to see. By default gRPC cancels some past 1,000.
    "grpc.server.max_pending_requests": limits.FLEET_WAITING_CALLS,
    "grpc.server.max_pending_requests_hard_limit": limits.FLEET_WAITING_CALLS,
    # A call that waits for a place buffers 64 KiB of its request. Probing makes that MiBs.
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
    """Admits or refuses the calls that are not the ledger's, on gRPC's polling thread."""

    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher

    def service(self, details: grpc.HandlerCallDetails) -> Handler | None:
        if details.method not in _OPEN_PATHS:
            return self._refuse(details, grpc.StatusCode.UNIMPLEMENTED, "there is no such method")
        # With no token to count by, each call stands for itself. None passes it to the library.
        if self._dispatcher.admit(details.method, object()):
            return None
        return self._refuse(details, grpc.StatusCode.RESOURCE_EXHAUSTED, grpc_calls.TOO_MANY_CALLS)

    def _refuse(
        self, details: grpc.HandlerCallDetails, code: grpc.StatusCode, message: str
    ) -> Handler:
        _, request_id, _ = grpc_calls.headers(details.invocation_metadata)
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
        threads = Threads(Places(open_lanes=_OPEN_PATHS))
        dispatcher = Dispatcher(threads)
        self._server = grpc.server(dispatcher, [_Router(dispatcher)], options=[*options.items()])  # type: ignore[arg-type]
        self._methods = [
            UnaryMethod(self._server, path, partial(grpc_calls.accept, api, threads, method))
            for path, method in api.methods.items()
        ]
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
        for method in self._methods:
            method.start()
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
