"""`fleetledger archive`: seals history into files, a part at a time, and then prunes it.

Each step is one commit or one whole file, so a run may be killed anywhere and simply run again.
"""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import msgspec
import psycopg
from psycopg import errors

from ledger_core.archive import copying, files, folding, proof, pruning
from ledger_core.archive.copying import Copied
from ledger_core.archive.openings import StoredOpenings
from ledger_core.archive.place import MissingFile, Place
from ledger_core.audit.pages import read_ahead
from ledger_core.errors import LedgerError, SetupError
from ledger_core.ledger import Context
from ledger_core.model import cuts, ids
from ledger_core.model.actions import Fact, Subject
from ledger_core.model.checks import invalid
from ledger_core.model.cuts import Cut, Head
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.database import BASE_SETTINGS, enter_tenant
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.tenancy import action_log

_SQL = named_queries(__package__, "run")

# Is told how many more steps are done, and how many there are in all. Each line is two steps.
Progress = Callable[[int, int], object]


class Damaged(LedgerError):
    """History does not match its hashes, so it is not archived."""

    def __init__(self, what: str) -> None:
        super().__init__(f"nothing was removed, since {what}; run `fleetledger verify`")


@dataclass
class Archived:
    # What this run sealed.
    part_count: int = 0
    line_count: int = 0
    transaction_count: int = 0
    # The time of the tenant's latest cut, or zero.
    cut_time: int = 0


def archive(
    url: str, context: Context, before: int, place: Place, progress: Progress = lambda *_: None
) -> Archived:
    """`url` logs in as the schema's owner, to the database that `context` is of."""
    with connect(url) as holder, connect(url) as connection:
        run = _Run(connection, context, place, progress)
        # A transaction of its own holds the lock, so that it also works through a pooler.
        with _transaction(holder, context.caller.tenant_id) as locked:
            if not locked.holds(_SQL["is_owner"]):
                raise SetupError("only the schema's owner can archive; give the URL that migrates")
            try:
                locked.run(_SQL["lock_run"])
            except errors.LockNotAvailable:
                raise SetupError("this tenant is being archived already") from None
            return run.all_before(before)


@contextmanager
def _transaction(connection: psycopg.Connection[Any], tenant_id: int) -> Iterator[Tx]:
    tx = Tx(connection, tenant_id)
    with connection.transaction():
        tx.script("set transaction isolation level read committed")
        tx.queue(_SQL["settings"], names=list(BASE_SETTINGS), values=list(BASE_SETTINGS.values()))
        enter_tenant(tx, tenant_id)
        yield tx
        tx.flush()


