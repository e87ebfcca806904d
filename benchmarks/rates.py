"""Rates under loads of unusual shapes."""

import itertools
import time
from collections import deque
from collections.abc import Iterator
from contextlib import closing
from http.client import HTTPConnection

from grpc import StatusCode

from benchmarks.transports import sdk_sale
from fleetledger import Client, Confirmation, Future
from fleetledger.v1 import types_pb2
from fleetledger_server.bench.figures import SALES_RATE, Figure, milliseconds
from fleetledger_server.bench.fleet import BATCH_CHARGE, BATCH_RECORD, CHARGE, Fleet, open_fleet
from fleetledger_server.bench.rig import Rig
from fleetledger_server.bench.watching import every

_OVERLOAD = 5
_OVERLOAD_DEADLINE_SECONDS = 2
_SDK_IN_FLIGHT = 4_096


def hot_seller(rig: Rig) -> Iterator[Figure]:
    """Every sale to one seller, with the accrual split on and off."""
    with open_fleet(rig) as worlds:
        for _, path in itertools.product(range(rig.repeats), (BATCH_RECORD, BATCH_CHARGE, CHARGE)):
            sales = rig.size(path.sales // 3)
            worlds.backend.update_settings(accrual_split=True)
            spread = worlds.run_path(path, sales).finished
            yield Figure(f"{path.method}, spread out", spread, SALES_RATE)
            # The split applies only to charges.
            for split in ("on",) if path is BATCH_RECORD else ("on", "off"):
                worlds.backend.update_settings(accrual_split=split == "on")
                hot = worlds.run_path(path, sales, sellers=1).finished
                name = f"{path.method}, one seller, split {split}"
                yield Figure(name, hot, SALES_RATE)
                yield Figure(name, hot / spread, "of spread out")


def scopes(rig: Rig) -> Iterator[Figure]:
    """2,000 scopes with their own tokens and connections, 1 to 8 sales a call."""
    sizes = [1 + n % 8 for n in range(rig.size(16_000, least=8))]
    with open_fleet(rig, worlds=2_000, players=5, connections=2_000) as worlds:
        for _, method in itertools.product(range(rig.repeats), ("BatchRecord", "BatchCharge")):
            calls = worlds.plan(method, sizes)
            with every(0.5, worlds.deployment.processes.largest_megabytes) as memory:
                rates = worlds.run(calls, callers=64)
            name = f"{method}, {worlds.worlds:,} scopes"
            yield Figure(name, rates.finished, SALES_RATE)
            yield Figure(f"{name}, until confirmed", rates.confirmed, SALES_RATE)
            yield Figure(f"{name}, largest process", max(memory), "MB")


def overload(rig: Rig) -> Iterator[Figure]:
    """Batches of charges, offered at five times the rate that the server can take."""
    path, sales = BATCH_CHARGE, rig.size(BATCH_CHARGE.sales, least=BATCH_CHARGE.batch)
    with open_fleet(rig) as worlds:
        megabytes = worlds.deployment.processes.largest_megabytes
        for _ in range(rig.repeats):
            peak = worlds.run_path(path, sales).confirmed
            yield Figure("peak, until confirmed", peak, SALES_RATE)
            yield Figure("largest process, before", megabytes(), "MB")
            arrivals = [[call] for call in worlds.plan_path(path, sales * _OVERLOAD)]
            with every(0.5, megabytes) as memory, every(0.1, lambda: _probe(worlds)) as probes:
                start = time.perf_counter()
                answers = worlds.sender.open_loop(
                    arrivals, peak * _OVERLOAD / path.batch, _OVERLOAD_DEADLINE_SECONDS
                )
                seconds = time.perf_counter() - start
            worlds.account_for(answers)
            useful = sum(answer.call.sales for answer in answers if not answer.failed) / seconds
            # A sender that shares the server's cores may fall behind its schedule.
            sending = max(answer.sent for answer in answers) - start
            yield Figure("offered", sales * _OVERLOAD / sending / peak, "of peak")
            yield Figure("useful, until confirmed", useful, SALES_RATE)
            yield Figure("useful, until confirmed", useful / peak, "of peak")
            for code in (StatusCode.RESOURCE_EXHAUSTED, StatusCode.DEADLINE_EXCEEDED):
                share = sum(answer.code is code for answer in answers) / len(answers)
                yield Figure(code.name, share, "of calls")
            yield Figure("largest process, during", max(memory), "MB")
            yield Figure("slowest probes", max(taken for taken, _ in probes), "ms")
            yield Figure("failed probes", sum(failed for _, failed in probes), "probes")


def _probe(worlds: Fleet) -> tuple[float, int]:
    """How long liveness and readiness took together, and how many of the two failed."""
    passed: list[bool] = []
    paths = ("/healthz", "/readyz")
    taken = milliseconds(lambda: passed.extend(fetch_ops(worlds, path) for path in paths))
    return taken, passed.count(False)


def fetch_ops(worlds: Fleet, path: str) -> bool:
    try:
        with closing(HTTPConnection(worlds.deployment.server.ops_address, timeout=5)) as connection:
            connection.request("GET", path)
            reply = connection.getresponse()
            reply.read()
            return reply.status == 200
    except OSError:
        return False


def sdk(rig: Rig) -> Iterator[Figure]:
    """One game server that makes single `record` calls without waiting for each."""
    with (
        open_fleet(rig, worlds=1) as worlds,
        Client(worlds.deployment.server.address, worlds.tokens[0].token) as game_server,
    ):
        for _ in range(rig.repeats):
            messages = [types_pb2.Sale() for _ in range(rig.size(75_000))]
            worlds.gross_micros += sum(worlds.write_sale(message, 0) for message in messages)
            sales = [sdk_sale(message) for message in messages]
            pending: deque[Future[Confirmation]] = deque()
            start = time.perf_counter()
            for sale in sales:
                pending.append(game_server.record.future(sale))
                if len(pending) == _SDK_IN_FLIGHT:
                    pending.popleft().result()
            for future in pending:
                future.result()
            worlds.finish()
            yield Figure(
                "record, pipelined", len(sales) / (time.perf_counter() - start), SALES_RATE
            )
            worlds.check_books()
