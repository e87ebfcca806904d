"""The main commands, each in a process of its own, on the ledger that `calls` has filled."""

from collections.abc import Iterator
from functools import partial
from statistics import median

from benchmarks.stage import BUYER, COLLECTOR, SELLER, Stage
from fleetledger_server.bench.figures import Figure, milliseconds
from fleetledger_server.bench.fleet import CURRENCY
from fleetledger_server.bench.rig import Rig
from ledger_core.limits import MAX_PAGE_SIZE

# Each name in braces is filled in anew for every run.
COMMANDS = {
    "balance": f"balance {BUYER}",
    "statement, one line": f"statement {BUYER} {CURRENCY} --limit 1",
    "statement, a full page": f"statement {BUYER} {CURRENCY} --limit {MAX_PAGE_SIZE}",
    "order": f"order {BUYER} {{order_id}}",
    "refund": f"refund {BUYER} {{order_id}} --id {{new_id}}",
    "top-up": f"top-up {BUYER} 1 {CURRENCY} --id {{new_id}}",
    "lots": f"lots {COLLECTOR} {CURRENCY}",
    "items list": f"items list {COLLECTOR}",
    "catalogue list": "catalogue list",
    "earnings": f"earnings {SELLER} {CURRENCY}",
    "payable": f"payable {CURRENCY}",
    "actions": "actions",
    "token list": "token list",
    "trial-balance": "trial-balance",
    "outstanding": "outstanding",
    "report": "report --from 2000-01-01",
}


def time_commands(rig: Rig, stage: Stage) -> Iterator[Figure]:
    deployment = stage.worlds.deployment

    def time(command: str) -> float:
        order_id = stage.order("Charge", stage.sale())["order"]["order_id"]
        words = command.format(order_id=order_id, new_id=stage.new_id()).split()
        return milliseconds(partial(deployment.server.run, *words, "--tenant", deployment.tenant))

    for name, command in COMMANDS.items():
        for _ in range(rig.repeats):
            yield Figure(name, median(time(command) for _ in range(rig.size(3))), "ms", "command")
