"""The committer's queue: bounded, with tenants served in turn, and so each tenant's tokens."""

import threading
import time
from collections import Counter, defaultdict, deque
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from ledger_core.errors import DeadlinePassed, Overloaded, Unavailable
from ledger_core.model.callers import Caller
from ledger_core.postgres.failures import Blocked
from ledger_core.rules.operation import Operation

# All in units of Operation.weight. One request may exceed any of them if it is alone.
COMMIT_WEIGHT = 1_024
TOKEN_WEIGHT = 16_384
TENANT_WEIGHT = 32_768
TOTAL_WEIGHT = 65_536
# Past the last two, callers with little queued still get in, so that no flood locks them out.
CEILING_WEIGHT = 2 * TOTAL_WEIGHT
# Two commits of a tenant that are both below this cost more at once than one after the other.
OVERLAP_WEIGHT = 128
# Each waiting request holds a thread, which other tenants need too.
ASIDE_REQUESTS = 64
ASIDE_SECONDS = 0.05
_PACE_SECONDS = 4.0


class Request:
    """One caller's operations, which are never split across commits."""

    __slots__ = ("caller", "deadline", "done", "operations", "patient", "result", "weight")

    def __init__(
        self, caller: Caller, operations: Sequence[Operation[Any]], deadline: float, patient: bool
    ) -> None:
        self.caller = caller
        self.operations = operations
        self.deadline = deadline
        self.patient = patient
        self.weight = sum([operation.weight for operation in operations])
        self.result: list[Any] | Exception | None = None
        # The cheapest way to wake one thread.
        self.done = threading.Lock()
        self.done.acquire()

    def finish(self, result: list[Any] | Exception) -> None:
        """The first result stands."""
        if self.result is None:
            self.result = result
            with suppress(RuntimeError):
                self.done.release()

    def wait(self) -> list[Any] | Exception:
        self.done.acquire(timeout=max(0.0, self.deadline - time.monotonic()))
        if self.result is None:
            return DeadlinePassed("the deadline passed before the commit was confirmed")
        return self.result


class _Pace:
    """How fast a tenant's queue has been moving since it was last empty."""

    def __init__(self) -> None:
        self._since = time.monotonic()
        self._weight = 0.0

    def add(self, weight: int) -> None:
        self._weight += weight
        # Halving both lets the past fade.
        if (seconds := time.monotonic() - self._since) > _PACE_SECONDS:
            self._since, self._weight = self._since + seconds / 2, self._weight / 2

    def seconds_for(self, weight: int) -> float:
        """Zero until there is enough to go by."""
        if min(weight, self._weight) < 2 * COMMIT_WEIGHT:
            return 0.0
        return weight * (time.monotonic() - self._since) / self._weight


