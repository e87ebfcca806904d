"""The suites that size a user's hardware."""

import itertools
import os
import re
from collections.abc import Callable, Iterator
from statistics import median

from fleetledger_server.bench.figures import SALES_RATE, BenchFailed, Figure, latencies
from fleetledger_server.bench.fleet import (
    BATCH_CHARGE,
    BATCH_RECORD,
    CHARGE,
    RECORD,
    Fleet,
    Path,
    open_fleet,
)
from fleetledger_server.bench.live import live
from fleetledger_server.bench.load import PATIENCE_SECONDS
from fleetledger_server.bench.rig import Rig
from fleetledger_server.bench.watching import every

Suite = Callable[[Rig], Iterator[Figure]]

_SETTLE_EVERY_SECONDS = 0.05


def fleet(rig: Rig) -> Iterator[Figure]:
    """The four ways to send sales, each on a new database."""
    for path in (BATCH_RECORD, BATCH_CHARGE, RECORD, CHARGE):
        for _ in range(rig.repeats):
            with open_fleet(rig) as worlds:
                calls = worlds.plan_path(path, sales := rig.size(path.sales))
                before = worlds.deployment.processes.processor_seconds()
                rates = worlds.run(calls, path.callers)
                after = worlds.deployment.processes.processor_seconds()
            yield Figure(str(path), rates.finished, SALES_RATE)
            yield Figure(f"{path}, until confirmed", rates.confirmed, SALES_RATE)
            for part, seconds in after.items():
                each = max(0, seconds - before[part]) / sales * 1e6
                yield Figure(f"{path.method}, processor time, {part}", each, "µs a sale")


def latency(rig: Rig) -> Iterator[Figure]:
    """One caller on an idle server, then steady load while sessions settle."""
    with open_fleet(rig) as worlds:
        for _, path in itertools.product(range(rig.repeats), (RECORD, CHARGE)):
            answers = worlds.send(worlds.plan_path(path, rig.size(500, least=5)), callers=1)
            waits = [answer.seconds for answer in answers]
            yield Figure(f"{path.method}, one caller, median", median(waits) * 1e3, "ms")
            worlds.finish()
            sales = rig.size(path.sales // 2)
            rate = worlds.run_path(path, sales).confirmed * rig.load_share
            waits = _while_settling(worlds, path, sales, rate)
            name = f"{path.method} at {rig.load_share:.0%} of peak"
            yield Figure(f"{name}, offered", rate, SALES_RATE)
            yield from latencies(name, waits)


def _while_settling(worlds: Fleet, path: Path, sales: int, rate: float) -> list[float]:
    # Charges open no session, so each world is given one to settle.
    for world in range(worlds.worlds):
        worlds.send(worlds.plan("BatchRecord", [100], world=world), callers=1)
    calls, turns = worlds.plan_path(path, sales), itertools.cycle(range(worlds.worlds))
    with every(_SETTLE_EVERY_SECONDS, lambda: worlds.settle(next(turns))):
        answers = worlds.sender.open_loop(([call] for call in calls), rate, PATIENCE_SECONDS)
    worlds.account_for(answers)
    if failed := sum(answer.failed for answer in answers):
        raise BenchFailed(f"{failed:,} calls failed at {rate:,.0f} a second; lower --load-share")
    return [answer.seconds for answer in answers]


def storage(rig: Rig) -> Iterator[Figure]:
    """Bytes on disk for a sale, with indexes and dead rows, and `verify` on the result."""
    with open_fleet(rig) as worlds:
        # The short runs go first, or they would fit into room that the long ones leave free.
        for path in (RECORD, CHARGE, BATCH_RECORD, BATCH_CHARGE):
            sales = rig.size(path.sales if path.batch > 1 else path.sales // 4)
            before = worlds.deployment.bytes_on_disk()
            worlds.run_path(path, sales)
            yield Figure(
                str(path), (worlds.deployment.bytes_on_disk() - before) / sales, "bytes a sale"
            )
        for _ in range(rig.repeats):
            yield from verify(worlds)


def verify(worlds: Fleet) -> Iterator[Figure]:
    """A row is a line, or a transaction with its entries."""
    printed, seconds, megabytes = worlds.deployment.time_command("verify")
    counts = re.findall(r"([\d,]+) (?:transaction|line)", printed)
    rows = sum(int(count.replace(",", "")) for count in counts)
    yield Figure("verify", rows, "rows")
    yield Figure("verify", rows / seconds, "rows/s")
    yield Figure("verify, largest process", megabytes, "MB")


def replicas(rig: Rig) -> Iterator[Figure]:
    """One process, several processes, and two replicas on one database."""
    several = rig.processes if rig.processes > 1 else max(2, min(4, os.cpu_count() or 1))
    shapes = {"1 process": (1, 1), f"{several} processes": (1, several), "2 replicas": (2, 1)}
    for name, (count, processes) in shapes.items():
        # The kernel deals connections to processes at random, so a few would fall unevenly.
        with open_fleet(rig, connections=32, replicas=count, processes=processes) as worlds:
            for _, path in itertools.product(range(rig.repeats), (BATCH_RECORD, CHARGE)):
                rates = worlds.run_path(path, rig.size(path.sales))
                yield Figure(f"{path.method}, {name}", rates.finished, SALES_RATE)


DEFAULT: list[Suite] = [live, fleet, latency, storage]
SUITES: list[Suite] = [*DEFAULT, replicas]
