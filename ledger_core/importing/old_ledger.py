"""Reads the old ledger's movements or balances from an SQL query."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Any

import psycopg

from ledger_core.importing.amounts import nearest_micros
from ledger_core.importing.csv_file import InputError, Row, find_columns
from ledger_core.importing.progress import Progress
from ledger_core.postgres.connecting import connection_options
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "adoption")
_PAGE_ROWS = 10_000


@dataclass(frozen=True)
class OldQuery:
    """One SELECT, run read-only. With no URL it runs in the ledger's own database."""

    sql: str
    url: str | None = None

    def rows_beside(self, tx: Tx, id_columns: Sequence[str], progress: Progress) -> Iterator[Row]:
        """In the journal's snapshot, so that a co-write is seen on both sides or on neither."""
        tx.script(_SQL["become_login"].text)
        yield from self._rows(tx.connection, id_columns, progress)
        tx.script(_SQL["leave_login"].text)

    def rows_elsewhere(
        self, url: str, id_columns: Sequence[str], progress: Progress
    ) -> Iterator[Row]:
        options = {**connection_options(url), "autocommit": False}
        try:
            connection = psycopg.connect(url, **options)
        except psycopg.Error as error:
            raise InputError(f"cannot connect to the old ledger: {_cause(error)}") from None
        with closing(connection):
            connection.read_only = True
            if connection.execute("select pg_is_in_recovery()").fetchone() == (True,):
                raise InputError(
                    "the old ledger's database is a standby, which may be behind; name its primary"
                )
            yield from self._rows(connection, id_columns, progress)

    def _rows(
        self, connection: psycopg.Connection[Any], id_columns: Sequence[str], progress: Progress
    ) -> Iterator[Row]:
        columns = [*id_columns, "currency", "amount"]
        progress.begin("Reading", None)
        try:
            # A named cursor keeps the result on the server.
            with connection.cursor("fleetledger_old_ledger") as cursor:
                cursor.itersize = _PAGE_ROWS
                cursor.execute(self.sql.encode())
                places = _places([column.name for column in cursor.description or ()], columns)
                for number, record in enumerate(cursor, 1):
                    yield _row(number, [record[place] for place in places], columns)
                    if not number % _PAGE_ROWS:
                        progress.reach(number)
        except psycopg.Error as error:
            raise InputError(f"the query failed: {_cause(error)}") from None


def _places(names: list[str], columns: list[str]) -> list[int]:
    try:
        found = find_columns(names, columns)
    except ValueError as error:
        raise InputError(f"in the query, {error}") from None
    if missing := [name for name in columns if name not in found]:
        raise InputError(f"the query needs a column named {' and one named '.join(missing)}")
    return list(found.values())


def _row(number: int, values: list[Any], columns: list[str]) -> Row:
    try:
        if None in values:
            raise ValueError(f"{columns[values.index(None)]} is null")
        *ids, currency, amount = map(str, values)
        return Row(number, ids, currency.strip().upper(), nearest_micros(amount))
    except ValueError as error:
        raise InputError(f"row {number} of the query: {error}") from None


def _cause(error: psycopg.Error) -> str:
    return (error.diag.message_primary or str(error)).strip().partition("\n")[0]
