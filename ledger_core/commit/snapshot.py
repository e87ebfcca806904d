"""Remembers a table's rows as they were read, and later tells what the rules did to them."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import compress
from operator import ne, not_
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple

from ledger_core.commit import statements
from ledger_core.model.lines import encode_lines
from ledger_core.model.tables import Row

Columns = dict[str, Sequence[Any]]


class Changes(Struct, gc=False):
    added: list[Row]
    removed: list[Row]
    updated: list[Row]
    # Those that differ in any of the updated rows.
    columns: tuple[str, ...]


class Snapshot:
    """It compares whole columns, which is quicker than comparing rows."""

    def __init__(self, kind: type[Row], rows: Mapping[Any, Row]) -> None:
        self._kind = kind
        self._keys = list(rows)
        self.rows = list(rows.values())
        self._before = self._comparable(self.rows)

    def changes(self, rows: Mapping[Any, Row]) -> Changes:
        """`rows` is the whole table as the rules have left it."""
        found = list(map(rows.get, self._keys))
        kept, before, removed = list(filter(None, found)), self._before, []
        if len(kept) < len(found):
            removed = list(compress(self.rows, map(not_, found)))
            before = {name: tuple(compress(column, found)) for name, column in before.items()}

        after = self._comparable(kept)
        columns = tuple([name for name in after if after[name] != before[name]])
        new = zip(*[after[name] for name in columns], strict=True)
        old = zip(*[before[name] for name in columns], strict=True)
        updated = list(compress(kept, map(ne, new, old)))
        return Changes(
            self._added(rows) if len(rows) > len(kept) else [], removed, updated, columns
        )

    def _added(self, rows: Mapping[Any, Row]) -> list[Row]:
        """In the order of their keys, since inserting a key locks it."""
        kind, keys = self._kind, sorted(rows.keys() - self._keys)
        if statements.has_blank_rows(kind):
            return [rows[key] for key in keys if rows[key] != kind(*key)]
        return [rows[key] for key in keys]

    def _comparable(self, rows: list[Row]) -> Columns:
        """The columns that an update may write, with JSON for what could be changed in place."""
        columns = as_columns(self._kind, rows)
        return {
            name: (*encode_lines(columns[name]).splitlines(),) if is_nested else columns[name]
            for name, is_nested in (statements.changeable(self._kind) if rows else ())
        }


def as_columns(kind: type[Struct], rows: Iterable[Any]) -> Columns:
    """By the names of the fields. No rows have no columns."""
    return dict(zip(kind.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=False))
