"""The console's pages on a large ledger."""

from collections.abc import Iterator
from contextlib import closing
from functools import partial
from http.client import HTTPConnection
from urllib.parse import urlencode

from benchmarks.upkeep import store_sales
from fleetledger_server.bench.figures import BenchFailed, Figure, milliseconds
from fleetledger_server.bench.fleet import CURRENCY, Fleet, open_fleet, scope_of
from fleetledger_server.bench.rig import Rig
from fleetledger_server.console.visit import order_url, url

TARGET_MS = 200


def console(rig: Rig) -> Iterator[Figure]:
    """Stores 5 million sales, then times each page of the console against 200 ms."""
    with open_fleet(rig) as worlds:
        store_sales(worlds, rig.size(5_000_000))
        worlds.finish()
        deployment = worlds.deployment
        with closing(HTTPConnection(deployment.server.console_address, timeout=60)) as connection:
            connection.request("POST", "/sign-in", urlencode({"token": deployment.token}))
            with connection.getresponse() as reply:
                cookie = reply.headers["set-cookie"].partition(";")[0]

            def load(address: str) -> None:
                connection.request("GET", address, headers={"cookie": cookie})
                with connection.getresponse() as reply:
                    reply.read()
                if reply.status >= 400 or reply.headers.get("location", "").startswith("/sign-in"):
                    raise BenchFailed(f"{address} answered {reply.status}")

            # The first load of a page compiles its template.
            for address in _pages(worlds, 0).values():
                load(address)
            taken = [
                Figure(name, milliseconds(partial(load, address)), "ms")
                for world in range(min(worlds.worlds, 10))
                for name, address in _pages(worlds, world).items()
            ]
    yield from taken
    slow = sum(figure.value >= TARGET_MS for figure in taken)
    yield Figure(f"{len(taken)} loads", slow, f"over {TARGET_MS} ms")


def _pages(worlds: Fleet, world: int) -> dict[str, str]:
    """Each page's address for one world, so that each round can read rows that are not warm."""
    backend, scope = worlds.backend, scope_of(world)
    order = next(iter(backend.orders(scope=scope, page_size=1)))
    player, token = order.buyer_id, next(iter(backend.tokens(scope=scope)))
    return {
        "the overview": url("/", range="minutes"),
        "the overview, 30 days": url("/", range="month"),
        "a player": url("/player", id=player),
        "a player, by kind": url("/player", id=player, kind="refund"),
        "a seller": url("/player", id=f"seller-{world}", currency=CURRENCY),
        "an order": order_url(player, order.order_id),
        "a session": url("/session", id=order.session_id),
        "a transaction": url("/transaction", id=order.transaction_ids[0]),
        "the game servers": "/servers",
        "a game server": url("/server", id=scope),
        "a token": url("/token", id=token.token_id),
        "the catalogue": "/catalogue",
        "the actions": "/actions",
        "a search": url("/search", q=player),
        "the refund form": order_url(player, order.order_id, path="/refund"),
        "the goodwill form": url("/goodwill", id=player),
        "the undo form": url("/undo", scope=scope),
    }
