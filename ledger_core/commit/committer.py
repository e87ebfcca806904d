"""Group commit: whatever is queued for one tenant goes into one transaction, with no timer."""

import logging
import threading
import time
from collections.abc import Sequence
from itertools import groupby
from operator import attrgetter
from typing import Any

from ledger_core.commit import write as commit
from ledger_core.commit.queue import Request, RequestQueue
from ledger_core.commit.reader import StaleConfig
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import COMMITTERS, Database, Mode, commit_only_within
from ledger_core.postgres.failures import Blocked, KeyTaken, NeverBegan, Raced
from ledger_core.rules.operation import Operation
from ledger_core.tenancy.tenants import Tenants

log = logging.getLogger(__name__)

_MOST_RERUNS = 10
# For this long after a full wait for a lock has failed, a tenant's commits step around locks.
# Only another full wait prolongs it: a lock that is merely busy must be queued for, or a wide
# request would never find all of its rows free at once.
_HASTY_SECONDS = 2.0
# For this long after a replay or a fault has cost a rerun, a tenant's commits look up every key.
_WARY_SECONDS = 10.0


class Committer:
    def __init__(self, database: Database, tenants: Tenants) -> None:
        self._database = database
        self._observer = database.observer
        self._tenants = tenants
        self._hasty_until: dict[int, float] = {}
        self._wary_until: dict[int, float] = {}
        self.queue = RequestQueue()
        # Several, so that one can apply rules while the others wait for PostgreSQL.
        self._threads = [
            threading.Thread(target=self._work, name=f"committer-{n}", daemon=True)
            for n in range(COMMITTERS)
        ]
        for thread in self._threads:
            thread.start()

    def submit(
        self, caller: Caller, operations: Sequence[Operation[Any]], deadline: float, patient: bool
    ) -> list[Any]:
        """Returns each operation's outcome or Refusal, once PostgreSQL has committed them."""
        request = Request(caller, operations, deadline, patient)
        self.queue.put(request)
        result = request.wait()
        if isinstance(result, Exception):
            raise result
        return result

    def submit_apart(
        self, work: Sequence[tuple[Caller, Operation[Any]]], deadline: float, patient: bool
    ) -> list[Any]:
        """Makes each operation a request of its own, of any tenant. An outcome may be any error."""
        requests = [Request(caller, (operation,), deadline, patient) for caller, operation in work]
        for _, of_caller in groupby(requests, attrgetter("caller")):
            self.queue.put(*of_caller)
        results = [request.wait() for request in requests]
        return [result if isinstance(result, Exception) else result[0] for result in results]

    def close(self, timeout_seconds: float = 10.0) -> None:
        """Finishes what is queued."""
        self.queue.close()
        for thread in self._threads:
            thread.join(timeout_seconds / COMMITTERS)

    def _work(self) -> None:
        requests = None
        while requests := self.queue.take(requests):
            try:
                self._attempt(requests, is_retry=self.queue.is_retry(requests))
            except BaseException as fault:
                # A dead thread would keep its tenant's turn for ever.
                for request in requests:
                    request.finish(Unavailable("the server could not finish the commit"))
                log.error("a commit was abandoned", exc_info=fault)

    def _attempt(self, requests: list[Request], reruns: int = 0, is_retry: bool = False) -> None:
        """Sees to it that each request is finished, set aside or past its deadline."""
        now = time.monotonic()
        requests = [r for r in requests if r.deadline > now and r.result is None]
        if not requests:
            return
        tenant_id = requests[0].caller.tenant_id
        # A retry holds up nobody's turn, so it is the one to see if a lock is still stuck.
        margin = _HASTY_SECONDS / 2 if is_retry else 0.0
        hasty = self._hasty_until.get(tenant_id, 0.0) > now + margin
        try:
            self._commit(tenant_id, requests, hasty)
        except DeadlinePassed:
            return
        except Blocked as blocked:
            self._observer.commit_retried("lock")
            self._step_around(requests, blocked, hasty)
        except Raced as raced:
            self._observer.commit_retried("replay" if isinstance(raced, KeyTaken) else "race")
            if isinstance(raced, StaleConfig):
                self._tenants.forget(tenant_id)
            elif isinstance(raced, KeyTaken):
                self._wary_until[tenant_id] = time.monotonic() + _WARY_SECONDS
            if reruns < _MOST_RERUNS:
                self._attempt(requests, reruns + 1)
            else:
                self._isolate(requests, raced)
        except Unavailable as unavailable:
            if isinstance(unavailable, NeverBegan) and not reruns:
                self._attempt(requests, 1)
                return
            for request in requests:
                request.finish(Unavailable(str(unavailable)))
        except Exception as fault:
            self._observer.commit_retried("fault")
            self._wary_until[tenant_id] = time.monotonic() + _WARY_SECONDS
            self._isolate(requests, fault)

    def _commit(self, tenant_id: int, requests: list[Request], hasty: bool) -> None:
        started = time.perf_counter()
        config = self._tenants.config(tenant_id)
        operations = [operation for request in requests for operation in request.operations]
        mode = Mode.HASTY_COMMIT if hasty else Mode.COMMIT
        # A replay that is taken for new might wait for a lock that it does not need.
        presume_new = not hasty and self._wary_until.get(tenant_id, 0.0) <= time.monotonic()
        with self._database.transaction(tenant_id, mode) as tx:
            # Rolling back for only some would run the others twice, just when time is short.
            deadline = max([request.deadline for request in requests])
            seconds_left = deadline - time.monotonic()
            shards = range(config.shard_count)
            written = commit.write(tx, config, operations, shards, hasty, presume_new)
            if deadline <= time.monotonic():
                raise DeadlinePassed
            commit_only_within(tx, seconds_left)
        seconds = time.perf_counter() - started
        try:
            item_count = sum([operation.item_count for operation in operations])
            self._observer.committed(item_count, seconds, written.lock_seconds)
            self._observer.moved(config.name, written.moved)
        except Exception:
            log.exception("the observer failed")
        start = 0
        for request in requests:
            end = start + len(request.operations)
            request.finish(written.outcomes[start:end])
            start = end

    def _isolate(self, requests: list[Request], fault: Exception) -> None:
        """Halves the requests until the fault is down to one, so that it harms no other."""
        if len(requests) == 1:
            log.error("a request cannot be committed", exc_info=fault)
            requests[0].finish(fault)
            return
        for half in _halves(requests):
            self._attempt(half)

    def _step_around(self, requests: list[Request], blocked: Blocked, was_hasty: bool) -> None:
        if not was_hasty:
            self._hasty_until[requests[0].caller.tenant_id] = time.monotonic() + _HASTY_SECONDS
            self._attempt(requests)
        elif blocked.scopes or blocked.owners:
            stuck = [request for request in requests if self._needs_any(request, blocked)]
            self.queue.set_aside(stuck or requests)
            if stuck:
                self._attempt([request for request in requests if request not in stuck])
        else:
            # The lock is a shard, or a row that is not committed yet. Halving finds who needs it.
            for half in _halves(requests):
                self.queue.set_aside(half)

    def _needs_any(self, request: Request, blocked: Blocked) -> bool:
        try:
            config = self._tenants.config(request.caller.tenant_id)
        except Unavailable:
            return True
        needs = commit.needs_of(config, request.operations)
        return not (
            needs.locked_scopes().isdisjoint(blocked.scopes)
            and needs.locked_owners().isdisjoint(blocked.owners)
        )


def _halves(requests: list[Request]) -> list[list[Request]]:
    middle = len(requests) // 2
    return [half for half in (requests[:middle], requests[middle:]) if half]
