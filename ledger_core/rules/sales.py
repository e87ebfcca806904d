"""A sale as a caller asks for it, and what makes one malformed."""

from collections.abc import Container, Sequence
from functools import lru_cache

from msgspec import Struct

from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_QUANTITY, MAX_SHARES, WHOLE_BASIS_POINTS
from ledger_core.model.checks import (
    check_count,
    check_currency_code,
    check_id,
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
    """Refuses if any one is malformed."""
    for sale in sales:
        check_id("sale.order_id", sale.order_id)
        check_id("sale.buyer_id", sale.buyer_id)
        check_range("sale.amount_micros", sale.amount_micros, 1, MAX_AMOUNT_MICROS)
        if sale.metadata:
            check_metadata("sale.metadata", sale.metadata)
        rarer = sale.quantity, sale.recipient_id, sale.fee_basis_points, sale.platform
        if sale.buyer_id in _checked_terms(sale.currency, sale.shares, sale.sku, *rarer):
            raise invalid("sale.shares.seller_id", "must not be the buyer")


# Few sales differ in these. A refusal is not cached, and basis points must already be integers.
@lru_cache(maxsize=4_096, typed=True)
def _checked_terms(
    code: str,
    shares: tuple[Share, ...],
    sku: str,
    quantity: int,
    recipient_id: str,
    fee_basis_points: int | None,
    platform: str,
) -> Container[str]:
    """Gives the sellers."""
    check_currency_code("sale.currency", code)
    check_optional_id("sale.sku", sku)
    check_range("sale.quantity", quantity, 1, MAX_QUANTITY)
    check_optional_id("sale.recipient_id", recipient_id)
    check_fee("sale.fee_basis_points", fee_basis_points)
    check_optional_id("sale.platform", platform)
    return checked_sellers("sale.shares", shares)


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
