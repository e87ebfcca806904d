"""The suites by name, and the report that running them makes."""

import os
import platform
from collections.abc import Callable, Iterator
from importlib.metadata import version
from typing import Any

import psutil

from fleetledger_server.bench import calls, rates, upkeep
from fleetledger_server.bench.figures import SALES_RATE, Figure, summarise
from fleetledger_server.bench.rig import Rig
from ledger_core.postgres.connecting import connect

Suite = Callable[[Rig], Iterator[Figure]]

DEFAULT: dict[str, Suite] = {
    "fleet": rates.fleet,
    "latency": rates.latency,
    "sdk": rates.sdk,
    "settle": upkeep.settle,
    "drain": upkeep.drain,
    "storage": upkeep.storage,
}
SUITES: dict[str, Suite] = DEFAULT | {
    "hot-seller": rates.hot_seller,
    "scopes": rates.scopes,
    "replicas": rates.replicas,
    "overload": rates.overload,
    "calls": calls.calls,
    "co-write": calls.co_write,
    "large": upkeep.large,
}


def describe(rig: Rig) -> dict[str, Any]:
    """What the figures depend on."""
    with connect(rig.cluster_url) as connection:
        postgres = connection.info.parameter_status("server_version")
    return {
        "fleetledger": version("fleetledger"),
        "python": platform.python_version(),
        "postgres": postgres,
        "system": f"{platform.system()} {platform.machine()}",
        "cores": os.cpu_count(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9),
        "scale": rig.scale,
        "repeats": rig.repeats,
        "processes": rig.processes,
    }


def run(rig: Rig, suite: str, b: float | None) -> list[dict[str, Any]]:
    return [
        {
            "suite": suite,
            **summary._asdict(),
            "times_b": summary.median / b if b and summary.unit == SALES_RATE else None,
        }
        for summary in summarise(SUITES[suite](rig))
    ]
