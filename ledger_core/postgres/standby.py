"""Connections to a streaming standby, given out only once it has all that the primary had.

The proof is a *mark*: a random id that is committed on the primary and then looked for on the
standby. A standby replays commits in order, so a snapshot that has the mark has every earlier
commit, migrations too. Comparing log positions would prove less, since a standby of another
database, of a restored copy or of a promoted sibling can be at any position.
"""

import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import psycopg
from psycopg.conninfo import make_conninfo

from ledger_core.errors import SetupError, Unavailable
from ledger_core.observer import Observer
from ledger_core.postgres import schema
from ledger_core.postgres.connecting import connect, connection_options
from ledger_core.postgres.queries import Tx, named_queries

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "standby")
# How long the standby has to replay a mark, and to answer at all before a read begins.
CATCH_UP_SECONDS = 0.5
ANSWER_SECONDS = 2.0
# During a read, it must accept a new connection this often.
WATCH_SECONDS = 5.0
# After any failure, reads go straight to the primary for this long.
REST_SECONDS = 5.0
_POLL_SECONDS = 0.01

# Starts a transaction on the connection, as this role if there is one.
Begin = Callable[[psycopg.Connection[Any], str | None], Tx]


class StandbyLost(Unavailable):
    """The standby failed in the middle of a read, which the primary can do again."""

    def __init__(self) -> None:
        super().__init__("the standby gave up on the read")


class _Behind(Exception):
    pass


class Standby:
    """Each read has a connection of its own: these reads are few, and long beside connecting.

    `primary_mark` commits a new mark on the primary, and gives None if that takes no writes.
    """

    def __init__(
        self, url: str, primary_mark: Callable[[], str | None], observer: Observer
    ) -> None:
        try:
            connection_options(url)
        except SetupError as error:
            raise SetupError(f"for the standby, {error}") from None
        self._url = make_conninfo(url, target_session_attrs="standby")
        self._primary_mark = primary_mark
        self._observer = observer
        self._rests_until = 0.0
        self._reason = ""

    @contextmanager
    def transaction(self, begin: Begin) -> Iterator[Tx | None]:
        """Gives None if the read has to go to the primary. Raises StandbyLost."""
        with ExitStack() as exits:
            tx = self._try(begin, exits) if time.monotonic() >= self._rests_until else None
            if tx is None:
                exits.close()
                self._observer.report_read("primary", self._reason)
                yield None
                return
            self._observer.report_read("standby", "caught_up")
            try:
                yield tx
            # A conflict with recovery is one of these, whether or not it ends the session.
            except (psycopg.OperationalError, psycopg.InterfaceError) as error:
                self._rest("interrupted", error)
                self._observer.report_read("primary", self._reason)
                raise StandbyLost from error

    def _try(self, begin: Begin, exits: ExitStack) -> Tx | None:
        try:
            connection = connect(self._url)
            exits.callback(connection.close)
            has_begun = exits.enter_context(self._watching(connection))
            # Its login may differ from the primary's, and may be one that row security ignores.
            role = schema.confined_role(connection)
            tx = self._caught_up(lambda: begin(connection, role))
            has_begun.set()
            return tx
        except _Behind as error:
            self._rest("behind", error)
        except (SetupError, Unavailable, psycopg.Error) as error:
            self._rest("unusable", error)
        return None

    def _caught_up(self, begin: Callable[[], Tx]) -> Tx:
        """A transaction whose own snapshot has a new mark."""
        if (mark := self._primary_mark()) is None:
            raise Unavailable("the primary is read-only, so it cannot be compared")
        give_up_at = time.monotonic() + CATCH_UP_SECONDS
        while not (tx := begin()).holds(_SQL["has_mark"], mark=mark):
            if time.monotonic() > give_up_at:
                raise _Behind("it lags, or does not follow this database")
            tx.roll_back()
            time.sleep(_POLL_SECONDS)
        return tx

    def _rest(self, reason: str, error: Exception) -> None:
        self._reason, self._rests_until = reason, time.monotonic() + REST_SECONDS
        detail = str(error).strip().partition("\n")[0]
        log.warning("reading from the primary, not the standby: %s", detail)

    @contextmanager
    def _watching(self, connection: psycopg.Connection[Any]) -> Iterator[threading.Event]:
        """Cuts the connection if the standby freezes, which neither TCP nor its timeouts notice.

        The caller sets the event once the read has begun.
        """
        has_begun, has_ended = threading.Event(), threading.Event()
        # A copy, so that a late cut cannot hit another socket that has taken over the number.
        line = socket.socket(fileno=os.dup(connection.fileno()))
        info = connection.info
        same_server = make_conninfo(
            self._url, host=info.host, hostaddr=info.hostaddr, port=info.port
        )

        def watch() -> None:
            with line, suppress(OSError):
                if has_begun.wait(ANSWER_SECONDS):
                    while not has_ended.wait(WATCH_SECONDS) and _answers(same_server):
                        pass
                line.shutdown(socket.SHUT_RDWR)

        threading.Thread(target=watch, name="standby-watcher", daemon=True).start()
        try:
            yield has_begun
        finally:
            has_ended.set()
            has_begun.set()


def _answers(url: str) -> bool:
    """A refusal, such as for too many connections, is an answer."""
    try:
        psycopg.connect(url, **connection_options(url)).close()
    except psycopg.Error as error:
        return not isinstance(error, psycopg.errors.ConnectionTimeout)
    return True
