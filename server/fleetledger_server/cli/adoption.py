"""`fleetledger import`, `co-write` and `reconcile`: moving in beside an existing wallet."""

import io
import shutil
import tempfile
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from typing import BinaryIO

import click

from fleetledger_server.cli import arguments, output
from fleetledger_server.cli.options import Command, setting, with_tenant
from ledger_core.importing.amounts import DecimalMark
from ledger_core.importing.csv_file import CsvFile
from ledger_core.importing.old_ledger import OldQuery
from ledger_core.importing.opening_balances import import_balances
from ledger_core.importing.progress import Progress
from ledger_core.importing.reconciliation import Discrepancy, Finding, reconcile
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


def _csv_options(command: Command) -> Command:
    decimal = click.option(
        "--decimal",
        type=click.Choice(DecimalMark, case_sensitive=False),
        help="The file's decimal mark, for when amounts such as 1,000 leave it open.",
    )
    encoding = click.option(
        "--encoding", metavar="NAME", default="utf-8-sig", help="The file's. Default: UTF-8."
    )
    return decimal(encoding(command))


@contextmanager
def _csv_file(file: BinaryIO, encoding: str, decimal: DecimalMark | None) -> Iterator[CsvFile]:
    name = file.name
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
        yield CsvFile(text, name, decimal)


@click.command("import")
@click.argument("file", type=click.File("rb"))
@click.option("--dry-run", is_flag=True, help="Check the file and count, but write nothing.")
@_csv_options
@output.json_option
@with_tenant
def import_(
    context: Context,
    file: BinaryIO,
    dry_run: bool,
    decimal: DecimalMark | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Load opening balances from a CSV file.

    FILE has the columns owner_id, currency and amount, in units. All of it is checked before
    anything is written. Running it again, or after a failure, credits no wallet twice.
    """
    with _csv_file(file, encoding, decimal) as balances, _Bars() as bars:
        summary = import_balances(context, balances, dry_run, bars)
    totals = sorted(summary.credited_micros.items())
    record = {
        "to_credit" if dry_run else "credited": summary.credited,
        "total": {code: output.units(micros) for code, micros in totals},
        "already_imported": summary.already_imported,
        "zero_balances": summary.zero,
        "already_funded": summary.already_funded,
    }
    output.print_record(record, as_json)
    if dry_run:
        output.say("This was a dry run: nothing was written.", err=True)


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
@click.option("--query", metavar="SQL", help="A SELECT to read the old ledger with, not a file.")
@setting("--old-database-url", metavar="URL", help="Where to run it. Default: the ledger's.")
@click.option("--since", type=arguments.time, help="Leave out the journal before this time.")
@click.option(
    "--until", type=arguments.time, help="Call nothing extra that the journal got from then on."
)
@_csv_options
@output.json_option
@with_tenant
def reconcile_(
    context: Context,
    file: BinaryIO | None,
    query: str | None,
    old_database_url: str | None,
    since: int | None,
    until: int | None,
    decimal: DecimalMark | None,
    encoding: str,
    as_json: bool,
) -> None:
    """Compare an old ledger with the journal, movement by movement.

    FILE or --query gives the columns reference_id, owner_id, currency and amount: in units, and
    negative for a debit. Lists what is missing, extra or different, and exits 1 if anything is.
    """
    if (file is None) == (query is None):
        raise click.UsageError("give either a CSV file or --query")
    if since is not None and until is not None and until <= since:
        raise click.UsageError("--until must be later than --since")
    found: Counter[Finding] = Counter()
    with ExitStack() as stack:
        old: CsvFile | OldQuery = OldQuery(query or "", old_database_url)
        if file:
            old = stack.enter_context(_csv_file(file, encoding, decimal))
        with _Bars() as bars:
            compared = stack.enter_context(reconcile(context, old, bars, since or 0, until))
        records = _records(compared.discrepancies, found, "old_line" if file else "old_row")
        output.print_table(records, as_json, empty="The two ledgers agree.")
    zeros = f" ({compared.zero_count:,} more are zero)" if compared.zero_count else ""
    output.say(
        f"Compared {compared.old_count:,} old movements{zeros} with {compared.journal_count:,} "
        f"in the journal: {', '.join(f'{found[each]:,} {each}' for each in Finding)}.",
        err=True,
    )
    if found:
        raise click.exceptions.Exit(1)


def _records(
    discrepancies: Iterable[Discrepancy], found: Counter[Finding], place: str
) -> Iterator[output.Record]:
    for each in discrepancies:
        found[each.finding] += 1
        yield {
            "finding": each.finding.value,
            "reference_id": each.reference_id,
            "owner_id": each.owner_id,
            "currency": each.currency,
            "old_amount": each.old_micros and output.units(each.old_micros),
            "journal_amount": each.journal_micros and output.units(each.journal_micros),
            place: each.old_place,
            "journal_line_id": each.line_id and str(each.line_id),
        }
