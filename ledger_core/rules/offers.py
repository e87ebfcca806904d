"""What a sale of an offer checks and changes besides the money, and what undoes that."""

from collections import defaultdict
from collections.abc import Iterable, Set

from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.model.catalogue import BuyerCount, Entitlement, Offer, Stock, Terms
from ledger_core.model.checks import invalid
from ledger_core.model.lines import Detail, ItemChange, ItemKind, Line, LotMove
from ledger_core.model.tables import Lock
from ledger_core.rules import entitlements
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.sales import Sale

# Looking up an enum's member is slow enough to show in a loop.
_DURABLE = ItemKind.DURABLE


def declare_sales(needs: Needs, sales: Iterable[Sale], skus: Set[str]) -> None:
    needs[Offer].update(skus)
    if needs.features.offers and skus:
        needs.locks[Lock.STOCK].update(skus)
        owners: defaultdict[str, set[str]] = defaultdict(set)
        for sale in sales:
            owners[sale.terms.sku].add(sale.terms.recipient_id or sale.buyer_id)
        for sku in skus:
            needs.locks[Lock.OWNER].update(owners[sku])
            needs.by(Entitlement, "sku", "owner_ids").add((sku, frozenset(owners[sku])))
        if needs.features.buyer_limits:
            bought = [(sale.buyer_id, sale.terms.sku) for sale in sales if sale.terms.sku]
            needs[BuyerCount].update(bought)


def declare_return(needs: Needs, line: Line) -> None:
    """For `put_back`. The order's line has the terms, so the offer itself plays no part."""
    if line.detail.uses_stock:
        needs.locks[Lock.STOCK].add(line.sku)
    if line.detail.uses_buyer_limit:
        needs[BuyerCount].add((line.owner_id, line.sku))


def declare_items(needs: Needs, line: Line) -> None:
    needs[Entitlement].update([(recipient_of(line), item_id) for item_id, _, _ in grants_of(line)])


def recipient_of(line: Line) -> str:
    return line.detail.recipient_id or line.owner_id


def is_on_sale(terms: Terms, now: int, scope: str) -> bool:
    """`scope` is a game server's. A backend sells in any."""
    return (
        not terms.withdrawn
        and (terms.start_time is None or terms.start_time <= now)
        and (terms.end_time is None or now < terms.end_time)
        and (not scope or scope.startswith(terms.scope_prefix))
    )


def check_fields(sale: Sale, offer: Offer | None) -> None:
    """The rules for a gift's or a quantity's fields that depend on the offer."""
    if offer is None:
        raise invalid("sale.quantity and sale.recipient_id", "need a sku that names an offer")
    if sale.terms.quantity > 1 and any(kind is _DURABLE for _, kind, _ in offer.terms.grants):
        raise invalid("sale.quantity", "must be 1 for an offer that grants a durable item")


def check_sale(books: Books, sale: Sale, offer: Offer, scope: str) -> None:
    terms, sku, asked, buyer_id = offer.terms, offer.sku, sale.terms, sale.buyer_id
    quantity = asked.quantity
    if not is_on_sale(terms, books.now, scope):
        raise Refusal(Reason.NOT_FOR_SALE, f"{sku!r} is not on sale here and now")
    for seller_id, _ in terms.shares:
        if seller_id == buyer_id:
            raise Refusal(Reason.NOT_FOR_SALE, f"{buyer_id!r} is a seller of {sku!r}")
    if sale.amount_micros != terms.price_micros * quantity or asked.currency != terms.currency:
        price = f"{terms.price_micros * quantity:,} micros of {terms.currency}"
        raise Refusal(Reason.WRONG_PRICE, f"the price for {quantity:,} of {sku!r} is {price}")
    if asked.shares and sorted(asked.shares) != sorted(terms.shares):
        raise Refusal(Reason.WRONG_PRICE, f"sale.shares are not those of {sku!r}; leave them empty")
    check_not_owned(books, asked.recipient_id or buyer_id, terms.grants)
    if limit := terms.per_buyer_limit:
        count = books[BuyerCount].get((buyer_id, sku))
        if (bought := count.bought if count else 0) + quantity > limit:
            message = f"one buyer may have {limit:,} of {sku!r}, and {buyer_id!r} has {bought:,}"
            raise Refusal(Reason.PURCHASE_LIMIT, message)
    if terms.stock is not None and quantity > (left := terms.stock - books[Stock][sku].sold):
        raise Refusal(Reason.SOLD_OUT, f"{max(left, 0):,} of {sku!r} are left")


