"""The worker's cost under a large backlog, and with nothing to do."""

import time
from itertools import pairwise

import psycopg

from fleetledger_server.runtime.worker import TICK_SECONDS
from ledger_core.jobs import drain, expiry, settlement, sweeps
from ledger_core.jobs.lookout import REST_TICKS, Lookout
from ledger_core.ledger import Context, Ledger
from ledger_core.limits import MAX_DRAIN_SHARES, SECOND
from ledger_core.model.callers import Caller
from ledger_core.rules.holds import Hold
from tests.api.calls import outlast
from tests.faults.tools import new_tenant, sql
from tests.support.api import sale
from tests.support.lots import give_gifts
from tests.support.replica import eventually
from tests.support.sales import sale_of
from tests.worker.counting import CountingProxy


def charge_all(studio, seller_ids):
    studio.top_up("ann", 10 * len(seller_ids))
    sales = [{"sale": sale(f"hat-{n}", "ann", 10, s)} for n, s in enumerate(seller_ids)]
    for start in range(0, len(sales), 1_000):
        studio.BatchCharge(requests=sales[start : start + 1_000])


def backlog_after_each_slice(sweep, backlog):
    sizes = [backlog()]
    while sweep.step().has_more:
        sizes.append(backlog())
    return [*sizes, backlog()]


def test_the_drain_works_in_slices_and_splits_no_seller(new_studio, ledger, database_url):
    studio = new_studio(drain_interval={"seconds": 1})
    charge_all(studio, [f"maker-{n % 350}" for n in range(2_450)])
    outlast(1)
    sizes = backlog_after_each_slice(
        drain.DrainSweep(ledger), lambda: studio.GetCapacity().accruals.count
    )
    assert (sizes[0], sizes[-1]) == (2_450, 0)
    # The worker's smallest slice of 100 shares, and the rest of its last seller's seven.
    assert max(before - after for before, after in pairwise(sizes)) == 105
    postings = "select count(*) from transactions where kind = 'drain' and tenant_id = %s"
    assert sql(database_url, postings, studio.tenant_id) == [(350,)]


def test_a_seller_gets_one_posting_for_up_to_ten_thousand_rows(studio, database_url):
    charge_all(studio, ["at-limit"] * MAX_DRAIN_SHARES + ["past-limit"] * (MAX_DRAIN_SHARES + 1))
    assert studio.DrainAccruals().posting_count == 3
    postings = """
        select seller_id, count(*) from shares where tenant_id = %s
        group by seller_id, drain_id order by 1, 2
    """
    at_limit, (_, rest), (_, most) = sql(database_url, postings, studio.tenant_id)
    assert (at_limit, rest + most) == (("at-limit", 10_000), 10_001)


def test_sessions_settle_in_slices(new_studio, ledger, monkeypatch):
    monkeypatch.setattr(settlement.SettleSweep, "slice_weight", 16)
    studio = new_studio(session_max_movements=1)
    studio.top_up("ann", 40)
    sales = [{"scope": f"arena-{n}", "sale": sale(f"hat-{n}", "ann", 1)} for n in range(40)]
    studio.BatchRecord(requests=sales)
    sizes = backlog_after_each_slice(
        settlement.SettleSweep(ledger), lambda: studio.GetCapacity().sessions.count
    )
    assert (sizes[0], sizes[-1]) == (40, 0)
    assert max(before - after for before, after in pairwise(sizes)) <= 16


def test_holds_expire_in_slices(studio, ledger, database_url):
    studio.top_up("ann", 1_200)
    context = ledger.tenant(studio.name)
    sales = [sale_of(f"hat-{n}", "ann", "GEM", 1) for n in range(1_200)]
    context.run_all([Hold(context.caller, "", each, SECOND) for each in sales])
    eventually(lambda: not sql(database_url, "select from holds where expire_time > now()"))
    sizes = backlog_after_each_slice(
        expiry.ExpireSweep(ledger), lambda: studio.balance("ann").held_micros
    )
    assert (sizes[0], sizes[-1]) == (1_200, 0)
    assert max(before - after for before, after in pairwise(sizes)) <= 500
    assert len(sizes) <= 5


def test_a_thousand_idle_tenants_cost_a_few_statements_a_tick(new_database, start_worker):
    url = new_database()
    with Ledger(url) as ledger:
        ledger.tenants.create("idle-0")
    copies = """
        insert into tenants (name, shard_count, settings)
        select 'idle-' || n, shard_count, settings from tenants, generate_series(1, 999) n
    """
    sql(url, copies)
    with CountingProxy(url) as proxy:
        tally = start_worker(proxy.url)
        tally.wait_for_rounds(1)
        statements, rounds, started = proxy.round_trips, tally.rounds.total(), time.monotonic()
        tally.wait_for_rounds(3)
        statements, rounds = proxy.round_trips - statements, tally.rounds.total() - rounds
        ticks = (time.monotonic() - started) / TICK_SECONDS + 1
        # A tick is one question for all jobs, which each connection has to prepare once.
        assert statements <= 4 * ticks
        assert rounds <= len(sweeps.SWEEPS) * ticks


def test_the_lookout_names_the_job_with_work_and_if_it_fails_all_of_them(new_database):
    with Ledger(url := new_database()) as ledger:
        jobs = [sweep(ledger) for sweep in sweeps.SWEEPS]
        lookout, context = Lookout(ledger.database, jobs), new_tenant(ledger)

        def busy(tick):
            return {job.task for job in jobs if not lookout.is_idle(job, tick)}

        # These two have no queue.
        assert busy(1) == {"clean", "upgrade"}
        give_gifts(context, ["ann"])
        assert busy(1) == {"clean", "upgrade"}
        assert busy(2) == {"clean", "upgrade", "expire_lots"}
        sql(url, "alter table holds rename to lost")
        assert busy(3) == {job.task for job in jobs}
        sql(url, "alter table lost rename to holds")
        assert busy(4) == {job.task for job in jobs}
        assert busy(3 + REST_TICKS) == {"clean", "upgrade", "expire_lots"}


def test_one_jobs_locked_table_holds_up_no_other_job(new_database, start_worker):
    with Ledger(url := new_database()) as ledger:
        new_tenant(ledger)
    tally = start_worker(url)
    tally.wait_for_rounds(1)
    with psycopg.connect(url) as holder:
        holder.execute("lock table fleetledger.subscriptions")
        eventually(lambda: tally.failures["renew"])
        before = tally.rounds.copy()
        # Each of its tries waits out the lock's timeout, which is several ticks.
        failures = tally.failures["renew"]
        eventually(lambda: tally.failures["renew"] > failures + 1)
    assert min(tally.rounds[task] - before[task] for task in before if task != "renew") >= 4
    assert set(tally.failures) == {"renew"}


def test_rows_taken_for_one_seller_hide_none_of_the_next(studio, ledger, monkeypatch):
    monkeypatch.setattr(drain, "SLICE_SHARES", 2)
    monkeypatch.setattr(drain, "MAX_DRAIN_SHARES", 4)
    studio.top_up("ann", 800)
    for number, sellers in enumerate(["smith"] * 4 + [{"maker": 5_000, "smith": 5_000}] * 4):
        studio.Charge(sale=sale(str(number), "ann", 100, sellers))
    tenant = Context(ledger, Caller(studio.tenant_id))
    whole = drain.Drain(tenant)
    while whole.step(tenant):
        pass
    assert (whole.posting_count, studio.GetCapacity().accruals.count) == (3, 0)
