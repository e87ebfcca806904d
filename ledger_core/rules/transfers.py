"""Transfers between wallets: recorded in a session, or posted on their own."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from msgspec import Struct

from ledger_core.limits import MAX_AMOUNT_MICROS, MAX_LEGS
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import (
    check_count,
    check_currency_code,
    check_id,
    check_metadata,
    check_optional_id,
    check_range,
    invalid,
)
from ledger_core.model.rows import (
    AccountKind,
    Allowance,
    Detail,
    Entry,
    Kind,
    Line,
    LineRow,
    encode,
)
from ledger_core.rules import spending
from ledger_core.rules.books import Books, Needs
from ledger_core.rules.operation import Confirmation, Operation, confirm


class Leg(NamedTuple):
    # Empty for the platform's revenue.
    owner_id: str
    currency: str
    amount_micros: int


class Transfer(Struct):
    transfer_id: str
    legs: Sequence[Leg]
    metadata: dict[str, str] | None = None

    def check(self) -> None:
        check_id("transfer.transfer_id", self.transfer_id)
        check_count("transfer.legs", len(self.legs), 2, MAX_LEGS)
        check_metadata("transfer.metadata", self.metadata or {})
        nets: Counter[str] = Counter()
        for owner_id, currency, micros in self.legs:
            check_optional_id("transfer.legs.owner_id", owner_id)
            check_currency_code("transfer.legs.currency", currency)
            check_range(
                "transfer.legs.amount_micros", micros, -MAX_AMOUNT_MICROS, MAX_AMOUNT_MICROS
            )
            if not micros:
                raise invalid("transfer.legs.amount_micros", "must not be zero")
            if micros < 0 and not owner_id:
                raise invalid("transfer.legs.amount_micros", "must be a credit for the platform")
            nets[currency] += micros
        if len({leg[:2] for leg in self.legs}) < len(self.legs):
            raise invalid("transfer.legs", "must name each owner and currency once")
        if any(nets.values()):
            raise invalid("transfer.legs", "must net to zero in each currency")


class _Move(Operation[Confirmation]):
    # A backend's posted transfer may debit a frozen owner, to recover stolen money.
    stops_at_frozen = True

    def __init__(self, caller: Caller, scope: str, transfer: Transfer, session_id: int = 0) -> None:
        transfer.check()
        self.caller = caller
        self.scope = scope
        self.transfer = transfer
        self.session_id = session_id
        self.key = ids.tenant_key(caller.tenant_id, Kind.TRANSFER, transfer.transfer_id)
        self.fingerprint = ids.digest(encode(sorted(transfer.legs)).decode())
        self.wallet_legs = [leg for leg in transfer.legs if leg.owner_id]
        self.debits = [leg for leg in transfer.legs if leg.amount_micros < 0]
        self.weight = len(transfer.legs)

    @abstractmethod
    def write(self, books: Books, lines: list[Line]) -> LineRow: ...

    def declare(self, needs: Needs) -> None:
        needs.claims.append(self.key)
        needs.wallets.update(leg[:2] for leg in self.wallet_legs)
        if self.caller.scope:
            needs.allowances.update((self.scope, *leg[:2]) for leg in self.debits)

    def apply(self, books: Books) -> Confirmation:
        # A wrong step outranks an unknown currency, so the known ones go first.
        known = books.config.currencies
        for leg in sorted(self.transfer.legs, key=lambda leg: leg.currency not in known):
            books.config.currency(leg.currency, leg.amount_micros)
        named = self.session_id and spending.named_session(books, self.scope, self.session_id)
        claim = books.claims.get(self.key)
        needs_allowances = self.caller.scope and not (claim and self.caller.owns(claim.line()))
        allowed = [(leg, self._allowance(books, leg)) for leg in self.debits if needs_allowances]
        if claim:
            if claim.line().detail.fingerprint != self.fingerprint:
                raise spending.conflict("transfer.transfer_id")
            return confirm(claim, replayed=True)
        if named:
            spending.check_open(named)
        self._check_funds(books, allowed)

        for leg, allowance in allowed:
            allowance.used_micros -= leg.amount_micros
            books.changes.used_allowances.add((self.scope, leg.owner_id, leg.currency))
        return confirm(self.write(books, self._lines()), replayed=False)

    def _allowance(self, books: Books, leg: Leg) -> Allowance:
        allowance = books.live_allowance((self.scope, leg.owner_id, leg.currency))
        if allowance is None or not allowance.allow_transfers:
            raise spending.no_allowance(leg.owner_id, leg.currency)
        return allowance

    def _check_funds(self, books: Books, allowed: list[tuple[Leg, Allowance]]) -> None:
        for leg in self.debits:
            if self.stops_at_frozen and leg.owner_id in books.frozen:
                raise spending.frozen(leg.owner_id)
        for leg, allowance in allowed:
            if allowance.used_micros - leg.amount_micros > allowance.cap_micros:
                raise spending.allowance_exceeded(leg.owner_id, leg.currency)
        for owner_id, currency, micros in self.debits:
            if books.balances[owner_id, currency].available + micros < 0:
                raise spending.insufficient_funds(owner_id, currency)
        for owner_id, currency, micros in self.wallet_legs:
            if micros > 0:
                spending.check_room(books.balances[owner_id, currency], micros)

    def _lines(self) -> list[Line]:
        first = Detail(self.transfer.metadata or None, fingerprint=self.fingerprint)
        return [
            Line(
                Kind.TRANSFER,
                *leg,
                self.transfer.transfer_id,
                self.scope,
                self.caller.token_id,
                bool(self.caller.scope),
                detail=Detail(leg=place) if place else first,
            )
            for place, leg in enumerate(self.wallet_legs)
        ]


class RecordTransfer(_Move):
    def __init__(self, caller: Caller, scope: str, transfer: Transfer, session_id: int = 0) -> None:
        caller.check_new_ids([transfer.transfer_id])
        super().__init__(caller, caller.resolve_scope(scope, required=True), transfer, session_id)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.latest_sessions.add(self.scope)
        if self.session_id:
            needs.sessions.add(self.session_id)

    def write(self, books: Books, lines: list[Line]) -> LineRow:
        return books.record(self.scope, [self.key], lines)[0]


class PostTransfer(_Move):
    stops_at_frozen = False

    def __init__(self, caller: Caller, transfer: Transfer) -> None:
        super().__init__(caller, "", transfer)

    def write(self, books: Books, lines: list[Line]) -> LineRow:
        legs = [
            Entry(AccountKind.WALLET, owner_id, None, currency, micros)
            for owner_id, currency, micros in self.wallet_legs
        ]
        books.post(Kind.TRANSFER, legs, AccountKind.REVENUE, lines=lines, key=self.key)
        return books.claims[self.key]
