"""What the support and finance commands share in listing the ledger's things."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import TypeVar

import click

from fleetledger_server.cli.output import Record, say, units
from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX, MAX_PAGE_SIZE
from ledger_core.reports import owners
from ledger_core.reports.balances import Figures
from ledger_core.reports.paging import Page

T = TypeVar("T")

limit_option = click.option(
    "--limit",
    type=click.IntRange(0, INT64_MAX),
    default=100,
    metavar="N",
    help="Show the newest N lines, or with 0 all of them. Default: 100.",
)
new_owner_option = click.option(
    "--new-owner", is_flag=True, help="Go on even if the ledger has never seen this owner."
)


def check_owner(context: Context, owner_id: str, may_be_new: bool) -> None:
    if not (may_be_new or owners.is_known(context, owner_id)):
        raise Refusal(
            Reason.NOT_FOUND,
            f"the ledger has never seen the owner {owner_id!r}; check the id, "
            "or add --new-owner if you mean a new one",
        )


def paged(fetch: Callable[[int, str], Page[T]], limit: int = 0) -> Iterator[T]:
    """Follows `fetch(page_size, page_token)`, and says so on stderr if the limit cuts it short."""

    def everything() -> Iterator[T]:
        size = min(limit + 1, MAX_PAGE_SIZE) if limit else MAX_PAGE_SIZE
        page = fetch(size, "")
        yield from page.items
        while page.next_token:
            try:
                page = fetch(size, page.next_token)
            except Refusal as refusal:
                if refusal.reason is not Reason.ARCHIVED:
                    raise
                # The lines so far are printed whole, and then the command fails.
                click.get_current_context().call_on_close(partial(_fail, refusal))
                return
            yield from page.items

    items = everything()
    yield from islice(items, limit or None)
    if next(items, None) is not None:
        note = f"These are the newest {limit:,} lines; --limit 0 shows all of them."
        # Once the table is out, so that it comes last on a terminal.
        click.get_current_context().call_on_close(lambda: say(note, err=True))


def _fail(refusal: Refusal) -> None:
    raise refusal


def currency_codes(context: Context, code: str | None) -> list[str]:
    """The one that was asked for, or else all of the tenant's."""
    config = context.ledger.tenants.fresh_config(context.caller.tenant_id)
    return sorted(config.currencies) if code is None else [config.currency(code).code]


def text_id(minted_id: int | None) -> str | None:
    """As text, since these are too large for a JSON parser that reads numbers as doubles."""
    return str(minted_id) if minted_id else None


def balance_record(figures: Figures) -> Record:
    accounts = figures.balance
    return {
        "owner_id": accounts.owner_id,
        "currency": accounts.currency,
        "available": units(accounts.available),
        "unsettled": units(figures.unsettled),
        "held": units(accounts.held),
        "earned": units(accounts.earned),
        "parked": units(figures.parked),
        "debt": units(accounts.debt),
        "payable": units(figures.payable),
        "frozen": figures.frozen,
    }
