"""The threads that serve a transport's calls, shared so that no token or tenant takes them all.

gRPC's own limit on concurrent calls would turn away everybody alike, health checks included.
"""

import logging
import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable, Iterable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

log = logging.getLogger(__name__)

THREADS = 384
# Anybody may use a narrow lane, so together they fit in what a full lane leaves.
NARROW_LANE_THREADS = 16
# A lane is a tenant, or the callers whose token has not been seen yet, or the health checks.
LANE_WAITING_CALLS = 4_096
# Past this, only lanes that have no call waiting get in.
WAITING_CALLS = 8_192

_Job = tuple[Hashable, Hashable, Callable[[], object]]
# gRPC wants a future only to count calls for its own limit, and making one for each is not cheap.
_DONE: Future[Any] = Future()
_DONE.set_result(None)


class _Thread:
    __slots__ = ("job", "wake")

    job: _Job

    def __init__(self) -> None:
        self.wake = threading.Lock()
        self.wake.acquire()


class CallPool(Executor):
    """A transport's one polling thread calls `admit` for a call, and then `submit`.

    The future that comes back says nothing about the call.
    """

    def __init__(self, threads: int = THREADS, narrow_lanes: Iterable[Hashable] = ()) -> None:
        self._threads = threads
        self._lane_threads = max(1, threads * 5 // 6)
        self._narrow = dict.fromkeys(narrow_lanes, NARROW_LANE_THREADS)
        self._token_calls = max(1, threads * 2 // 3)
        self._lock = threading.Lock()
        self._admitted: tuple[Hashable, Hashable] | None = None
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

    def admit(self, lane: Hashable, token: Hashable) -> bool:
        """Whether the next call gets a thread. If not, `submit` runs it on the spot."""
        waiting = len(self._waiting.get(lane, ()))
        is_full = (
            self._by_token[token] >= self._token_calls
            or waiting >= LANE_WAITING_CALLS
            or (waiting and self._waiting_count >= WAITING_CALLS)
        )
        self._admitted = None if is_full else (lane, token)
        return not is_full

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        if self._admitted is None:
            fn(*args, **kwargs)
            return _DONE
        lane, token = self._admitted
        job = (lane, token, partial(fn, *args, **kwargs))
        with self._lock:
            self._by_token[token] += 1
            has_room = self._running[lane] < self._narrow.get(lane, self._lane_threads)
            if not (has_room and (self._idle or self._grow())):
                self._waiting.setdefault(lane, deque()).append(job)
                self._waiting_count += 1
                return _DONE
            self._running[lane] += 1
            thread = self._idle.pop()
        thread.job = job
        thread.wake.release()
        return _DONE

    def _grow(self) -> bool:
        """Must not raise: gRPC's polling thread would end, and no call be answered again."""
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
        while True:
            lane, token, call = thread.job
            try:
                call()
            except Exception:
                log.exception("a call failed outside its handler")
            del thread.job, call
            if not self._take_next(thread, lane, token):
                thread.wake.acquire()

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