def check_not_owned(
    books: Books, owner_id: str, grants: Iterable[tuple[str, ItemKind, int]]
) -> None:
    for item_id, kind, _ in grants:
        if kind is _DURABLE and entitlements.figure_of(books, owner_id, item_id):
            raise Refusal(Reason.ALREADY_OWNED, f"{owner_id!r} already has {item_id!r}")


def sell(
    books: Books, sale: Sale, offer: Offer, line_id: int | None, taken: list[LotMove] | None
) -> Detail:
    """Counts the sale, and grants its items under `line_id`. A hold gives None, and grants none."""
    asked, grants = sale.terms, offer.terms.grants
    quantity = asked.quantity
    if quantity > 1:
        grants = tuple([(item_id, kind, amount * quantity) for item_id, kind, amount in grants])
    if offer.counts_stock or offer.counts_buyers:
        _count(books, sale.buyer_id, offer.sku, quantity, offer.counts_stock, offer.counts_buyers)
    if line_id is None:
        items = [ItemChange(*grant) for grant in grants]
    else:
        items = entitlements.change(books, asked.recipient_id or sale.buyer_id, grants, line_id)
    return Detail(
        quantity=quantity,
        recipient_id=asked.recipient_id,
        items=items or None,
        uses_stock=offer.counts_stock,
        uses_buyer_limit=offer.counts_buyers,
        paid_only=offer.terms.paid_only,
        shares_given=bool(asked.shares),
        lots=taken,
    )


def grants_of(line: Line) -> list[tuple[str, ItemKind, int]]:
    return [(each.item_id, each.kind, each.amount) for each in line.detail.items or ()]


def grant_again(books: Books, line: Line) -> list[ItemChange] | None:
    """For a capture or a renewal, whose line must be the next one."""
    owner_id, grants = recipient_of(line), grants_of(line)
    return entitlements.change(books, owner_id, grants, books.next_line_id) or None


def check_unused(books: Books, payment: Line) -> None:
    owner_id = recipient_of(payment)
    for item_id, kind, count in grants_of(payment):
        has = entitlements.figure_of(books, owner_id, item_id)
        if kind is ItemKind.CONSUMABLE and has < count:
            # No count, since the game server may hold no allowance of a gift's recipient.
            message = f"{owner_id!r} no longer has all of {item_id!r} that the order granted"
            raise Refusal(Reason.NOT_ENOUGH_ITEMS, message)


def take_back(books: Books, payment: Line) -> list[ItemChange] | None:
    """For the refund that completes an order's. A durable that was owned before stays owned."""
    granted = [
        (each.item_id, each.kind, -each.amount)
        for each in payment.detail.items or ()
        if each.kind is not _DURABLE or not each.before
    ]
    return entitlements.change(books, recipient_of(payment), granted, books.next_line_id) or None


def put_back(books: Books, line: Line, detail: Detail) -> Detail:
    """Returns what an order's first line used of the stock and the buyer's limit, and says so."""
    terms = line.detail
    _count(
        books, line.owner_id, line.sku, -terms.quantity, terms.uses_stock, terms.uses_buyer_limit
    )
    return replace(detail, uses_stock=terms.uses_stock, uses_buyer_limit=terms.uses_buyer_limit)


def _count(
    books: Books, buyer_id: str, sku: str, quantity: int, in_stock: bool, for_buyer: bool
) -> None:
    if in_stock:
        books[Stock][sku].sold += quantity
    if for_buyer:
        books[BuyerCount].setdefault((buyer_id, sku), BuyerCount(buyer_id, sku)).bought += quantity
