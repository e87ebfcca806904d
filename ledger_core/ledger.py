"""The running ledger, and one caller's use of it."""

import os
import pwd
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from operator import attrgetter
from typing import Any, Protocol, Self, TypeVar

from ledger_core.commit.committer import Committer
from ledger_core.commit.timing import Wait
from ledger_core.errors import Reason, Refusal
from ledger_core.model.callers import NO_TENANT, Caller
from ledger_core.observer import Observer
from ledger_core.postgres.database import DEFAULT_POOL_SIZE, ON_PRIMARY, Database, Mode
from ledger_core.postgres.line_watcher import LineWatcher
from ledger_core.postgres.queries import Tx
from ledger_core.rules.actions import Heading, Logged
from ledger_core.rules.operation import Operation
from ledger_core.tenancy.tenants import Tenants
from ledger_core.tenancy.tokens import Tokens

T = TypeVar("T")
# Takes a write's outcomes, or the error that it ended with.
EndWrite = Callable[[list[Any] | BaseException], None]

# No write is waited for longer than this, whatever the caller's deadline.
_LONGEST_WAIT_SECONDS = 60.0
_IS_ALWAYS_LOGGED = attrgetter("is_always_logged")


class Ledger:
    """Owns the connections and the committer's threads. It is safe to share between threads.

    With `is_staff`, as for the command line, all that is changed without a token is logged.
    """

    def __init__(
        self,
        url: str,
        *,
        pool_size: int = DEFAULT_POOL_SIZE,
        observer: Observer | None = None,
        allow_fsync_off: bool = False,
        is_staff: bool = False,
        standby_url: str | None = None,
    ) -> None:
        self.database = Database(
            url,
            pool_size=pool_size,
            observer=observer,
            allow_fsync_off=allow_fsync_off,
            standby_url=standby_url,
        )
        self._operator = Caller(
            NO_TENANT, actor=f"{self.database.login} ({_system_user()})", is_staff=is_staff
        )
        self.tenants = Tenants(self.database, self._operator)
        self.tokens = Tokens(self.database, self._operator)
        self.line_watcher = LineWatcher(self.database)
        self.committer = Committer(self.database, self.tenants)
        # Held by the one DrainAccruals call whose turn it is.
        self.callers_turn = threading.Lock()
        # That call's tenant, which the worker's drain skips meanwhile.
        self.draining_tenant_id: int | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self.line_watcher.stop()
        self.tokens.close()
        self.committer.close()
        self.database.close()

    def tenant(self, name: str) -> "Context":
        """Acts for the tenant with a backend's rights, and no token."""
        return Context(self, self._operator.in_tenant(self.tenants.id_of(name)))


def _system_user() -> str:
    """Not by the environment, which the user chooses. A container's user may have no name."""
    try:
        return pwd.getpwuid(os.getuid()).pw_name
    except KeyError:
        return f"uid {os.getuid()}"


class Gate(Protocol):
    """How a server holds one call to its share of the ledger. It refuses with Overloaded."""

    def check_room(self) -> None:
        """Refuses now if a write would be refused."""

    def begin_write(self, operations: Sequence[Operation[Any]]) -> EndWrite:
        """Counts the write against the caller's share, until its end."""

    def read(self, transaction: AbstractContextManager[Tx]) -> AbstractContextManager[Tx]:
        """Enters the transaction in the caller's turn."""

    def step_aside(self) -> None:
        """Gives up the call's turn and its place."""


