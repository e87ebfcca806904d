"""A database that is gone, read-only or without its standby never seems to have committed."""

import time
from contextlib import ExitStack

import grpc
import pytest

from ledger_core.errors import Unavailable
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.postgres.schema import migrate
from tests.database.writer import login, owned_database
from tests.faults.proxy import CUTS, Break
from tests.faults.standby import Pair
from tests.faults.tools import (
    available,
    fails_with,
    holding_owner,
    new_tenant,
    once_available,
    sql,
    top_up,
    within,
)
from tests.support.api import Studio
from tests.support.replica import Replica, eventually


@pytest.fixture(scope="module")
def pair():
    with ExitStack() as exits:
        yield Pair(exits)


@pytest.mark.parametrize("cut", CUTS)
def test_a_cut_around_commit_is_unknown_and_a_retry_applies_once(proxied, proxy, cut):
    tenant = new_tenant(proxied)
    top_up(tenant, "ann", 1)
    proxy.plan(cut)
    with pytest.raises(Unavailable):
        top_up(tenant, "ann", 100, "receipt")
    retry = once_available(lambda: top_up(tenant, "ann", 100, "receipt"))
    assert (retry.replayed, retry.available_micros) == (cut is not Break.CUT_BEFORE, 101)


def test_an_unreachable_database_refuses_quickly_and_service_resumes(pair):
    with Ledger(pair.url) as ledger:
        tenant_id = new_tenant(ledger).caller.tenant_id
        token = ledger.tokens.create(tenant_id, Role.BACKEND).token
    with Replica(pair.primary.url) as replica:
        studio = Studio(replica.channel, token, "", tenant_id)
        studio.top_up("ann", 1)
        pair.primary.crash()
        try:
            # Waiting out the pool even twice would take longer than all of these may.
            give_up = time.monotonic() + 6
            for _ in range(10):
                with fails_with(grpc.StatusCode.UNAVAILABLE):
                    studio.top_up("ann", 100)
                with fails_with(grpc.StatusCode.UNAVAILABLE):
                    studio.balance("ann")
            assert time.monotonic() < give_up
            assert not replica.is_ready()
        finally:
            pair.primary.start()
            pair.wait_until_in_step()
        eventually(replica.is_ready, 5)
        assert studio.balance("ann").available_micros == 1


def test_a_database_made_read_only_refuses_writes(new_database):
    url = new_database()
    name = url.rpartition("/")[2]
    others = "select pg_terminate_backend(pid, 5000) from pg_stat_activity where datname = %s"
    with Ledger(url) as ledger:
        tenant = new_tenant(ledger)
        top_up(tenant, "ann")
        sql(url, f"alter database {name} set default_transaction_read_only = on")
        sql(url, f"{others} and pid <> pg_backend_pid()", name)
        for refused in (lambda: top_up(within(tenant, 5), "ann"), ledger.database.ping):
            with pytest.raises(Unavailable):
                refused()
        assert available(tenant, "ann") == 1


def test_a_standby_is_not_taken_for_the_primary(pair):
    with pytest.raises(Unavailable, match="is a standby"):
        Ledger(pair.standby.url)


def test_a_cancelled_wait_for_the_standby_is_not_confirmed_nor_is_its_retry(pair, background):
    cancel = "select pg_cancel_backend(pid) from pg_stat_activity where wait_event = 'SyncRep'"
    # The warning is all that tells of it, and an operator may have silenced warnings.
    with Ledger(f"{pair.url}?options=-c%20client_min_messages%3Derror") as ledger:
        tenant = new_tenant(ledger)
        pair.standby.stop()
        try:
            for _ in ("first call", "retry, which finds the first one's rows"):
                call = background(top_up, tenant, "ann", 100, "receipt")
                eventually(lambda: sql(pair.primary.url, cancel))
                assert isinstance(call.exception(), Unavailable)
        finally:
            pair.standby.start()
        assert top_up(tenant, "ann", 100, "receipt").available_micros == 100


@pytest.mark.parametrize("stuck_seconds", [0, 1])
def test_a_write_gets_a_new_connection_when_the_pooled_one_has_died(
    new_database, background, stuck_seconds
):
    with Ledger(url := new_database()) as ledger:
        tenant = new_tenant(ledger)
        top_up(tenant, "ann")
        others = "pg_stat_activity where datname = current_database() and pid <> pg_backend_pid()"
        assert sql(url, f"select pg_terminate_backend(pid, 5000) from {others}")
        with holding_owner(url, tenant.caller.tenant_id, "ann"):
            waiting = background(top_up, tenant, "ann")
            time.sleep(stuck_seconds)
        assert waiting.result().available_micros == 2


def test_at_the_connection_limit_one_ended_connection_costs_no_other(cluster):
    url = login(owned_database(cluster, "limited"), "limited")
    migrate(url)
    ours = "from pg_stat_activity where usename = 'limited'"
    with Ledger(url) as ledger:
        tenant = new_tenant(ledger)
        top_up(tenant, "ann")
        with tenant.read() as first, tenant.read() as second:
            first.flush(), second.flush()
            ended = second.connection.info.backend_pid
        before = {pid for (pid,) in sql(cluster.url, f"select pid {ours}")}
        sql(cluster.url, "alter role limited connection limit 0")
        sql(cluster.url, "select pg_terminate_backend(%s, 5000)", ended)
        for n in range(2, 12):
            assert top_up(tenant, "ann").available_micros == available(tenant, "ann") == n
        assert {pid for (pid,) in sql(cluster.url, f"select pid {ours}")} >= before - {ended}


def test_a_full_disk_is_named_to_the_caller_in_the_log_and_in_the_metrics(
    studio, replica, database_url
):
    full = """
        create function public.full() returns trigger language plpgsql
            as 'begin raise disk_full using message = ''could not extend file''; end';
        create trigger full_disk before insert on segments execute function public.full()
    """
    sql(database_url, full)
    try:
        with pytest.raises(grpc.RpcError, match=r"(?s)UNAVAILABLE.*disk is full"):
            studio.top_up("ann", 1)
    finally:
        sql(database_url, "drop function public.full cascade")
    assert "the database's disk is full: could not extend file" in replica.output()
    assert 'fleetledger_database_errors_total{cause="disk_full"} 1.0' in replica.fetch("/metrics")
