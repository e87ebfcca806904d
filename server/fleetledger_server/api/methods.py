"""What a transport needs to know about the API: its methods and how a call fails."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import grpc
from google.protobuf.message import Message
from msgspec import Struct

from ledger_core.errors import Reason
from ledger_core.ledger import Context
from ledger_core.rules.operation import Confirmation, Operation
from ledger_core.rules.purchases import Purchases

MAX_REQUEST_BYTES = 4 * 1024 * 1024
REASON_HEADER = "fleetledger-reason"


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    path: str
    request_class: type[Message]
    roles: frozenset[int]
    handler: Callable[..., Any]
    only_reads: bool = False
    # Whether the handler gives a OneWrite in place of a reply.
    is_one_write: bool = False


class OneWrite(Struct, gc=False):
    """A call that reads nothing, and confirms one operation. No thread need wait for its commit."""

    operation: Operation[Confirmation] | Purchases
    reply_class: type[Message]


class Exchange(Struct, gc=False):
    """A transport's side of one call."""

    # Gives the request message. It runs only for a caller who may make the call, and raises a
    # Refusal or protobuf's DecodeError if the request is malformed.
    decode: Callable[[], Any]
    encode: Callable[[Message], bytes]
    request_bytes: int
    timeout_seconds: float | None
    # Any thread may ask.
    is_connected: Callable[[], bool]
    request_id: str = ""
    # The caller's header, unchecked.
    traceparent: str = ""
    # A person is calling, so what they change is logged whatever their token's role.
    by_staff: bool = False


class CallError(Exception):
    """A failed call, ready for the wire. Only a refusal has a reason."""

    def __init__(self, code: grpc.StatusCode, message: str, reason: Reason | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason


Answer = Callable[[bytes | CallError], None]


class CallObserver(Protocol):
    def called(self, method: str, outcome: str, seconds: float) -> None:
        """A call ended. The outcome is "OK", a reason's name or else a status code's name."""

    def items_refused(self, method: str, reason: str, count: int) -> None:
        """Items of a batch were refused, although the call itself was OK."""


class CallTracer(Protocol):
    def trace(
        self, method: Method, exchange: Exchange, context: Context, outcome: str, started: float
    ) -> None:
        """A call with a good token has just ended. It began at `started`, by time.monotonic()."""


class Api(Protocol):
    """Authentication, roles, limits and handlers, the same for every transport."""

    @property
    def methods(self) -> Mapping[str, Method]:
        """By path, such as "/fleetledger.v1.LedgerService/Record"."""

    def known_tenant(self, authorization: str) -> int | None:
        """The lane for the call's place: see `Tokens.known_tenant`. It never waits."""

    def turned_away(self, method: Method) -> None:
        """Counts a call that the transport had no room for."""

    def call(self, method: Method, authorization: str, exchange: Exchange) -> bytes:
        """Blocks until the call is done, and raises only CallError."""

    def start(self, method: Method, authorization: str, exchange: Exchange, answer: Answer) -> bool:
        """Serves the call without ever blocking, or does nothing and says that it cannot.

        `answer` is called once, perhaps on a thread that many calls share, and must not block.
        """
