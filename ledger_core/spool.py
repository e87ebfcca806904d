"""A scratch file that sorts any number of rows in a fixed amount of memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from ledger_core.errors import SetupError

_SETTINGS = "pragma journal_mode = off; pragma temp_store = file; pragma cache_size = -16384;"


class Spool:
    """Its statements are for SQLite."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def create(self, tables: str) -> None:
        self._connection.executescript(tables)

    def add(self, statement: str, rows: Iterable[Sequence[object]]) -> int:
        """Returns how many there were."""
        return self._connection.executemany(statement, rows).rowcount

    def read(self, query: str, *values: object) -> Iterator[Any]:
        return self._connection.execute(query, values)


@contextmanager
def open_spool(tables: str) -> Iterator[Spool]:
    """`tables` is the script that creates them."""
    try:
        # With no name, SQLite makes a temporary file that goes however the process ends.
        with closing(sqlite3.connect("")) as connection:
            connection.executescript(_SETTINGS + tables)
            yield Spool(connection)
    except sqlite3.OperationalError as error:
        raise SetupError(f"cannot use a scratch file ({error}); point TMPDIR at space") from None
