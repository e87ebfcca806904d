"""Every call of the API, small and large, through every transport."""

import itertools
from collections.abc import Callable, Iterator
from datetime import timedelta
from functools import partial
from statistics import median
from typing import Any, NamedTuple

from benchmarks.transports import Transport, new_request, open_transports
from fleetledger_server.bench.figures import BenchFailed, Figure, milliseconds
from fleetledger_server.bench.fleet import BATCH_CHARGE, CURRENCY, Fleet, open_fleet, scope_of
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

Fields = dict[str, Any]

_SCOPE = scope_of(0)
_BUYER, _SELLER = "player-0", "seller-0"
_WALLET = {"owner_id": _BUYER, "currency": CURRENCY}
_CHILD = {"owner_id": "child", "currency": CURRENCY}
_EARNINGS = {"owner_id": _SELLER, "currency": CURRENCY}


class Stage:
    """Writes requests, and first makes whatever they need. None of this is timed."""

    def __init__(self, worlds: Fleet, transport: Transport) -> None:
        self.worlds, self._transport = worlds, transport
        self._numbers = itertools.count()

    def do(self, method: str, fields: Fields) -> Any:
        return self._transport(method, new_request(method, **fields))()

    def made(self, method: str, fields: Fields, key: str) -> Fields:
        """Makes something, and returns the field that names it."""
        reply = self.do(method, fields)
        return {key: fields.get(key) or getattr(getattr(reply, "confirmation", reply), key)}

    def order(self, method: str, fields: Fields) -> Fields:
        self.do(method, fields)
        return {"order": {"buyer_id": _BUYER, "order_id": fields["sale"]["order_id"]}}

    def new_id(self) -> str:
        return f"bench-{next(self._numbers)}"

    def sale(self, sellers: int = 1, scope: str = _SCOPE) -> Fields:
        shares = [
            {"seller_id": f"seller-{n}", "basis_points": 10_000 // sellers} for n in range(sellers)
        ]
        sale = {"order_id": self.new_id(), "buyer_id": _BUYER, "currency": CURRENCY}
        return {"scope": scope, "sale": sale | {"amount_micros": 100 * UNIT, "shares": shares}}

    def sales(self, count: int, scope: str = _SCOPE) -> Fields:
        return {"requests": [self.sale(scope=scope) for _ in range(count)]}

    def subscription(self) -> Fields:
        return {"sale": self.sale()["sale"], "period": timedelta(days=30)}

    def top_up(self) -> Fields:
        return {**_WALLET, "top_up_id": self.new_id(), "amount_micros": UNIT}

    def payout(self) -> Fields:
        outside = {"amount_micros": 1, "destination": "PAYOUT_DESTINATION_EXTERNAL"}
        return {**_EARNINGS, **outside, "payout_id": self.new_id()}

    def transfer(self, legs: int) -> Fields:
        amounts = enumerate([1 - legs, *[1] * (legs - 1)])
        moved = [{**_WALLET, "owner_id": f"player-{n}", "amount_micros": a} for n, a in amounts]
        return {"transfer": {"transfer_id": self.new_id(), "legs": moved}}

    def token(self) -> Fields:
        return {"role": "ROLE_GAME_SERVER", "scope": "spare"}

    def grants(self, count: int, scope: str) -> Fields:
        grant = {
            "grant_id": self.new_id(),
            "scope": scope,
            "currency": CURRENCY,
            "cap_micros": UNIT,
        }
        return {"allowances": [{**grant, "owner_id": f"player-{n}"} for n in range(count)]}

    def granted(self, count: int) -> Fields:
        self.do("GrantAllowances", self.grants(count, scope := self.new_id()))
        return {"scope": scope}

    def recorded(self, count: int) -> Fields:
        self.do("BatchRecord", self.sales(count, scope := self.new_id()))
        return {"scope": scope}

    def selection(self, count: int) -> Fields:
        always = {"start_time": {"seconds": 1}, "end_time": {"seconds": 2**33}}
        return {"selection": self.recorded(count) | always}

    def parked(self, count: int) -> Fields:
        self.do("DrainAccruals", {})
        self.do("BatchCharge", self.sales(count))
        return {}

    def catalogue(self, count: int) -> Fields:
        offer = {"currency": CURRENCY, "price_micros": UNIT}
        return {"offers": [offer | {"sku": self.new_id()} for _ in range(count)]}

    def items(self, count: int, id_field: str) -> Fields:
        """Puts the items in the catalogue, for a request that grants or takes them."""
        names = [{"item_id": f"item-{n}"} for n in range(count)]
        self.do("PutCatalogue", {"items": [n | {"kind": "ITEM_KIND_CONSUMABLE"} for n in names]})
        grants = [name | {"count": 2} for name in names]
        return {id_field: self.new_id(), "owner_id": _BUYER, "grants": grants}

    def consumable(self) -> Fields:
        self.do("GrantItems", self.items(1, "grant_id"))
        return {"consume_id": self.new_id(), "owner_id": _BUYER, "item_id": "item-0", "count": 1}

    def cancelled(self) -> Fields:
        self.do("CancelSubscription", key := self.order("Subscribe", self.subscription()))
        return key

    def charged_back(self) -> Fields:
        return self.made("Chargeback", self.made("TopUp", self.top_up(), "top_up_id"), "top_up_id")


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
    return Case(method, lambda s, n: fields(s) | {"page_size": n}, MAX_PAGE_SIZE, "page size")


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
    _listing("ListOrders", lambda _: {"scope": _SCOPE}),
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
    _listing("ListHolds", lambda _: {"owner_id": _BUYER}),
    _listing("ListSubscriptions", lambda _: {"owner_id": _BUYER}),
    Case("ListOrderLines", lambda s, _: s.order("Charge", s.sale())),
    Case("GetOrderShares", lambda s, n: s.order("Charge", s.sale(n)), MAX_SHARES, "sellers"),
    _listing("ListSessions", lambda _: {"scope": _SCOPE}),
    Case(
        "GetSupply",
        lambda _, n: {"currency": CURRENCY, "times": [{"seconds": 2**33}] * n},
        MAX_TIMES,
        "times",
    ),
    _listing("ListOffers", lambda _: {}),
    _listing("ListEntitlements", lambda _: {"owner_id": _BUYER}),
    Case("TakeItems", lambda s, n: s.items(n, "take_id"), MAX_GRANTS, "items"),
    _listing("ListItemHistory", lambda _: {"owner_id": _BUYER}),
    _listing("ListOwnerOrders", lambda _: _WALLET),
    Case(
        "SetSpendingLimit",
        lambda *_: _CHILD | {"limit": {"cap_micros": UNIT, "period": "PERIOD_MONTH"}},
    ),
    Case("GetSpendingLimit", lambda *_: _CHILD),
    _listing("ListLots", lambda _: _WALLET),
    Case("GetOutstanding", lambda *_: {"currency": CURRENCY}),
    _batch("DrainAccruals", Stage.parked, "rows"),
    _listing("ListStatement", lambda _: _WALLET),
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
    _listing("ListEarnings", lambda _: _EARNINGS),
    _listing("ListPayable", lambda _: {"currency": CURRENCY}),
    _listing("ListPayouts", lambda _: {"currency": CURRENCY}),
    Case("ListCurrencies", lambda *_: {}),
    _listing("ListTokens", lambda _: {}),
    _listing("ListAllowances", lambda _: {"scope": _SCOPE}),
    _listing("ListActions", lambda _: {}),
    _listing("ListTokenLines", lambda s: {"token_id": s.worlds.tokens[0].token_id}),
]


