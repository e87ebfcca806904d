"""The first step of erasing an owner's free text, and what keeps it from being copied back."""

from collections.abc import Iterable

from msgspec.structs import replace

from ledger_core.model.actions import State, Subject
from ledger_core.model.checks import check_id
from ledger_core.model.lines import Line
from ledger_core.model.rows import Erasure, Owner
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation


class EraseOwner(Operation[int]):
    """Records that the owner's text up to now may go, and gives that time.

    It holds the owner's lock, so all that it covers has been committed, and every later commit
    knows of it. Only then is the text removed, in ledger_core/privacy/erasing.py.
    """

    is_always_logged = True

    def __init__(self, owner_id: str) -> None:
        check_id("owner_id", owner_id)
        self.owner_id = owner_id

    def declare(self, needs: Needs) -> None:
        needs[Owner].add(self.owner_id)
        needs[Erasure].add(self.owner_id)

    def apply(self, books: Books) -> int:
        if owner := books.owners.get(self.owner_id):
            owner.note = ""
        books[Erasure][self.owner_id] = Erasure(self.owner_id, books.now)
        return books.now

    def logged_state(self, books: Books) -> State:
        found = books[Erasure].get(self.owner_id)
        return {(Subject.ERASURE, self.owner_id, ""): {"time": found.time}} if found else {}


def declare_copy(needs: Needs, line: Line, owner_ids: Iterable[str] = ()) -> None:
    """For an operation that repeats the line's metadata. The others are a transfer's parties."""
    if line.detail.metadata:
        needs[Erasure].update((line.owner_id, *owner_ids))


def as_copied(books: Books, line: Line, time: int, owner_ids: Iterable[str] = ()) -> Line:
    """Without metadata that an erasure covers, even if that has yet to be removed or cannot be."""
    if line.detail.metadata:
        erasures = map(books[Erasure].get, (line.owner_id, *owner_ids))
        if any(each and each.time >= time for each in erasures):
            return replace(line, detail=replace(line.detail, metadata=None))
    return line
