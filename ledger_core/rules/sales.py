"""A sale as a caller asks for it, and what makes one malformed."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from ledger_core.limits import MAX_SHARES, WHOLE_BASIS_POINTS
from ledger_core.model.checks import (
    check_amounts,
    check_count,
    check_currency_code,
    check_id,
    check_ids,
    check_metadata,
    check_range,
    invalid,
)
from ledger_core.rules.earnings import Share


class Sale(Struct, gc=False):
    order_id: str
    buyer_id: str
    currency: str
    amount_micros: int
    shares: tuple[Share, ...] = ()
    sku: str = ""
    metadata: dict[str, str] | None = None


def check_sales(sales: Sequence[Sale]) -> None:
    """Refuses if any one is malformed. It goes a field at a time, and most fields repeat."""
    order_ids, buyer_ids, codes, amounts, shares, skus, metadata = zip(
        *map(astuple, sales), strict=True
    )
    check_ids("sale.order_id", order_ids)
    check_ids("sale.buyer_id", buyers := set(buyer_ids))
    for code in set(codes):
        check_currency_code("sale.currency", code)
    check_amounts("sale.amount_micros", amounts)
    check_ids("sale.sku", set(filter(None, skus)))
    for pairs in filter(None, metadata):
        check_metadata("sale.metadata", pairs)
    sellers: set[str] = set()
    for each in set(shares):
        sellers.update(_checked_sellers(each))
    if not sellers.isdisjoint(buyers) and any(sale.buyer_id in dict(sale.shares) for sale in sales):
        raise invalid("sale.shares.seller_id", "must not be the buyer")


def _checked_sellers(shares: Sequence[Share]) -> dict[str, int]:
    by_seller = dict(shares)
    if len(shares) > 1:
        check_count("sale.shares", len(shares), 0, MAX_SHARES)
        if len(by_seller) < len(shares):
            raise invalid("sale.shares", "must name each seller once")
    for seller_id, points in shares:
        check_id("sale.shares.seller_id", seller_id)
        check_range("sale.shares.basis_points", points, 1, WHOLE_BASIS_POINTS)
    if shares and (total := sum(by_seller.values())) != WHOLE_BASIS_POINTS:
        raise invalid("sale.shares", f"must add up to 10,000 basis points, not {total:,}")
    return by_seller
