"""The named queries in sql/, and the transaction that runs them."""

import itertools
import re
from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

import msgspec
import psycopg
from psycopg.abc import PQGen
from psycopg.generators import execute, fetch, send
from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus
from psycopg.pq.abc import PGconn, PGresult

from ledger_core.postgres.parameters import encoding_of

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"%\((\w+)\)s")
_SHARED = ("tenant", "now")
_SUCCEEDED = (ExecStatus.TUPLES_OK, ExecStatus.COMMAND_OK)
_SYNC = ExecStatus.PIPELINE_SYNC
# A connection keeps this many plans. Rarer combinations of queries are planned each time.
_MOST_PREPARED = 200
_statement_numbers = itertools.count()


class Query:
    """SQL with %(name)s placeholders, worked out once so that no call has to parse it."""

    def __init__(self, text: str, name: str = "fleetledger") -> None:
        self.text = text.strip()
        self.names = list(dict.fromkeys(_PLACEHOLDER.findall(text)))
        self.columns = [name for name in self.names if name not in _SHARED]
        encodings = [encoding_of(name, text) for name in self.names]
        self.encoders = [encoding.encode for encoding in encodings]
        self.formats = [encoding.format for encoding in encodings]
        numbered = _PLACEHOLDER.sub(lambda m: f"${self.names.index(m[1]) + 1}", self.text)
        self.sql = numbered.encode()
        self.statement = f"{name}_{next(_statement_numbers)}".encode()


@cache
def named_queries(package: str, stem: str) -> dict[str, Query]:
    """The queries of the package's <stem>.sql, each of which starts with a `-- name:` line."""
    text = files(package).joinpath(f"{stem}.sql").read_text(encoding="utf-8")
    _, *pieces = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    uncommented = (re.sub(r"(?m)^\s*--.*\n", "", piece) for piece in pieces[1::2])
    return dict(zip(pieces[::2], map(Query, uncommented, pieces[::2]), strict=True))


@cache
def _joined(queries: tuple[Query, ...], writes: bool) -> Query:
    texts = []
    for place, query in enumerate(queries):
        text = query.text
        for column in query.columns:
            text = text.replace(f"%({column})s", f"%({place}_{column})s")
        texts.append(f"q{place} as ({text})" if writes else f"({text})")
    return Query(f"with {', '.join(texts)} select" if writes else f"select {', '.join(texts)}")


class Statement(NamedTuple):
    query: Query
    values: list[Any]