def calls(rig: Rig) -> Iterator[Figure]:
    """Every call, small and large, through gRPC, JSON, the SDK and the library."""
    with (
        open_fleet(rig, no_worker=True) as worlds,
        open_transports(worlds.deployment) as transports,
    ):
        stage = Stage(worlds, transports["gRPC"])
        _fill_pages(rig, stage)
        for name, case, size in _forms(rig):
            turns = rig.size(5 if size > MAX_SHARES else 25)
            for _, through in itertools.product(range(rig.repeats), transports):
                times = [_time(stage, transports[through], case, size) for _ in range(turns)]
                yield Figure(name, median(times), "ms", through)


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
                Charge(f"{repeat}-{n}", _BUYER, CURRENCY, 1, shares={_SELLER: 10_000})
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


def _fill_pages(rig: Rig, stage: Stage) -> None:
    """Enough of everything for a large page, as far as the cases do not make it themselves."""
    worlds, page = stage.worlds, rig.at_most(MAX_PAGE_SIZE, least=MAX_SHARES)
    worlds.send(worlds.plan("BatchCharge", [page], world=0), callers=1)
    worlds.run_path(BATCH_CHARGE, 20 * page)
    stage.do("GrantAllowances", stage.grants(page, _SCOPE))
    stage.parked(page)
    stage.do("DrainAccruals", {})
    for _ in range(page):
        stage.do("CreateToken", stage.token())


def _time(stage: Stage, transport: Transport, case: Case, size: int) -> float:
    work = transport(case.method, new_request(case.method, **case.fields(stage, size)))
    replies: list[Any] = []
    taken = milliseconds(lambda: replies.append(work()))
    if case.method.startswith("Batch") and "refusal" in str(replies[0]):
        raise BenchFailed(f"{case.method} refused some of its items")
    return taken
