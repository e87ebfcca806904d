"""Paying earnings out of the economy or into the owner's wallet."""

from ledger_core.errors import Reason, Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller
from ledger_core.model.checks import (
    check_amount,
    check_currency_code,
    check_id,
    check_note,
    not_found,
)
from ledger_core.model.history import AccountKind, Entry, Memo, PostingClaim, Transaction
from ledger_core.model.lines import Kind, Line
from ledger_core.model.rows import Balance, SellerSums
from ledger_core.rules import earnings, refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation


class Payout(Operation[Confirmation]):
    def __init__(
        self,
        caller: Caller,
        payout_id: str,
        owner_id: str,
        currency: str,
        amount_micros: int,
        to_wallet: bool,
    ) -> None:
        check_id("payout_id", payout_id)
        check_id("owner_id", owner_id)
        check_currency_code("currency", currency)
        check_amount("amount_micros", amount_micros)
        self.key = ids.tenant_key(caller.tenant_id, Kind.PAYOUT, payout_id)
        self.reversal_key = ids.tenant_key(caller.tenant_id, Kind.PAYOUT_REVERSAL, payout_id)
        self.memo = Memo(payout_id, caller.token_id)
        self.wallet = (owner_id, currency)
        self.amount_micros = amount_micros
        self.to_wallet = to_wallet

    def declare(self, needs: Needs) -> None:
        needs[PostingClaim].update((self.key, self.reversal_key))
        needs[Balance].add(self.wallet)
        needs[SellerSums].add(self.wallet)

    def apply(self, books: Books) -> Confirmation:
        (owner_id, currency), amount = self.wallet, self.amount_micros
        books.config.currency(currency, amount)
        balance = books.balances[self.wallet]
        if claim := books[PostingClaim].get(self.key):
            stored = claim.owner_id, claim.currency, claim.amount_micros, claim.line_count > 0
            if stored != (*self.wallet, -amount, self.to_wallet):
                raise refusals.conflict("payout_id")
            is_reversed = self.reversal_key in books[PostingClaim]
            return Confirmation(
                True, claim.id, available_micros=balance.available, is_reversed=is_reversed
            )
        spending.check_not_frozen(books, owner_id)
        payable = earnings.payable(balance, books[SellerSums][self.wallet].waiting)
        if amount > payable:
            message = f"amount_micros is more than the {payable:,} payable to {owner_id!r}"
            raise Refusal(Reason.INSUFFICIENT_FUNDS, message)

        legs, lines = [Entry(AccountKind.EARNED, owner_id, None, currency, -amount)], []
        if self.to_wallet:
            spending.check_room(balance, amount)
            legs.append(Entry(AccountKind.WALLET, owner_id, None, currency, amount))
            memo = self.memo
            lines.append(Line(Kind.PAYOUT, *self.wallet, amount, memo.payout_id, "", memo.token_id))
        posted = books.post(
            Kind.PAYOUT, legs, AccountKind.PAID_OUT, lines=lines, key=self.key, memo=self.memo
        )
        return Confirmation(False, posted.header.id, available_micros=balance.available)


class ReversePayout(Operation[Confirmation]):
    """Like a follow-up, it is shown the verified payout before the commit."""

    def __init__(self, caller: Caller, payout_id: str, note: str = "") -> None:
        check_id("payout_id", payout_id)
        check_note("note", note)
        self.origin_key = ids.tenant_key(caller.tenant_id, Kind.PAYOUT, payout_id)
        self.key = ids.tenant_key(caller.tenant_id, Kind.PAYOUT_REVERSAL, payout_id)
        self.memo = Memo(payout_id, caller.token_id, note)

    def see(self, payout: Transaction | None) -> None:
        if payout is None:
            raise not_found("the payout")
        if payout.line_bodies:
            raise Refusal(Reason.WRONG_STATE, "a payout to the wallet cannot be reversed")
        debit = payout.header.entries[0]
        assert debit.owner_id is not None
        self.wallet = (debit.owner_id, debit.currency)
        self.amount_micros = -debit.amount_micros

    def declare(self, needs: Needs) -> None:
        needs[PostingClaim].add(self.key)
        needs[Balance].add(self.wallet)

    def apply(self, books: Books) -> Confirmation:
        (owner_id, currency), available = self.wallet, books.balances[self.wallet].available
        if claim := books[PostingClaim].get(self.key):
            return Confirmation(True, claim.id, available_micros=available)
        credit = Entry(AccountKind.EARNED, owner_id, None, currency, self.amount_micros)
        posted = books.post(
            Kind.PAYOUT_REVERSAL, [credit], AccountKind.PAID_OUT, key=self.key, memo=self.memo
        )
        return Confirmation(False, posted.header.id, available_micros=available)
