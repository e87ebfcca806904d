"""The one reader of CSV files of money, as programs and spreadsheets save them."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, TextIO

from ledger_core.errors import LedgerError
from ledger_core.importing.amounts import DecimalMark, Notation, is_number, quoted
from ledger_core.importing.id_cells import LongIds, unwrapped
from ledger_core.importing.progress import Progress

_DELIMITERS = ",;\t|"
_MOST_TITLE_LINES = 100
_LONGEST_LINE = 1 << 17
_PROGRESS_LINES = 4_096
# East Asian keyboards type these in place of ASCII.
_FULL_WIDTH = {code + 0xFEE0: code for code in range(0x21, 0x7F)}
# What can follow a comma inside an amount.
_TAIL = re.compile(r"\d{1,6}(\.\d*)?[-)]?", re.ASCII)
_THOUSANDS = re.compile(r"\D?[1-9]\d{0,2},\d{3}(\.\d*)?\D?", re.ASCII)


class InputError(LedgerError):
    """A file or a query's result cannot be used. The text says where and why."""


class Row(NamedTuple):
    # A file's line, or a query's row, counted from 1.
    place: int
    ids: list[str]
    currency: str
    micros: int
    # The ids with whatever a spreadsheet's user wrapped them in.
    written_ids: Sequence[str] = ()
    # Why the row may not mean what it reads as, and what to do about it.
    doubt: str | None = None
    # The optional cells that are filled in, by column: those in micros, and the others.
    amounts: Mapping[str, int] = {}
    texts: Mapping[str, str] = {}


class _Record(NamedTuple):
    line: int
    # The wanted cells. The last is the amount.
    cells: list[str]
    width: int
    # The cell after the amount, if a comma in the amount could have made it and gone unnoticed.
    tail: str
    # The optional cells that are filled in, by column.
    optional: dict[str, str]


class _Header(NamedTuple):
    delimiter: str
    # Where the wanted columns are, in the order in which they were asked for.
    places: list[int]
    width: int
    last_named: int
    optional: dict[str, int]

    @property
    def could_hide_a_split(self) -> bool:
        """Whether a row has a spare column to spill into, if a comma cuts its amount in two."""
        spare = set(range(self.places[-1], self.last_named + 1)) - set(self.places)
        return self.delimiter == "," and bool(spare)


class _Tails:
    """Tells a column of numbers after the amount from the second halves of amounts like 1,250."""

    def __init__(self) -> None:
        self._widths: set[int] = set()
        self._lengths: set[int] = set()
        self._has_gap = self._has_trailing_zero = self._has_unjoinable = False
        self._are_thousands = True

    def see(self, record: _Record) -> None:
        tail = record.tail
        self._widths.add(record.width)
        if not tail:
            self._has_gap = True
            return
        self._lengths.add(len(tail))
        self._has_trailing_zero |= len(tail) > 1 and tail.endswith("0")
        self._has_unjoinable |= not is_number(f"{record.cells[-1]},{tail}")
        self._are_thousands &= _is_thousands(record)

    def may_be_split(self, record: _Record, mark: DecimalMark | None) -> bool:
        if not record.tail or not is_number(f"{record.cells[-1]},{record.tail}"):
            return False
        if mark is DecimalMark.POINT and not _is_thousands(record):
            return False
        if self._has_gap or len(self._widths) > 1 or self._are_thousands:
            return True
        # Every row has a number there. Decimals would be of one length, or never end in zero.
        could_be_decimals = len(self._lengths) == 1 or not self._has_trailing_zero
        return mark is not DecimalMark.POINT and could_be_decimals and not self._has_unjoinable


