"""The drain's posting: one seller's parked shares move to their debt and earnings."""

from collections import defaultdict
from collections.abc import Sequence

from msgspec.structs import replace

from ledger_core.rules import chains, earnings, ids
from ledger_core.rules.books import Books, Needs
from ledger_core.rules.model import (
    AccountKind,
    Accrual,
    Entry,
    Kind,
    Memo,
    Transaction,
    line_decoder,
)
from ledger_core.rules.operation import Operation


def matches_sale(accrual: Accrual, sale: Transaction, refunded_micros: int) -> bool:
    """Whether a pending row says just what its hashed sale, and that order's refunds, say."""
    if not chains.is_intact(sale) or sale.header.kind not in (Kind.SALE, Kind.CAPTURE):
        return False
    line = line_decoder.decode(sale.line_bodies[0])
    for seller_id, _, part in line.parts:
        if seller_id == accrual.seller_id and not line.detail.direct:
            paid = line.detail.paid_micros or -line.amount_micros
            stored = (accrual.currency, accrual.amount_micros, accrual.refunded_micros)
            return stored == (line.currency, part, earnings.given_back(part, refunded_micros, paid))
    return False


class DrainSeller(Operation[bool]):
    """Credits verified rows of one seller and currency. Says whether any were still pending."""

    def __init__(self, verified: Sequence[Accrual]) -> None:
        self.seller_id = verified[0].seller_id
        self.currency = verified[0].currency
        self.keys = [(accrual.transaction_id, accrual.seller_id) for accrual in verified]
        self.verified = verified
        self.weight = len(verified)

    def declare(self, needs: Needs) -> None:
        needs.wallets.add((self.seller_id, self.currency))
        needs.touched_accruals += self.keys

    def apply(self, books: Books) -> bool:
        # A refund or another drain may have come first.
        by_shard: defaultdict[int, int] = defaultdict(int)
        drain_id, drained = books.next_transaction_id, []
        for key, verified in zip(self.keys, self.verified, strict=True):
            accrual = books.accruals.setdefault(key, replace(verified))
            parked = verified.amount_micros - accrual.refunded_micros
            if parked and accrual.drain_id is None:
                accrual.drain_id = drain_id
                books.changes.accruals.add(key)
                by_shard[ids.shard_of(accrual.transaction_id)] += parked
                drained.append(accrual.transaction_id)
        if not drained:
            return False

        legs = earnings.credit(books, self.seller_id, self.currency, sum(by_shard.values()))
        last_shard, _ = by_shard.popitem()
        for shard, micros in by_shard.items():
            legs.append(Entry(AccountKind.SETTLEMENT_ACCRUAL, None, shard, self.currency, -micros))
        memo = Memo(accrual_ids=drained)
        books.post(
            Kind.DRAIN, legs, AccountKind.SETTLEMENT_ACCRUAL, rest_shard=last_shard, memo=memo
        )
        return True
