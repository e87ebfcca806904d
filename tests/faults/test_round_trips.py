"""What a commit costs does not depend on the number of tenants, or on what others hold open."""

import threading
import time
from contextlib import ExitStack

import psycopg
import pytest

from ledger_core.commit.write import Batch, write
from ledger_core.errors import Reason
from ledger_core.ledger import Context, Ledger
from ledger_core.model.callers import Caller
from ledger_core.postgres.database import Mode
from ledger_core.postgres.libpq import PipelinedTx
from ledger_core.postgres.queries import Query
from ledger_core.rules.needs import Features
from ledger_core.rules.purchases import RecordSales, only
from ledger_core.rules.top_ups import TopUp
from tests.faults.tools import available, holding_owner, new_tenant, top_up
from tests.support.sales import sale_of

BUFFERS = Query("""
    select json_object_agg(name, fetched) from (
        select coalesce(indrelid, c.oid)::regclass::text,
            sum(pg_stat_get_xact_blocks_fetched(c.oid))
        from pg_class c left join pg_index on indexrelid = c.oid
        where relnamespace = 'fleetledger'::regnamespace group by 1) tables (name, fetched)""")


@pytest.fixture
def round_trips(monkeypatch):
    """Of commits, as the lists of statements that each one carried."""
    sent = []

    def counting(tx, statements, send=PipelinedTx._send):
        sent.append(statements)
        return send(tx, statements)

    monkeypatch.setattr(PipelinedTx, "_send", counting)
    return sent


def fund_all(ledger, tenants, name, waits_for_locks=True):
    work = [(each.caller, TopUp(each.caller, name, "ann", "GEM", 5)) for each in tenants]
    return ledger.committer.submit_apart(work, time.monotonic() + 30, waits_for_locks)


def test_many_tenants_share_the_round_trips_of_one_commit(ledger, round_trips):
    tenants = [new_tenant(ledger) for _ in range(20)]
    outcomes = fund_all(ledger, tenants, "first")
    assert [outcome.available_micros for outcome in outcomes] == [5] * 20
    assert [available(tenant, "ann") for tenant in tenants] == [5] * 20
    # One more if the connection is new.
    assert len(round_trips) <= 3


def test_a_stuck_tenant_drops_out_of_a_shared_commit(ledger, database_url, round_trips):
    stuck, *free = tenants = [new_tenant(ledger) for _ in range(10)]
    fund_all(ledger, tenants, "first")
    round_trips.clear()
    with holding_owner(database_url, stuck.caller.tenant_id, "ann"):
        blocked, *outcomes = fund_all(ledger, tenants, "second", waits_for_locks=False)
    assert "holds a lock" in str(blocked)
    assert [outcome.available_micros for outcome in outcomes] == [10] * len(free)
    writes = [each for trip in round_trips for each in trip if b"into claims" in each.query.sql]
    assert len(writes) == len(free)


def test_a_refusal_and_a_replay_cost_no_further_round_trip(ledger, round_trips):
    tenant = new_tenant(ledger)
    top_up(tenant, "ann", 10)
    hat, yacht = sale_of("hat", "ann", "GEM", 4), sale_of("yacht", "ann", "GEM", 400)
    tenant.run(RecordSales(tenant.caller, "arena", [hat]))
    round_trips.clear()
    replay, refusal = tenant.run(RecordSales(tenant.caller, "arena", [hat, yacht]))
    assert (replay.replayed, refusal.reason) == (True, Reason.INSUFFICIENT_FUNDS)
    assert len([trip for trip in round_trips if len(trip) > 1]) == 2


def test_a_row_that_is_only_busy_fails_no_call(ledger, database_url, background):
    """Others hold it in turns of a tenth of a second, and there are always several in line."""
    tenant, done = new_tenant(ledger), threading.Event()
    top_up(tenant, "treasury")

    def take_turns():
        while not done.is_set():
            with holding_owner(database_url, tenant.caller.tenant_id, "treasury"):
                time.sleep(0.1)

    with Ledger(database_url) as replica, ExitStack() as exits:
        exits.callback(done.set)
        others = [background(take_turns) for _ in range(5)]
        time.sleep(0.2)
        worker = Context(replica, Caller(tenant.caller.tenant_id), waits_for_locks=False)
        payment = background(top_up, worker, "treasury")
        # Long enough for a stuck row to have failed it.
        time.sleep(1.5)
        done.set()
        assert payment.result().available_micros == 2
    assert [each.result() for each in others] == [None] * 5


def test_a_snapshot_that_is_held_elsewhere_at_most_doubles_a_commits_buffers(ledger, database_url):
    tenant_id = ledger.tenants.create("dumped", shard_count=1)
    ledger.tenants.put_currency(tenant_id, "GEM")
    caller, config, players = Caller(tenant_id), ledger.tenants.config(tenant_id), 200
    funds = [TopUp(caller, f"pack-{n}", f"p{n}", "GEM", 100) for n in range(players)]
    Context(ledger, caller).run_all(funds)

    def sell(n, measure=False):
        sale = RecordSales(
            caller, f"w{n % players}", [sale_of(f"hat-{n}", f"p{n % players}", "GEM", 1)]
        )
        with ledger.database.transaction(tenant_id, Mode.COMMIT) as tx:
            before = measure and tx.value(BUFFERS, dict[str, int])
            (written,) = write(tx, [Batch(config, [sale], range(1), Features())])
            assert not only(written.outcomes[0]).replayed
            after = measure and tx.value(BUFFERS, dict[str, int])
        return measure and {table: after[table] - before[table] for table in after}

    def fewest_buffers(start):
        """Of several commits, since one may also be making its plans."""
        samples = [sell(n, measure=True) for n in range(start, start + 5)]
        return {table: min(sample[table] for sample in samples) for table in samples[0]}

    for n in range(players):
        sell(n)
    usual = fewest_buffers(players)
    with psycopg.connect(database_url) as dump:
        dump.execute("set transaction isolation level repeatable read; select 1 from pg_class")
        for n in range(players + 5, 1_000):
            sell(n)
        held = fewest_buffers(1_000)
    # Every commit updates these two. Their cost is what would go on growing.
    for table in ("shards", "latest_totals"):
        assert 0 < held[table] <= 2 * usual[table], table
    assert sum(held.values()) <= 2 * sum(usual.values())
