"""What an owner is committed to: open holds, and subscriptions."""

from typing import Annotated

import msgspec

from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.model.checks import check_id
from ledger_core.model.history import LineRow
from ledger_core.model.rows import Subscription
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.orders import Receipt
from ledger_core.reports.paging import Page
from ledger_core.rules.orders import Order

_SQL = named_queries(__package__, "commitments")
_Key = Annotated[str, msgspec.Meta(pattern=r"\A[0-9a-f]{32}\Z")]
# This many orders fit one reply, however large each is.
_MOST_ORDERS = 250


def holds(
    context: Context, owner_id: str, page_size: int = 0, page_token: str = ""
) -> Page[Receipt]:
    check_id("owner_id", owner_id)
    size = min(paging.page_size(page_size), _MOST_ORDERS)
    listing = paging.Listing(context.caller.tenant_id, "holds", owner_id)
    time, line_id = listing.place(page_token, tuple[paging.Time, paging.Id], (0, 0))
    with context.read(Mode.LOOKUP) as tx:
        rows = tx.documents(
            _SQL["holds"], LineRow, owner_id=owner_id, time=time, id=line_id, limit=size + 1
        )
    found = [Receipt(Order(row), [row.transaction_id or 0]) for row in rows]
    return listing.cut(
        found, size, lambda each: (each.order.line.detail.end_time, each.order.row.id)
    )


def subscriptions(
    context: Context, owner_id: str, page_size: int = 0, page_token: str = ""
) -> Page[tuple[Subscription, LineRow]]:
    """Each with the line of its first charge."""
    check_id("owner_id", owner_id)
    size = min(paging.page_size(page_size), _MOST_ORDERS)
    listing = paging.Listing(context.caller.tenant_id, "subscriptions", owner_id)
    first, last = ids.order_key_range(context.caller.tenant_id, owner_id)
    after = max(first, listing.place(page_token, _Key, first))
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(
            _SQL["subscriptions"],
            tuple[Subscription, LineRow],
            owner_id=owner_id,
            after=after,
            last=last,
            limit=size + 1,
        )
    return listing.cut(found, size, lambda each: each[0].key)
