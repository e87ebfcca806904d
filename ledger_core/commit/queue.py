"""The order of writes: tenants take turns, and so do each tenant's tokens.

It bounds nothing but the requests that wait for a stuck lock. Admission is the server's job.
"""

import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable, Sequence, Set
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, Literal

from ledger_core.commit.timing import Wait
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.model.callers import Caller
from ledger_core.postgres.failures import Blocked
from ledger_core.rules.operation import Operation

# These are in units of Operation.weight. One request may exceed them.
COMMIT_WEIGHT = 768
# A commit below this costs its round trips rather than its rows. So a lane runs one at a time and
# lets the next fill up, and several tenants' share a transaction.
LIGHT_WEIGHT = 192
# Fuller commits get more done, so a lane with this many heavy ones running starts only full ones.
_EAGER_COMMITS = 2
SHARING_TENANTS = 32
# How long a tenant's commits are kept apart from others' after one has met trouble.
ALONE_SECONDS = 1.0
# Each request that waits for a stuck lock holds a place, which other tenants need too.
ASIDE_REQUESTS = 64
ASIDE_SECONDS = 0.05

# A tenant, and a kind of work. Each kind has commits of its own:
# - "service", so that no flood of calls starves settlement, and no call waits inside a large one.
# - "stock", whatever takes from or returns to one, so that no other call waits for its lock.
# - "catalogue". See Operation.changes_offers.
Lane = tuple[int, Literal["calls", "service", "stock", "catalogue"]]


def _lane_of(caller: Caller, operations: Sequence[Operation[Any]], stocked: Set[str]) -> Lane:
    if operations[0].changes_offers:
        return caller.tenant_id, "catalogue"
    if stocked and not all(stocked.isdisjoint(operation.skus) for operation in operations):
        return caller.tenant_id, "stock"
    return caller.tenant_id, "calls" if caller.token_id else "service"


class Request:
    """One caller's operations, which are never split across commits."""

    __slots__ = (
        "_finished",
        "_on_finish",
        "caller",
        "deadline",
        "lane",
        "operations",
        "result",
        "traced",
        "waits_for_locks",
        "weight",
    )

    def __init__(
        self,
        caller: Caller,
        operations: Sequence[Operation[Any]],
        deadline: float,
        waits_for_locks: bool,
        traced: Wait | None = None,
        stocked: Set[str] = frozenset(),
        on_finish: "Callable[[Request], None] | None" = None,
    ) -> None:
        """`stocked` is the skus that the tenant is known to have stocks of.

        Once it has a result, it calls `on_finish` or, if there is none, ends its `wait`.
        """
        self.caller = caller
        self.lane = _lane_of(caller, operations, stocked)
        self.operations = operations
        self.deadline = deadline
        self.waits_for_locks = waits_for_locks
        self.traced = traced
        self.weight = sum([operation.weight for operation in operations])
        self.result: list[Any] | Exception | None = None
        self._finished: SimpleQueue[Request] = SimpleQueue()
        self._on_finish = on_finish or self._finished.put

    def finish(self, result: list[Any] | Exception) -> None:
        """The first result stands."""
        if self.result is None:
            self.result = result
            self._on_finish(self)

    def wait(self) -> list[Any] | Exception:
        try:
            self._finished.get(timeout=max(0.0, self.deadline - time.monotonic()))
        except Empty:
            # A later result would leave the request in its own queue, which is a reference cycle.
            self.finish(self.result_by_deadline())
            with suppress(Empty):
                self._finished.get_nowait()
        return self.result_by_deadline()

    def result_by_deadline(self) -> list[Any] | Exception:
        if self.result is None:
            return DeadlinePassed("the deadline passed before the commit was confirmed")
        return self.result


