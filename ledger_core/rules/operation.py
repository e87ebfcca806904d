"""What every write looks like to the commit pipeline."""

from abc import ABC, abstractmethod
from collections.abc import Set
from enum import IntEnum
from typing import Generic, TypeVar

from msgspec import Struct

from ledger_core.errors import Refusal
from ledger_core.model.actions import State
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Line
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs

Outcome = TypeVar("Outcome", covariant=True)


class Operation(ABC, Generic[Outcome]):
    """One step of a commit. If it refuses, it changes nothing. Its constructor checks the fields.

    A commit may run it more than once, so `apply` keeps nothing between runs.
    """

    # Roughly how many rows' worth of work it is, for sizing commits and queues.
    weight = 1
    # How many of its caller's requests it stands for.
    item_count = 1
    # Whether the log of actions has it whoever the caller is, and not only for staff.
    is_always_logged = False
    # The caller's reason, for that log.
    note = ""
    # The skus whose stocks it may lock.
    skus: Set[str] = frozenset()
    # A commit reads what sales need by their offers as stored, so no sale may share one with this.
    changes_offers = False

    @abstractmethod
    def declare(self, needs: Needs) -> None:
        """Says what must be locked and read. `apply` can see nothing else."""

    def needs_more(self, books: Books) -> bool:
        """For the rare need that only the rows tell. Remembers it for `declare` in the next run."""
        return False

    @abstractmethod
    def apply(self, books: Books) -> Outcome:
        """Makes every check, in the order of the reasons, and only then changes the books."""

    def logged_state(self, books: Books) -> State:
        """For the log, which compares it before and after: what it changes and does not post."""
        return {}

    def attempt(self, books: Books) -> Outcome | Refusal:
        head = books.head
        before = head.last_line_id, head.last_transaction_id
        try:
            return self.apply(books)
        except Refusal as refusal:
            if (head.last_line_id, head.last_transaction_id) != before:
                raise RuntimeError(f"{type(self).__name__} refused after writing") from refusal
            return refusal.with_traceback(None)


class OrderState(IntEnum):
    NONE = 0
    HELD = 1
    PAID = 2
    RELEASED = 3
    EXPIRED = 4
    REFUNDED = 5


class Confirmation(Struct, gc=False):
    """Where a call landed: a transaction, or a place in a session."""

    replayed: bool
    transaction_id: int | None
    session_id: int | None = None
    sequence: int = 0
    available_micros: int = 0
    order_state: OrderState = OrderState.NONE
    refunded_micros: int = 0
    # A replayed payout's.
    is_reversed: bool = False
    # The line of a new sale of an offer, which stores more than its request tells.
    offer_line: Line | None = None


def confirm(
    row: LineRow, replayed: bool, available: int = 0, state: OrderState = OrderState.NONE
) -> Confirmation:
    if row.session_id:
        return Confirmation(replayed, None, row.session_id, row.number, available, state)
    return Confirmation(replayed, row.number, None, 0, available, state)


def confirm_run(
    session_id: int | None, first: int, availables: list[int], state: OrderState
) -> list[Confirmation]:
    """For new orders with consecutive sequences in the session or, with none, transaction ids."""
    numbered = enumerate(availables, first)
    if session_id:
        return [Confirmation(False, None, session_id, n, left, state) for n, left in numbered]
    return [Confirmation(False, n, None, 0, left, state) for n, left in numbered]
