"""Commands for what money is made of: lots, their value, chargebacks and the spending order."""

from collections.abc import Iterator
from functools import partial

import click

from fleetledger_server.cli import arguments
from fleetledger_server.cli.listing import check_owner, currency_codes, new_owner_option, paged
from fleetledger_server.cli.options import with_tenant
from fleetledger_server.cli.output import (
    Record,
    json_option,
    moment,
    print_record,
    print_table,
    units,
)
from ledger_core.jobs import follow_ups
from ledger_core.ledger import Context
from ledger_core.limits import MAX_LISTED_MOVES, WHOLE_BASIS_POINTS
from ledger_core.model.lines import NO_DETAIL, Kind, Line, LotMove
from ledger_core.model.lots import Lot, tier_and_platform
from ledger_core.reports import books
from ledger_core.reports import lots as reports
from ledger_core.rules.chargebacks import Chargeback, ReverseChargeback
from ledger_core.rules.operation import Confirmation

_note_option = click.option("--note", default="", help="Why, for the owner's statement.")


@click.command()
@click.argument("owner")
@click.argument("currency")
@new_owner_option
@json_option
@with_tenant
def lots(context: Context, owner: str, currency: str, new_owner: bool, as_json: bool) -> None:
    """List what a wallet is made of, in spending order.

    \b
    Example:
      fleetledger lots ada GEM
    """
    check_owner(context, owner, new_owner)
    found = paged(partial(reports.lots, context, owner, currency))
    print_table(map(lot_record, found), as_json, empty="The wallet has no money.")


@click.command(epilog=arguments.TIME_HELP)
@click.argument("currency", required=False)
@click.option("--at", type=arguments.time, help="Count what happened before this. Default: now.")
@arguments.time_zone_option
@json_option
@with_tenant
def outstanding(context: Context, currency: str | None, at: int | None, as_json: bool) -> None:
    """Show unspent paid money, and what it cost.

    It is what owners have or hold, by source and real currency.

    \b
    Example:
      fleetledger outstanding GEM --at 2026-04-01 --time-zone Asia/Tokyo
    """
    if at is not None and at > books.now(context):
        raise click.UsageError("--at must not be in the future.")
    records = [
        {"currency": code, "source": source, "paid": units(paid)}
        | {"value": units(value), "price_currency": price_currency}
        for code in currency_codes(context, currency)
        for source, price_currency, paid, value in reports.outstanding(context, code, at)
    ]
    print_table(records, as_json, empty="No paid money is outstanding.")


@click.command()
@click.argument("top_up_id")
@click.option("--id", "chargeback_id", required=True, help="Names it, such as the store's notice.")
@click.option(
    "--amount", type=arguments.amount, help="In units. Default: all that is left of the top-up."
)
@_note_option
@json_option
@with_tenant
def chargeback(
    context: Context,
    top_up_id: str,
    chargeback_id: str,
    amount: int | None,
    note: str,
    as_json: bool,
) -> None:
    """Take a top-up back, or part of it.

    The wallet goes below zero if the money was spent. Running it again with the same --id is a
    replay, which moves nothing.

    \b
    Example:
      fleetledger chargeback steam-8841 --id refund-2 --amount 500
    """
    operation = Chargeback(context.caller, top_up_id, note, chargeback_id, amount)
    _print_outcome(follow_ups.run(context, operation), operation, as_json)


@click.command("reverse-chargeback")
@click.argument("top_up_id")
@click.option(
    "--id", "chargeback_id", required=True, help="The chargeback's, or '' if it had none."
)
@_note_option
@json_option
@with_tenant
def reverse_chargeback(
    context: Context, top_up_id: str, chargeback_id: str, note: str, as_json: bool
) -> None:
    """Undo a chargeback, after a won dispute.

    Running it again is a replay, which moves nothing.

    \b
    Example:
      fleetledger reverse-chargeback steam-8841 --id refund-2
    """
    operation = ReverseChargeback(context.caller, top_up_id, note, chargeback_id)
    _print_outcome(follow_ups.reverse_chargeback(context, operation), operation, as_json)


@click.command("currency")
@click.argument("code")
@click.option("--create", is_flag=True, help="Make the currency if the tenant does not have it.")
@click.option(
    "--paid-first/--free-first",
    default=None,
    help="Which is spent first, after money that expires. A new currency's default: free.",
)
@click.option("--step", type=arguments.amount, help="The least that a wallet moves, in units.")
@click.option("--fee", type=click.IntRange(0, WHOLE_BASIS_POINTS), help="In basis points.")
@json_option
@with_tenant
def currency_(
    context: Context,
    code: str,
    create: bool,
    paid_first: bool | None,
    step: int | None,
    fee: int | None,
    as_json: bool,
) -> None:
    """Show a currency, or change it.

    \b
    Example:
      fleetledger currency GEM --paid-first
    """
    tenants, caller = context.ledger.tenants, context.caller
    given = {"paid_first": paid_first, "step_micros": step, "fee_basis_points": fee}
    changes = {name: value for name, value in given.items() if value is not None}
    found = None if create else tenants.fresh_config(caller.tenant_id).currency(code)
    if changes or found is None:
        found = tenants.put_currency(caller.tenant_id, code, caller, **changes)
    record = {
        "code": found.code,
        "step": units(found.step_micros),
        "fee_basis_points": found.fee_basis_points,
        "spent_first": "paid" if found.paid_first else "free",
    }
    print_record(record, as_json)


def lot_fields(context: Context, lines: list[Line]) -> Iterator[Record]:
    """What a statement says of each line's lots, top-up terms and chargeback."""
    origins = reports.origins(context, lines)

    def listed(moves: list[LotMove] | None) -> list[Record]:
        return [
            {
                "top_up_id": origins.get(move.line_id, reports.Origin()).top_up_id,
                "paid": move.is_paid,
                "amount": units(move.micros),
                "held": units(move.held_micros),
                "value": units(move.value_micros),
            }
            for move in (moves or [])[:MAX_LISTED_MOVES]
        ]

    for line in lines:
        terms = line.detail if line.kind is Kind.TOP_UP else NO_DETAIL
        yield {
            "chargeback_id": line.detail.chargeback_id or "",
            "price": units(terms.price_micros) if terms.price_micros else None,
            "price_currency": terms.price_currency,
            "bonus": units(terms.bonus_micros),
            "expire_time": moment(terms.end_time or None),
            "platform": terms.platform,
            "lots": listed(line.detail.lots),
            "repaid": listed(line.detail.repaid),
        }


def lot_record(lot: Lot) -> Record:
    return {
        "top_up_id": lot.top_up_id,
        "kind": "paid" if lot.is_paid else "free" if lot.line_id else "plain",
        "amount": units(lot.amount_micros),
        "value": units(lot.value_micros) if lot.is_paid else None,
        "price_currency": lot.price_currency,
        "expire_time": moment(lot.expire_time or None),
        "platform": tier_and_platform(lot.queue)[1],
    }


def _print_outcome(
    outcome: Confirmation, operation: Chargeback | ReverseChargeback, as_json: bool
) -> None:
    owner_id, currency = operation.wallet
    record = {
        "replayed": outcome.replayed,
        "owner_id": owner_id,
        "currency": currency,
        "amount": units(outcome.refunded_micros),
        "available": units(outcome.available_micros),
        "transaction_id": str(outcome.transaction_id),
    }
    print_record(record, as_json)