class RequestQueue:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        # By lane and then by token. Removing a key and adding it again sends it to the back.
        self._waiting: dict[Lane, dict[int, deque[Request]]] = {}
        self._weights: defaultdict[Lane, int] = defaultdict(int)
        # By lane, and whether the commit is light.
        self._running: defaultdict[tuple[Lane, bool], int] = defaultdict(int)
        self._alone_until: dict[int, float] = {}
        self._aside: deque[tuple[float, list[Request]]] = deque()
        # Requests that were set aside get one committer at most, and never their lane's turn.
        self._retried: list[Request] | None = None
        self._closed = False
        self.weight = 0

    def put(self, *requests: Request) -> None:
        with self._changed:
            if self._closed:
                raise Unavailable("the server is shutting down")
            for request in requests:
                self._line_of(request).append(request)
            if requests[1:] or self._may_commit(requests[0].lane):
                self._changed.notify()

    def put_back(self, requests: list[Request]) -> None:
        """For requests whose shared commit failed. They are next, and share with nobody."""
        with self._changed:
            for request in reversed(requests):
                self._line_of(request).appendleft(request)
                self._keep_alone(request)

    def set_aside(self, requests: list[Request], is_stuck: bool) -> None:
        """Has requests of one tenant tried again shortly, apart from those that can go ahead."""
        tenant_id, kept = requests[0].caller.tenant_id, requests
        with self._changed:
            self._keep_alone(requests[0])
            if is_stuck or self._closed:
                groups = (each for _, each in self._aside if each[0].caller.tenant_id == tenant_id)
                room = 0 if self._closed else max(0, ASIDE_REQUESTS - sum(map(len, groups)))
                kept = [request for request in requests if request.waits_for_locks][:room]
            if kept:
                self._aside.append((time.monotonic() + ASIDE_SECONDS, kept))
                self._changed.notify()
        for request in set(requests).difference(kept):
            request.finish(Blocked())

    def take(self, finished: list[Request] | None) -> list[Request] | None:
        """Waits for the requests of the next commit. None means closed and empty."""
        with self._changed:
            if finished is self._retried:
                self._retried = None
            elif finished:
                self._count_running(finished, -1)
            while not (requests := self._next_retry() or self._next_turn()):
                if self._closed and not self._waiting and not self._aside:
                    self._changed.notify_all()
                    return None
                self._changed.wait(ASIDE_SECONDS if self._aside else None)
            if self._aside or any(map(self._may_commit, self._waiting)):
                self._changed.notify()
            return requests

    def close(self) -> None:
        with self._changed:
            self._closed = True
            self._changed.notify_all()

    def _line_of(self, request: Request) -> deque[Request]:
        """Counts the request, which the caller then adds."""
        self.weight += request.weight
        self._weights[request.lane] += request.weight
        tokens = self._waiting.setdefault(request.lane, {})
        return tokens.setdefault(request.caller.token_id, deque())

    def _keep_alone(self, request: Request) -> None:
        self._alone_until[request.caller.tenant_id] = time.monotonic() + ALONE_SECONDS

    def _next_retry(self) -> list[Request]:
        if self._retried or not self._aside or self._aside[0][0] > time.monotonic():
            return []
        self._retried = self._aside.popleft()[1]
        return self._retried

    def _next_turn(self) -> list[Request]:
        ready = filter(self._may_commit, self._waiting)
        if (first := next(ready, None)) is None:
            return []
        lanes, weight = [first], self._weights[first]
        for lane in ready if self._may_share(first) else ():
            if lane[1] == first[1] and self._may_share(lane):
                lanes.append(lane)
                weight += self._weights[lane]
                if weight >= COMMIT_WEIGHT or len(lanes) == SHARING_TENANTS:
                    break
        requests = [request for lane in lanes for request in self._take_from(lane)]
        self._count_running(requests, 1)
        return requests

    def _take_from(self, lane: Lane) -> list[Request]:
        tokens = self._waiting.pop(lane)
        requests = _fill_commit(tokens)
        weight = sum([request.weight for request in requests])
        self.weight -= weight
        self._weights[lane] -= weight
        if tokens:
            self._waiting[lane] = tokens
        return requests

    def _count_running(self, requests: list[Request], change: int) -> None:
        weights: defaultdict[Lane, int] = defaultdict(int)
        for request in requests:
            weights[request.lane] += request.weight
        for lane, weight in weights.items():
            self._running[lane, weight < LIGHT_WEIGHT] += change

    def _may_commit(self, lane: Lane) -> bool:
        if (weight := self._weights[lane]) < LIGHT_WEIGHT:
            return not self._running[lane, True]
        return weight >= COMMIT_WEIGHT or self._running[lane, False] < _EAGER_COMMITS

    def _may_share(self, lane: Lane) -> bool:
        is_alone = self._alone_until.get(lane[0], 0.0) > time.monotonic()
        return self._weights[lane] < LIGHT_WEIGHT and not is_alone


def _fill_commit(tokens: dict[int, deque[Request]]) -> list[Request]:
    """Each token in turn gives what still fits. One that can give nothing is first next time."""
    requests: list[Request] = []
    room = COMMIT_WEIGHT
    while tokens:
        token_id, waiting = next(iter(tokens.items()))
        before = len(requests)
        while waiting and (waiting[0].weight <= room or not requests):
            room -= waiting[0].weight
            requests.append(waiting.popleft())
        if len(requests) == before:
            break
        del tokens[token_id]
        if waiting:
            tokens[token_id] = waiting
    return requests
