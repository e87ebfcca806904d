"""The named queries in .sql files, and the transaction that runs them."""

import re
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple, TypeVar

import msgspec
import psycopg
from psycopg.pq import TransactionStatus
from psycopg.pq.abc import PGresult

from ledger_core.postgres import parameters

T = TypeVar("T")

_PLACEHOLDER = re.compile(r"%\((\w+)\)s")


class Query:
    """SQL with %(name)s placeholders, numbered once so that no call has to parse it.

    The names in `last` get the last numbers, in their order.
    """

    def __init__(self, text: str, name: str = "fleetledger", last: Sequence[str] = ()) -> None:
        self.text = text.strip()
        self.name = name
        first = [each for each in _PLACEHOLDER.findall(text) if each not in last]
        self.parameters = [*dict.fromkeys(first), *last]
        numbered = _PLACEHOLDER.sub(lambda m: f"${self.parameters.index(m[1]) + 1}", self.text)
        self.sql = numbered.encode()


@cache
def named_queries(package: str, stem: str) -> dict[str, Query]:
    """The queries of the package's <stem>.sql, each of which starts with a `-- name:` line."""
    text = files(package).joinpath(f"{stem}.sql").read_text(encoding="utf-8")
    _, *pieces = re.split(r"^-- name: (\w+)$", text, flags=re.MULTILINE)
    uncommented = (re.sub(r"(?m)^\s*--.*\n", "", piece) for piece in pieces[1::2])
    return dict(zip(pieces[::2], map(Query, uncommented, pieces[::2]), strict=True))


class Statement(NamedTuple):
    query: Query
    values: list[bytes | None]


class Tx:
    """An open transaction of one tenant, or of every tenant if `tenant_id` is None.

    With `keeps_plans`, it prepares its statements on the connection.
    """

    def __init__(
        self, connection: psycopg.Connection[Any], tenant_id: int | None, keeps_plans: bool = False
    ) -> None:
        self.connection = connection
        self.tenant_id = tenant_id
        self._keeps_plans = keeps_plans
        self._queued: list[Statement] = []

    def queue(self, query: Query, encoded: Sequence[bytes | None] = (), /, **params: object) -> int:
        """Sends it with whatever runs next. Gives the place that its result has in `flush`'s.

        The parameter `tenant` is filled in. `encoded` are the values of the query's `last` names.
        """
        self._queued.append(self._bound(query, params, encoded))
        return len(self._queued) - 1

    def flush(self) -> list[PGresult]:
        """Runs what is queued."""
        statements, self._queued = self._queued, []
        return self._send(statements) if statements else []

    def run(self, query: Query, **params: object) -> PGresult:
        self.queue(query, **params)
        return self.flush()[-1]

    def script(self, sql: str) -> PGresult:
        """Runs statements that have no parameters, and gives the last one's result."""
        self.flush()
        return self._send_script(sql.encode())

    def roll_back(self) -> None:
        self._queued.clear()
        if self.connection.info.transaction_status is not TransactionStatus.IDLE:
            self.script("rollback")

    def value(self, query: Query, value_type: Any, **params: object) -> Any:
        """For a query whose one value is JSON or an integer. No row gives None."""
        return value_of(self.run(query, **params), value_type)

    def holds(self, query: Query, **params: object) -> bool:
        """For a query that gives a boolean. No row counts as false."""
        result = self.run(query, **params)
        return result.ntuples > 0 and result.get_value(0, 0) == b"t"

    def documents(self, query: Query, item_type: type[T], **params: object) -> list[T]:
        """For a query whose one value is a JSON array, or null for an empty one."""
        return decode_list(self.run(query, **params).get_value(0, 0), item_type)

    def _bound(
        self, query: Query, params: dict[str, object], encoded: Sequence[bytes | None] = ()
    ) -> Statement:
        params["tenant"] = self.tenant_id
        names = query.parameters[: len(query.parameters) - len(encoded)]
        return Statement(query, [*[parameters.encode(params[name]) for name in names], *encoded])

    def _send(self, statements: list[Statement]) -> list[PGresult]:
        return [_result_of(self._execute(statement)) for statement in statements]

    def _send_script(self, sql: bytes) -> PGresult:
        return _result_of(psycopg.RawCursor(self.connection).execute(sql, prepare=False))

    def _execute(self, statement: Statement) -> psycopg.RawCursor[Any]:
        texts = [None if value is None else value.decode() for value in statement.values]
        cursor = psycopg.RawCursor(self.connection)
        return cursor.execute(statement.query.sql, texts, prepare=self._keeps_plans)


class BatchingTx(Tx):
    """Sends what is queued in one round trip, through a pipeline that stays open until COMMIT.

    Leaving psycopg's pipeline ends on a message that stops PostgreSQL's timer for idle
    transactions, and that timer is what frees the locks of a replica that has frozen.
    """

    _pipeline: tuple[psycopg.Pipeline, ExitStack] | None = None

    def roll_back(self) -> None:
        with suppress(psycopg.Error):
            self._leave_pipeline()
        super().roll_back()

    def _send(self, statements: list[Statement]) -> list[PGresult]:
        if self._pipeline is None:
            exits = ExitStack()
            self._pipeline = exits.enter_context(self.connection.pipeline()), exits
        cursors = list(map(self._execute, statements))
        if statements[-1].query.name == "commit":
            self._leave_pipeline()
        else:
            self._pipeline[0].sync()
        return list(map(_result_of, cursors))

    def _send_script(self, sql: bytes) -> PGresult:
        self._leave_pipeline()
        return super()._send_script(sql)

    def _leave_pipeline(self) -> None:
        if self._pipeline is not None:
            (_, exits), self._pipeline = self._pipeline, None
            exits.close()


class LookupTx(Tx):
    """Has no BEGIN or COMMIT. What a pipeline sends at once is a transaction by itself."""

    # Sets the tenant and the limits. It goes first each time, since they end with the transaction.
    entering: Query

    def _send(self, statements: list[Statement]) -> list[PGresult]:
        with self.connection.pipeline():
            self._execute(self._bound(self.entering, {}))
            cursors = list(map(self._execute, statements))
        return list(map(_result_of, cursors))


def _result_of(cursor: psycopg.RawCursor[Any]) -> PGresult:
    while cursor.nextset():
        pass
    assert cursor.pgresult is not None
    return cursor.pgresult


def value_of(result: PGresult, value_type: Any) -> Any:
    document = result.get_value(0, 0) if result.ntuples else None
    return None if document is None else decode(document, value_type)


def decode(document: bytes, value_type: Any) -> Any:
    return _decoder(value_type).decode(document)


def decode_list(document: bytes | None, item_type: type[T]) -> list[T]:
    return _decoder(list[item_type]).decode(document) if document else []  # type: ignore[valid-type]


@cache
def _decoder(value_type: Any) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(value_type)
