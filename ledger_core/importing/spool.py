"""A scratch file that sorts any number of rows in a fixed amount of memory."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from ledger_core.errors import SetupError
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "spool")


class Spool:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection = connection

    def add(self, query: str, rows: Iterable[Sequence[object]]) -> int:
        """Returns how many there were."""
        return self._connection.executemany(_SQL[query].text, rows).rowcount

    def read(self, query: str) -> Iterator[Any]:
        return self._connection.execute(_SQL[query].text)


@contextmanager
def open_spool() -> Iterator[Spool]:
    try:
        # With no name, SQLite makes a temporary file that goes however the process ends.
        with closing(sqlite3.connect("")) as connection:
            connection.executescript(_SQL["create"].text)
            yield Spool(connection)
    except sqlite3.OperationalError as error:
        raise SetupError(f"cannot use a scratch file ({error}); point TMPDIR at space") from None
