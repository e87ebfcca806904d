"""The store's commands: the catalogue, owners' items, spending limits and subscriptions."""

import re
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any, BinaryIO

import click

from fleetledger_server.cli import arguments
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
    cell,
    json_option,
    moment,
    print_record,
    print_table,
    say,
    units,
)
from ledger_core.ledger import Context
from ledger_core.limits import DAY, MINUTE, SECOND
from ledger_core.model.catalogue import Entitlement
from ledger_core.model.lines import ItemKind
from ledger_core.model.rows import Period, SpendingLimit
from ledger_core.reports import orders, owned, store
from ledger_core.rules.entitlements import Grant, GrantItems, TakeItems
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.spending_limits import SetSpendingLimit, new_limit
from ledger_core.rules.subscriptions import ResumeSubscription

_DURATION_UNITS = {"d": DAY, "h": 60 * MINUTE, "m": MINUTE, "s": SECOND}
_GRANT_HELP = (
    "An ITEM is a durable item's id, ID=COUNT for a consumable, or ID=DURATION for a timed item, "
    "such as pass=30d, with d, h, m or s. End a durable item's id with = if it has one itself."
)


@click.group()
def catalogue() -> None:
    """Put items and offers, and list the offers."""


@catalogue.command("put")
@click.argument("file", type=click.File("rb"))
@with_tenant
def put_catalogue(context: Context, file: BinaryIO) -> None:
    """Create items, and create or replace offers, all or nothing.

    FILE is a PutCatalogue request in JSON, with up to 1,000 items and offers, or - for standard
    input. Offers that it leaves out stay as they are.
    """
    # These bring gRPC with them, which `--help` need not wait for.
    from fleetledger.v1.backend_pb2 import PutCatalogueRequest
    from fleetledger_server.api.calls import store as calls
    from fleetledger_server.transports import json_codec

    request: Any = json_codec.decode(file.read(), PutCatalogueRequest)
    calls.put_catalogue(context, request)
    say(f"Items put: {len(request.items):,}. Offers put: {len(request.offers):,}.")


@catalogue.command("list")
@click.option("--prefix", default="", help="Only skus that start with this.")
@json_option
@with_tenant
def list_offers(context: Context, prefix: str, as_json: bool) -> None:
    """List the offers, in the order of their skus."""
    found = map(_offer_record, paged(partial(store.offers, context, prefix)))
    columns = ("sku", "price", "currency", "grants", "stock_left", "end_time", "withdrawn")
    print_table(found, as_json, columns, empty="No offers.")


@click.group()
def items() -> None:
    """See, grant and take an owner's items."""


@items.command("list")
@click.argument("owner")
@new_owner_option
@json_option
@with_tenant
def list_items(context: Context, owner: str, new_owner: bool, as_json: bool) -> None:
    """List what an owner has now."""
    check_owner(context, owner, new_owner)
    found = paged(partial(store.entitlements, context, owner, ()))
    print_table(map(entitlement_record, found), as_json, empty="No items.")


@items.command()
@click.argument("owner")
@new_owner_option
@limit_option
@json_option
@with_tenant
def history(context: Context, owner: str, new_owner: bool, limit: int, as_json: bool) -> None:
    """List every change to an owner's items, newest first."""
    check_owner(context, owner, new_owner)
    found = map(event_record, paged(partial(owned.item_history, context, owner), limit))
    columns = ("time", "kind", "items", "reference_id", "buyer_id", "sku", "scope", "note")
    print_table(found, as_json, columns, empty="No changes.")


def _grant(text: str) -> Grant:
    item_id, equals, amount = text.rpartition("=")
    if not (equals and amount):
        return Grant(item_id if equals else text)
    if not (parts := re.fullmatch(r"([1-9][0-9]{0,11})([dhms]?)", amount)):
        raise click.BadParameter(f"{text!r} does not end in a count, or in a duration such as 30d")
    number, unit = int(parts[1]), parts[2]
    return Grant(item_id, 0, number * _DURATION_UNITS[unit]) if unit else Grant(item_id, number)


def _changes_items(command: Callable[..., None]) -> click.Command:
    for decorate in (
        with_tenant,
        new_owner_option,
        click.option("--note", default="", help="Why."),
        click.option("--id", "change_id", required=True, help="Names this, such as a ticket."),
        click.argument("grants", metavar="ITEM...", nargs=-1, required=True, type=_grant),
        click.argument("owner"),
    ):
        command = decorate(command)
    return items.command(epilog=_GRANT_HELP)(command)


@_changes_items
def grant(
    context: Context, owner: str, grants: list[Grant], change_id: str, note: str, new_owner: bool
) -> None:
    """Give items without a sale. It is safe to repeat with the same --id.

    \b
    Example:
      fleetledger items grant ada red-hat potion=5 pass=30d --id ticket-312
    """
    check_owner(context, owner, new_owner)
    replayed = context.run(GrantItems(context.caller, change_id, owner, grants, note)).replayed
    _say_owned(context, owner, grants, "Granted.", replayed)


@_changes_items
def take(
    context: Context, owner: str, grants: list[Grant], change_id: str, note: str, new_owner: bool
) -> None:
    """Take items back without a refund, as far as the owner has them."""
    check_owner(context, owner, new_owner)
    replayed = context.run(TakeItems(context.caller, change_id, owner, grants, note)).replayed
    _say_owned(context, owner, grants, "Taken.", replayed)


@click.group("spending-limit")
def spending_limit() -> None:
    """Set, show and remove an owner's spending limit."""


