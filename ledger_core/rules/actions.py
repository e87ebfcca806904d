"""Logs what a request changed, in the commit that changes it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from ledger_core.errors import Refusal
from ledger_core.model.actions import BASELINE, Action, Fact, ListedAction, Subject, changes
from ledger_core.model.callers import Caller
from ledger_core.model.history import Memo
from ledger_core.model.lines import Kind, line_decoder
from ledger_core.model.tables import Lock
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

# What the ledger does by itself, even when a call brings it on.
_UPKEEP = (Kind.NET, Kind.DRAIN, Kind.EXPIRY)


class Heading(NamedTuple):
    """What an action is logged as."""

    method: str
    note: str = ""


class Logged(Operation[list[Any]]):
    """Runs a request's operations, and gives each one's outcome or Refusal.

    It works out what they changed, so a replay or a refusal logs nothing. Those with the same
    heading share one action, which keeps a bulk change from flooding the log.
    """

    def __init__(
        self, caller: Caller, operations: Sequence[Operation[Any]], heading: Heading | None = None
    ) -> None:
        self.caller = caller
        self.operations = operations
        self.heading = heading
        self.weight = sum(operation.weight for operation in operations)
        self.changes_offers = any(operation.changes_offers for operation in operations)
        self.skus = {sku for operation in operations for sku in operation.skus}
        self.item_count = sum(operation.item_count for operation in operations)

    def declare(self, needs: Needs) -> None:
        for operation in self.operations:
            operation.declare(needs)

    def needs_more(self, books: Books) -> bool:
        falls_short = [operation.needs_more(books) for operation in self.operations]
        return any(falls_short)

    def apply(self, books: Books) -> list[Any]:
        outcomes = []
        found: defaultdict[Heading, list[Fact]] = defaultdict(list)
        for operation in self.operations:
            before, posted_count = operation.logged_state(books), len(books.transactions)
            outcomes.append(outcome := operation.attempt(books))
            is_logged = self.caller.is_staff or operation.is_always_logged
            if is_logged and not isinstance(outcome, Refusal):
                facts = found[self.heading or Heading(type(operation).__name__, operation.note)]
                facts += changes(before, operation.logged_state(books))
                facts += _posted_since(books, posted_count)
        for heading, facts in found.items():
            if facts:
                _log(books, self.caller, heading, facts)
        return outcomes


class LogFreezes(Operation[None]):
    """Gives the log a baseline of those of the owners who are frozen, with the reasons."""

    def __init__(self, caller: Caller, owner_ids: Sequence[str]) -> None:
        self.caller = caller
        self.owner_ids = owner_ids
        self.weight = len(owner_ids)

    def declare(self, needs: Needs) -> None:
        needs.locks[Lock.OWNER].update(self.owner_ids)

    def apply(self, books: Books) -> None:
        by_note = defaultdict(list)
        for owner in map(books.owners.get, self.owner_ids):
            if owner and owner.frozen:
                fact = Fact(Subject.FREEZE, owner.owner_id, "", None, {"frozen": True})
                by_note[owner.note].append(fact)
        for note, facts in by_note.items():
            _log(books, self.caller, Heading(BASELINE, note), facts)


def _log(books: Books, caller: Caller, heading: Heading, facts: list[Fact]) -> None:
    action = Action(caller.actor, heading.method, facts)
    memo = Memo(
        token_id=caller.token_id,
        note=heading.note,
        after_line_id=books.head.last_line_id,
        action=action,
    )
    posted_id = books.note(Kind.ACTION, memo).header.id
    for owner_id in action.listed_under():
        row = ListedAction(owner_id, posted_id, caller.token_id, books.now)
        books[ListedAction][owner_id, posted_id] = row


def _posted_since(books: Books, count: int) -> Iterator[Fact]:
    for posted in books.transactions[count:]:
        header = posted.header
        if header.kind in _UPKEEP:
            continue
        for line in map(line_decoder.decode, posted.line_bodies):
            if not line.detail.expired:
                moved = {"kind": line.kind, "currency": line.currency, "micros": line.amount_micros}
                if line.detail.refund_id:
                    moved["refund_id"] = line.detail.refund_id
                yield Fact(Subject.LINE, line.owner_id, line.reference_id, None, moved)
        if not posted.line_bodies:
            memo = posted.memo()
            owner_id, did = memo.owner_id, dict[str, Any](kind=header.kind)
            if memo.items:
                did["items"] = [(each.item_id, each.kind, each.amount) for each in memo.items]
            for entry in header.entries[:1]:
                owner_id = entry.owner_id or ""
                did |= {"currency": entry.currency, "micros": entry.amount_micros}
            yield Fact(Subject.POSTING, owner_id, memo.reference_id or memo.payout_id, None, did)
