"""Runs the ledger's sweeps in the background, each on a thread of its own.

Every replica runs one. There is no leader: the database says what is due.
"""

import logging
import threading
import time
from typing import Protocol

from ledger_core.errors import LedgerError
from ledger_core.jobs.base import Progress, Sweep
from ledger_core.jobs.lookout import Lookout
from ledger_core.jobs.sweeps import SWEEPS
from ledger_core.ledger import Ledger

log = logging.getLogger(__name__)

TICK_SECONDS = 0.5


class WorkObserver(Protocol):
    def swept(self, task: str) -> None:
        """A slice of the work that was due has ended. It may have been empty."""

    def sweep_failed(self, task: str, count: int) -> None:
        """A whole slice failed, or this many of its items."""


class Worker:
    def __init__(self, ledger: Ledger, observer: WorkObserver) -> None:
        self._observer = observer
        self._stopping = threading.Event()
        sweeps = [sweep(ledger) for sweep in SWEEPS]
        self._lookout = Lookout(ledger.database, sweeps)
        self._threads = [
            threading.Thread(target=self._run, args=(sweep,), name=sweep.task, daemon=True)
            for sweep in sweeps
        ]

    def start(self) -> None:
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        self._stopping.set()
        for thread in self._threads:
            thread.join(timeout=2)

    def _run(self, sweep: Sweep) -> None:
        progress = Progress(has_more=True)
        # Jobs wake at the same ticks, so that they can share one look at what is due.
        while not self._stopping.wait(0 if progress.has_more else -time.monotonic() % TICK_SECONDS):
            try:
                tick = round(time.monotonic() / TICK_SECONDS)
                is_idle = not progress.has_more and self._lookout.is_idle(sweep, tick)
                progress = Progress() if is_idle else sweep.step()
                self._observer.swept(sweep.task)
            except Exception as error:
                fault = None if isinstance(error, LedgerError) else error
                log.warning("could not %s: %s", sweep.task, error, exc_info=fault)
                progress = Progress(failures=1)
            if progress.failures:
                self._observer.sweep_failed(sweep.task, progress.failures)
