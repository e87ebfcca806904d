"""`fleetledger owner`: everything that is held about one, and the erasure of their free text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial

import click

from fleetledger_server.cli.finance import earnings_record
from fleetledger_server.cli.listing import (
    balance_record,
    check_owner,
    currency_codes,
    new_owner_option,
    paged,
    text_id,
)
from fleetledger_server.cli.lots import lot_record
from fleetledger_server.cli.options import with_tenant
from fleetledger_server.cli.output import (
    Record,
    json_option,
    moment,
    print_json,
    print_sections,
    say,
    units,
)
from fleetledger_server.cli.staff import action_record, allowance_record
from fleetledger_server.cli.store import entitlement_record, event_record, limit_record
from fleetledger_server.cli.support import line_records, order_record
from ledger_core.ledger import Context
from ledger_core.privacy import erasing, owners
from ledger_core.reports import actions, balances, commitments, lots, owned, store
from ledger_core.reports.earnings import earnings
from ledger_core.reports.lines import statement
from ledger_core.reports.orders import receipts_of_wallet


@click.group()
def owner() -> None:
    """Export what is held about an owner, or erase their notes and metadata."""


@owner.command()
@click.argument("owner_id", metavar="OWNER")
@new_owner_option
@with_tenant
def export(context: Context, owner_id: str, new_owner: bool) -> None:
    """Print everything that is held about an owner, as one JSON object.

    \b
    Example:
      fleetledger owner export ada > ada.json
    """
    check_owner(context, owner_id, new_owner)
    standing = owners.standing(context, owner_id)
    heading = {
        "owner_id": owner_id,
        "tenant": context.ledger.tenants.config(context.caller.tenant_id).name,
        "erase_time": moment(standing.erase_time),
        "freeze": {"frozen": standing.frozen, "note": standing.note},
    }
    print_sections(heading, _sections(context, owner_id))


@owner.command()
@click.argument("owner_id", metavar="OWNER")
@click.option("--yes", is_flag=True, help="Do not ask first.")
@new_owner_option
@json_option
@with_tenant
def erase(context: Context, owner_id: str, yes: bool, new_owner: bool, as_json: bool) -> None:
    """Erase an owner's notes and metadata for good. Money and ids stay. It is safe to repeat.

    \b
    Example:
      fleetledger owner erase ada
    """
    check_owner(context, owner_id, new_owner)
    if not yes:
        click.confirm(f"Erase the notes and metadata of {owner_id!r}?", abort=True, err=True)
    done = erasing.erase(context, owner_id)
    files = "exports, archives and backups that have been written already"
    if as_json:
        out_of_reach = {"lines": done.hashed_lines, "memos": done.hashed_memos, "files": files}
        erased = {"lines": done.lines, "memos": done.memos}
        heading = {"owner_id": owner_id, "time": moment(done.time)}
        print_json({**heading, "erased": erased, "out_of_reach": out_of_reach})
        return
    say(f"Erased the text of {owner_id}. Lines: {done.lines:,}, memos: {done.memos:,}.")
    say(
        "Out of reach: text that release 0.1 wrote, which its hashes cover. "
        f"Lines: {done.hashed_lines:,}, memos: {done.hashed_memos:,}."
    )
    say(f"Out of reach: {files}.")


def _sections(context: Context, owner_id: str) -> Iterator[tuple[str, Iterable[Record]]]:
    asked, codes = (context, owner_id), currency_codes(context, None)
    yield "balances", (balance_record(balances.balances(context, [owner_id], c)[0]) for c in codes)
    of_wallet: dict[str, Callable[[str], Iterable[Record]]] = {
        "lots": lambda c: map(lot_record, paged(partial(lots.lots, *asked, c))),
        "limits": lambda c: map(limit_record, filter(None, [owned.spending_limit(*asked, c)])),
        "orders": lambda c: map(order_record, paged(partial(receipts_of_wallet, *asked, c))),
        "lines": lambda c: line_records(context, partial(statement, *asked, c, None, None), 0),
        "earnings": lambda c: map(earnings_record, paged(partial(earnings, *asked, c))),
        "payouts": partial(_payouts, *asked),
    }
    for name, records in of_wallet.items():
        yield name, ({"currency": code, **record} for code in codes for record in records(code))
    yield "items", map(entitlement_record, paged(partial(store.entitlements, *asked, ())))
    yield "item_history", map(event_record, paged(partial(owned.item_history, *asked)))
    granted = partial(balances.allowances, context, "", owner_id, every_scope=True)
    yield "allowances", map(allowance_record, paged(granted))
    yield "subscriptions", _subscriptions(*asked)
    yield "actions", map(action_record, paged(partial(actions.actions, *asked, 0)))


def _payouts(context: Context, owner_id: str, currency: str) -> Iterator[Record]:
    for page in owners.payout_pages(context, owner_id, currency):
        for posted in page:
            header, memo = posted.header, posted.memo()
            yield {
                "time": moment(header.time),
                "kind": header.kind,
                "payout_id": memo.payout_id,
                "amount": units(abs(header.entries[0].amount_micros)),
                "note": memo.note,
                "transaction_id": text_id(header.id),
            }


def _subscriptions(context: Context, owner_id: str) -> Iterator[Record]:
    for subscription, row in paged(partial(commitments.subscriptions, context, owner_id)):
        first = row.line()
        yield {
            "order_id": first.reference_id,
            "sku": first.sku,
            "currency": first.currency,
            "amount": units(-first.amount_micros),
            "state": subscription.state,
            "renewal_count": subscription.renewal_count,
            "paid_until_time": moment(subscription.paid_until_time),
        }
