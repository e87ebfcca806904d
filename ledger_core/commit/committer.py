"""Group commit: whatever is queued goes into one transaction, with no timer."""

import logging
import threading
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from ledger_core.commit import retry
from ledger_core.commit.answers import Answer, Answers
from ledger_core.commit.queue import LIGHT_WEIGHT, Request, RequestQueue
from ledger_core.commit.reader import ANYBODY, Held, StaleConfig
from ledger_core.commit.retry import Attempt, Holders, Step
from ledger_core.commit.timing import CommitTiming, Wait
from ledger_core.commit.write import Batch, Written, needs_of, write
from ledger_core.errors import DeadlinePassed, Unavailable
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import COMMITTERS, Database, Mode, commit_only_within
from ledger_core.postgres.failures import KeyTaken
from ledger_core.rules.needs import Features
from ledger_core.rules.operation import Operation
from ledger_core.tenancy.tenants import TenantDeleted, Tenants

log = logging.getLogger(__name__)

# For this long after a replay or a fault has cost a rerun, a tenant's commits look up every key.
_CHECK_ALL_KEYS_SECONDS = 10.0
# For each tenant. One that is forgotten only shares a commit with other calls once more.
_MOST_KNOWN_STOCKS = 1_000
# Stands for whoever has a shard, or a row that is not committed yet.
_UNKNOWN_HOLDER = "?"

_Try = tuple[list[Request], Attempt]