def _is_thousands(record: _Record) -> bool:
    return bool(_THOUSANDS.fullmatch(f"{record.cells[-1]},{record.tail}"))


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
    # Lines that the user has looked at, and that mean what they read as.
    accepted_lines: Collection[int] = ()
    # The user says that no comma between two cells belongs to an amount.
    accepts_columns: bool = False

    def rows(
        self,
        id_columns: Sequence[str],
        exact: bool,
        progress: Progress,
        optional_amounts: Sequence[str] = (),
        optional_texts: Sequence[str] = (),
    ) -> Iterator[Row]:
        """Every row: those columns, `currency`, `amount` and the optional. Others are ignored."""
        columns = [*id_columns, "currency", "amount"]
        optional = [*optional_amounts, *optional_texts]
        # What one cell means can depend on the rest of its column, so that is looked at first.
        notation, tails = Notation(self.mark, "--decimal"), _Tails()
        long_ids = [LongIds(column) for column in id_columns]
        for record in self._records(columns, optional, "Looking through", progress):
            for number in (record.cells[-1], *map(record.optional.get, optional_amounts)):
                if number and not notation.mark:
                    notation = Notation.shown_by(record.line, unwrapped(number))
            tails.see(record)
            for column, text in zip(long_ids, record.cells, strict=False):
                column.see(text)

        for record in self._records(columns, optional, "Reading", progress):
            *ids, currency, amount = cells = list(map(unwrapped, record.cells))
            try:
                if not all(cells):
                    empty = columns[cells.index("")]
                    row = quoted(",".join(cells))
                    raise ValueError(f"{empty} is empty in {row}; fill it in, or remove the row")
                micros, texts = notation.micros(amount, exact), record.optional
                amounts = {
                    name: notation.micros(texts.pop(name).translate(_FULL_WIDTH), exact)
                    for name in optional_amounts
                    if name in texts
                }
            except ValueError as error:
                raise self.error(record.line, str(error)) from None
            written_ids, doubt = record.cells[: len(ids)], None
            if not self.accepts_columns and tails.may_be_split(record, notation.mark):
                doubt = (
                    f"{quoted(f'{amount},{record.tail}')} may be one amount or two cells; put "
                    "quotes around one amount, or give --accept-columns if they are two"
                )
            for column, text in zip(long_ids, written_ids, strict=True):
                doubt = doubt or self.doubt(record.line, column.damage(text))
            yield Row(
                record.line, ids, currency.upper(), micros, written_ids, doubt, amounts, texts
            )

    def error(self, line: int, cause: str) -> InputError:
        return InputError(f"{self.name}, line {line}: {cause}")

    def doubt(self, line: int, cause: str | None) -> str | None:
        """Adds to the cause how to accept the line. None if the user has accepted it."""
        if cause is None or line in self.accepted_lines:
            return None
        return f"{cause}, or give --accept-line {line} if it is right"

    def _records(
        self, columns: list[str], optional: list[str], stage: str, progress: Progress
    ) -> Iterator[_Record]:
        progress.begin(stage, self.text.buffer.seek(0, 2))
        lines = self._lines()
        header_line, header = self._header(lines, columns, optional)
        # The reader does not say which cells were quoted, so each record's own text is kept.
        written: list[str] = []

        def kept() -> Iterator[str]:
            for text in lines:
                written.append(text)
                yield text

        # Strictly, or a quote that is never closed would swallow the rows after it.
        reader = csv.reader(kept(), delimiter=header.delimiter, skipinitialspace=True, strict=True)
        line, has_tails = header_line + 1, header.could_hide_a_split
        try:
            for record in reader:
                cells = [cell.strip() for cell in record]
                if any(cells):
                    tail = _tail(cells, header, "".join(written)) if has_tails else ""
                    picked = _pick(cells, header)
                    yield _Record(line, picked, len(cells), tail, _pick_optional(cells, header))
                written.clear()
                line = header_line + reader.line_num + 1
                if not line % _PROGRESS_LINES:
                    progress.reach(self.text.buffer.tell())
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

    def _header(
        self, lines: Iterator[str], columns: list[str], optional: list[str]
    ) -> tuple[int, _Header]:
        """The first line that names every column. What comes before it is a title."""
        missing = columns
        for number, line in enumerate(islice(lines, _MOST_TITLE_LINES + 1), 1):
            for delimiter in _DELIMITERS:
                names = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
                try:
                    found, more = find_columns(names, columns), find_columns(names, optional)
                except ValueError as error:
                    raise self.error(number, str(error)) from None
                if len(found) == len(columns):
                    last_named = max(place for place, name in enumerate(names) if name.strip())
                    return number, _Header(
                        delimiter, [*found.values()], len(names), last_named, more
                    )
                missing = min(missing, [name for name in columns if name not in found], key=len)
        raise InputError(
            f"{self.name} needs a header with the columns {', '.join(columns)}; "
            f"no column is named {' or '.join(missing)}"
        )


def _tail(cells: list[str], header: _Header, written: str) -> str:
    pair = cells[header.places[-1] :][:2]
    is_bare_number = len(pair) == 2 and _TAIL.fullmatch(pair[1]) and ",".join(pair) in written
    return pair[1] if is_bare_number else ""


def _pick(cells: list[str], header: _Header) -> list[str]:
    # An unquoted 1,000 is two cells. It pushes the later ones along, even if the last is empty.
    if any(cells[header.last_named + 1 :]) or (
        len(cells) > header.width and (header.places[-1] < header.last_named or header.optional)
    ):
        raise ValueError(
            "there are more cells than the header has columns; "
            f"a value that holds {header.delimiter!r} needs quotes around it"
        )
    picked = [cells[place] if place < len(cells) else "" for place in header.places]
    # Only the currency and the amount: an id is kept as it is.
    picked[-2:] = [text if text.isascii() else text.translate(_FULL_WIDTH) for text in picked[-2:]]
    return picked


def _pick_optional(cells: list[str], header: _Header) -> dict[str, str]:
    return {
        name: text
        for name, place in header.optional.items()
        if place < len(cells) and (text := unwrapped(cells[place]))
    }
