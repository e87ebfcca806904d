"""One call's way through admission, once it has a place and its token is known to be good."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from typing import Any

from fleetledger_server.admission import limits, threads
from fleetledger_server.admission.exchanges import Exchanges
from fleetledger_server.admission.reads import Reads
from fleetledger_server.admission.storage import Storage
from fleetledger_server.admission.turns import Turns
from fleetledger_server.admission.writes import Writes
from ledger_core.errors import Refusal
from ledger_core.ledger import EndWrite
from ledger_core.model.callers import Caller
from ledger_core.postgres.failures import Blocked
from ledger_core.postgres.queries import Tx
from ledger_core.rules.operation import Operation


class Admission:
    """What a process's calls share, whichever transport they came by."""

    def __init__(self, pool_size: int) -> None:
        self.large_requests = Turns(
            "large requests",
            token=limits.TOKEN_REQUEST_BYTES,
            tenant=limits.TOTAL_REQUEST_BYTES,
            total=limits.TOTAL_REQUEST_BYTES,
            token_waiters=limits.TOKEN_WAITING_REQUESTS,
        )
        self.reads = Reads(pool_size)
        self.writes = Writes()
        self.storage = Storage()
        self.exchanges = Exchanges()


class CallGate:
    """The edge makes one for each call, and the call's Context passes it to read or write."""

    __slots__ = ("_admission", "_caller", "_deadline", "_is_connected", "_kept", "_method", "_turn")

    def __init__(
        self,
        admission: Admission,
        caller: Caller,
        method: str,
        deadline: float,
        is_connected: Callable[[], bool],
    ) -> None:
        self._admission = admission
        self._caller = caller
        self._method = method
        self._deadline = deadline
        self._is_connected = is_connected
        # Holds the call's turn to read, and says whether that outlasts a transaction.
        self._turn: ExitStack | None = None
        self._kept = False

    @contextmanager
    def whole_call(self, request_bytes: int, only_reads: bool) -> Iterator[None]:
        """For the turns that last until the reply is encoded.

        A call that only reads keeps its turn, since most of a long page's cost comes after the SQL.
        """
        self._kept = only_reads
        with ExitStack() as held:
            if request_bytes > limits.LARGE_REQUEST_BYTES:
                large = self._admission.large_requests
                turn = large.take(self._caller, self._is_wanted, request_bytes)
                held.callback(large.give_back, turn)
            held.callback(self._end_turn)
            yield

    @contextmanager
    def read(self, transaction: AbstractContextManager[Tx]) -> Iterator[Tx]:
        reads, takes_turn = self._admission.reads, self._turn is None
        try:
            if takes_turn:
                self._turn = ExitStack()
                self._turn.enter_context(reads.turn(self._caller, self._method, self._is_wanted))
            with transaction as tx, reads.watching(tx.connection, self._is_wanted):
                yield tx
        finally:
            if takes_turn and not self._kept:
                self._end_turn()

    def step_aside(self) -> None:
        self._end_turn()
        threads.step_aside()

    def check_room(self) -> None:
        self._admission.writes.check_room(self._caller, self._deadline)
        self._admission.storage.check_room(self._caller)

    def begin_write(self, operations: Sequence[Operation[Any]]) -> EndWrite:
        caller, writes, storage = self._caller, self._admission.writes, self._admission.storage
        weight = sum([operation.weight for operation in operations]) or 1
        ahead, reserved = writes.enter(caller, weight, self._deadline), None
        try:
            if caller.stored_bytes_per_hour is not None:
                reserved = storage.reserve(caller, operations)
        except BaseException:
            writes.leave(caller, weight)
            raise
        started = time.monotonic()

        def end(result: list[Any] | BaseException) -> None:
            if ahead and isinstance(result, list):
                writes.note_pace(caller, ahead, time.monotonic() - started)
            writes.leave(caller, weight)
            if reserved and isinstance(result, list):
                storage.correct(caller, operations, result, reserved)
            # After any other error the write may have been committed, so the charge stands.
            elif reserved and isinstance(result, Refusal | Blocked):
                storage.correct(caller, (), (), reserved)

        return end

    def _end_turn(self) -> None:
        if self._turn:
            self._turn.close()
            self._turn = None

    def _is_wanted(self) -> bool:
        return time.monotonic() < self._deadline and self._is_connected()
