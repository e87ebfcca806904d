"""What the fault and worker tests do to a ledger from the side."""

import itertools
import threading
import time
from contextlib import contextmanager

import grpc
import psycopg
import pytest

from ledger_core.errors import Unavailable
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller
from ledger_core.reports.balances import balances
from ledger_core.rules.operation import Operation
from ledger_core.rules.top_ups import TopUp
from tests.support.pgbouncer import direct
from tests.support.replica import eventually

_serials = itertools.count(1)


def sql(url, statement, *params):
    """As the superuser."""
    with psycopg.connect(
        direct(url), autocommit=True, options="-c search_path=fleetledger"
    ) as session:
        cursor = session.execute(statement, params or None)
        return cursor.fetchall() if cursor.description is not None else None


@contextmanager
def holding(url, statement, *params):
    """An outside session keeps the locks that the statement takes."""
    with psycopg.connect(direct(url), options="-c search_path=fleetledger") as session:
        assert session.execute(statement, params).rowcount
        yield
        session.rollback()


def holding_owner(url, tenant_id, owner_id):
    row = "select from owners where (tenant_id, owner_id) = (%s, %s) for update"
    return holding(url, row, tenant_id, owner_id)


def holding_every_shard(url, tenant_id):
    locks = "select pg_advisory_xact_lock(shard_lock(id)) from shards where tenant_id = %s"
    return holding(url, locks, tenant_id)


def new_tenant(ledger):
    tenant_id = ledger.tenants.create(f"tenant-{next(_serials)}")
    ledger.tenants.put_currency(tenant_id, "GEM", fee_basis_points=1_000)
    return Context(ledger, Caller(tenant_id))


def within(context, seconds):
    return Context(context.ledger, context.caller, time.monotonic() + seconds)


def top_up(context, owner_id, micros=1, top_up_id=None):
    top_up_id = top_up_id or f"side-{next(_serials)}"
    return context.run(TopUp(context.caller, top_up_id, owner_id, "GEM", micros))


def available(context, owner_id):
    with_figures = balances(context, [owner_id], "GEM")
    return with_figures[0].balance.available


def once_available(call, seconds=20):
    """Repeats a library call for as long as it raises Unavailable."""

    def attempt():
        try:
            return [call()]
        except Unavailable:
            return None

    return eventually(attempt, seconds)[0]


@contextmanager
def fails_with(status):
    with pytest.raises(grpc.RpcError) as failure:
        yield
    assert failure.value.code() is status


class Gate(Operation):
    """Keeps its commit open, and so its tenant's turn, until it is opened."""

    def __init__(self):
        self.entered, self.opened = threading.Event(), threading.Event()

    def declare(self, needs):
        pass

    def apply(self, books):
        self.entered.set()
        assert self.opened.wait(30)
