"""How a sale is split, and how sellers are credited and made to give back."""

from collections.abc import Iterable, Sequence

from ledger_core.limits import WHOLE_BASIS_POINTS
from ledger_core.model.ids import BLOCK_BITS
from ledger_core.model.rows import AccountKind, Accrual, Balance, Entry, Line, LineRow, Part
from ledger_core.rules.books import Books, Needs

Share = tuple[str, int]
_PARKED = AccountKind.SETTLEMENT_ACCRUAL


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
        needs.wallets.update((seller, code) for code, shares in sales for seller, _ in shares)


def post_sales(
    books: Books, lines: Sequence[Line], keys: Sequence[str | None], *legs: Entry
) -> list[LineRow]:
    """Posts charges, a capture or a renewal. Every posted share is parked or credited here."""
    all_legs = ((*legs, *_share_legs(books, line)) for line in lines)
    return books.post_lines(lines, keys, all_legs, AccountKind.REVENUE)


def _share_legs(books: Books, line: Line) -> list[Entry]:
    currency = line.currency
    if line.detail.direct:
        return [
            leg
            for seller_id, _, micros in line.parts
            for leg in credit(books, seller_id, currency, micros)
        ]
    total, transaction_id, parked = 0, books.next_transaction_id, books.changes.parked
    for seller_id, _, micros in line.parts:
        if micros:
            total += micros
            key = transaction_id >> BLOCK_BITS, books.now, seller_id, currency
            if (accrual := parked.get(key)) is None:
                accrual = parked[key] = Accrual(*key, [], [])
            accrual.transaction_ids.append(transaction_id)
            accrual.amounts.append(micros)
    return [Entry(_PARKED, None, books.shard, currency, total)]
