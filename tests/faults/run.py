"""Drives the load against some replicas, follows the feed, and gathers the evidence afterwards."""

import sys
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from fleetledger.v1.report_pb2 import LineKind
from tests.faults.checker import Event, Evidence
from tests.faults.load import DISPUTER, PLAYERS, SELLERS, STAR, Client, Effect, Tenant
from tests.faults.tools import sql
from tests.support.api import Studio
from tests.support.replica import eventually

_KINDS = {number: name.removeprefix("LINE_KIND_") for name, number in LineKind.items()}
_CLIENTS_PER_TENANT = 3


class Reader(Client):
    def __init__(self, tenant, replicas):
        super().__init__("reader", 0, tenant, replicas)
        self.events, self._cursor = [], ""

    def read_on(self):
        page = self.ask("ListEvents", cursor=self._cursor, page_size=1_000)
        self._cursor = page.cursor
        self.events.extend(map(_event, page.lines))
        return len(page.lines)

    def read_holdings(self):
        """The items and lots of everyone who is in the feed, as fields of `Evidence`."""
        items, lots = {}, {}
        for owner_id in {event.effect.owner_id for event in self.events}:
            for each in self.ask("ListEntitlements", owner_id=owner_id).entitlements:
                items[owner_id, each.item_id] = each.count
            for lot in self._lots_of(owner_id):
                lots[owner_id, lot.top_up_id, lot.HasField("value")] = lot.amount_micros
        (badge,) = self.ask("ListOffers", sku_prefix="badge").listings
        outstanding = self.ask("GetOutstanding", currency="GEM").outstanding
        return {
            "items": items,
            "lots": lots,
            "badges_left": badge.stock_left,
            "outstanding_micros": sum(int(each.paid_micros) for each in outstanding),
        }

    def _lots_of(self, owner_id, page_token=""):
        wallet = {"owner_id": owner_id, "currency": "GEM"}
        page = self.ask("ListLots", page_size=1_000, page_token=page_token, **wallet)
        yield from page.lots
        if page.next_page_token:
            yield from self._lots_of(owner_id, page.next_page_token)


def _event(line):
    effect = Effect(
        _KINDS[line.kind], sys.intern(line.owner_id), line.reference_id, line.amount_micros
    )
    place, nanos = line.transaction_id or line.session_id, line.time.ToNanoseconds()
    lots = tuple(((move.top_up_id, move.paid), move.amount_micros) for move in line.lots)
    return Event(nanos, int(line.line_id), effect, line.renewal, place, not line.token_id, lots)


class Run:
    """The load runs inside the `with`. Batches are sent only while it is short of `quota`."""

    def __init__(self, tokens_by_tenant_id, replicas, seed, batch_size):
        self.tenants = [Tenant(*pair) for pair in tokens_by_tenant_id.items()]
        self.quota = 0
        self._replicas, self._seed, self._batch_size = replicas, seed, batch_size
        self.clients = [
            Client(f"client{n}", f"{seed} {tenant.id}", tenant, replicas)
            for tenant in self.tenants
            for n in range(_CLIENTS_PER_TENANT)
        ]
        self._readers = {tenant: Reader(tenant, replicas) for tenant in self.tenants}
        self._visitors = 0
        self._stopping = threading.Event()
        self._threads = ThreadPoolExecutor(len(self.clients) + len(self.tenants))

    def __enter__(self):
        for tenant in self.tenants:
            self.visitor(tenant).open_shop()
        self._tasks = [self._threads.submit(self._play, client) for client in self.clients]
        self._tasks += [self._threads.submit(self._follow, r) for r in self._readers.values()]
        return self

    def __exit__(self, *_):
        self._stopping.set()
        self._threads.shutdown()
        for task in self._tasks:
            task.result()

    def visitor(self, tenant, replica=None):
        """A client of its own, whose answers are checked with the rest."""
        self._visitors += 1
        replicas = [replica] if replica else self._replicas
        return Client(f"visitor{self._visitors}", self._seed, tenant, replicas)

    def operation_count(self):
        return sum(len(tenant.answers) for tenant in self.tenants)

    def confirmed(self):
        return sum((Counter(dict(client.confirmed)) for client in self.clients), Counter())

    def wait_for(self, condition):
        """Fails at once if a client has."""
        eventually(lambda: [t.result() for t in self._tasks if t.done()] or condition(), 120)

    def evidence(self, tenant, database_url, at_rest=True):
        """First waits for the workers to finish what the load left behind."""
        reader = self._readers[tenant]
        studio = Studio(self._replicas[0].channel, tenant.token, "", tenant.id)
        unfinished = f"""
            select from holds where tenant_id = {tenant.id}
            union all select from sessions where tenant_id = {tenant.id} and settle_time is null
            union all select from pending_accruals where tenant_id = {tenant.id} limit 1
        """
        eventually(lambda: not at_rest or not sql(database_url, unfinished), 120)
        while reader.read_on():
            pass
        owner_ids = [*PLAYERS, *SELLERS, STAR, DISPUTER]
        balances = {
            b.owner_id: (
                b.available_micros,
                b.unsettled_micros,
                b.held_micros,
                b.parked_micros,
                b.earned_micros - b.debt_micros,
            )
            for b in reader.ask("GetBalances", owner_ids=owner_ids, currency="GEM").balances
        }
        stored = sql(
            database_url, "select id from lines where tenant_id = %s order by id", tenant.id
        )
        line_ids, owned = [line_id for (line_id,) in stored], reader.read_holdings()
        return Evidence(reader.events, line_ids, balances, studio.books(), **owned)

    def _play(self, client):
        while not self._stopping.is_set():
            is_short = self.operation_count() < self.quota
            client.play(self._batch_size if is_short else 0)
            if not is_short:
                self._stopping.wait(0.02)
        client.close_shop()

    def _follow(self, reader):
        while not self._stopping.is_set():
            if reader.read_on() < 1_000:
                self._stopping.wait(0.1)
