"""What owners have, and what game servers may spend of it."""

from collections.abc import Sequence

from msgspec import Struct

from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX, MAX_BATCH_ITEMS
from ledger_core.model.checks import check_count, check_id, check_optional_id, check_range
from ledger_core.model.rows import Allowance, Balance
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.paging import Page
from ledger_core.rules import earnings, lots
from ledger_core.rules.access import check_scopes
from ledger_core.rules.refusals import no_allowance

_SQL = named_queries(__package__, "balances")


class Figures(Struct, array_like=True, gc=False):
    balance: Balance
    unsettled: int
    parked: int = 0
    waiting: int = 0
    frozen: bool = False
    # Where the owner is playing.
    platform: str = ""

    @property
    def paid(self) -> int:
        return lots.usable_micros(self.balance, lots.Use(platform=None, paid_only=True))

    @property
    def spendable(self) -> int:
        return lots.usable_micros(self.balance, lots.Use(self.platform))

    @property
    def payable(self) -> int:
        return earnings.payable(self.balance, self.waiting)


def balances(
    context: Context, owner_ids: Sequence[str], currency: str, platform: str = ""
) -> list[Figures]:
    """A game server gets the wallets' fields alone, for the platforms that its allowances name."""
    check_optional_id("platform", platform)
    check_count("owner_ids", len(owner_ids), 1, MAX_BATCH_ITEMS)
    for owner_id in owner_ids:
        check_id("owner_ids", owner_id)
    context.check_currency(currency)
    scope, distinct = context.caller.scope, list(dict.fromkeys(owner_ids))
    query = _SQL["allowed_wallets" if scope else "of_owners"]
    with context.read(Mode.LOOKUP) as tx:
        found = tx.value(
            query, list[Figures | None], owner_ids=distinct, currency=currency, scope=scope
        )
    by_owner = dict(zip(distinct, found, strict=True))
    for owner_id, figures in by_owner.items():
        if figures is None:
            raise no_allowance(owner_id, currency)
        if scope:
            figures.balance.earned = figures.balance.debt = 0
        else:
            figures.platform = platform
    return [by_owner[owner_id] for owner_id in owner_ids]


def payable(
    context: Context,
    currency: str,
    minimum_micros: int = 0,
    page_size: int = 0,
    page_token: str = "",
) -> Page[Figures]:
    check_range("minimum_micros", minimum_micros, 0, INT64_MAX)
    listing = paging.Listing(context.caller.tenant_id, "payable", currency, minimum_micros)
    size, after = paging.page_size(page_size), listing.place(page_token, paging.Text, "")
    context.check_currency(currency)
    # A payout is a whole number of steps, and at least one.
    step = context.ledger.tenants.config(context.caller.tenant_id).currency(currency).step_micros
    minimum = max(1, -(-minimum_micros // step)) * step
    found: list[Figures] = []
    limit = max(size + 1, 100)
    asked = {"currency": currency, "minimum": minimum, "limit": limit, "many": 10 * limit}
    with context.read() as tx:
        # The query gives candidates, among whom the rule for payouts decides.
        while len(found) <= size:
            sellers = tx.documents(_SQL["of_sellers"], Figures, after=after, **asked)
            found += [each for each in sellers if each.payable >= minimum and not each.frozen]
            if len(sellers) < limit:
                break
            after = sellers[-1].balance.owner_id
    return listing.cut(found, size, lambda figures: figures.balance.owner_id)


def allowances(
    context: Context,
    scope: str,
    owner_id: str = "",
    page_size: int = 0,
    page_token: str = "",
    every_scope: bool = False,
) -> Page[Allowance]:
    check_scopes(scope, owner_id, every_scope)
    size = paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "allowances", scope, owner_id)
    after = listing.place(page_token, tuple[paging.Text, paging.Text], ("", ""))
    if every_scope:
        with context.read(Mode.LOOKUP) as tx:
            place = {"after_scope": after[0], "after_currency": after[1], "limit": size + 1}
            found = tx.documents(_SQL["allowances_of_owner"], Allowance, owner_id=owner_id, **place)
        return listing.cut(found, size, lambda allowance: (allowance.scope, allowance.currency))
    after_owner, after_currency = max(after, (owner_id, ""))
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(
            _SQL["allowances"],
            Allowance,
            scope=scope,
            after_owner=after_owner,
            after_currency=after_currency,
            last_owner=owner_id or paging.LAST_ID,
            limit=size + 1,
        )
    return listing.cut(found, size, lambda allowance: (allowance.owner_id, allowance.currency))
