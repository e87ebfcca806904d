"""Writes a commit's new history, and whatever differs from what it read, in one statement."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from msgspec.structs import asdict, astuple

from ledger_core.commit import statements
from ledger_core.commit.reader import Reading
from ledger_core.commit.statements import Part
from ledger_core.model.history import AccountKind, NewEntry, NewTransaction
from ledger_core.model.rows import Owner, Scope
from ledger_core.model.tables import Lock, Row
from ledger_core.postgres.queries import Query, Tx, named_queries
from ledger_core.rules.books import Books

_SQL = named_queries(__package__, "commit")
_LOCK_ROWS: dict[Lock, type[Scope | Owner]] = {Lock.SCOPE: Scope, Lock.OWNER: Owner}
_TIMED = (AccountKind.EARNED, AccountKind.RECEIVABLE)


def queue_changes(tx: Tx, reading: Reading) -> None:
    """As one statement, so that triggers and foreign keys see all of it at once."""
    books, lock_kinds = reading.books, _LOCK_ROWS.values()
    stored = [kind for kind in books.tables if kind.table.is_stored and kind not in lock_kinds]
    stored.sort(key=lambda kind: kind.table.name)
    # PostgreSQL runs the parts from last to first. So new locks go in before what they guard, and
    # in the order of locking.
    parts = list(_history(books))
    for kind in (*stored, *reversed(lock_kinds)):
        parts += _changes(reading, kind)
    if parts:
        query, params = statements.joined(parts, writes=True)
        tx.queue(query, now=books.now, **params)


def _history(books: Books) -> Iterator[Part]:
    lines, now = books.lines, books.now
    if not lines.segments and not books.transactions:
        return
    yield Part(_SQL["move_shard"], asdict(books.head))
    headers, entries = [], []
    for posted in books.transactions:
        h = posted.header
        place = h.id, now, h.kind, h.key, h.session_id, h.origin_id, h.first_line_id, h.line_count
        rest = len(h.entries), posted.memo_text, posted.hash, posted.note
        headers.append(NewTransaction(*place, *rest))
        entries += [
            NewEntry(h.id, leg, now if entry.kind in _TIMED else None, *astuple(entry))
            for leg, entry in enumerate(h.entries)
        ]
    history: tuple[Collection[Row], ...] = (
        lines.segments,
        lines.claims,
        lines.tallies.values(),
        lines.follow_ups,
        headers,
        entries,
    )
    for rows in filter(None, history):
        yield _write(statements.insert(type(next(iter(rows)))), rows)


def _changes(reading: Reading, kind: type[Row]) -> Iterator[Part]:
    rows, before = reading.books[kind], reading.as_read[kind]
    if rows == before:
        return
    removed = [before[key] for key in before.keys() - rows.keys()]
    touched = {key: row for key, row in rows.items() if row != before.get(key)}
    if statements.has_blank_rows(kind):
        for key in touched.keys() - before.keys():
            if touched[key] == kind(*key):
                del touched[key]
    if not touched and not removed:
        return
    _add_absent_locks(reading, kind, [*touched.values(), *removed])
    # Sorted, since inserting a key locks it.
    if added := [touched.pop(key) for key in sorted(touched.keys() - before.keys())]:
        yield _write(statements.insert(kind), added)
    if removed:
        yield _write(statements.delete(kind), removed)
    if touched:
        new, old = (
            _columns(kind, touched.values()),
            _columns(kind, map(before.__getitem__, touched)),
        )
        if changed := [name for name in statements.changeable(kind) if new[name] != old[name]]:
            yield statements.part(statements.update(kind, tuple(changed)), kind, new)


def _add_absent_locks(reading: Reading, kind: type[Row], rows: Collection[Row]) -> None:
    """A new row stands in for its lock: of two commits that insert it, one has to run again."""
    if kind.table.guard:
        lock, column = kind.table.guard
        if absent := reading.absent_locks.get(lock):
            lock_kind = _LOCK_ROWS[lock]
            for name in absent.intersection(map(attrgetter(column), rows)):
                reading.books[lock_kind].setdefault(name, lock_kind(name))


def _write(query: Query, rows: Collection[Row]) -> Part:
    kind = type(next(iter(rows)))
    return statements.part(query, kind, _columns(kind, rows))


def _columns(kind: type[Row], rows: Iterable[Row]) -> dict[str, Sequence[Any]]:
    return dict(zip(kind.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=True))
