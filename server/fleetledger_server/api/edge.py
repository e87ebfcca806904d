"""What every call passes through, on any transport: token, role, admission and errors."""

import time
from collections import Counter

from google.protobuf import message_factory
from google.protobuf.message import DecodeError
from grpc import StatusCode
from msgspec.structs import replace

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2
from fleetledger_server.admission.exchanges import CODE_LANE
from fleetledger_server.admission.gate import Admission, CallGate
from fleetledger_server.admission.limits import LARGE_REQUEST_BYTES
from fleetledger_server.api.call_log import SLOW_SECONDS, CallLog
from fleetledger_server.api.calls import handler_of
from fleetledger_server.api.methods import CallError, CallObserver, CallTracer, Exchange, Method
from ledger_core.errors import DeadlinePassed, Overloaded, Reason, Refusal, Unavailable
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller, Role

SERVICES = [
    ledger_pb2.DESCRIPTOR.services_by_name["LedgerService"],
    backend_pb2.DESCRIPTOR.services_by_name["BackendService"],
    report_pb2.DESCRIPTOR.services_by_name["ReportService"],
]

# Every other reason is FAILED_PRECONDITION.
_STATUS_OF = {
    Reason.BAD_TOKEN: StatusCode.UNAUTHENTICATED,
    Reason.FORBIDDEN: StatusCode.PERMISSION_DENIED,
    Reason.INVALID_REQUEST: StatusCode.INVALID_ARGUMENT,
    Reason.NOT_FOUND: StatusCode.NOT_FOUND,
    Reason.NO_ALLOWANCE: StatusCode.PERMISSION_DENIED,
    Reason.KEY_CONFLICT: StatusCode.ALREADY_EXISTS,
    Reason.CHAIN_BROKEN: StatusCode.DATA_LOSS,
}
_SUPPORT_MAY_CALL = frozenset(
    {"Refund", "Release", "CancelSubscription", "SetFrozen", "RevokeAllowances", "TopUp"}
)


def _only_reads(method: str) -> bool:
    return method.startswith(("Get", "List"))


def _roles(service: str, method: str) -> frozenset[int]:
    roles = {Role.BACKEND}
    if service == "LedgerService":
        roles.add(Role.GAME_SERVER)
    if _only_reads(method):
        roles.add(Role.READER)
    if _only_reads(method) or method in _SUPPORT_MAY_CALL:
        roles.add(Role.SUPPORT)
    return frozenset(roles)


def _methods() -> dict[str, Method]:
    methods = [
        Method(
            method.name,
            f"/{service.full_name}/{method.name}",
            message_factory.GetMessageClass(method.input_type),
            _roles(service.name, method.name),
            handler_of(method.name),
            _only_reads(method.name),
        )
        for service in SERVICES
        for method in service.methods
    ]
    return {method.path: method for method in methods}


class Edge:
    def __init__(
        self,
        ledger: Ledger,
        observer: CallObserver,
        pool_size: int,
        tracer: CallTracer | None = None,
    ) -> None:
        self._ledger = ledger
        self._observer = observer
        self._tracer = tracer
        self._log = CallLog()
        self.admission = Admission(pool_size)
        self.methods = _methods()

    def known_tenant(self, authorization: str) -> int | None:
        tokens, credential = self._ledger.tokens, _credential(authorization)
        tenant_id = tokens.known_tenant(credential)
        return CODE_LANE if not tenant_id and tokens.codes.was_issued(credential) else tenant_id

    def turned_away(self, method: Method) -> None:
        self._observer.called(method.name, StatusCode.RESOURCE_EXHAUSTED.name, 0.0)

    def call(self, method: Method, authorization: str, exchange: Exchange) -> bytes:
        started, outcome, seconds = time.monotonic(), "OK", exchange.timeout_seconds
        deadline = float("inf") if seconds is None else started + seconds
        caller = context = None
        try:
            credential = _credential(authorization)
            if method.name == "ExchangeCode":
                return self._exchange_code(method, credential, exchange)
            caller = self._authorize(method, credential)
            if exchange.by_staff:
                caller = replace(caller, is_staff=True)
            gate = CallGate(self.admission, caller, method.name, deadline, exchange.is_connected)
            context = Context(self._ledger, caller, deadline, gate=gate)
            context.credential = credential
            if self._tracer:
                context.waits = []
            if exchange.request_bytes <= LARGE_REQUEST_BYTES and not method.only_reads:
                return self._serve(method, context, exchange)
            with gate.whole_call(exchange.request_bytes, method.only_reads):
                return self._serve(method, context, exchange)
        except Exception as error:
            code, message, reason = _describe(method, error, exchange.request_id)
            outcome, seconds = (reason or code).name, time.monotonic() - started
            self._log.note(method.name, exchange.request_id, caller, outcome, seconds, error)
            # Its frames hold the decoded request, and often the error itself in a cycle.
            error.__traceback__ = None
            raise CallError(code, message, reason) from None
        finally:
            seconds = time.monotonic() - started
            self._observer.called(method.name, outcome, seconds)
            if seconds >= SLOW_SECONDS and outcome == "OK":
                self._log.note(method.name, exchange.request_id, caller, outcome, seconds)
            if self._tracer and context:
                self._tracer.trace(method, exchange, context, outcome, started)

    def _exchange_code(self, method: Method, credential: str, exchange: Exchange) -> bytes:
        """The one call that comes with a code in place of a token."""
        code = self._ledger.tokens.codes.parse(credential)
        if exchange.request_bytes > LARGE_REQUEST_BYTES:
            raise Refusal(Reason.INVALID_REQUEST, "the request is too large to be a nonce")
        context = Context(self._ledger, Caller(code.tenant_id, Role.GAME_SERVER))
        context.credential = credential
        with self.admission.exchanges.turn(code.token_id):
            return self._serve(method, context, exchange)

    def _authorize(self, method: Method, token: str) -> Caller:
        caller = self._ledger.tokens.authenticate(token)
        if caller.role not in method.roles:
            role = caller.role.name.lower().replace("_", " ")
            raise Refusal(Reason.FORBIDDEN, f"a {role} token may not call {method.name}")
        return caller

    def _serve(self, method: Method, context: Context, exchange: Exchange) -> bytes:
        try:
            reply = method.handler(context, exchange.decode())
        except Refusal as refusal:
            context.raise_alarm_if_broken(refusal)
            raise
        if context.refused_items:
            for reason, count in Counter(context.refused_items).items():
                self._observer.items_refused(method.name, reason.name, count)
        return exchange.encode(reply)


def _credential(authorization: str) -> str:
    scheme, _, credential = authorization.partition(" ")
    return credential if scheme.lower() == "bearer" else ""


def _describe(
    method: Method, error: Exception, request_id: str
) -> tuple[StatusCode, str, Reason | None]:
    if isinstance(error, DecodeError):
        error = Refusal(Reason.INVALID_REQUEST, f"the request is not a {method.name}Request")
    match error:
        case Refusal(reason=reason):
            return _STATUS_OF.get(reason, StatusCode.FAILED_PRECONDITION), str(error), reason
        case Unavailable():
            return StatusCode.UNAVAILABLE, str(error), None
        case Overloaded():
            return StatusCode.RESOURCE_EXHAUSTED, str(error), None
        case DeadlinePassed():
            return StatusCode.DEADLINE_EXCEEDED, str(error), None
    # A fault's text may hold SQL or another caller's data, so it goes only to the log.
    message = f"the server failed; its log has the cause, under request id {request_id}"
    return StatusCode.INTERNAL, message, None
