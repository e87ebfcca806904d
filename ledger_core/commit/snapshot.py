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
    # The columns that differ in any row, and those rows by their key and these columns.
    changed: tuple[str, ...]
    updated: Columns


class Snapshot:
    """It compares whole columns, which is quicker than comparing rows."""

    def __init__(self, kind: type[Row], rows: Mapping[Any, Row]) -> None:
        self._kind = kind
        self._keys = list(rows)
        self.rows = list(rows.values())
        self._before = self._comparable(as_columns(kind, self.rows))

    def changes(self, rows: Mapping[Any, Row]) -> Changes:
        kind, found = self._kind, list(map(rows.get, self._keys))
        kept, before, removed = list(filter(None, found)), self._before, []
        if len(kept) < len(found):
            removed = list(compress(self.rows, map(not_, found)))
            before = {name: tuple(compress(column, found)) for name, column in before.items()}

        columns, updated = as_columns(kind, kept), Columns()
        after = self._comparable(columns)
        if changed := tuple([name for name in after if after[name] != before[name]]):
            new, old = (
                zip(*map(each.__getitem__, changed), strict=True) for each in (after, before)
            )
            differs = list(map(ne, new, old))
            updated = {
                name: [*compress(columns[name], differs)] for name in kind.table.key + changed
            }

        # Sorted, since inserting a key locks it.
        new_keys = sorted(rows.keys() - self._keys) if len(rows) > len(kept) else []
        if statements.has_blank_rows(kind):
            new_keys = [key for key in new_keys if rows[key] != kind(*key)]
        return Changes([rows[key] for key in new_keys], removed, changed, updated)

    def _comparable(self, columns: Columns) -> Columns:
        """Those that an update may write. What a rule could change in place becomes its JSON."""
        return {
            name: (*encode_lines(columns[name]).splitlines(),) if is_nested else columns[name]
            for name, is_nested in (statements.changeable(self._kind) if columns else ())
        }


def as_columns(kind: type[Struct], rows: Iterable[Any]) -> Columns:
    """By the names of the fields. No rows have no columns."""
    return dict(zip(kind.__struct_fields__, zip(*map(astuple, rows), strict=True), strict=False))
