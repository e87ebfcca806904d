"""Support's commands: look at one owner, order or token, and put things right."""

from collections.abc import Callable, Iterator
from functools import partial

import click

from fleetledger_server.cli import arguments
from fleetledger_server.cli.arguments import TIME_HELP
from fleetledger_server.cli.listing import (
    balance_record,
    check_owner,
    currency_codes,
    limit_option,
    new_owner_option,
    paged,
    text_id,
)
from fleetledger_server.cli.lots import lot_fields
from fleetledger_server.cli.options import with_tenant
from fleetledger_server.cli.output import (
    Record,
    json_option,
    moment,
    print_json,
    print_record,
    print_table,
    say,
    units,
)
from ledger_core.errors import Reason, Refusal
from ledger_core.jobs import follow_ups
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.lines import Kind
from ledger_core.reports import balances, lines, orders
from ledger_core.reports.line_orders import orders_of
from ledger_core.reports.paging import Page
from ledger_core.rules.access import SetFrozen
from ledger_core.rules.operation import Confirmation
from ledger_core.rules.orders import Order, OrderKey
from ledger_core.rules.refunds import Refund
from ledger_core.rules.top_ups import Price, TopUp

_renewal_option = click.option(
    "--renewal",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="Which renewal of a subscription. Default: the first charge.",
)


@click.command()
@click.argument("owner")
@click.argument("currency", required=False)
@new_owner_option
@json_option
@with_tenant
def balance(
    context: Context, owner: str, currency: str | None, new_owner: bool, as_json: bool
) -> None:
    """Show what an owner has, in one currency or in all.

    \b
    Example:
      fleetledger balance ada GEM
    """
    codes = currency_codes(context, currency)
    check_owner(context, owner, new_owner)
    found = [balances.balances(context, [owner], code)[0] for code in codes]
    print_table(map(balance_record, found), as_json, empty="The tenant has no currencies.")


