"""Readers who wait for the feed's next line."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fleetledger.v1.report_pb2 import ListEventsRequest
from fleetledger.v1.report_pb2_grpc import ReportServiceStub
from ledger_core.errors import Overloaded
from ledger_core.ledger import Ledger
from ledger_core.limits import SECOND
from ledger_core.postgres import line_watcher
from ledger_core.reports import feed
from tests.api.calls import seconds, top_up
from tests.support.api import refused
from tests.support.replica import eventually


def start_waiting(studio, timeout=60, wait=30):
    return ReportServiceStub(studio.channel).ListEvents.future(
        ListEventsRequest(wait=seconds(wait)),
        timeout,
        [("authorization", f"Bearer {studio.token}")],
    )


def waiter_count(ledger):
    return sum(map(len, list(ledger.line_watcher._waiters.values())))


def test_a_wait_ends_empty_in_time_for_the_calls_deadline(studio):
    reply = start_waiting(studio, timeout=1.5).result()
    assert (reply.lines, reply.cursor) == ([], studio.ListEvents().cursor)
    with refused("INVALID_REQUEST", "wait"):
        studio.ListEvents(wait=seconds(-1))


def test_a_thousand_readers_leave_other_calls_their_threads(studio, second_replica):
    waiting = []
    for _ in range(10):
        waiting += [start_waiting(studio) for _ in range(100)]
        # The same token and tenant still get in, behind far more calls than they have threads for.
        assert studio.ListEvents(wait={"nanos": 150_000_000}).lines == []
    assert not any(reader.done() for reader in waiting)
    studio.through(second_replica).TopUp(**top_up("first", "ann", 1))
    assert {reader.result().lines[0].reference_id for reader in waiting} == {"first"}


def test_one_statement_watches_for_every_reader_of_every_tenant(new_studio, ledger, monkeypatch):
    studios = [new_studio() for _ in range(3)]
    contexts = [ledger.tenant(studio.name) for studio in studios for _ in range(10)]
    with ThreadPoolExecutor(len(contexts)) as threads:
        readers = [threads.submit(feed.events, each, wait=30 * SECOND) for each in contexts]
        eventually(lambda: waiter_count(ledger) == 30)
        asked, reads = [], []
        with monkeypatch.context() as patch:
            ask, read = ledger.database.ask, feed._read
            patch.setattr(ledger.database, "ask", lambda *a, **k: asked.append(k) or ask(*a, **k))
            patch.setattr(feed, "_read", lambda *a: reads.append(a) or read(*a))
            eventually(lambda: len(asked) >= 3)
        assert (len(asked[-1]["tenant_ids"]), reads) == (3, [])

        studios[0].top_up("ann", 1)
        assert [len(reader.result().items) for reader in readers[:10]] == [1] * 10
        assert waiter_count(ledger) == 20
        for studio in studios[1:]:
            studio.top_up("ann", 1)
    eventually(lambda: "line-watcher" not in [thread.name for thread in threading.enumerate()])


def test_waiters_are_bounded_and_hold_up_no_shutdown(studio, database_url, monkeypatch):
    monkeypatch.setattr(line_watcher, "MAX_TENANT_WAITERS", 2)
    with Ledger(database_url) as ledger, ThreadPoolExecutor(2) as threads:
        context = ledger.tenant(studio.name)
        readers = [threads.submit(feed.events, context, wait=30 * SECOND) for _ in range(2)]
        eventually(lambda: waiter_count(ledger) == 2)
        with pytest.raises(Overloaded):
            feed.events(context, wait=SECOND)
        ledger.line_watcher.stop()
        assert [reader.result(10).items for reader in readers] == [[], []]