class RequestQueue:
    def __init__(self) -> None:
        self._changed = threading.Condition(threading.Lock())
        # By tenant and then by token. Removing a key and adding it again sends it to the back.
        self._waiting: dict[int, dict[int, deque[Request]]] = {}
        self._aside: deque[tuple[float, list[Request]]] = deque()
        # Blocked requests get one committer at most, and never their tenant's turn.
        self._retried: list[Request] | None = None
        self._by_tenant: Counter[int] = Counter()
        self._by_token: Counter[int] = Counter()
        self._light_commits: Counter[int] = Counter()
        self._paces: defaultdict[int, _Pace] = defaultdict(_Pace)
        self._closed = False
        self.weight = 0

    def check_room(self, caller: Caller, deadline: float) -> None:
        """Refuses a write that would overfill the queue, or spend half of its time waiting in it.

        Work that ends after its deadline helps nobody. Ask before building a large request.
        """
        tenant_id, token_id = caller.tenant_id, caller.token_id
        of_tenant, of_token = self._by_tenant[tenant_id], self._by_token[token_id]
        # The service's own work has no token. It bounds itself, and must go on under a flood.
        if not token_id:
            return
        # Tokens take turns, so each of the others has only so much ahead of this request.
        turns = len(self._waiting.get(tenant_id, ())) * (of_token + COMMIT_WEIGHT)
        pace = self._paces.get(tenant_id)
        wait = pace.seconds_for(min(of_tenant, turns)) if pace else 0.0
        if self._is_full(of_tenant, of_token) or 0 < deadline - time.monotonic() < 2 * wait:
            raise Overloaded("too many writes are waiting; send the same request again soon")

    def put(self, *requests: Request) -> None:
        """Queues requests of one caller."""
        tenant_id, token_id = requests[0].caller.tenant_id, requests[0].caller.token_id
        with self._changed:
            if self._closed:
                raise Unavailable("the server is shutting down")
            self.check_room(requests[0].caller, requests[0].deadline)
            self._waiting.setdefault(tenant_id, {}).setdefault(token_id, deque()).extend(requests)
            for request in requests:
                self._count(request, request.weight)
            if self._may_commit(tenant_id):
                self._changed.notify()

    def set_aside(self, requests: list[Request]) -> None:
        """Has blocked requests tried again shortly, apart from the ones that can go ahead."""
        tenant_id = requests[0].caller.tenant_id
        patient = [request for request in requests if request.patient]
        with self._changed:
            groups = (group for _, group in self._aside if group[0].caller.tenant_id == tenant_id)
            room = 0 if self._closed else max(0, ASIDE_REQUESTS - sum(map(len, groups)))
            if kept := patient[:room]:
                self._aside.append((time.monotonic() + ASIDE_SECONDS, kept))
                self._changed.notify()
        for request in set(requests).difference(kept):
            request.finish(Blocked())

    def is_retry(self, taken: list[Request]) -> bool:
        """Whether `take` gave requests that had been set aside."""
        return taken is self._retried

    def take(self, finished: list[Request] | None) -> list[Request] | None:
        """Waits for the next requests of one tenant. None means closed and empty."""
        with self._changed:
            if finished and self.is_retry(finished):
                self._retried = None
            elif finished and _is_light(finished):
                self._light_commits[finished[0].caller.tenant_id] -= 1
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

    def _is_full(self, of_tenant: int, of_token: int) -> bool:
        return (
            of_token >= TOKEN_WEIGHT
            or (of_tenant >= TENANT_WEIGHT and of_token > 0)
            or (self.weight >= TOTAL_WEIGHT and of_tenant >= COMMIT_WEIGHT)
            or self.weight >= CEILING_WEIGHT
        )

    def _next_retry(self) -> list[Request]:
        if self._retried or not self._aside or self._aside[0][0] > time.monotonic():
            return []
        self._retried = self._aside.popleft()[1]
        return self._retried

    def _next_turn(self) -> list[Request]:
        tenant_id = next(filter(self._may_commit, self._waiting), None)
        if tenant_id is None:
            return []
        tokens = self._waiting.pop(tenant_id)
        requests = _fill_commit(tokens)
        if tokens:
            self._waiting[tenant_id] = tokens
            self._paces[tenant_id].add(sum(request.weight for request in requests))
        else:
            self._paces.pop(tenant_id, None)
        for request in requests:
            self._count(request, -request.weight)
        self._light_commits[tenant_id] += _is_light(requests)
        return requests

    def _may_commit(self, tenant_id: int) -> bool:
        return not self._light_commits[tenant_id] or self._by_tenant[tenant_id] >= OVERLAP_WEIGHT

    def _count(self, request: Request, weight: int) -> None:
        self.weight += weight
        self._by_tenant[request.caller.tenant_id] += weight
        token_id = request.caller.token_id
        self._by_token[token_id] += weight
        if not self._by_token[token_id]:
            del self._by_token[token_id]


def _is_light(requests: list[Request]) -> bool:
    return sum([request.weight for request in requests]) < OVERLAP_WEIGHT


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
