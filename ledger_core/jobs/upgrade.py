"""Goes once through what version 1 wrote, which a migration has no time for.

It gives the log of actions a baseline of each tenant's settings, currencies and frozen owners, and
lists old allowances by their owners. A walk's place is a row, and its lock is the claim.
"""

from collections.abc import Callable

from ledger_core.jobs.base import Progress, Sweep
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.actions import LogFreezes

_SQL = named_queries(__package__, "upgrade")
SLICE_ROWS = 2_000
_SLICE_TENANTS = 20
_ACTOR = "the upgrade"


class UpgradeSweep(Sweep):
    task = "upgrade"

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._is_done = False
        # In this order. Each does a slice, and gives the place after it, or None at the end.
        self._walks: dict[str, Callable[[Tx, str], str | None]] = {
            "settings": lambda tx, after: self._log_tenants(tx, after, is_complete=False),
            "owners": self._log_freezes,
            "completion": lambda tx, after: self._log_tenants(tx, after, is_complete=True),
            "allowances": self._list_allowances,
        }

    def step(self) -> Progress:
        if self._is_done:
            return Progress()
        database = self._ledger.database
        with database.transaction(None, Mode.JOB_LOOKUP) as tx:
            left = tx.value(_SQL["left"], list[str])
        name = next((name for name in self._walks if name in left), None)
        if name is None:
            self._is_done = True
            return Progress()
        with database.transaction(None, Mode.JOB_WRITE) as tx:
            if (after := tx.value(_SQL["claim"], str, name=name)) is None:
                return Progress()
            place = self._walks[name](tx, after)
            tx.queue(_SQL["end" if place is None else "move"], name=name, place=place)
        return Progress(has_more=True)

    def _log_tenants(self, tx: Tx, after: str, is_complete: bool) -> str | None:
        found = tx.documents(_SQL["tenants"], tuple[int, str], after=after, most=_SLICE_TENANTS)
        # One whose settings cannot be read must not keep the others from their baselines.
        for tenant_id in self._ledger.tenants.configs([tenant_id for tenant_id, _ in found]):
            self._ledger.tenants.log_baseline(tenant_id, is_complete)
        return found[-1][1] if found else None

    def _log_freezes(self, tx: Tx, after: str) -> str | None:
        shape = tuple[str | None, dict[int, list[str]]]
        place, frozen = tx.value(_SQL["frozen"], shape, after=after, most=SLICE_ROWS)
        for tenant_id in self._ledger.tenants.configs(frozen):
            caller = Caller(tenant_id, actor=_ACTOR)
            Context(self._ledger, caller, waits_for_locks=False).run(
                LogFreezes(caller, frozen[tenant_id])
            )
        return None if place is None else str(place)

    def _list_allowances(self, tx: Tx, after: str) -> str | None:
        place: str | None = tx.value(_SQL["list_allowances"], str, after=after, most=SLICE_ROWS)
        return place
