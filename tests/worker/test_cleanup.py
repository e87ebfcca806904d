"""The worker removes rows that have outlived their use, and no others."""

from itertools import pairwise

import pytest

from ledger_core.jobs import cleanup
from ledger_core.ledger import Ledger
from ledger_core.limits import DAY
from ledger_core.model.callers import Role
from ledger_core.rules.access import Grant, GrantAllowances, RevokeAllowances
from ledger_core.rules.purchases import RecordSales
from tests.faults.tools import holding, new_tenant, sql, top_up
from tests.support.replica import eventually
from tests.support.sales import sale_of
from tests.worker.counting import CountingProxy


@pytest.fixture(autouse=True)
def _no_pauses(monkeypatch):
    monkeypatch.setattr(cleanup, "LAP_SECONDS", 0)


@pytest.fixture
def tenant(ledger):
    return new_tenant(ledger)


@pytest.fixture
def rows(database_url, tenant):
    def of_tenant(column, table):
        query = f"select {column} from {table} where tenant_id = %s order by 1"
        return [value for (value,) in sql(database_url, query, tenant.caller.tenant_id)]

    return of_tenant


@pytest.fixture
def backdate(database_url, tenant):
    def set_days_ago(table, column, days, where="true"):
        change = f"update {table} set {column} = now() - interval '{days} days' where {where}"
        sql(database_url, f"{change} and tenant_id = {tenant.caller.tenant_id}")

    return set_days_ago


def grant(tenant, *scopes):
    tenant.run(GrantAllowances([Grant("visit", scope, "ann", "GEM", 5) for scope in scopes]))


def clean(ledger):
    sweep = cleanup.CleanSweep(ledger)
    for _ in range(8):
        sweep.step()


def test_allowances_go_thirty_days_after_their_end_and_so_do_empty_scopes(
    ledger, tenant, rows, backdate
):
    top_up(tenant, "ann")
    tenant.run(RecordSales(tenant.caller, "played", [sale_of("hat", "ann", "GEM", 1)]))
    grant(tenant, "live", "lately", "old", "played")
    backdate("allowances", "expire_time", 29, "scope = 'lately'")
    backdate("allowances", "expire_time", 31, "scope in ('old', 'played')")
    clean(ledger)
    assert rows("scope", "allowances") == ["lately", "live"]
    assert rows("scope", "scopes") == ["lately", "live", "played"]
    grant(tenant, "old")
    assert "old" in set(rows("scope", "allowances")) & set(rows("scope", "scopes"))


def test_a_dead_grant_stays_dead_for_thirty_days(ledger, tenant, rows, backdate):
    grant(tenant, "lately", "old")
    tenant.run_all([RevokeAllowances("lately"), RevokeAllowances("old")])
    backdate("dead_grants", "death_time", 29, "scope = 'lately'")
    backdate("dead_grants", "death_time", 31, "scope = 'old'")
    clean(ledger)
    assert rows("scope", "dead_grants") == rows("scope", "scopes") == ["lately"]
    grant(tenant, "lately")
    assert rows("scope", "allowances") == []


def test_only_game_server_tokens_go_and_only_after_180_days(ledger, tenant, rows, backdate):
    tenant_id = tenant.caller.tenant_id
    for label in ("live", "lately", "expired", "revoked"):
        ledger.tokens.create(tenant_id, Role.GAME_SERVER, "arena", 1_000 * DAY, label)
    ledger.tokens.create(tenant_id, Role.BACKEND, label="backend")
    backdate("tokens", "expire_time", 179, "label = 'lately'")
    backdate("tokens", "expire_time", 181, "label in ('expired', 'backend')")
    backdate("tokens", "revoke_time", 181, "label in ('revoked', 'backend')")
    clean(ledger)
    assert rows("label", "tokens") == ["backend", "lately", "live"]


def test_a_scope_that_a_commit_holds_is_left_for_later(
    ledger, database_url, tenant, rows, backdate
):
    grant(tenant, "busy", "free")
    backdate("allowances", "expire_time", 31)
    with holding(database_url, "select from scopes where scope = %s for no key update", "busy"):
        clean(ledger)
        assert rows("scope", "allowances") == ["busy"]
    clean(ledger)
    assert rows("scope", "allowances") == []


def test_the_worker_cleans(tenant, rows, backdate, start_worker):
    grant(tenant, "old")
    backdate("allowances", "expire_time", 31)
    start_worker()
    eventually(lambda: not rows("scope", "allowances"))


def test_a_slice_is_bounded_and_is_one_statement_for_all_tenants(new_database, monkeypatch):
    monkeypatch.setattr(cleanup, "PART_PAGES", 4)
    url = new_database()
    ended = """
        insert into scopes select 'arena', n from generate_series(1, 100) n;
        insert into allowances
        select 'arena', n, 'GEM', 1 + mod(n, 100), 'visit', 5, 0, '2020-01-01', false
        from generate_series(1, 3000) n
    """
    sql(url, ended)
    left, round_trips = [3_000], []
    with CountingProxy(url) as proxy, Ledger(proxy.url) as ledger:
        sweep = cleanup.CleanSweep(ledger)
        while left[-1] and len(left) < 30:
            before = proxy.round_trips
            sweep.step()
            round_trips.append(proxy.round_trips - before)
            left += sql(url, "select count(*) from allowances")[0]
    assert left[-1] == 0
    assert all(0 < before - after < 300 for before, after in pairwise(left))
    assert min(round_trips) <= 3
    assert sql(url, "select from scopes") == []
