"""Import: checks a whole file of opening balances, and only then credits them.

A row that cannot be right stops the import at once. One that only looks wrong is a *doubt*. That
stops it too, unless the user accepts the line or the row is already imported.
"""

from collections import Counter, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import groupby, islice, starmap
from typing import NamedTuple

from ledger_core.errors import LedgerError, Refusal
from ledger_core.importing import id_cells, lot_cells
from ledger_core.importing.amounts import in_units, quoted
from ledger_core.importing.crediting import (
    Credit,
    commit_all,
    decode_lots,
    encode_lots,
    first_top_up_id,
    whole_balance,
)
from ledger_core.importing.csv_file import CsvFile, Row
from ledger_core.importing.progress import Progress
from ledger_core.importing.total_rows import Candidate, TotalFinder
from ledger_core.ledger import Context
from ledger_core.limits import MAX_BALANCE_MICROS
from ledger_core.model import ids
from ledger_core.model.checks import check_id
from ledger_core.model.config import Config
from ledger_core.model.lines import Kind, Line
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import books
from ledger_core.spool import Spool, open_spool

_SQL = named_queries(__package__, "adoption")
_SPOOL = named_queries(__package__, "spool")
_LOOKUP_WALLETS = 5_000
_LOOKUP_KEYS = 20_000
# The sample has this many rows from each end of the file.
_SAMPLE_ROWS = 4
_LISTED_DOUBTS = 20


class Opening(NamedTuple):
    owner_id: str
    currency: str
    micros: int
    line: int
    # The owner's cell, before an apostrophe or ="..." was taken off.
    written_id: str
    # The same for every spelling of one id.
    identity: str
    # As in Credit.
    lots: str = ""
    doubt: str | None = None

    @property
    def wallet(self) -> str:
        return f"the {self.currency} wallet of {quoted(self.owner_id)}"

    @property
    def credit(self) -> Credit:
        return Credit(self.owner_id, self.currency, self.micros, self.lots)


@dataclass
class ImportSummary:
    """Counts of wallets. In a dry run, `credited` are those that a real run would credit."""

    credited: int = 0
    already_imported: int = 0
    zero: int = 0
    # Those among the credited that held money before, to which the opening balance is added.
    already_funded: int = 0
    credited_micros: Counter[str] = field(default_factory=Counter)
    # The first rows, the last ones and the largest, in the file's order.
    sample: list[Opening] = field(default_factory=list)


def import_balances(
    context: Context,
    file: CsvFile,
    dry_run: bool,
    progress: Progress,
    add_to_funded: bool = False,
    read_time: lot_cells.TimeReader = int,
) -> ImportSummary:
    """`read_time` reads a row's expiry, which by default is in microseconds."""
    config = context.ledger.tenants.fresh_config(context.caller.tenant_id)
    with open_spool(_SPOOL["create"].text) as spool:
        run = _Import(
            context, config, file, spool, progress, add_to_funded, read_time, books.now(context)
        )
        run.check()
        if not dry_run:
            run.credit()
    return run.summary


class _Known(NamedTuple):
    """What the ledger has for some rows of the file."""

    # By the row's place among them.
    holdings: dict[int, int]
    # By id.
    top_ups: dict[str, Line]
    # Those that spell a row's owner in another way.
    owner_ids: set[str]


