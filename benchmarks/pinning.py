"""Whether keeping the server's threads on one core helps or hurts, and where.

    python -m benchmarks pinning --no-baseline

A pinned server and one with `--no-pinning` take short turns, so that a change in the machine's
speed falls on both. Each ratio is of two neighbouring turns, and is above 1 if pinning did better.
"""

import itertools
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path

import click

from fleetledger_server.bench import fleet
from fleetledger_server.bench.figures import SALES_RATE, BenchFailed, Figure, percentile
from fleetledger_server.bench.rig import Rig
from fleetledger_server.bench.watching import NewProcesses

CGROUPS = Path("/sys/fs/cgroup")

_PAIRS = 4
_TURN_SECONDS = 1
# A turn ends early if it has sent this many sales.
_PATHS = (
    fleet.RECORD._replace(callers=1, sales=2_000),
    fleet.RECORD._replace(sales=6_000),
    fleet.BATCH_RECORD._replace(sales=60_000),
)
_QUOTA_PERIOD_MICROSECONDS = 100_000
# Spins until its parent has gone, and for ten minutes at most.
_NEIGHBOUR = """
import os, time
parent, end = os.getppid(), time.monotonic() + 600
while os.getppid() == parent and time.monotonic() < end:
    sum(range(100_000))
"""


class NoQuota(Exception):
    """No cgroup with a CPU quota can be made here."""


def pinning(rig: Rig) -> Iterator[Figure]:
    """Thread pinning on and off: alone, under a CPU quota, and beside busy processes."""
    if sys.platform != "linux":
        raise BenchFailed("the server pins its threads only on Linux")
    servers = NewProcesses()
    # With no worker, the server that waits its turn does nothing.
    with (
        fleet.open_fleet(rig, no_worker=True) as pinned,
        fleet.open_fleet(rig, no_worker=True, no_pinning=True) as unpinned,
    ):
        pids = [process.pid for process in servers.running()]
        conditions: dict[str, Callable[[], AbstractContextManager[None]]] = {
            "alone": nullcontext,
            "quota of 1 core": partial(cpu_quota, pids, 1),
            "quota of half a core": partial(cpu_quota, pids, 0.5),
            "busy neighbours": busy_neighbours,
        }
        for condition, impose in conditions.items():
            try:
                with impose():
                    for path in _PATHS:
                        name = f"{condition}: {path.method}, callers: {path.callers}"
                        yield from _compare(rig, name, path, pinned, unpinned)
            except NoQuota as cause:
                click.echo(f"Not measured under a {condition}: {cause}", err=True)
        for worlds in (pinned, unpinned):
            worlds.finish()
            worlds.check_books()


def _compare(
    rig: Rig, name: str, path: fleet.Path, pinned: fleet.Fleet, unpinned: fleet.Fleet
) -> Iterator[Figure]:
    gains: dict[tuple[str, str], list[float]] = {}
    for pair in range(rig.at_most(_PAIRS) * rig.repeats):
        order = (unpinned, pinned) if pair % 2 else (pinned, unpinned)
        turns = {worlds: _turn(rig, worlds, path) for worlds in order}
        for unit in (SALES_RATE, "ms"):
            on, off = turns[pinned][unit], turns[unpinned][unit]
            row, gain = (name, on / off) if unit == SALES_RATE else (f"{name}, p99", off / on)
            gains.setdefault((row, unit), []).append(gain)
            yield from (Figure(row, on, unit, "pinned"), Figure(row, off, unit, "unpinned"))
            yield Figure(row, gain, unit, "ratio")
    for (row, unit), ratios in gains.items():
        yield Figure(row, min(ratios), unit, "lowest")
        yield Figure(row, max(ratios), unit, "highest")


def _turn(rig: Rig, worlds: fleet.Fleet, path: fleet.Path) -> dict[str, float]:
    """The rate and the p99, by their units."""
    calls = worlds.plan_path(path, rig.size(path.sales))
    start = time.perf_counter()
    in_time = itertools.takewhile(lambda _: time.perf_counter() < start + _TURN_SECONDS, calls)
    answers = worlds.send(in_time, path.callers)
    return {
        SALES_RATE: sum(answer.call.sales for answer in answers) / (time.perf_counter() - start),
        "ms": percentile([answer.seconds for answer in answers], 99) * 1e3,
    }


@contextmanager
def cpu_quota(pids: list[int], cores: float) -> Iterator[None]:
    """Limits the processes as a container's CPU limit does, in a new cgroup below this one's."""
    quota, period = round(cores * _QUOTA_PERIOD_MICROSECONDS), _QUOTA_PERIOD_MICROSECONDS
    with ExitStack() as undo:
        try:
            parent = _own_cpu_cgroup()
            group = Path(tempfile.mkdtemp(prefix="fleetledger-bench-", dir=parent))
            undo.callback(group.rmdir)
            if (group / "cpu.max").exists():
                (group / "cpu.max").write_text(f"{quota} {period}")
            elif (group / "cpu.cfs_quota_us").exists():
                (group / "cpu.cfs_period_us").write_text(str(period))
                (group / "cpu.cfs_quota_us").write_text(str(quota))
            else:
                raise NoQuota(f"{parent} does not give its children the cpu controller")
            for pid in pids:
                (group / "cgroup.procs").write_text(str(pid))
                undo.callback(_move_back, pid, parent)
        except OSError as error:
            raise NoQuota(f"no cgroup can be made here: {error}") from None
        yield


def _move_back(pid: int, cgroup: Path) -> None:
    with suppress(ProcessLookupError):
        (cgroup / "cgroup.procs").write_text(str(pid))


def _own_cpu_cgroup() -> Path:
    """Version 1 has a hierarchy for the cpu controller. Version 2 has only one, with no name."""
    paths: dict[str, str] = {}
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        paths |= dict.fromkeys(controllers.split(","), path.lstrip("/"))
    return CGROUPS / "cpu" / paths["cpu"] if "cpu" in paths else CGROUPS / paths.get("", "")


@contextmanager
def busy_neighbours() -> Iterator[None]:
    """As many busy processes as there are cores, which the system may place where it likes."""
    with ExitStack() as running:
        for _ in os.sched_getaffinity(0):
            # Linux shares time between sessions first, much as it does between pods.
            command = [sys.executable, "-c", _NEIGHBOUR]
            neighbour = running.enter_context(subprocess.Popen(command, start_new_session=True))
            running.callback(neighbour.kill)
        yield