class Tx:
    """An open transaction of one tenant, or of every tenant if `tenant_id` is None.

    It calls libpq directly, which costs a fraction of what psycopg's cursors do.
    `prepared` is the connection's own record of its plans, if it may keep any.
    """

    def __init__(
        self,
        connection: psycopg.Connection[Any],
        tenant_id: int | None,
        prepared: set[Query] | None = None,
    ) -> None:
        self.connection = connection
        self.tenant_id = tenant_id
        self._prepared = prepared
        self._queued: list[Statement] = []
        self.has_answered = False

    def bind(self, query: Query, **params: object) -> Statement:
        """Fills in `tenant` by itself."""
        params["tenant"] = self.tenant_id
        named = zip(query.encoders, query.names, strict=True)
        return Statement(query, [encode(params[name]) for encode, name in named])

    def bind_together(
        self, parts: Sequence[tuple[Query, Sequence[Sequence[object]]]], writes: bool, now: int = 0
    ) -> Statement:
        """Makes one statement of several queries, each with the arrays of its columns."""
        params = {
            f"{place}_{name}": column
            for place, (query, columns) in enumerate(parts)
            for name, column in zip(query.columns, columns, strict=True)
        }
        return self.bind(_joined(tuple(query for query, _ in parts), writes), now=now, **params)

    def queue(self, statement: Statement) -> None:
        """Sends it with whatever runs next, which then raises its error."""
        self._queued.append(statement)

    def flush(self) -> list[PGresult]:
        """Runs what is queued in one round trip, each statement with a snapshot of its own."""
        statements, self._queued = self._queued, []
        if not statements:
            return []
        results = self._run_each(statements)
        self.has_answered |= results[0].status in _SUCCEEDED
        return [self._checked(result) for result in results]

    def run(self, query: Query, **params: object) -> PGresult:
        self.queue(self.bind(query, **params))
        return self.flush()[-1]

    def script(self, sql: str) -> PGresult:
        """Runs statements that have no parameters, and gives the last one's result."""
        self.flush()
        return self._checked(self.connection.pgconn.exec_(sql.encode()))

    def roll_back(self) -> None:
        self._queued.clear()
        self.script("rollback")

    def value(self, query: Query, value_type: Any, **params: object) -> Any:
        """For a query whose one value is JSON or an integer. No row gives None."""
        result = self.run(query, **params)
        document = result.get_value(0, 0) if result.ntuples else None
        return None if document is None else decode(document, value_type)

    def holds(self, query: Query, **params: object) -> bool:
        """For a query that gives a boolean. No row counts as false."""
        result = self.run(query, **params)
        return result.ntuples > 0 and result.get_value(0, 0) == b"t"

    def documents(self, query: Query, item_type: type[T], **params: object) -> list[T]:
        """For a query whose one value is a JSON array, or null for an empty one."""
        return decode_list(self.run(query, **params).get_value(0, 0), item_type)

    def _prepare(self, query: Query) -> bool:
        """Says whether the connection has a plan for it now."""
        prepared = self._prepared
        if prepared is not None and query not in prepared and len(prepared) < _MOST_PREPARED:
            self._checked(self.connection.pgconn.prepare(query.statement, query.sql))
            prepared.add(query)
        return prepared is not None and query in prepared

    def _execute(self, query: Query, values: list[Any]) -> PGresult:
        libpq = self.connection.pgconn
        if self._prepare(query):
            return libpq.exec_prepared(query.statement, values, query.formats)
        return libpq.exec_params(query.sql, values, None, query.formats)

    def _run_each(self, statements: list[Statement]) -> list[PGresult]:
        if len(statements) == 1:
            return [self._execute(*statements[0])]
        libpq = self.connection.pgconn
        are_prepared = [self._prepare(query) for query, _ in statements]
        libpq.enter_pipeline_mode()
        try:
            for (query, values), is_prepared in zip(statements, are_prepared, strict=True):
                if is_prepared:
                    libpq.send_query_prepared(query.statement, values, query.formats)
                else:
                    libpq.send_query_params(query.sql, values, None, query.formats)
            libpq.pipeline_sync()
            results = self.connection.wait(_until_sync(libpq))
            libpq.exit_pipeline_mode()
        except BaseException:
            # With answers outstanding, nothing else could be sent on it.
            libpq.finish()
            raise
        return results

    def _checked(self, result: PGresult) -> PGresult:
        if result.status in _SUCCEEDED:
            return result
        # An error with no SQLSTATE is libpq's own, which may not have closed the connection yet.
        if self.connection.closed or not result.error_field(DiagnosticField.SQLSTATE):
            raise psycopg.OperationalError(result.get_error_message())
        raise psycopg.errors.error_from_result(result)


class LongTx(Tx):
    """For statements that may take minutes. It waits in Python, so that Ctrl-C cancels them."""

    def _execute(self, query: Query, values: list[Any]) -> PGresult:
        libpq = self.connection.pgconn
        libpq.send_query_params(query.sql, values, None, query.formats)
        results: list[PGresult] = self.connection.wait(execute(libpq))
        return results[0]


def _until_sync(libpq: PGconn) -> PQGen[list[PGresult]]:
    yield from send(libpq)
    results: list[PGresult] = []
    # None comes between two statements' results, and without end once the connection is lost.
    while (result := (yield from fetch(libpq))) is None or result.status != _SYNC:
        if result is not None:
            results.append(result)
        elif libpq.status == ConnStatus.BAD:
            raise psycopg.OperationalError("the connection was lost")
    return results


def decode(document: bytes, value_type: Any) -> Any:
    return _decoder(value_type).decode(document)


def decode_list(document: bytes | None, item_type: type[T]) -> list[T]:
    return _decoder(list[item_type]).decode(document) if document else []  # type: ignore[valid-type]


@cache
def _decoder(value_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(value_type)
