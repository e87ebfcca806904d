"""Sends calls that are encoded beforehand, all from one thread, to take little of the machine."""

import asyncio
import atexit
import random
import time
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

import grpc
from google.protobuf.message import Message

from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2
from fleetledger_server.bench.figures import BenchFailed

PATIENCE_SECONDS = 600
METHODS = {
    method.name: method
    for module in (ledger_pb2, backend_pb2, report_pb2)
    for service in module.DESCRIPTOR.services_by_name.values()
    for method in service.methods
}
CHANNEL_OPTIONS = [
    # Channels to one address would otherwise share a connection.
    ("grpc.use_local_subchannel_pool", 1),
    ("grpc.enable_http_proxy", 0),
    ("grpc.enable_retries", 0),
    ("grpc.max_receive_message_length", -1),
]
# asyncio rounds a sleep up to a whole millisecond.
_SLEEP_STEP_SECONDS = 0.001
_CONNECT_SECONDS = 60
# One event loop for all senders, since grpcio may hand a loop an event after its channels close.
_RUNNER = asyncio.Runner()
atexit.register(_RUNNER.close)


def path_of(method: str) -> str:
    return f"/{METHODS[method].containing_service.full_name}/{method}"


def bearer(token: str) -> tuple[tuple[str, str], ...]:
    return (("authorization", f"Bearer {token}"),)


class Call(NamedTuple):
    connection: int
    token: str
    method: str
    body: bytes
    sales: int = 0
    gross_micros: int = 0
    expected: grpc.StatusCode = grpc.StatusCode.OK

    @classmethod
    def of(cls, connection: int, token: str, request: Message, **more: Any) -> Self:
        method = request.DESCRIPTOR.name.removesuffix("Request")
        return cls(connection, token, method, request.SerializeToString(), **more)


class Answer(NamedTuple):
    call: Call
    code: grpc.StatusCode
    # The encoded reply, or an error's text.
    reply: bytes
    sent: float
    seconds: float

    @property
    def failed(self) -> bool:
        return self.code is not self.call.expected


class Sender:
    """Holds one connection to each address given. A call's `connection` wraps around them."""

    def __init__(self, addresses: Sequence[str]) -> None:
        self._addresses = addresses
        self._channels: list[grpc.aio.Channel] = []

    def __enter__(self) -> Self:
        try:
            _RUNNER.run(self._connect())
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        _RUNNER.run(self._disconnect())

    def closed_loop(self, calls: Iterable[Call], callers: int) -> list[Answer]:
        """Each caller sends when its last call is answered. A failed call ends the run.

        Replies are not decoded. A refused item of a batch shows when the books are checked.
        """
        unsent, answers, failures = iter(calls), list[Answer](), list[Answer]()

        async def caller() -> None:
            while not failures and (call := next(unsent, None)):
                answer = await self._send(call, PATIENCE_SECONDS)
                (failures if answer.failed else answers).append(answer)

        async def all_callers() -> None:
            await asyncio.gather(*(caller() for _ in range(callers)))

        _RUNNER.run(all_callers())
        for call, code, reply, *_ in failures:
            raise BenchFailed(f"{call.method} got {code.name}: {reply.decode(errors='replace')}")
        return answers

    def open_loop(
        self, arrivals: Iterable[Sequence[Call]], per_second: float, timeout_seconds: float
    ) -> list[Answer]:
        """Starts the arrivals at random moments, whatever is still unanswered.

        An arrival is a call, or a few that follow one another. Its first is timed from when it was
        due, so a stall counts against every call that it held up.
        """
        answers: list[Answer] = []

        async def arrive(calls: Sequence[Call], due: float | None) -> None:
            for call in calls:
                answers.append(await self._send(call, timeout_seconds, due))
                due = None

        async def keep_the_schedule() -> None:
            gaps, due = random.Random(0), time.perf_counter()
            async with asyncio.TaskGroup() as running:
                for calls in arrivals:
                    due += gaps.expovariate(per_second)
                    await asyncio.sleep(due - time.perf_counter() - _SLEEP_STEP_SECONDS)
                    running.create_task(arrive(calls, due))

        _RUNNER.run(keep_the_schedule())
        return answers

    async def _send(self, call: Call, timeout_seconds: float, due: float | None = None) -> Answer:
        channel = self._channels[call.connection % len(self._channels)]
        stub: Any = channel.unary_unary(path_of(call.method))
        code, sent = grpc.StatusCode.OK, time.perf_counter()
        try:
            reply = await stub(call.body, timeout=timeout_seconds, metadata=bearer(call.token))
        except grpc.aio.AioRpcError as error:
            code, reply = error.code(), (error.details() or "").encode()
        return Answer(call, code, reply, sent, time.perf_counter() - min(sent, due or sent))

    async def _connect(self) -> None:
        for address in self._addresses:
            self._channels.append(channel := grpc.aio.insecure_channel(address, CHANNEL_OPTIONS))
            try:
                await asyncio.wait_for(channel.channel_ready(), _CONNECT_SECONDS)
            except TimeoutError:
                raise BenchFailed(f"connection {len(self._channels):,} was not accepted") from None

    async def _disconnect(self) -> None:
        # A run that a signal interrupted would otherwise go on sending.
        for task in asyncio.all_tasks() - {asyncio.current_task()}:
            task.cancel()
        for channel in self._channels:
            await channel.close(None)