def _cap(text: str) -> int:
    return 0 if re.fullmatch(r"0(\.0*)?", text) else arguments.amount(text)


@spending_limit.command("set")
@click.argument("owner")
@click.argument("cap", type=_cap)
@click.argument("currency")
@click.option("--per", type=click.Choice([each.name.lower() for each in Period]), required=True)
@click.option(
    "--time-zone",
    metavar="ZONE",
    help="Whose midnight ends a period, such as Asia/Tokyo. Default: the limit's own, or UTC.",
)
@new_owner_option
@with_tenant
def set_limit(
    context: Context,
    owner: str,
    cap: int,
    currency: str,
    per: str,
    time_zone: str | None,
    new_owner: bool,
) -> None:
    """Cap what an owner spends. What they have used in this period still counts.

    \b
    Example:
      fleetledger spending-limit set ada 500 GEM --per month --time-zone Asia/Tokyo
    """
    check_owner(context, owner, new_owner)
    if time_zone is None:
        old = owned.spending_limit(context, owner, currency)
        time_zone = old.time_zone if old else ""
    context.run(SetSpendingLimit(owner, currency, new_limit(cap, Period[per.upper()], time_zone)))
    _print_limit(context, owner, currency)


@spending_limit.command()
@click.argument("owner")
@click.argument("currency")
@new_owner_option
@json_option
@with_tenant
def show(context: Context, owner: str, currency: str, new_owner: bool, as_json: bool) -> None:
    """Show the limit, what is used of it, and when its period ends."""
    check_owner(context, owner, new_owner)
    _print_limit(context, owner, currency, as_json)


@spending_limit.command()
@click.argument("owner")
@click.argument("currency")
@new_owner_option
@with_tenant
def remove(context: Context, owner: str, currency: str, new_owner: bool) -> None:
    """Remove the limit, and forget what was used of it."""
    check_owner(context, owner, new_owner)
    context.run(SetSpendingLimit(owner, currency, None))
    _print_limit(context, owner, currency)


@click.command()
@click.argument("buyer")
@click.argument("order_id")
@with_tenant
def resume(context: Context, buyer: str, order_id: str) -> None:
    """Undo the cancellation of a subscription that has paid time left. It charges nothing."""
    order = OrderKey(buyer, order_id)
    context.run(ResumeSubscription(context.caller, order))
    due = moment(orders.subscription(context, order).due_time)
    say(f"The subscription is active, and is next charged at {cell(due)}.")


def _print_limit(context: Context, owner: str, currency: str, as_json: bool = False) -> None:
    if limit := owned.spending_limit(context, owner, currency):
        print_record(limit_record(limit), as_json)
    else:
        say("null" if as_json else f"{owner} has no spending limit in {currency}.")


def _say_owned(context: Context, owner: str, grants: list[Grant], did: str, replayed: bool) -> None:
    say("Replay, nothing changed: this id has done that already." if replayed else did)
    item_ids = [each.item_id for each in grants]
    found = paged(partial(store.entitlements, context, owner, item_ids))
    print_table(map(entitlement_record, found), empty=f"{owner} now has none of them.")


def _amounts(grants: Iterable[tuple[str, ItemKind, int]]) -> Record:
    """A duration is in the largest unit that keeps its whole seconds."""

    def duration(micros: int) -> str:
        whole = round(micros / SECOND) * SECOND
        unit, size = next((u, size) for u, size in _DURATION_UNITS.items() if whole % size == 0)
        return f"{whole // size}{unit}"

    return {name: duration(n) if kind is ItemKind.TIMED else n for name, kind, n in grants}


def _offer_record(listing: store.Listing) -> Record:
    terms = listing.offer.terms
    return {
        "sku": listing.offer.sku,
        "price": units(terms.price_micros),
        "currency": terms.currency,
        "shares": dict(terms.shares),
        "fee_basis_points": terms.fee_basis_points,
        "grants": _amounts(terms.grants),
        "start_time": moment(terms.start_time),
        "end_time": moment(terms.end_time),
        "stock": terms.stock,
        "stock_left": listing.stock_left,
        "per_buyer_limit": terms.per_buyer_limit or None,
        "scope_prefix": terms.scope_prefix,
        "paid_only": terms.paid_only,
        "withdrawn": terms.withdrawn,
    }


def entitlement_record(stored: Entitlement) -> Record:
    is_timed = stored.kind is ItemKind.TIMED
    return {
        "item_id": stored.item_id,
        "kind": stored.kind.name.lower(),
        "count": 1 if is_timed else stored.figure,
        "expire_time": moment(stored.figure) if is_timed else None,
    }


def event_record(event: owned.ItemEvent) -> Record:
    line = event.line
    return {
        "time": moment(event.time),
        "kind": event.kind.value,
        "items": _amounts((c.item_id, c.kind, c.gain(event.time)) for c in event.changes),
        "reference_id": event.reference_id,
        "buyer_id": line and line.owner_id,
        "renewal": line and line.detail.renewal,
        "sku": line and line.sku,
        "scope": event.scope,
        "token_id": text_id(event.token_id),
        "note": event.note,
        "transaction_id": text_id(event.transaction_id),
        "session_id": text_id(event.session_id),
    }


def limit_record(limit: SpendingLimit) -> Record:
    return {
        "cap": units(limit.cap_micros),
        "period": limit.period.name.lower(),
        "time_zone": limit.time_zone or "UTC",
        "used": units(limit.used_micros),
        "period_end_time": moment(limit.end_time),
    }
