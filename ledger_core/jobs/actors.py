"""Who a job reads and commits as: one caller in their tenant, or the worker in every tenant."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, TypeVar

from ledger_core.commit import evidence
from ledger_core.errors import DeadlinePassed, Overloaded, Refusal, SetupError, Unavailable
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx
from ledger_core.rules.operation import Operation

K = TypeVar("K")
T = TypeVar("T")

# Operations, each with its tenant's id.
Work = Sequence[tuple[int, Operation[Any]]]

_WORKER_WAIT_SECONDS = 30.0


def is_transient(error: Exception) -> bool:
    """Whether the work is sound, and only has to be tried again."""
    return isinstance(error, Unavailable | DeadlinePassed | Overloaded)


class Actor(ABC):
    @abstractmethod
    def read(self) -> AbstractContextManager[Tx]:
        """Each statement has a snapshot of its own."""

    @abstractmethod
    def run(self, work: Work) -> list[Any]:
        """The operations share commits, but each has its own outcome, which may be any error."""

    def read_readable(self, read: Callable[[Tx, list[K]], dict[K, T]], keys: list[K]) -> dict[K, T]:
        """Reads all keys at once. If a damaged row fails that, halving leaves out its key."""
        if not keys:
            return {}
        with suppress(Refusal), self.read() as tx, evidence.unreadable_is_broken("a row"):
            return read(tx, keys)
        if len(keys) == 1:
            return {}
        middle = len(keys) // 2
        return self.read_readable(read, keys[:middle]) | self.read_readable(read, keys[middle:])


class AsCaller(Actor):
    def __init__(self, context: Context) -> None:
        self._context = context

    def read(self) -> AbstractContextManager[Tx]:
        return self._context.read(Mode.LOOKUP)

    def run(self, work: Work) -> list[Any]:
        return self._context.run_apart([operation for _, operation in work]) if work else []


class AsWorker(Actor):
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger

    def read(self) -> AbstractContextManager[Tx]:
        return self._ledger.database.transaction(None, Mode.JOB_LOOKUP)

    def run(self, work: Work) -> list[Any]:
        if not work:
            return []
        # The committer would find a tenant with damaged settings only by halving its requests.
        sound = self._ledger.tenants.configs({tenant_id for tenant_id, _ in work})
        requests = [(Caller(tenant_id), each) for tenant_id, each in work if tenant_id in sound]
        deadline = time.monotonic() + _WORKER_WAIT_SECONDS
        # It serves every tenant, so it does not wait out one tenant's stuck lock.
        outcomes = iter(self._ledger.committer.submit_apart(requests, deadline, False))
        damaged = SetupError("the tenant's settings cannot be read")
        return [next(outcomes) if tenant_id in sound else damaged for tenant_id, _ in work]
