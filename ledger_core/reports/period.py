"""A period's report: what was owed at each end, what moved between, and proof that they agree.

A movement counts when it was recorded, whenever its session settles. So each end adds what was
then unsettled to the trial balance, which has only what was posted.

Paid money is also rolled forward, for each real currency and source, against GetOutstanding.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

import msgspec

from ledger_core.ledger import Context
from ledger_core.model.checks import invalid
from ledger_core.model.history import AccountKind
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.postgres.rereading import read_rows
from ledger_core.reports import archived, books, lots
from ledger_core.reports.books import TrialBalance

_SQL = named_queries(__package__, "period")

# Their items are users' text, so only these can be long.
_LISTED = (
    "top_ups",
    "chargebacks",
    "chargeback_reversals",
    "sales_by_sku",
    "sales_by_seller",
    "shares_by_seller",
    "refunds_by_sku",
    "refunds_by_seller",
    "expiries",
    "free_granted",
    "free_spent_by_sku",
    "free_returned_by_sku",
    "free_shares_by_seller",
    "free_refunds_by_seller",
)
# These are signed, so that they add up from the opening figure to the closing one.
_PAID = (
    "paid_sold",
    "paid_spent_by_sku",
    "paid_returned_by_sku",
    "paid_charged_back",
    "paid_chargebacks_reversed",
    "paid_transferred",
    "paid_repaid",
)
_FIXED = ("revenue", "holds", "transfers", "payouts")

# A real currency, a source, and "amount" or "value".
_PaidFigure = tuple[str, str, str]


class Row(NamedTuple):
    section: str
    item: str
    times: int | None
    amount_micros: int
    # Only in a tie-out: what the trial balance, or GetOutstanding, says that the amount must be.
    trial_balance_micros: int | None = None
    # Only for paid money: what it was bought with and where, and its value in that currency.
    price_currency: str = ""
    source: str = ""
    value_micros: int | None = None

    @property
    def ties_out(self) -> bool:
        return self.trial_balance_micros in (None, self.amount_micros)


class _Unsettled(NamedTuple):
    wallets: int
    sellers: int
    revenue: int


class _Position(NamedTuple):
    """One end of the period."""

    trial: TrialBalance
    unsettled: _Unsettled
    negative_count: int
    negative_micros: int
    outstanding: list[lots.Outstanding]

    def accounts(self) -> dict[str, int]:
        """The trial balance as it would be had every session settled."""
        totals = self.trial.totals
        sellers = (AccountKind.EARNED, AccountKind.RECEIVABLE, AccountKind.SETTLEMENT_ACCRUAL)
        return {
            "wallets": totals[AccountKind.WALLET] + self.trial.unsettled_wallet_micros,
            "held": totals[AccountKind.HELD],
            "sellers": sum(totals[kind] for kind in sellers) + self.unsettled.sellers,
            "revenue": totals[AccountKind.REVENUE] + self.unsettled.revenue,
            "issuance": totals[AccountKind.ISSUANCE],
            "paid_out": totals[AccountKind.PAID_OUT],
            "expired": totals[AccountKind.EXPIRED],
        }

    def liability(self, section: str) -> Iterator[Row]:
        totals = self.trial.totals
        owed = [
            ("wallets", None, self.accounts()["wallets"] - self.negative_micros),
            ("negative_wallets", self.negative_count, self.negative_micros),
            ("held", None, totals[AccountKind.HELD]),
            ("earned", None, totals[AccountKind.EARNED]),
            ("parked_shares", None, totals[AccountKind.SETTLEMENT_ACCRUAL]),
            ("unsettled_shares", None, self.unsettled.sellers),
            ("seller_debt", None, totals[AccountKind.RECEIVABLE]),
        ]
        yield from (Row(section, *item) for item in owed)
        yield Row(section, "total", None, sum(micros for _, _, micros in owed))

    def paid(self, section: str) -> list[Row]:
        found = self.outstanding
        return [
            Row(section, "", None, paid, None, real, at, value) for at, real, paid, value in found
        ]

    def tie_outs(self, section: str) -> Iterator[Row]:
        """What the platform issued and is not revenue, paid out or expired is what it must owe."""
        accounts, trial = self.accounts(), self.trial
        owed = accounts["wallets"] + accounts["held"] + accounts["sellers"]
        issued = -sum(accounts[name] for name in ("issuance", "revenue", "paid_out", "expired"))
        yield Row(section, "liability", None, owed, issued)
        unsettled = self.unsettled
        yield Row(section, "unsettled", None, unsettled.wallets, trial.unsettled_wallet_micros)
        clearing = trial.totals[AccountKind.NETTING_CLEARING]
        yield Row(section, "clearing", None, sum(unsettled), clearing)


def report(
    context: Context, currencies: Sequence[str], start_time: int, end_time: int
) -> Iterator[tuple[str, Row]]:
    """Each currency's rows, from `start_time` up to but not including `end_time`.

    A bad request is refused here, before any row is asked for. The caller must check `ties_out`.
    """
    if start_time >= end_time:
        raise invalid("start_time", "must be before end_time")
    # From here on nothing before the end can change, so every later snapshot agrees about it.
    books.close_before(context, end_time)
    with context.read(Mode.LOOKUP) as tx:
        archived.floor(tx).check(start_time, "the report")
    trials = {
        code: [books.trial_balance(context, code, time) for time in (start_time, end_time)]
        for code in currencies
    }

    def rows(tx: Tx) -> Iterator[tuple[str, Row]]:
        archived.floor(tx).check(start_time, "the report")
        for code, (first, last) in trials.items():
            opening = _position(tx, code, start_time, first)
            closing = _position(tx, code, end_time, last)
            flows = _flows(tx, code, start_time, end_time)
            yield from ((code, row) for row in _rows(opening, flows, closing))

    return read_rows(context.read, Mode.STANDBY_SCAN, rows)


def _position(tx: Tx, currency: str, cutoff: int, trial: TrialBalance) -> _Position:
    params = {"currency": currency, "cutoff": cutoff}
    count, micros = tx.value(_SQL["negative_wallets"], tuple[int, int], **params)
    unsettled = tx.value(_SQL["unsettled"], _Unsettled, **params)
    return _Position(trial, unsettled, count, micros, lots.read_outstanding(tx, currency, cutoff))


def _flows(tx: Tx, currency: str, start: int, end: int) -> Iterator[Row]:
    decode = msgspec.json.Decoder(Row).decode
    sections = _PAID + _LISTED + _FIXED
    tx.run(_SQL["open_flows"], currency=currency, start=start, end=end, sections=sections)
    while (batch := tx.run(_SQL["more_flows"])).ntuples:
        yield from (decode(batch.get_value(place, 0) or b"") for place in range(batch.ntuples))
    tx.run(_SQL["close_flows"])


def _rows(opening: _Position, flows: Iterator[Row], closing: _Position) -> Iterator[Row]:
    yield from opening.liability("opening_liability")
    sums: Counter[str] = Counter()
    paid: Counter[_PaidFigure] = Counter()
    for row in chain(opening.paid("paid_opening"), flows):
        paid.update(_paid_figures(row))
        sums[row.section] += row.amount_micros
        if row.section in _FIXED:
            sums[row.item] += row.amount_micros
        yield row
    yield from closing.paid("paid_closing")
    yield from closing.liability("closing_liability")
    yield from opening.tie_outs("opening_tie_out")
    yield from closing.tie_outs("closing_tie_out")
    before, after = opening.accounts(), closing.accounts()
    for account, change in _changes(sums).items():
        yield Row("change_tie_out", account, None, change, after[account] - before[account])
    yield from _paid_tie_outs(paid, closing)


def _paid_figures(row: Row) -> dict[_PaidFigure, int]:
    if row.value_micros is None:
        return {}
    whose = row.price_currency, row.source
    return {(*whose, "amount"): row.amount_micros, (*whose, "value"): row.value_micros}


def _paid_tie_outs(rolled: Counter[_PaidFigure], closing: _Position) -> Iterator[Row]:
    stated: Counter[_PaidFigure] = Counter()
    for row in closing.paid(""):
        stated.update(_paid_figures(row))
    for key in sorted({*rolled, *stated}):
        price_currency, source, item = key
        yield Row("paid_tie_out", item, None, rolled[key], stated[key], price_currency, source)


def _changes(sums: Counter[str]) -> dict[str, int]:
    """What the period's rows, by section and by fixed item, say happened to each account."""
    issued = sums["top_ups"] - sums["chargebacks"] + sums["chargeback_reversals"]
    spent = sums["sales_by_sku"] - sums["refunds_by_sku"] + sums["sent"] - sums["received"]
    spent += sums["taken_back"] - sums["given_back"]
    held = sums["placed"] - sums["captured"] - sums["returned"]
    shares = sums["shares_by_seller"] - sums["refunds_by_seller"]
    paid_out = sums["external"] - sums["reversed"]
    return {
        "wallets": issued - spent - held + sums["to_wallets"] - sums["expiries"],
        "held": held,
        "sellers": shares - paid_out - sums["to_wallets"],
        "revenue": sums["revenue"],
        "issuance": -issued,
        "paid_out": paid_out,
        "expired": sums["expiries"],
    }
