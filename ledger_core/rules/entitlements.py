"""What owners have of the catalogue's items, and the changes to it that no sale makes."""

from collections.abc import Iterable, Sequence
from typing import ClassVar, NamedTuple

import msgspec

from ledger_core import limits
from ledger_core.errors import Reason, Refusal
from ledger_core.model import cuts, ids
from ledger_core.model.callers import Caller
from ledger_core.model.catalogue import Entitlement, Item, ItemHistory
from ledger_core.model.checks import (
    check_count,
    check_duration,
    check_id,
    check_note,
    check_range,
    invalid,
    not_found,
)
from ledger_core.model.history import Memo, PostingClaim
from ledger_core.model.lines import ItemChange, ItemKind, Kind
from ledger_core.model.rows import Allowance
from ledger_core.rules import refusals
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

# Looking up an enum's member is slow enough to show in a loop.
_DURABLE, _CONSUMABLE = ItemKind.DURABLE, ItemKind.CONSUMABLE


class Grant(NamedTuple):
    """As a caller asks for it."""

    item_id: str
    units: int = 0
    duration: int | None = None

    def amount_for(self, kind: ItemKind) -> int:
        field = f"the grant of {self.item_id!r}"
        if bool(self.units) != (kind is _CONSUMABLE):
            raise invalid(field, "must have a count if, and only if, the item is consumable")
        if bool(self.duration) != (kind is ItemKind.TIMED):
            raise invalid(field, "must have a duration if, and only if, the item is timed")
        return self.units or self.duration or 1


def check_grants(field: str, grants: Sequence[Grant], fewest: int, most: int) -> None:
    check_count(field, len(grants), fewest, most)
    for place, (item_id, units, duration) in enumerate(grants):
        check_id(f"{field}[{place}].item_id", item_id)
        check_range(f"{field}[{place}].count", units, 0, limits.MAX_ITEM_COUNT)
        if duration is not None:
            longest = limits.MAX_ITEM_DURATION
            check_duration(f"{field}[{place}].duration", duration, limits.SECOND, longest)
    if len({grant.item_id for grant in grants}) < len(grants):
        raise invalid(field, "must name each item once")


def figure_after(kind: ItemKind, before: int, amount: int, now: int) -> int:
    """Taking too much takes all. Time is added from the later of now and the item's end."""
    if kind is _CONSUMABLE:
        return max(0, before + amount)
    if kind is _DURABLE:
        return int(amount > 0)
    if amount > 0:
        return min(max(before, now) + amount, limits.END_OF_TIME)
    return max(before + amount, now) if before > now else before


def figure_of(books: Books, owner_id: str, item_id: str) -> int:
    owned = books.entitlements.get((owner_id, item_id))
    return owned.figure if owned else 0


def change(
    books: Books, owner_id: str, grants: Iterable[tuple[str, ItemKind, int]], line_id: int | None
) -> list[ItemChange]:
    """That line or, with none, the very next transaction has to carry what this returns."""
    owned, changes = books.entitlements, []
    for item_id, kind, amount in grants:
        row = owned.get(key := (owner_id, item_id))
        before = row.figure if row else 0
        after = figure_after(kind, before, amount, books.now)
        if row:
            row.figure = after
        elif after:
            owned[key] = Entitlement(owner_id, item_id, kind, after)
        changes.append(ItemChange(item_id, kind, amount, before, after))
    if changes:
        if (history := books.item_history.get(owner_id)) is None:
            history = books.item_history[owner_id] = ItemHistory(owner_id, books.now, [], [])
        if line_id:
            history.line_ids.append(line_id)
        else:
            history.transaction_ids.append(books.next_transaction_id)
    return changes


class ItemsChanged(NamedTuple):
    replayed: bool
    # The figure that the first of the items has now.
    figure: int


