"""Import: checks a whole file of opening balances, and only then credits them."""

import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from ledger_core.errors import LedgerError, Refusal
from ledger_core.importing.amounts import in_units, quoted
from ledger_core.importing.csv_file import CsvFile
from ledger_core.importing.progress import Progress
from ledger_core.importing.spool import Spool, open_spool
from ledger_core.ledger import Context
from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_BALANCE_MICROS, MAX_BATCH_ITEMS
from ledger_core.model import ids
from ledger_core.model.checks import check_id
from ledger_core.model.config import Config
from ledger_core.model.rows import Kind, Line
from ledger_core.postgres.queries import named_queries
from ledger_core.rules.top_ups import TopUp

_SQL = named_queries(__package__, "adoption")
_SOURCE = "import"
# A spreadsheet's total would pass for a wallet, and double the money that is issued.
_TOTAL = re.compile(r"\b((sub)?totals?|sum)\b", re.IGNORECASE)
_LOOKUP_WALLETS = 5_000
# So that the rules run for one batch while PostgreSQL writes the others.
_BATCHES_IN_FLIGHT = 3


class _Opening(NamedTuple):
    owner_id: str
    currency: str
    micros: int
    line: int

    @property
    def wallet(self) -> str:
        return f"the {self.currency} wallet of {quoted(self.owner_id)}"


@dataclass
class ImportSummary:
    """Counts of wallets. In a dry run, `credited` are those that a real run would credit."""

    credited: int = 0
    already_imported: int = 0
    zero: int = 0
    # Those among the credited that held money before, to which the opening balance is added.
    already_funded: int = 0
    credited_micros: Counter[str] = field(default_factory=Counter)


def import_balances(
    context: Context, file: CsvFile, dry_run: bool, progress: Progress
) -> ImportSummary:
    config = context.ledger.tenants.fresh_config(context.caller.tenant_id)
    summary = ImportSummary()
    with open_spool() as spool:
        count = spool.add("add_read_opening", _checked_rows(file, config, progress))
        progress.begin("Checking", count)
        openings = _without_repeats(file, map(_Opening._make, spool.read("read_openings")))
        while chunk := list(islice(openings, _LOOKUP_WALLETS)):
            spool.add("add_due_opening", _still_due(context, file, chunk, summary))
            progress.reach(summary.credited + summary.already_imported + summary.zero)
        if not dry_run:
            _credit(context, spool, summary, progress)
    return summary


def is_opening_balance(line: Line) -> bool:
    return (
        line.detail.source == _SOURCE
        and line.kind is Kind.TOP_UP
        and line.reference_id == _top_up_id(line.owner_id, line.currency)
    )


def _top_up_id(owner_id: str, currency: str) -> str:
    """From the wallet alone, so that no file, in any order, can credit it a second time."""
    return "import:" + ids.digest(f"{owner_id}\n{currency}")


def _checked_rows(file: CsvFile, config: Config, progress: Progress) -> Iterator[_Opening]:
    sums: Counter[str] = Counter()
    for line, (owner_id,), code, micros in file.rows(["owner_id"], exact=True, progress=progress):
        try:
            check_id("owner_id", owner_id)
        except Refusal as refusal:
            raise file.error(line, str(refusal)) from None
        if fault := _fault_in_money(config, code, micros):
            raise file.error(line, fault)
        if micros and micros == sums[code] and _TOTAL.search(owner_id):
            cause = f"{quoted(owner_id)} is the total of the rows above it, not a wallet; remove it"
            raise file.error(line, cause)
        sums[code] += micros
        yield _Opening(owner_id, code, micros, line)


def _fault_in_money(config: Config, code: str, micros: int) -> str | None:
    currency = config.currencies.get(code)
    if currency is None:
        known = ", ".join(config.currencies) or "none yet"
        return f"{config.name} has no currency {quoted(code)} (it has {known}); create it first"
    if micros < 0:
        rule = "is negative, and a wallet cannot open in debt"
    elif micros > MAX_AMOUNT_MICROS:
        rule = f"is more than the {in_units(MAX_AMOUNT_MICROS)} that one top-up can credit"
    elif micros % currency.step_micros:
        rule = f"is not a multiple of {in_units(currency.step_micros)}, the step of {code}"
    else:
        return None
    return f"the amount {in_units(micros)} {rule}"


