"""How reads meet the archive. What is before the cut is left out, even if its rows are still here.

Ask in the snapshot that the answer is read from, since a cut may be made at any moment.
"""

from enum import Enum
from typing import NamedTuple, TypeVar

from ledger_core.errors import Reason, Refusal
from ledger_core.model.cuts import time_text
from ledger_core.model.lines import encode
from ledger_core.postgres.queries import Tx, decode_list, named_queries, value_of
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
    _queue(tx, of, names)
    return Floor(value_of(tx.flush()[-1], int) or 0)


def floor_with_queued(tx: Tx, item_type: type[T], of: Of, *names: str) -> tuple[Floor, list[T]]:
    """Also gives the documents of the query that was queued last, in the same round trip."""
    _queue(tx, of, names)
    *_, listed, time = tx.flush()
    return Floor(value_of(time, int) or 0), decode_list(listed.get_value(0, 0), item_type)


def _queue(tx: Tx, of: Of, names: tuple[str, ...]) -> None:
    tx.queue(_SQL[of.value], key=encode(names).decode(), name=names[0] if names else "")
