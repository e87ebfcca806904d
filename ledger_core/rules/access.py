"""What may be spent, and by whom: allowances and frozen owners."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from ledger_core.limits import DAY, MAX_BALANCE_MICROS, MAX_BATCH_ITEMS, MAX_TTL, SECOND
from ledger_core.model.actions import State, Subject
from ledger_core.model.checks import (
    check_count,
    check_currency_code,
    check_duration,
    check_id,
    check_note,
    check_optional_id,
    check_range,
    invalid,
)
from ledger_core.model.rows import (
    Allowance,
    DeadGrant,
    Owner,
)
from ledger_core.model.tables import Lock
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation

_ANY_CURRENCY = ""
_GRANT = ("scope", "owner_id", "grant_id")
# A guess at how many allowances a scope has, which only the commit finds out.
_SCOPE_WEIGHT = 64


class Grant(Struct, frozen=True):
    grant_id: str
    scope: str
    owner_id: str
    currency: str
    cap_micros: int
    ttl: int | None = None
    allow_transfers: bool = False
    offers_only: bool = False
    allow_consume: bool = False
    platform: str = ""

    @property
    def key(self) -> tuple[str, str, str]:
        return (self.scope, self.owner_id, self.currency)

    def check(self) -> None:
        check_id("allowances.grant_id", self.grant_id)
        check_id("allowances.scope", self.scope)
        check_id("allowances.owner_id", self.owner_id)
        check_currency_code("allowances.currency", self.currency)
        check_range("allowances.cap_micros", self.cap_micros, 0, MAX_BALANCE_MICROS)
        check_optional_id("allowances.platform", self.platform)
        if self.ttl is not None:
            check_duration("allowances.ttl", self.ttl, SECOND, MAX_TTL)


class GrantAllowances(Operation[None]):
    def __init__(self, grants: Sequence[Grant]) -> None:
        check_count("allowances", len(grants), 1, MAX_BATCH_ITEMS)
        for grant in grants:
            grant.check()
        if len({grant.key for grant in grants}) < len(grants):
            raise invalid("allowances", "must name each scope, owner and currency once")
        self.grants = grants
        self.weight = len(grants)

    def declare(self, needs: Needs) -> None:
        for grant in self.grants:
            needs[Allowance].add(grant.key)
            needs.by(DeadGrant, *_GRANT).add((grant.scope, grant.owner_id, grant.grant_id))

    def apply(self, books: Books) -> None:
        for grant in self.grants:
            books.config.currency(grant.currency)
        dead = books[DeadGrant]
        for grant in self.grants:
            named = (grant.scope, grant.owner_id, grant.grant_id)
            if (*named, grant.currency) in dead or (*named, _ANY_CURRENCY) in dead:
                continue
            current, used_micros = books.allowances.get(grant.key), 0
            if current and current.grant_id == grant.grant_id:
                used_micros = current.used_micros
            elif current:
                _bury(books, current.scope, current.owner_id, current.grant_id, current.currency)
            books.allowances[grant.key] = Allowance(
                *grant.key,
                grant.grant_id,
                grant.cap_micros,
                used_micros,
                books.now + (grant.ttl or DAY),
                grant.allow_transfers,
                grant.offers_only,
                grant.allow_consume,
                grant.platform,
            )

    def logged_state(self, books: Books) -> State:
        return _state_of(books, [books.allowances.get(grant.key) for grant in self.grants])


def check_scopes(scope: str, owner_id: str, every_scope: bool) -> None:
    if not every_scope:
        check_id("scope", scope)
    elif scope:
        raise invalid("scope", "must be empty with every_scope")
    (check_id if every_scope else check_optional_id)("owner_id", owner_id)


class RevokeAllowances(Operation[int]):
    """Gives how many it revoked."""

    def __init__(
        self,
        scope: str,
        owner_id: str = "",
        grant_id: str = "",
        every_scope: bool = False,
        note: str = "",
    ) -> None:
        check_scopes(scope, owner_id, every_scope)
        check_optional_id("grant_id", grant_id)
        check_note("note", note)
        self.scope = scope
        self.owner_id = owner_id
        self.grant_id = grant_id
        self.note = note
        self.weight = 1 if owner_id and scope else _SCOPE_WEIGHT
        # The scopes to lock. For every scope, only the owner's allowances tell which they are.
        self._scopes = {scope} if scope else set()

    def declare(self, needs: Needs) -> None:
        needs.locks[Lock.SCOPE].update(self._scopes)
        if not self.scope:
            needs.by(Allowance, "owner_id").add(self.owner_id)
        elif self.owner_id:
            needs.by(Allowance, "scope", "owner_id").add((self.scope, self.owner_id))
            needs.by(DeadGrant, *_GRANT).add((self.scope, self.owner_id, self.grant_id))
        else:
            needs.by(Allowance, "scope").add(self.scope)

    def needs_more(self, books: Books) -> bool:
        if self.scope:
            return False
        # All of the owner's rows were read, so all must be locked, whichever grant is meant.
        found = {scope for scope, owner_id, _ in books.allowances if owner_id == self.owner_id}
        unlocked = found - self._scopes
        self._scopes |= unlocked
        return bool(unlocked)

    def apply(self, books: Books) -> int:
        named = self._named(books)
        for each in named:
            del books.allowances[each.scope, each.owner_id, each.currency]
            _bury(books, each.scope, each.owner_id, each.grant_id, each.currency)
        # "Player left" can overtake "player joined", which must then do nothing.
        if self.scope and self.owner_id and self.grant_id:
            _bury(books, self.scope, self.owner_id, self.grant_id, _ANY_CURRENCY)
        return len(named)

    def logged_state(self, books: Books) -> State:
        return _state_of(books, self._named(books))

    def _named(self, books: Books) -> list[Allowance]:
        return [
            allowance
            for allowance in books.allowances.values()
            if self.scope in ("", allowance.scope)
            and self.owner_id in ("", allowance.owner_id)
            and self.grant_id in ("", allowance.grant_id)
        ]


def _state_of(books: Books, allowances: Iterable[Allowance | None]) -> State:
    return {
        (Subject.ALLOWANCE, each.owner_id, f"{each.currency} {each.scope}"): {
            "grant_id": each.grant_id,
            "cap_micros": each.cap_micros,
            "expire_time": each.expire_time,
        }
        for each in allowances
        if each and each.expire_time > books.now
    }


def _bury(books: Books, *grant: str) -> None:
    books[DeadGrant][grant] = DeadGrant(*grant)


class SetFrozen(Operation[None]):
    """The owner's row keeps why they were last frozen. The log has every reason."""

    is_always_logged = True

    def __init__(self, owner_id: str, frozen: bool | None, note: str = "") -> None:
        check_id("owner_id", owner_id)
        if not isinstance(frozen, bool):
            raise invalid("frozen", "is required: true or false")
        check_note("note", note)
        self.owner_id = owner_id
        self.frozen = frozen
        self.note = note

    def declare(self, needs: Needs) -> None:
        needs[Owner].add(self.owner_id)

    def apply(self, books: Books) -> None:
        owner = books.owners.setdefault(self.owner_id, Owner(self.owner_id))
        if self.frozen and (self.note or not owner.frozen):
            owner.note = self.note
        owner.frozen = self.frozen

    def logged_state(self, books: Books) -> State:
        owner = books.owners.get(self.owner_id)
        # Freezing again for another reason is a change, though that reason stays out of the facts.
        is_frozen = bool(owner and owner.frozen)
        has_reason = not (owner and is_frozen and self.frozen and self.note not in ("", owner.note))
        return {(Subject.FREEZE, self.owner_id, ""): {"frozen": is_frozen, "noted": has_reason}}
