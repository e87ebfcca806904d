"""What the worker asks of a job, and the part that all jobs with a queue share."""

import logging
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import suppress
from typing import ClassVar, NamedTuple

from ledger_core.errors import LedgerError, Refusal
from ledger_core.jobs.actors import AsWorker, is_transient
from ledger_core.jobs.claims import Item, claim
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller
from ledger_core.postgres.queries import Query

log = logging.getLogger(__name__)

# An item that was not done is skipped for a while, so that it holds up nothing behind it: briefly
# if a transient error put it off, and for longer if it failed.
REST_WHEN_PUT_OFF_SECONDS = 1.0
_REST_AFTER_FAILURE_SECONDS = 30.0


class Progress(NamedTuple):
    has_more: bool = False
    # Items that need an operator. One that met a stuck lock or an outage is only put off.
    failures: int = 0


class Sweep(ABC):
    """One job of the worker, for every tenant. One thread at a time may step it."""

    # Its name in metrics and logs.
    task: ClassVar[str]

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    @abstractmethod
    def step(self) -> Progress:
        """Does one bounded slice of what is due."""


class QueueSweep(Sweep):
    """A job whose items fall due by the clock. A subclass gives a query, and does the items."""

    # The due items of the tenant whose row is `t`, as the columns `id` (unique across tenants),
    # `due_time` (in the order of an index), `weight` and `bucket_key` (text: items with the same
    # one go to the same replica). It runs for all tenants at once, so no damaged row may fail it.
    due: ClassVar[Query]
    slice_weight: ClassVar[int]

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._actor = AsWorker(ledger)
        # By an item's id: the time.monotonic() until which it is skipped.
        self._resting: dict[int, float] = {}

    def step(self) -> Progress:
        database, params = self._ledger.database, self.due_params() | {"resting": self._skipped()}
        with claim(database, self.task, self.due, self.slice_weight, **params) as taken:
            if not taken.items:
                return Progress()
            progress = self._work(taken.items)
        return Progress(taken.has_more or progress.has_more, progress.failures)

    @abstractmethod
    def _work(self, items: list[Item]) -> Progress:
        """Reads them afresh, since another replica may just have done some, and commits."""

    def due_params(self) -> dict[str, object]:
        """Those of `due`, under names that no other job uses. The lookout asks from any thread."""
        return {}

    def _skipped(self) -> list[int]:
        """The ids of the items that are not to be claimed now."""
        now = time.monotonic()
        self._resting = {item_id: end for item_id, end in self._resting.items() if end > now}
        return list(self._resting)

    def _rest(self, item_id: int, seconds: float) -> None:
        self._resting[item_id] = time.monotonic() + seconds

    def _retry_later(self, errors: Mapping[Item, Exception]) -> Progress:
        """Has the items that were not done tried again later."""
        put_off = [error for error in errors.values() if is_transient(error)]
        if put_off:
            log.info("%s: %d put off for a moment: %s", self.task, len(put_off), put_off[0])
        for (tenant_id, item_id, _), error in errors.items():
            if is_transient(error):
                self._rest(item_id, REST_WHEN_PUT_OFF_SECONDS)
            else:
                self._rest(item_id, _REST_AFTER_FAILURE_SECONDS)
                report_failure(self._ledger, tenant_id, f"{self.task} {item_id}", error)
        return Progress(failures=len(errors) - len(put_off))


def report_failure(ledger: Ledger, tenant_id: int, what: str, error: Exception) -> None:
    log.error("could not %s for tenant %d: %s", what, tenant_id, error)
    if isinstance(error, Refusal):
        # The alarm looks up the tenant's name, which may fail in its turn.
        with suppress(LedgerError, ValueError):
            Context(ledger, Caller(tenant_id)).raise_alarm_if_broken(error)
