"""Taking a top-up back after a dispute, and returning the money if the dispute is won.

Version 1 allowed one chargeback of the whole top-up, and one reversal. Their lines claim no key.
They are the top-up's first and second follow-ups, and count as those of the empty chargeback id.
"""

from typing import ClassVar

from ledger_core.errors import Reason, Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import check_amount, check_id, check_note, check_optional_id
from ledger_core.model.history import AccountKind, Claim, LaterLine, LineRow
from ledger_core.model.lines import Detail, Kind, Line
from ledger_core.model.lots import PLAIN, Lot
from ledger_core.rules import lots, refusals
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, confirm
from ledger_core.rules.orders import FollowUp, History


def charged_back_micros(top_up: History) -> int:
    """By the chargebacks that stand."""
    latest = top_up.latest
    if latest.kind is Kind.CHARGEBACK and latest.detail.chargeback_id is None:
        return -latest.amount_micros
    return latest.detail.refunded_micros


class _Dispute(FollowUp[Confirmation]):
    origin_name = "the top-up"
    kind: ClassVar[Kind]
    step_in_version_1: ClassVar[int]

    def __init__(
        self, caller: Caller, top_up_id: str, note: str = "", chargeback_id: str = ""
    ) -> None:
        check_id("top_up_id", top_up_id)
        check_note("note", note)
        check_optional_id("chargeback_id", chargeback_id)
        super().__init__(caller, ids.tenant_key(caller.tenant_id, Kind.TOP_UP, top_up_id))
        self.note = note
        self.chargeback_id = chargeback_id
        self.key = ids.dispute_key(caller.tenant_id, self.kind, top_up_id, chargeback_id)

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs[Claim].add(self.key)
        needs[LaterLine].add((self.seen.row.id, self.step_in_version_1))

    def earlier(self, books: Books) -> LineRow | None:
        """The line that an earlier call with this id made."""
        old = books[LaterLine].get((self.seen.row.id, self.step_in_version_1))
        if old and not self.chargeback_id and old.row.line().detail.chargeback_id is None:
            return old.row
        return books.claim(self.key)

    def line(self, top_up: History, micros: int, asked_micros: int = 0) -> Line:
        detail = Detail(
            note=self.note,
            chargeback_id=self.chargeback_id,
            asked_micros=asked_micros,
            refunded_micros=charged_back_micros(top_up) - micros,
        )
        return top_up.follow(self.caller, self.kind, micros, [], detail)

    def confirm(self, books: Books, row: LineRow, replayed: bool) -> Confirmation:
        confirmation = confirm(row, replayed, books.balances[self.wallet].available)
        confirmation.refunded_micros = abs(row.line().amount_micros)
        return confirmation


class Chargeback(_Dispute):
    kind, step_in_version_1 = Kind.CHARGEBACK, 1

    def __init__(
        self,
        caller: Caller,
        top_up_id: str,
        note: str = "",
        chargeback_id: str = "",
        amount_micros: int | None = None,
    ) -> None:
        super().__init__(caller, top_up_id, note, chargeback_id)
        if amount_micros is not None:
            check_amount("amount_micros", amount_micros)
        self.asked_micros = amount_micros or 0

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        needs.debits[self.wallet] += self.asked_micros or self.seen.line.amount_micros
        needs.may_overdraw.add(self.wallet)

    def apply(self, books: Books) -> Confirmation:
        top_up = self.order(books)
        books.config.currency(top_up.line.currency, self.asked_micros)
        if earlier := self.earlier(books):
            if earlier.line().detail.asked_micros != self.asked_micros:
                raise refusals.conflict("chargeback_id")
            return self.confirm(books, earlier, replayed=True)
        own = [books[Lot][top_up.row.id, move.is_paid] for move in top_up.line.detail.lots or ()]
        expired = sum([lot.expired_micros for lot in own])
        left = top_up.line.amount_micros - charged_back_micros(top_up) - expired
        if left <= 0:
            raise Refusal(Reason.ALREADY_REFUNDED, "nothing is left of the top-up to charge back")
        if self.asked_micros > left:
            message = f"amount_micros is more than the {left:,} that are left to charge back"
            raise Refusal(Reason.AMOUNT_EXCEEDS_ORDER, message)

        line = self.line(top_up, -(self.asked_micros or left), self.asked_micros)
        line = lots.with_seizure(books, line, own or [PLAIN])
        return self.confirm(books, books.post_line(line, self.key, (), AccountKind.ISSUANCE), False)


class ReverseChargeback(_Dispute):
    """Besides the top-up, it is shown the verified chargeback before the commit."""

    kind, step_in_version_1 = Kind.CHARGEBACK_REVERSAL, 2

    def __init__(
        self, caller: Caller, top_up_id: str, note: str = "", chargeback_id: str = ""
    ) -> None:
        super().__init__(caller, top_up_id, note, chargeback_id)
        self.chargeback_key = ids.dispute_key(
            caller.tenant_id, Kind.CHARGEBACK, top_up_id, chargeback_id
        )

    def see_chargeback(self, row: LineRow | None) -> None:
        """Call it after `see`, with the line that has claimed `chargeback_key`."""
        for first in self.seen.follow_ups[:1]:
            if not self.chargeback_id and first.line().detail.chargeback_id is None:
                row = first
        if row is None:
            raise Refusal(Reason.WRONG_STATE, "the top-up has no such chargeback")
        self.chargeback = row.line()

    def declare(self, needs: Needs) -> None:
        super().declare(needs)
        lots.declare_moved(needs, self.chargeback.detail.lots)

    def apply(self, books: Books) -> Confirmation:
        if earlier := self.earlier(books):
            return self.confirm(books, earlier, replayed=True)
        line = self.line(self.order(books), -self.chargeback.amount_micros)
        line = lots.with_credit(books, line, lots.restore(books, self.chargeback.detail.lots))
        row = books.post_line(line, self.key, (), AccountKind.ISSUANCE)
        lots.expire(books, self.wallet)
        return self.confirm(books, row, replayed=False)
