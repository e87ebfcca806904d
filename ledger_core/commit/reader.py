"""Locks what a commit's operations need, and reads it into books."""

from collections.abc import Collection, Iterable, Sequence
from functools import cache
from operator import attrgetter
from types import GenericAlias
from typing import Any, NamedTuple, TypeVar

from msgspec import DecodeError, Struct
from msgspec.json import Decoder
from msgspec.structs import fields
from psycopg.pq.abc import PGresult

from ledger_core.commit import statements
from ledger_core.commit.snapshot import Snapshot
from ledger_core.commit.statements import Part
from ledger_core.model import chains
from ledger_core.model.catalogue import Stock
from ledger_core.model.history import ShardHead
from ledger_core.model.rows import Owner
from ledger_core.model.tables import Lock, Row
from ledger_core.postgres.failures import Blocked, Raced
from ledger_core.postgres.queries import Tx, named_queries, value_of
from ledger_core.rules.books import Books, Tables
from ledger_core.rules.needs import Needs

R = TypeVar("R", bound=Row)

_SQL = named_queries(__package__, "commit")
# Among the transactions to avoid, this stands for all of them.
ANYBODY = "*"
# Reading by column costs PostgreSQL more to set up and less for each row. From here on it pays.
_MANY_OWNERS = 24


class StaleConfig(Raced):
    """The tenant's configuration has changed since the operations declared their needs."""


class HeldRow(NamedTuple):
    lock: Lock
    name: str
    # PostgreSQL's id for the transaction that has it.
    holder: str


class Held(Blocked):
    """Transactions that the commit was not to wait for have these rows, or else all its shards."""

    def __init__(self, rows: Sequence[HeldRow]) -> None:
        super().__init__()
        self.rows = rows


class _Locks(Struct):
    """Either what `take_locks` took, or why it did not."""

    held: list[HeldRow] | None = None
    head: ShardHead | None = None
    config_version: int = 0
    frozen: list[Owner] = []
    stocks: list[Stock] = []
    absent: dict[Lock, set[str]] = {}
    waited_seconds: float = 0.0


class Reading(NamedTuple):
    books: Books
    as_read: dict[type[Row], Snapshot]
    # The locks that have no row yet. A commit that changes anything that one guards inserts it.
    absent_locks: dict[Lock, set[str]]
    lock_seconds: float


class Reader:
    """Queues two statements, because one that locks still reads its snapshot from before."""

    def __init__(
        self, tx: Tx, needs: Needs, shard_ids: list[int], avoided: Collection[str] | None
    ) -> None:
        self._needs = needs
        self._lookups = [lookup for lookup, values in needs.lookups.items() if values]
        # In a fixed order, so that the same lookups make the same statement.
        self._lookups.sort(key=lambda lookup: (lookup[0].table.name, lookup[1]))
        locked = needs.locked()
        self._place = tx.queue(
            _SQL["take_locks"],
            shards=shard_ids,
            scopes=locked[Lock.SCOPE],
            owners=locked[Lock.OWNER],
            skus=locked[Lock.STOCK],
            avoided=avoided,
        )
        self._by_column = len(locked[Lock.OWNER]) >= _MANY_OWNERS
        parts = [self._lookup(kind, by) for kind, by in self._lookups]
        tx.queue(*statements.joined(parts, writes=False))

    def open_books(self, results: list[PGresult]) -> Reading:
        locks: _Locks = value_of(results[self._place], _Locks)
        if locks.head is None:
            raise Held(locks.held or [])
        if locks.config_version != self._needs.config.version:
            raise StaleConfig
        tables = Tables(dict)
        for column, (kind, _) in enumerate(self._lookups):
            if document := results[self._place + 1].get_value(0, column):
                tables[kind].update(self._by_key(kind, document))
        for row in (*locks.frozen, *locks.stocks):
            tables[type(row)][attrgetter(*row.table.key)(row)] = row
        as_read = {kind: Snapshot(kind, tables[kind]) for kind in tables if kind.table.is_stored}
        for kind, _ in self._lookups:
            if statements.has_blank_rows(kind):
                absent = self._needs[kind].difference(tables[kind])
                tables[kind].update({key: kind(*key) for key in absent})
        books = Books(self._needs.config, locks.head, tables)
        return Reading(books, as_read, locks.absent, locks.waited_seconds)

    def _lookup(self, kind: type[Row], by: tuple[str, ...]) -> Part:
        values = self._needs.lookups[kind, by]
        columns = zip(*values, strict=True) if by[1:] else [list(values)]
        query = statements.select(kind, by, self._by_column)
        return statements.part(query, kind, dict(zip(by, columns, strict=True)))

    def _by_key(self, kind: type[R], document: bytes) -> Iterable[tuple[Any, R]]:
        try:
            found = _decoder(kind, self._by_column).decode(document)
            rows = list(map(kind, *found)) if self._by_column else found
        except (DecodeError, ValueError) as error:
            raise chains.broken("a row that the call needs") from error
        return zip(map(attrgetter(*kind.table.key), rows), rows, strict=True)


@cache
def _decoder(kind: type[Row], by_column: bool) -> Decoder[Any]:
    columns = tuple(GenericAlias(list, field.type) for field in fields(kind))
    return Decoder(GenericAlias(tuple, columns) if by_column else GenericAlias(list, kind))
