"""Runs calls in the background: within a memory bound, in order, and in batches where it can."""

import atexit
import os
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, TypeVar

from google.protobuf.message import Message

from fleetledger import batches
from fleetledger.batches import MAX_REQUEST_BYTES, BatchQueue, Item, Trail
from fleetledger.connection import Connection, Stalled
from fleetledger.errors import InvalidRequest, QueueFull
from fleetledger.following import Label, current_traceparent
from fleetledger.futures import Future, when_all_done
from fleetledger.results import Confirmation
from fleetledger.workers import Workers

T = TypeVar("T")

_CALL_OVERHEAD_BYTES = 512
_MOST_SINGLE_CALLS = 32
_MOST_BATCHES = 64
# Waiting for the batch in flight is what fills the next one. Past this, it may be stuck.
_BATCH_WAIT_SECONDS = 0.25
_OWNER_FIELDS = {"owner_id", "owner_ids", "buyer_id"}


class Dispatcher:
    def __init__(
        self, connection: Connection, timeout_seconds: float, max_bytes: int, *, by_thread: bool
    ) -> None:
        """With `by_thread`, a single call waits for its thread's earlier coalesced calls."""
        self._connection = connection
        self._timeout_seconds = timeout_seconds
        self._max_bytes = max_bytes
        self._by_thread = by_thread
        self._process_id = os.getpid()

        self._lock = threading.Lock()  # Guards the fields from here to `_closing`.
        self._changed = threading.Condition(self._lock)
        self._is_idle = threading.Condition(self._lock)
        self._queue = BatchQueue(timeout_seconds / 10)
        # Items with the same Trail are answered in order, so only the last has to be awaited.
        self._last_by_trail: dict[Trail, Future[Confirmation]] = {}
        self._batches_in_flight = 0
        self._newest_batch: list[Item] | None = None
        self._next_batch_time = 0.0
        self._pending_bytes = 0
        self._closing = False

        self._closed: Future[None] = Future()
        self._single_workers = Workers("fleetledger-call", _MOST_SINGLE_CALLS)
        self._batch_workers = Workers("fleetledger-batch", _MOST_BATCHES)
        threading.Thread(target=self._run, name="fleetledger-dispatch", daemon=True).start()
        atexit.register(self._flush)

    def coalesce(
        self, batch_of_one: Message, owners: tuple[str, ...], sellers: tuple[str, ...] = ()
    ) -> Future[Confirmation]:
        data = batch_of_one.SerializeToString()
        future: Future[Confirmation] = Future()
        trail: Trail = (threading.get_ident(), len(owners), *owners, *sellers)
        deadline = time.monotonic() + self._timeout_seconds
        item = Item(
            type(batch_of_one), data, owners, trail, future, deadline, current_traceparent()
        )
        with self._lock:
            self._admit(len(data))
            if not self._queue.ready:
                self._changed.notify()
            self._queue.ready.append(item)
            self._last_by_trail[trail] = future
        return future

    def submit(self, request: Message, decode: Callable[[Any], T]) -> Future[T]:
        data = request.SerializeToString()
        owners = frozenset(_owners_in(request)) - {""}
        future: Future[T] = Future()
        deadline = time.monotonic() + self._timeout_seconds
        label = Label.new(current_traceparent())

        def run() -> None:
            outcome: T | Exception
            try:
                response, _ = self._connection.send(type(request), data, deadline, label)
                outcome = decode(response)
            except Exception as error:
                outcome = error
            self._release(len(data) + _CALL_OVERHEAD_BYTES)
            future._finish(outcome)

        with self._lock:
            self._admit(len(data))
            earlier = self._earlier_calls(owners) if self._by_thread else []
        lane = (request.DESCRIPTOR.name, owners) if owners else None
        when_all_done(earlier, partial(self._single_workers.run, run, lane))
        return future

    def close(self) -> Future[None]:
        """Takes no more calls, and disconnects once those that it has are answered."""
        with self._lock:
            self._closing = True
            self._changed.notify()
        return self._closed

    def _earlier_calls(self, owners: frozenset[str]) -> list[Future[Confirmation]]:
        """This thread's unanswered items that concern the owners. With no owner, all of them."""
        thread_id = threading.get_ident()
        return [
            future
            for trail, future in self._last_by_trail.items()
            if trail[0] == thread_id and not (owners and owners.isdisjoint(trail))
        ]

    def _admit(self, size: int) -> None:
        if self._closing:
            raise RuntimeError("the client is closed")
        if size > MAX_REQUEST_BYTES:
            raise InvalidRequest(f"the request is {size} bytes; the limit is {MAX_REQUEST_BYTES}")
        size += _CALL_OVERHEAD_BYTES
        if self._pending_bytes + size > self._max_bytes:
            raise QueueFull(
                f"unanswered calls take {self._pending_bytes} bytes and this one needs {size};"
                f" max_pending_bytes is {self._max_bytes}"
            )
        self._pending_bytes += size

    def _release(self, size: int) -> None:
        with self._lock:
            self._pending_bytes -= size
            if not self._pending_bytes:
                self._is_idle.notify_all()
                if self._closing:
                    self._changed.notify()

    def _flush(self) -> None:
        """The threads are daemons, so an exit without `close` would drop the calls in hand."""
        if os.getpid() == self._process_id:  # A forked child has no threads to wait for.
            with self._lock:
                self._is_idle.wait_for(lambda: not self._pending_bytes, self._timeout_seconds)

    def _run(self) -> None:
        while batch := self._next_batch():
            self._batch_workers.run(partial(self._send, batch))
        self._batch_workers.close()
        self._single_workers.close()
        self._connection.close()
        atexit.unregister(self._flush)
        self._closed._finish(None)

    def _next_batch(self) -> list[Item] | None:
        """Waits until a batch may leave. None means that the client is closed and idle."""
        with self._lock:
            while self._pending_bytes or not self._closing:
                if not self._queue.ready or self._batches_in_flight >= _MOST_BATCHES:
                    self._changed.wait()
                elif (seconds := self._next_batch_time - time.monotonic()) > 0:
                    self._changed.wait(seconds)
                elif batch := self._queue.take():
                    self._batches_in_flight += 1
                    self._newest_batch = batch
                    self._next_batch_time = time.monotonic() + _BATCH_WAIT_SECONDS
                    return batch
            return None

    def _send(self, batch: list[Item], after_unknown: bool = False, may_stall: bool = True) -> None:
        try:
            outcomes = batches.send(
                self._connection, batch, after_unknown=after_unknown, may_stall=may_stall
            )
        except Stalled:
            pieces = batches.split(batch)
            with self._lock:
                self._batches_in_flight += len(pieces) - 1
            for piece in pieces:
                self._batch_workers.run(partial(self._send, piece, True, len(pieces) > 1))
            return
        self._release(sum([len(item.data) + _CALL_OVERHEAD_BYTES for item in batch]))
        # Before the owners' next batch can leave, so that their answers arrive in order too.
        for item, outcome in zip(batch, outcomes, strict=True):
            item.future._finish(outcome)
        with self._lock:
            for item in batch:
                if self._last_by_trail.get(item.trail) is item.future:
                    del self._last_by_trail[item.trail]
            self._queue.answered(batch)
            self._batches_in_flight -= 1
            if batch is self._newest_batch:
                self._newest_batch, self._next_batch_time = None, 0.0
            if self._queue.ready:
                self._changed.notify()


def _owners_in(message: Message) -> Iterator[str]:
    """The owners that a request names, at any depth."""
    for field, value in message.ListFields():
        for each in value if field.is_repeated else [value]:
            if field.name in _OWNER_FIELDS:
                yield each
            elif isinstance(each, Message):
                yield from _owners_in(each)
