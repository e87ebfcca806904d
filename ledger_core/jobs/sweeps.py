"""The background work, in bounded slices. The server's worker decides when to run them."""

import logging
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from typing import Any, ClassVar, NamedTuple

import msgspec

from ledger_core.commit import evidence
from ledger_core.errors import DeadlinePassed, Refusal, Unavailable
from ledger_core.jobs import follow_ups, settlement
from ledger_core.jobs.drain import Drain
from ledger_core.jobs.leases import lease
from ledger_core.ledger import Context, Ledger
from ledger_core.limits import SECOND
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.model.rows import Session, line_decoder
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.holds import Expire
from ledger_core.rules.orders import FollowUp, OrderKey
from ledger_core.rules.subscriptions import Renew

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "sweeps")
# What failed is left alone for this long, so that it holds up nothing behind it.
_QUARANTINE_SECONDS = 30.0
# The same for a whole tenant, and for what met a stuck lock or an outage.
_TENANT_REST_SECONDS = 5.0
_RETRY_SECONDS = 1.0
# A slice starts nothing new after the first of these, and gives up what it began at the second.
_SLICE_SECONDS = 1.0
_DEADLINE_SECONDS = 30.0

# The id of a queued line, and the operation that it is due for.
_Due = tuple[int, FollowUp[Any]]


class Progress(NamedTuple):
    has_more: bool = False
    failures: int = 0


class Sweep(ABC):
    """One kind of work, for every tenant. One thread at a time may use it."""

    task: ClassVar[str]

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        # Both say until when: one by tenant, the other by tenant and item.
        self._resting: dict[int, float] = {}
        self._quarantined: dict[int, dict[int, float]] = {}

    def due_tenants(self) -> list[int]:
        with self._ledger.database.transaction(None, Mode.READ) as tx:
            due = tx.documents(_SQL[self.task], int)
        self._resting = _unexpired(self._resting)
        return [tenant_id for tenant_id in due if tenant_id not in self._resting]

    def step(self, tenant_id: int) -> Progress:
        """Does one slice, unless another replica is doing one."""
        deadline = time.monotonic() + _DEADLINE_SECONDS
        # This thread serves every tenant, so it cannot wait for one tenant's lock.
        context = Context(self._ledger, Caller(tenant_id), deadline, patient=False)
        try:
            with lease(context, self.task) as held:
                return self._slice(context) if held else Progress()
        except Exception as cause:
            self._resting[tenant_id] = _next_try(cause, _TENANT_REST_SECONDS)
            raise

    @abstractmethod
    def _slice(self, context: Context) -> Progress: ...

    def _skipped_ids(self, context: Context) -> list[int]:
        tenant_id = context.caller.tenant_id
        self._quarantined[tenant_id] = _unexpired(self._quarantined.get(tenant_id, {}))
        return list(self._quarantined[tenant_id])

    def _quarantine(self, context: Context, item_id: int, cause: Exception) -> None:
        log.error("could not %s %d: %s", self.task, item_id, cause)
        self._quarantined[context.caller.tenant_id][item_id] = _next_try(cause, _QUARANTINE_SECONDS)
        if isinstance(cause, Refusal):
            context.raise_alarm_if_broken(cause)


def _next_try(cause: Exception, seconds_if_lasting: float) -> float:
    passing = isinstance(cause, Unavailable | DeadlinePassed)
    return time.monotonic() + (_RETRY_SECONDS if passing else seconds_if_lasting)


def _unexpired(ends: dict[int, float]) -> dict[int, float]:
    now = time.monotonic()
    return {key: end for key, end in ends.items() if end > now}


class SettleSweep(Sweep):
    """Sessions that are old, full or half settled."""

    task = "settle"
    _LIMIT = 16

    def _slice(self, context: Context) -> Progress:
        turn_ends = time.monotonic() + _SLICE_SECONDS
        with context.read() as tx:
            skip = self._skipped_ids(context)
            due = tx.documents(
                _SQL["due_sessions"], tuple[int, msgspec.Raw], skip=skip, limit=self._LIMIT
            )
        failures = 0
        for session_id, document in due:
            try:
                # Decoded one by one, so that a damaged row fails alone.
                with evidence.unreadable_is_broken(f"session {session_id}"):
                    session = msgspec.json.decode(document, type=Session)
                settlement.settle(context, session)
            except Exception as cause:
                self._quarantine(context, session_id, cause)
                failures += 1
            if time.monotonic() > turn_ends:
                return Progress(True, failures)
        return Progress(len(due) == self._LIMIT, failures)


class DrainSweep(Sweep):
    task = "drain"

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._passes: dict[int, Drain] = {}

    def due_tenants(self) -> list[int]:
        return sorted({*super().due_tenants(), *self._passes})

    def _slice(self, context: Context) -> Progress:
        tenant_id = context.caller.tenant_id
        # Taken out, so that a pass which raises is not resumed past the rows that it missed.
        drain = self._passes.pop(tenant_id, None) or Drain(context, gently=True)
        if drain.step(context):
            self._passes[tenant_id] = drain
            return Progress(has_more=True)
        if drain.failed_seller_ids:
            # Their rows keep the tenant due, which must not make the drain run without pause.
            pause = self._ledger.tenants.fresh_config(tenant_id).settings.drain_interval / SECOND
            if drain.met_stuck_lock:
                pause = min(pause, _TENANT_REST_SECONDS)
            self._resting[tenant_id] = time.monotonic() + pause
        return Progress(failures=len(drain.failed_seller_ids))


class _OrderSweep(Sweep):
    """Runs one follow-up for each order that is due."""

    _LIMIT = 500
    query: ClassVar[str]
    operation: ClassVar[type[Expire | Renew]]

    def _slice(self, context: Context) -> Progress:
        with context.read() as tx:
            skip = self._skipped_ids(context)
            due = tx.documents(
                _SQL[self.query], tuple[int, str | None, int], skip=skip, limit=self._LIMIT
            )
            asked: list[_Due] = []
            for line_id, body, renewal in due:
                with suppress(msgspec.DecodeError, Refusal):
                    line = line_decoder.decode(body or "")
                    key = OrderKey(line.owner_id, line.reference_id, renewal)
                    asked.append((line_id, self.operation(context.caller, key)))
            ready = dict(evidence.readable_part(tx, _verified, asked))
        # Only the service queues work, so whatever has no sound order behind it was altered.
        failed: dict[int, Exception] = {
            line_id: chains.broken(f"line {line_id}")
            for line_id, _, _ in due
            if line_id not in ready
        }
        outcomes = zip(ready, context.run_apart(list(ready.values())), strict=True)
        failed |= {line_id: o for line_id, o in outcomes if isinstance(o, Exception)}
        for line_id, cause in failed.items():
            self._quarantine(context, line_id, cause)
        return Progress(len(due) == self._LIMIT, len(failed))


def _verified(tx: Tx, asked: list[_Due]) -> list[_Due]:
    refusals = follow_ups.show_origins(tx, [operation for _, operation in asked])
    return [due for due, refusal in zip(asked, refusals, strict=True) if refusal is None]


class ExpireSweep(_OrderSweep):
    task, query, operation = "expire", "due_holds", Expire


class RenewSweep(_OrderSweep):
    task, query, operation = "renew", "due_renewals", Renew


SWEEPS = (SettleSweep, DrainSweep, ExpireSweep, RenewSweep)
