"""Threads for the calls that must wait for something. The places bound their number."""

import logging
import threading
from collections import deque
from collections.abc import Callable, Hashable
from functools import partial
from queue import SimpleQueue

from fleetledger_server.admission.places import Places

log = logging.getLogger(__name__)

# A call, and how it leaves its place.
_Job = tuple[Callable[[], object], Callable[[], None]]
_current = threading.local()


def step_aside() -> None:
    """Gives up the place of this thread's call, as if it had ended."""
    if leave := vars(_current).pop("leave", None):
        leave()


class Threads:
    def __init__(self, places: Places) -> None:
        self.places = places
        self._lock = threading.Lock()
        # The thread that rested last goes first, since its memory is still in the cache.
        self._idle: list[SimpleQueue[_Job]] = []
        # Jobs for which the system allowed no new thread. So one is always started here.
        self._backlog: deque[_Job] = deque()
        self._has_warned = False
        self._idle.append(self._new_thread())

    def run(self, lane: Hashable, token: Hashable, call: Callable[[], object]) -> None:
        """Gives the call a place in its turn, and a thread."""
        self.places.enter(lane, token, partial(self.run_in_place, lane, token, call))

    def run_in_place(self, lane: Hashable, token: Hashable, call: Callable[[], object]) -> None:
        """For a call that has its place, and leaves it on returning. This never waits or raises."""
        job = call, partial(self.places.leave, lane, token)
        with self._lock:
            try:
                inbox = self._idle.pop() if self._idle else self._new_thread()
            except RuntimeError:
                if not self._has_warned:
                    log.warning("cannot start more threads for calls")
                self._has_warned = True
                self._backlog.append(job)
                return
        inbox.put(job)

    def _new_thread(self) -> SimpleQueue[_Job]:
        inbox: SimpleQueue[_Job] = SimpleQueue()
        threading.Thread(target=self._work, args=(inbox,), daemon=True).start()
        return inbox

    def _work(self, inbox: SimpleQueue[_Job]) -> None:
        while True:
            call, _current.leave = inbox.get()
            try:
                call()
            except Exception:
                log.exception("a call failed outside its handler")
            del call
            with self._lock:
                if self._backlog:
                    inbox.put(self._backlog.popleft())
                elif "leave" in vars(_current) or not self._idle:
                    self._idle.append(inbox)
                else:
                    # It stepped aside, so the threads may now outnumber the places.
                    return
            # Leaves the place only now, so that the call which gets it finds this thread idle.
            step_aside()
