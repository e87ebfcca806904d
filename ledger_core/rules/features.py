"""Finds out whether a commit has read too little, for lack of knowing what its tenant uses."""

from collections import Counter
from itertools import compress
from operator import attrgetter

from msgspec.structs import astuple

from ledger_core.limits import MAX_EXPIRED_IN_PASSING
from ledger_core.model.catalogue import Offer
from ledger_core.model.lots import Lot
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Features

_LOT_TOTALS, _COUNTS_BUYERS = attrgetter("lot_totals"), attrgetter("counts_buyers")


def learn(known: Features, assumed: Features, books: Books) -> bool:
    """Adds to what is `known`, and says whether the books show more than was `assumed`."""
    offers = books[Offer].values()
    met = Features(
        assumed.offers or bool(offers),
        assumed.buyer_limits or any(map(_COUNTS_BUYERS, offers)),
        assumed.lots or any(map(_LOT_TOTALS, books.balances.values())),
        assumed.overdue_lots or _most_run_out(books) >= MAX_EXPIRED_IN_PASSING,
    )
    if met == assumed:
        return False
    # One at a time, so that none that another commit has just learnt is lost.
    for name in compress(met.__struct_fields__, astuple(met)):
        setattr(known, name, True)
    return True


def _most_run_out(books: Books) -> int:
    """The most lots that have run out in any one wallet."""
    run_out = [lot for lot in books[Lot].values() if lot.expire_time and lot.has_run_out(books.now)]
    if not run_out:
        return 0
    return max(Counter([(lot.owner_id, lot.currency) for lot in run_out]).values())
