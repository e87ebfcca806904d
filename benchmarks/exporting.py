"""`fleetledger export` of a long history. `--scale` sets the number of sales: 5 million at 1."""

import json
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.upkeep import store_sales
from fleetledger_server.bench.figures import BenchFailed, Figure
from fleetledger_server.bench.fleet import BATCH_CHARGE, BATCH_RECORD, open_fleet
from fleetledger_server.bench.rig import Rig


def export(rig: Rig) -> Iterator[Figure]:
    """Exports 5 million sales to a folder, made by Record and then by Charge."""
    sales = rig.size(5_000_000)
    for path in (BATCH_RECORD, BATCH_CHARGE):
        name = f"{path.method}, {sales:,} sales"
        with open_fleet(rig) as worlds:
            store_sales(worlds, sales, path)
            for _ in range(rig.repeats):
                with TemporaryDirectory() as place:
                    printed, seconds, megabytes = worlds.deployment.time_command(
                        "export", "--to", place, "--json"
                    )
                    size = sum(file.stat().st_size for file in Path(place).rglob("*.parquet"))
                lines = sum(tenant["new_lines"] for tenant in json.loads(printed))
                if lines < sales:
                    raise BenchFailed(f"only {lines:,} lines were exported")
                yield Figure(name, lines / seconds, "lines/s")
                yield Figure(name, megabytes, "MB")
                yield Figure(name, size / lines, "bytes a line")
