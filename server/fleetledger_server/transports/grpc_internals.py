"""All that relies on grpcio's behaviour beyond its documentation. Check it before an upgrade.

- One polling thread asks the generic handlers about a call, and then submits it to the executor.
- The executor's future is used only to count calls for a limit that is not set here.
- A handler for streamed requests starts without waiting for a request.
- The health service has no public way to end its watches.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator
from concurrent.futures import Executor, Future
from functools import partial
from typing import TYPE_CHECKING, Any

import grpc
from grpc_health.v1 import health

from fleetledger_server.admission.threads import Threads

if TYPE_CHECKING:
    Handler = grpc.RpcMethodHandler[Any, Any]
else:
    Handler = grpc.RpcMethodHandler

_DONE: Future[Any] = Future()
_DONE.set_result(None)


class Dispatcher(Executor):
    """Runs each call as the router has just decided: on a thread of its lane, or as a refusal."""

    def __init__(self, threads: Threads) -> None:
        self._threads = threads
        self._admitted: tuple[Hashable, Hashable] | None = None

    def admit(self, lane: Hashable, token: Hashable) -> bool:
        """If it says no, the router must answer with `refuse`."""
        self._admitted = (lane, token)
        return self._threads.has_room(lane, token)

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
