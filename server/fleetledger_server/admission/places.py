"""A transport's places for calls in progress, shared so that no token or tenant takes them all.

Calls wait in lanes, which take turns. A lane is a tenant, or the callers whose token has not been
seen yet, or one of the narrow lanes. gRPC's own limit on concurrent calls would turn away everybody
alike, health checks included.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable

from fleetledger_server.admission import limits
from fleetledger_server.admission.exchanges import CODE_LANE
from ledger_core.model.callers import NO_TENANT

# Sets a call going once it has a place. Any thread may run it, so it must neither wait nor raise.
Begin = Callable[[], object]


class Places:
    """A transport's one polling thread asks `has_room` for a call, and then calls `enter`.

    Bad tokens have a narrow lane, since a call holds its place while its request is arriving.
    """

    def __init__(self, count: int = limits.PLACES, open_lanes: Iterable[Hashable] = ()) -> None:
        self._free = count
        self._lane_places = max(1, count * 5 // 6)
        self._narrow = dict.fromkeys([NO_TENANT, CODE_LANE, *open_lanes], limits.NARROW_LANE_PLACES)
        self._token_calls = max(1, count * 2 // 3)
        self._lock = threading.Lock()
        self._by_token: dict[Hashable, int] = {}
        self._taken: Counter[Hashable] = Counter()
        # Removing a lane and adding it again sends it to the back.
        self._waiting: dict[Hashable, deque[Begin]] = {}
        self._waiting_count = 0

    def has_room(self, lane: Hashable, token: Hashable) -> bool:
        of_token = self._by_token.get(token, 0)
        if of_token >= self._token_calls:
            return False
        if not (waiting := len(self._waiting.get(lane, ()))):
            return True
        if not of_token and lane not in self._narrow:
            return self._waiting_count < limits.FLEET_WAITING_CALLS
        return waiting < limits.LANE_WAITING_CALLS and self._waiting_count < limits.WAITING_CALLS

    def enter(self, lane: Hashable, token: Hashable, begin: Begin) -> None:
        """Begins the call, now or in its turn. It keeps its place until `leave`."""
        with self._lock:
            self._by_token[token] = self._by_token.get(token, 0) + 1
            if not self._take(lane):
                self._waiting.setdefault(lane, deque()).append(begin)
                self._waiting_count += 1
                return
        begin()

    def leave(self, lane: Hashable, token: Hashable) -> None:
        with self._lock:
            self._free += 1
            self._taken[lane] -= 1
            if others := self._by_token.pop(token) - 1:
                self._by_token[token] = others
            begin = self._next_in_turn() if self._waiting else None
        if begin:
            begin()

    def _take(self, lane: Hashable) -> bool:
        if not self._free or self._taken[lane] >= self._narrow.get(lane, self._lane_places):
            return False
        self._free -= 1
        self._taken[lane] += 1
        return True

    def _next_in_turn(self) -> Begin | None:
        for lane, calls in self._waiting.items():
            if self._take(lane):
                self._waiting_count -= 1
                del self._waiting[lane]
                if len(calls) > 1:
                    self._waiting[lane] = calls
                return calls.popleft()
        return None
