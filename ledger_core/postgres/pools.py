"""Connection pools that say quickly when the database is gone, and keep what still works."""

import logging
import select
import time
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Self

import psycopg
from psycopg_pool import ConnectionPool, PoolTimeout

from ledger_core.errors import Unavailable
from ledger_core.observer import Observer
from ledger_core.postgres.connecting import connection_options
from ledger_core.postgres.failures import DatabaseTrouble, trouble_connecting

log = logging.getLogger(__name__)

_WAIT_SECONDS = 3.0
# A pool never tells those who wait that connecting has failed, so they look up this often.
_GLANCE_SECONDS = 0.5
# In an outage, a call waits only for the new attempt to connect that it sets off.
_OUTAGE_WAIT_SECONDS = 0.05
# While open connections answer this often, failing to open another is no outage.
_ANSWER_SECONDS = 1.0
_REPEAT_LOG_SECONDS = 10.0


class Connection(psycopg.Connection[Any]):
    # When its plans were last discarded, by time.monotonic().
    planned_at = 0.0
    # Whether its session has the settings for commits.
    has_settings = False


class Pools:
    """One pool for each kind of work, by name. Each opens a connection only when it needs one."""

    def __init__(self, url: str, sizes: Mapping[str, int], observer: Observer) -> None:
        self._observer = observer
        self._cannot_connect: DatabaseTrouble | None = None
        self._answered_at = 0.0
        self._logged_at: dict[str, float] = {}
        pools = self

        class Watched(Connection):
            @classmethod
            def connect(cls, *args: Any, **options: Any) -> Self:
                try:
                    connection = super().connect(*args, **options)
                except psycopg.Error as error:
                    pools._cannot_connect = trouble_connecting(error)
                    pools._report(pools._cannot_connect, error)
                    raise
                pools._cannot_connect = None
                return connection

        self._pools = {
            name: ConnectionPool[Connection](
                url,
                connection_class=Watched,
                kwargs=connection_options(url),
                min_size=0,
                max_size=size,
                name=name,
                # Short, to cut off the pool's growing backoff, so that the next call tries again.
                reconnect_timeout=0.4,
                open=True,
            )
            for name, size in sizes.items()
        }

    def close(self) -> None:
        for pool in self._pools.values():
            pool.close(timeout=1)

    def borrow(self, name: str) -> Connection:
        pool, started = self._pools[name], time.monotonic()
        try:
            while time.monotonic() - started < _WAIT_SECONDS:
                try:
                    connection = pool.getconn(
                        _OUTAGE_WAIT_SECONDS if self._is_outage() else _GLANCE_SECONDS
                    )
                except PoolTimeout:
                    if self._is_outage():
                        break
                    continue
                if _is_alive(connection):
                    return connection
                self._answered_at = 0.0
                pool.putconn(connection)
        except psycopg.OperationalError:
            raise Unavailable("the server is shutting down") from None
        finally:
            self._observer.pool_waited(time.monotonic() - started)
        raise Unavailable(str(self._cannot_connect or "no database connection could be had"))

    def give_back(self, name: str, connection: Connection) -> None:
        self._answered_at = 0.0 if connection.closed else time.monotonic()
        self._pools[name].putconn(connection)

    def note(self, trouble: DatabaseTrouble) -> None:
        self._report(trouble, trouble.__cause__)
        # After a failover the old primary may come back as a standby. New connections look anew.
        if trouble.cause == "read_only":
            for pool in self._pools.values():
                pool.drain()

    def _is_outage(self) -> bool:
        is_silent = time.monotonic() - self._answered_at > _ANSWER_SECONDS
        return is_silent and self._cannot_connect is not None

    def _report(self, trouble: DatabaseTrouble, error: BaseException | None) -> None:
        self._observer.database_failed(trouble.cause)
        now = time.monotonic()
        if now - self._logged_at.get(trouble.cause, -_REPEAT_LOG_SECONDS) >= _REPEAT_LOG_SECONDS:
            self._logged_at[trouble.cause] = now
            detail = str(error or "").strip().partition("\n")[0]
            log.warning("%s%s", trouble, f": {detail}" if detail else "")


def _is_alive(connection: Connection) -> bool:
    """An idle connection has nothing to read unless it has ended, so most need no round trip."""
    poll = select.poll()
    poll.register(connection.fileno(), select.POLLIN)
    if not poll.poll(0):
        return True
    with suppress(psycopg.Error):
        connection.execute("", prepare=False)
        return True
    connection.close()
    return False
