"""Writes a commit's new history, and whatever differs from what it read, in one statement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

from ledger_core.commit import statements
from ledger_core.commit.reader import Reading
from ledger_core.commit.snapshot import Snapshot, as_columns
from ledger_core.commit.statements import Part
from ledger_core.model.history import (
    AccountKind,
    Entry,
    Header,
    NewClaim,
    NewEntry,
    NewTransaction,
    Transaction,
)
from ledger_core.model.rows import Owner, Scope
from ledger_core.model.tables import Lock, Row
from ledger_core.postgres import parameters
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.books import Books

_SQL = named_queries(__package__, "commit")
_LOCK_ROWS: dict[Lock, type[Scope | Owner]] = {Lock.SCOPE: Scope, Lock.OWNER: Owner}
_TIMED = (AccountKind.EARNED, AccountKind.RECEIVABLE)


def queue_changes(tx: Tx, reading: Reading) -> None:
    """As one statement, so that triggers and foreign keys see all of it at once."""
    books = reading.books
    # PostgreSQL runs the parts from last to first. So new locks go in before what they guard, and
    # in the order of locking.
    parts = list(_history(books))
    for kind in _in_order(frozenset(books.tables)):
        if books[kind] or kind in reading.as_read:
            parts += _changes(reading, kind)
    if parts:
        tx.queue(*statements.joined(parts, writes=True), now=books.now)


@cache
def _in_order(kinds: frozenset[type[Row]]) -> list[type[Row]]:
    """The stored ones by name, so that the same changes make the same statement, and then locks."""
    stored = [kind for kind in kinds.difference(_LOCK_ROWS.values()) if kind.table.is_stored]
    return [*sorted(stored, key=lambda kind: kind.table.name), *reversed(_LOCK_ROWS.values())]


def _history(books: Books) -> Iterator[Part]:
    lines = books.lines
    if not lines.segments and not books.transactions:
        return
    names = statements.own_parameters(_SQL["move_shard"])
    yield Part(_SQL["move_shard"], [parameters.encode(getattr(books.head, each)) for each in names])
    tables: list[Sequence[Row]] = [lines.segments, lines.tallies(), lines.follow_ups]
    for rows in filter(None, tables):
        yield _insert(type(rows[0]), as_columns(type(rows[0]), rows))
    if books.transactions:
        yield from _postings(books.transactions, books.now)
    if claims := books.new_claims:
        yield _insert(NewClaim, {"key": list(claims), "line_id": list(claims.values())})


def _postings(transactions: list[Transaction], now: int) -> Iterator[Part]:
    """Column by column, since making a row for each would cost a sale a tenth more."""
    posted = as_columns(Transaction, transactions)
    headers = as_columns(Header, posted["header"])
    counts = list(map(len, headers["entries"]))
    more = {"leg_count": counts, "memo": posted["memo_text"]}
    yield _insert(NewTransaction, headers | posted | more)
    if any(counts):
        entries = as_columns(Entry, chain.from_iterable(headers["entries"]))
        entries["transaction_id"] = list(chain.from_iterable(map(repeat, headers["id"], counts)))
        entries["leg"] = list(chain.from_iterable(map(range, counts)))
        entries["time"] = list(map(dict.fromkeys(_TIMED, now).get, entries["kind"]))
        yield _insert(NewEntry, entries)


def _changes(reading: Reading, kind: type[Row]) -> Iterator[Part]:
    as_read = reading.as_read.get(kind) or Snapshot(kind, {})
    changes = as_read.changes(reading.books[kind])
    # A wallet may change in nothing but what triggers write, which `updated` does not tell.
    changed = as_read.rows if statements.has_blank_rows(kind) else changes.updated
    _add_absent_locks(reading, kind, chain(changes.added, changes.removed, changed))
    if changes.added:
        yield _insert(kind, as_columns(kind, changes.added))
    if changes.removed:
        yield statements.part(statements.delete(kind), kind, as_columns(kind, changes.removed))
    if changes.updated:
        update = statements.update(kind, changes.columns)
        yield statements.part(update, kind, as_columns(kind, changes.updated))


def _add_absent_locks(reading: Reading, kind: type[Row], rows: Iterable[Row]) -> None:
    """A new row stands in for its lock: of two commits that insert it, one has to run again."""
    if kind.table.guard:
        lock, column = kind.table.guard
        if absent := reading.absent_locks.get(lock):
            lock_kind = _LOCK_ROWS[lock]
            for name in absent.intersection(map(attrgetter(column), rows)):
                reading.books[lock_kind].setdefault(name, lock_kind(name))


def _insert(kind: type[Row], columns: Mapping[str, Sequence[Any]]) -> Part:
    return statements.part(statements.insert(kind), kind, columns)
