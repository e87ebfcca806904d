"""Runs the ledger's sweeps in the background, each on a thread of its own.

Every replica runs one. There is no leader: the database says what is due.
"""

import logging
import threading
from typing import Protocol

from ledger_core.errors import LedgerError
from ledger_core.jobs.sweeps import SWEEPS, Sweep
from ledger_core.ledger import Ledger

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5


class WorkObserver(Protocol):
    def swept(self, task: str) -> None:
        """A round got through every tenant that was due, which may be none."""

    def sweep_failed(self, task: str, count: int) -> None:
        """A round, a tenant's slice or this many items failed."""


class Worker:
    def __init__(self, ledger: Ledger, observer: WorkObserver) -> None:
        self._observer = observer
        self._stopping = threading.Event()
        self._threads = [
            threading.Thread(target=self._run, args=(sweep(ledger),), name=sweep.task, daemon=True)
            for sweep in SWEEPS
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=2)

    def _run(self, sweep: Sweep) -> None:
        has_more = True
        while not self._stopping.wait(0 if has_more else TICK_SECONDS):
            try:
                has_more = self._round(sweep)
                self._observer.swept(sweep.task)
            except Exception as error:
                has_more = False
                self._failed(sweep, "all tenants", error)

    def _round(self, sweep: Sweep) -> bool:
        """One slice for each tenant in turn, so that no backlog holds up another tenant."""
        has_more = False
        for tenant_id in sweep.due_tenants():
            if self._stopping.is_set():
                break
            try:
                progress = sweep.step(tenant_id)
            except Exception as error:
                self._failed(sweep, f"tenant {tenant_id}", error)
                continue
            has_more |= progress.has_more
            if progress.failures:
                self._observer.sweep_failed(sweep.task, progress.failures)
        return has_more

    def _failed(self, sweep: Sweep, whom: str, error: Exception) -> None:
        fault = None if isinstance(error, LedgerError) else error
        log.warning("could not %s for %s: %s", sweep.task, whom, error, exc_info=fault)
        self._observer.sweep_failed(sweep.task, 1)
