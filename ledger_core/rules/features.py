"""Finds out whether a commit has read too little, for lack of knowing what its tenant uses."""

from collections import Counter

from ledger_core.limits import MAX_EXPIRED_IN_PASSING
from ledger_core.model.catalogue import Offer
from ledger_core.model.lots import Lot
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Features


def features_met(books: Books) -> Features:
    offers = books[Offer].values()
    now, lots = books.now, books[Lot].values()
    overdue = Counter(
        [(lot.owner_id, lot.currency) for lot in lots if lot.expire_time and lot.has_run_out(now)]
    )
    return Features(
        offers=bool(offers),
        buyer_limits=any(offer.counts_buyers for offer in offers),
        lots=any(balance.lot_totals for balance in books.balances.values()),
        overdue_lots=max(overdue.values(), default=0) >= MAX_EXPIRED_IN_PASSING,
    )


def learn(known: Features, assumed: Features, books: Books) -> bool:
    """Adds to what is `known`, and says whether the books show more than was `assumed`."""
    met = features_met(books)
    new = [name for name in met.__struct_fields__ if getattr(met, name) > getattr(assumed, name)]
    for name in new:
        setattr(known, name, True)
    return bool(new)
