"""The fleet workload: worlds of players who buy from sellers, with the platform taking a fee."""

import random
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, NamedTuple

from google.protobuf.message import Message
from grpc import StatusCode

from fleetledger import AccountKind, Client, to_micros
from fleetledger.v1 import backend_pb2, ledger_pb2
from fleetledger_server.bench.figures import BenchFailed
from fleetledger_server.bench.load import PATIENCE_SECONDS, Answer, Call, Sender
from fleetledger_server.bench.rig import Deployment, Rig
from ledger_core.limits import MAX_BATCH_ITEMS, UNIT

CURRENCY = "GEM"
WORLDS = 200
SELLERS = 1_000
_SELLERS_IN_A_WORLD = 20
_FEE_BASIS_POINTS = 1_530
_FUNDS_MICROS = 10**9 * UNIT
# A run at full speed stores more than the default budget allows one game server.
_AMPLE_BYTES_PER_HOUR = 2**60
# A sale with one of these statuses was not applied. After any other failure it may have been.
_NOT_APPLIED = (StatusCode.FAILED_PRECONDITION, StatusCode.RESOURCE_EXHAUSTED)


class Path(NamedTuple):
    """A way to send sales, and how many make a run of a few seconds."""

    method: str
    batch: int
    callers: int
    sales: int

    def __str__(self) -> str:
        return f"{self.method}, {self.batch} a call, {self.callers} callers"


BATCH_RECORD = Path("BatchRecord", 256, 8, 300_000)
BATCH_CHARGE = Path("BatchCharge", 256, 8, 75_000)
RECORD = Path("Record", 1, 64, 20_000)
CHARGE = Path("Charge", 1, 64, 20_000)


class Rates(NamedTuple):
    """Sales a second: until the last was confirmed, and until it was settled and drained too."""

    confirmed: float
    finished: float


def scope_of(world: int) -> str:
    return f"world-{world}"


def allowance(world: int, owner_id: str) -> backend_pb2.Allowance:
    return backend_pb2.Allowance(
        grant_id="visit",
        scope=scope_of(world),
        owner_id=owner_id,
        currency=CURRENCY,
        cap_micros=_FUNDS_MICROS,
    )


def _in_batches(count: int) -> list[range]:
    return [range(count)[n : n + MAX_BATCH_ITEMS] for n in range(0, count, MAX_BATCH_ITEMS)]


