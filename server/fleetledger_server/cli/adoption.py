"""`fleetledger import`, `co-write` and `reconcile`: moving in beside an existing wallet."""

import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import wraps
from typing import Any, BinaryIO, TextIO

import click

from fleetledger_server.cli import arguments, output
from fleetledger_server.cli.options import Command, setting, with_tenant
from ledger_core.importing.amounts import DecimalMark
from ledger_core.importing.crediting import decode_lots
from ledger_core.importing.csv_file import CsvFile
from ledger_core.importing.lot_cells import Portion
from ledger_core.importing.old_ledger import OldQuery
from ledger_core.importing.opening_balances import import_balances
from ledger_core.importing.progress import Progress
from ledger_core.importing.reconciliation import Discrepancy, Finding, reconcile, reconcile_balances
from ledger_core.ledger import Context


class _Bars(Progress, ExitStack):
    """One bar at a time, for the stage that is running."""

    def begin(self, stage: str, total: int | None) -> None:
        self.close()
        self._advance = self.enter_context(output.progress(stage, total))
        self._done = 0

    def reach(self, done: int) -> None:
        self._advance(done - self._done)
        self._done = done


def _with_csv_file(command: Command) -> Command:
    """Adds the options for reading FILE, and passes it on as a CsvFile, if it was given."""

    @click.option(
        "--decimal",
        type=click.Choice(DecimalMark, case_sensitive=False),
        help="The file's decimal mark, for when amounts such as 1,000 leave it open.",
    )
    @click.option(
        "--encoding",
        metavar="NAME",
        default="utf-8-sig",
        help="The file's encoding. Default: UTF-8.",
    )
    @click.option(
        "--accept-line",
        metavar="N",
        type=click.IntRange(1),
        multiple=True,
        help="Take this line as it is, though it looks wrong. Can be repeated.",
    )
    @click.option(
        "--accept-columns",
        is_flag=True,
        help="Take 1,250 as an amount of 1 and the next column's 250.",
    )
    @wraps(command)
    def run(
        file: BinaryIO | None,
        decimal: DecimalMark | None,
        encoding: str,
        accept_line: tuple[int, ...],
        accept_columns: bool,
        **rest: Any,
    ) -> None:
        if file is None:
            command(file=None, **rest)
            return
        with _seekable_text(file, encoding) as text:
            command(
                file=CsvFile(text, file.name, decimal, set(accept_line), accept_columns), **rest
            )

    return run


@contextmanager
def _seekable_text(file: BinaryIO, encoding: str) -> Iterator[TextIO]:
    with ExitStack() as stack:
        # The file is read twice, which a pipe does not allow.
        if not file.seekable():
            copy = stack.enter_context(tempfile.TemporaryFile())
            shutil.copyfileobj(file, copy)
            file = copy
        try:
            text = io.TextIOWrapper(file, encoding, newline="")
        except LookupError:
            message = f"{encoding!r} is not an encoding such as cp1252 or utf-16"
            raise click.BadParameter(message, param_hint="--encoding") from None
        yield text


@click.command("import", epilog=arguments.TIME_HELP)
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Check, count and show some rows, but write nothing.")
@click.option("--add-to-funded", is_flag=True, help="Add to wallets that already have money.")
@arguments.time_zone_option
@_with_csv_file
@output.json_option
@with_tenant
def import_(
    context: Context,
    file: CsvFile,
    dry_run: bool,
    add_to_funded: bool,
    as_json: bool,
) -> None:
    """Load opening balances from a CSV file.

    FILE has the columns owner_id, currency and amount, in units. All of it is checked before
    anything is written. Running it again, or after a failure, credits no wallet twice.

    The optional columns price, price_currency, bonus, expire_time and platform make a row's money
    a lot, as they do a top-up's. A wallet may then have a row for each of its lots.
    """
    with _Bars() as bars:
        summary = import_balances(context, file, dry_run, bars, add_to_funded, _read_time)
    totals = sorted(summary.credited_micros.items())
    record: dict[str, object] = {
        "to_credit" if dry_run else "credited": summary.credited,
        "total": {code: output.units(micros) for code, micros in totals},
        "already_imported": summary.already_imported,
        "zero_balances": summary.zero,
        "already_funded": summary.already_funded,
    }
    has_lots = any(row.lots for row in summary.sample)
    sample = [
        {
            "line": row.line,
            "owner_id": row.owner_id,
            "currency": row.currency,
            "amount": output.units(row.micros),
        }
        | (_lot_record(row.lots) if has_lots else {})
        for row in summary.sample
    ]
    if dry_run and as_json:
        record["sample"] = sample
    elif dry_run:
        output.print_table(sample, empty="The file has no rows.")
        output.say("")
    output.print_record(record, as_json)
    if dry_run:
        output.say("This was a dry run: nothing was written.", err=True)


