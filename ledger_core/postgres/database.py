"""Transactions that are confined to a tenant, each kind of work on connections of its own."""

import logging
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from enum import IntEnum, auto
from functools import partial
from typing import Any, NamedTuple, Self

import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from ledger_core.errors import SetupError, Unavailable
from ledger_core.observer import Observer
from ledger_core.postgres import schema
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.failures import Blocked, DatabaseTrouble, translated
from ledger_core.postgres.libpq import PipelinedTx
from ledger_core.postgres.pools import Connection, Pools
from ledger_core.postgres.queries import BatchingTx, LookupTx, Query, Tx, named_queries, value_of
from ledger_core.postgres.standby import Standby

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "database")
# Plans are made again this often, since a table can grow a thousandfold before it is analysed.
_REPLAN_SECONDS = 5.0
DEFAULT_POOL_SIZE = 6
COMMITTERS = 3
# The pools besides that for callers' reads.
POOL_SIZES = {"commits": COMMITTERS, "housekeeping": 3, "jobs": 10}

# Every query is a walk along an index, and must stay one whatever a young table's statistics say.
PLANNER_SETTINGS = {
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "max_parallel_workers_per_gather": "0",
}
BASE_SETTINGS = {
    "search_path": "fleetledger, pg_temp",
    "jit": "off",
    # The schema compares this with the releases that may serve it.
    "fleetledger.release": str(schema.VERSION),
}


class Mode(IntEnum):
    # A group commit.
    COMMIT = auto()
    # Small work that must not queue behind slow reads: tokens, settings and probes.
    HOUSEKEEPING = auto()
    # A caller's read.
    READ = auto()
    # A caller's read of one statement, with no BEGIN or COMMIT. Two would not share a snapshot.
    LOOKUP = auto()
    # A read that may take hours, and that the planner is free to scan for.
    SCAN = auto()
    # The worker's lookups and short writes, on connections that no caller can take.
    JOB_LOOKUP = auto()
    JOB_WRITE = auto()
    # As READ and SCAN, but on the standby if it has all that was committed when they began. They
    # can wait for no lock of the primary's. Use them through rereading.py.
    STANDBY_READ = auto()
    STANDBY_SCAN = auto()


ON_PRIMARY = {Mode.STANDBY_READ: Mode.READ, Mode.STANDBY_SCAN: Mode.SCAN}


class _Terms(NamedTuple):
    pool: str
    writes: bool
    settings: Mapping[str, str]


_WRITING = {
    **PLANNER_SETTINGS,
    # This frees the locks of a replica that freezes between two statements.
    "idle_in_transaction_session_timeout": "6s",
    "statement_timeout": "60s",
    "lock_timeout": "2s",
    # A warning is the only sign that a commit did not reach the standby.
    "client_min_messages": "warning",
}
_READING = {
    **PLANNER_SETTINGS,
    "idle_in_transaction_session_timeout": "60s",
    "statement_timeout": "20s",
    # Reads that wait for one tenant's stuck shard must not keep the pool from the others.
    "lock_timeout": "2s",
}
_LOOKING_UP = {**_READING, "transaction_read_only": "on"}
_UNHURRIED = {"idle_in_transaction_session_timeout": "0", "statement_timeout": "0"}
_TERMS = {
    Mode.COMMIT: _Terms("commits", True, {**_WRITING, "lock_timeout": "250ms"}),
    Mode.HOUSEKEEPING: _Terms("housekeeping", True, _WRITING),
    Mode.READ: _Terms("reads", False, _READING),
    Mode.LOOKUP: _Terms("reads", False, _LOOKING_UP),
    Mode.SCAN: _Terms("reads", False, _UNHURRIED),
    Mode.JOB_LOOKUP: _Terms("jobs", False, _LOOKING_UP),
    Mode.JOB_WRITE: _Terms("jobs", True, _WRITING),
}
# A scan waits in Python for each statement, so that Ctrl-C cancels it.
_TX_TYPES: dict[Mode, type[Tx]] = {
    Mode.COMMIT: PipelinedTx,
    Mode.SCAN: Tx,
    Mode.LOOKUP: LookupTx,
    Mode.JOB_LOOKUP: LookupTx,
}


