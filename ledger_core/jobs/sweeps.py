"""The worker's jobs. Each gets a thread and a metric label from this list."""

from ledger_core.jobs.base import Sweep
from ledger_core.jobs.cleanup import CleanSweep
from ledger_core.jobs.drain import DrainSweep
from ledger_core.jobs.expiry import ExpireSweep
from ledger_core.jobs.lot_expiry import ExpireLotsSweep
from ledger_core.jobs.renewals import RenewSweep
from ledger_core.jobs.settlement import SettleSweep
from ledger_core.jobs.upgrade import UpgradeSweep

SWEEPS: tuple[type[Sweep], ...] = (
    SettleSweep,
    DrainSweep,
    ExpireSweep,
    ExpireLotsSweep,
    RenewSweep,
    CleanSweep,
    UpgradeSweep,
)
