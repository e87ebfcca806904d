"""Runs every check on one snapshot, so that live traffic can neither hide nor fake a finding."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import partial

import msgspec
import psycopg

from ledger_core.audit import checkpoints, checks, pages
from ledger_core.audit.check import SPOOL_TABLES, Check
from ledger_core.audit.checkpoints import Checkpoint, FiledHeads
from ledger_core.audit.edge import Edge
from ledger_core.audit.findings import MOST_LISTED, Finding, Report
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Query, Tx, named_queries
from ledger_core.postgres.rereading import read_whole
from ledger_core.spool import open_spool

_SQL = named_queries(__package__, "pages")
_QUERIES = checks.queries()
_UNREADABLE = (psycopg.DataError, psycopg.NotSupportedError, msgspec.DecodeError)

# Is told how many more steps are done, and how many there are in all.
Progress = Callable[[int, int], None]


def verify(
    database: Database,
    tenant_id: int | None = None,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Report:
    """Checks one tenant, or all. The caller has checked the checkpoint's signature."""
    opener = partial(database.transaction, tenant_id)
    return read_whole(opener, Mode.STANDBY_SCAN, lambda tx: Audit(tx, progress).run(checkpoint))


class Audit:
    """One pass over what a transaction sees."""

    def __init__(self, tx: Tx, progress: Progress | None = None, reads_files: bool = False) -> None:
        self.report = Report(pages.tenant_names(tx))
        self._tx = tx
        self._span = pages.span_of(tx)
        self._progress = progress
        # A step is a transaction, a line or one of the queries.
        self._step_count = len(_QUERIES)
        if progress:
            self._step_count += tx.value(_SQL["row_count"], int, reads_files=reads_files)
        self.report.file_count = 0 if reads_files else None
        self._edge = Edge()
        self._last_id = 0

    def count_filed(self, file_count: int, transaction_count: int, line_count: int) -> None:
        """For `verify --archive`, as it proves each part."""
        self.report.file_count = (self.report.file_count or 0) + file_count
        self.report.filed_transaction_count += transaction_count
        self.report.filed_line_count += line_count
        self._advance(transaction_count + 2 * line_count)

    def run(self, checkpoint: Checkpoint | None = None, filed: FiledHeads | None = None) -> Report:
        with self.stage("archive heads"):
            self._edge = Edge(self._tx)
            self.report.cut_times = self._edge.times
        self._tx.run(_SQL["allow_scans"], allowed="off")
        self._note_deletions()
        if checkpoint is not None:
            with self.stage("checkpoint"):
                self.report.add(checkpoints.compare(self._tx, checkpoint, self._edge, filed))
        with open_spool(SPOOL_TABLES) as spool:
            every = [check_type(spool) for check_type in checks.check_types()]
            with self.stage("opening figures"):
                for check in every:
                    check.begin(self._tx, self._edge)
            self._show_postings(every)
            self._show_sessions(every)
            self._show_lines(every)
            self._tx.run(_SQL["allow_scans"], allowed="on")
            for check in every:
                with self.stage(type(check).__name__):
                    self.report.add(check.finish(self._tx))
        for name, query in _QUERIES:
            with self.stage(name.replace("_", " ")):
                self.report.add(self._findings_of(query))
            self._advance(1)
        return self.report

    def _note_deletions(self) -> None:
        deleted = pages.delete_times(self._tx)
        unfinished = deleted.keys() & self.report.tenant_names.keys()
        for tenant_id in sorted(unfinished):
            problem = f"began at {deleted[tenant_id]} and has not ended; `tenant delete` ends it"
            self.report.add([Finding(tenant_id, "its deletion", problem)])
        self.report.deleted_count, self.report.half_deleted = len(deleted), unfinished

    def _show_postings(self, every: list[Check]) -> None:
        coming = pages.posting_pages(self._tx, self._span)
        with self.stage("transactions"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                for check in every:
                    self.report.add(check.postings(page))
                self._last_id = page.transactions[-1].header.id
                self.report.transaction_count += len(page.transactions)
                self._advance(sum(1 + len(each.line_bodies) for each in page.transactions))

    def _show_sessions(self, every: list[Check]) -> None:
        coming = pages.session_pages(self._tx, self._span)
        with self.stage("sessions"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                for check in every:
                    self.report.add(check.sessions(page))
                self._last_id = page.sessions[-1].id
                self.report.session_count += len(page.sessions)
                self._advance(sum(len(s.bodies) for each in page.segments.values() for s in each))

    def _show_lines(self, every: list[Check]) -> None:
        coming = pages.line_pages(self._tx, self._span)
        with self.stage("lines"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                for check in every:
                    self.report.add(check.lines(page))
                self._last_id = page.last_id
                line_count = sum(len(lines) for _, lines in page.segments)
                self.report.line_count += line_count
                self._advance(line_count)

    def _findings_of(self, query: Query) -> Iterator[Finding]:
        result = self._tx.run(query, most=MOST_LISTED + 1, **self._span._asdict())
        for row in range(result.ntuples):
            tenant, place, problem = (result.get_value(row, n) or b"" for n in range(3))
            yield Finding(int(tenant or 0), place.decode(), problem.decode())

    @contextmanager
    def stage(self, name: str) -> Iterator[None]:
        """A value that the ledger cannot have written, such as a null amount, is a finding."""
        self._last_id = 0
        self._tx.script("savepoint stage")
        try:
            yield
        except _UNREADABLE as error:
            self._tx.script("rollback to stage")
            place = f"{name} after {self._last_id}" if self._last_id else name
            problem = f"stopped at a value that cannot be read ({str(error).splitlines()[0]})"
            self.report.add([Finding(self._tx.tenant_id or 0, place, problem)])

    def _advance(self, steps: int) -> None:
        if self._progress:
            self._progress(steps, self._step_count)