class Committer:
    def __init__(self, database: Database, tenants: Tenants) -> None:
        self._database = database
        self._observer = database.observer
        self._tenants = tenants
        self._holders: defaultdict[int, Holders] = defaultdict(Holders)
        self._features: defaultdict[int, Features] = defaultdict(Features)
        self._check_all_keys_until: dict[int, float] = {}
        self._stocked: defaultdict[int, set[str]] = defaultdict(set)
        self.queue = RequestQueue()
        self._answers = Answers()
        # Several, so that one can apply rules while the others wait for PostgreSQL.
        self._threads = [
            threading.Thread(target=self._work, name=f"committer-{n}", daemon=True)
            for n in range(COMMITTERS)
        ]
        for thread in self._threads:
            thread.start()

    def submit(
        self,
        caller: Caller,
        operations: Sequence[Operation[Any]],
        deadline: float,
        waits_for_locks: bool,
        traced: Wait | None = None,
    ) -> list[Any]:
        """Returns each operation's outcome or Refusal, once PostgreSQL has committed them."""
        request = Request(
            caller, operations, deadline, waits_for_locks, traced, self._stocked[caller.tenant_id]
        )
        self.queue.put(request)
        result = request.wait()
        if isinstance(result, Exception):
            raise result
        return result

    def start(
        self,
        caller: Caller,
        operation: Operation[Any],
        deadline: float,
        waits_for_locks: bool,
        traced: Wait | None,
        answer: Answer,
    ) -> None:
        """As `submit`, but unless it raises, `answer` gets the result on another thread."""
        stocked, give = self._stocked[caller.tenant_id], self._answers.give
        request = Request(caller, (operation,), deadline, waits_for_locks, traced, stocked, give)
        self._answers.expect(request, answer)
        try:
            self.queue.put(request)
        except Unavailable:
            # The queue is closed, so the thread that answers may be gone.
            if self._answers.withdraw(request):
                raise

    def submit_apart(
        self,
        work: Sequence[tuple[Caller, Operation[Any]]],
        deadline: float,
        waits_for_locks: bool,
        traced: Wait | None = None,
    ) -> list[Any]:
        """Makes each operation a request of its own, of any tenant. An outcome may be any error."""
        requests = [
            Request(caller, (operation,), deadline, waits_for_locks, traced)
            for caller, operation in work
        ]
        if requests:
            self.queue.put(*requests)
        results = [request.wait() for request in requests]
        return [result if isinstance(result, Exception) else result[0] for result in results]

    def close(self, timeout_seconds: float = 10.0) -> None:
        """Finishes what is queued."""
        self.queue.close()
        for thread in self._threads:
            thread.join(timeout_seconds / COMMITTERS)
        self._answers.close()

    def _work(self) -> None:
        requests = None
        while requests := self.queue.take(requests):
            try:
                self._see_through(requests)
            except BaseException as fault:
                # A dead thread would keep its lanes' turns for ever.
                for request in requests:
                    request.finish(Unavailable("the server could not finish the commit"))
                log.error("a commit was abandoned", exc_info=fault)

    def _see_through(self, taken: list[Request]) -> None:
        """Tries until each request is finished, queued again or past its deadline."""
        to_try: list[_Try] = [(taken, Attempt(is_shared=taken[0].lane != taken[-1].lane))]
        while to_try:
            requests, attempt = to_try.pop()
            now = time.monotonic()
            if not (requests := [r for r in requests if r.deadline > now and r.result is None]):
                continue
            timing = CommitTiming(len(requests))
            for wait in {request.traced for request in requests if request.traced}:
                wait.join(timing)
            try:
                failures = self._commit(requests, attempt, timing)
            except Exception as error:
                timing.ended = time.monotonic()
                failures = [(requests, error)]
            for failed, cause in failures:
                to_try += self._after(cause, failed, attempt)

    def _commit(
        self, requests: list[Request], attempt: Attempt, timing: CommitTiming
    ) -> list[tuple[list[Request], Exception]]:
        """Finishes the requests, except those of tenants that it returns with an obstacle."""
        by_tenant: defaultdict[int, list[Request]] = defaultdict(list)
        for request in requests:
            by_tenant[request.caller.tenant_id].append(request)
        tenant_ids = sorted(by_tenant)
        configs, batches = self._tenants.configs(tenant_ids), []
        for tenant_id in tenant_ids:
            config = configs.get(tenant_id) or self._tenants.config(tenant_id)
            operations = [each for request in by_tenant[tenant_id] for each in request.operations]
            batches.append(
                Batch(config, operations, range(config.shard_count), self._features[tenant_id])
            )

        # Rolling back for only some would run the others twice, just when time is short.
        deadline = max([request.deadline for request in requests])
        avoided = self._avoided(tenant_ids[0], attempt)
        with self._database.transaction(tenant_ids[0], Mode.COMMIT) as tx:
            timing.locking = time.monotonic()
            seconds_left = deadline - timing.locking
            results = write(tx, batches, avoided, self._checks_all_keys(requests, avoided))
            timing.lock_seconds = sum([r.lock_seconds for r in results if isinstance(r, Written)])
            timing.writing = time.monotonic()
            if deadline <= timing.writing:
                raise DeadlinePassed
            commit_only_within(tx, seconds_left)
        timing.ended = time.monotonic()

        failures: list[tuple[list[Request], Exception]] = []
        for batch, result in zip(batches, results, strict=True):
            of_tenant = by_tenant[batch.config.tenant_id]
            if isinstance(result, Written):
                self._observe(batch, result, timing.ended - timing.started)
                self._remember_stocks(batch.config.tenant_id, result.stocked)
                outcomes = iter(result.outcomes)
                for request in of_tenant:
                    request.finish([next(outcomes) for _ in request.operations])
            else:
                failures.append((of_tenant, result))
        return failures

    def _remember_stocks(self, tenant_id: int, skus: Collection[str]) -> None:
        if len(self._stocked[tenant_id]) > _MOST_KNOWN_STOCKS:
            self._stocked[tenant_id] = set()
        self._stocked[tenant_id].update(skus)

    def _avoided(self, tenant_id: int, attempt: Attempt) -> Collection[str] | None:
        """The holders of locks that the commit is not to wait for."""
        if attempt.is_shared or attempt.waits_for_nobody:
            return [ANYBODY]
        holders = self._holders.get(tenant_id)
        return holders.recent(time.monotonic()) or None if holders else None

    def _checks_all_keys(self, requests: list[Request], avoided: Collection[str] | None) -> bool:
        """Looking them up costs a heavy commit a tenth more, and a light one next to nothing."""
        return (
            # A replay that is taken for new might wait for a lock that it does not need.
            avoided is not None
            or sum([request.weight for request in requests]) < LIGHT_WEIGHT
            or self._check_all_keys_until.get(requests[0].caller.tenant_id, 0) > time.monotonic()
        )

    def _observe(self, batch: Batch, written: Written, seconds: float) -> None:
        try:
            item_count = sum([operation.item_count for operation in batch.operations])
            self._observer.committed(item_count, seconds, written.lock_seconds)
            self._observer.moved(batch.config.name, written.moved)
        except Exception:
            log.exception("the observer failed")

    def _after(self, error: Exception, requests: list[Request], attempt: Attempt) -> Iterator[_Try]:
        """Takes the step that the policy names, and gives what is to be tried next."""
        step, tenant_id = retry.next_step(error, attempt), requests[0].caller.tenant_id
        if step not in (Step.DROP, Step.FAIL, Step.REFUSE):
            self._observer.commit_retried(retry.cause_of(error))
        if isinstance(error, StaleConfig):
            self._tenants.forget(tenant_id)
        if isinstance(error, KeyTaken) or step is Step.HALVE:
            self._check_all_keys_until[tenant_id] = time.monotonic() + _CHECK_ALL_KEYS_SECONDS
        match step:
            case Step.FAIL:
                for request in requests:
                    request.finish(Unavailable(str(error)))
            case Step.REFUSE:
                for request in requests:
                    request.finish(error)
            case Step.GO_ALONE:
                self.queue.put_back(requests)
            case Step.RUN_AGAIN:
                yield requests, Attempt(reruns=attempt.reruns + 1)
            case Step.FIND_HOLDERS:
                yield requests, Attempt(waits_for_nobody=True)
            case Step.STEP_AROUND if isinstance(error, Held):
                held_up = [r for r in requests if self._needs_any(r, error)] or requests
                self._set_aside([held_up], [row.holder for row in error.rows] or [_UNKNOWN_HOLDER])
                yield [request for request in requests if request not in held_up], Attempt()
            case Step.SET_HALVES_ASIDE:
                self._set_aside(_halves(requests), [_UNKNOWN_HOLDER])
            case Step.HALVE if requests[1:]:
                yield from ((half, Attempt()) for half in reversed(_halves(requests)))
            case Step.HALVE:
                log.error("a request cannot be committed", exc_info=error)
                requests[0].finish(error)

    def _set_aside(self, groups: list[list[Request]], holders: list[str]) -> None:
        is_stuck = self._holders[groups[0][0].caller.tenant_id].see(holders, time.monotonic())
        if is_stuck:
            self._database.end_frozen_writers()
        for group in groups:
            self.queue.set_aside(group, is_stuck)

    def _needs_any(self, request: Request, held: Held) -> bool:
        try:
            config = self._tenants.config(request.caller.tenant_id)
        except (Unavailable, TenantDeleted):
            return True
        needs = needs_of(config, self._features[config.tenant_id], request.operations)
        locked = needs.locked()
        return any(row.name in locked[row.lock] for row in held.rows)


def _halves(requests: list[Request]) -> list[list[Request]]:
    middle = len(requests) // 2
    return [half for half in (requests[:middle], requests[middle:]) if half]
