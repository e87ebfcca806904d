"""A fleet as it is deployed: thousands of game servers that each sell now and then."""

import random
import resource
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from datetime import timedelta
from statistics import median

from grpc import StatusCode

from fleetledger.v1 import backend_pb2
from fleetledger_server.bench.figures import BenchFailed, Figure, latencies
from fleetledger_server.bench.fleet import Fleet, allowance, scope_of
from fleetledger_server.bench.load import Answer, Call, Sender
from fleetledger_server.bench.proxy import distant
from fleetledger_server.bench.rig import Rig
from fleetledger_server.bench.watching import NewProcesses, every

WORLDS = 8_000
_SECONDS = 40
_DEADLINE_SECONDS = 10
_SPARE_FILES = 200


class Traffic:
    """What happens around every hundred sales. Each kind gives the calls of one arrival."""

    def __init__(self, worlds: Fleet) -> None:
        self._worlds = worlds
        self._random = random.Random(0)
        self._visitor_count = 0
        self._penniless_in: set[int] = set()
        # A refused sale, one that is sent twice, and a visitor's are among the hundred.
        mix = {self._sale: 92, self._refusal: 5, self._retry: 1, self._visit: 2, self._read: 10}
        self.kinds = [kind for kind, count in mix.items() for _ in range(count)]

    def prepare(self, hundreds: int) -> list[list[Call]]:
        """Plans the arrivals, and makes the wallets and allowances that they need."""
        kinds = self.kinds * hundreds
        self._random.shuffle(kinds)
        arrivals = [kind(self._random.randrange(self._worlds.worlds)) for kind in kinds]
        self._worlds.fund("visitor", self._visitor_count)
        self._worlds.grant([allowance(world, f"penniless-{world}") for world in self._penniless_in])
        return arrivals

    def _sale(self, world: int, buyer: str = "") -> list[Call]:
        return self._worlds.plan("Record", [1], world=world, buyer=buyer)

    def _refusal(self, world: int) -> list[Call]:
        self._penniless_in.add(world)
        (sale,) = self._sale(world, f"penniless-{world}")
        return [sale._replace(expected=StatusCode.FAILED_PRECONDITION)]

    def _retry(self, world: int) -> list[Call]:
        return self._sale(world) * 2

    def _read(self, world: int) -> list[Call]:
        return [self._worlds.balance_read(world)]

    def _visit(self, world: int) -> list[Call]:
        """A player joins, is shown a balance, buys something and leaves."""
        worlds, visitor = self._worlds, f"visitor-{self._visitor_count}"
        self._visitor_count += 1
        join = backend_pb2.GrantAllowancesRequest(allowances=[allowance(world, visitor)])
        leave = backend_pb2.RevokeAllowancesRequest(scope=scope_of(world), owner_id=visitor)
        in_world = [worlds.balance_read(world, visitor), *self._sale(world, visitor)]
        return [worlds.from_backend(join), *in_world, worlds.from_backend(leave)]


def live(rig: Rig) -> Iterator[Figure]:
    """Thousands of game servers, a replica that has just started, and a distant database."""
    count = rig.worlds or rig.at_most(WORLDS, least=2)
    files, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if 0 < files < count + _SPARE_FILES:
        raise BenchFailed(
            f"{count:,} game servers need {count + _SPARE_FILES:,} open files, and the limit is "
            f"{files:,}; raise it with `ulimit -n`, or lower --worlds"
        )
    for _ in range(rig.repeats):
        # This first replica is beside the database. It only sets up, watches and checks.
        with rig.deploy(no_worker=True, processes=1) as deployment, ExitStack() as opened:
            worlds = Fleet(deployment, opened, count, players=4, stored_bytes_per_hour=None)
            yield from _measure(rig, worlds)


def _measure(rig: Rig, worlds: Fleet) -> Iterator[Figure]:
    seconds, traffic = _SECONDS * rig.scale, Traffic(worlds)
    # Short enough that sessions come due during the run. Nobody calls Settle.
    session_age = timedelta(seconds=max(1, seconds // 4))
    worlds.backend.update_settings(session_max_age=session_age)
    arrivals = traffic.prepare(hundreds=max(1, round(rig.rate * seconds / 100)))
    with distant(worlds.deployment.url, rig.round_trip_ms) as url:
        processes = NewProcesses()
        with (
            rig.serve(url, worlds.deployment.token) as replica,
            # A connection for each world, and the last for the backend.
            Sender([replica.address] * (worlds.worlds + 1)) as sender,
        ):
            # All from one world, so that the replica has yet to see any other token.
            lone = sender.closed_loop(worlds.plan("Record", [1] * rig.at_most(50, 5), world=0), 1)
            with (
                every(0.5, processes.largest_megabytes) as memory,
                every(0.5, lambda: worlds.backend.capacity().sessions.oldest_age) as ages,
            ):
                start, used = time.perf_counter(), time.process_time()
                per_second = rig.rate * len(traffic.kinds) / 100
                answers = sender.open_loop(arrivals, per_second, _DEADLINE_SECONDS)
                share = (time.process_time() - used) / (time.perf_counter() - start)
    worlds.account_for(lone + answers)
    yield Figure("game servers", worlds.worlds, "connections")
    yield Figure("offered", rig.rate, "Records/s")
    yield Figure("added round trip", rig.round_trip_ms, "ms")
    yield from _failures(answers)
    yield from _waits(answers, median(answer.seconds for answer in lone) * 1e3)
    yield Figure("settlement, late by", max(0, (max(ages) - session_age).total_seconds()), "s")
    yield Figure("replica, largest process", max(memory), "MB")
    yield Figure("sender", share, "of a core")


def _failures(answers: list[Answer]) -> Iterator[Figure]:
    """A refusal that was planned is no failure."""
    failed = Counter(f"{a.call.method} with {a.code.name}" for a in answers if a.failed)
    yield Figure("sent", len(answers), "calls")
    yield Figure("failed", failed.total(), "calls")
    yield from (Figure(f"failed: {how}", count, "calls") for how, count in failed.most_common())


def _waits(answers: list[Answer], lone_ms: float) -> Iterator[Figure]:
    """Failed calls count too, or a server would look faster for timing out."""
    yield Figure("a lone Record", lone_ms, "ms")
    methods = {answer.call.method for answer in answers}
    for method in sorted(methods, key=lambda name: (name != "Record", name)):
        for figure in latencies(method, [a.seconds for a in answers if a.call.method == method]):
            yield figure
            if method == "Record":
                yield Figure(figure.name, figure.value / lone_ms, "lone calls")
