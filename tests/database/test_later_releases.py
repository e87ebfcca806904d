"""Today's replicas and co-writers while a later release, which is made up, migrates."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

import grpc
import psycopg
import pytest

from ledger_core import CoWriter, Posted, SkipReason, TopUp
from ledger_core.errors import SetupError
from ledger_core.ledger import Ledger
from ledger_core.postgres import schema
from tests.audit.history import UNIT, create_studio
from tests.audit.tampering import superuser
from tests.support.api import sale
from tests.support.replica import Replica, eventually, run_command

TODAY = schema.VERSION
MIGRATION = "alter table owners add nickname text; create table later (); "


@pytest.fixture
def url(new_database):
    return new_database()


@pytest.fixture
def served(url):
    """A replica, and a tenant in which ada has 100."""
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        studio = create_studio(ledger, replica, "studio")
        studio.PutCurrency(currency={"code": "GEM"})
        studio.UpdateSettings(settings={"co_write": True})
        studio.top_up("ada", 100 * UNIT)
        yield replica, studio


def migrate_later(url, *, is_compatible=True, more="", **options):
    with pytest.MonkeyPatch.context() as later:
        later.setattr(schema, "VERSION", TODAY + 1)
        later.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, MIGRATION + more])
        if is_compatible:
            later.setattr(schema, "COMPATIBLE", schema.COMPATIBLE | {TODAY + 1})
        return schema.migrate(url, **options)


def co_write(journal, url, top_up_id):
    with psycopg.connect(url) as connection:
        return journal.post(connection, TopUp(top_up_id, "bo", "GEM", 1))


def version(url):
    with superuser(url) as connection:
        return connection.execute("select max(version) from migrations").fetchone()[0]


def test_after_a_compatible_migration_replicas_serve_on_and_restart(url, served):
    replica, studio = served
    numbers, stop = itertools.count(), threading.Event()

    def trade():
        while not stop.is_set():
            studio.Charge(sale=sale(f"hat-{next(numbers)}", "ada", 1, "hatter"))
            studio.balance("hatter")

    with ThreadPoolExecutor(3) as threads:
        trading = [threads.submit(trade) for _ in range(3)]
        try:
            eventually(lambda: studio.balance("ada").available_micros < 100 * UNIT)
            assert migrate_later(url).version == TODAY + 1
        finally:
            stop.set()
    assert [each.exception() for each in trading] == [None] * 3
    # A rollback runs today's migration job and then starts today's replicas.
    assert schema.migrate(url) == schema.Migrated(TODAY + 1, TODAY + 1)
    replica.kill()
    replica.start()
    assert co_write(CoWriter("studio"), url, "first") == Posted(False)
    studio.channel = replica.new_channel()
    studio.top_up("ada", next(numbers))
    assert studio.balance("ada").available_micros == 100 * UNIT
    run_command(url, "verify")


def test_after_an_incompatible_migration_nothing_of_this_release_serves(url, served):
    replica, studio = served
    journal = CoWriter("studio", recheck_seconds=3_600)
    assert co_write(journal, url, "before") == Posted(False)
    migrate_later(url, is_compatible=False)
    for call in (lambda: studio.top_up("ada", 1), lambda: studio.balance("ada")):
        with pytest.raises(grpc.RpcError) as caught:
            call()
        assert caught.value.code() is grpc.StatusCode.UNAVAILABLE
    assert co_write(journal, url, "after").reason is SkipReason.NOT_SET_UP
    eventually(lambda: not replica.is_ready())
    for command in ("migrate", "serve"):
        assert "upgrade fleetledger" in run_command(url, command, expect=1).stderr
    with superuser(url) as connection:
        balances = connection.execute("select owner_id, available from balances order by 1")
        assert balances.fetchall() == [("ada", 100 * UNIT), ("bo", UNIT)]


def test_a_long_read_holds_up_the_migration_and_nothing_else(url, served):
    _, studio = served
    told = SimpleQueue()
    with ThreadPoolExecutor(1) as threads, psycopg.connect(url) as reader:
        reader.execute("select from fleetledger.entries")
        pid = f"pid {reader.info.backend_pid}"
        with pytest.raises(SetupError, match=f"{pid}.*nothing was changed"):
            migrate_later(url, wait_seconds=0.1)
        migrating = threads.submit(migrate_later, url, on_wait=told.put)
        assert pid in told.get(timeout=30)
        studio.top_up("ada", 1)
        assert reader.execute("select from pg_locks where not granted").rowcount == 0
        assert not migrating.done()
        reader.rollback()
        assert migrating.result().version == TODAY + 1


def test_a_try_that_meets_a_lock_gives_way_and_is_made_again(url):
    """Each reader begins before the one before it ends, so the table is never free."""
    waiting = (
        "select from pg_locks where relation = 'fleetledger.entries'::regclass and not granted"
    )
    read = "select from fleetledger.entries"
    with ThreadPoolExecutor(1) as threads, psycopg.connect(url) as a, psycopg.connect(url) as b:
        told = SimpleQueue()
        a.execute(read)
        migrating = threads.submit(migrate_later, url, on_wait=told.put)
        told.get(timeout=30)
        b.execute(read)
        a.rollback()
        eventually(lambda: b.execute(waiting).rowcount)
        # This queues behind the migration's request, and returns because that is withdrawn.
        a.execute("set local lock_timeout = '10s'; " + read)
        assert not migrating.done()
        a.rollback()
        b.rollback()
        assert migrating.result().version == TODAY + 1


def test_a_migration_that_outlasts_the_pause_is_rolled_back(url):
    with pytest.raises(SetupError, match=r"takes over 0\.3 s, which --pause-seconds can allow"):
        migrate_later(url, more="select pg_sleep(60)", wait_seconds=0.01, pause_seconds=0.3)
    assert version(url) == TODAY
