"""Connection pools, and transactions that are confined to a tenant."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from enum import Enum, auto
from functools import cache, cached_property
from typing import Any, Self

import psycopg
from psycopg_pool import ConnectionPool, PoolTimeout

from ledger_core.errors import SetupError, Unavailable
from ledger_core.observer import Observer
from ledger_core.postgres import schema
from ledger_core.postgres.connecting import connect, connection_options
from ledger_core.postgres.failures import Blocked, Disconnected, NeverBegan, translated
from ledger_core.postgres.queries import LongTx, Query, Tx, named_queries

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "database")
_POOL_WAIT_SECONDS = 3.0
# A pool never tells those who wait that connecting has failed, so they look up this often.
_POOL_GLANCE_SECONDS = 0.5
# While connecting fails, a call waits only for the new attempt that it sets off.
_OUTAGE_WAIT_SECONDS = 0.05
# Plans are made again this often, since a table can grow a thousandfold before it is analysed.
_REPLAN_SECONDS = 5.0
DEFAULT_POOL_SIZE = 6
# Connections besides the pool for reads. Each is opened only when it is needed.
COMMITTERS = 3
_HOUSEKEEPERS = 2
# One for each of the worker's tasks, and one that callers share.
_LEASES = 5

# Every query is a walk along an index, and must stay one whatever a young table's statistics say.
TRANSACTION_SETTINGS = {
    "search_path": "fleetledger, pg_temp",
    "plan_cache_mode": "force_generic_plan",
    "enable_seqscan": "off",
    "enable_bitmapscan": "off",
    "enable_hashjoin": "off",
    "enable_mergejoin": "off",
    "jit": "off",
    "max_parallel_workers_per_gather": "0",
}


class Mode(Enum):
    # A group commit. It has connections of its own, so that no read can hold it up.
    COMMIT = auto()
    # The same while a lock is stuck: it waits for next to nothing.
    HASTY_COMMIT = auto()
    # Small work that must not queue behind slow reads: tokens, settings and probes.
    HOUSEKEEPING = auto()
    # Stays open, and idle, for as long as a slice of background work takes.
    LEASE = auto()
    READ = auto()
    # A read by the worker, on connections that no caller can take.
    JOB_READ = auto()
    # A short write by the worker, on the same connections.
    JOB_WRITE = auto()
    # A read that may take hours, and that the planner is free to scan for.
    SCAN = auto()


# The idle timeout frees the locks of a replica that freezes between two statements.
_WRITING = {
    "idle_in_transaction_session_timeout": "6s",
    "statement_timeout": "60s",
    # A warning is the only sign that a commit did not reach the standby.
    "client_min_messages": "warning",
}
_MODE_SETTINGS = {
    Mode.COMMIT: {**TRANSACTION_SETTINGS, **_WRITING, "lock_timeout": "250ms"},
    Mode.HASTY_COMMIT: {**TRANSACTION_SETTINGS, **_WRITING, "lock_timeout": "20ms"},
    Mode.HOUSEKEEPING: {**TRANSACTION_SETTINGS, **_WRITING, "lock_timeout": "2s"},
    Mode.LEASE: {**TRANSACTION_SETTINGS, **_WRITING},
    Mode.READ: {
        **TRANSACTION_SETTINGS,
        "idle_in_transaction_session_timeout": "60s",
        "statement_timeout": "20s",
        # Reads that wait for one tenant's stuck shard must not keep the pool from the others.
        "lock_timeout": "2s",
    },
    Mode.SCAN: {
        "search_path": TRANSACTION_SETTINGS["search_path"],
        "jit": "off",
        "idle_in_transaction_session_timeout": "0",
        "statement_timeout": "0",
    },
}


_MODE_SETTINGS[Mode.JOB_READ] = _MODE_SETTINGS[Mode.READ]
_MODE_SETTINGS[Mode.JOB_WRITE] = _MODE_SETTINGS[Mode.HOUSEKEEPING]
_COMMIT_MODES = (Mode.COMMIT, Mode.HASTY_COMMIT)


@cache
def _setting(mode: Mode, role: str | None, is_local: bool) -> Query:
    settings = {**_MODE_SETTINGS[mode], **({"role": role} if role else {})}
    calls = [f"set_config('{name}', '{value}', {is_local})" for name, value in settings.items()]
    return Query(f"select {', '.join(calls)}")


class _Connection(psycopg.Connection[Any]):
    planned_at = 0.0
    mode: Mode | None = None

    @cached_property
    def plans(self) -> set[Query]:
        return set()


_Pool = ConnectionPool[_Connection]


class Database:
    """Checks that the database is fit to hold money, and then hands out transactions."""

    def __init__(
        self,
        url: str,
        *,
        pool_size: int = DEFAULT_POOL_SIZE,
        observer: Observer | None = None,
        allow_fsync_off: bool = False,
    ) -> None:
        self.observer = observer or Observer()
        # Directly, because through a pool a wrong password shows only as a timeout.
        with connect(url) as connection:
            schema.check_version(Tx(connection, None))
            self._role = schema.confined_role(connection)
            fsync, backend_pid = Tx(connection, None).value(_SQL["facts"], tuple[bool, int])
            # A pooler makes up the id that the client sees, and may give each transaction a
            # different session, which then has neither our plans nor our settings.
            self._owns_sessions = backend_pid == connection.info.backend_pid
        if not fsync and not allow_fsync_off:
            raise SetupError(
                "the database runs with fsync off, so a crash can lose confirmed money; "
                "turn it on, or pass --allow-fsync-off"
            )
        options = {**connection_options(url), "prepare_threshold": None}
        self._is_reachable = True
        self._next_look_for_frozen = 0.0

        def pool(size: int) -> _Pool:
            # A short reconnect_timeout ends the pool's growing backoff: the next call tries anew.
            return ConnectionPool(
                url,
                connection_class=_Connection,
                kwargs=options,
                min_size=0,
                max_size=size,
                reconnect_timeout=0.4,
                reconnect_failed=lambda _: self._note_reachable(False),
                configure=lambda _: self._note_reachable(True),
                open=True,
            )

        commits, reads, jobs = pool(COMMITTERS), pool(pool_size), pool(_LEASES)
        self._pools = {
            Mode.COMMIT: commits,
            Mode.HASTY_COMMIT: commits,
            Mode.HOUSEKEEPING: pool(_HOUSEKEEPERS),
            Mode.LEASE: pool(_LEASES),
            Mode.READ: reads,
            Mode.JOB_READ: jobs,
            Mode.JOB_WRITE: jobs,
            Mode.SCAN: reads,
        }

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close(timeout=1)

    @contextmanager
    def transaction(self, tenant_id: int | None, mode: Mode) -> Iterator[Tx]:
        """Commits on the way out. With no tenant it reads every tenant's rows and writes none."""
        try:
            with self._begun(mode, tenant_id) as tx:
                yield tx
        except Blocked:
            self.end_frozen_writers()
            raise

    def ask(
        self, tenant_id: int | None, mode: Mode, query: Query, value_type: Any, **params: object
    ) -> Any:
        """As `Tx.value`, for a transaction of one statement. It takes one round trip."""
        with self.transaction(tenant_id, mode) as tx:
            return tx.value(query, value_type, **params)

    def ping(self) -> None:
        """Raises Unavailable unless the database would take a write."""
        with self.transaction(None, Mode.HOUSEKEEPING) as tx:
            if tx.holds(_SQL["is_read_only"]):
                raise Disconnected

    def end_frozen_writers(self) -> None:
        """Ends sessions of other replicas that froze in mid-statement, which no timeout does.

        It is for whoever finds a lock taken. It looks at most once a second, and never raises.
        """
        if (now := time.monotonic()) < self._next_look_for_frozen:
            return
        self._next_look_for_frozen = now + 1.0
        try:
            with self._begun(Mode.HOUSEKEEPING, None) as tx:
                # As the login role, which alone may signal its own sessions.
                tx.script("set local role none")
                if ended := tx.value(_SQL["end_frozen_writers"], int):
                    log.warning("ended %d database sessions of a frozen replica", ended)
        except (Unavailable, psycopg.Error) as error:
            log.warning("could not look for frozen replicas: %s", error)

    @contextmanager
    def _begun(self, mode: Mode, tenant_id: int | None) -> Iterator[Tx]:
        pool, tx_type = self._pools[mode], LongTx if mode is Mode.SCAN else Tx
        # A pooled connection may have died with an earlier server, so it gets a second chance.
        for is_last in (False, True):
            connection, begun = self._borrow(pool), False
            tx = tx_type(connection, tenant_id, connection.plans if self._owns_sessions else None)
            try:
                with translated():
                    self._begin(tx, connection, mode)
                    begun = True
                    yield tx
                    _commit(tx)
                return
            except Disconnected:
                # Whatever ended this connection has probably ended the others too.
                connection.close()
                for each in set(self._pools.values()):
                    each.drain()
                if begun and not tx.has_answered:
                    raise NeverBegan from None
                if begun or is_last:
                    raise
            finally:
                if connection.pgconn.transaction_status != psycopg.pq.TransactionStatus.IDLE:
                    with suppress(psycopg.Error):
                        tx.roll_back()
                pool.putconn(connection)

    def _begin(self, tx: Tx, connection: _Connection, mode: Mode) -> None:
        is_read = mode in (Mode.READ, Mode.JOB_READ, Mode.SCAN)
        opening = [_SQL["begin_reading" if is_read else "begin_writing"], _SQL["enter_tenant"]]
        if not self._owns_sessions:
            opening.append(_setting(mode, self._role, True))
        elif connection.mode is not mode:
            tx.script(f"reset all; {_setting(mode, self._role, False).text}")
            connection.mode = mode
        if time.monotonic() - connection.planned_at > _REPLAN_SECONDS:
            connection.planned_at = time.monotonic()
            opening.append(_SQL["discard_plans"])
        for query in opening:
            tx.queue(tx.bind(query))
        # A commit's opening travels with its locks, so the committer gives the second chance.
        if mode not in _COMMIT_MODES:
            tx.flush()

    def _borrow(self, pool: _Pool) -> _Connection:
        started = time.perf_counter()
        try:
            while True:
                try:
                    wait = _POOL_GLANCE_SECONDS if self._is_reachable else _OUTAGE_WAIT_SECONDS
                    return pool.getconn(wait)
                except PoolTimeout:
                    if not self._is_reachable or time.perf_counter() - started > _POOL_WAIT_SECONDS:
                        raise
        except psycopg.OperationalError as error:
            raise Unavailable("no database connection could be had") from error
        finally:
            self.observer.pool_waited(time.perf_counter() - started)

    def _note_reachable(self, is_reachable: bool) -> None:
        self._is_reachable = is_reachable


def commit_only_within(tx: Tx, seconds: float) -> None:
    """Of the transaction's start. COMMIT travels with the write, so the database has to check."""
    tx.queue(tx.bind(_SQL["check_in_time"], seconds=seconds))


def _commit(tx: Tx) -> None:
    # Cancelling a commit that waits for a synchronous standby reports success, with a warning.
    warnings: list[str | None] = []

    def note(notice: psycopg.errors.Diagnostic) -> None:
        if notice.severity_nonlocalized == "WARNING":
            warnings.append(notice.message_primary)

    tx.connection.add_notice_handler(note)
    try:
        status = tx.run(_SQL["commit"]).command_status
    finally:
        tx.connection.remove_notice_handler(note)
    if warnings or status != b"COMMIT":
        raise Unavailable("the database could not confirm that the commit is durable")