@click.command(epilog=TIME_HELP)
@click.argument("owner")
@click.argument("currency")
@click.option("--from", "start", type=arguments.time, help="Only lines at or after this time.")
@click.option("--to", "end", type=arguments.time, help="Only lines before this time.")
@arguments.time_zone_option
@new_owner_option
@limit_option
@json_option
@with_tenant
def statement(
    context: Context,
    owner: str,
    currency: str,
    start: int | None,
    end: int | None,
    new_owner: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List every change to a wallet, newest first.

    \b
    Example:
      fleetledger statement ada GEM --from 2026-01-01
    """
    arguments.check_order(start, end)
    check_owner(context, owner, new_owner)
    found = line_records(
        context, partial(lines.statement, context, owner, currency, start, end), limit
    )
    columns = (
        "time",
        "kind",
        "amount",
        "reference_id",
        "refund_id",
        "sku",
        "scope",
        "source",
        "note",
    )
    print_table(found, as_json, columns, empty="No lines.")


@click.command()
@click.argument("token_id")
@limit_option
@json_option
@with_tenant
def activity(context: Context, token_id: str, limit: int, as_json: bool) -> None:
    """List what one game-server token did, newest first.

    TOKEN_ID is the token's id, not its secret. A revoked or expired token can be looked up too.

    \b
    Example:
      fleetledger activity 42 --limit 0
    """
    found = line_records(context, partial(lines.token_lines, context, ids.parse(token_id)), limit)
    columns = ("time", "kind", "owner_id", "amount", "currency", "reference_id", "sku")
    print_table(found, as_json, columns, empty="The token has moved nothing.")


@click.command()
@click.argument("buyer")
@click.argument("order_id")
@_renewal_option
@json_option
@with_tenant
def order(context: Context, buyer: str, order_id: str, renewal: int, as_json: bool) -> None:
    """Show an order: its state, who got what, and refunds.

    \b
    Example:
      fleetledger order ada match-7/hat
    """
    print_record(order_record(orders.receipt(context, OrderKey(buyer, order_id, renewal))), as_json)


def order_record(receipt: orders.Receipt) -> Record:
    stored, transaction_ids = receipt
    line = stored.line
    sellers = {seller: micros for seller, _, micros in receipt.parts}
    return {
        "order_id": line.reference_id,
        "buyer_id": line.owner_id,
        "renewal": line.detail.renewal or None,
        "state": stored.state.name.lower(),
        "time": moment(stored.row.time),
        "expire_time": moment(line.detail.end_time) if line.kind is Kind.HOLD else None,
        "sku": line.sku,
        "currency": line.currency,
        "amount": units(stored.amount_micros),
        "paid": units(stored.paid_micros),
        "refunded": units(stored.refunded_micros),
        "platform": units(stored.paid_micros - sum(sellers.values())),
        "sellers": {seller: units(micros) for seller, micros in sellers.items()},
        "scope": line.scope,
        "token_id": text_id(line.token_id),
        "session_id": text_id(stored.row.session_id),
        "transaction_ids": list(map(text_id, transaction_ids)),
        "metadata": line.detail.metadata or {},
    }


@click.command()
@click.argument("buyer")
@click.argument("order_id")
@click.option("--id", "refund_id", required=True, help="Names this refund, such as a ticket.")
@click.option(
    "--amount", type=arguments.amount, help="In units. Default: all that is left of the order."
)
@click.option("--note", default="", help="Why, for the buyer's statement.")
@_renewal_option
@json_option
@with_tenant
def refund(
    context: Context,
    buyer: str,
    order_id: str,
    refund_id: str,
    amount: int | None,
    note: str,
    renewal: int,
    as_json: bool,
) -> None:
    """Refund an order, or part of it.

    Running it again with the same --id is a replay, which moves nothing.

    \b
    Example:
      fleetledger refund ada match-7/hat --id backend:ticket-311 --amount 2.5
    """
    key = OrderKey(buyer, order_id, renewal)
    operation = Refund(context.caller, refund_id, key, amount, note)
    currency = orders.receipt(context, key).order.line.currency
    _check_step(context, currency, amount or 0)
    try:
        outcome = follow_ups.refund(context, operation)
    except Refusal as refusal:
        if refusal.reason is not Reason.AMOUNT_EXCEEDS_ORDER:
            raise
        stored = orders.receipt(context, key).order
        left = units(stored.paid_micros - stored.refunded_micros)
        raise click.ClickException(f"only {left} {currency} of the order is left") from None
    _confirm("refunded", outcome, buyer, outcome.refunded_micros, currency, as_json)


@click.command("top-up", epilog=TIME_HELP)
@click.argument("owner")
@click.argument("amount", type=arguments.amount)
@click.argument("currency")
@click.option("--id", "top_up_id", required=True, help="Names this top-up, such as a ticket.")
@click.option("--source", default="support", show_default=True, help="Its heading in reports.")
@click.option(
    "--price",
    type=(arguments.amount, str),
    metavar="AMOUNT CODE",
    help="What the owner paid, such as 9.99 USD. Without it the money is free.",
)
@click.option("--bonus", type=arguments.amount, help="With a price, the free part of AMOUNT.")
@click.option("--expires", type=arguments.time, help="When its free money ends.")
@arguments.time_zone_option
@click.option("--platform", default="", help="The only platform on which it can be spent.")
@click.option("--note", default="", help="Why, for the statement and the log of actions.")
@new_owner_option
@json_option
@with_tenant
def top_up(
    context: Context,
    owner: str,
    amount: int,
    currency: str,
    top_up_id: str,
    source: str,
    price: tuple[int, str] | None,
    bonus: int | None,
    expires: int | None,
    platform: str,
    note: str,
    new_owner: bool,
    as_json: bool,
) -> None:
    """Issue new money into a wallet.

    AMOUNT is in units. Running it again with the same --id is a replay, which moves nothing.

    \b
    Example:
      fleetledger top-up ada 50 GEM --id ticket-312
    """
    operation = TopUp(
        context.caller,
        top_up_id,
        owner,
        currency,
        amount,
        source,
        price=Price(price[1], price[0]) if price else None,
        bonus_micros=bonus or 0,
        expire_time=expires,
        platform=platform,
        note=note,
    )
    _check_step(context, currency, amount)
    check_owner(context, owner, new_owner)
    _confirm("issued", context.run(operation), owner, amount, currency, as_json)


@click.command()
@click.argument("owner")
@click.option("--unfreeze", is_flag=True, help="Lift the freeze.")
@click.option("--note", default="", help="Why, for the record.")
@new_owner_option
@json_option
@with_tenant
def freeze(
    context: Context, owner: str, unfreeze: bool, note: str, new_owner: bool, as_json: bool
) -> None:
    """Stop an owner buying, sending and being paid out.

    It covers every currency. Credits and refunds still reach them.

    \b
    Example:
      fleetledger freeze ada --note "account taken over"
    """
    check_owner(context, owner, new_owner)
    context.run(SetFrozen(owner, not unfreeze, note))
    if as_json:
        print_json({"owner_id": owner, "frozen": not unfreeze})
    else:
        say(f"{owner} is {'not frozen' if unfreeze else 'frozen'}.")


def line_records(
    context: Context, fetch: Callable[[int, str], Page[lines.StatementLine]], limit: int
) -> Iterator[Record]:
    def records(page_size: int, page_token: str) -> Page[Record]:
        items, next_token = fetch(page_size, page_token)
        found = map(_line_record, items, orders_of(context, items))
        of_lots = lot_fields(context, [item.line for item in items])
        return Page([{**a, **b} for a, b in zip(found, of_lots, strict=True)], next_token)

    return paged(records, limit)


def _line_record(item: lines.StatementLine, its_order: Order | None) -> Record:
    row, line = item
    return {
        "line_id": text_id(row.id),
        "time": moment(row.time),
        "kind": line.kind,
        "owner_id": line.owner_id,
        "currency": line.currency,
        "amount": units(line.amount_micros),
        "reference_id": line.reference_id,
        "renewal": line.detail.renewal,
        "sku": line.sku,
        "scope": line.scope,
        "source": line.detail.source,
        "note": line.detail.note,
        "metadata": line.detail.metadata or {},
        "token_id": text_id(line.token_id),
        "transaction_id": text_id(row.transaction_id),
        "session_id": text_id(row.session_id),
        "order_state": its_order.state.name.lower() if its_order else None,
        "order_paid": units(its_order.paid_micros) if its_order else None,
        "shares": dict(its_order.shares) if its_order else {},
        "refund_id": line.detail.refund_id,
    }


def _check_step(context: Context, code: str, micros: int) -> None:
    """The ledger would refuse this too, but in micros."""
    step = context.ledger.tenants.fresh_config(context.caller.tenant_id).currency(code).step_micros
    if micros % step:
        raise click.ClickException(f"{code} moves in steps of {units(step)}")


def _confirm(
    verb: str, outcome: Confirmation, owner: str, micros: int, currency: str, as_json: bool
) -> None:
    amount, available = units(micros), units(outcome.available_micros)
    if as_json:
        print_json(
            {
                "replayed": outcome.replayed,
                "owner_id": owner,
                "currency": currency,
                "amount": amount,
                "available": available,
                "transaction_id": text_id(outcome.transaction_id),
            }
        )
        return
    opening = f"Replay, nothing moved: this id already {verb}" if outcome.replayed else verb.title()
    say(f"{opening} {amount} {currency} to {owner}, who has {available} available.")
