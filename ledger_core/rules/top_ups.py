"""Issuing money, taking it back after a dispute, and returning it if the dispute is won."""

from typing import ClassVar

from ledger_core.errors import Reason, Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import (
    check_amount,
    check_currency_code,
    check_id,
    check_metadata,
    check_note,
    check_optional_id,
)
from ledger_core.model.rows import (
    AccountKind,
    Balance,
    Claim,
    Detail,
    Kind,
    Line,
)
from ledger_core.rules import refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, confirm
from ledger_core.rules.orders import FollowUp


class TopUp(Operation[Confirmation]):
    def __init__(
        self,
        caller: Caller,
        top_up_id: str,
        owner_id: str,
        currency: str,
        amount_micros: int,
        source: str = "",
        metadata: dict[str, str] | None = None,
    ) -> None:
        check_id("top_up_id", top_up_id)
        check_id("owner_id", owner_id)
        check_currency_code("currency", currency)
        check_amount("amount_micros", amount_micros)
        check_optional_id("source", source)
        if metadata:
            check_metadata("metadata", metadata)
        self.key = ids.tenant_key(caller.tenant_id, Kind.TOP_UP, top_up_id)
        self.wallet = (owner_id, currency)
        self.line = Line(
            Kind.TOP_UP,
            owner_id,
            currency,
            amount_micros,
            top_up_id,
            token_id=caller.token_id,
            detail=Detail(metadata or None, source=source),
        )

    def declare(self, needs: Needs) -> None:
        needs[Claim].add(self.key)
        needs[Balance].add(self.wallet)

    def apply(self, books: Books) -> Confirmation:
        amount = self.line.amount_micros
        books.config.currency(self.line.currency, amount)
        balance = books.balances[self.wallet]
        if claim := books.claims.get(self.key):
            first = claim.line()
            if (first.owner_id, first.currency, first.amount_micros) != (*self.wallet, amount):
                raise refusals.conflict("top_up_id")
            return confirm(claim, True, balance.available)
        spending.check_room(balance, amount)
        row = books.post_line(self.line, self.key, (), AccountKind.ISSUANCE)
        return confirm(row, False, balance.available)


class _Dispute(FollowUp[Confirmation]):
    """A top-up has at most two follow-ups, in a fixed order, so their places are their claims."""

    origin_name = "the top-up"
    kind: ClassVar[Kind]
    place: ClassVar[int]
    sign: ClassVar[int]

    def __init__(self, caller: Caller, top_up_id: str, note: str = "") -> None:
        check_id("top_up_id", top_up_id)
        check_note("note", note)
        super().__init__(caller, ids.tenant_key(caller.tenant_id, Kind.TOP_UP, top_up_id))
        self.note = note

    def apply(self, books: Books) -> Confirmation:
        top_up, balance = self.order(books), books.balances[self.wallet]
        if len(top_up.follow_ups) > self.place:
            return confirm(top_up.follow_ups[self.place], True, balance.available)
        if len(top_up.follow_ups) < self.place:
            raise Refusal(Reason.WRONG_STATE, "the top-up has not been charged back")
        micros = self.sign * top_up.line.amount_micros
        line = top_up.follow(self.caller, self.kind, micros, [], Detail(note=self.note))
        row = books.post_line(line, None, (), AccountKind.ISSUANCE)
        return confirm(row, False, balance.available)


class Chargeback(_Dispute):
    kind, place, sign = Kind.CHARGEBACK, 0, -1


class ReverseChargeback(_Dispute):
    kind, place, sign = Kind.CHARGEBACK_REVERSAL, 1, 1
