"""A currency's money at several times: how much had been issued, and where it had gone."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.limits import MINUTE
from ledger_core.model.checks import check_count
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.postgres.rereading import read_whole

_SQL = named_queries(__package__, "supply")
MAX_TIMES = 100


class Supply(NamedTuple):
    time: int
    issued: int
    expired: int
    outstanding: int

    @property
    def spent(self) -> int:
        return self.issued - self.expired - self.outstanding


def supply(context: Context, currency: str, times: Sequence[int]) -> list[Supply]:
    check_count("times", len(times), 1, MAX_TIMES)
    context.check_currency(currency)
    minutes = [time - time % MINUTE for time in times]
    found = read_whole(
        context.read,
        Mode.STANDBY_READ,
        lambda tx: tx.documents(_SQL["at_times"], dict[str, int], currency=currency, times=minutes),
    )
    return [
        Supply(time, -totals["issuance"], totals["expired"], totals["lines"] + totals["held"])
        for time, totals in zip(minutes, map(Counter, found), strict=True)
    ]
