"""A sale as a caller asks for it, and what makes one malformed."""

from collections.abc import Collection, Sequence
from functools import lru_cache

from msgspec import Struct

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_QUANTITY, MAX_SHARES, WHOLE_BASIS_POINTS
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import (
    check_count,
    check_currency_code,
    check_id,
    check_metadata,
    check_optional_id,
    check_range,
    invalid,
)
from ledger_core.model.rows import Wallet
from ledger_core.rules.earnings import Share

# Compared by identity, so that a library caller's 1.0 or True is checked, and refused.
_ONE = 1


class Sale(Struct, gc=False):
    order_id: str
    buyer_id: str
    currency: str
    amount_micros: int
    shares: tuple[Share, ...] = ()
    sku: str = ""
    # Several sales may share one, so nothing may change it.
    metadata: dict[str, str] | None = None
    quantity: int = 1
    recipient_id: str = ""
    fee_basis_points: int | None = None
    platform: str = ""


class Summary(Struct, gc=False):
    """What some well-formed sales name."""

    # One for each sale.
    keys: list[str]
    # The buyers', each with what its orders' keys are made from.
    wallets: dict[Wallet, ids.OrderKeys]
    sellers: set[Wallet]
    skus: set[str]
    # Whether any has metadata, a quantity, a recipient, a fee or a platform.
    has_rarer_fields: bool = False


def check_sales(caller: Caller, sales: Sequence[Sale]) -> Summary:
    """Refuses if any one is malformed or forbidden. What they repeat is checked only once."""
    found, tenant_id = Summary([], {}, set(), set()), caller.tenant_id
    sellers_by_terms: dict[tuple[object, ...], Collection[Wallet]] = {}
    for sale in sales:
        if (
            sale.metadata
            or sale.quantity is not _ONE
            or sale.recipient_id
            or sale.fee_basis_points is not None
            or sale.platform
        ):
            _check_rarer_fields(caller, sale)
            found.has_rarer_fields = True
        order_id, buyer_id, code = sale.order_id, sale.buyer_id, sale.currency
        check_id("sale.order_id", order_id)
        if (keys := found.wallets.get(wallet := (buyer_id, code))) is None:
            check_id("sale.buyer_id", buyer_id)
            keys = found.wallets[wallet] = ids.order_keys(tenant_id, buyer_id)
        check_range("sale.amount_micros", sale.amount_micros, 1, MAX_AMOUNT_MICROS)
        if (sellers := sellers_by_terms.get(terms := (code, sale.shares, sale.sku))) is None:
            sellers = sellers_by_terms[terms] = _checked_terms(*terms)
            found.sellers.update(sellers)
            found.skus.add(sale.sku)
        if wallet in sellers:
            raise invalid("sale.shares.seller_id", "must not be the buyer")
        found.keys.append(ids.key_among(keys, order_id))
    found.skus.discard("")
    return found


# Few sales differ in these. A refusal is not cached, and basis points must already be integers.
@lru_cache(maxsize=4_096)
def _checked_terms(code: str, shares: tuple[Share, ...], sku: str) -> tuple[Wallet, ...]:
    """Gives the sellers' accounts."""
    check_currency_code("sale.currency", code)
    check_optional_id("sale.sku", sku)
    check_shares("sale.shares", shares)
    return tuple([(seller_id, code) for seller_id, _ in shares])


def _check_rarer_fields(caller: Caller, sale: Sale) -> None:
    if caller.scope and (sale.platform or sale.fee_basis_points is not None):
        raise Refusal(Reason.FORBIDDEN, "only a backend may give a sale's fee or platform")
    check_metadata("sale.metadata", sale.metadata or {})
    check_range("sale.quantity", sale.quantity, 1, MAX_QUANTITY)
    check_optional_id("sale.recipient_id", sale.recipient_id)
    check_fee("sale.fee_basis_points", sale.fee_basis_points)
    check_optional_id("sale.platform", sale.platform)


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
