"""Finance's commands: the books, the backlogs, sellers' earnings and a period's report."""

from collections.abc import Iterable, Iterator
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path

import click

from fleetledger_server import report_file
from fleetledger_server.cli import arguments
from fleetledger_server.cli.arguments import TIME_HELP, microseconds
from fleetledger_server.cli.listing import (
    balance_record,
    check_owner,
    currency_codes,
    limit_option,
    new_owner_option,
    paged,
    text_id,
)
from fleetledger_server.cli.options import with_tenant
from fleetledger_server.cli.output import (
    Record,
    json_option,
    moment,
    print_json,
    print_table,
    progress,
    say,
    units,
)
from fleetledger_server.cli.spreadsheet import destination
from ledger_core.ledger import Context
from ledger_core.limits import SECOND
from ledger_core.reports import balances, books, period
from ledger_core.reports.capacity import capacity as read_capacity
from ledger_core.reports.earnings import EarningsLine
from ledger_core.reports.earnings import earnings as read_earnings
from ledger_core.reports.payouts import PayoutRecord
from ledger_core.reports.payouts import external as external_payouts


@click.command("trial-balance", epilog=TIME_HELP)
@click.argument("currency", required=False)
@click.option(
    "--at", type=arguments.time, help="Count what was posted before this time. Default: now."
)
@arguments.time_zone_option
@json_option
@with_tenant
def trial_balance(context: Context, currency: str | None, at: int | None, as_json: bool) -> None:
    """Show the posted totals by kind of account.

    They add up to zero. Below them is what sessions had recorded against wallets and not yet
    posted.

    \b
    Example:
      fleetledger trial-balance GEM --at 2026-02-01
    """
    if at is not None and at > books.now(context):
        raise click.UsageError("--at must not be in the future.")
    records = []
    for code in currency_codes(context, currency):
        totals, unsettled = books.trial_balance(context, code, at)
        figures = [*totals.items(), ("total", sum(totals.values())), ("unsettled", unsettled)]
        records += [{"currency": code, "account": a, "amount": units(m)} for a, m in figures]
    print_table(records, as_json, empty="The tenant has no currencies.")


@click.command()
@json_option
@with_tenant
def capacity(context: Context, as_json: bool) -> None:
    """Show what is waiting to be drained or settled.

    \b
    Example:
      fleetledger capacity --json
    """
    found, accrual_count = read_capacity(context)
    backlogs = {
        "accruals": _backlog(accrual_count, found.accrual_age, found.accrual_micros),
        "sessions": _backlog(found.session_count, found.session_age, found.session_micros),
    }
    if as_json:
        print_json({**backlogs, "advisories": found.advisories()})
        return
    print_table({"backlog": name, **backlog} for name, backlog in backlogs.items())
    for advisory in found.advisories():
        say(advisory)


@click.command()
@click.argument("seller")
@click.argument("currency")
@new_owner_option
@limit_option
@json_option
@with_tenant
def earnings(
    context: Context, seller: str, currency: str, new_owner: bool, limit: int, as_json: bool
) -> None:
    """List a seller's shares, refunds and payouts.

    Parked shares come first, then the rest, newest first. A recorded sale is listed once its
    session has settled.

    \b
    Example:
      fleetledger earnings hatter GEM
    """
    check_owner(context, seller, new_owner)
    found = paged(partial(read_earnings, context, seller, currency), limit)
    columns = ("time", "kind", "amount", "buyer_id", "order_id", "sku", "payout_id")
    print_table(map(earnings_record, found), as_json, columns, empty="No earnings.")


@click.command()
@click.argument("currency")
@click.option(
    "--minimum", type=arguments.amount, help="Leave out those who could be paid less, in units."
)
@json_option
@with_tenant
def payable(context: Context, currency: str, minimum: int | None, as_json: bool) -> None:
    """List the sellers who could be paid out now.

    \b
    Example:
      fleetledger payable GEM --minimum 100
    """
    found = paged(partial(balances.payable, context, currency, minimum or 0))
    columns = ("owner_id", "payable", "earned", "debt", "frozen")
    print_table(map(balance_record, found), as_json, columns, empty="Nobody is payable.")


