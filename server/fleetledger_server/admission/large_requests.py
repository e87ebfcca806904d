"""Bounds the memory that large requests take between them.

Decoding can make a request fifty times its size, and that happens before any queue sees it.
"""

import threading
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from fleetledger_server.api.methods import MAX_REQUEST_BYTES
from ledger_core.errors import Overloaded

# Smaller requests are bounded by the number of threads.
LARGE_BYTES = 32 * 1024
TOKEN_BYTES = MAX_REQUEST_BYTES
TOTAL_BYTES = 10 * 1024 * 1024
# Each waiting request holds a thread, which other callers need too.
TOKEN_WAITERS = 16
WAIT_SECONDS = 10.0


class LargeRequests:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._bytes: Counter[int] = Counter()
        self._waiters: Counter[int] = Counter()

    @contextmanager
    def turn(self, token_id: int, size: int, deadline: float) -> Iterator[None]:
        """Waits until the request fits beside those that are being served."""
        mine = Counter({token_id: min(size, TOKEN_BYTES)})

        def fits() -> bool:
            after = self._bytes + mine
            return after[token_id] <= TOKEN_BYTES and after.total() <= TOTAL_BYTES

        with self._changed:
            may_wait = self._waiters[token_id] < TOKEN_WAITERS
            seconds = min(WAIT_SECONDS, deadline - time.monotonic()) if may_wait else 0
            self._waiters[token_id] += 1
            admitted = self._changed.wait_for(fits, seconds)
            # Subtracting a counter drops the tokens that reach zero.
            self._waiters -= Counter([token_id])
            if not admitted:
                raise Overloaded("too many large requests are being served; retry after a pause")
            self._bytes += mine
        try:
            yield
        finally:
            with self._changed:
                self._bytes -= mine
                self._changed.notify_all()
