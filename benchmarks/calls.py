"""Every call of the API, small and large, through every transport."""

import itertools
from collections.abc import Callable, Iterator
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from benchmarks.commands import time_commands
from benchmarks.stage import (
    BUYER,
    COLLECTOR,
    EARNINGS,
    OLD_SCOPE,
    SCOPE,
    SELLER,
    WALLET,
    Fields,
    Stage,
)
from benchmarks.transports import Transport, new_request, open_transports
from fleetledger_server.bench.figures import BenchFailed, Figure, milliseconds
from fleetledger_server.bench.fleet import CURRENCY, open_fleet
from fleetledger_server.bench.rig import Rig
from ledger_core import Charge, CoWriter
from ledger_core.limits import (
    MAX_BATCH_ITEMS,
    MAX_GRANTS,
    MAX_LEGS,
    MAX_PAGE_SIZE,
    MAX_SHARES,
    UNIT,
)
from ledger_core.postgres.connecting import connect
from ledger_core.reports.supply import MAX_TIMES

_PAGE_SIZE = "page size"
_CHILD = {"owner_id": "child", "currency": CURRENCY}


class Case(NamedTuple):
    method: str
    fields: Callable[[Stage, int], Fields]
    # If there is a large form, it has this many of `what`, and the small form has `fewest`.
    most: int = 0
    what: str = ""
    fewest: int = 1


def _batch(method: str, fields: Callable[[Stage, int], Fields], what: str) -> Case:
    return Case(method, fields, MAX_BATCH_ITEMS, what)


def _listing(method: str, fields: Callable[[Stage], Fields]) -> Case:
    return Case(method, lambda s, n: fields(s) | {"page_size": n}, MAX_PAGE_SIZE, _PAGE_SIZE)


CASES = [
    Case("Record", Stage.sale, MAX_SHARES, "sellers"),
    _batch("BatchRecord", Stage.sales, "sales"),
    _batch("Settle", Stage.recorded, "movements"),
    Case("Charge", Stage.sale, MAX_SHARES, "sellers"),
    _batch("BatchCharge", Stage.sales, "sales"),
    Case(
        "Refund",
        lambda s, n: s.order("Charge", s.sale(n)) | {"refund_id": s.new_id()},
        MAX_SHARES,
        "sellers",
    ),
    Case("Hold", Stage.sale, MAX_SHARES, "sellers"),
    Case("Capture", lambda s, n: s.order("Hold", s.sale(n)), MAX_SHARES, "sellers"),
    Case("Release", lambda s, _: s.order("Hold", s.sale())),
    _batch(
        "GetBalances",
        lambda _, n: {"owner_ids": [f"player-{p}" for p in range(n)], "currency": CURRENCY},
        "owners",
    ),
    Case("GetOrder", lambda s, n: s.order("Charge", s.sale(n)), MAX_SHARES, "sellers"),
    Case("GetSession", lambda s, _: s.made("Record", s.sale(), "session_id")),
    _listing("ListOrders", lambda _: {"scope": SCOPE}),
    Case("PutCurrency", lambda *_: {"currency": {"code": "GOLD", "fee_basis_points": 500}}),
    Case("UpdateSettings", lambda *_: {"settings": {"accrual_split": True}}),
    Case("CreateToken", lambda s, _: s.token()),
    _batch(
        "StartMatch",
        lambda s, n: s.grants(n, scope := s.new_id()) | {"request_id": scope, "scope": scope},
        "allowances",
    ),
    _batch("GetUndoPreview", Stage.selection, "sales"),
    _batch("Undo", lambda s, n: s.selection(n) | {"note": "bench"}, "sales"),
    Case("RevokeToken", lambda s, _: s.made("CreateToken", s.token(), "token_id")),
    _batch("GrantAllowances", lambda s, n: s.grants(n, s.new_id()), "allowances"),
    _batch("RevokeAllowances", Stage.granted, "allowances"),
    Case("SetFrozen", lambda s, _: {"owner_id": s.new_id(), "frozen": True}),
    Case("TopUp", lambda s, _: s.top_up()),
    _batch("BatchTopUp", lambda s, n: {"requests": [s.top_up() for _ in range(n)]}, "top-ups"),
    Case("Chargeback", lambda s, _: s.made("TopUp", s.top_up(), "top_up_id")),
    Case("ReverseChargeback", lambda s, _: s.charged_back()),
    Case("PostTransfer", Stage.transfer, MAX_LEGS, "legs", fewest=2),
    Case("Payout", lambda s, _: s.payout()),
    Case("ReversePayout", lambda s, _: s.made("Payout", s.payout(), "payout_id")),
    Case("Subscribe", lambda s, _: s.subscription()),
    Case("CancelSubscription", lambda s, _: s.order("Subscribe", s.subscription())),
    Case("ResumeSubscription", lambda s, _: s.cancelled()),
    _batch("PutCatalogue", Stage.catalogue, "offers"),
    Case("GrantItems", lambda s, n: s.items(n, "grant_id"), MAX_GRANTS, "items"),
    Case("Consume", lambda s, _: s.consumable()),
    Case("GetToken", lambda s, _: {"token_id": s.worlds.tokens[0].token_id}),
    _listing("ListHolds", lambda _: {"owner_id": COLLECTOR}),
    _listing("ListSubscriptions", lambda _: {"owner_id": COLLECTOR}),
    Case("ListOrderLines", lambda s, _: s.order("Charge", s.sale())),
    Case("GetOrderShares", lambda s, n: s.order("Charge", s.sale(n)), MAX_SHARES, "sellers"),
    _listing("ListSessions", lambda _: {"scope": OLD_SCOPE}),
    Case(
        "GetSupply",
        lambda _, n: {"currency": CURRENCY, "times": [{"seconds": 2**33}] * n},
        MAX_TIMES,
        "times",
    ),
    _listing("ListOffers", lambda _: {}),
    _listing("ListEntitlements", lambda _: {"owner_id": COLLECTOR}),
    Case("TakeItems", lambda s, n: s.items(n, "take_id"), MAX_GRANTS, "items"),
    _listing("ListItemHistory", lambda _: {"owner_id": COLLECTOR}),
    _listing("ListOwnerOrders", lambda _: WALLET),
    Case(
        "SetSpendingLimit",
        lambda *_: _CHILD | {"limit": {"cap_micros": UNIT, "period": "PERIOD_MONTH"}},
    ),
    Case("GetSpendingLimit", lambda *_: _CHILD),
    _listing("ListLots", lambda _: WALLET | {"owner_id": COLLECTOR}),
    Case("GetOutstanding", lambda *_: {"currency": CURRENCY}),
    _batch("DrainAccruals", Stage.parked, "rows"),
    _listing("ListStatement", lambda _: WALLET),
    _listing("ListEvents", lambda _: {}),
    Case(
        "GetTransaction",
        lambda s, n: s.made("PostTransfer", s.transfer(n), "transaction_id"),
        MAX_LEGS,
        "legs",
        fewest=2,
    ),
    Case("GetSubscription", lambda s, _: s.order("Subscribe", s.subscription())),
    Case("GetTrialBalance", lambda *_: {"currency": CURRENCY}),
    Case("GetCapacity", lambda *_: {}),
    _listing("ListEarnings", lambda _: EARNINGS),
    _listing("ListPayable", lambda _: {"currency": CURRENCY}),
    _listing("ListPayouts", lambda _: {"currency": CURRENCY}),
    Case("ListCurrencies", lambda *_: {}),
    _listing("ListTokens", lambda _: {}),
    _listing("ListAllowances", lambda _: {"scope": SCOPE}),
    _listing("ListActions", lambda _: {}),
    _listing("ListTokenLines", lambda s: {"token_id": s.worlds.tokens[0].token_id}),
]


