"""A real gRPC server whose answers a test dictates."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Self

import grpc
from google.protobuf.message_factory import GetMessageClass

from fleetledger import Client, Sale
from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2, types_pb2

METHODS = {
    method.name: method
    for module in (ledger_pb2, backend_pb2, report_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}


def sale(order_id: object, buyer_id: str = "ada", **fields: Any) -> Sale:
    return Sale(str(order_id), buyer_id, "GEM", "1.5", **fields)


class ScriptedServer(grpc.GenericRpcHandler):
    """Each call takes the next step of `script`: a response, a status code or a (code, reason).

    Without a step it succeeds. In a batch, the order "poor" is refused and "poison" is a fault.
    A call that names the owner "locked" is not answered before `resume` or its deadline.
    """

    def __init__(self, credentials: grpc.ServerCredentials | None = None) -> None:
        self.script: deque[Any] = deque()
        self.calls: list[tuple[str, Any]] = []
        self.authorization = ""
        self._arrived = threading.Event()
        self._running = threading.Event()
        self._running.set()
        self._unlocked = threading.Event()
        self._server = grpc.server(ThreadPoolExecutor(64), [self])
        if credentials:
            self.port = self._server.add_secure_port("127.0.0.1:0", credentials)
        else:
            self.port = self._server.add_insecure_port("127.0.0.1:0")
        self.address = f"127.0.0.1:{self.port}"

    def __enter__(self) -> Self:
        self._server.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        self.resume()
        self._server.stop(0).wait()

    def pause(self) -> None:
        self._arrived.clear()
        self._running.clear()

    def stall(self, client: Client) -> None:
        """Keeps a batch of the client's in flight, so that what it submits next queues up."""
        self.pause()
        client.record.future(sale("first"))
        assert self._arrived.wait(10)
        self.calls.clear()

    def resume(self) -> None:
        self._unlocked.set()
        self._running.set()

    def batches(self) -> list[tuple[str, list[str]]]:
        return [(name, [r.sale.order_id for r in batch.requests]) for name, batch in self.calls]

    def service(self, handler_call_details: grpc.HandlerCallDetails) -> Any:
        method = METHODS.get(handler_call_details.method.rpartition("/")[2])
        if method is None:
            return None
        return grpc.unary_unary_rpc_method_handler(
            partial(self._answer, method),
            GetMessageClass(method.input_type).FromString,
            lambda r: r.SerializeToString(),
        )

    def _answer(self, method: Any, request: Any, context: Any) -> Any:
        self.calls.append((method.name, request))
        self.authorization = dict(context.invocation_metadata())["authorization"]
        self._arrived.set()
        self._running.wait(10)
        if b"locked" in request.SerializeToString():
            self._unlocked.wait(context.time_remaining())
            if not self._unlocked.is_set():
                context.abort(grpc.StatusCode.DEADLINE_EXCEEDED, "still locked")
        step = self.script.popleft() if self.script else None
        if isinstance(step, tuple):
            context.set_trailing_metadata([("fleetledger-reason", step[1])])
            context.abort(step[0], "refused by the script")
        if isinstance(step, grpc.StatusCode):
            context.abort(step, "failed by the script")
        if step is not None:
            return step
        response: Any = GetMessageClass(method.output_type)()
        for item in getattr(request, "requests", ()):
            order_id = item.sale.order_id if hasattr(item, "sale") else item.top_up_id
            if order_id == "poison":
                context.abort(grpc.StatusCode.INTERNAL, "internal error")
            if order_id == "poor":
                response.results.add(refusal={"reason": types_pb2.REASON_INSUFFICIENT_FUNDS})
            else:
                response.results.add(confirmation={"transaction_id": order_id, "order_state": 2})
        return response