class Database:
    """Checks that the database is fit to hold money, and then hands out transactions."""

    def __init__(
        self,
        url: str,
        *,
        pool_size: int = DEFAULT_POOL_SIZE,
        observer: Observer | None = None,
        allow_fsync_off: bool = False,
        standby_url: str | None = None,
    ) -> None:
        self.observer = observer or Observer()
        self._standby = Standby(standby_url, self._new_mark, self.observer) if standby_url else None
        # Directly, because through a pool a wrong password shows only as a timeout.
        with connect(url) as connection:
            schema.check_version(Tx(connection, None))
            role = schema.confined_role(connection)
            self.login = connection.info.user
            fsync, backend_pid = Tx(connection, None).value(_SQL["facts"], tuple[bool, int])
            # A pooler makes up the id that the client sees, and may give each transaction a
            # different session, which then has neither our plans nor our settings.
            self._owns_sessions = backend_pid == connection.info.backend_pid
        if not fsync and not allow_fsync_off:
            raise SetupError(
                "the database runs with fsync off, so a crash can lose confirmed money; "
                "turn it on, or pass --allow-fsync-off"
            )
        base = BASE_SETTINGS | ({"role": role} if role else {})
        self._settings = {
            mode: _setting(
                {**base, **terms.settings}, None if self._keeps_settings(mode) else "enter_tenant"
            )
            for mode, terms in _TERMS.items()
        }
        self._next_look_for_frozen = 0.0
        self._pools = Pools(url, POOL_SIZES | {"reads": pool_size}, self.observer)
        self._enders = ThreadPoolExecutor(pool_size, "read-ender")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._pools.close()
        self._enders.shutdown(wait=False)

    @contextmanager
    def transaction(self, tenant_id: int | None, mode: Mode) -> Iterator[Tx]:
        """Commits on the way out. With no tenant it reads every tenant's rows and writes none.

        BEGIN travels with the first statement, and COMMIT with whatever is still queued. A lookup
        has neither.
        """
        if mode in ON_PRIMARY:
            mode = ON_PRIMARY[mode]
            if self._standby:
                with self._standby.transaction(partial(_begin_on_standby, tenant_id, mode)) as tx:
                    if tx is not None:
                        yield tx
                        return
        with self._begun(tenant_id, mode) as tx:
            yield tx
            # A short read is answered without waiting for its end.
            if mode is not Mode.READ and not isinstance(tx, LookupTx):
                _commit(tx)

    def ask(
        self, tenant_id: int | None, mode: Mode, query: Query, value_type: Any, **params: object
    ) -> Any:
        """As `Tx.value`, for a transaction of one statement. It takes one round trip."""
        with self._begun(tenant_id, mode) as tx:
            place = tx.queue(query, **params)
            return value_of(_commit(tx)[place], value_type)

    def ping(self) -> None:
        """Raises Unavailable unless the database would take a write."""
        if self.ask(None, Mode.HOUSEKEEPING, _SQL["is_read_only"], bool):
            self._pools.note(trouble := DatabaseTrouble("read_only"))
            raise trouble

    def end_frozen_writers(self) -> None:
        """Ends sessions of other replicas that froze in mid-statement, which no timeout does.

        It is for whoever finds a lock taken. It looks at most once a second, and never raises.
        """
        if (now := time.monotonic()) < self._next_look_for_frozen:
            return
        self._next_look_for_frozen = now + 1.0
        try:
            with self.transaction(None, Mode.HOUSEKEEPING) as tx:
                tx.queue(_SQL["become_login"])
                if ended := tx.value(_SQL["end_frozen_writers"], int):
                    log.warning("ended %d database sessions of a frozen replica", ended)
        except (Unavailable, psycopg.Error) as error:
            log.warning("could not look for frozen replicas: %s", error)

    def _new_mark(self) -> str | None:
        with self.transaction(None, Mode.HOUSEKEEPING) as tx:
            if tx.value(_SQL["is_read_only"], bool):
                return None
            return str(tx.value(_SQL["new_mark"], str))

    def _keeps_settings(self, mode: Mode) -> bool:
        """Commits are the most frequent transactions, and their connections do nothing else."""
        return self._owns_sessions and mode is Mode.COMMIT

    @contextmanager
    def _begun(self, tenant_id: int | None, mode: Mode) -> Iterator[Tx]:
        connection = self._pools.borrow(_TERMS[mode].pool)
        tx_type = _TX_TYPES.get(mode, BatchingTx)
        tx = tx_type(connection, tenant_id, self._owns_sessions and mode is not Mode.SCAN)
        try:
            try:
                with translated():
                    self._begin(tx, connection, mode)
                    yield tx
            except BaseException:
                self._end(tx, connection, mode, type(tx).roll_back)
                raise
        except Blocked:
            self.end_frozen_writers()
            raise
        except DatabaseTrouble as trouble:
            self._pools.note(trouble)
            raise
        if connection.info.transaction_status is TransactionStatus.IDLE:
            self._pools.give_back(_TERMS[mode].pool, connection)
        else:
            self._enders.submit(self._end, tx, connection, mode, _commit)

    def _begin(self, tx: Tx, connection: Connection, mode: Mode) -> None:
        if self._keeps_settings(mode) and not connection.has_settings:
            tx.run(self._settings[mode])
            connection.has_settings = True
        if isinstance(tx, LookupTx):
            tx.entering = self._settings[mode]
        else:
            tx.queue(_SQL["begin_writing" if _TERMS[mode].writes else "begin_reading"])
            tx.queue(_SQL["enter_tenant"] if self._keeps_settings(mode) else self._settings[mode])
        if time.monotonic() - connection.planned_at > _REPLAN_SECONDS:
            connection.planned_at = time.monotonic()
            tx.queue(_SQL["discard_plans"])
        if mode is Mode.SCAN:
            tx.flush()

    def _end(self, tx: Tx, connection: Connection, mode: Mode, how: Callable[[Tx], object]) -> None:
        try:
            with suppress(psycopg.Error, Unavailable):
                how(tx)
        finally:
            self._pools.give_back(_TERMS[mode].pool, connection)


