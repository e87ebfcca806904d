"""Work apart from selling: settlement, the drain, an import, and carrying a large history."""

from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from tempfile import NamedTemporaryFile

from benchmarks.rates import fetch_ops
from fleetledger_server.bench.figures import SALES_RATE, BenchFailed, Figure, milliseconds
from fleetledger_server.bench.fleet import (
    BATCH_CHARGE,
    BATCH_RECORD,
    CURRENCY,
    Fleet,
    Path,
    open_fleet,
)
from fleetledger_server.bench.rig import Rig
from fleetledger_server.bench.suites import verify
from ledger_core.limits import MAX_BATCH_ITEMS

_STORED_AT_ONCE = 1_000_000


def settle(rig: Rig) -> Iterator[Figure]:
    """Settling one full session."""
    movements = rig.at_most(4_096, least=8) // 8 * 8
    with open_fleet(rig, worlds=1, no_worker=True) as worlds:
        for _ in range(5 * rig.repeats):
            worlds.send(worlds.plan("BatchRecord", [movements // 8] * 8, world=0), callers=1)
            taken = milliseconds(partial(worlds.settle, 0))
            worlds.check_books()
            yield Figure(f"{movements:,} movements", taken, "ms")


def drain(rig: Rig) -> Iterator[Figure]:
    """Draining a backlog of parked shares."""
    rows = rig.size(100_000)
    with open_fleet(rig, no_worker=True) as worlds:
        for _ in range(rig.repeats):
            worlds.send(worlds.plan_path(BATCH_CHARGE, rows), BATCH_CHARGE.callers)
            taken = milliseconds(worlds.backend.drain_accruals)
            worlds.check_books()
            yield Figure(f"{rows:,} rows", taken, "ms")


def importing(rig: Rig) -> Iterator[Figure]:
    """`fleetledger import` of a million wallets."""
    wallets = rig.size(1_000_000)
    for _ in range(rig.repeats):
        with open_fleet(rig, worlds=1) as worlds, NamedTemporaryFile("w", suffix=".csv") as file:
            file.write("owner_id,currency,amount\n")
            file.writelines(f"old-{n},{CURRENCY},{1 + n % 500}\n" for n in range(wallets))
            file.flush()
            deployment = worlds.deployment
            _, seconds, megabytes = deployment.time_command(
                "import", file.name, "--tenant", deployment.tenant
            )
        yield Figure(f"{wallets:,} wallets", seconds, "s")
        yield Figure(f"{wallets:,} wallets", megabytes, "MB")


def large(rig: Rig) -> Iterator[Figure]:
    """Stores 5 million sales and a million wallets, then repeats the rates and times reads."""
    stored = rig.size(5_000_000)
    with open_fleet(rig) as worlds:
        fresh = _batch_rates(rig, worlds)
        worlds.fund("visitor", rig.size(1_000_000))
        store_sales(worlds, stored)
        for method, rates in _batch_rates(rig, worlds).items():
            yield from (Figure(f"{method}, fresh", rate, SALES_RATE) for rate in fresh[method])
            for rate in rates:
                name = f"{method}, {stored:,} sales stored"
                yield Figure(name, rate, SALES_RATE)
                yield Figure(name, rate / median(fresh[method]), "of fresh")
        yield from _reads(worlds)
        yield from verify(worlds)


def store_sales(worlds: Fleet, count: int, path: Path = BATCH_RECORD) -> None:
    bulk = path._replace(batch=MAX_BATCH_ITEMS)
    for done in range(0, count, _STORED_AT_ONCE):
        worlds.run_path(bulk, min(_STORED_AT_ONCE, count - done))


def _batch_rates(rig: Rig, worlds: Fleet) -> dict[str, list[float]]:
    return {
        path.method: [
            worlds.run_path(path, rig.size(path.sales)).finished for _ in range(rig.repeats)
        ]
        for path in (BATCH_RECORD, BATCH_CHARGE)
    }


def _reads(worlds: Fleet) -> Iterator[Figure]:
    backend, cursor = worlds.backend, ""

    def next_events() -> None:
        nonlocal cursor
        cursor = next(iter(backend.events(cursor))).cursor

    def scrape() -> None:
        if not fetch_ops(worlds, "/metrics"):
            raise BenchFailed("/metrics did not answer")

    # A different player each time, whose rows the last read has not warmed.
    for world in range(min(worlds.worlds, 20)):
        player = f"player-{world * worlds.players}"
        reads: dict[str, Callable[[], object]] = {
            "a statement page": partial(next, iter(backend.statement(player, CURRENCY))),
            "an event page": next_events,
            "a balance": partial(backend.balance, player, CURRENCY),
            "a trial balance": partial(backend.trial_balance, CURRENCY),
        }
        yield from (Figure(name, milliseconds(read), "ms") for name, read in reads.items())
    yield Figure("a metrics scrape", milliseconds(scrape), "ms")
