"""Orders' receipts, and subscriptions."""

from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.ledger import Context
from ledger_core.model import chains, cuts
from ledger_core.model.callers import BACKEND_PREFIX
from ledger_core.model.checks import check_id, not_found
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind, Part
from ledger_core.model.rows import Subscription
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import lines, paging
from ledger_core.reports.paging import Page
from ledger_core.rules.orders import Order, OrderKey
from ledger_core.rules.subscriptions import subscription_key

_SQL = named_queries(__package__, "orders")
_FIRST_KINDS = (Kind.SALE, Kind.HOLD)
# The most that a transaction's id adds to a reply.
_ID_BYTES = 21
# A treasury may have millions of lines and no order.
MOST_LINES_SEARCHED = 5_000


class Receipt(NamedTuple):
    order: Order
    # The transactions that have moved the buyer's money for it, oldest first.
    transaction_ids: list[int]

    @property
    def parts(self) -> list[Part]:
        """The sellers' parts: as paid if a hold was captured, and otherwise as ordered."""
        order, payment = self.order, self.order.payment
        return (order.line if payment is None or payment is order.row else payment.line()).parts


def receipt(context: Context, order: OrderKey) -> Receipt:
    """A game server sees its scope's orders whole, and a part of its own buyers' other orders."""
    key, scope = order.digest(context.caller.tenant_id), context.caller.scope
    with context.read() as tx:
        if row := first_line(tx, key, order.is_hidden_from(context.caller)):
            found = Order(row)
            line = found.line
            if scope in ("", line.scope):
                return _receipts(tx, [found])[0]
            wallet = {"owner_id": line.owner_id, "currency": line.currency}
            is_private = line.reference_id.startswith(BACKEND_PREFIX)
            if not is_private and tx.holds(_SQL["is_allowed"], scope=scope, **wallet):
                (shown,) = _receipts(tx, [found])
                shown.order.line.detail = replace(line.detail, metadata=None)
                return shown
    raise not_found("the order")


def first_line(tx: Tx, key: str, is_hidden: bool = False) -> LineRow | None:
    """None if the order is unknown, or is both hidden and gone."""
    found = tx.value(_SQL["by_key"], tuple[LineRow | None], key=key)
    if found and found[0] is None and not is_hidden:
        is_archived = tx.holds(_SQL["is_archived"], key=key)
        raise cuts.archived("the order") if is_archived else chains.broken("the order")
    return found[0] if found else None


def receipts_of_scope(
    context: Context, scope: str, page_size: int = 0, page_token: str = ""
) -> Page[Receipt]:
    scope = context.caller.resolve_scope(scope, required=True)
    listing = paging.Listing(context.caller.tenant_id, "orders", scope)
    size, place = paging.page_size(page_size), lines.place_in(listing, page_token)
    with context.read() as tx:
        floor, rows = lines.of_scope(tx, scope, size + 1, place)
        floor.check(place[0], "the list of orders")
        page = _page(tx, listing, list(map(Order, rows)), size)
    return floor.ending(page, listing, lines.BEFORE_ALL)


def receipts_of_wallet(
    context: Context, owner_id: str, currency: str, page_size: int = 0, page_token: str = ""
) -> Page[Receipt]:
    check_id("owner_id", owner_id)
    listing = paging.Listing(context.caller.tenant_id, "wallet's orders", owner_id, currency)
    size, place = paging.page_size(page_size), lines.place_in(listing, page_token)
    context.check_currency(currency)
    orders: list[Order] = []
    searched = 0
    with context.read() as tx:
        while searched < MOST_LINES_SEARCHED:
            count = min(max(size + 1, 3 * searched), MOST_LINES_SEARCHED - searched)
            floor, rows = lines.since_the_cut(tx, owner_id, currency, count, place)
            floor.check(place[0], "the list of orders")
            orders += [each for each in map(Order, rows) if each.line.kind in _FIRST_KINDS]
            if len(orders) > size or len(rows) < count:
                page = _page(tx, listing, orders[: size + 1], size)
                return floor.ending(page, listing, lines.BEFORE_ALL)
            searched, place = searched + count, (rows[-1].time, rows[-1].id)
        page = _page(tx, listing, orders, size)
    return Page(page.items, page.next_token or listing.token(place))


def _page(tx: Tx, listing: paging.Listing, orders: list[Order], size: int) -> Page[Receipt]:
    return listing.cut(
        _receipts(tx, orders),
        size,
        lambda each: (each.order.row.time, each.order.row.id),
        lambda each: lines.most_bytes(each.order) + _ID_BYTES * len(each.transaction_ids),
    )


def subscription(context: Context, order: OrderKey) -> Subscription:
    key = subscription_key(context.caller.tenant_id, order)
    with context.read(Mode.LOOKUP) as tx:
        found = tx.documents(_SQL["subscription"], Subscription, key=key)
    if not found:
        raise not_found("the subscription")
    return found[0]


def _receipts(tx: Tx, orders: list[Order]) -> list[Receipt]:
    """Each order is given with its first line alone. This reads what followed, and the nets."""
    histories = tx.documents(
        _SQL["follow_ups"], tuple[list[int], list[LineRow]], ids=[each.row.id for each in orders]
    )
    nets: dict[tuple[int | None, str, str], int] = {}
    if recorded := [order for order in orders if order.row.session_id]:
        found = tx.documents(
            _SQL["nets"],
            tuple[int, str, str, int],
            session_ids=list({order.row.session_id for order in recorded}),
            buyer_ids=list({order.line.owner_id for order in recorded}),
        )
        nets = {net[:3]: net[3] for net in found}

    receipts = []
    for order, (later_ids, later) in zip(orders, histories, strict=True):
        row, line = order.row, order.line
        first = row.transaction_id or nets.get((row.session_id, line.owner_id, line.currency))
        whole = Order(row, later) if later else order
        receipts.append(Receipt(whole, [first, *later_ids] if first else later_ids))
    return receipts
