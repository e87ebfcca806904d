"""No job costs a round trip for each session, order or tenant, and replicas share the work."""

from collections import Counter
from contextlib import contextmanager

import pytest

from ledger_core.commit import evidence
from ledger_core.errors import Unavailable
from ledger_core.jobs import follow_ups, settlement
from ledger_core.jobs.drain import DrainSweep
from ledger_core.jobs.expiry import ExpireSweep
from ledger_core.jobs.renewals import RenewSweep
from ledger_core.jobs.settlement import SettleSweep
from ledger_core.ledger import Context, Ledger
from ledger_core.limits import MAX_SESSION_BYTES, SECOND
from ledger_core.postgres.database import Mode
from ledger_core.rules.holds import Hold
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.purchases import Charges, RecordSales
from ledger_core.rules.refunds import Refund
from ledger_core.rules.subscriptions import Subscribe
from tests.api.calls import outlast
from tests.faults.proxy import Break
from tests.faults.tools import new_tenant, sql, top_up
from tests.support.replica import run_command
from tests.support.sales import sale_of
from tests.worker.counting import CountingProxy

TENANTS = 40


@pytest.fixture
def database_url(new_database):
    """One for each test, since a slice takes whatever is due in any tenant."""
    return new_database()


@pytest.fixture
def ledger(database_url):
    with Ledger(database_url) as opened:
        yield opened


class Counted:
    """A replica whose reads go through a proxy. It commits through another, and notes what."""

    def __init__(self, proxy, ledger, committer):
        self.proxy, self.ledger, self.submitted = proxy, ledger, []
        self.before_commit = lambda: None

        def submit_apart(work, *more):
            self.submitted.append(work)
            self.before_commit()
            return committer.submit_apart(work, *more)

        ledger.committer.submit_apart = submit_apart

    @contextmanager
    def at_most(self, round_trips):
        before = self.proxy.round_trips
        yield
        assert self.proxy.round_trips - before <= round_trips


@pytest.fixture
def counted(ledger, database_url):
    with CountingProxy(database_url) as proxy, Ledger(proxy.url) as proxied:
        yield Counted(proxy, proxied, ledger.committer)


def hat(order_id, **more):
    return sale_of(str(order_id), "ann", "GEM", 10, (("maker", 10_000),), **more)


def funded(ledger, **settings):
    tenant = new_tenant(ledger)
    ledger.tenants.update_settings(tenant.caller.tenant_id, **settings)
    top_up(tenant, "ann", 10**9)
    return tenant


def fill_sessions(tenant, count):
    tenant.run_all([RecordSales(tenant.caller, f"arena-{n}", [hat(n)]) for n in range(count)])


def count(url, rows):
    return sql(url, f"select count(*) from {rows}")[0][0]


def test_one_slice_of_each_job_serves_every_tenant(ledger, database_url, counted):
    for _ in range(TENANTS):
        tenant = funded(ledger, session_max_movements=1, drain_interval=SECOND)
        fill_sessions(tenant, 5)
        caller = tenant.caller
        held, club = Hold(caller, "", hat("held"), SECOND), Subscribe(caller, hat("club"), SECOND)
        tenant.run_all([held, club])
    outlast(1)

    for sweep, each, done in (
        (SettleSweep, 5, "sessions where state = 'settled'"),
        (DrainSweep, 1, "transactions where kind = 'drain'"),
        (ExpireSweep, 1, "transactions where kind = 'release'"),
        (RenewSweep, 1, "subscriptions where renewal_count = 1"),
    ):
        counted.submitted.clear()
        # Most of these open connections and prepare statements.
        with counted.at_most(TENANTS - 10):
            assert not sweep(counted.ledger).step().failures
        assert [len(work) for work in counted.submitted] == [each * TENANTS]
        assert count(database_url, done) == each * TENANTS
    # Rows that one database transaction wrote have the same xmin.
    assert count(database_url, "(select distinct xmin::text from follow_ups) commits") <= 4
    run_command(database_url, "verify")


def test_some_forty_small_sessions_share_a_commit(ledger, database_url):
    fill_sessions(funded(ledger, session_max_movements=1), 100)
    SettleSweep(ledger).step()
    counts = sql(database_url, "select count(*) from sessions group by settle_time order by 1")
    assert counts == [(20,), (40,), (40,)]


