"""All that relies on grpcio's behaviour beyond its documentation. Check it before an upgrade.

- One polling thread asks the generic handlers about a call, and then submits it to the executor.
- The executor's future is used only to count calls for a limit that is not set here.
- A handler for streamed requests starts without waiting for a request.
- The health service has no public way to end its watches.
- The public API holds a thread for each call, and waking those costs more than a sale does. So the
  ledger's own methods use the Cython layer beneath it. The polling thread runs the tag of each of
  that layer's events as a function, and expects it to return `(None, ())`.
"""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Any

import grpc
from grpc._cython import cygrpc  # type: ignore[attr-defined]
from grpc_health.v1 import health

from fleetledger_server.admission.threads import Threads

log = logging.getLogger(__name__)

if TYPE_CHECKING:
    Handler = grpc.RpcMethodHandler[Any, Any]
else:
    Handler = grpc.RpcMethodHandler

_DONE: Future[Any] = Future()
_DONE.set_result(None)
# How many calls of each method gRPC may have ready for the polling thread at once.
_AWAITED_CALLS = 16

Metadata = tuple[tuple[str, str | bytes], ...]


def _tag(handle: Callable[[Any], object], event: Any) -> tuple[None, tuple[()]]:
    """Handles an event. A fault must not end the polling thread, which every call needs."""
    try:
        handle(event)
    except Exception:
        log.exception("a call failed outside its handler")
    return None, ()


def _ignore(_: object) -> tuple[None, tuple[()]]:
    """The tag of an event that needs no handling."""
    return None, ()


class Call:
    """A unary call. Any thread may use it, and none has to wait for the network."""

    __slots__ = ("_call", "_is_over", "_queue", "deadline", "metadata")

    def __init__(self, event: Any, queue: object) -> None:
        self._call = event.call
        # Once the queue is freed, gRPC would crash on the call's next step.
        self._queue = queue
        # Whether the call has ended or been cancelled. None until `watch`.
        self._is_over: bool | None = None
        # By time.time().
        self.deadline: float = event.call_details.deadline
        self.metadata: tuple[tuple[str, Any], ...] = event.invocation_metadata

    def receive(self, then: Callable[[bytes | None], object]) -> None:
        """The polling thread gives `then` the request, or None if the call ended without one."""
        operation = cygrpc.ReceiveMessageOperation(0)
        self._call.start_server_batch(
            (operation,), partial(_tag, lambda _: then(operation.message()))
        )

    def watch(self) -> None:
        """Keeps `is_connected` up to date."""
        self._is_over = False
        operations = (cygrpc.ReceiveCloseOnServerOperation(0),)
        self._call.start_server_batch(operations, partial(_tag, self._note_over))

    def is_connected(self) -> bool:
        return not self._is_over

    def end(
        self, reply: bytes | None, trailers: Metadata, code: grpc.StatusCode, message: str = ""
    ) -> None:
        operations = [
            cygrpc.SendInitialMetadataOperation(None, 0),
            cygrpc.SendStatusFromServerOperation(trailers, code.value[0], message.encode(), 0),
        ]
        if reply is not None:
            operations.append(cygrpc.SendMessageOperation(reply, 0))
        # Every call must ask for its close, and only once.
        if self._is_over is None:
            operations.append(cygrpc.ReceiveCloseOnServerOperation(0))
        self._call.start_server_batch(operations, _ignore)

    def _note_over(self, _: object) -> None:
        self._is_over = True


class UnaryMethod:
    """Has the polling thread give each call of the path to `accept`, before its request is read."""

    def __init__(self, server: Any, path: str, accept: Callable[[Call], object]) -> None:
        """Make it before the server starts, and call `start` afterwards."""
        self._server, self._queue = server._state.server, server._state.completion_queue
        self._path = path
        self._accept = accept
        self._server.register_method(path)

    def start(self) -> None:
        for _ in range(_AWAITED_CALLS):
            self._await_call()

    def _await_call(self) -> None:
        queue, tag = self._queue, partial(_tag, self._arrived)
        # A server that is stopping takes no more.
        with suppress(ValueError):
            self._server.request_registered_call(queue, queue, self._path, tag)

    def _arrived(self, event: Any) -> None:
        self._await_call()
        if event.success:
            self._accept(Call(event, self._queue))


class Dispatcher(Executor):
    """Runs any other call as the router has just decided: on a thread, or as a refusal."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._admitted: tuple[Hashable, Hashable] | None = None

    def admit(self, lane: Hashable, token: Hashable) -> bool:
        """If it says no, the router must answer with `refuse`."""
        self._admitted = (lane, token)
        return self._threads.places.has_room(lane, token)

    def refuse(
        self, code: grpc.StatusCode, message: str, trailers: tuple[tuple[str, str], ...]
    ) -> Handler:
        """A handler that waits for nothing, and so may run on the polling thread."""

        def handle(_: object, context: grpc.ServicerContext) -> Iterator[bytes]:
            context.set_code(code)
            context.set_details(message)
            context.set_trailing_metadata(trailers)
            # No message, which a caller who streams would take for an answer.
            return iter(())

        self._admitted = None
        return grpc.stream_stream_rpc_method_handler(handle)

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._admitted is None:
            fn(*args, **kwargs)
        else:
            self._threads.run(*self._admitted, partial(fn, *args, **kwargs))
        return _DONE


class BehindRouter:
    """Stands for the server when a library's service is added to it."""

    def __init__(self, server: grpc.Server) -> None:
        self._server = server

    def add_generic_rpc_handlers(self, handlers: Iterable[grpc.GenericRpcHandler]) -> None:
        self._server.add_generic_rpc_handlers(handlers)

    def add_registered_method_handlers(self, *_: object) -> None:
        """A registered method would skip the router, and so be neither admitted nor refused."""


class Health(health.HealthServicer):
    def __init__(self) -> None:
        super().__init__()
        self._ended: set[object] = set()

    def end_watches(self) -> None:
        # None ends a stream.
        with self._lock:  # type: ignore[attr-defined]
            for watchers in self._send_response_callbacks.values():  # type: ignore[attr-defined]
                for send in watchers - self._ended:
                    self._ended.add(send)
                    send(None)