def _read_time(text: str) -> int:
    try:
        return arguments.time(text)
    except click.BadParameter as error:
        raise ValueError(f"expire_time: {error.message}") from None


def _lot_record(lots: str) -> dict[str, object]:
    (lot,) = decode_lots(lots) or [Portion(0)]
    return {
        "price": lot.price and output.units(lot.price.amount_micros),
        "price_currency": lot.price and lot.price.currency,
        "bonus": output.units(lot.bonus_micros),
        "expire_time": output.moment(lot.expire_time) if lot.expire_time else None,
        "platform": lot.platform,
    }


@click.command("co-write")
@click.argument("state", type=click.Choice(["on", "off"]), required=False)
@output.json_option
@with_tenant
def co_write(context: Context, state: str | None, as_json: bool) -> None:
    """Turn co-write on or off, or show which it is.

    While it is on, the library posts to the journal inside your own database transactions.
    """
    tenants, tenant_id = context.ledger.tenants, context.caller.tenant_id
    if state:
        tenants.update_settings(tenant_id, co_write=state == "on")
    config = tenants.fresh_config(tenant_id)
    if as_json:
        output.print_json({"tenant": config.name, "co_write": config.settings.co_write})
    else:
        output.say(f"Co-write is {'on' if config.settings.co_write else 'off'} for {config.name}.")


@click.command("reconcile", epilog=arguments.TIME_HELP)
@click.argument("file", type=click.File("rb"), required=False)
@click.option("--balances", is_flag=True, help="Compare what wallets have now, not movements.")
@click.option("--query", metavar="SQL", help="A SELECT to read the old ledger with, not a file.")
@setting("--old-database-url", metavar="URL", help="Where to run it. Default: the ledger's.")
@click.option("--since", type=arguments.time, help="Leave out the journal before this time.")
@click.option(
    "--until", type=arguments.time, help="Call nothing extra that the journal got from then on."
)
@arguments.time_zone_option
@_with_csv_file
@output.json_option
@with_tenant
def reconcile_(
    context: Context,
    file: CsvFile | None,
    balances: bool,
    query: str | None,
    old_database_url: str | None,
    since: int | None,
    until: int | None,
    as_json: bool,
) -> None:
    """Compare an old ledger with the journal, movement by movement.

    FILE or --query gives the columns reference_id, owner_id, currency and amount: in units, and
    negative for a debit. Lists what is missing, extra or different, and exits 1 if anything is.

    With --balances there is one row for each wallet, and no reference_id.
    """
    if (file is None) == (query is None):
        raise click.UsageError("give either a CSV file or --query")
    if since is not None and until is not None and until <= since:
        raise click.UsageError("--until must be later than --since")
    if balances and (since is not None or until is not None):
        raise click.UsageError("--balances compares the present, so it takes no --since or --until")
    found: Counter[Finding] = Counter()
    with ExitStack() as stack:
        old = file or OldQuery(query or "", old_database_url)
        with _Bars() as bars:
            compared = stack.enter_context(
                reconcile_balances(context, old, bars)
                if balances
                else reconcile(context, old, bars, since or 0, until)
            )
        place = "old_line" if file else "old_row"
        records = _records(compared.discrepancies, found, place, balances)
        output.print_table(records, as_json, empty="The two ledgers agree.")
    zeros = f" ({compared.zero_count:,} more are zero)" if compared.zero_count else ""
    noun = "balances" if balances else "movements"
    output.say(
        f"Compared {compared.old_count:,} old {noun}{zeros} with {compared.journal_count:,} "
        f"in the journal: {', '.join(f'{found[each]:,} {each}' for each in Finding)}.",
        err=True,
    )
    if found:
        raise click.exceptions.Exit(1)


def _records(
    discrepancies: Iterable[Discrepancy], found: Counter[Finding], place: str, of_balances: bool
) -> Iterator[output.Record]:
    for each in discrepancies:
        found[each.finding] += 1
        record = {
            "finding": each.finding.value,
            "reference_id": each.reference_id,
            "owner_id": each.owner_id,
            "currency": each.currency,
            "old_amount": each.old_micros and output.units(each.old_micros),
            "journal_amount": each.journal_micros and output.units(each.journal_micros),
            place: each.old_place,
            "journal_line_id": each.line_id and str(each.line_id),
        }
        if of_balances:
            del record["reference_id"], record["journal_line_id"]
        yield record
