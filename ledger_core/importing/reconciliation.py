"""Compares an old ledger with the journal, movement by movement or balance by balance."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import StrEnum, auto
from itertools import groupby, repeat, zip_longest
from typing import NamedTuple

from ledger_core.importing.crediting import is_opening_balance
from ledger_core.importing.csv_file import CsvFile, Row
from ledger_core.importing.old_ledger import OldQuery
from ledger_core.importing.progress import Progress
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.lines import Line
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import archived
from ledger_core.spool import Spool, open_spool

_SQL = named_queries(__package__, "adoption")
_SPOOL = named_queries(__package__, "spool")
_PAGE_LINES = 10_000
# A row of the spool's query `unmatched`.
_Unmatched = tuple[str, str, str, int, int, int, int, int]


class Finding(StrEnum):
    # The journal lacks a movement or a balance of the old ledger's.
    MISSING = auto()
    # The old ledger lacks one of the journal's.
    EXTRA = auto()
    DIFFERENT = auto()


class Discrepancy(NamedTuple):
    finding: Finding
    # Empty where balances are compared.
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


def reconcile(
    context: Context,
    old: CsvFile | OldQuery,
    progress: Progress,
    since: int = 0,
    until: int | None = None,
) -> AbstractContextManager[Comparison]:
    """Leaves out the journal before `since`. From `until` on it can match, but is never extra."""
    id_columns = ["reference_id", "owner_id"]
    return _compare(
        context, old, id_columns, lambda tx: _journal(tx, since, until, progress), progress
    )


def reconcile_balances(
    context: Context, old: CsvFile | OldQuery, progress: Progress
) -> AbstractContextManager[Comparison]:
    """Compares what each wallet has available now. No row is the same as a balance of zero."""
    return _compare(context, old, ["owner_id"], lambda tx: _balances(tx, progress), progress)


@contextmanager
def _compare(
    context: Context,
    old: CsvFile | OldQuery,
    id_columns: Sequence[str],
    read_ours: Callable[[Tx], Iterable[Sequence[object]]],
    progress: Progress,
) -> Iterator[Comparison]:
    with open_spool(_SPOOL["create"].text) as spool:
        # The old side is read first, so that whatever it had is in the journal's snapshot.
        if isinstance(old, CsvFile):
            counts = _spool_old(spool, _undoubted_rows(old, id_columns, progress))
        elif old.url:
            counts = _spool_old(spool, old.rows_elsewhere(old.url, id_columns, progress))
        with context.read(Mode.SCAN) as tx:
            if isinstance(old, OldQuery) and not old.url:
                counts = _spool_old(spool, old.rows_beside(tx, id_columns, progress))
            journal_count = spool.add(_SPOOL["add_journal_movement"].text, read_ours(tx))
        progress.begin("Comparing", None)
        unmatched = spool.read(_SPOOL["unmatched"].text)
        old_count, zero_count = counts
        yield Comparison(old_count, journal_count, zero_count, _paired(unmatched))


def _undoubted_rows(file: CsvFile, id_columns: Sequence[str], progress: Progress) -> Iterator[Row]:
    for row in file.rows(id_columns, exact=False, progress=progress):
        if row.doubt:
            raise file.error(row.place, row.doubt)
        yield row


def _spool_old(spool: Spool, rows: Iterable[Row]) -> tuple[int, int]:
    zero_count = 0

    def movements() -> Iterator[tuple[object, ...]]:
        nonlocal zero_count
        for row in rows:
            if row.micros:
                *reference, owner_id = row.ids
                yield "".join(reference), owner_id, row.currency, row.micros, row.place
            else:
                zero_count += 1

    return spool.add(_SPOOL["add_old_movement"].text, movements()), zero_count


def _balances(tx: Tx, progress: Progress) -> Iterator[tuple[object, ...]]:
    """Each as a movement with no reference and no line."""
    progress.begin("Reading the balances", None)
    owner_id, currency, done = "", "", 0
    while page := tx.documents(
        _SQL["balances_after"],
        tuple[str, str, int],
        owner_id=owner_id,
        currency=currency,
        rows=_PAGE_LINES,
    ):
        for owner_id, currency, micros in page:
            yield "", owner_id, currency, micros, None, False
        done += len(page)
        progress.reach(done)


def _journal(
    tx: Tx, since: int, until: int | None, progress: Progress
) -> Iterator[tuple[object, ...]]:
    """Every change to a wallet but the opening balances. It walks each shard's line ids."""
    archived.floor(tx).check(since, "the reconciliation's start")
    ends = tx.documents(_SQL["last_line_ids"], int)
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