@click.command(epilog=TIME_HELP)
@click.argument("currency")
@click.option("--from", "start", type=arguments.time, help="Only payouts at or after this time.")
@click.option("--to", "end", type=arguments.time, help="Only payouts before this time.")
@arguments.time_zone_option
@json_option
@with_tenant
def payouts(
    context: Context, currency: str, start: int | None, end: int | None, as_json: bool
) -> None:
    """List external payouts, oldest first.

    Each is paid, or has since been reversed. A payout to the wallet is in the owner's statement.

    \b
    Example:
      fleetledger payouts GEM --from 2026-02-01
    """
    arguments.check_order(start, end)
    found = paged(partial(external_payouts, context, currency, start, end))
    columns = ("time", "payout_id", "owner_id", "amount", "state")
    print_table(map(_payout_record, found), as_json, columns, empty="No payouts.")


@click.command(epilog=TIME_HELP)
@click.argument("currency", required=False)
@click.option("--month", type=click.DateTime(["%Y-%m"]), metavar="YYYY-MM", help="A whole month.")
@click.option("--from", "start", type=arguments.time, help="The start, in place of --month.")
@click.option("--to", "end", type=arguments.time, help="The end, which is left out. Default: now.")
@arguments.time_zone_option
@click.option(
    "--output",
    "-o",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. Default: standard output.",
)
@with_tenant
def report(
    context: Context,
    currency: str | None,
    month: datetime | None,
    start: int | None,
    end: int | None,
    output: Path | None,
) -> None:
    """Write a period's books as CSV.

    It has the liability at both ends, top-ups, sales, fees, refunds, chargebacks and payouts, for
    one currency or all. It rolls the real value of paid money forward, and says what became of free
    money. It exits with 1 if they do not tie out to the trial balance and to `outstanding`.

    \b
    Example:
      fleetledger report --month 2026-01 --time-zone Europe/Berlin --output january.csv
    """
    start, end = _period(month, start, end, books.now(context))
    rows = period.report(context, currency_codes(context, currency), start, end)
    interval = report_file.interval(start, end, arguments.zone())
    with destination(output) as file:
        untied = report_file.write(file, interval, _counted(rows) if output else rows)
    if untied:
        raise click.ClickException(
            f"the report does not tie out to the trial balance ({', '.join(untied)}); "
            "do not use it, and run `fleetledger verify`"
        )
    if output:
        say(f"Wrote {output}, which ties out to the trial balance.")


def _period(
    month: datetime | None, start: int | None, end: int | None, now: int
) -> tuple[int, int]:
    if month is not None and start is None and end is None:
        start = microseconds(month)
        if not 0 <= start <= now:
            raise click.UsageError("--month must be from 1970-01 to last month.")
        end = microseconds((month + timedelta(days=31)).replace(day=1))
    elif month is not None or start is None:
        raise click.UsageError("Give either --month, or --from and perhaps --to.")
    end = now if end is None else end
    if end > now:
        raise click.UsageError("The period has not ended; --from alone reports up to now.")
    if start >= end:
        raise click.UsageError("--from must be before the end of the period.")
    return start, end


def _counted(rows: Iterable[tuple[str, period.Row]]) -> Iterator[tuple[str, period.Row]]:
    with progress("Rows written") as advance:
        for row in rows:
            yield row
            advance()


def _backlog(count: int, age: int, micros: dict[str, int]) -> Record:
    amounts = {code: units(amount) for code, amount in sorted(micros.items()) if amount}
    return {"count": count, "oldest_age_seconds": age // SECOND, "amounts": amounts}


def earnings_record(item: EarningsLine) -> Record:
    line = item.line
    return {
        "time": moment(item.time),
        "kind": item.kind.name.lower(),
        "amount": units(item.amount_micros),
        "buyer_id": line.owner_id if line else "",
        "order_id": line.reference_id if line else "",
        "renewal": line.detail.renewal if line else 0,
        "sku": line.sku if line else "",
        "payout_id": item.payout_id,
        "transaction_id": text_id(item.transaction_id),
        "session_id": text_id(item.session_id),
    }


def _payout_record(payout: PayoutRecord) -> Record:
    return {
        "time": moment(payout.time),
        "payout_id": payout.payout_id,
        "owner_id": payout.owner_id,
        "currency": payout.currency,
        "amount": units(payout.amount_micros),
        "state": "reversed" if payout.is_reversed else "paid",
        "transaction_id": text_id(payout.transaction_id),
    }
