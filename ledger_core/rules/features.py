"""Finds out whether a commit has read too little, for lack of knowing what its tenant uses."""

from collections import Counter
from copy import copy
from operator import attrgetter

from ledger_core.limits import MAX_EXPIRED_IN_PASSING
from ledger_core.model.catalogue import Offer
from ledger_core.model.lots import Lot
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Features

_LOT_TOTALS = attrgetter("lot_totals")


def learn(known: Features, assumed: Features, books: Books) -> bool:
    """Adds to what is `known`, and says whether the books show more than was `assumed`."""
    offers, lots, met = books[Offer].values(), books[Lot], copy(assumed)
    if offers and not met.offers:
        known.offers = met.offers = True
    if offers and not met.buyer_limits and any(offer.counts_buyers for offer in offers):
        known.buyer_limits = met.buyer_limits = True
    if not met.lots and any(map(_LOT_TOTALS, books.balances.values())):
        known.lots = met.lots = True
    if lots and not met.overdue_lots and _most_run_out(books) >= MAX_EXPIRED_IN_PASSING:
        known.overdue_lots = met.overdue_lots = True
    return met != assumed


def _most_run_out(books: Books) -> int:
    """The most lots that have run out in any one wallet."""
    run_out = [lot for lot in books[Lot].values() if lot.expire_time and lot.has_run_out(books.now)]
    return max(Counter([(lot.owner_id, lot.currency) for lot in run_out]).values(), default=0)
