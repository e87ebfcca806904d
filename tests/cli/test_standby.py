"""A standby may lag, so nothing takes an answer from one."""

from contextlib import ExitStack

import pytest

from ledger_core.errors import Unavailable
from ledger_core.ledger import Ledger
from ledger_core.reports import balances, books, feed
from tests.cli.conftest import Commands
from tests.faults.standby import Pair
from tests.faults.tools import new_tenant, sql, top_up
from tests.support.replica import eventually

READS = [
    "report --from 2025-01-01",
    "trial-balance",
    "balance ann",
    "statement ann GEM",
    "order ann o",
    "activity 1",
    "earnings ann GEM",
    "payable GEM",
    "payouts GEM",
    "capacity",
    "token list",
    "tenant list",
    "verify",
]


def failure_of(read, context):
    with pytest.raises(Unavailable) as failure:
        read(context)
    return str(failure.value)


def test_a_lagging_standby_answers_no_read():
    with ExitStack() as exits:
        pair = Pair(exits)
        tenant = new_tenant(exits.enter_context(Ledger(pair.primary.url)))
        top_up(tenant, "ann", 1)
        eventually(lambda: sql(pair.standby.url, "select from segments"))
        sql(pair.standby.url, "select pg_wal_replay_pause()")
        top_up(tenant, "ann", 99)

        name = tenant.ledger.tenants.all()[0].name
        for command in [*READS, "migrate"]:
            done = Commands(pair.standby.url, name)(*command.split(), expect=1)
            assert (done.stdout, "standby" in done.stderr) == ("", True), command

        # The address of a running ledger comes to lead to a standby.
        pair.fail_over()
        pair.attach_standby()
        for read in (books.now, feed.events, lambda c: balances.balances(c, ["ann"], "GEM")):
            eventually(lambda read=read: "standby" in failure_of(read, tenant))

        # A primary that takes no writes still has the whole truth.
        sql(pair.primary.url, "alter database postgres set default_transaction_read_only = on")
        (balance,) = Commands(pair.primary.url, name).json("balance", "ann")
        assert balance["available"] == "0.0001"
