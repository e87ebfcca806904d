"""Ten rounds of writing and archiving. `--scale` sets the number of sales: 5 million at 1."""

import json
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import linear_regression
from tempfile import TemporaryDirectory

from fleetledger_server.bench.figures import Figure
from fleetledger_server.bench.fleet import BATCH_CHARGE, BATCH_RECORD, Fleet, open_fleet
from fleetledger_server.bench.rig import Rig

ROUNDS = 10
# Growth is measured after these rounds, once the tables reuse the room that archiving frees.
_WARM_ROUNDS = 3


def archive(rig: Rig) -> Iterator[Figure]:
    """Writes and archives 5 million sales in ten rounds, by Record and then by Charge."""
    sales = rig.size(5_000_000 // ROUNDS)
    for path in (BATCH_RECORD, BATCH_CHARGE):
        with open_fleet(rig) as worlds, TemporaryDirectory() as place:
            sizes, lines, seconds, megabytes = [], 0, 0.0, 0.0
            for _ in range(ROUNDS):
                worlds.run_path(path, sales)
                printed, taken, peak = _archive_all(worlds, place)
                lines += json.loads(printed)["lines"]
                seconds, megabytes = seconds + taken, max(megabytes, peak)
                sizes.append(worlds.deployment.bytes_on_disk())
            name = f"{path.method}, {ROUNDS * sales:,} sales"
            growth, _ = linear_regression(range(_WARM_ROUNDS, ROUNDS), sizes[_WARM_ROUNDS:])
            filed = sum(file.stat().st_size for file in Path(place).rglob("*.*"))
            yield Figure(f"{name}: left in PostgreSQL", growth / sales, "bytes a sale")
            yield Figure(f"{name}: in files", filed / (ROUNDS * sales), "bytes a sale")
            yield Figure(f"{name}: archive", lines / seconds, "lines/s")
            yield Figure(f"{name}: archive", megabytes, "MB")
            for title, options in {"verify": (), "verify --archive": ("--archive", place)}.items():
                _, taken, peak = worlds.deployment.time_command("verify", *options)
                yield Figure(f"{name}: {title}", taken, "s")
                yield Figure(f"{name}: {title}", peak, "MB")


def _archive_all(worlds: Fleet, place: str) -> tuple[str, float, float]:
    deployment, now = worlds.deployment, datetime.now(UTC).isoformat()
    options = "--tenant", deployment.tenant, "--before", now, "--to", place, "--json"
    return deployment.time_command("archive", *options)