def _without_repeats(file: CsvFile, by_wallet: Iterable[_Opening]) -> Iterator[_Opening]:
    last = None
    for opening in by_wallet:
        if last and last[:2] == opening[:2]:
            cause = f"{opening.wallet} is also on line {last.line}; give each wallet one row"
            raise file.error(opening.line, cause)
        yield (last := opening)


def _still_due(
    context: Context, file: CsvFile, chunk: list[_Opening], summary: ImportSummary
) -> Iterator[tuple[str, str, int]]:
    tenant_id = context.caller.tenant_id
    owner_ids, currencies, _, _ = zip(*chunk, strict=True)
    keys = [ids.tenant_key(tenant_id, Kind.TOP_UP, _top_up_id(*opening[:2])) for opening in chunk]
    with context.read() as tx:
        found = tx.documents(
            _SQL["known_wallets"],
            tuple[int, int, int | None],
            owner_id=owner_ids,
            currency=currencies,
            key=keys,
        )
    known = {place: (holds, imported) for place, holds, imported in found}
    for place, opening in enumerate(chunk):
        holds, imported = known.get(place, (0, None))
        if imported == opening.micros:
            summary.already_imported += 1
        elif imported:
            raise file.error(
                opening.line,
                f"{opening.wallet} was imported with {in_units(imported)}, not "
                f"{in_units(opening.micros)}; correct a balance with a top-up or a transfer",
            )
        elif not opening.micros:
            summary.zero += 1
        elif holds + opening.micros > MAX_BALANCE_MICROS:
            limit = in_units(MAX_BALANCE_MICROS)
            raise file.error(opening.line, f"{opening.wallet} would hold more than {limit}")
        else:
            summary.credited += 1
            summary.already_funded += holds != 0
            summary.credited_micros[opening.currency] += opening.micros
            yield opening[:3]


def _batches(context: Context, spool: Spool) -> Iterator[list[TopUp]]:
    """An owner's wallets share a batch, since two commits that both add the owner would race."""
    batch: list[TopUp] = []
    for owner_id, currency, micros in spool.read("due_openings"):
        if len(batch) >= MAX_BATCH_ITEMS and batch[-1].line.owner_id != owner_id:
            yield batch
            batch = []
        top_up_id = _top_up_id(owner_id, currency)
        batch.append(TopUp(context.caller, top_up_id, owner_id, currency, micros, _SOURCE))
    if batch:
        yield batch


def _credit(context: Context, spool: Spool, summary: ImportSummary, progress: Progress) -> None:
    def commit(batch: list[TopUp]) -> tuple[int, list[Line]]:
        """Gives the batch's size, and what another import credited since the check."""
        replayed = []
        for top_up, outcome in zip(batch, context.run_all(batch), strict=True):
            if isinstance(outcome, Refusal):
                raise LedgerError(f"{quoted(top_up.line.owner_id)} was refused: {outcome}")
            if outcome.replayed:
                replayed.append(top_up.line)
        return len(batch), replayed

    def commits(threads: ThreadPoolExecutor) -> Iterator[Future[tuple[int, list[Line]]]]:
        in_flight: deque[Future[tuple[int, list[Line]]]] = deque()
        for batch in _batches(context, spool):
            in_flight.append(threads.submit(commit, batch))
            if len(in_flight) > _BATCHES_IN_FLIGHT:
                yield in_flight.popleft()
        yield from in_flight

    done, total = 0, summary.credited
    progress.begin("Crediting", total)
    with ThreadPoolExecutor(_BATCHES_IN_FLIGHT) as threads:
        for future in commits(threads):
            try:
                size, replayed = future.result()
            except LedgerError as error:
                raise LedgerError(
                    f"the import stopped after {done:,} of {total:,} wallets: {error}; "
                    "run it again to resume"
                ) from error
            for line in replayed:
                summary.credited -= 1
                summary.already_imported += 1
                summary.credited_micros[line.currency] -= line.amount_micros
            done += size
            progress.reach(done)