class Context:
    """Who is asking, and until when by time.monotonic(). Checking the role is the edge's job.

    A stuck lock gives Unavailable or, with `waits_for_locks`, is waited out until the deadline.
    With no gate, nothing limits the caller's share.
    """

    __slots__ = (
        "caller",
        "credential",
        "deadline",
        "gate",
        "heading",
        "ledger",
        "refused_items",
        "waits",
        "waits_for_locks",
    )

    def __init__(
        self,
        ledger: Ledger,
        caller: Caller,
        deadline: float = float("inf"),
        waits_for_locks: bool = True,
        gate: Gate | None = None,
    ) -> None:
        self.ledger = ledger
        self.caller = caller
        self.deadline = deadline
        self.waits_for_locks = waits_for_locks
        self.gate = gate
        # The token or code that the call came with, if it came through the API.
        self.credential = ""
        # If set, what its changes are logged as, in place of each operation's name and note.
        self.heading: Heading | None = None
        # Why items of a batch were refused, for whoever counts them.
        self.refused_items: list[Reason] = []
        # Whoever traces the call makes this a list, and each write adds to it.
        self.waits: list[Wait] | None = None

    def run(self, operation: Operation[T]) -> T:
        (outcome,) = self.run_all((operation,))
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def run_all(self, operations: Sequence[Operation[T]]) -> list[T | Refusal]:
        """Applies them in order in one commit. Each succeeds or is refused by itself."""
        return self._through_gate(operations, self._submit) if operations else []

    def run_apart(self, operations: Sequence[Operation[T]]) -> list[T | Exception]:
        """For unrelated operations: one that faults or is blocked does not take the others with it.

        They still share commits, as separate callers' operations do.
        """
        return self._through_gate(operations, self._submit_apart)

    def start(self, operation: Operation[T], answer: Callable[[T | Exception], None]) -> None:
        """As `run`, but it does not wait. Unless it raises, `answer` gets the outcome or the error.

        `answer` runs on a thread that other callers need, so it must not block.
        """
        end = self.gate.begin_write((operation,)) if self.gate else _end_freely
        is_logged = self.caller.is_staff or operation.is_always_logged

        def finish(result: list[Any] | Exception) -> None:
            if is_logged and isinstance(result, list):
                (result,) = result
            try:
                end(result)
            finally:
                answer(result[0] if isinstance(result, list) else result)

        try:
            queued = Logged(self.caller, [operation], self.heading) if is_logged else operation
            self.ledger.committer.start(
                self.caller, queued, self._until(), self.waits_for_locks, self._new_wait(), finish
            )
        except Exception as error:
            end(error)
            raise

    def check_room(self) -> None:
        """Ask before building many operations, so that a refusal for load costs little."""
        if self.gate:
            self.gate.check_room()

    def read(self, mode: Mode = Mode.READ) -> AbstractContextManager[Tx]:
        """One snapshot of the tenant's rows or, for a lookup, one for each statement."""
        transaction = self.ledger.database.transaction(self.caller.tenant_id, mode)
        is_shared = mode in (Mode.READ, Mode.LOOKUP, Mode.SCAN) or mode in ON_PRIMARY
        return self.gate.read(transaction) if self.gate and is_shared else transaction

    def step_aside(self) -> None:
        """Call it before a long wait, outside a read. Whoever does must bound such waits itself."""
        if self.gate:
            self.gate.step_aside()

    def check_currency(self, code: str) -> None:
        tenants, tenant_id = self.ledger.tenants, self.caller.tenant_id
        if code not in tenants.config(tenant_id).currencies:
            tenants.fresh_config(tenant_id).currency(code)

    def raise_alarm_if_broken(self, refusal: Refusal) -> None:
        if refusal.reason is Reason.CHAIN_BROKEN:
            name = self.ledger.tenants.name(self.caller.tenant_id)
            self.ledger.database.observer.chain_broken(name)

    def _through_gate(
        self,
        operations: Sequence[Operation[Any]],
        submit: Callable[[Sequence[Operation[Any]]], list[Any]],
    ) -> list[Any]:
        end = self.gate.begin_write(operations) if self.gate else _end_freely
        try:
            outcomes = submit(operations)
        except BaseException as error:
            end(error)
            raise
        end(outcomes)
        return outcomes

    def _submit(self, operations: Sequence[Operation[Any]]) -> list[Any]:
        submit, until, wait = self.ledger.committer.submit, self._until(), self._new_wait()
        if not self._is_logged(operations):
            return submit(self.caller, operations, until, self.waits_for_locks, wait)
        logged = Logged(self.caller, operations, self.heading)
        outcomes: list[Any] = submit(self.caller, [logged], until, self.waits_for_locks, wait)[0]
        return outcomes

    def _submit_apart(self, operations: Sequence[Operation[Any]]) -> list[Any]:
        if is_logged := self._is_logged(operations):
            operations = [Logged(self.caller, [each], self.heading) for each in operations]
        work = [(self.caller, operation) for operation in operations]
        outcomes = self.ledger.committer.submit_apart(
            work, self._until(), self.waits_for_locks, self._new_wait()
        )
        return [each[0] if is_logged and isinstance(each, list) else each for each in outcomes]

    def _is_logged(self, operations: Sequence[Operation[Any]]) -> bool:
        return self.caller.is_staff or any(map(_IS_ALWAYS_LOGGED, operations))

    def _until(self) -> float:
        return min(self.deadline, time.monotonic() + _LONGEST_WAIT_SECONDS)

    def _new_wait(self) -> Wait | None:
        if self.waits is None:
            return None
        self.waits.append(wait := Wait())
        return wait


def _end_freely(_: object) -> None:
    """With no gate, nothing has been counted."""
