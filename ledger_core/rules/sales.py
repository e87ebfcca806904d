"""A sale as a caller asks for it, and what makes one malformed."""

from collections.abc import Sequence
from functools import lru_cache

from msgspec import Struct

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_QUANTITY, MAX_SHARES, WHOLE_BASIS_POINTS
from ledger_core.model import ids
from ledger_core.model.callers import Caller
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
from ledger_core.model.rows import Wallet
from ledger_core.rules.earnings import Share

# Compared by identity, so that a library caller's 1.0 or True is checked, and refused.
_ONE = 1


class SaleTerms(Struct, eq=False, gc=False):
    """What many sales have in common. They may share one of these, so nothing may change it."""

    currency: str
    shares: tuple[Share, ...] = ()
    sku: str = ""
    metadata: dict[str, str] | None = None
    quantity: int = 1
    recipient_id: str = ""
    fee_basis_points: int | None = None
    platform: str = ""


class Sale(Struct, gc=False):
    order_id: str
    buyer_id: str
    amount_micros: int
    terms: SaleTerms


class Summary(Struct, gc=False):
    """What some well-formed sales name."""

    # One for each sale.
    keys: list[str]
    wallets: set[Wallet]
    sellers: set[Wallet]
    skus: set[str]
    # Whether any has metadata, a quantity, a recipient, a fee or a platform.
    has_rarer_fields: bool = False


def check_sales(caller: Caller, sales: Sequence[Sale]) -> Summary:
    """Refuses if any one is malformed or forbidden. What they share is checked only once."""
    order_ids = [sale.order_id for sale in sales]
    caller.check_new_ids(order_ids)
    found = Summary([], {(sale.buyer_id, sale.terms.currency) for sale in sales}, set(), set())
    all_terms = {sale.terms for sale in sales}
    for terms in all_terms:
        if (
            terms.metadata
            or terms.quantity is not _ONE
            or terms.recipient_id
            or terms.fee_basis_points is not None
            or terms.platform
        ):
            _check_rarer_fields(caller, terms)
            found.has_rarer_fields = True
    check_ids("sale.order_id", order_ids)
    starts = {}
    for buyer_id, _ in found.wallets:
        check_id("sale.buyer_id", buyer_id)
        starts[buyer_id] = ids.order_keys(caller.tenant_id, buyer_id)
    check_amounts("sale.amount_micros", [sale.amount_micros for sale in sales])
    for terms in all_terms:
        found.sellers.update(_checked_terms(terms.currency, terms.shares, terms.sku))
        found.skus.add(terms.sku)
    found.skus.discard("")
    if not found.sellers.isdisjoint(found.wallets) and any(map(_pays_its_buyer, sales)):
        raise invalid("sale.shares.seller_id", "must not be the buyer")
    found.keys = ids.keys_of_orders([(starts[sale.buyer_id], sale.order_id) for sale in sales])
    return found


def _pays_its_buyer(sale: Sale) -> bool:
    return sale.buyer_id in dict(sale.terms.shares)


# Few sales differ in these. A refusal is not cached, and basis points must already be integers.
@lru_cache(maxsize=4_096)
def _checked_terms(code: str, shares: tuple[Share, ...], sku: str) -> tuple[Wallet, ...]:
    """Gives the sellers' accounts."""
    check_currency_code("sale.currency", code)
    check_optional_id("sale.sku", sku)
    check_shares("sale.shares", shares)
    return tuple([(seller_id, code) for seller_id, _ in shares])


def _check_rarer_fields(caller: Caller, terms: SaleTerms) -> None:
    if caller.scope and (terms.platform or terms.fee_basis_points is not None):
        raise Refusal(Reason.FORBIDDEN, "only a backend may give a sale's fee or platform")
    check_metadata("sale.metadata", terms.metadata or {})
    check_range("sale.quantity", terms.quantity, 1, MAX_QUANTITY)
    check_optional_id("sale.recipient_id", terms.recipient_id)
    check_fee("sale.fee_basis_points", terms.fee_basis_points)
    check_optional_id("sale.platform", terms.platform)


def check_fee(field: str, basis_points: int | None) -> None:
    if basis_points is not None:
        check_range(field, basis_points, 0, WHOLE_BASIS_POINTS)


def check_shares(field: str, shares: Sequence[Share]) -> None:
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
