"""What every call passes through, on any transport: token, role, admission and errors."""

import logging
import math
import time
from collections import Counter
from contextlib import AbstractContextManager
from typing import Any

from google.protobuf import message_factory
from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import DecodeError, Message
from grpc import StatusCode
from msgspec import Struct
from msgspec.structs import replace

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2
from fleetledger_server.admission.exchanges import CODE_LANE
from fleetledger_server.admission.gate import Admission, CallGate
from fleetledger_server.admission.limits import LARGE_REQUEST_BYTES
from fleetledger_server.api import replies
from fleetledger_server.api.call_log import SLOW_SECONDS, CallLog
from fleetledger_server.api.calls import handler_of
from fleetledger_server.api.methods import (
    Answer,
    CallError,
    CallObserver,
    CallTracer,
    Exchange,
    Method,
    OneWrite,
)
from ledger_core.errors import DeadlinePassed, Overloaded, Reason, Refusal, Unavailable
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller, Role
from ledger_core.rules.purchases import only

log = logging.getLogger(__name__)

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


def _method(service: str, described: MethodDescriptor) -> Method:
    name, handler = described.name, handler_of(described.name)
    return Method(
        name,
        f"/{service}/{name}",
        message_factory.GetMessageClass(described.input_type),
        _roles(service.rpartition(".")[2], name),
        handler,
        _only_reads(name),
        handler.__annotations__["return"] is OneWrite,
    )


def _methods() -> dict[str, Method]:
    methods = [_method(service.full_name, each) for service in SERVICES for each in service.methods]
    return {method.path: method for method in methods}


class _Call(Struct, gc=False):
    """A call in progress, as it is counted, logged and traced when it ends."""

    method: Method
    exchange: Exchange
    started: float
    # Once its token is known to be good.
    context: Context | None = None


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
        call, credential = _Call(method, exchange, time.monotonic()), _credential(authorization)
        try:
            context, turn = self._admit(call, credential)
            with turn:
                reply = method.handler(context, exchange.decode())
                if method.is_one_write:
                    reply = _confirmed(reply, context.run(reply.operation))
                encoded = exchange.encode(reply)
        except Exception as error:
            raise self._failed(call, error) from None
        self._ended(call, "OK")
        return encoded

    def start(self, method: Method, authorization: str, exchange: Exchange, answer: Answer) -> bool:
        if not method.is_one_write or exchange.request_bytes > LARGE_REQUEST_BYTES:
            return False
        if (caller := self._ledger.tokens.known_caller(_credential(authorization))) is None:
            return False
        call = _Call(method, exchange, time.monotonic())

        def finish(outcome: object) -> None:
            result: bytes | CallError
            try:
                result = exchange.encode(_confirmed(write, outcome))
            except Exception as error:
                result = self._failed(call, error)
            else:
                self._ended(call, "OK")
            answer(result)

        try:
            context, _ = self._authorize(call, caller)
            write: OneWrite = method.handler(context, exchange.decode())
            context.start(write.operation, finish)
        except Exception as error:
            answer(self._failed(call, error))
        return True

    def _admit(self, call: _Call, credential: str) -> tuple[Context, AbstractContextManager[None]]:
        """Gives the call's context, and the turn that it must hold until its reply is encoded."""
        tokens, size = self._ledger.tokens, call.exchange.request_bytes
        # The one call that comes with a code in place of a token.
        if call.method.name == "ExchangeCode":
            code = tokens.codes.parse(credential)
            if size > LARGE_REQUEST_BYTES:
                raise Refusal(Reason.INVALID_REQUEST, "the request is too large to be a nonce")
            context = Context(self._ledger, Caller(code.tenant_id, Role.GAME_SERVER))
            turn = self.admission.exchanges.turn(code.token_id)
        else:
            context, gate = self._authorize(call, tokens.authenticate(credential))
            turn = gate.whole_call(size, call.method.only_reads)
        context.credential = credential
        return context, turn

    def _authorize(self, call: _Call, caller: Caller) -> tuple[Context, CallGate]:
        method, exchange = call.method, call.exchange
        if caller.role not in method.roles:
            role = caller.role.name.lower().replace("_", " ")
            raise Refusal(Reason.FORBIDDEN, f"a {role} token may not call {method.name}")
        if exchange.by_staff:
            caller = replace(caller, is_staff=True)
        seconds = exchange.timeout_seconds
        deadline = math.inf if seconds is None else call.started + seconds
        gate = CallGate(self.admission, caller, method.name, deadline, exchange.is_connected)
        call.context = context = Context(self._ledger, caller, deadline, True, gate)
        if self._tracer:
            context.waits = []
        return context, gate

    def _failed(self, call: _Call, error: Exception) -> CallError:
        code, message, reason = _describe(call.method, error, call.exchange.request_id)
        self._ended(call, (reason or code).name, error)
        # Its frames hold the decoded request, and often the error itself in a cycle.
        error.__traceback__ = None
        return CallError(code, message, reason)

    def _ended(self, call: _Call, outcome: str, error: Exception | None = None) -> None:
        """Counts, logs and traces it. A fault here must not keep the caller from the answer."""
        name, context, seconds = call.method.name, call.context, time.monotonic() - call.started
        try:
            self._observer.called(name, outcome, seconds)
            if error or seconds >= SLOW_SECONDS:
                caller = context.caller if context else None
                self._log.note(name, call.exchange.request_id, caller, outcome, seconds, error)
            if context and isinstance(error, Refusal):
                context.raise_alarm_if_broken(error)
            if context and context.refused_items:
                for reason, count in Counter(context.refused_items).items():
                    self._observer.items_refused(name, reason.name, count)
            if context and self._tracer:
                self._tracer.trace(call.method, call.exchange, context, outcome, call.started)
        except Exception:
            log.exception("a call could not be observed")


def _confirmed(write: OneWrite, outcome: Any) -> Message:
    """Gives the reply, or raises the outcome if that is an error."""
    if isinstance(outcome, Exception):
        raise outcome
    # A purchase has a list, with an outcome for its one sale.
    return replies.confirmed(write.reply_class, only(outcome) if type(outcome) is list else outcome)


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
