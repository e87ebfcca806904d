"""The two kinds of check that are written in Python. One instance serves one audit."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from itertools import chain, groupby
from operator import itemgetter
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

from ledger_core.audit.findings import Finding
from ledger_core.audit.pages import LinePage, PostingPage, SessionPage, all_rows
from ledger_core.model.lines import Line, line_decoder
from ledger_core.postgres.queries import Tx, decode, named_queries
from ledger_core.spool import Spool

Row = TypeVar("Row")

_SPOOL = named_queries(__package__, "spool")
SPOOL_TABLES = _SPOOL["create"].text


class Check:
    """Is shown all transactions, then all sessions, then all lines, in the order of their ids."""

    def __init__(self, spool: Spool) -> None:
        self._spool = spool

    def postings(self, page: PostingPage) -> Iterable[Finding]:
        return ()

    def sessions(self, page: SessionPage) -> Iterable[Finding]:
        return ()

    def lines(self, page: LinePage) -> Iterable[Finding]:
        return ()

    def finish(self, tx: Tx) -> Iterable[Finding]:
        """Only now may it query, since until then the next page is being read."""
        return ()


class StoredLine(NamedTuple):
    id: int
    time: int
    line: Line


class DerivedTable(Check, ABC, Generic[Row]):
    """Brings each row of a table together with the lines that it follows from, in fixed memory."""

    # Gives each row's key as text, and the row as JSON.
    query: ClassVar[str]
    row_type: ClassVar[Any]

    @abstractmethod
    def keys_of(self, line_id: int, line: Line) -> Iterable[str]:
        """The keys of the rows that this line has a part in."""

    @abstractmethod
    def compare(self, row: Row | None, lines: Iterator[StoredLine]) -> Iterable[Finding]:
        """Is called for each key that a row or a line has. The lines come oldest first."""

    def lines(self, page: LinePage) -> Iterable[Finding]:
        name = type(self).__name__
        keyed = (
            (name, key, segment.time, line_id, segment.bodies[line_id - segment.first_line_id])
            for segment, lines in page.segments
            for line_id, line in lines
            for key in self.keys_of(line_id, line)
        )
        self._spool.add(_SPOOL["add"].text, keyed)
        return ()

    def finish(self, tx: Tx) -> Iterator[Finding]:
        name = type(self).__name__
        rows = ((name, key, None, None, document) for key, document in all_rows(tx, self.query))
        self._spool.add(_SPOOL["add"].text, rows)
        for _, group in groupby(self._spool.read(_SPOOL["by_key"].text, name), itemgetter(0)):
            _, _, line_id, text = first = next(group)
            row = decode(text.encode(), self.row_type) if line_id is None else None
            lines = (
                StoredLine(line_id, time, line_decoder.decode(body))
                for _, time, line_id, body in chain([first], group)
                if line_id is not None
            )
            yield from self.compare(row, lines)
