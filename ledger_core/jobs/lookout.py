"""Asks in one statement which jobs have anything due, so that idle ones cost next to nothing.

It only saves effort. Whenever it has no prompt answer, each job looks for itself, so that one job's
trouble neither holds up the others nor is reported for them.
"""

import logging
import threading
from collections.abc import Iterable
from itertools import compress

from ledger_core.jobs.base import QueueSweep, Sweep
from ledger_core.jobs.claims import waiting_sql
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Query

log = logging.getLogger(__name__)

_LONGEST_WAIT_SECONDS = 0.1
REST_TICKS = 60


class Lookout:
    def __init__(self, database: Database, sweeps: Iterable[Sweep]) -> None:
        self._database = database
        self._sweeps = [sweep for sweep in sweeps if isinstance(sweep, QueueSweep)]
        tests = [f"not exists ({waiting_sql(sweep.due)})" for sweep in self._sweeps]
        self._query = Query(f"select json_build_array({', '.join(tests)})")
        self._lock = threading.Lock()
        self._next_tick = 0
        self._idle: list[Sweep] = []

    def is_idle(self, sweep: Sweep, tick: int) -> bool:
        """The first job to ask in each tick looks for them all."""
        if sweep not in self._sweeps or not self._lock.acquire(timeout=_LONGEST_WAIT_SECONDS):
            return False
        try:
            if tick >= self._next_tick:
                self._idle, self._next_tick = self._look(), tick + 1
        except Exception as error:
            log.debug("could not look for due work: %s", error)
            self._idle, self._next_tick = [], tick + REST_TICKS
        finally:
            self._lock.release()
        return sweep in self._idle

    def _look(self) -> list[Sweep]:
        params = {name: value for each in self._sweeps for name, value in each.due_params().items()}
        with self._database.transaction(None, Mode.JOB_LOOKUP) as tx:
            are_idle = tx.value(self._query, list[bool], resting=(), **params)
        return list(compress(self._sweeps, are_idle))
