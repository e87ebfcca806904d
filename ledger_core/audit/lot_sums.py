"""Sums over many lots. A line does not say its lots' terms, so checks/lots.py feeds these."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from ledger_core.audit.replay import Fact, Key, Replay, Row, State, Step
from ledger_core.model.lines import Line, encode


class _OfLots(Replay[Row, Fact, State]):
    def facts_of_line(self, line_id: int, time: int, line: Line) -> Iterable[tuple[Key, Fact]]:
        return ()

    def add(self, tenant_id: int, key: Key, fact: Fact) -> None:
        self._add([(tenant_id, key, 0, 0, 0, encode(fact))])


# Micros by queue.
_Totals = dict[str, int]


class LotTotals(_OfLots[Any, tuple[str, int], _Totals]):
    """A fact is one lot's queue, and what is left of it."""

    query = """
        select tenant_id, json_build_array(owner_id, currency), lot_totals
        from balances where lot_totals <> '{}'"""
    row_type = Any
    fact_type = tuple[str, int]
    start: _Totals = {}  # noqa: RUF012

    def step(self, state: _Totals, step: Step[tuple[str, int]]) -> tuple[_Totals, str]:
        queue, micros = step.fact
        return state | {queue: state.get(queue, 0) + micros}, ""

    def compare(self, row: Any, state: _Totals) -> str:
        return "" if row == state else "differs from its history in lot_totals"

    def place(self, key: Key, row: Any, state: _Totals) -> str:
        return f"balance of {key[0]!r} in {key[1]}"


class Change(NamedTuple):
    paid_micros: int
    value_micros: int


class Outstanding(_OfLots[Any, Change, Change | None]):
    """A row is its commit's change, and whether its running totals sum the changes so far."""

    query = """
        select tenant_id,
            json_build_array(currency, source, price_currency, shard::text, micros(time)::text),
            json_build_array(paid_change, value_change, adds_up)
        from (
            select *, paid_micros = paid_change + lag(paid_micros, 1, 0) over so_far
                and value_micros = value_change + lag(value_micros, 1, 0) over so_far as adds_up
            from outstanding window so_far as (
                partition by currency, tenant_id, source, price_currency, shard order by time)
        ) o
        where not exists (
            select from archive_times where tenant_id = o.tenant_id and o.time < cut_time)"""
    row_type = Any
    fact_type = Change
    start = None

    def step(self, state: Change | None, step: Step[Change]) -> tuple[Change, str]:
        paid, value = state or (0, 0)
        return Change(paid + step.fact.paid_micros, value + step.fact.value_micros), ""

    def compare(self, row: Any, state: Change | None) -> str:
        if row is None:
            return "is missing"
        return "" if state and row == [*state, True] else "differs from its lines"

    def place(self, key: Key, row: Any, state: Change | None) -> str:
        return "outstanding {} from {!r} in {} on shard {} at {}".format(*key)


class OutstandingTotals(Outstanding):
    """Each running total's latest row is the sum of all its changes, archived ones too."""

    query = """
        select distinct on (currency, tenant_id, source, price_currency, shard) tenant_id,
            json_build_array(currency, source, price_currency, shard::text),
            json_build_array(paid_micros, value_micros, true)
        from outstanding order by currency, tenant_id, source, price_currency, shard, time desc"""

    def place(self, key: Key, row: Any, state: Change | None) -> str:
        return "outstanding {} from {!r} in {} on shard {}".format(*key)
