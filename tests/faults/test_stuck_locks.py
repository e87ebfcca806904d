"""A lock that is not given back holds up only those who need it."""

from contextlib import ExitStack

import pytest

from ledger_core.errors import Unavailable
from ledger_core.jobs.claims import claim
from ledger_core.jobs.drain import Drain, DrainSweep
from ledger_core.ledger import Context
from ledger_core.limits import SECOND
from ledger_core.model.callers import Role
from ledger_core.postgres.database import COMMITTERS
from ledger_core.reports.balances import balances
from ledger_core.rules.purchases import Charges
from tests.api.calls import outlast
from tests.faults.proxy import Break, binds, is_commit
from tests.faults.tools import (
    available,
    holding,
    holding_every_shard,
    holding_owner,
    new_tenant,
    sql,
    top_up,
    within,
)
from tests.support.replica import eventually
from tests.support.sales import sale_of
from tests.worker.counting import SYNC

HAT = sale_of("hat", "ann", "GEM", 100, (("maker", 10_000),))
CLAIMS = """
    select from pg_locks where locktype = 'advisory' and objsubid = 2
      and database = (select oid from pg_database where datname = current_database())
"""


def test_a_stuck_owner_stalls_no_other_owner(ledger, database_url, background):
    tenant = new_tenant(ledger)
    top_up(tenant, "stuck")
    with holding_owner(database_url, tenant.caller.tenant_id, "stuck"):
        waiting = [background(top_up, tenant, "stuck") for _ in range(20)]
        for _ in range(50):
            top_up(within(tenant, 5), "free")
        assert not any(call.done() for call in waiting)
    assert sorted(call.result().available_micros for call in waiting) == list(range(2, 22))


def test_tenants_with_every_shard_stuck_stall_no_other_tenant(ledger, database_url, background):
    free, *stuck = (new_tenant(ledger) for _ in range(COMMITTERS + 2))
    with ExitStack() as locks:
        for tenant in stuck:
            locks.enter_context(holding_every_shard(database_url, tenant.caller.tenant_id))
        waiting = [background(top_up, tenant, "ann") for tenant in stuck for _ in range(5)]
        for _ in range(50):
            top_up(within(free, 5), "ann")
        assert not any(call.done() for call in waiting)
    assert all(call.result() for call in waiting)
    assert [available(tenant, "ann") for tenant in stuck] == [5] * len(stuck)


@pytest.mark.parametrize(
    ("how", "when"),
    [(Break.FREEZE_BEFORE, is_commit), (Break.FREEZE_MID_STATEMENT, binds("stuck"))],
    ids=["idle in its transaction", "in mid-statement"],
)
def test_a_frozen_replica_holds_its_rows_for_ten_seconds_at_most(
    ledger, proxied, proxy, background, how, when
):
    frozen, stranger = new_tenant(proxied), new_tenant(ledger)
    tenant = Context(ledger, frozen.caller)
    top_up(frozen, "stuck")
    proxy.plan(how, when=when)
    background(top_up, frozen, "stuck", 100)
    eventually(proxy.has_struck)

    top_up(tenant, "free")
    waiting = background(top_up, within(tenant, 10), "stuck")
    for _ in range(10):
        top_up(tenant, "free")
        top_up(stranger, "stuck")
    assert not waiting.done()
    assert waiting.result().available_micros == 2
    proxy.close()


def park_a_share(tenant):
    tenant.ledger.tenants.update_settings(tenant.caller.tenant_id, drain_interval=SECOND)
    top_up(tenant, "ann", 100)
    tenant.run(Charges(tenant.caller, "", [HAT]))


def ends_statement_with(parameter):
    """Matches the packet that ends a statement, which the driver may send in several."""
    sent = bytearray()

    def matches(message):
        sent.extend(message)
        return parameter in sent and SYNC in message

    return matches


def is_drained_by(sweep, tenant):
    sweep.step()
    return balances(tenant, ["maker"], "GEM")[0].balance.earned == 90


