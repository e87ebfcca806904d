"""The threads that wait for the server's answers."""

import threading
from collections import deque
from collections.abc import Callable, Hashable
from contextlib import suppress

from fleetledger.futures import mark_sdk_thread

_Job = Callable[[], None]
_MOST_JOBS_IN_A_LANE = 4


class Workers:
    """A pool of threads that goes on working after the main thread has ended.

    ThreadPoolExecutor takes no job from then on, though other threads and `atexit` still run.
    """

    def __init__(self, name: str, most_threads: int) -> None:
        self._name = name
        self._most_threads = most_threads
        self._has_work = threading.Condition(threading.Lock())  # Guards what follows.
        self._ready: deque[tuple[_Job, Hashable]] = deque()
        # The jobs that each lane has queued or running, and those that wait for room in it.
        self._lane_sizes: dict[Hashable, int] = {}
        self._waiting: dict[Hashable, deque[_Job]] = {}
        self._threads: list[threading.Thread] = []
        self._unfinished = 0
        self._closed = False
        self._add_thread()

    def run(self, job: _Job, lane: Hashable = None) -> None:
        """A job must not raise. A lane's jobs may get stuck together, so only a few run at once."""
        with self._has_work:
            if lane is not None:
                size = self._lane_sizes.get(lane, 0)
                if size == _MOST_JOBS_IN_A_LANE:
                    self._waiting.setdefault(lane, deque()).append(job)
                    return
                self._lane_sizes[lane] = size + 1
            self._ready.append((job, lane))
            self._unfinished += 1
            if len(self._threads) < min(self._unfinished, self._most_threads):
                with suppress(RuntimeError):  # Python may refuse new threads as it exits.
                    self._add_thread()
            self._has_work.notify()

    def close(self) -> None:
        """Waits for the jobs to end."""
        with self._has_work:
            self._closed = True
            self._has_work.notify_all()
        for thread in self._threads:
            thread.join()

    def _add_thread(self) -> None:
        thread = threading.Thread(target=self._work, name=self._name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _work(self) -> None:
        mark_sdk_thread()
        while True:
            with self._has_work:
                self._has_work.wait_for(lambda: self._ready or self._closed)
                if not self._ready:
                    return
                job, lane = self._ready.popleft()
            job()
            del job  # An idle thread must not keep a request and its answer alive.
            with self._has_work:
                self._leave(lane)

    def _leave(self, lane: Hashable) -> None:
        if waiting := self._waiting.get(lane):
            self._ready.append((waiting.popleft(), lane))
            if not waiting:
                del self._waiting[lane]
            return
        self._unfinished -= 1
        if lane is not None and (size := self._lane_sizes.pop(lane) - 1):
            self._lane_sizes[lane] = size
