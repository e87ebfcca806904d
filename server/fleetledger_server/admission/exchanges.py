"""Admits the call that exchanges a code, which comes from somebody who has no token yet.

A made-up code never gets this far. A real one may have been read by anybody, so each match has one
exchange under way at most, and all of them together leave connections for checking tokens.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from fleetledger_server.admission import limits
from ledger_core.errors import Overloaded

# The narrow lane of threads for calls that bring a real code. No tenant has this number.
CODE_LANE = -1


class Exchanges:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._token_ids: set[int] = set()
        self._connections = threading.Semaphore(limits.EXCHANGE_CONNECTIONS)

    @contextmanager
    def turn(self, token_id: int) -> Iterator[None]:
        with self._lock:
            if token_id in self._token_ids:
                raise _busy()
            self._token_ids.add(token_id)
        try:
            if not self._connections.acquire(timeout=limits.TURN_WAIT_SECONDS):
                raise _busy()
            try:
                yield
            finally:
                self._connections.release()
        finally:
            with self._lock:
                self._token_ids.remove(token_id)


def _busy() -> Overloaded:
    return Overloaded("other codes are being exchanged; send the same request again soon")
