"""The drain's posting: one seller's parked shares move to their debt and earnings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import compress
from operator import le

from msgspec import Struct

from ledger_core.model import chains, ids
from ledger_core.model.history import AccountKind, Entry, Memo
from ledger_core.model.lines import Kind, Line
from ledger_core.model.rows import Accrual
from ledger_core.rules import earnings
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

_PARKING = (Kind.SALE, Kind.CAPTURE)
# A row's shares cost a commit far less than the row does.
_SHARES_PER_WEIGHT = 16


class VerifiedSale(Struct, gc=False):
    time: int
    line: Line
    # The latest of the lines that follow its order.
    latest: Line | None


def parked_parts(line: Line) -> dict[str, int]:
    """What the line parked, by seller."""
    if line.kind not in _PARKING or line.detail.direct:
        return {}
    return {seller_id: micros for seller_id, _, micros in line.parts if micros}


def is_rightly_parked(parked: int, part: int, returned: int, drain_id: int | None) -> bool:
    """Refunds have taken `returned` of the part back. Those after a drain left the row alone."""
    return parked == part - returned if drain_id is None else part - returned <= parked <= part


def returned_of(part: int, sale: Line, latest: Line | None) -> int:
    """How much of a part has been given back, going by the order's latest follow-up."""
    paid = sale.detail.paid_micros or -sale.amount_micros
    refunded = latest.detail.refunded_micros if latest else 0
    return earnings.given_back(part, refunded, paid) if refunded and paid > 0 else 0


def matches_sales(accrual: Accrual, sales: Mapping[int, VerifiedSale]) -> bool:
    """Whether a pending row says just what its hashed sales, and their orders' refunds, say."""
    block, time, seller_id, currency = accrual.key()
    for sale_id, parked in zip(accrual.transaction_ids, accrual.amounts, strict=True):
        sale = sales.get(sale_id)
        if sale is None or sale.time != time or sale_id >> ids.BLOCK_BITS != block:
            return False
        part = parked_parts(sale.line).get(seller_id)
        if not part or sale.line.currency != currency:
            return False
        if parked != (part - returned_of(part, sale.line, sale.latest) if sale.latest else part):
            return False
    return 0 < len(set(accrual.transaction_ids)) == len(accrual.transaction_ids)


class DrainSeller(Operation[bool]):
    """Credits verified rows of one seller and currency. Says whether any were still pending."""

    def __init__(self, verified: Sequence[Accrual]) -> None:
        self.seller_id = verified[0].seller_id
        self.currency = verified[0].currency
        self.verified = {accrual.key(): accrual for accrual in verified}
        self.weight = sum([1 + len(each.amounts) // _SHARES_PER_WEIGHT for each in verified])

    def declare(self, needs: Needs) -> None:
        needs.without_lots.add((self.seller_id, self.currency))
        needs[Accrual].update(self.verified)

    def apply(self, books: Books) -> bool:
        # A refund or another drain may have come first.
        pending = []
        for key, verified in self.verified.items():
            accrual = books[Accrual].get(key)
            if accrual is None or not _is_at_most(accrual, verified):
                raise chains.broken(f"an accrual of seller {self.seller_id!r}")
            if accrual.drain_id is None and any(accrual.amounts):
                pending.append(accrual)
        if not pending:
            return False

        by_shard: defaultdict[int, int] = defaultdict(int)
        drained: list[int] = []
        for accrual in pending:
            accrual.drain_id = books.next_transaction_id
            by_shard[ids.shard_of(accrual.transaction_ids[0])] += sum(accrual.amounts)
            drained += compress(accrual.transaction_ids, accrual.amounts)
        total = sum(by_shard.values())
        earnings.count_parked(books, self.seller_id, self.currency, -total)
        legs = earnings.credit(books, self.seller_id, self.currency, total)
        last_shard, _ = by_shard.popitem()
        for shard, micros in by_shard.items():
            legs.append(Entry(AccountKind.SETTLEMENT_ACCRUAL, None, shard, self.currency, -micros))
        memo = Memo(accrual_ids=drained)
        books.post(
            Kind.DRAIN, legs, AccountKind.SETTLEMENT_ACCRUAL, rest_shard=last_shard, memo=memo
        )
        return True


def _is_at_most(accrual: Accrual, verified: Accrual) -> bool:
    same_sales = accrual.transaction_ids == verified.transaction_ids
    return same_sales and all(map(le, accrual.amounts, verified.amounts))
