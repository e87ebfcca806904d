"""Lots at their worst: a wallet with a long past, and a million that end at the same moment."""

import time
from collections.abc import Iterator, Sequence
from statistics import median
from typing import Any

from google.protobuf.timestamp_pb2 import Timestamp

from fleetledger import AccountKind, Sale
from fleetledger.v1 import backend_pb2
from fleetledger_server.bench.figures import BenchFailed, Figure, milliseconds, percentile
from fleetledger_server.bench.fleet import CURRENCY, Fleet, open_fleet
from fleetledger_server.bench.rig import Rig
from ledger_core.limits import MAX_BATCH_ITEMS, UNIT

# Gifts must all be given before they end, so their end allows for giving them this slowly.
_SLOWEST_GIFTS_A_SECOND = 2_000
_SLOWEST_EXPIRIES_A_SECOND = 100


def lots(rig: Rig) -> Iterator[Figure]:
    """Buying after three years of daily gifts, and while a million lots expire."""
    sales = rig.size(500, least=5)
    with open_fleet(rig, worlds=1) as worlds:
        packs = ["veteran"] * rig.at_most(1_000)
        price = {"currency": "USD", "amount_micros": 9_990_000}
        _top_up(worlds, "pack", packs, 1_000, price=price)
        expired = _give_and_outlast(worlds, "daily", ["veteran"] * rig.at_most(1_095))
        _buy_until_expired(worlds, expired)
        pairs = [(_buy(worlds, "player-0"), _buy(worlds, "veteran")) for _ in range(sales)]
        usual, veteran = map(median, zip(*pairs, strict=True))
        yield Figure("a charge, plain wallet", usual, "ms")
        yield Figure("a charge, veteran's wallet", veteran, "ms")
        yield Figure("a charge, veteran's wallet", veteran / usual, "of plain")

        count = rig.size(1_000_000)
        # One wallet has a tenth of them.
        owners = [f"guest-{n}" if n % 10 else "hoarder" for n in range(count)]
        expired += _give_and_outlast(worlds, "midnight", owners)
        start = time.perf_counter()
        meanwhile = _buy_until_expired(worlds, expired)
        yield Figure(f"expiring {count:,} lots", time.perf_counter() - start, "s")
        yield Figure("a charge meanwhile, median", median(meanwhile), "ms")
        yield Figure("a charge meanwhile, p99", percentile(meanwhile, 99), "ms")


def _top_up(worlds: Fleet, name: str, owners: Sequence[str], units: int, **terms: Any) -> None:
    def batch(start: int) -> backend_pb2.BatchTopUpRequest:
        money = {"currency": CURRENCY, "amount_micros": units * UNIT, **terms}
        some = enumerate(owners[start : start + MAX_BATCH_ITEMS], start)
        return backend_pb2.BatchTopUpRequest(
            requests=[{"top_up_id": f"{name}-{n}", "owner_id": each, **money} for n, each in some]
        )

    starts = range(0, len(owners), MAX_BATCH_ITEMS)
    worlds.send((worlds.from_backend(batch(start)) for start in starts), callers=2)


def _give_and_outlast(worlds: Fleet, name: str, owners: Sequence[str]) -> int:
    """Gives each a unit, and returns how many once those have run out."""
    end = time.time() + 1 + len(owners) / _SLOWEST_GIFTS_A_SECOND
    expire_time = Timestamp()
    expire_time.FromMicroseconds(int(end * 1e6))
    _top_up(worlds, name, owners, 1, expire_time=expire_time)
    time.sleep(max(0, end - time.time()))
    return len(owners)


def _buy(worlds: Fleet, buyer_id: str) -> float:
    sale = Sale(f"order-{time.monotonic_ns()}", buyer_id, CURRENCY, 1)
    return milliseconds(lambda: worlds.backend.charge(sale))


def _buy_until_expired(worlds: Fleet, units: int) -> list[float]:
    give_up, taken = time.monotonic() + 60 + units / _SLOWEST_EXPIRIES_A_SECOND, []
    while time.monotonic() < give_up:
        taken += [_buy(worlds, "player-0") for _ in range(20)]
        totals = worlds.backend.trial_balance(CURRENCY).totals
        if sum(total.amount for total in totals if total.kind is AccountKind.EXPIRED) == units:
            return taken
    raise BenchFailed("the worker did not expire every lot")
