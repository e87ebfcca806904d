"""Writes a commit's new history, and whatever differs from what it read, in one statement."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import chain, repeat
from operator import attrgetter
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from ledger_core.commit import statements
from ledger_core.commit.reader import Reading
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
    books, before = reading.books, reading.as_read
    # PostgreSQL runs the parts from last to first. So new locks go in before what they guard, and
    # in the order of locking.
    parts = list(_history(books))
    for kind in _in_order(frozenset(books.tables)):
        if books[kind] != before[kind]:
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
    for rows in filter(None, (lines.segments, lines.tallies.values(), lines.follow_ups)):
        kind = type(next(iter(rows)))
        yield _insert(kind, _columns(kind, rows))
    if books.transactions:
        yield from _postings(books.transactions, books.now)
    if claims := books.new_claims:
        yield _insert(NewClaim, {"key": list(claims), "line_id": list(claims.values())})


def _postings(transactions: list[Transaction], now: int) -> Iterator[Part]:
    """Column by column, since making a row for each would cost a sale a tenth more."""
    posted = _columns(Transaction, transactions)
    headers = _columns(Header, posted["header"])
    counts = list(map(len, headers["entries"]))
    more = {"leg_count": counts, "memo": posted["memo_text"]}
    yield _insert(NewTransaction, headers | posted | more)
    if any(counts):
        entries = _columns(Entry, chain.from_iterable(headers["entries"]))
        entries["transaction_id"] = list(chain.from_iterable(map(repeat, headers["id"], counts)))
        entries["leg"] = list(chain.from_iterable(map(range, counts)))
        entries["time"] = list(map(dict.fromkeys(_TIMED, now).get, entries["kind"]))
        yield _insert(NewEntry, entries)


def _changes(reading: Reading, kind: type[Row]) -> Iterator[Part]:
    rows, before = reading.books[kind], reading.as_read[kind]
    touched, removed, added = {}, [], []
    for key, row in before.items():
        if (now := rows.get(key)) is None:
            removed.append(row)
        elif now != row:
            touched[key] = now
    if len(rows) + len(removed) > len(before):
        # Sorted, since inserting a key locks it.
        for key in sorted(rows.keys() - before.keys()):
            if not statements.has_blank_rows(kind) or rows[key] != kind(*key):
                added.append(rows[key])
    _add_absent_locks(reading, kind, chain(added, touched.values(), removed))
    if statements.has_blank_rows(kind):
        # Most differ only in what triggers write.
        written = attrgetter(*statements.changeable(kind))
        touched = {key: row for key, row in touched.items() if written(row) != written(before[key])}
    if added:
        yield _insert(kind, _columns(kind, added))
    if removed:
        yield statements.part(statements.delete(kind), kind, _columns(kind, removed))
    if touched:
        new, old = _columns(kind, touched.values()), _columns(kind, map(before.get, touched))
        if changed := [name for name in statements.changeable(kind) if new[name] != old[name]]:
            yield statements.part(statements.update(kind, tuple(changed)), kind, new)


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


def _columns(kind: type[Struct], rows: Iterable[Any]) -> dict[str, Sequence[Any]]:
    return dict(zip(kind.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True))
