"""Issuing money into a wallet."""

import re
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.errors import Reason, Refusal
from ledger_core.model import ids
from ledger_core.model.callers import Caller, Role
from ledger_core.model.checks import (
    check_amount,
    check_currency_code,
    check_id,
    check_metadata,
    check_note,
    check_optional_id,
    check_range,
    invalid,
)
from ledger_core.model.history import AccountKind, Claim
from ledger_core.model.lines import Detail, Kind, Line
from ledger_core.model.rows import Balance
from ledger_core.rules import daily_limits, lots, refusals, spending
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, confirm

_REAL_CURRENCY = re.compile("[A-Z]{3}")


class Price(NamedTuple):
    """Real money."""

    currency: str
    amount_micros: int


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
        *,
        price: Price | None = None,
        bonus_micros: int = 0,
        expire_time: int | None = None,
        platform: str = "",
        note: str = "",
    ) -> None:
        if price is not None and caller.role is Role.SUPPORT:
            raise Refusal(Reason.FORBIDDEN, "a support token may top up only without a price")
        check_id("top_up_id", top_up_id)
        check_id("owner_id", owner_id)
        check_currency_code("currency", currency)
        check_amount("amount_micros", amount_micros)
        check_optional_id("source", source)
        if metadata:
            check_metadata("metadata", metadata)
        if price is not None:
            if not _REAL_CURRENCY.fullmatch(price.currency):
                raise invalid("price.currency", "must be an ISO 4217 code, such as USD")
            check_amount("price.amount_micros", price.amount_micros)
        elif bonus_micros:
            raise invalid("bonus_micros", "needs a price; without one, all of the amount is free")
        check_range("bonus_micros", bonus_micros, 0, amount_micros - 1)
        check_optional_id("platform", platform)
        if note:
            check_note("note", note)
        self.caller = caller
        self.note = note
        self.key = ids.tenant_key(caller.tenant_id, Kind.TOP_UP, top_up_id)
        self.wallet = (owner_id, currency)
        detail = Detail(
            metadata or None,
            note=note,
            source=source,
            # Zero would mean that it never expires.
            end_time=0 if expire_time is None else max(expire_time, 1),
            platform=platform,
            price_currency=price.currency if price else "",
            price_micros=price.amount_micros if price else 0,
            bonus_micros=bonus_micros,
        )
        self.line = Line(
            Kind.TOP_UP, *self.wallet, amount_micros, top_up_id, "", caller.token_id, detail=detail
        )

    def made(self, line: Line) -> bool:
        """Whether the line is for the same money."""
        return _money(line) == _money(self.line)

    def declare(self, needs: Needs) -> None:
        needs[Claim].add(self.key)
        needs[Balance].add(self.wallet)
        daily_limits.declare(needs, self.caller, self.line.currency)

    def apply(self, books: Books) -> Confirmation:
        amount, terms, claim = self.line.amount_micros, self.line.detail, books.claim(self.key)
        if claim is None and 0 < terms.end_time <= books.now:
            raise invalid("expire_time", "must be in the future")
        currency = books.config.currency(self.line.currency, amount)
        if terms.bonus_micros % currency.step_micros:
            raise invalid("bonus_micros", f"must be a multiple of {currency.step_micros:,}")
        balance = books.balances[self.wallet]
        if claim:
            if not self.made(claim.line()):
                raise refusals.conflict("top_up_id")
            return confirm(claim, True, balance.available)
        daily_limits.check(books, self.caller, currency.code, amount)
        spending.check_room(balance, amount)

        daily_limits.use(books, self.caller, currency.code, amount)
        line = lots.with_credit(books, replace(self.line), lots.create(books, self.line))
        row = books.post_line(line, self.key, (), AccountKind.ISSUANCE)
        return confirm(row, False, balance.available)


def _money(line: Line) -> tuple[object, ...]:
    terms = line.detail
    lot = (
        terms.price_currency,
        terms.price_micros,
        terms.bonus_micros,
        terms.end_time,
        terms.platform,
    )
    return line.owner_id, line.currency, line.amount_micros, lot
