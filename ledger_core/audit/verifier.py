"""Runs every check on one snapshot, so that live traffic can neither hide nor fake a finding."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

import msgspec
import psycopg

from ledger_core.audit import checkpoints, pages
from ledger_core.audit.checkpoints import Checkpoint
from ledger_core.audit.findings import MOST_LISTED, Finding, Report
from ledger_core.audit.journals import check_sessions
from ledger_core.audit.lines import LineChecker
from ledger_core.audit.postings import PostingChecker
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "pages")
# Each gives findings, and its name says what it checks.
_SUMS = named_queries(__package__, "sums")

# Is told how many more steps are done, and how many there are in all.
Progress = Callable[[int, int], None]


def verify(
    database: Database,
    tenant_id: int | None = None,
    checkpoint: Checkpoint | None = None,
    progress: Progress | None = None,
) -> Report:
    """Checks one tenant, or all. The caller has checked the checkpoint's signature."""
    with database.transaction(tenant_id, Mode.SCAN) as tx:
        return Audit(tx, progress).run(checkpoint)


class Audit:
    """One pass over what a transaction sees."""

    def __init__(self, tx: Tx, progress: Progress | None = None) -> None:
        self._report = Report(pages.tenant_names(tx))
        self._tx = tx
        self._span = pages.span_of(tx.tenant_id)
        self._progress = progress
        # A step is a transaction, a line or one of the sums.
        self._step_count = tx.value(_SQL["row_count"], int) + len(_SUMS) if progress else 0
        self._last_id = 0

    def run(self, checkpoint: Checkpoint | None = None) -> Report:
        self._tx.run(_SQL["allow_scans"], allowed="off")
        if checkpoint is not None:
            with self._stage("checkpoint"):
                self._report.add(checkpoints.compare(self._tx, checkpoint))
        self._check_postings()
        self._check_journals()
        self._check_lines()
        self._tx.run(_SQL["allow_scans"], allowed="on")
        self._check_sums()
        return self._report

    def _check_postings(self) -> None:
        checker, coming = PostingChecker(), pages.posting_pages(self._tx, self._span)
        with self._stage("transactions"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                self._report.add(checker.check(page))
                self._last_id = page.transactions[-1].id
                self._report.transaction_count += len(page.transactions)
                self._advance(sum(1 + len(row.line_ids()) for row in page.transactions))

    def _check_journals(self) -> None:
        coming = pages.session_pages(self._tx, self._span)
        with self._stage("sessions"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                self._report.add(check_sessions(page))
                self._last_id = page.sessions[-1].id
                self._report.session_count += len(page.sessions)
                self._advance(sum(len(s.bodies) for each in page.segments.values() for s in each))

    def _check_lines(self) -> None:
        checker, coming = LineChecker(), pages.line_pages(self._tx, self._span)
        with self._stage("lines"), closing(pages.read_ahead(coming)) as read:
            for page in read:
                self._report.add(checker.check(page))
                self._last_id = page.last_id
                line_count = sum(len(segment.bodies) for segment in page.segments)
                self._report.line_count += line_count
                self._advance(line_count)

    def _check_sums(self) -> None:
        for name, query in _SUMS.items():
            with self._stage(name.replace("_", " ")):
                result = self._tx.run(query, most=MOST_LISTED + 1, **self._span._asdict())
                for row in range(result.ntuples):
                    tenant, place, problem = (result.get_value(row, n) or b"" for n in range(3))
                    self._report.add([Finding(int(tenant or 0), place.decode(), problem.decode())])
            self._advance(1)

    @contextmanager
    def _stage(self, name: str) -> Iterator[None]:
        """A value that the ledger cannot have written, such as a null amount, is a finding."""
        self._last_id = 0
        self._tx.script("savepoint stage")
        try:
            yield
        except (psycopg.DataError, psycopg.NotSupportedError, msgspec.DecodeError) as error:
            self._tx.script("rollback to stage")
            place = f"{name} after {self._last_id}" if self._last_id else name
            problem = f"stopped at a value that cannot be read ({str(error).splitlines()[0]})"
            self._report.add([Finding(self._tx.tenant_id or 0, place, problem)])

    def _advance(self, steps: int) -> None:
        if self._progress:
            self._progress(steps, self._step_count)