def _begin_on_standby(
    tenant_id: int | None, mode: Mode, connection: psycopg.Connection[Any], role: str | None
) -> Tx:
    settings = {**BASE_SETTINGS, **_TERMS[mode].settings, **({"role": role} if role else {})}
    tx = Tx(connection, tenant_id)
    tx.queue(_SQL["begin_reading"])
    tx.queue(_setting(settings, "enter_tenant_on_standby"))
    return tx


def enter_tenant(tx: Tx, tenant_id: int | None) -> None:
    """Confines the statements that follow to this tenant."""
    tx.tenant_id = tenant_id
    tx.queue(_SQL["enter_tenant"])


def commit_only_within(tx: Tx, seconds: float) -> None:
    """Of the transaction's start. COMMIT travels with the write, so the database has to check."""
    tx.queue(_SQL["check_in_time"], seconds=seconds)


def _setting(settings: Mapping[str, str], entering: str | None) -> Query:
    """For the session or, as part of the query that enters a tenant, for one transaction."""
    is_local = entering is not None
    calls = [f"set_config('{name}', '{value}', {is_local})" for name, value in settings.items()]
    return Query(f"{_SQL[entering].text + ',' if entering else 'select'} {', '.join(calls)}")


def _commit(tx: Tx) -> list[PGresult]:
    # Cancelling a commit that waits for a synchronous standby reports success, with a warning.
    warnings: list[str | None] = []

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            warnings.append(notice.message_primary)

    tx.connection.add_notice_handler(note)
    try:
        tx.queue(_SQL["commit"])
        results = tx.flush()
    finally:
        tx.connection.remove_notice_handler(note)
    if warnings or results[-1].command_status != b"COMMIT":
        raise Unavailable("the database could not confirm that the commit is durable")
    return results
