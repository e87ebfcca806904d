"""Writes the lines of expiry for free money that has run out, and is unspendable already."""

from collections import defaultdict

from ledger_core.jobs.base import Progress, QueueSweep
from ledger_core.jobs.claims import Item
from ledger_core.model.rows import Wallet
from ledger_core.postgres.queries import named_queries
from ledger_core.rules.lots import ExpireLots

_SQL = named_queries(__package__, "lot_expiry")


class ExpireLotsSweep(QueueSweep):
    """An item is one lot, so a slice stays small even if one wallet has them all."""

    task = "expire_lots"
    due = _SQL["due"]
    slice_weight = 500

    def _work(self, items: list[Item]) -> Progress:
        with self._actor.read() as tx:
            ids = [item.id for item in items]
            wallets = dict(tx.documents(_SQL["wallets"], tuple[int, Wallet], ids=ids))
        grouped: defaultdict[tuple[int, Wallet], list[Item]] = defaultdict(list)
        for item in items:
            if item.id in wallets:
                grouped[item.tenant_id, wallets[item.id]].append(item)
        work = [
            (tenant_id, ExpireLots(wallet, [item.id for item in group]))
            for (tenant_id, wallet), group in grouped.items()
        ]
        outcomes = zip(grouped.values(), self._actor.run(work), strict=True)
        return self._retry_later(
            {
                item: outcome
                for group, outcome in outcomes
                if isinstance(outcome, Exception)
                for item in group
            }
        )
