"""Works on somebody else's connection, and hands it back as it was.

Everything goes through libpq, so row factories, adapters and psycopg's plans play no part.
"""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any, NamedTuple

import psycopg
from psycopg.pq import PipelineStatus, TransactionStatus

from ledger_core.cowrite.outcomes import Skip, SkipReason
from ledger_core.postgres.database import BASE_SETTINGS, PLANNER_SETTINGS
from ledger_core.postgres.libpq import BorrowedTx, exclusively
from ledger_core.postgres.queries import Tx, named_queries

Connection = psycopg.Connection[Any]

_SQL = named_queries(__package__, "co_write")
_SETTINGS = {**BASE_SETTINGS, **PLANNER_SETTINGS, "client_encoding": "UTF8", "row_security": "on"}


class Facts(NamedTuple):
    """The caller's transaction, as it was found."""

    isolation: str
    read_only: bool
    ignores_row_security: bool
    # PostgreSQL's id for it, once it has written.
    xid: str | None


def is_idle(connection: Connection) -> bool:
    return connection.pgconn.transaction_status == TransactionStatus.IDLE


def check_usable(connection: Connection) -> None:
    """Asks the server nothing."""
    if not isinstance(connection, psycopg.Connection):
        raise Skip(SkipReason.UNSUITABLE_CONNECTION, "it is not a synchronous psycopg 3 connection")
    if connection.closed:
        raise Skip(SkipReason.UNSUITABLE_CONNECTION, "the connection is closed")
    if connection.pgconn.pipeline_status != PipelineStatus.OFF:
        raise Skip(SkipReason.UNSUITABLE_CONNECTION, "the connection is in pipeline mode")
    status = connection.pgconn.transaction_status
    if status == TransactionStatus.ACTIVE:
        raise Skip(SkipReason.UNSUITABLE_CONNECTION, "the connection is busy with a statement")
    if status == TransactionStatus.INERROR:
        raise Skip(SkipReason.UNSUITABLE_TRANSACTION, "the transaction has already failed")


class Savepoint:
    """All that is done under it is undone, settings and locks too, unless it is kept."""

    def __init__(self, connection: Connection, facts: Facts) -> None:
        self.facts = facts
        self.kept = False
        self._tx = BorrowedTx(connection, None)
        self._former: dict[str, str | None] = {}

    def act_for(self, tenant_id: int | None, settings: Mapping[str, str]) -> Tx:
        """With no tenant, it reads every tenant's rows and writes none."""
        tenant = "all" if tenant_id is None else str(tenant_id)
        self._former = self._swap({**_SETTINGS, **settings, "fleetledger.tenant": tenant})
        return BorrowedTx(self._tx.connection, tenant_id)

    def keep(self) -> str:
        """Leaves the writes and their locks to the caller's transaction, and gives its xid."""
        xid: str = _document(self._tx, "decide_now")
        self._swap(self._former)
        self._tx.script(_SQL["keep_savepoint"].text)
        self.kept = True
        return xid

    def _swap(self, settings: Mapping[str, str | None]) -> dict[str, str | None]:
        # As ASCII, which reads the same in whatever encoding the connection has just then.
        former: dict[str, str | None] = self._tx.value(
            _SQL["swap_settings"], dict[str, str | None], settings=json.dumps(settings)
        )
        return former


@contextmanager
def savepoint(connection: Connection) -> Iterator[Savepoint]:
    """A connection with no open transaction gets one for the while, which is rolled back."""
    tx, point = BorrowedTx(connection, None), None
    with exclusively(connection):
        was_idle = is_idle(connection)
        if was_idle:
            tx.script("begin")
        try:
            point = Savepoint(connection, Facts(*_document(tx, "open_savepoint")))
            yield point
        finally:
            if not connection.closed and not (point and point.kept):
                tx.script("rollback" if was_idle else _SQL["undo_savepoint"].text)


def _document(tx: Tx, script: str) -> Any:
    return json.loads(tx.script(_SQL[script].text).get_value(0, 0) or b"null")
