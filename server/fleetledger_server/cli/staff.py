"""Who did what, and support's commands for allowances, holds and subscriptions."""

from functools import partial

import click

from fleetledger_server.cli.listing import (
    check_owner,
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
    say,
    units,
)
from ledger_core.jobs import follow_ups
from ledger_core.jobs.revocations import revoke
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.checks import check_id
from ledger_core.model.rows import Allowance
from ledger_core.reports import actions as log
from ledger_core.reports import balances
from ledger_core.rules.access import RevokeAllowances
from ledger_core.rules.holds import Release
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import CancelSubscription

_note_option = click.option("--note", default="", help="Why, for the log of actions.")


@click.command()
@click.option("--owner", help="Only what concerns this owner.")
@click.option("--token", "token_id", metavar="ID", help="Only what this token did.")
@new_owner_option
@limit_option
@json_option
@with_tenant
def actions(
    context: Context,
    owner: str | None,
    token_id: str | None,
    new_owner: bool,
    limit: int,
    as_json: bool,
) -> None:
    """List who did what, newest first.

    \b
    Example:
      fleetledger actions --owner ada
    """
    if (token := 0 if token_id is None else ids.parse(token_id)) == ids.UNKNOWN_ID:
        raise click.ClickException("ID is a token's number; `fleetledger token list` shows them")
    # The log may be all that is left of an owner whose allowances were revoked.
    if owner is not None and not (owner and log.actions(context, owner, 0, 1, "").items):
        check_owner(context, owner, new_owner)
    records = map(action_record, paged(partial(log.actions, context, owner or "", token), limit))
    columns = ("time", "actor", "token_id", "method", "summary")
    print_table(records, as_json, columns, empty="No actions.")


@click.command()
@click.argument("owner")
@new_owner_option
@json_option
@with_tenant
def allowances(context: Context, owner: str, new_owner: bool, as_json: bool) -> None:
    """List the game servers that may spend an owner's money."""
    check_owner(context, owner, new_owner)
    records = map(
        allowance_record, paged(partial(balances.allowances, context, "", owner, every_scope=True))
    )
    print_table(records, as_json, empty=f"{owner} has no live allowance.")


@click.command("revoke-allowances")
@click.argument("owner")
@click.option("--scope", default="", help="In this scope.")
@click.option("--every-scope", is_flag=True, help="In all of them, as for a stolen account.")
@_note_option
@new_owner_option
@json_option
@with_tenant
def revoke_allowances(
    context: Context,
    owner: str,
    scope: str,
    every_scope: bool,
    note: str,
    new_owner: bool,
    as_json: bool,
) -> None:
    """Stop game servers spending an owner's money.

    \b
    Example:
      fleetledger revoke-allowances ada --every-scope --note "account taken over"
    """
    if bool(scope) == every_scope:
        raise click.UsageError("give either --scope or --every-scope")
    # An empty owner would mean everybody in the scope.
    check_id("owner", owner)
    count = revoke(context, RevokeAllowances(scope, owner, "", every_scope, note))
    if not count:
        check_owner(context, owner, new_owner)
    if as_json:
        print_json({"owner_id": owner, "revoked": count})
    else:
        say(f"Revoked {count:,} of the allowances of {owner}.")


@click.command()
@click.argument("buyer")
@click.argument("order_id")
@_note_option
@json_option
@with_tenant
def release(context: Context, buyer: str, order_id: str, note: str, as_json: bool) -> None:
    """Give a hold's money back to its buyer. Running it again moves nothing."""
    outcome = follow_ups.run(context, Release(context.caller, OrderKey(buyer, order_id), note))
    state, available = outcome.order_state.name.lower(), units(outcome.available_micros)
    if as_json:
        print_json({"replayed": outcome.replayed, "state": state, "available": available})
    else:
        say(f"The hold is {state}, and {buyer} has {available} available.")


@click.command("cancel-subscription")
@click.argument("buyer")
@click.argument("order_id")
@_note_option
@json_option
@with_tenant
def cancel_subscription(
    context: Context, buyer: str, order_id: str, note: str, as_json: bool
) -> None:
    """Stop a subscription's renewals. The time that is paid for goes on."""
    context.run(CancelSubscription(context.caller, OrderKey(buyer, order_id), note))
    if as_json:
        print_json({"buyer_id": buyer, "order_id": order_id})
    else:
        say(f"{order_id} will not be renewed for {buyer}.")


def action_record(each: log.LoggedAction) -> Record:
    return {
        "time": moment(each.time),
        "actor": each.actor,
        "token_id": text_id(each.token_id),
        "method": each.method,
        "owner_id": each.owner_id,
        "summary": each.summary,
        "transaction_id": text_id(each.transaction_id),
    }


def allowance_record(each: Allowance) -> Record:
    return {
        "scope": each.scope,
        "currency": each.currency,
        "cap": units(each.cap_micros),
        "used": units(each.used_micros),
        "grant_id": each.grant_id,
        "expires": moment(each.expire_time),
    }
