"""A sale as a caller asks for it, and what makes one malformed."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import astuple

from ledger_core.limits import MAX_QUANTITY, MAX_SHARES, WHOLE_BASIS_POINTS
from ledger_core.model.checks import (
    check_amounts,
    check_count,
    check_currency_code,
    check_id,
    check_ids,
    check_metadata,
    check_optional_id,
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
    quantity: int = 1
    recipient_id: str = ""
    fee_basis_points: int | None = None
    platform: str = ""


def check_sales(sales: Sequence[Sale]) -> None:
    """Refuses if any one is malformed. It goes a field at a time, and most fields repeat."""
    order_ids, buyer_ids, codes, amounts, shares, skus, metadata, *rarer = zip(
        *map(astuple, sales), strict=True
    )
    for quantity, recipient_id, fee_basis_points, platform in set(zip(*rarer, strict=True)):
        check_range("sale.quantity", quantity, 1, MAX_QUANTITY)
        check_optional_id("sale.recipient_id", recipient_id)
        check_fee("sale.fee_basis_points", fee_basis_points)
        check_optional_id("sale.platform", platform)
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
        sellers.update(checked_sellers("sale.shares", each))
    if not sellers.isdisjoint(buyers) and any(sale.buyer_id in dict(sale.shares) for sale in sales):
        raise invalid("sale.shares.seller_id", "must not be the buyer")


def check_fee(field: str, basis_points: int | None) -> None:
    if basis_points is not None:
        check_range(field, basis_points, 0, WHOLE_BASIS_POINTS)


def checked_sellers(field: str, shares: Sequence[Share]) -> dict[str, int]:
    by_seller = dict(shares)
    if len(shares) > 1:
        check_count(field, len(shares), 0, MAX_SHARES)
        if len(by_seller) < len(shares):
            raise invalid(field, "must name each seller once")
    for seller_id, points in shares:
        check_id(f"{field}.seller_id", seller_id)
        check_range(f"{field}.basis_points", points, 1, WHOLE_BASIS_POINTS)
    if shares and (total := sum(by_seller.values())) != WHOLE_BASIS_POINTS:
        raise invalid(field, f"must add up to 10,000 basis points, not {total:,}")
    return by_seller
