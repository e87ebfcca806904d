"""A tenant's settings and currencies."""

from msgspec import Struct

from ledger_core import limits
from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY, MAX_DURATION, MINUTE, SECOND
from ledger_core.model.checks import check_currency_code, check_duration, check_range, invalid


class Settings(Struct, frozen=True):
    """Durations are in microseconds. Settings that a later release has stored are ignored."""

    accrual_split: bool = True
    drain_interval: int = 5 * SECOND
    session_max_age: int = MINUTE
    session_max_movements: int = 4_096
    refund_window: int = 15 * MINUTE
    backlog_advisory_age: int = 5 * MINUTE
    co_write: bool = False

    def check(self) -> None:
        check_duration("settings.drain_interval", self.drain_interval, SECOND, DAY)
        check_duration("settings.session_max_age", self.session_max_age, SECOND, DAY)
        most = limits.MAX_SESSION_MOVEMENTS
        check_range("settings.session_max_movements", self.session_max_movements, 1, most)
        check_duration("settings.refund_window", self.refund_window, 0, MAX_DURATION)
        check_duration("settings.backlog_advisory_age", self.backlog_advisory_age, 0, MAX_DURATION)


class Currency(Struct, frozen=True, array_like=True):
    code: str
    step_micros: int = 1
    fee_basis_points: int = 0
    earnings_wait: int = 0
    paid_first: bool = False

    def check(self) -> None:
        check_currency_code("currency.code", self.code)
        check_range("currency.step_micros", self.step_micros, 1, limits.MAX_AMOUNT_MICROS)
        whole = limits.WHOLE_BASIS_POINTS
        check_range("currency.fee_basis_points", self.fee_basis_points, 0, whole)
        check_duration("currency.earnings_wait", self.earnings_wait, 0, MAX_DURATION)

    def off_step(self) -> Refusal:
        rule = f"must be a multiple of {self.step_micros:,}, the step of {self.code}"
        return invalid("amount_micros", rule)


class Config(Struct, frozen=True, array_like=True):
    tenant_id: int
    name: str
    version: int
    shard_count: int
    settings: Settings
    currencies: dict[str, Currency]

    def currency(self, code: str, amount_micros: int = 0) -> Currency:
        """The currency, provided that the tenant has it and a wallet can move that much of it."""
        currency = self.currencies.get(code)
        if currency is None:
            # A known code is well formed, so only this path has to look at its form.
            check_currency_code("currency", code)
            raise Refusal(Reason.UNKNOWN_CURRENCY, f"currency {code} has not been created")
        if amount_micros % currency.step_micros:
            raise currency.off_step()
        return currency
