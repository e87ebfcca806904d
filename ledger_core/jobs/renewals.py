"""Bills subscriptions whose paid period has ended."""

from ledger_core.jobs.due_orders import OrderSweep
from ledger_core.postgres.queries import named_queries
from ledger_core.rules.subscriptions import Renew

_SQL = named_queries(__package__, "renewals")


class RenewSweep(OrderSweep):
    task = "renew"
    due = _SQL["due"]
    orders = _SQL["orders"]
    operation = Renew
