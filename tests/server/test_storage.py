"""A game server's budget of stored bytes, held to what a real database grows by."""

import base64
import itertools
import random
from types import SimpleNamespace

import grpc
import pytest

from fleetledger_server.admission import storage
from ledger_core.errors import Overloaded
from ledger_core.model.callers import DEFAULT_STORED_BYTES_PER_HOUR, Caller, Role
from ledger_core.rules.purchases import RecordSales
from tests.faults.tools import fails_with, sql
from tests.support.api import Api, order, refused, sale, transfer
from tests.support.replica import run_command
from tests.support.sales import sale_of

BUDGET = 400_000
_chance = random.Random(1)


def text(length=256):
    """Which does not compress."""
    return base64.b85encode(_chance.randbytes(length)).decode()[:length]


ITEM_IDS = [text() for _ in range(16)]


def wide_sale(buyer):
    sellers = {text(): 625 for _ in range(16)}
    return sale(text(), buyer, 1_000, sellers, sku=text(), metadata={"m": text(2_000)})


def ordinary(server, buyer):
    for n in itertools.count():
        sales = [sale(f"order-{n}-{i}", buyer, 1_000, f"seller-{i}", sku="hat") for i in range(16)]
        server.BatchRecord(requests=[{"sale": each} for each in sales])


def new_sellers(server, buyer):
    while True:
        server.Record(sale=wide_sale(buyer))


def refunds(server, buyer):
    server.Charge(sale=(sold := wide_sale(buyer)))
    while True:
        key = order(sold["order_id"], buyer)
        server.Refund(refund_id=text(), order=key, amount_micros=1, note=text(1_000))


def holds(server, buyer):
    sold = wide_sale(buyer)
    while True:
        server.Hold(sale=sold | {"order_id": (order_id := text())})
        server.Release(order=order(order_id, buyer))


def settling(server, buyer):
    for n in itertools.count():
        server.Record(sale=sale(f"order-{n}", buyer, 1_000, "seller"))
        server.Settle(scope="match")


def transfers(server, buyer):
    while True:
        server.Record(transfer=transfer(text(), {buyer: -1, "bob": 1}, metadata={"m": text(2_000)}))


def gifts(server, buyer):
    while True:
        server.Record(sale=sale(text(), buyer, 1_000, sku="chest", recipient_id=text()))


def consuming(server, buyer):
    while True:
        server.Consume(consume_id=text(), owner_id=buyer, item_id=ITEM_IDS[0], count=1)


def stored_bytes(url):
    tables = "pg_class where relnamespace = 'fleetledger'::regnamespace and relkind = 'r'"
    # Without the maps of free space, which are large only beside so small a table.
    size = "pg_relation_size(oid) + pg_indexes_size(oid)"
    size += " + coalesce(pg_relation_size(reltoastrelid), 0)"
    return int(sql(url, f"select sum({size}) from {tables}")[0][0])


def game_server(ledger, studio, buyer, budget):
    studio.top_up(buyer, 10**9)
    studio.game_server("match", {buyer: 10**9, "bob": 0}, allow_transfers=True, allow_consume=True)
    grants = [{"item_id": item_id, "count": 10**6} for item_id in ITEM_IDS]
    chest = {"sku": "chest", "currency": "GEM", "price_micros": 1_000, "grants": grants}
    items = [{"item_id": item_id, "kind": "ITEM_KIND_CONSUMABLE"} for item_id in ITEM_IDS]
    studio.PutCatalogue(items=items, offers=[chest])
    studio.GrantItems(grant_id="start", owner_id=buyer, grants=grants[:1])
    made = ledger.tokens.create(
        studio.tenant_id, Role.GAME_SERVER, "match", stored_bytes_per_hour=budget
    )
    return Api(studio.channel, made.token)


@pytest.mark.parametrize(
    "spend", [ordinary, new_sellers, refunds, holds, settling, transfers, gifts, consuming]
)
def test_the_budget_is_about_what_the_database_grows_by(database_url, ledger, studio, spend):
    buyer = "ada" if spend in (ordinary, settling) else text()
    server = game_server(ledger, studio, buyer, BUDGET)
    before = stored_bytes(database_url)
    with fails_with(grpc.StatusCode.RESOURCE_EXHAUSTED):
        spend(server, buyer)
    studio.Settle(scope="match")
    studio.DrainAccruals()
    grown = stored_bytes(database_url) - before
    assert BUDGET * 0.4 < grown < BUDGET * 1.5
    assert server.GetBalances(owner_ids=[buyer], currency="GEM").balances


def test_refusals_and_replays_cost_nothing(ledger, studio):
    server = game_server(ledger, studio, "ada", 10_000)
    sold, too_dear = sale("hat", "ada", 1, "sam"), wide_sale("ada") | {"amount_micros": 10**12}
    server.Record(sale=sold)
    server.Refund(refund_id="back", order=order("hat", "ada"))
    for _ in range(20):
        assert server.Record(sale=sold).confirmation.replayed
        assert server.Refund(refund_id="back", order=order("hat", "ada")).confirmation.replayed
        server.BatchRecord(requests=[{"sale": sold}, {"sale": too_dear}])
        with refused("ALLOWANCE_EXCEEDED"):
            server.Charge(sale=too_dear)
    server.Record(sale=wide_sale("ada"))
    with pytest.raises(grpc.RpcError, match="has used its 10,000 stored_bytes_per_hour"):
        server.Record(sale=sale("cap", "ada", 1))
    assert studio.balance("ada").available_micros == 10**9 - 1_000


def test_the_budget_is_earned_back_over_an_hour(monkeypatch):
    clock = SimpleNamespace(now=0.0)
    monkeypatch.setattr(storage, "time", SimpleNamespace(monotonic=lambda: clock.now))
    budgets, caller = storage.Storage(), Caller(1, Role.GAME_SERVER, "match", 1, 3_600)
    write = RecordSales(caller, "", [sale_of("hat", "ada", "GEM", 1, metadata={"m": text(2_000)})])
    spent = budgets.reserve(caller, [write]).bytes + budgets.reserve(caller, [write]).bytes
    clock.now = spent - 3_601
    with pytest.raises(Overloaded, match="again in 1 s"):
        budgets.check_room(caller)
    clock.now += 2
    budgets.check_room(caller)


def test_only_a_game_server_has_a_budget(database_url, studio):
    create = ["token", "create", "--tenant", studio.name, "--stored-bytes-per-hour"]
    run_command(database_url, *create, 2**64 - 1, "--role=game-server", "--scope=big")
    studio.game_server("usual")
    studio.CreateToken(role="ROLE_GAME_SERVER", scope="small", stored_bytes_per_hour=5)
    budgets = [token.stored_bytes_per_hour for token in studio.ListTokens().tokens]
    assert budgets == [0, 2**64 - 1, DEFAULT_STORED_BYTES_PER_HOUR, 5]
    assert "except for a game server" in run_command(database_url, *create, 5, expect=1).stderr
