"""A page's statements, and the rows that they read, do not grow with the ledger."""

from collections import Counter
from contextlib import contextmanager
from urllib.parse import urlsplit

import pytest

from fleetledger_server.api.edge import Edge
from fleetledger_server.console.app import Console
from fleetledger_server.telemetry.metrics import Metrics
from fleetledger_server.transports.json_api import HttpServer
from ledger_core.ledger import Context
from ledger_core.postgres.queries import Tx
from tests.api.calls import grant, seconds, top_up
from tests.api.test_read_costs import ROWS_READ
from tests.console.browser import UNIT, Browser, furnish, staff_token
from tests.support.api import Api, order, sale


@pytest.fixture
def cost(ledger, monkeypatch):
    """A console in this process. Gives a page's count of statements, and of rows by relation."""
    app = Console(Edge(ledger, Metrics(), 6), bytes(32)).app
    server = HttpServer(app, "127.0.0.1", 0, tls=None, reuse_port=False)
    rows, statements, read, run = Counter(), [], Context.read, Tx.run

    @contextmanager
    def counted_read(context, *mode):
        with read(context, *mode) as tx:
            before = Counter(tx.value(ROWS_READ, dict[str, int]))
            with monkeypatch.context() as patch:
                patch.setattr(Tx, "run", lambda *a, **k: noted(tx, *a, **k))
                yield tx
            rows.update(Counter(tx.value(ROWS_READ, dict[str, int])) - before)

    def noted(reading, tx, query, *more, **params):
        if tx is reading:
            statements.append(query)
        return run(tx, query, *more, **params)

    def measure(token, address):
        browser = Browser(f"127.0.0.1:{server.port}", token)
        # The first load passes over dead rows for the last time.
        browser.get(address)
        rows.clear()
        statements.clear()
        assert browser.get(address).status == 200
        return len(statements), rows.copy()

    monkeypatch.setattr(Context, "read", counted_read)
    server.start()
    yield measure
    server.stop(0)


def grow(studio, host, agent, rounds):
    """More of everything, for ann and for others. A round ends alike whatever came before."""
    for n in rounds:
        others = [f"player-{n}-{m}" for m in range(20)]
        studio.BatchTopUp(requests=[top_up(each, each, 100) for each in others])
        studio.GrantAllowances(allowances=[grant(each, 100) for each in others])
        studio.Hold(sale=sale("entry", others[0], 1))
        studio.Subscribe(sale=sale("club", others[1], 1), period=seconds(3_600))
        sales = [sale(f"{n}-{m}", buyer, 2, "cy") for m, buyer in enumerate(others + 20 * ["ann"])]
        host.BatchRecord(requests=[{"sale": each} for each in sales])
        host.Settle()
        for m in range(20, 26):
            agent.Refund(refund_id="r", order=order(f"{n}-{m}", "ann"), amount_micros=1)


def test_four_times_the_history_costs_no_page_more(new_studio, cost):
    studio = new_studio(shards=1)
    pages = furnish(studio)
    host = Api(studio.channel, studio.CreateToken(role="ROLE_GAME_SERVER", scope="arena").token)
    agent = Api(studio.channel, staff_token(studio).token)
    studio.top_up("ann", UNIT)
    grow(studio, host, agent, range(10))
    before = {address: cost(studio.token, address) for address in pages}
    grow(studio, host, agent, range(10, 40))
    for address, (statements, rows) in before.items():
        later_statements, later_rows = cost(studio.token, address)
        assert 0 < later_statements <= statements, address
        # A chart has more to find once a further minute has begun.
        slack = 30 if urlsplit(address).path == "/" else 10
        assert later_rows.total() <= rows.total() + slack, (address, later_rows - rows)
