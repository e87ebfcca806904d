"""Finds a spreadsheet's totals, which would pass for wallets and double the money that is issued.

A total is known by its amount, which is the sum of other rows. Its label only tips the balance
where there are too few rows for that to mean much, or where the sum is out of date.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ledger_core.importing.id_cells import plain_uuid

_WORDS = (
    r"(grand |sub-?)?tota(ls?|le|al|l général)|sum(me|ma|a)?|somme|soma|gesamt(summe|ergebnis)?"
    r"|zwischensumme|razem|celkem|toplam|yhteensä|összesen|jumlah|итого?|всего|разом"
    r"|合計|合计|総計|总计|總計|小計|小计|합계|총계|รวม|tổng( cộng)?|المجموع"
)
_IS_WORD = re.compile(rf"\W*({_WORDS})\W*", re.IGNORECASE)
_HAS_WORD = re.compile(rf"\b({_WORDS})\b", re.IGNORECASE)
# Such as player-17 or 76561190000001237, which nobody would label a total with.
_NUMBERED_ID = re.compile(r"(?=.*\d)[\w.:@|#-]+", re.ASCII)
# The sum of this many rows is no coincidence, whatever the row is called.
_MANY_ROWS = 8
# A total of amounts that are shown rounded can be off by one part in this many.
_ROUNDING = 10_000


class Candidate(NamedTuple):
    line: int
    owner_id: str
    micros: int


@dataclass
class _Sum:
    micros: int = 0
    count: int = 0

    def add(self, micros: int) -> None:
        self.micros += micros
        self.count += 1


class _Rows:
    """Those of one currency, or of all, that were taken for wallets."""

    def __init__(self) -> None:
        self.all, self.since_total = _Sum(), _Sum()
        self.first: Candidate | None = None
        self.last: Candidate | None = None
        self.largest: Candidate | None = None

    def add(self, row: Candidate) -> None:
        self.all.add(row.micros)
        self.since_total.add(row.micros)
        self.first, self.last = self.first or row, row
        if self.largest is None or row.micros >= self.largest.micros:
            self.largest = row


class TotalFinder:
    """Takes the rows in the file's order, but for those of zero."""

    def __init__(self, accepted_lines: Collection[int]) -> None:
        self._accepted_lines = accepted_lines
        self._by_currency: defaultdict[str, _Rows] = defaultdict(_Rows)
        self._whole_file = _Rows()
        self._has_found = False

    def sums_rows_above(self, row: Candidate, currency: str) -> bool:
        """Whether it is the sum of all of them, or of those since the last total."""
        groups = self._by_currency[currency], self._whole_file
        is_total = row.line not in self._accepted_lines and any(
            row.micros == above.micros and self._is_telling(row, above.count)
            for rows in groups
            for above in (rows.all, rows.since_total)
        )
        for rows in groups:
            if is_total:
                rows.since_total = _Sum()
            else:
                rows.add(row)
        self._has_found |= is_total
        return is_total

    def others(self) -> Iterator[Candidate]:
        """After the last row: totals above or among their rows, and those that are not exact."""
        for rows in (*self._by_currency.values(), self._whole_file):
            if (row := rows.largest) and not self._has_found:
                rest = rows.all.micros - row.micros
                is_sum = abs(rest - row.micros) * _ROUNDING <= rest
                if is_sum and self._is_telling(row, rows.all.count - 1):
                    yield row
            for end in (rows.first, rows.last):
                if end and _IS_WORD.fullmatch(end.owner_id):
                    yield end

    def _is_telling(self, row: Candidate, count: int) -> bool:
        """Whether being the sum of this many rows makes it a total."""
        if count >= _MANY_ROWS or _HAS_WORD.search(row.owner_id):
            return True
        if _NUMBERED_ID.fullmatch(row.owner_id) or plain_uuid(row.owner_id):
            return False
        # Two equal balances are common, but a file with subtotals can have a group of one.
        return count > 1 or self._has_found
