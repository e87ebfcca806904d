"""The backlogs, for GetCapacity and the gauges alike. Ages are in microseconds, and 0 for none."""

from typing import NamedTuple

from msgspec import Struct

from ledger_core.ledger import Context
from ledger_core.limits import SECOND
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "capacity")


class Backlogs(Struct, array_like=True):
    tenant: str
    advisory_age: int
    accrual_age: int
    # Has every currency of the tenant.
    accrual_micros: dict[str, int]
    session_age: int
    session_count: int
    session_micros: dict[str, int]
    overdue_hold_age: int
    overdue_renewal_age: int
    overdue_lot_age: int

    def advisories(self) -> list[str]:
        ages = {"parked share": self.accrual_age, "unsettled session": self.session_age}
        return [
            f"The oldest {what} has waited {age // SECOND:,} s, past the advisory age of "
            f"{self.advisory_age // SECOND:,} s; check that a worker is running."
            for what, age in ages.items()
            if age > self.advisory_age
        ]


class Capacity(NamedTuple):
    backlogs: Backlogs
    # Counting takes as long as the backlog is, so the gauges do without it.
    accrual_count: int


def capacity(context: Context) -> Capacity:
    with context.read() as tx:
        (backlogs,) = tx.documents(
            _SQL["backlogs"], Backlogs, first=tx.tenant_id, last=tx.tenant_id
        )
        return Capacity(backlogs, tx.value(_SQL["parked_count"], int))


def every_tenants_backlogs(database: Database) -> list[Backlogs]:
    with database.transaction(None, Mode.HOUSEKEEPING) as tx:
        return tx.documents(_SQL["backlogs"], Backlogs, first=0, last=2**31 - 1)
