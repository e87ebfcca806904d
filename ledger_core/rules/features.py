"""Finds out whether a commit has read too little, for lack of knowing what its tenant uses."""

from collections import Counter
from operator import attrgetter

from ledger_core.limits import MAX_EXPIRED_IN_PASSING
from ledger_core.model.catalogue import Offer
from ledger_core.model.lots import Lot
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Features

_LOT_TOTALS = attrgetter("lot_totals")


def learn(known: Features, assumed: Features, books: Books) -> bool:
    """Adds to what is `known`, and says whether the books show more than was `assumed`."""
    offers, lots, new = books[Offer].values(), books[Lot].values(), []
    if offers and not assumed.offers:
        new.append("offers")
    if offers and not assumed.buyer_limits and any(offer.counts_buyers for offer in offers):
        new.append("buyer_limits")
    if not assumed.lots and any(map(_LOT_TOTALS, books.balances.values())):
        new.append("lots")
    if lots and not assumed.overdue_lots and _most_run_out(books) >= MAX_EXPIRED_IN_PASSING:
        new.append("overdue_lots")
    for name in new:
        setattr(known, name, True)
    return bool(new)


def _most_run_out(books: Books) -> int:
    """The most lots that have run out in any one wallet."""
    run_out = [lot for lot in books[Lot].values() if lot.expire_time and lot.has_run_out(books.now)]
    return max(Counter([(lot.owner_id, lot.currency) for lot in run_out]).values(), default=0)
