"""How a sale is split, and how sellers are credited and made to give back."""

from collections.abc import Iterable

from ledger_core.limits import WHOLE_BASIS_POINTS
from ledger_core.model.history import AccountKind, Entry, LineRow
from ledger_core.model.ids import BLOCK_BITS
from ledger_core.model.lines import Line, Part
from ledger_core.model.rows import Accrual, Balance
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs

Share = tuple[str, int]
_PARKED, _REVENUE = AccountKind.SETTLEMENT_ACCRUAL, AccountKind.REVENUE


def split(amount_micros: int, fee_basis_points: int, shares: Iterable[Share]) -> list[Part]:
    """The fee is rounded up and each share down. The platform keeps whatever is not listed."""
    rest = amount_micros * (WHOLE_BASIS_POINTS - fee_basis_points) // WHOLE_BASIS_POINTS
    parts = []
    for seller_id, points in shares:
        parts.append((seller_id, points, rest * points // WHOLE_BASIS_POINTS))
    return parts


def given_back(part_micros: int, refunded_micros: int, paid_micros: int) -> int:
    """How much of their part a seller has returned once that much of the order is refunded."""
    return -(-part_micros * refunded_micros // paid_micros)


def payable(balance: Balance, waiting_micros: int) -> int:
    return max(0, balance.earned - balance.debt + min(0, balance.available) - waiting_micros)


def credit(books: Books, seller_id: str, currency: str, micros: int) -> list[Entry]:
    """The legs that credit a seller: their debt first, then their earnings."""
    repaid = min(micros, books.balances[seller_id, currency].debt)
    wait = books.config.currencies[currency].earnings_wait
    mature_time = books.now + wait if wait else None
    return [
        Entry(AccountKind.RECEIVABLE, seller_id, None, currency, repaid, mature_time),
        Entry(AccountKind.EARNED, seller_id, None, currency, micros - repaid, mature_time),
    ]


def declare_sellers(needs: Needs, sales: Iterable[tuple[str, Iterable[Share]]]) -> None:
    """Takes each sale's currency and shares. Parking locks no seller, which is its whole point."""
    if not needs.config.settings.accrual_split:
        needs[Balance].update((seller, code) for code, shares in sales for seller, _ in shares)


def count_parked(books: Books, seller_id: str, currency: str, micros: int) -> None:
    """For a change to the seller's parked shares, which a later operation may ask about."""
    if sums := books.seller_sums.get((seller_id, currency)):
        sums.parked += micros


def post_sale(books: Books, line: Line, key: str | None, *legs: Entry) -> LineRow:
    return books.post_line(line, key, (*legs, *legs_of_sale(books, line)), _REVENUE)


def legs_of_sale(books: Books, line: Line) -> list[Entry]:
    """Parks or credits the shares of the next transaction: a charge, a capture or a renewal."""
    if not line.detail.direct:
        return [_park(books, line)]
    code = line.currency
    return [leg for seller, _, micros in line.parts for leg in credit(books, seller, code, micros)]


def _park(books: Books, line: Line) -> Entry:
    total, transaction_id, accruals = 0, books.next_transaction_id, books.accruals
    for seller_id, _, micros in line.parts:
        if micros:
            total += micros
            key = transaction_id >> BLOCK_BITS, books.now, seller_id, line.currency
            if (accrual := accruals.get(key)) is None:
                accrual = accruals[key] = Accrual(*key, [], [])
            accrual.transaction_ids.append(transaction_id)
            accrual.amounts.append(micros)
            count_parked(books, seller_id, line.currency, micros)
    return Entry(_PARKED, None, books.shard, line.currency, total)
