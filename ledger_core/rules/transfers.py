"""Transfers between wallets: recorded in a session, or posted on their own."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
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
from ledger_core.model.history import AccountKind, Claim, Entry, LineRow
from ledger_core.model.lines import Detail, Kind, Line, LotMove, encode
from ledger_core.model.rows import Allowance, Balance, Session
from ledger_core.rules import refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.lots import TRANSFERABLE, Portions
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, confirm

T = TypeVar("T")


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
        for place, (owner_id, currency, micros) in enumerate(self.legs):
            leg = f"transfer.legs[{place}]"
            if not isinstance(owner_id, str):
                raise invalid(f"{leg}.owner_id", 'is required; "" means the platform')
            check_optional_id(f"{leg}.owner_id", owner_id)
            check_currency_code(f"{leg}.currency", currency)
            check_range(f"{leg}.amount_micros", micros, -MAX_AMOUNT_MICROS, MAX_AMOUNT_MICROS)
            if not micros:
                raise invalid(f"{leg}.amount_micros", "must not be zero")
            if micros < 0 and not owner_id:
                raise invalid(f"{leg}.amount_micros", "must be a credit for the platform")
            nets[currency] += micros
        if len({leg[:2] for leg in self.legs}) < len(self.legs):
            raise invalid("transfer.legs", "must name each owner and currency once")
        for currency, net in nets.items():
            if net:
                raise invalid("transfer.legs", f"must net to zero in {currency}, not to {net:,}")


class _Move(Operation[Confirmation]):
    # See spending.check_debit.
    is_recovery = False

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
        needs[Claim].add(self.key)
        needs[Balance].update(leg[:2] for leg in self.wallet_legs)
        for owner_id, currency, micros in self.debits:
            needs.debits[owner_id, currency] -= micros
        if self.caller.scope:
            needs[Allowance].update((self.scope, *leg[:2]) for leg in self.debits)

    def apply(self, books: Books) -> Confirmation:
        self._check_legs(lambda leg: books.config.currency(leg.currency, leg.amount_micros))
        named = (
            self.session_id
            and self.key not in books.archived
            and refusals.named_session(books, self.scope, self.session_id)
        )
        claim = books.claim(self.key)
        needs_allowances = self.caller.scope and not (claim and self.caller.owns(claim.line()))
        allowances = {leg: self._allowance(books, leg) for leg in self.debits if needs_allowances}
        books.check_unarchived(self.key, "transfer.transfer_id")
        if claim:
            if claim.line().detail.fingerprint != self.fingerprint:
                raise refusals.conflict("transfer.transfer_id")
            # A transfer's confirmation has no state, so any would say that the money has moved.
            if books.follow_ups.get(claim.id):
                raise Refusal(Reason.ALREADY_REFUNDED, "the transfer has been reversed")
            return confirm(claim, replayed=True)
        if named:
            refusals.check_open(named)
        portions = self._check_legs(lambda leg: self._check_wallet(books, leg, allowances.get(leg)))

        taken = {
            leg: spending.debit(
                books,
                books.balances[leg[:2]],
                -leg.amount_micros,
                allowances.get(leg),
                portions[leg],
                self.is_recovery,
            )
            for leg in self.debits
        }
        return confirm(self.write(books, self._lines(taken)), replayed=False)

    def _check_legs(self, check: Callable[[Leg], T]) -> dict[Leg, T]:
        legs = self.transfer.legs
        return dict(zip(legs, refusals.check_each("transfer.legs", legs, check), strict=True))

    def _allowance(self, books: Books, leg: Leg) -> Allowance:
        allowance = books.live_allowance(self.scope, leg.owner_id, leg.currency)
        if allowance is None or not allowance.allow_transfers or allowance.offers_only:
            raise refusals.no_allowance(leg.owner_id, leg.currency)
        return allowance

    def _check_wallet(self, books: Books, leg: Leg, allowance: Allowance | None) -> Portions:
        if leg.amount_micros < 0:
            debit = books.balances[leg[:2]], -leg.amount_micros, allowance
            return spending.check_debit(books, *debit, TRANSFERABLE, self.is_recovery)
        if leg.owner_id:
            spending.check_room(books.balances[leg[:2]], leg.amount_micros)
        return []

    def _lines(self, taken: dict[Leg, list[LotMove] | None]) -> list[Line]:
        first = Detail(self.transfer.metadata or None, fingerprint=self.fingerprint)
        return [
            Line(
                Kind.TRANSFER,
                *leg,
                self.transfer.transfer_id,
                self.scope,
                self.caller.token_id,
                bool(self.caller.scope),
                detail=replace(Detail(leg=place) if place else first, lots=taken.get(leg)),
            )
            for place, leg in enumerate(self.wallet_legs)
        ]


class RecordTransfer(_Move):
    def __init__(self, caller: Caller, scope: str, transfer: Transfer, session_id: int = 0) -> None:
        caller.check_new_ids([transfer.transfer_id])
        super().__init__(caller, caller.resolve_scope(scope, required=True), transfer, session_id)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.by(Session, "scope").add(self.scope)
        if self.session_id:
            needs[Session].add(self.session_id)

    def write(self, books: Books, lines: list[Line]) -> LineRow:
        return books.record(lines, self.key)


class PostTransfer(_Move):
    is_recovery = True

    def __init__(self, caller: Caller, transfer: Transfer) -> None:
        super().__init__(caller, "", transfer)

    def write(self, books: Books, lines: list[Line]) -> LineRow:
        legs = [
            Entry(AccountKind.WALLET, owner_id, None, currency, micros)
            for owner_id, currency, micros in self.wallet_legs
        ]
        first_id = books.next_line_id
        books.post(Kind.TRANSFER, legs, AccountKind.REVENUE, lines=lines, key=self.key)
        return books.lines.row(first_id)