class Fleet:
    """Each world has a game-server token, and an allowance for each of its funded players."""

    def __init__(
        self,
        deployment: Deployment,
        opened: ExitStack,
        worlds: int,
        players: int,
        connections: int = 8,
        stored_bytes_per_hour: int | None = _AMPLE_BYTES_PER_HOUR,
    ) -> None:
        self.deployment, self.worlds, self.players = deployment, worlds, players
        server, replicas = deployment.server, deployment.replicas
        patience: Any = {"timeout_seconds": PATIENCE_SECONDS, "attempt_seconds": PATIENCE_SECONDS}
        self.backend = opened.enter_context(Client(server.address, deployment.token, **patience))
        addresses = [replicas[n % len(replicas)].address for n in range(connections)]
        self.sender = opened.enter_context(Sender(addresses))
        # What confirmed sales have spent.
        self.gross_micros = 0
        self._random = random.Random(0)
        self.backend.put_currency(CURRENCY, fee_basis_points=_FEE_BASIS_POINTS)
        self.fund("player", worlds * players)
        self.grant([allowance(n // players, f"player-{n}") for n in range(worlds * players)])
        self.tokens = self._create_tokens(stored_bytes_per_hour)

    def _create_tokens(self, stored_bytes_per_hour: int | None) -> list[Any]:
        calls = [
            self.from_backend(
                backend_pb2.CreateTokenRequest(
                    role="ROLE_GAME_SERVER",
                    scope=scope_of(world),
                    stored_bytes_per_hour=stored_bytes_per_hour,
                )
            )
            for world in range(self.worlds)
        ]
        replies = {answer.call: answer.reply for answer in self.send(calls, callers=8)}
        return [backend_pb2.CreateTokenResponse.FromString(replies[call]) for call in calls]

    def from_backend(self, request: Message) -> Call:
        return Call.of(self.worlds, self.deployment.token, request)

    def from_world(self, world: int, request: Message, **more: Any) -> Call:
        return Call.of(world, self.tokens[world].token, request, **more)

    def fund(self, prefix: str, count: int) -> None:
        calls = []
        for numbers in _in_batches(count):
            batch = backend_pb2.BatchTopUpRequest()
            for owner in (f"{prefix}-{n}" for n in numbers):
                batch.requests.add(
                    top_up_id=owner, owner_id=owner, currency=CURRENCY, amount_micros=_FUNDS_MICROS
                )
            calls.append(self.from_backend(batch))
        self.send(calls, callers=4)

    def grant(self, allowances: Sequence[backend_pb2.Allowance]) -> None:
        batches = ([allowances[n] for n in numbers] for numbers in _in_batches(len(allowances)))
        requests = (backend_pb2.GrantAllowancesRequest(allowances=batch) for batch in batches)
        self.send(map(self.from_backend, requests), callers=1)

    def write_sale(self, sale: Any, world: int, sellers: int = SELLERS, buyer: str = "") -> int:
        """Fills in a new Sale message, and returns its price."""
        draw = self._random.random
        # As long as a UUID, and as scattered in an index.
        sale.order_id = self._random.randbytes(18).hex()
        sale.buyer_id = buyer or f"player-{world * self.players + int(draw() * self.players)}"
        sale.currency, sale.sku = CURRENCY, "jetpack"
        # Neighbouring worlds share sellers.
        seller = (world * SELLERS // WORLDS + int(draw() * _SELLERS_IN_A_WORLD)) % sellers
        sale.shares.add(seller_id=f"seller-{seller}", basis_points=10_000)
        price = sale.amount_micros = (1 + int(draw() * 500)) * UNIT
        return price

    def plan(
        self,
        method: str,
        sizes: Sequence[int],
        sellers: int = SELLERS,
        world: int | None = None,
        buyer: str = "",
    ) -> list[Call]:
        """A call of each size, from the given world or else from any."""
        request_class = getattr(ledger_pb2, f"{method}Request")
        calls = []
        for size in sizes:
            origin = self._random.randrange(self.worlds) if world is None else world
            request = request_class()
            items = (
                [request.requests.add() for _ in range(size)] if "Batch" in method else [request]
            )
            gross = sum([self.write_sale(item.sale, origin, sellers, buyer) for item in items])
            calls.append(self.from_world(origin, request, sales=size, gross_micros=gross))
        return calls

    def plan_path(self, path: Path, sales: int, sellers: int = SELLERS) -> list[Call]:
        whole, rest = divmod(sales, path.batch)
        return self.plan(path.method, [path.batch] * whole + [rest] * (rest > 0), sellers)

    def balance_read(self, world: int, owner_id: str = "") -> Call:
        owner_ids = [owner_id or f"player-{world * self.players}"]
        request = ledger_pb2.GetBalancesRequest(owner_ids=owner_ids, currency=CURRENCY)
        return self.from_world(world, request)

    def send(self, calls: Iterable[Call], callers: int) -> list[Answer]:
        answers = self.sender.closed_loop(calls, callers)
        self.gross_micros += sum(answer.call.gross_micros for answer in answers)
        return answers

    def run(self, calls: Sequence[Call], callers: int) -> Rates:
        start = time.perf_counter()
        self.send(calls, callers)
        confirmed = time.perf_counter()
        self.finish()
        finished = time.perf_counter()
        self.check_books()
        sales = sum(call.sales for call in calls)
        return Rates(sales / (confirmed - start), sales / (finished - start))

    def run_path(self, path: Path, sales: int, sellers: int = SELLERS) -> Rates:
        return self.run(self.plan_path(path, sales, sellers), path.callers)

    def settle(self, world: int) -> None:
        self.backend.settle(scope=scope_of(world))

    def finish(self) -> None:
        """Settles and drains everything."""
        give_up = time.monotonic() + PATIENCE_SECONDS
        while (backlog := self.backend.capacity()).sessions.count or backlog.accruals.count:
            if backlog.sessions.count:
                requests = (ledger_pb2.SettleRequest(scope=scope_of(n)) for n in range(self.worlds))
                self.send(map(self.from_backend, requests), callers=8)
            if self.backend.drain_accruals().failed_seller_ids or time.monotonic() > give_up:
                raise BenchFailed("the sales could not all be settled and drained")

    def account_for(self, answers: Sequence[Answer]) -> None:
        """Finishes, and checks the books against answers that `send` has not counted."""
        # Sets, since a retry is the same call again and is to be applied once.
        confirmed = {answer.call for answer in answers if answer.code is StatusCode.OK}
        unknown = {answer.call for answer in answers if answer.code not in _NOT_APPLIED} - confirmed
        self.gross_micros += sum(call.gross_micros for call in confirmed)
        self.finish()
        self.check_books(sum(call.gross_micros for call in unknown))

    def check_books(self, unknown_micros: int = 0) -> None:
        """Sellers and the platform must hold what was sent, and may hold what got no answer."""
        totals = self.backend.trial_balance(CURRENCY).totals
        takers = (AccountKind.EARNED, AccountKind.REVENUE)
        paid = sum(to_micros(total.amount) for total in totals if total.kind in takers)
        if not 0 <= paid - self.gross_micros <= unknown_micros:
            raise BenchFailed(f"{self.gross_micros:,} micros were spent, but {paid:,} were paid")
        self.gross_micros = paid


@contextmanager
def open_fleet(
    rig: Rig, worlds: int = WORLDS, players: int = 50, connections: int = 8, **deployed: Any
) -> Iterator[Fleet]:
    """A fleet on a new deployment. Other keywords are those of `Rig.deploy`."""
    worlds = rig.at_most(worlds, least=2)
    with rig.deploy(**deployed) as deployment, ExitStack() as opened:
        fleet = Fleet(deployment, opened, worlds, players, min(connections, worlds))
        # So that no measurement includes a token's first look-up.
        fleet.send(map(fleet.balance_read, range(worlds)), callers=4)
        yield fleet