class _Run:
    def __init__(
        self,
        connection: psycopg.Connection[Any],
        context: Context,
        place: Place,
        progress: Progress,
    ) -> None:
        self._connection, self._context, self._place = connection, context, place
        self._tenant_id = context.caller.tenant_id
        self._progress, self._step_count = progress, 0
        self._cuts = [Cut(self._tenant_id)]
        # The numbers of the cuts whose files this run has read.
        self._proven: set[int] = set()

    def all_before(self, before: int) -> Archived:
        with _transaction(self._connection, self._tenant_id) as tx:
            if tx.holds(_SQL["is_to_come"], time=before):
                raise invalid("--before", "must not be in the future")
            self._cuts += tx.documents(_SQL["cuts"], Cut)
        self._check_place()
        self._wait_out_writers()
        first, database = self._cuts[-1], self._context.ledger.database
        self._step_count = 2 * copying.count_lines(database, first, before)
        with closing(read_ahead(copying.copy_parts(database, self._place, first, before))) as parts:
            for copied in parts:
                self._seal(copied)
        if (last := self._cuts[-1]).number:
            self._prune(first.number)
        return Archived(
            last.number - first.number,
            _count(first, last, "last_line_id"),
            _count(first, last, "last_transaction_id"),
            last.end_time,
        )

    @contextmanager
    def _writing(self) -> Iterator[Tx]:
        """A killed run's last statement may outlive its hold on the run's lock."""
        with _transaction(self._connection, self._tenant_id) as tx:
            tx.queue(_SQL["lock_writing"])
            if tx.value(_SQL["last_number"], int) != self._cuts[-1].number:
                raise SetupError("another run has archived this tenant meanwhile; run this again")
            yield tx

    def _check_place(self) -> None:
        """`verify --archive` needs all of a tenant's parts in one place."""
        present = set(self._place.names(files.folder_of(self._tenant_id)))
        for cut in self._cuts[1:]:
            for file in files.files_of(cut):
                if file.name not in present:
                    raise MissingFile(
                        f"{self._place}/{file.name} is missing; "
                        "give the place that has this tenant's earlier files, or copy them here"
                    )

    def _wait_out_writers(self) -> None:
        """Commits read the clock under a shard's lock, and its row may be yet to appear."""
        numbers = range(ids.ACTION_SHARD + 1)
        try:
            with _transaction(self._connection, self._tenant_id) as tx:
                tx.run(_SQL["wait_out"], ids=[ids.shard_id(self._tenant_id, n) for n in numbers])
        except errors.LockNotAvailable:
            raise SetupError("a commit has been under way for a minute; try again later") from None

    def _seal(self, copied: Copied) -> None:
        previous = self._cuts[-1]
        cut = Cut(self._tenant_id, previous.number + 1, previous.end_time, copied.end_time)
        cut.files = copied.files
        with self._writing() as tx:
            try:
                part = proof.read_part(self._place, cut.files)
                openings = StoredOpenings(tx, previous.openings_sum)
                for finding in folding.fold(tx, previous, cut, part, openings):
                    raise Damaged(f"{finding.place}: {finding.problem}")
            except msgspec.DecodeError as error:
                raise Damaged(f"a row cannot be read ({error})") from None
            for end in copied.ends:
                if _ids_of(end) != _ids_of(cut.head(end.shard_id)):
                    raise Damaged(f"shard {ids.shard_of(end.last_line_id)} lacks its last rows")
            self._record(tx, cut)
        self._cuts.append(cut)
        self._proven.add(cut.number)
        self._progress(_count(previous, cut, "last_line_id"), self._step_count)

    def _record(self, tx: Tx, cut: Cut) -> None:
        text, copy = cut.text(), files.cut_file(cut)
        self._place.write(copy.name, text.encode())
        files.checked(self._place, copy)
        tx.queue(_SQL["record"], number=cut.number, time=cut.end_time, document=text)
        told = {"before": cuts.time_text(cut.end_time), "digest": cuts.digest(text)}
        fact = Fact(Subject.ARCHIVE, "", str(cut.number), None, told)
        action_log.log(tx, self._context.caller, "Archive", [fact])

    def _prune(self, last_older_number: int) -> None:
        horizon = self._cuts[-1].end_time
        with _transaction(self._connection, self._tenant_id) as tx:
            unfinished = set(tx.documents(_SQL["unpruned"], int))
        has_removed = False
        # Oldest first, since what a line follows has to go before the line can.
        for previous, cut in pairwise(self._cuts):
            if cut.number not in unfinished:
                continue
            with self._writing() as tx:
                pruned = pruning.prune(tx, previous, cut, horizon)
                if pruned.newest_time is not None:
                    self._check_files(cut.number, pruned.newest_time)
                    has_removed = True
                if not pruned.has_live_rows:
                    tx.queue(_SQL["mark_pruned"], number=cut.number)
            if cut.number > last_older_number:
                self._progress(_count(previous, cut, "last_line_id"), self._step_count)
        for table in pruning.TABLES_BY_TIME:
            with self._writing() as tx:
                pruning.prune_by_time(tx, table, horizon)
        if has_removed:
            Tx(self._connection, None).script(_SQL["vacuum"].text)

    def _check_files(self, first_number: int, newest_time: int) -> None:
        """Before the removal is committed. A session's rows may reach into later parts."""
        for cut in self._cuts[first_number:]:
            if cut.start_time <= newest_time and cut.number not in self._proven:
                for file in files.files_of(cut):
                    files.checked(self._place, file)
                self._proven.add(cut.number)


def _ids_of(head: Head) -> tuple[int, int, int]:
    return head.last_transaction_id, head.last_line_id, head.last_session_id


def _count(previous: Cut, cut: Cut, last_id: str) -> int:
    return sum(getattr(h, last_id) - getattr(previous.head(h.shard_id), last_id) for h in cut.heads)
