"""Tells those who wait when their tenant has new lines, with one statement for all of them."""

import logging
import threading
import time

from ledger_core.errors import Overloaded, Unavailable
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "line_watcher")
POLL_SECONDS = 0.1
# Each holds a thread.
MAX_WAITERS = 2_048
MAX_TENANT_WAITERS = 1_024
# One new line can wake a thousand readers, who must not crowd out their tenant's other reads.
_READS_AT_ONCE = 2


class LineWatcher:
    """Its thread runs only while somebody waits."""

    def __init__(self, database: Database) -> None:
        self._database = database
        self._lock = threading.Lock()
        # By tenant: each waiter, with the number of lines that it knows of.
        self._waiters: dict[int, dict[threading.Event, int]] = {}
        self._is_polling = False
        self._is_stopped = False
        self._turns: dict[int, threading.Semaphore] = {}

    def turn_to_read(self, tenant_id: int) -> threading.Semaphore:
        """A waiter holds this while it reads what it was woken for."""
        with self._lock:
            return self._turns.setdefault(tenant_id, threading.Semaphore(_READS_AT_ONCE))

    def wait(self, tenant_id: int, line_count: int, seconds: float) -> bool:
        """Says whether the tenant may by now have other than `line_count` lines."""
        woken = threading.Event()
        with self._lock:
            if self._is_stopped:
                return False
            if (
                len(self._waiters.get(tenant_id, ())) >= MAX_TENANT_WAITERS
                or sum(map(len, self._waiters.values())) >= MAX_WAITERS
            ):
                raise Overloaded("too many readers are waiting for lines")
            if not self._is_polling:
                threading.Thread(target=self._poll, name="line-watcher", daemon=True).start()
                self._is_polling = True
            self._waiters.setdefault(tenant_id, {})[woken] = line_count
        try:
            return woken.wait(seconds) and not self._is_stopped
        finally:
            with self._lock:
                del self._waiters[tenant_id][woken]
                if not self._waiters[tenant_id]:
                    del self._waiters[tenant_id]

    def stop(self) -> None:
        """Ends every wait, now and from now on, so that none holds up a shutdown."""
        with self._lock:
            self._is_stopped = True
            for waiters in self._waiters.values():
                for woken in waiters:
                    woken.set()

    def _poll(self) -> None:
        while True:
            time.sleep(POLL_SECONDS)
            with self._lock:
                if self._is_stopped or not self._waiters:
                    self._is_polling = False
                    return
                watched = {tenant_id: dict(each) for tenant_id, each in self._waiters.items()}
            counts = self._line_counts(list(watched))
            for tenant_id, waiters in watched.items():
                for woken, line_count in waiters.items():
                    if counts.get(tenant_id) != line_count:
                        woken.set()

    def _line_counts(self, tenant_ids: list[int]) -> dict[int, int]:
        """Empty on a failure. That wakes everybody, and their own reads report it."""
        try:
            counts: dict[int, int] = self._database.ask(
                None, Mode.HOUSEKEEPING, _SQL["line_counts"], dict[int, int], tenant_ids=tenant_ids
            )
        except Unavailable:
            return {}
        except Exception:
            log.exception("could not look for new lines")
            return {}
        return counts