@dataclass
class _Import:
    context: Context
    config: Config
    file: CsvFile
    spool: Spool
    progress: Progress
    add_to_funded: bool
    read_time: lot_cells.TimeReader
    now: int
    summary: ImportSummary = field(default_factory=ImportSummary)
    # The doubts that stop the import: the first few by line, and how many there are.
    doubts: list[tuple[int, str]] = field(default_factory=list)
    doubt_count: int = 0

    def check(self) -> None:
        # Without their doubts, which have a table of their own in the spool.
        rows = (opening[:-1] for opening in self._read())
        self.progress.begin("Checking", self.spool.add(_SPOOL["add_read_opening"].text, rows))
        in_order = starmap(Opening, self.spool.read(_SPOOL["read_openings"].text))
        openings, done = self._by_wallet(self._beside_neighbours(in_order)), 0
        while chunk := list(islice(openings, _LOOKUP_WALLETS)):
            known = self._look_up(chunk)
            due = [row.credit for place, row in enumerate(chunk) if self._is_due(row, place, known)]
            self.spool.add(_SPOOL["add_due_opening"].text, due)
            self.doubts = sorted(self.doubts)[:_LISTED_DOUBTS]
            done += len(chunk)
            self.progress.reach(done)
        if self.doubts:
            (line, cause), *others = self.doubts
            if others:
                lines = ", ".join(str(other) for other, _ in others)
                unlisted = self.doubt_count - len(self.doubts)
                cause += f". Also in doubt: line{'s' * (len(others) > 1)} {lines}"
                cause += f" and {unlisted:,} more" if unlisted else ""
            raise self.file.error(line, cause)

    def credit(self) -> None:
        summary, total, done = self.summary, self.summary.credited, 0
        self.progress.begin("Crediting", total)
        credits = starmap(Credit, self.spool.read(_SPOOL["due_openings"].text))
        try:
            for credit, was_replayed in commit_all(self.context, self.config, credits):
                if was_replayed:
                    summary.credited -= 1
                    summary.already_imported += 1
                    summary.credited_micros[credit.currency] -= credit.micros
                done += 1
                if not done % 1_000:
                    self.progress.reach(done)
        except LedgerError as error:
            raise LedgerError(
                f"the import stopped after {done:,} of {total:,} wallets: {error}; "
                "run it again to resume"
            ) from error

    def _read(self) -> Iterator[Opening]:
        """Makes the checks that need the file's order, or no other row."""
        file, totals = self.file, TotalFinder(self.file.accepted_lines)
        first: list[Opening] = []
        last: deque[Opening] = deque(maxlen=_SAMPLE_ROWS)
        largest: list[Opening] = []
        optional = lot_cells.AMOUNT_COLUMNS, lot_cells.TEXT_COLUMNS
        for row in file.rows(["owner_id"], True, self.progress, *optional):
            line, (owner_id,), code, micros, (written_id,), doubt, _, _ = row
            try:
                check_id("owner_id", owner_id)
            except Refusal as refusal:
                raise file.error(
                    line, f"{refusal}, and is {quoted(owner_id)}; correct it"
                ) from None
            if fault := _fault_in_money(self.config, code, micros):
                raise file.error(line, fault)
            self._note(line, doubt)
            if micros:
                self._note(line, file.doubt(line, id_cells.fault_in_owner(owner_id)))
                if totals.sums_rows_above(candidate := Candidate(line, owner_id, micros), code):
                    self._note_total(candidate)
            identity = id_cells.identity_of(owner_id)
            opening = Opening(owner_id, code, micros, line, written_id, identity, self._lot_of(row))
            (first if len(first) < _SAMPLE_ROWS else last).append(opening)
            if not largest or micros > largest[0].micros:
                largest = [opening]
            yield opening
        for candidate in totals.others():
            self._note_total(candidate)
        self.summary.sample = sorted({*first, *largest, *last}, key=lambda each: each.line)

    def _lot_of(self, row: Row) -> str:
        if not (row.micros and (row.amounts or row.texts)):
            return ""
        currency = self.config.currencies[row.currency]
        try:
            lot = lot_cells.lot_of(row.micros, currency, row.amounts, row.texts, self.read_time)
            if lot is None:
                return ""
            # Making a top-up checks its fields.
            lot.top_up(self.context.caller, "check", (row.ids[0], row.currency))
        except (ValueError, Refusal) as error:
            raise self.file.error(row.place, str(error)) from None
        return encode_lots([lot])

    def _note(self, line: int, doubt: str | None) -> None:
        if doubt:
            self.spool.add(_SPOOL["add_doubt"].text, [(line, doubt)])

    def _note_total(self, row: Candidate) -> None:
        named = f"{quoted(row.owner_id)} with {in_units(row.micros)}"
        cause = f"{named} looks like a total of other rows, not a wallet; remove the row"
        self._note(row.line, self.file.doubt(row.line, cause))

    def _beside_neighbours(self, by_identity: Iterable[Opening]) -> Iterator[Opening]:
        """Finds repeated wallets, and ids that are spelt in two ways."""
        last = first_spelling = None
        for opening in by_identity:
            if last and last[:2] == opening[:2] and last.lots == opening.lots:
                cause = f"{opening.wallet} is also on line {last.line}; give each wallet one row"
                cause += " for like lots, with their sums" if opening.lots else ""
                raise self.file.error(opening.line, cause)
            last = opening
            if first_spelling is None or first_spelling.identity != opening.identity:
                first_spelling = opening
            if first_spelling.owner_id == opening.owner_id:
                yield opening
            else:
                other = f"{quoted(first_spelling.owner_id)} on line {first_spelling.line}"
                yield opening._replace(doubt=opening.doubt or self._respelt(opening, other))

    def _by_wallet(self, in_order: Iterable[Opening]) -> Iterator[Opening]:
        """Joins the rows of each wallet, whose lots then stand in an order that no file changes."""
        for _, group in groupby(in_order, lambda row: row[:2]):
            rows = list(group)
            if len(rows) == 1:
                yield rows[0]
                continue
            lots = encode_lots([lot for row in rows for lot in decode_lots(row.lots)])
            named = min(rows, key=lambda row: (row.doubt is None, row.line))
            yield named._replace(micros=sum([row.micros for row in rows]), lots=lots)

    def _respelt(self, opening: Opening, other: str) -> str | None:
        cause = (
            f"{quoted(opening.owner_id)} is another spelling of {other}, but would be another "
            "owner; write it as your game does"
        )
        return self.file.doubt(opening.line, cause)

    def _look_up(self, chunk: list[Opening]) -> _Known:
        tenant_id = self.context.caller.tenant_id
        keys = (
            ids.tenant_key(tenant_id, Kind.TOP_UP, top_up_id)
            for row in chunk
            for top_up_id in {*_first_ids(row), *row.credit.parts(self.config)}
        )
        spellings = [other for row in chunk for other in id_cells.other_spellings(row.owner_id)]
        with self.context.read() as tx:
            holdings = tx.documents(
                _SQL["holdings"],
                tuple[int, int],
                owner_id=[row.owner_id for row in chunk],
                currency=[row.currency for row in chunk],
            )
            owner_ids = (
                tx.documents(_SQL["known_owners"], str, owner_id=spellings) if spellings else []
            )
            top_ups = {}
            while some := list(islice(keys, _LOOKUP_KEYS)):
                for line in tx.documents(_SQL["claimed_lines"], Line, key=some):
                    top_ups[line.reference_id] = line
        return _Known(dict(holdings), top_ups, set(owner_ids))

    def _is_due(self, row: Opening, place: int, known: _Known) -> bool:
        """Whether the wallet is still to be credited. It counts the row, or notes its doubt."""
        summary, holds, due = self.summary, known.holdings.get(place, 0), row.micros
        if earlier := next(filter(None, map(known.top_ups.get, _first_ids(row))), None):
            if (imported := whole_balance(earlier)) != row.micros:
                raise self.file.error(
                    row.line,
                    f"{row.wallet} was imported with {in_units(imported)}, not "
                    f"{in_units(row.micros)}; correct a balance with a top-up or a transfer",
                )
            due = self._left_to_credit(row._replace(owner_id=earlier.owner_id), known)
            if not due or earlier.owner_id != row.owner_id:
                summary.already_imported += 1
                return False
        elif doubt := row.doubt or self._doubt_from_ledger(row, holds, known):
            self.doubts.append((row.line, doubt))
            self.doubt_count += 1
            return False
        if not due:
            summary.zero += 1
            return False
        expire_times = [lot.expire_time for lot in decode_lots(row.lots)]
        if any(time is not None and time <= self.now for time in expire_times):
            cause = f"{row.wallet} has money whose expiry has passed; leave that money out"
            raise self.file.error(row.line, cause)
        if holds + due > MAX_BALANCE_MICROS:
            limit = in_units(MAX_BALANCE_MICROS)
            raise self.file.error(row.line, f"{row.wallet} would hold more than {limit}")
        summary.credited += 1
        summary.already_funded += holds != 0 and not earlier
        summary.credited_micros[row.currency] += due
        return True

    def _left_to_credit(self, row: Opening, known: _Known) -> int:
        due = 0
        for part_id, portion in row.credit.parts(self.config).items():
            if (line := known.top_ups.get(part_id)) is None:
                due += portion.micros
            elif not portion.top_up(self.context.caller, part_id, row[:2]).made(line):
                cause = "was imported with other lots; correct them with chargebacks and top-ups"
                raise self.file.error(row.line, f"{row.wallet} {cause}")
        return due

    def _doubt_from_ledger(self, row: Opening, holds: int, known: _Known) -> str | None:
        if holds and not self.add_to_funded and row.micros:
            return (
                f"{row.wallet} already holds {in_units(holds)}; remove the row, or give "
                f"--add-to-funded to add {in_units(row.micros)} to that"
            )
        if row.micros and (others := id_cells.other_spellings(row.owner_id) & known.owner_ids):
            return self._respelt(row, f"{quoted(min(others))} in the ledger")
        return None


def _first_ids(row: Opening) -> list[str]:
    """A row also counts as imported if an earlier import left `'` or `="..."` in its owner."""
    return [
        first_top_up_id(owner, row.currency)
        for owner in dict.fromkeys((row.owner_id, row.written_id))
    ]


def _fault_in_money(config: Config, code: str, micros: int) -> str | None:
    currency = config.currencies.get(code)
    if currency is None:
        known = ", ".join(config.currencies) or "none yet"
        return f"{config.name} has no currency {quoted(code)} (it has {known}); create it first"
    if micros < 0:
        rule = "is negative, and a wallet cannot open in debt; make it 0, or remove the row"
    elif micros % currency.step_micros:
        step = in_units(currency.step_micros)
        rule = f"is not a multiple of {step}, the step of {code}; round it in the export"
    else:
        return None
    return f"the amount {in_units(micros)} {rule}"
