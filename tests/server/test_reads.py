"""Reads share the connections, and end in PostgreSQL when nobody waits for them."""

import json
from contextlib import closing
from http.client import HTTPConnection

import grpc
import pytest

from ledger_core.postgres.database import DEFAULT_POOL_SIZE
from tests.faults.tools import sql
from tests.support.api import Api
from tests.support.replica import eventually

LIST_TOKENS = "/fleetledger.v1.ReportService/ListTokens"


@pytest.fixture
def slow_reads(database_url):
    """Makes ListTokens sleep in PostgreSQL, and gives a count of those that do."""
    sql(
        database_url,
        "create policy slow on tokens as restrictive for select using ("
        " current_query() not like '%create_time%' or pg_sleep(60)::text = '')",
    )
    sleeping = "from pg_stat_activity where wait_event = 'PgSleep' and datname = current_database()"
    yield lambda: len(sql(database_url, f"select {sleeping}"))
    sql(database_url, f"select pg_cancel_backend(pid) {sleeping}")
    sql(database_url, "drop policy slow on tokens")


def start_read(api, timeout=60):
    stub = api.channel.unary_unary(LIST_TOKENS)
    return stub.future(b"", timeout, [("authorization", f"Bearer {api.token}")])


def test_a_token_and_its_tenant_leave_connections_to_others(studio, new_studio, slow_reads):
    other, neighbour = new_studio(), Api(studio.channel, studio.CreateToken(role=3).token)
    flood = [start_read(studio) for _ in range(32)]
    eventually(lambda: slow_reads() == DEFAULT_POOL_SIZE - 2)
    assert neighbour.ListCurrencies().currencies
    flood += [start_read(neighbour) for _ in range(32)]
    eventually(lambda: slow_reads() == DEFAULT_POOL_SIZE - 1)
    assert other.balance("ada").available_micros == 0
    assert slow_reads() == DEFAULT_POOL_SIZE - 1
    assert all(call.cancel() for call in flood)
    eventually(lambda: not slow_reads(), 10)
    assert studio.balance("ada").available_micros == 0


def test_a_grpc_read_ends_at_its_deadline(studio, slow_reads):
    call = start_read(studio, timeout=1)
    eventually(slow_reads)
    assert call.code() is grpc.StatusCode.DEADLINE_EXCEEDED
    eventually(lambda: not slow_reads(), 10)


@pytest.mark.parametrize("hangs_up", [True, False])
def test_a_json_read_ends_with_its_caller_or_its_deadline(replica, studio, slow_reads, hangs_up):
    headers = {"authorization": f"Bearer {studio.token}", "content-type": "application/json"}
    headers["connect-timeout-ms"] = "60000" if hangs_up else "1000"
    with closing(HTTPConnection(replica.http_address, timeout=10)) as connection:
        connection.request("POST", LIST_TOKENS, "{}", headers)
        eventually(slow_reads)
        if not hangs_up:
            assert json.load(connection.getresponse())["code"] == "deadline_exceeded"
    eventually(lambda: not slow_reads(), 10)
