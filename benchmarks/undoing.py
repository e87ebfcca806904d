"""Undoing an exploit with `fleetledger undo`."""

import json
from collections.abc import Iterator

from fleetledger import Allowance, Leg, Sale, Transfer
from fleetledger.v1 import ledger_pb2
from fleetledger_server.bench.figures import BenchFailed, Figure
from fleetledger_server.bench.fleet import CURRENCY, Fleet, open_fleet, scope_of
from fleetledger_server.bench.proxy import distant
from fleetledger_server.bench.rig import Rig

_BATCH = 256


def undo(rig: Rig) -> Iterator[Figure]:
    """100,000 lines of 3,000 players, 600 of whom have spent what they gained, at a distance."""
    lines, players, spenders = rig.size(100_000, 10), rig.size(3_000, 5), rig.size(600)
    for _ in range(rig.repeats):
        with (
            open_fleet(rig, worlds=1, players=players) as worlds,
            distant(worlds.deployment.url, rig.round_trip_ms) as url,
        ):
            _exploit(worlds, lines, spenders)
            deployment = worlds.deployment
            printed, seconds, megabytes = deployment.time_command(
                *("undo", "--token", worlds.tokens[0].token_id, "--from", "2000-01-01"),
                *("--to", "now", "--note", "exploit", "--yes", "--json"),
                *("--tenant", deployment.tenant, "--database-url", url),
            )
            mules = worlds.backend.balances([f"mule-{n}" for n in range(spenders)], CURRENCY)
            if json.loads(printed)["lines"] != lines or any(m.available >= 0 for m in mules):
                raise BenchFailed(f"the undo left something out: {printed}")
        yield Figure(f"{lines:,} lines", seconds, "s")
        yield Figure(f"{lines:,} lines", megabytes, "MB")


def _exploit(worlds: Fleet, lines: int, spenders: int) -> None:
    """A fifth of the lines are transfers' legs, a tenth posted sales, and the rest recorded."""
    transfers, charges = lines // 10, lines // 10
    senders = [f"player-{n}" for n in range(spenders)]
    worlds.backend.grant_allowances(
        Allowance("exploit", scope_of(0), sender, CURRENCY, 10**9, allow_transfers=True)
        for sender in senders
    )
    for method, count in ("BatchRecord", lines - 2 * transfers - charges), ("BatchCharge", charges):
        sizes = [min(_BATCH, count - done) for done in range(0, count, _BATCH)]
        worlds.send(worlds.plan(method, sizes, world=0), callers=4)
    for done in range(0, transfers, _BATCH):
        request = ledger_pb2.BatchRecordRequest()
        for n in range(done, min(done + _BATCH, transfers)):
            legs = [
                Leg(senders[n % spenders], CURRENCY, -1),
                Leg(f"mule-{n % spenders}", CURRENCY, 1),
            ]
            Transfer(f"theft-{n}", legs).write_to(request.requests.add().transfer)
        worlds.send([worlds.from_world(0, request)], callers=1)
    for n in range(spenders):
        worlds.backend.charge(Sale("loot", f"mule-{n}", CURRENCY, 1))
