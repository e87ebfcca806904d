import asyncio
import inspect
import json
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from http.client import HTTPConnection
from runpy import run_path
from socket import create_server
from threading import Thread
from typing import Any

import pytest
import uvicorn
from fastapi import FastAPI
from pydantic import BaseModel

import fleetledger as fl
from fleetledger.v1 import report_pb2
from tests.sdk.scripted import sale
from tests.support.tools import ROOT

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
SESSION = fl.Session("s", "match", 1, fl.SessionState.OPEN, 2, b"\xff\0", ["t"], NOON, None)


def play(server, game):
    async def main():
        async with fl.AsyncClient(server.address, "secret") as client:
            try:
                return await asyncio.wait_for(game(client), 5)
            finally:
                server.resume()

    return asyncio.run(main())


def test_each_call_is_a_coroutine_function_with_the_same_parameters(server, client):
    async def game(ledger):
        names = [name for name in dir(client) if hasattr(getattr(client, name), "future")]
        assert len(names) > 30
        for name in names:
            assert inspect.iscoroutinefunction(getattr(ledger, name))
            assert inspect.signature(getattr(ledger, name)) == inspect.signature(
                getattr(client, name)
            )

    play(server, game)


def test_calls_work_as_tasks_and_share_batches(server):
    async def game(ledger):
        tasks = [asyncio.create_task(ledger.record(sale(n))) for n in range(200)]
        await asyncio.wait(tasks)
        with pytest.raises(fl.InsufficientFunds):
            await ledger.charge(sale("poor"))
        return [task.result().transaction_id for task in tasks]

    assert play(server, game) == [str(n) for n in range(200)]
    assert len(server.calls) < 100


def test_a_locked_buyer_stalls_no_other_task_and_cancelling_loses_no_call(server):
    async def game(ledger):
        stuck = asyncio.create_task(ledger.record(sale("a", "locked")))
        await asyncio.sleep(0)
        queued = asyncio.create_task(ledger.charge(sale("b", "locked")))
        await asyncio.sleep(0)
        server.script.append(report_pb2.ListTokensResponse(tokens=[{"label": "eu-1"}]))
        assert [token.label async for token in ledger.tokens()] == ["eu-1"]
        assert stuck.cancel() and queued.cancel()

    play(server, game)
    assert server.calls[-1][1].requests[0].sale.order_id == "b"


def test_asyncio_wait_takes_a_blocking_clients_futures(server, client):
    async def wait():
        server.stall(client)
        futures = {client.record.future(sale(n)) for n in range(3)}
        assert await asyncio.wait(futures, timeout=0.01) == (set(), futures)
        assert [future._callbacks for future in futures] == [(), (), ()]
        asyncio.get_running_loop().call_soon(server.resume)
        assert await asyncio.wait(futures, timeout=5) == (futures, set())

    # In debug mode, a loop raises if another thread touches it.
    asyncio.run(wait(), debug=True)


def test_results_become_json_without_losing_a_digit():
    total = fl.Total(fl.AccountKind.WALLET, Decimal("9007199254740993.000001"))
    backlog = fl.Backlog(1, timedelta(seconds=90), {"GEM": Decimal("1E-6")})
    assert json.loads(json.dumps([total.to_dict(), backlog.to_dict(), SESSION.to_dict()])) == [
        {"kind": "wallet", "amount": "9007199254740993.000001"},
        {"count": 1, "oldest_age": "PT90S", "amount": {"GEM": "0.000001"}},
        {
            "session_id": "s",
            "scope": "match",
            "epoch": 1,
            "state": "open",
            "movement_count": 2,
            "head_hash": "/wA=",
            "transaction_ids": ["t"],
            "open_time": "2030-01-01T12:00:00Z",
            "settle_time": None,
        },
    ]


@contextmanager
def serving(app):
    """Gives a function that makes a request, and returns the status and the JSON."""
    with create_server(("127.0.0.1", 0)) as listener:
        web = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = Thread(target=web.run, args=[[listener]])

        def request(method, path):
            with closing(HTTPConnection(*listener.getsockname(), timeout=30)) as connection:
                connection.request(method, path, headers={"X-Player": "ada"})
                reply = connection.getresponse()
                return reply.status, json.load(reply)

        thread.start()
        try:
            yield request
        finally:
            web.should_exit = True
            thread.join()


def test_a_route_may_return_a_result_however_it_is_annotated():
    class Reply(BaseModel):
        session: fl.Session

    def returning(value):
        return lambda: value

    plain = SESSION.to_dict()
    cases = [
        (None, SESSION, plain),
        (None, {"session": SESSION}, {"session": plain}),
        (fl.Session, SESSION, plain),
        (list[fl.Session], [SESSION], [plain]),
        (dict[str, Any], {"session": SESSION}, {"session": plain}),
        (Reply, Reply(session=SESSION), {"session": plain}),
    ]
    app = FastAPI()
    for number, (model, value, _) in enumerate(cases):
        app.get(f"/{number}", response_model=model)(returning(value))
    with serving(app) as request:
        for number, (_, _, expected) in enumerate(cases):
            assert request("GET", f"/{number}") == (200, expected)
        assert request("GET", "/openapi.json")[0] == 200


def test_the_web_shop_example_charges_once(replica, studio, monkeypatch):
    monkeypatch.setenv("LEDGER_ADDRESS", replica.address)
    monkeypatch.setenv("LEDGER_TOKEN", studio.token)
    studio.top_up("ada", 100_000_000)
    hat, castle = fl.Offer("hat", "GEM", "12.5"), fl.Offer("castle", "GEM", 900)
    studio.PutCatalogue(offers=[hat.to_proto(), castle.to_proto()])
    with serving(run_path(ROOT / "examples/web_shop.py")["app"]) as request:
        assert request("GET", "/offers/hat") == (200, {"currency": "GEM", "price": "12.5"})
        assert request("PUT", "/orders/1?sku=hat&price=1") == (409, {"reason": "WRONG_PRICE"})
        assert request("PUT", "/orders/1?sku=ha&price=1") == (404, {"reason": "NOT_FOUND"})
        for replayed in (False, True):
            status, body = request("PUT", "/orders/1?sku=hat&price=12.5")
            assert (status, body["paid"], body["replayed"]) == (200, True, replayed)
        assert request("PUT", "/orders/1?sku=castle&price=900") == (409, {"reason": "KEY_CONFLICT"})
        assert request("PUT", "/orders/2?sku=castle&price=900")[0] == 402
        assert request("GET", "/orders/2") == (404, {"reason": "NOT_FOUND"})
        assert request("GET", "/orders/1")[1]["amount"] == "12.5"
        assert request("GET", "/wallet")[1]["available"] == "87.5"