@pytest.fixture
def check_claim_is_lost(ledger, database_url, proxied, proxy, background):
    def check(how, when):
        tenant = new_tenant(ledger)
        park_a_share(tenant)
        outlast(1)
        proxy.plan(how, when=when)
        background(DrainSweep(proxied).step)
        eventually(proxy.has_struck)
        eventually(lambda: sql(database_url, CLAIMS))

        sweep = DrainSweep(ledger)
        assert not is_drained_by(sweep, tenant)
        eventually(lambda: is_drained_by(sweep, tenant), 20)

    yield check
    proxy.close()


def test_a_replica_frozen_in_mid_statement_loses_its_turn_to_drain(check_claim_is_lost):
    check_claim_is_lost(Break.FREEZE_MID_STATEMENT, ends_statement_with(b"\x05drain"))


def test_a_replica_frozen_between_statements_loses_its_turn_to_drain(check_claim_is_lost):
    check_claim_is_lost(Break.FREEZE_BEFORE, lambda message: b"has_surplus" in message)


def test_blocked_drains_hold_up_no_worker(ledger, database_url, background):
    free, *stuck = (new_tenant(ledger) for _ in range(7))
    with ExitStack() as locks:
        park_a_share(free)
        for tenant in stuck:
            park_a_share(tenant)
            locks.enter_context(holding_every_shard(database_url, tenant.caller.tenant_id))
        drains = [Drain(tenant) for tenant in stuck]
        waiting = [background(d.finish, tenant) for d, tenant in zip(drains, stuck, strict=True)]
        sweep = DrainSweep(ledger)
        eventually(lambda: is_drained_by(sweep, free))
        assert not any(call.done() for call in waiting)
    for call in waiting:
        call.result()
    assert [drain.posting_count for drain in drains] == [1] * len(stuck)


def test_the_worker_leaves_a_tenant_to_a_callers_turn_until_that_makes_way(
    ledger, database_url, background
):
    tenant = new_tenant(ledger)
    top_up(tenant, "ann", 100)
    top_up(tenant, "stuck")
    tenant.run(
        Charges(tenant.caller, "", [sale_of("cap", "ann", "GEM", 100, (("stuck", 10_000),))])
    )
    drain, sweep = Drain(tenant), DrainSweep(ledger)
    park_a_share(tenant)
    outlast(1)
    with holding_owner(database_url, tenant.caller.tenant_id, "stuck"):
        call = background(drain.finish, tenant)
        eventually(lambda: ledger.draining_tenant_id)
        assert not is_drained_by(sweep, tenant)
        eventually(lambda: is_drained_by(sweep, tenant))
        assert not call.done()
    call.result()
    assert drain.posting_count == 1


def test_a_worker_that_has_nothing_but_a_callers_tenant_pauses(ledger, monkeypatch):
    elsewhere, called = new_tenant(ledger), new_tenant(ledger)
    park_a_share(elsewhere)
    outlast(1)
    sweep = DrainSweep(ledger)
    with claim(ledger.database, sweep.task, sweep.due, 100, under_way=[], resting=[]):
        park_a_share(called)
        outlast(1)
        monkeypatch.setattr(ledger, "draining_tenant_id", called.caller.tenant_id)
        assert not sweep.step().has_more


def test_blocked_changes_of_settings_keep_no_token_waiting(ledger, database_url, background):
    stuck_id, free_id = (new_tenant(ledger).caller.tenant_id for _ in range(2))
    row = "select from tenants where tenant_id = %s for no key update"
    with holding(database_url, row, stuck_id):
        waiting = [background(ledger.tenants.update_settings, stuck_id) for _ in range(12)]
        while not all(call.done() for call in waiting):
            made = ledger.tokens.create(free_id, Role.READER)
            assert ledger.tokens.authenticate(made.token).tenant_id == free_id
            blocked = "select count(*) from pg_stat_activity where wait_event_type = 'Lock'"
            assert sql(database_url, f"{blocked} and datname = current_database()") < [(2,)]
    assert all(isinstance(call.exception(), Unavailable) for call in waiting)