def calls(rig: Rig) -> Iterator[Figure]:
    """Every call, small and large, by gRPC, JSON, SDK and library, and the main commands."""
    with (
        open_fleet(rig, no_worker=True) as worlds,
        open_transports(worlds.deployment) as transports,
    ):
        stage = Stage(worlds, transports["gRPC"])
        stage.fill_pages(page := rig.at_most(MAX_PAGE_SIZE, least=MAX_SHARES))
        _check_pages_are_full(stage, page)
        for name, case, size in _forms(rig):
            turns = rig.size(5 if size > MAX_SHARES else 25)
            for _, through in itertools.product(range(rig.repeats), transports):
                times = [_time(stage, transports[through], case, size) for _ in range(turns)]
                yield Figure(name, median(times), "ms", through)
        yield from time_commands(rig, stage)


def co_write(rig: Rig) -> Iterator[Figure]:
    """A charge written in the caller's own transaction, with its commit."""
    with open_fleet(rig, worlds=1) as worlds, connect(worlds.deployment.url) as connection:
        worlds.backend.update_settings(co_write=True)
        journal = CoWriter(worlds.deployment.tenant)

        def post(charge: Charge) -> None:
            with connection.transaction():
                journal.post(connection, charge)

        for repeat in range(rig.repeats):
            charges = [
                Charge(f"{repeat}-{n}", BUYER, CURRENCY, 1, shares={SELLER: 10_000})
                for n in range(rig.size(500, least=5))
            ]
            times = [milliseconds(partial(post, charge)) for charge in charges]
            worlds.gross_micros += len(charges) * UNIT
            worlds.finish()
            worlds.check_books()
            yield Figure("a charge, median", median(times), "ms")


def _forms(rig: Rig) -> Iterator[tuple[str, Case, int]]:
    for case in CASES:
        if not case.most:
            yield case.method, case, 1
            continue
        for size in (case.fewest, rig.at_most(case.most, least=MAX_SHARES)):
            yield f"{case.method}, {case.what}: {size:,}", case, size


def _check_pages_are_full(stage: Stage, page: int) -> None:
    """A listing with nothing to list would look fast."""
    for case in CASES:
        if case.what == _PAGE_SIZE:
            reply = stage.do(case.method, case.fields(stage, page))
            listed = next(field.name for field in reply.DESCRIPTOR.fields if field.is_repeated)
            # Some listings cut a page short to bound its bytes.
            has_more = getattr(reply, "next_page_token", "")
            if (count := len(getattr(reply, listed))) < page and not has_more:
                raise BenchFailed(f"{case.method} has only {count} of {page} to list")


def _time(stage: Stage, transport: Transport, case: Case, size: int) -> float:
    work = transport(case.method, new_request(case.method, **case.fields(stage, size)))
    replies: list[Any] = []
    taken = milliseconds(lambda: replies.append(work()))
    if case.method.startswith("Batch") and "refusal" in str(replies[0]):
        raise BenchFailed(f"{case.method} refused some of its items")
    return taken
