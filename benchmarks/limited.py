"""A limited edition goes on sale while the rest of the fleet goes on selling."""

import itertools
import time
from collections import Counter
from collections.abc import Iterator

from grpc import StatusCode

from fleetledger.v1 import backend_pb2, ledger_pb2
from fleetledger_server.bench.figures import SALES_RATE, BenchFailed, Figure, percentile
from fleetledger_server.bench.fleet import CURRENCY, RECORD, Fleet, open_fleet
from fleetledger_server.bench.load import PATIENCE_SECONDS, Answer, Call
from fleetledger_server.bench.rig import Rig
from ledger_core.limits import UNIT

_BUYERS = 500
_REPLICAS = 3
# The other sales come at this part of what the replicas can take.
_LOAD = 0.3
# The buyers come within about this long.
_RACE_SECONDS = 1.0
_PRICE_MICROS = 100 * UNIT


def limited(rig: Rig) -> Iterator[Figure]:
    """500 buyers on three replicas race for a stock of 100, beside other sales."""
    buyers = rig.at_most(_BUYERS, least=10)
    with open_fleet(rig, connections=3 * _REPLICAS, replicas=_REPLICAS) as worlds:
        worlds.run_path(RECORD, rig.size(2_000, least=10))
        for repeat in range(rig.repeats):
            peak = worlds.run_path(RECORD, rig.size(5_000, least=10)).confirmed
            count = rig.at_most(round(peak * _LOAD * _RACE_SECONDS), least=10)
            calm = _others_beside(worlds, count, [])
            racing = _others_beside(worlds, count, _race(worlds, f"edition-{repeat}", buyers))
            for (name, unit), before in calm.items():
                during = racing[name, unit]
                yield Figure(f"{name}, without the race", before, unit)
                yield Figure(f"{name}, during the race", during, unit)
                yield Figure(f"{name}, during the race", during / before, "of without")


def _race(worlds: Fleet, sku: str, buyers: int) -> list[Call]:
    """Puts an offer with a stock for a fifth of the buyers, who are spread over all worlds."""
    catalogue = backend_pb2.PutCatalogueRequest()
    catalogue.items.add(item_id=sku, kind="ITEM_KIND_DURABLE")
    terms = {"currency": CURRENCY, "price_micros": _PRICE_MICROS, "grants": [{"item_id": sku}]}
    catalogue.offers.add(sku=sku, stock=buyers // 5, **terms)
    worlds.send([worlds.from_backend(catalogue)], callers=1)
    calls = []
    for number in range(buyers):
        player, world = divmod(number, worlds.worlds)
        request = ledger_pb2.RecordRequest()
        sale = request.sale
        sale.order_id = sale.sku = sku
        sale.buyer_id = f"player-{world * worlds.players + player}"
        sale.currency, sale.amount_micros = CURRENCY, _PRICE_MICROS
        calls.append(worlds.from_world(world, request, gross_micros=_PRICE_MICROS))
    return calls


def _others_beside(worlds: Fleet, count: int, race: list[Call]) -> dict[tuple[str, str], float]:
    """Sends that many other sales with the race spread among them, and gives their figures."""
    others = worlds.plan("Record", [1] * count)
    spread = itertools.chain.from_iterable(
        [(place / len(calls), call) for place, call in enumerate(calls)] for calls in (others, race)
    )
    arrivals = [[call] for _, call in sorted(spread)]
    start = time.perf_counter()
    answers = worlds.sender.open_loop(arrivals, len(arrivals) / _RACE_SECONDS, PATIENCE_SECONDS)
    worlds.account_for(answers)
    _check_sold([answer for answer in answers if not answer.call.sales])
    sold = [answer for answer in answers if answer.call.sales and not answer.failed]
    seconds = [answer.seconds for answer in sold]
    elapsed = max(answer.sent + answer.seconds for answer in sold) - start
    return {
        ("other sales", SALES_RATE): len(sold) / elapsed,
        ("other sales, p50", "ms"): percentile(seconds, 50) * 1e3,
        ("other sales, p99", "ms"): percentile(seconds, 99) * 1e3,
    }


def _check_sold(race: list[Answer]) -> None:
    stock, codes = len(race) // 5, Counter(answer.code for answer in race)
    if codes != Counter({StatusCode.OK: stock, StatusCode.FAILED_PRECONDITION: len(race) - stock}):
        raise BenchFailed(f"a stock of {stock:,} got these answers: {dict(codes)}")