class _ChangeItems(Operation[ItemsChanged]):
    kind: ClassVar[Kind]
    id_field: ClassVar[str]
    sign: ClassVar[int]

    def __init__(
        self,
        caller: Caller,
        reference_id: str,
        owner_id: str,
        grants: Sequence[Grant],
        note: str = "",
    ) -> None:
        caller.check_new_ids([reference_id])
        check_id(self.id_field, reference_id)
        check_id("owner_id", owner_id)
        self.check(grants)
        check_note("note", note)
        self.caller = caller
        self.reference_id = reference_id
        self.owner_id = owner_id
        self.grants = grants
        self.note = note
        self.key = ids.owner_key(caller.tenant_id, self.kind, owner_id, reference_id)
        self.weight = len(grants)

    def check(self, grants: Sequence[Grant]) -> None:
        check_grants("grants", grants, 1, limits.MAX_GRANTS)

    def declare(self, needs: Needs) -> None:
        needs[PostingClaim].add(self.key)
        needs[Item].update(grant.item_id for grant in self.grants)
        needs[Entitlement].update((self.owner_id, grant.item_id) for grant in self.grants)

    def apply(self, books: Books) -> ItemsChanged:
        items = books[Item]
        known = [
            (grant, items[grant.item_id].kind) for grant in self.grants if grant.item_id in items
        ]
        asked = [(grant.item_id, kind, self.sign * grant.amount_for(kind)) for grant, kind in known]
        if unknown := [grant.item_id for grant in self.grants if grant.item_id not in items]:
            raise not_found(f"the item {unknown[0]!r}")
        claim = books[PostingClaim].get(self.key)
        first = msgspec.json.decode(claim.memo, type=Memo) if claim and claim.memo else None
        may_see = self.admit(books, first)
        if claim and claim.is_archived:
            raise cuts.archived(self.id_field)
        if first is None:
            self.check_owned(books)
            memo = Memo(
                token_id=self.caller.token_id,
                note=self.note,
                reference_id=self.reference_id,
                owner_id=self.owner_id,
                scope=self.caller.scope,
                items=change(books, self.owner_id, asked, None),
                after_line_id=books.head.last_line_id,
            )
            books.note(self.kind, memo, self.key)
        elif {(each.item_id, each.kind, each.amount) for each in first.items or ()} != set(asked):
            raise refusals.conflict(self.id_field)
        figure = figure_of(books, self.owner_id, asked[0][0]) if may_see else 0
        return ItemsChanged(first is not None, figure)

    def admit(self, books: Books, first: Memo | None) -> bool:
        """Refuses a caller who may not do this, and says whether it may see the owner's items."""
        return True

    def check_owned(self, books: Books) -> None:
        """For a call that is not a replay."""


class GrantItems(_ChangeItems):
    kind, id_field, sign = Kind.GRANT_ITEMS, "grant_id", 1


class TakeItems(_ChangeItems):
    """Takes as much as the owner has, as a refund does."""

    kind, id_field, sign = Kind.TAKE_ITEMS, "take_id", -1


class Consume(_ChangeItems):
    kind, id_field, sign = Kind.CONSUME, "consume_id", -1

    def check(self, grants: Sequence[Grant]) -> None:
        check_id("item_id", grants[0].item_id)
        check_range("count", grants[0].units, 1, limits.MAX_ITEM_COUNT)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        if self.caller.scope:
            needs.by(Allowance, "scope", "owner_id").add((self.caller.scope, self.owner_id))

    def admit(self, books: Books, first: Memo | None) -> bool:
        if not (scope := self.caller.scope):
            return True
        found = (
            books.live_allowance(scope, self.owner_id, code) for code in books.config.currencies
        )
        live = list(filter(None, found))
        if not any(each.allow_consume for each in live) and not (first and first.scope == scope):
            message = f"this scope holds no allowance to use up the items of {self.owner_id!r}"
            raise Refusal(Reason.NO_ALLOWANCE, message)
        return bool(live)

    def check_owned(self, books: Books) -> None:
        ((item_id, count, _),) = self.grants
        if (has := figure_of(books, self.owner_id, item_id)) < count:
            message = f"{self.owner_id!r} has {has:,} of {item_id!r}, and this needs {count:,}"
            raise Refusal(Reason.NOT_ENOUGH_ITEMS, message)
