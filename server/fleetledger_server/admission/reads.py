"""Shares the connections for reads, and cancels in PostgreSQL a read that nobody waits for."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg

from fleetledger_server.admission import limits
from fleetledger_server.admission.turns import Turns
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.model.callers import Caller

_CANCEL_SECONDS = 2.0


class Reads:
    def __init__(self, pool_size: int) -> None:
        # A token leaves one connection to the rest of its tenant, and a tenant one to the others.
        self._connections = Turns("reads", pool_size - 2, pool_size - 1, pool_size)
        # Python runs one thread at a time, so costly reads gain nothing by running side by side.
        self._costly = Turns("large reads", 1, pool_size // 3, pool_size // 2)
        # By token and method.
        self._costly_until: dict[tuple[int, str], float] = {}
        self._running: set[_Running] = set()
        threading.Thread(target=self._watch, name="read-watcher", daemon=True).start()

    @contextmanager
    def turn(self, caller: Caller, method: str, is_wanted: Callable[[], bool]) -> Iterator[None]:
        key = caller.token_id, method
        with ExitStack() as held:
            if self._costly_until.get(key, 0.0) > time.monotonic():
                held.callback(self._costly.give_back, self._costly.take(caller, is_wanted))
            held.callback(self._connections.give_back, self._connections.take(caller, is_wanted))
            started = time.thread_time()
            try:
                yield
            finally:
                if time.thread_time() - started > limits.COSTLY_READ_CPU_SECONDS:
                    self._costly_until[key] = time.monotonic() + limits.COSTLY_READ_MEMORY_SECONDS

    @contextmanager
    def watching(
        self, connection: psycopg.Connection[Any], is_wanted: Callable[[], bool]
    ) -> Iterator[None]:
        running = _Running(connection, is_wanted)
        self._running.add(running)
        try:
            yield
        finally:
            self._running.remove(running)
            running.end()

    def _watch(self) -> None:
        while True:
            time.sleep(limits.CHECK_CALLER_SECONDS)
            # PostgreSQL ignores a cancel between two statements, so it is sent until the read ends.
            for running in self._running.copy():
                running.cancel_if_unwanted()
            now = time.monotonic()
            for key, until in self._costly_until.copy().items():
                if until < now:
                    del self._costly_until[key]


class _Running:
    """A cancel must never reach the connection's next user, so `end` waits for one under way."""

    def __init__(self, connection: psycopg.Connection[Any], is_wanted: Callable[[], bool]) -> None:
        self._connection = connection
        self._is_wanted = is_wanted
        self._lock = threading.Lock()
        self._has_ended = False
        self._cancels_sent = self._cancels_delivered = 0

    def cancel_if_unwanted(self) -> None:
        with self._lock, suppress(psycopg.Error):
            if not self._has_ended and not self._is_wanted():
                self._cancels_sent += 1
                self._connection.cancel_safe(timeout=_CANCEL_SECONDS)
                self._cancels_delivered += 1

    def end(self) -> None:
        with self._lock:
            self._has_ended = True
        if self._cancels_delivered < self._cancels_sent:
            # That one may yet arrive.
            self._connection.close()
            raise Unavailable("the database cannot be reached")
        if self._cancels_sent:
            raise DeadlinePassed("the deadline passed before the read was done")