def test_a_settle_call_reads_all_sessions_of_its_scope_at_once(ledger, counted):
    tenant = funded(ledger, session_max_movements=1)
    tenant.run_all([RecordSales(tenant.caller, "arena", [hat(n)]) for n in range(50)])
    caller = Context(counted.ledger, tenant.caller)
    sessions = settlement.unsettled_sessions(caller, "arena")
    with counted.at_most(5):
        settled = settlement.settle_all(caller, sessions)
    assert [(s.state, len(nets)) for s, nets in settled] == [("settled", 1)] * 50
    assert len(counted.submitted) == 1


def test_replicas_settle_different_sessions_of_one_tenant_at_once(
    ledger, database_url, counted, monkeypatch
):
    monkeypatch.setattr(SettleSweep, "slice_weight", 50)
    fill_sessions(funded(ledger, session_max_movements=1), 200)
    settled, by_other = "sessions where state = 'settled'", []

    def other_replica_works():
        sweep = SettleSweep(ledger)
        while sweep.step().has_more:
            pass
        by_other.extend(each for (each,) in sql(database_url, f"select id from {settled}"))

    counted.before_commit = other_replica_works
    SettleSweep(counted.ledger).step()
    (work,) = counted.submitted
    assert len(by_other) >= 100
    assert work and {nets.session_id for _, nets in work}.isdisjoint(by_other)


def test_large_sessions_are_read_a_few_at_a_time(ledger, database_url, monkeypatch):
    tenant = funded(ledger, session_max_movements=500)
    notes = {"note": "x" * 2_000}
    for scope in "abcdefgh":
        sales = [hat(f"{scope}{n}", metadata=notes) for n in range(500)]
        tenant.run(RecordSales(tenant.caller, scope, sales))
    sizes = []

    def measuring(tx, session_ids, read=evidence.read_journals):
        journals = read(tx, session_ids)
        sizes.append([each.session.byte_count for each in journals.values()])
        return journals

    monkeypatch.setattr(evidence, "read_journals", measuring)
    sweep = SettleSweep(ledger)
    while sweep.step().has_more:
        pass
    assert sum(map(len, sizes)) == 8 == count(database_url, "sessions where state = 'settled'")
    assert sum(map(sum, sizes)) > 1.5 * MAX_SESSION_BYTES
    assert all(sum(read) - max(read) < MAX_SESSION_BYTES for read in sizes)


def test_one_tenants_backlog_keeps_no_other_waiting(ledger, counted, monkeypatch):
    monkeypatch.setattr(ExpireSweep, "slice_weight", 50)
    busy, quiet = funded(ledger), funded(ledger)
    busy.run_all([Hold(busy.caller, "", hat(n), SECOND) for n in range(600)])
    quiet.run(Hold(quiet.caller, "", hat("late"), SECOND))
    outlast(1)
    assert ExpireSweep(counted.ledger).step().has_more
    (work,) = counted.submitted
    tenants = Counter(caller.tenant_id for caller, _ in work)
    assert (tenants[quiet.caller.tenant_id], len(tenants)) == (1, 2)
    assert len(work) <= 50


def test_a_tenant_with_damaged_settings_costs_the_committer_nothing(ledger, database_url, counted):
    bad, good = (funded(ledger, session_max_movements=1) for _ in range(2))
    fill_sessions(bad, 50)
    fill_sessions(good, 3)
    sql(
        database_url,
        "update tenants set settings = '[]' where tenant_id = %s",
        bad.caller.tenant_id,
    )
    assert SettleSweep(counted.ledger).step().failures == 50
    assert [[caller for caller, _ in work] for work in counted.submitted] == [[good.caller] * 3]
    assert count(database_url, "sessions where state = 'settled'") == 3


def test_the_evidence_for_refunds_is_one_statement(ledger, counted):
    keys, refunds = [], []
    for tenant in (funded(ledger), funded(ledger)):
        for n, sell in enumerate([Charges, RecordSales] * 10):
            tenant.run(sell(tenant.caller, "arena", [hat(n)]))
            refunds.append(Refund(tenant.caller, "part", OrderKey("ann", str(n)), 1))
            follow_ups.refund(tenant, refunds[-1])
            keys.append(refunds[-1].origin_key)
    with counted.ledger.database.transaction(None, Mode.JOB_LOOKUP) as tx:
        evidence.verified_claims(tx, keys[:1])
        with counted.at_most(1):
            claims = evidence.verified_claims(tx, keys)
    assert [len(claims[key].follow_ups) for key in keys] == [1] * 40


def test_a_connection_lost_while_a_slice_is_claimed_is_an_outage(counted):
    sweep = ExpireSweep(counted.ledger)
    counted.proxy.plan(Break.CUT_BEFORE, when=lambda sent: b"expire" in sent, then_down=True)
    with pytest.raises(Unavailable):
        sweep.step()
