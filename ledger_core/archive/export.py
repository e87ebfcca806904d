"""Copies history to Parquet files in a place, which also keeps how far each tenant has got.

A part is a tenant's history between two times of one UTC day. Its plan is written first, then its
files, and then the position. Whoever finds a plan beyond the position writes that very part, so a
file that a kill left behind is only ever replaced by the same rows.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from operator import attrgetter
from typing import NamedTuple
from urllib.parse import quote

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger_core.archive import export_files
from ledger_core.archive.export_archived import Archived, head_of
from ledger_core.archive.export_files import ArchivedMeanwhile, Mark, Read, snapshot
from ledger_core.archive.export_tables import SCHEMAS
from ledger_core.archive.place import MissingFile, Place
from ledger_core.errors import Refusal, SetupError
from ledger_core.limits import DAY
from ledger_core.model import ids
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.failures import Blocked
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.tenancy.tenants import find_tenant_id

_SQL = named_queries(__package__, "export")
FORMAT = 1
# A part has about this many steps of this many lines and transactions, and never splits a commit.
PART_STEPS = 256
STEP_IDS = 1_024


class Position(Struct):
    """Where an export stands after a part or, as a plan, where it will."""

    format: int
    ledger: str
    tenant_id: int
    part: int = 0
    day: date | None = None
    # The files have everything before this time.
    until_time: int = 0
    marks: list[Mark] = []

    @property
    def line_count(self) -> int:
        return sum(ids.count_of(mark.line_id) for mark in self.marks)


class Outcome(NamedTuple):
    tenant: str
    # How many this run wrote.
    line_count: int
    until_time: int | None
    error: str = ""


def export(
    database: Database,
    place: Place,
    tenant: str | None = None,
    advance: Callable[..., None] = lambda steps=1, total=None: None,
    archive: Place | None = None,
) -> Iterator[Outcome]:
    """Exports what was committed before now. A tenant that is refused holds up no other.

    What has been archived since the last export is read from `archive`, or else from `place`.
    """
    with snapshot(database, None) as tx:
        only = None if tenant is None else find_tenant_id(tx, tenant)
        ledger = tx.value(_SQL["ledger"], str)
        listed = tx.documents(_SQL["line_counts"], tuple[str, int, int])
    runs, total = [], 0
    for name, tenant_id, line_count in listed:
        if only in (None, tenant_id):
            run = _Run(database, place, name, Position(FORMAT, ledger, tenant_id), advance)
            try:
                total += max(0, line_count - run.position().line_count)
                runs.append(run)
            except SetupError as error:
                yield Outcome(name, 0, None, str(error))
    advance(0, total)
    for run in runs:
        try:
            until_time = run.catch_up(Archived(archive or place))
        except (SetupError, Refusal, Blocked) as error:
            yield Outcome(run.name, run.line_count, None, str(error))
        else:
            yield Outcome(run.name, run.line_count, until_time)


class _Run:
    """One tenant's export."""

    def __init__(
        self,
        database: Database,
        place: Place,
        name: str,
        start: Position,
        advance: Callable[[int], None],
    ) -> None:
        self._database, self._place, self._start, self._advance = database, place, start, advance
        self._tenant_id = start.tenant_id
        self._folder = f"tenant={quote(name, safe='')}"
        # Spark and Hive pass over a folder whose name starts with an underscore.
        self._position_file = f"_export/{self._folder}/position.json"
        self.name = name
        self.line_count = 0

    def position(self) -> Position:
        return self._read(self._position_file) or self._start

    def catch_up(self, archived: Archived) -> int:
        with self._database.transaction(self._tenant_id, Mode.HOUSEKEEPING) as tx:
            end_time = tx.value(_SQL["now"], int)
            tx.run(_SQL["wait_out_writers"])
        while True:
            with self._turn() as confirm_turn, suppress(ArchivedMeanwhile):
                done = self.position()
                plan_file = f"_export/{self._folder}/plans/{done.part + 1:010}.json"
                if plan := self._read(plan_file):
                    with snapshot(self._database, self._tenant_id) as tx:
                        self._check_history(tx, plan, archived)
                elif plan := self._plan(done, end_time, archived):
                    confirm_turn()
                    self._write(plan_file, plan)
                    confirm_turn()
                else:
                    done = replace(done, until_time=max(done.until_time, end_time))
                    self._write(self._position_file, done)
                    return done.until_time
                self._write_part(done, plan, archived)
                self._write(self._position_file, plan)

    @contextmanager
    def _turn(self) -> Iterator[Callable[[], object]]:
        """Holds the tenant's export lock for one part, so that runs take turns.

        It gives a function that raises if the lock has been lost. Only planning needs that: a
        file that is written late has the same rows, and a late position only makes the next run
        follow some plans again.
        """
        with self._database.transaction(self._tenant_id, Mode.HOUSEKEEPING) as tx:
            tx.queue(_SQL["wait_without_limit"])
            tx.run(_SQL["lock"])
            yield lambda: tx.run(_SQL["now"])

    def _plan(self, done: Position, end_time: int, archived: Archived) -> Position | None:
        if not done.part and any(self._place.names(f"{t}/{self._folder}") for t in SCHEMAS):
            raise self._unusable("has files of this tenant that no export accounts for")
        with snapshot(self._database, self._tenant_id) as tx:
            self._check_history(tx, done, archived)
            starts = _marks_at(done, tx.documents(_SQL["starts"], int))
            cut = archived.cut_beyond(tx, starts)
            part = None if cut else _next_part(tx, starts, end_time)
        if cut:
            part = archived.next_part(cut, starts)
        if part is None:
            return None
        until_time, ends = part
        return replace(
            done,
            part=done.part + 1,
            day=date(1970, 1, 1) + timedelta((until_time - 1) // DAY),
            until_time=until_time,
            marks=[m for m in ends if ids.count_of(m.transaction_id) or ids.count_of(m.line_id)],
        )

    def _check_history(self, tx: Tx, position: Position, archived: Archived) -> None:
        found = tx.documents(_SQL["marks"], Mark, **_ids(position.marks))
        for mark, stored in zip(position.marks, found, strict=True):
            if stored != mark and not archived.has(tx, mark):
                raise self._unusable("has history that this database lacks, as after a restore")

    def _reads(self, done: Position, plan: Position, archived: Archived) -> Iterator[Read]:
        """A part that was planned before a cut was made may be in the archive only in part."""
        ends = plan.marks
        starts = _marks_at(done, [end.line_id - ids.count_of(end.line_id) for end in ends])
        while starts != ends:
            with snapshot(self._database, self._tenant_id) as tx:
                cut = archived.cut_beyond(tx, starts)
            if cut is None:
                yield from export_files.database_reads(starts, ends)
                return
            reached = [min(end, head_of(cut, end), key=attrgetter("time")) for end in ends]
            yield from archived.reads(cut, starts, reached)
            starts = reached

    def _write_part(self, done: Position, plan: Position, archived: Archived) -> None:
        files = export_files.make(
            self._database,
            self._tenant_id,
            self._reads(done, plan, archived),
            plan.line_count - done.line_count,
            self._advance,
        )
        for table, (row_count, data) in files.items():
            name = f"{table}/{self._folder}/day={plan.day}/{plan.part:010}.parquet"
            # The first part has every table, since readers refuse a pattern that matches no file.
            if row_count or plan.part == 1:
                self._place.write(name, data)
            else:
                # A run that lost its turn may have replaced a longer plan that was half done.
                self._place.delete(name)
        self.line_count += files["lines"][0]

    def _read(self, name: str) -> Position | None:
        try:
            found = msgspec.json.decode(self._place.read(name).to_pybytes(), type=Position)
        except MissingFile:
            return None
        except msgspec.DecodeError:
            raise self._unusable(f"has a file that cannot be read, {name}") from None
        if found.format != FORMAT:
            raise self._unusable(f"has an export of format {found.format}, not {FORMAT}")
        if (found.ledger, found.tenant_id) != (self._start.ledger, self._tenant_id):
            raise self._unusable("has the export of another ledger's or an earlier tenant")
        return found

    def _write(self, name: str, position: Position) -> None:
        self._place.write(name, msgspec.json.encode(position))

    def _unusable(self, why: str) -> SetupError:
        return SetupError(f"{self._place} {why}; export to a new place")


def _next_part(tx: Tx, starts: Sequence[Mark], end_time: int) -> tuple[int, list[Mark]] | None:
    """The time at which the part after these marks ends, and the marks then."""
    first_time, full_time = tx.value(
        _SQL["times_ahead"],
        tuple[int | None, int | None],
        step=STEP_IDS,
        steps=PART_STEPS,
        **_ids(starts),
    )
    if first_time is None or first_time >= end_time:
        return None
    until_time = min(end_time, (first_time // DAY + 1) * DAY, (full_time or end_time) + 1)
    ends = tx.documents(_SQL["ids_before"], Mark, time=until_time, **_ids(starts))
    return until_time, tx.documents(_SQL["marks"], Mark, **_ids(ends))


def _marks_at(position: Position, starts: Sequence[int]) -> list[Mark]:
    """The mark of each shard, given as the id before its first."""
    known = {ids.shard_of(mark.line_id): mark for mark in position.marks}
    return [known.get(ids.shard_of(start)) or Mark(start, start) for start in starts]


def _ids(marks: Sequence[Mark]) -> dict[str, list[int]]:
    return {
        "transaction_ids": [mark.transaction_id for mark in marks],
        "line_ids": [mark.line_id for mark in marks],
    }
