"""Compares an old ledger with the journal, movement by movement."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from enum import StrEnum, auto
from itertools import groupby, repeat, zip_longest
from typing import NamedTuple

from ledger_core.importing.csv_file import CsvFile, Row
from ledger_core.importing.old_ledger import ID_COLUMNS, OldQuery
from ledger_core.importing.opening_balances import is_opening_balance
from ledger_core.importing.progress import Progress
from ledger_core.importing.spool import Spool, open_spool
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.rows import Line
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "adoption")
_PAGE_LINES = 10_000
# A row of the spool's query `unmatched`.
_Unmatched = tuple[str, str, str, int, int, int, int, int]


class Finding(StrEnum):
    # The journal lacks a movement of the old ledger's.
    MISSING = auto()
    # The old ledger lacks one of the journal's.
    EXTRA = auto()
    DIFFERENT = auto()


class Discrepancy(NamedTuple):
    finding: Finding
    reference_id: str
    owner_id: str
    currency: str
    old_micros: int | None
    journal_micros: int | None
    # The file's line or the query's row, and the journal's line.
    old_place: int | None
    line_id: int | None


class Comparison(NamedTuple):
    old_count: int
    journal_count: int
    # The old ledger's rows of no amount, which no journal holds.
    zero_count: int
    # By reference. They can be read once, while the comparison is open.
    discrepancies: Iterator[Discrepancy]


@contextmanager
def reconcile(
    context: Context,
    old: CsvFile | OldQuery,
    progress: Progress,
    since: int = 0,
    until: int | None = None,
) -> Iterator[Comparison]:
    """Leaves out the journal before `since`. From `until` on it can match, but is never extra."""
    with open_spool() as spool:
        # The old side is read first, so that whatever it had is in the journal's snapshot.
        if isinstance(old, CsvFile):
            counts = _spool_old(spool, old.rows(ID_COLUMNS, exact=False, progress=progress))
        elif old.url:
            counts = _spool_old(spool, old.rows_elsewhere(old.url, progress))
        with context.read(Mode.SCAN) as tx:
            if isinstance(old, OldQuery) and not old.url:
                counts = _spool_old(spool, old.rows_beside(tx, progress))
            journal_count = spool.add("add_journal_movement", _journal(tx, since, until, progress))
        progress.begin("Comparing", None)
        unmatched = spool.read("unmatched")
        old_count, zero_count = counts
        yield Comparison(old_count, journal_count, zero_count, _paired(unmatched))


def _spool_old(spool: Spool, rows: Iterable[Row]) -> tuple[int, int]:
    zero_count = 0

    def movements() -> Iterator[tuple[object, ...]]:
        nonlocal zero_count
        for place, names, currency, micros in rows:
            if micros:
                yield *names, currency, micros, place
            else:
                zero_count += 1

    return spool.add("add_old_movement", movements()), zero_count


def _journal(
    tx: Tx, since: int, until: int | None, progress: Progress
) -> Iterator[tuple[object, ...]]:
    """Every change to a wallet but the opening balances. A shard's line ids have no gaps."""
    ends = tx.documents(named_queries("ledger_core.reports", "feed")["shard_ends"], int)
    progress.begin("Reading the journal", sum(map(ids.count_of, ends)))
    done = 0
    for end in ends:
        for after in range(end - ids.count_of(end), end, _PAGE_LINES):
            last = min(after + _PAGE_LINES, end)
            page = tx.documents(
                _SQL["lines_between"], tuple[int, int, Line], after=after, last=last, since=since
            )
            for line_id, time, line in page:
                if line.amount_micros and not is_opening_balance(line):
                    key = line.detail.refund_id or line.reference_id, line.owner_id, line.currency
                    yield *key, line.amount_micros, line_id, until is not None and time >= until
            done += last - after
            progress.reach(done)


def _reference_and_wallet(row: _Unmatched) -> tuple[str, str, str]:
    return row[:3]


def _paired(unmatched: Iterable[_Unmatched]) -> Iterator[Discrepancy]:
    """What both sides have left under one reference and wallet differs. The rest is one-sided."""
    nothing = (None, None)
    for key, rows in groupby(unmatched, _reference_and_wallet):
        old: list[tuple[int, int]] = []
        journal: list[tuple[int, int]] = []
        late: list[tuple[int, int]] = []
        for _, _, _, micros, surplus, late_count, old_place, line_id in rows:
            # A count below zero repeats nothing.
            old += repeat((micros, old_place), surplus)
            journal += repeat((micros, line_id), -surplus - late_count)
            late += repeat((micros, line_id), min(-surplus, late_count))
        journal += late[: max(0, len(old) - len(journal))]
        for theirs, ours in zip_longest(old, journal):
            finding = Finding.DIFFERENT if ours else Finding.MISSING
            (old_micros, place), (journal_micros, line) = theirs or nothing, ours or nothing
            yield Discrepancy(
                finding if theirs else Finding.EXTRA, *key, old_micros, journal_micros, place, line
            )
