"""How reads meet the archive. What is before the cut is left out, even if its rows are still here.

Ask in the snapshot that the answer is read from, since a cut may be made at any moment.
"""

from enum import Enum
from typing import NamedTuple, TypeVar

from psycopg.pq.abc import PGresult

from ledger_core.errors import Reason, Refusal
from ledger_core.model.cuts import time_text
from ledger_core.model.lines import encode
from ledger_core.postgres.queries import Tx, named_queries, value_of
from ledger_core.reports.paging import Listing, Page

T = TypeVar("T")

_SQL = named_queries(__package__, "archived")


class Of(Enum):
    """Whose history. Each is the name of a query."""

    TENANT = "of_tenant"
    # These two are named by an owner and a currency.
    WALLET = "of_wallet"
    SELLER = "of_seller"
    OWNER_ITEMS = "of_items"
    SCOPE = "of_scope"
    TOKEN = "of_token"


class Floor(NamedTuple):
    """The time before which some history is archived. It is zero if none of it is."""

    time: int

    def check(self, time: int, what: str) -> None:
        """Refuses a read that needs history from this time."""
        if time < self.time:
            raise self.refusal(what)

    def refusal(self, what: str) -> Refusal:
        message = f"{what} reaches into history before {time_text(self.time)}, which is archived"
        return Refusal(Reason.ARCHIVED, message)

    def ending(self, page: Page[T], listing: Listing, place: object) -> Page[T]:
        """A list that runs into the archive has no last page: its final token is refused."""
        return Page(page.items, listing.token(place)) if self.time and not page.next_token else page


def floor(tx: Tx, of: Of = Of.TENANT, *names: str) -> Floor:
    return floor_with_queued(tx, of, *names)[0]


def floor_with_queued(tx: Tx, of: Of, *names: str) -> tuple[Floor, list[PGresult]]:
    """Also gives the results of what was queued, which shares the round trip."""
    tx.queue(_SQL[of.value], key=encode(names).decode(), name=names[0] if names else "")
    *queued, result = tx.flush()
    return Floor(value_of(result, int) or 0), queued
