"""The catalogue, and what owners have of it."""

from collections.abc import Sequence

from msgspec import Struct

from ledger_core.errors import Reason, Refusal
from ledger_core.ledger import Context
from ledger_core.limits import MAX_BATCH_ITEMS
from ledger_core.model.catalogue import Entitlement, Offer
from ledger_core.model.checks import check_count, check_id, check_ids, check_optional_id
from ledger_core.model.lines import ItemKind, encode
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "store")


class Listing(Struct, array_like=True):
    offer: Offer
    sold: int

    @property
    def stock_left(self) -> int | None:
        stock = self.offer.terms.stock
        return None if stock is None else max(0, stock - self.sold)


def offers(
    context: Context, sku_prefix: str = "", page_size: int = 0, page_token: str = ""
) -> Page[Listing]:
    check_optional_id("sku_prefix", sku_prefix)
    size = paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "offers", sku_prefix)
    after = listing.place(page_token, paging.Text, "")
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(
            _SQL["offers"],
            Listing,
            after=after,
            prefix=sku_prefix,
            past_prefix=sku_prefix + paging.LAST_ID,
            selling=context.caller.scope,
            limit=size + 1,
        )
    # An offer with 16 sellers and 16 items can take 9 KiB.
    return listing.cut(found, size, lambda each: each.offer.sku, lambda each: len(encode(each)))


def entitlements(
    context: Context,
    owner_id: str,
    item_ids: Sequence[str] = (),
    page_size: int = 0,
    page_token: str = "",
) -> Page[Entitlement]:
    check_id("owner_id", owner_id)
    check_count("item_ids", len(item_ids), 0, MAX_BATCH_ITEMS)
    check_ids("item_ids", item_ids)
    size, wanted = paging.page_size(page_size), sorted(set(item_ids))
    listing = paging.Listing(context.caller.tenant_id, "entitlements", owner_id, wanted)
    after = listing.place(page_token, paging.Text, "")
    with context.read(Mode.LOOKUP) as tx:
        found = tx.value(
            _SQL["entitlements"],
            list[Entitlement],
            owner_id=owner_id,
            item_ids=wanted,
            after=after,
            scope=context.caller.scope,
            timed=int(ItemKind.TIMED),
            limit=size + 1,
        )
    if found is None:
        raise Refusal(Reason.NO_ALLOWANCE, f"this scope holds no allowance of {owner_id!r}")
    return listing.cut(found, size, lambda each: each.item_id)
