"""The one reader of CSV files of money, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TextIO

from ledger_core.errors import LedgerError
from ledger_core.importing.amounts import SCIENTIFIC, DecimalMark, Notation, quoted
from ledger_core.importing.progress import Progress

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 100
_LONGEST_LINE = 1 << 17
_PROGRESS_LINES = 4_096


class InputError(LedgerError):
    """A file or a query's result cannot be used. The text says where and why."""


class Row(NamedTuple):
    # A file's line, or a query's row, counted from 1.
    place: int
    ids: list[str]
    currency: str
    micros: int


class _Header(NamedTuple):
    delimiter: str
    # Where the wanted columns are, in the order in which they were asked for.
    places: list[int]
    width: int
    last_named: int


def find_columns(names: Sequence[str], wanted: Sequence[str]) -> dict[str, int]:
    """Where the wanted columns are, whatever their letter case and spacing."""
    plain = [_plain(name) for name in names]
    for name in wanted:
        if plain.count(_plain(name)) > 1:
            raise ValueError(f"there are two columns named {name}")
    return {name: plain.index(_plain(name)) for name in wanted if _plain(name) in plain}


def _plain(name: str) -> str:
    return re.sub(r"[\s_-]", "", name).casefold()


@dataclass
class CsvFile:
    """`text` must be seekable, and opened with newline="". `name` is for messages."""

    text: TextIO
    name: str
    mark: DecimalMark | None = None

    def rows(self, id_columns: Sequence[str], exact: bool, progress: Progress) -> Iterator[Row]:
        """Every row, with those columns and then `currency` and `amount`. Others are ignored."""
        columns = [*id_columns, "currency", "amount"]
        if self.mark:
            notation = Notation(self.mark, "--decimal")
        else:
            notation = Notation.shown_by((line, cells[-1]) for line, cells in self._cells(columns))
        progress.begin("Reading", self.text.buffer.seek(0, 2))
        for line, (*ids, currency, amount) in self._cells(columns):
            for column, text in zip(id_columns, ids, strict=True):
                if "E+" in text and SCIENTIFIC.fullmatch(text):
                    cause = f"{column} {quoted(text)} is a long id that a spreadsheet has rounded"
                    raise self.error(line, f"{cause}; export the column as text")
            try:
                micros = notation.micros(amount, exact)
            except ValueError as error:
                raise self.error(line, str(error)) from None
            if not line % _PROGRESS_LINES:
                progress.reach(self.text.buffer.tell())
            yield Row(line, ids, currency.upper(), micros)

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def _cells(self, columns: list[str]) -> Iterator[tuple[int, list[str]]]:
        lines = self._lines()
        header_line, header = self._header(lines, columns)
        # Strictly, or a quote that is never closed would swallow the rows after it.
        reader = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line = header_line + 1
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    yield line, _pick(cells, header, columns)
                line = header_line + reader.line_num + 1
        except csv.Error as error:
            raise self.error(line, f"this is not valid CSV ({error}); check its quotes") from None
        except ValueError as error:
            raise self.error(line, str(error)) from None

    def _lines(self) -> Iterator[str]:
        self.text.seek(0)
        number = 0
        try:
            while line := self.text.readline(_LONGEST_LINE):
                number += 1
                if len(line) == _LONGEST_LINE:
                    raise self.error(number, f"a line must be under {_LONGEST_LINE:,} characters")
                yield line
        except UnicodeError:
            raise InputError(
                f"{self.name} is not {self.text.encoding.removesuffix('-sig')} text; "
                "save it as CSV UTF-8, or name its encoding with --encoding"
            ) from None

    def _header(self, lines: Iterator[str], columns: list[str]) -> tuple[int, _Header]:
        """The first line that names every column. What comes before it is a title."""
        missing = columns
        for number, line in enumerate(islice(lines, _MOST_TITLE_LINES + 1), 1):
            for delimiter in _DELIMITERS:
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                try:
                    found = find_columns(names, columns)
                except ValueError as error:
                    raise self.error(number, str(error)) from None
                if len(found) == len(columns):
                    last_named = max(place for place, name in enumerate(names) if name.strip())
                    return number, _Header(delimiter, [*found.values()], len(names), last_named)
                missing = min(missing, [name for name in columns if name not in found], key=len)
        raise InputError(
            f"{self.name} needs a header with the columns {', '.join(columns)}; "
            f"no column is named {' or '.join(missing)}"
        )


def _pick(cells: list[str], header: _Header, columns: list[str]) -> list[str]:
    # An unquoted 1,000 is two cells. It pushes the later ones along, even if the last is empty.
    if any(cells[header.last_named + 1 :]) or (
        len(cells) > header.width and header.places[-1] < header.last_named
    ):
        raise ValueError(
            "there are more cells than the header has columns; "
            f"a value that holds {header.delimiter!r} needs quotes around it"
        )
    picked = [cells[place] if place < len(cells) else "" for place in header.places]
    if not all(picked):
        raise ValueError(f"{columns[picked.index('')]} is empty; fill it in, or remove the row")
    return picked
