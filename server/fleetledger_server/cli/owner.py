"""`fleetledger owner`: everything that is held about one, and the erasure of their free text."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import TypeVar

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
    cell,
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
from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.privacy import erasing, owners
from ledger_core.reports import actions, balances, commitments, lots, owned, store
from ledger_core.reports.earnings import earnings
from ledger_core.reports.lines import statement
from ledger_core.reports.orders import receipts_of_wallet
from ledger_core.reports.paging import Page

T = TypeVar("T")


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
        "archived_before": moment(standing.archived_before),
        "freeze": {"frozen": standing.frozen, "note": standing.note},
    }
    print_sections(heading, _sections(context, owner_id))
    if standing.archived_before:
        cut = cell(moment(standing.archived_before))
        say(f"History before {cut} is archived. What is in its files is not here.", err=True)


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
    standing = owners.standing(context, owner_id)
    cut, files = moment(standing.archived_before), "every export and backup made before now"
    if as_json:
        out_of_reach = {
            "lines": done.hashed_lines,
            "memos": done.hashed_memos,
            "archive_parts": standing.archive_parts,
            "archived_before": cut,
            "other_files": files,
        }
        erased = {"lines": done.lines, "memos": done.memos}
        heading = {"owner_id": owner_id, "time": moment(done.time)}
        print_json({**heading, "erased": erased, "out_of_reach": out_of_reach})
        return
    say(f"Erased the text of {owner_id}. Lines: {done.lines:,}, memos: {done.memos:,}.")
    say(
        "Out of reach: text that release 0.1 wrote, which its hashes cover. "
        f"Lines: {done.hashed_lines:,}, memos: {done.hashed_memos:,}."
    )
    if cut:
        say(f"Out of reach: the archive before {cell(cut)}. Parts: {standing.archive_parts:,}.")
    say(f"Out of reach: {files}.")


def _sections(context: Context, owner_id: str) -> Iterator[tuple[str, Iterable[Record]]]:
    asked, codes = (context, owner_id), currency_codes(context, None)
    yield "balances", (balance_record(balances.balances(context, [owner_id], c)[0]) for c in codes)
    of_wallet: dict[str, Callable[[str], Iterable[Record]]] = {
        "lots": lambda c: map(lot_record, paged(partial(lots.lots, *asked, c))),
        "limits": lambda c: map(limit_record, filter(None, [owned.spending_limit(*asked, c)])),
        "orders": lambda c: map(order_record, paged(_unarchived(receipts_of_wallet, *asked, c))),
        "lines": lambda c: line_records(context, _unarchived(statement, *asked, c, None, None), 0),
        "earnings": lambda c: map(earnings_record, paged(_unarchived(earnings, *asked, c))),
        "payouts": partial(_payouts, *asked),
    }
    for name, records in of_wallet.items():
        yield name, ({"currency": c, **each} for c in codes for each in records(c))
    yield "items", map(entitlement_record, paged(partial(store.entitlements, *asked, ())))
    yield "item_history", map(event_record, paged(_unarchived(owned.item_history, *asked)))
    granted = partial(balances.allowances, context, "", owner_id, every_scope=True)
    yield "allowances", map(allowance_record, paged(granted))
    yield "subscriptions", _subscriptions(*asked)
    yield "actions", map(action_record, paged(partial(actions.actions, *asked, 0)))


def _unarchived(fetch: Callable[..., Page[T]], *arguments: object) -> Callable[[int, str], Page[T]]:
    """Ends the list where it runs into the archive, of which the export's heading tells."""

    def fetch_page(page_size: int, page_token: str) -> Page[T]:
        try:
            return fetch(*arguments, page_size, page_token)
        except Refusal as refusal:
            if refusal.reason is not Reason.ARCHIVED:
                raise
            return Page([], "")

    return fetch_page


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
