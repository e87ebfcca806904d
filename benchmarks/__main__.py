"""`python -m benchmarks`, from the root of a clone."""

from benchmarks.archiving import archive
from benchmarks.calls import calls, co_write
from benchmarks.console import console
from benchmarks.exporting import export
from benchmarks.limited import limited
from benchmarks.lots import lots
from benchmarks.pinning import pinning
from benchmarks.rates import hot_seller, overload, scopes, sdk
from benchmarks.undoing import undo
from benchmarks.upkeep import drain, importing, large, settle
from fleetledger_server.bench.suites import Suite
from fleetledger_server.cli.bench import suite_command

QUICK: list[Suite] = [sdk, settle, drain]
SUITES: list[Suite] = [
    *QUICK,
    hot_seller,
    scopes,
    overload,
    limited,
    calls,
    co_write,
    pinning,
    importing,
    undo,
    large,
    export,
    archive,
    lots,
    console,
]

if __name__ == "__main__":
    suite_command(SUITES, default=QUICK)()
