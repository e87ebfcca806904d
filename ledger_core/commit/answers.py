"""Answers the callers who do not wait on a thread of their own."""

import logging
import threading
import time
from collections.abc import Callable
from queue import Empty, SimpleQueue
from typing import Any

from ledger_core.commit.queue import Request

log = logging.getLogger(__name__)

Answer = Callable[[list[Any] | Exception], None]
_DEADLINE_CHECK_SECONDS = 0.1


class Answers:
    """While several are owed, its own thread gives them, so that the next commit can start."""

    def __init__(self) -> None:
        self._finished: SimpleQueue[Request] = SimpleQueue()
        self._owed: dict[Request, Answer] = {}
        self._is_closed = False
        threading.Thread(target=self._work, name="answers", daemon=True).start()

    def expect(self, request: Request, answer: Answer) -> None:
        """Call it before the request is queued. It is answered once, by its deadline."""
        self._owed[request] = answer

    def give(self, request: Request) -> None:
        """For a request that has its result. A lone one is spared the change of thread."""
        if len(self._owed) == 1:
            self._answer(request)
        else:
            self._finished.put(request)

    def withdraw(self, request: Request) -> bool:
        """For a request that could not be queued. False if it has been answered already."""
        return self._owed.pop(request, None) is not None

    def close(self) -> None:
        """The thread ends once nothing is owed."""
        self._is_closed = True

    def _work(self) -> None:
        next_check = 0.0
        while self._owed or not self._is_closed:
            try:
                self._answer(self._finished.get(timeout=_DEADLINE_CHECK_SECONDS))
            except Empty:
                next_check = 0.0
            if (now := time.monotonic()) >= next_check:
                next_check = now + _DEADLINE_CHECK_SECONDS
                # A copy, since other threads add to it.
                for request in [each for each in list(self._owed) if each.deadline <= now]:
                    self._answer(request)

    def _answer(self, request: Request) -> None:
        try:
            if answer := self._owed.pop(request, None):
                answer(request.result_by_deadline())
        except Exception:
            log.exception("a caller could not be answered")
