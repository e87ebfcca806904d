"""Gives back the money of holds that have run out."""

from ledger_core.jobs.due_orders import OrderSweep
from ledger_core.postgres.queries import named_queries
from ledger_core.rules.holds import Expire

_SQL = named_queries(__package__, "expiry")


class ExpireSweep(OrderSweep):
    task = "expire"
    due = _SQL["due"]
    orders = _SQL["orders"]
    operation = Expire
