"""A commit's round trips, straight through libpq, which costs a fraction of what cursors do.

This is the one module that uses parts of psycopg that it does not document.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import Any
from weakref import WeakKeyDictionary

import psycopg
from psycopg.abc import PQGen
from psycopg.generators import fetch, send
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from ledger_core.postgres.parameters import Binary
from ledger_core.postgres.queries import Query, Statement, Tx

_SUCCEEDED = (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK)
# A connection keeps this many plans. Rarer combinations of queries are planned each time.
_MOST_PREPARED = 300
# The names of the statements that each connection has prepared.
_prepared: WeakKeyDictionary[psycopg.Connection[Any], dict[Query, bytes]] = WeakKeyDictionary()


class BorrowedTx(Tx):
    """On somebody else's connection, whose adapters, row factory and plans then play no part.

    It sends one statement at a time, because a pipeline that is interrupted costs the connection.
    """

    def _send(self, statements: list[Statement]) -> list[PGresult]:
        execute = self.connection.pgconn.exec_params
        return [
            self._checked(execute(query.sql, values, None, _formats(values)))
            for query, values in statements
        ]

    def _send_script(self, sql: bytes) -> PGresult:
        return self._checked(self.connection.pgconn.exec_(sql))

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in _SUCCEEDED:
            return result
        # An error with no SQLSTATE is libpq's own, which may not have closed the connection yet.
        if self.connection.closed or not result.error_field(DiagnosticField.SQLSTATE):
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)


class PipelinedTx(BorrowedTx):
    """On a connection that is used for commits alone."""

    def _send(self, statements: list[Statement]) -> list[PGresult]:
        libpq = self.connection.pgconn
        prepared = _prepared.setdefault(self.connection, {})
        names = (
            dict(prepared) if any(each.query not in prepared for each in statements) else prepared
        )
        # For each result to come, the query that it prepares, or None if it runs one.
        preparing: list[Query | None] = []
        libpq.enter_pipeline_mode()
        try:
            for query, values in statements:
                if query not in names and self._keeps_plans and len(names) < _MOST_PREPARED:
                    names[query] = f"{query.name}_{len(names)}".encode()
                    libpq.send_prepare(names[query], query.sql)
                    preparing.append(query)
                if name := names.get(query):
                    libpq.send_query_prepared(name, values, _formats(values))
                else:
                    libpq.send_query_params(query.sql, values, None, _formats(values))
                preparing.append(None)
            libpq.pipeline_sync()
            results = self.connection.wait(_until_sync(libpq))
            libpq.exit_pipeline_mode()
        except BaseException:
            # With answers outstanding, nothing else could be sent on it.
            libpq.finish()
            raise
        answers = []
        for new_query, result in zip(preparing, map(self._checked, results), strict=True):
            if new_query:
                prepared[new_query] = names[new_query]
            else:
                answers.append(result)
        return answers


@contextmanager
def exclusively(connection: psycopg.Connection[Any]) -> Iterator[None]:
    """Keeps out other threads' cursors, as psycopg does for its own statements."""
    with connection.lock:
        yield


def _formats(values: list[bytes | None]) -> list[int]:
    """libpq takes 1 for a binary value and 0 for text, so booleans will do."""
    return list(map(isinstance, values, repeat(Binary)))


def _until_sync(libpq: PGconn) -> PQGen[list[PGresult]]:
    yield from send(libpq)
    results: list[PGresult] = []
    # None comes between two statements' results, and without end once the connection is lost.
    while (
        result := (yield from fetch(libpq))
    ) is None or result.status != ExecStatus.PIPELINE_SYNC:
        if result is not None:
            results.append(result)
        elif libpq.status == ConnStatus.BAD:
            raise psycopg.OperationalError("the connection was lost")
    return results
