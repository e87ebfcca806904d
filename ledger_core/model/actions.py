"""The log of who did what. An action is a transaction with no entries, so its chain covers it.

Its memo has the token, the free text in `note`, and everything else in `action`.
"""

from enum import StrEnum, auto
from typing import Any

from msgspec import Struct

from ledger_core.model.tables import CommitTime, Numeric, Row, Table

# The method of the actions that record what a ledger held before it had a log.
BASELINE = "Baseline"

Fields = dict[str, Any]


class Subject(StrEnum):
    """What a fact is about. Each comment says what the fact's name is."""

    # The id of the order, top-up, transfer, payout or change to items.
    LINE = auto()
    POSTING = auto()
    # The order's id.
    SUBSCRIPTION = auto()
    # The currency and the scope, with a space between.
    ALLOWANCE = auto()
    # The currency's code.
    LIMIT = auto()
    CURRENCY = auto()
    # The id or sku.
    ITEM = auto()
    OFFER = auto()
    TOKEN = auto()
    # The cut's number.
    ARCHIVE = auto()
    # These have no name.
    FREEZE = auto()
    ERASURE = auto()
    SETTINGS = auto()
    SHARDS = auto()
    # From here on, the log has all of the tenant's freezes and currencies.
    COMPLETE = auto()


class Fact(Struct, array_like=True, gc=False):
    """The fields of one thing that changed. None stands for a thing that is not there."""

    subject: Subject
    owner_id: str
    name: str
    before: Fields | None
    after: Fields | None


# Things as they stand, by their subject, owner and name.
State = dict[tuple[Subject, str, str], Fields]


def changes(before: State, after: State) -> list[Fact]:
    """Only fields that differ, so that no action vouches for a field which it did not set."""
    facts = []
    for key in before | after:
        old, new = before.get(key), after.get(key)
        if old == new:
            continue
        if old and new:
            differing = [field for field in new if old[field] != new[field]]
            old, new = ({field: each[field] for field in differing} for each in (old, new))
        facts.append(Fact(*key, old, new))
    return facts


class Action(Struct, frozen=True, gc=False):
    actor: str
    method: str
    facts: list[Fact]

    def listed_under(self) -> set[str]:
        """Its owners, and the empty id for the whole log, which leaves baselines out."""
        owner_ids = {fact.owner_id for fact in self.facts}
        return owner_ids - {""} if self.method == BASELINE else owner_ids | {""}


class ListedAction(Row):
    table = Table("action_index", ("owner_id", "transaction_id"))

    owner_id: str
    transaction_id: int
    token_id: int
    time: CommitTime


class DailyCredit(Row):
    """What a support token has credited on the last day that it credited anything."""

    table = Table("daily_credits", ("token_id", "currency"))

    token_id: int
    currency: str
    # Days since 1970, in UTC.
    day: int
    used_micros: Numeric
