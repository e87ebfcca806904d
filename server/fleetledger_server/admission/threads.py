"""The threads that serve a transport's calls, shared so that no token or tenant takes them all.

Calls wait in lanes, which take turns. A lane is a tenant, or the callers whose token has not been
seen yet, or one of the narrow lanes. gRPC's own limit on concurrent calls would turn away everybody
alike, health checks included.
"""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from functools import partial

from fleetledger_server.admission import limits
from fleetledger_server.admission.exchanges import CODE_LANE
from ledger_core.model.callers import NO_TENANT

log = logging.getLogger(__name__)

_Job = tuple[Hashable, Hashable, Callable[[], object]]
# On a thread that is serving calls, how it leaves its pool.
_current = threading.local()


def step_aside() -> None:
    """Has a new thread take this one's place, as if its call had ended. This one ends with it."""
    if leave := vars(_current).pop("leave", None):
        leave()


class _Thread:
    __slots__ = ("has_left", "job", "wake")

    job: _Job

    def __init__(self) -> None:
        self.has_left = False
        self.wake = threading.Lock()
        self.wake.acquire()


class Threads:
    """A transport's one polling thread asks `has_room` for a call, and then calls `run`.

    Bad tokens have a narrow lane, since a call holds its thread while its request is arriving.
    """

    def __init__(self, count: int = limits.THREADS, open_lanes: Iterable[Hashable] = ()) -> None:
        self._threads = count
        self._lane_threads = max(1, count * 5 // 6)
        self._narrow = dict.fromkeys(
            [NO_TENANT, CODE_LANE, *open_lanes], limits.NARROW_LANE_THREADS
        )
        self._token_calls = max(1, count * 2 // 3)
        self._lock = threading.Lock()
        self._by_token: Counter[Hashable] = Counter()
        self._running: Counter[Hashable] = Counter()
        # Removing a lane and adding it again sends it to the back.
        self._waiting: dict[Hashable, deque[_Job]] = {}
        self._waiting_count = 0
        # The thread that rested last goes first, since its memory is still in the cache.
        self._idle: list[_Thread] = []
        self._thread_count = 0
        self._has_warned = False
        # Calls that wait rely on there being a thread, even if the system allows no more later.
        self._add_thread()

    def has_room(self, lane: Hashable, token: Hashable) -> bool:
        of_token = self._by_token.get(token, 0)
        if of_token >= self._token_calls:
            return False
        if not (waiting := len(self._waiting.get(lane, ()))):
            return True
        if not of_token and lane not in self._narrow:
            return self._waiting_count < limits.FLEET_WAITING_CALLS
        return waiting < limits.LANE_WAITING_CALLS and self._waiting_count < limits.WAITING_CALLS

    def run(self, lane: Hashable, token: Hashable, call: Callable[[], object]) -> None:
        """Hands the call to a thread, now or in its turn. It never waits or raises."""
        job = (lane, token, call)
        with self._lock:
            self._by_token[token] += 1
            has_room = self._running[lane] < self._narrow.get(lane, self._lane_threads)
            if not (has_room and (self._idle or self._grow())):
                self._waiting.setdefault(lane, deque()).append(job)
                self._waiting_count += 1
                return
            self._running[lane] += 1
            thread = self._idle.pop()
        thread.job = job
        thread.wake.release()

    def _grow(self) -> bool:
        """Must not raise: the polling thread would end, and no call be answered again."""
        if self._thread_count >= self._threads:
            return False
        try:
            self._add_thread()
        except RuntimeError:
            if not self._has_warned:
                log.warning("cannot start more than %d threads for calls", self._thread_count)
            self._has_warned = True
            return False
        return True

    def _add_thread(self) -> None:
        thread = _Thread()
        threading.Thread(target=self._work, args=(thread,), daemon=True).start()
        self._thread_count += 1
        self._idle.append(thread)

    def _work(self, thread: _Thread) -> None:
        thread.wake.acquire()
        _current.leave = partial(self._replace, thread)
        while True:
            lane, token, call = thread.job
            try:
                call()
            except Exception:
                log.exception("a call failed outside its handler")
            if thread.has_left:
                return
            del thread.job, call
            if not self._take_next(thread, lane, token):
                thread.wake.acquire()

    def _replace(self, thread: _Thread) -> None:
        with self._lock:
            self._thread_count -= 1
            if not self._grow():
                self._thread_count += 1
                return
            successor, thread.has_left = self._idle.pop(), True
        if self._take_next(successor, *thread.job[:2]):
            successor.wake.release()

    def _take_next(
        self, thread: _Thread, finished_lane: Hashable, finished_token: Hashable
    ) -> bool:
        with self._lock:
            self._running[finished_lane] -= 1
            self._by_token[finished_token] -= 1
            if not self._by_token[finished_token]:
                del self._by_token[finished_token]
            for lane, jobs in self._waiting.items():
                if self._running[lane] < self._narrow.get(lane, self._lane_threads):
                    thread.job = jobs.popleft()
                    self._running[lane] += 1
                    self._waiting_count -= 1
                    del self._waiting[lane]
                    if jobs:
                        self._waiting[lane] = jobs
                    return True
            self._idle.append(thread)
            return False
