"""`fleetledger undo`."""

from collections.abc import Callable
from functools import partial

import click

from fleetledger_server.cli import arguments, output
from fleetledger_server.cli.options import with_tenant
from fleetledger_server.cli.output import Record, moment, say, units
from ledger_core.jobs.batches import cut
from ledger_core.ledger import Context
from ledger_core.limits import END_OF_TIME, MAX_BATCH_ITEMS
from ledger_core.model import ids
from ledger_core.model.lines import Kind
from ledger_core.reports.balances import balances
from ledger_core.undo import steps
from ledger_core.undo.parts import Part
from ledger_core.undo.selection import select


def _end_time(text: str) -> int:
    return END_OF_TIME if text == "now" else arguments.time(text)


@click.command(epilog=arguments.TIME_HELP)
@click.option("--token", metavar="ID", help="The token's number, from `fleetledger token list`.")
@click.option("--scope", help="In place of --token: all that any token did in this scope.")
@click.option("--from", "start", required=True, type=arguments.time, metavar="TIME")
@click.option(
    "--to", "end", required=True, type=_end_time, metavar="TIME", help="Exclusive. May be `now`."
)
@click.option("--note", required=True, help="Why, for statements and the log of actions.")
@click.option("--dry-run", is_flag=True, help="Only show what it would do.")
@click.option("--yes", is_flag=True, help="Do not ask.")
@arguments.time_zone_option
@output.json_option
@with_tenant
def undo(
    context: Context,
    token: str | None,
    scope: str | None,
    start: int,
    end: int,
    note: str,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Undo what a token or a scope did in a period.

    It shows what it would do, and asks. Then it refunds the sales, releases the holds, takes back
    the items and reverses the transfers, even where the money was spent. After an interruption,
    run it again: nothing is done twice.

    \b
    Example:
      fleetledger undo --token 812 --from 2026-01-31T18:30 --to now --note "leaked token"
    """
    if (token is None) == (scope is None):
        raise click.UsageError("Give either --token or --scope.")
    if as_json and not (dry_run or yes):
        raise click.UsageError("--json needs --dry-run or --yes.")
    arguments.check_order(start, end)
    steps.check_reason(note)
    asked = select(None if token is None else ids.parse(token), scope or "", start, end)
    whole = _add_up("Reading", None, partial(steps.preview, context, asked))
    if dry_run or not as_json:
        _show(whole, as_json, {"wallets_left_below_zero": _overdrawn_count(context, whole)})
    if whole.counts and not dry_run:
        if not yes:
            click.confirm("Undo this?", abort=True, err=True)
        # With the preview's end, so that it covers no line that was not shown.
        shown = select(asked.token_id, asked.scope, start, whole.end_time)
        whole = _add_up("Undoing", whole.line_count, partial(steps.undo, context, shown, note))
    if as_json and not dry_run:
        _show(whole, as_json, {})
    elif not dry_run:
        done = ", ".join(f"{name}: {count:,}" for name, count in _counts(whole).items())
        say(f"Done. {done.capitalize()}." if whole.counts else "There was nothing to undo.")
    for line_id, message in whole.failures.items():
        say(f"Line {line_id} is left alone: {message}", err=True)
    if whole.failures:
        raise click.ClickException("some lines cannot be undone; run `fleetledger verify`")


def _add_up(stage: str, line_count: int | None, step: Callable[[str], Part]) -> Part:
    whole = Part()
    with output.progress(stage, line_count) as advance:
        for part in steps.parts(step):
            whole.add(part)
            advance(part.line_count)
    return whole


def _overdrawn_count(context: Context, plan: Part) -> int:
    count = 0
    for currency in plan.currencies:
        losers = [
            o for (o, code), micros in plan.wallets.items() if code == currency and micros < 0
        ]
        for run in cut(losers, lambda _: 1, MAX_BATCH_ITEMS):
            for owner_id, figures in zip(run, balances(context, run, currency), strict=True):
                count += figures.balance.available + plan.wallets[owner_id, currency] < 0
    return count


def _counts(part: Part) -> dict[str, int]:
    return {
        "refunds": part.counts[Kind.REFUND],
        "releases": part.counts[Kind.RELEASE],
        "reversals": part.counts[Kind.TRANSFER_REVERSAL],
    }


def _show(part: Part, as_json: bool, more: Record) -> None:
    def amounts(kind: Kind) -> Record:
        return {c: units(micros) for c in part.currencies if (micros := part.returned[c, kind])}

    record = {
        "to": moment(part.end_time),
        "lines": part.line_count,
        **_counts(part),
        "refunded": amounts(Kind.REFUND),
        "released": amounts(Kind.RELEASE),
        "reversed": amounts(Kind.TRANSFER_REVERSAL),
        "items_taken_back": part.item_count,
        "wallets": sum(map(bool, part.wallets.values())),
        **more,
        "undone_before": part.done_count,
        "lines_that_stay": part.kept_count,
        "damaged_lines": len(part.failures),
    }
    output.print_record(record, as_json)
