"""The probes and the scrape while the database is stopped or frozen."""

import contextlib
import signal

import grpc
import pytest

from ledger_core.postgres.schema import migrate
from tests.faults.tools import sql
from tests.server.probes import Scrape, complaint, frozen, is_serving, status_of
from tests.support.api import Api
from tests.support.postgres import Cluster
from tests.support.replica import Replica, eventually, run_command


@pytest.fixture(scope="module")
def own():
    with Cluster() as cluster:
        migrate(cluster.url)
        run_command(cluster.url, "tenant", "create", "north")
        with Replica(cluster.url, "--shutdown-grace-seconds=1") as replica:
            yield cluster, replica


@contextlib.contextmanager
def stopped(cluster):
    cluster.stop()
    yield
    cluster.start()


def assert_it_says_so(replica):
    scrape = Scrape(replica)
    assert (scrape("database_up"), scrape("unsettled_sessions")) == (0, None)
    assert scrape("build_info") == 1
    eventually(lambda: status_of(replica, "/readyz") == 503)
    eventually(lambda: not is_serving(replica.channel))
    assert status_of(replica, "/healthz") == 200


@pytest.mark.parametrize("outage", [stopped, frozen])
def test_readiness_and_the_scrape_follow_the_database(own, outage):
    cluster, replica = own
    with outage(cluster):
        assert_it_says_so(replica)
        assert "the database cannot be reached" in complaint(None, "health", replica.ops_address)
    eventually(lambda: status_of(replica, "/readyz") == 200 and is_serving(replica.channel))
    eventually(lambda: Scrape(replica)("unsettled_sessions", tenant="north") == 0)


def test_readiness_names_a_read_only_database_as_such(own):
    cluster, replica = own
    sql(cluster.url, "alter system set default_transaction_read_only = on")
    sql(cluster.url, "select pg_reload_conf()")
    try:
        eventually(lambda: status_of(replica, "/readyz") == 503)
        assert "has been made read-only" in complaint(None, "health", replica.ops_address)
    finally:
        sql(cluster.url, "alter system reset default_transaction_read_only")
        sql(cluster.url, "select pg_reload_conf()")
    eventually(lambda: status_of(replica, "/readyz") == 200)


def test_a_frozen_database_cannot_hold_up_a_stop(own):
    cluster, _ = own
    token = run_command(cluster.url, "token", "create").stdout.strip()
    with Replica(cluster.url, "--shutdown-grace-seconds=1") as replica:
        api = Api(replica.channel, token)
        api.GetCapacity()
        with frozen(cluster):
            # The caller gives up, but its thread in the server is left waiting.
            with pytest.raises(grpc.RpcError):
                api.send("GetCapacity", b"", timeout=0.5)
            replica.process.send_signal(signal.SIGTERM)
            assert replica.process.wait(60) == 0
