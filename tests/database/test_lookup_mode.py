"""A lookup has no BEGIN, and is confined all the same."""

import pytest
from psycopg.pq import TransactionStatus

from ledger_core.errors import Unavailable
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Query
from tests.faults.tools import new_tenant, top_up

OWNERS = Query("select json_agg(owner_id) from balances")
SETTINGS = Query(
    "select json_build_array(coalesce(current_setting('fleetledger.tenant', true), ''), "
    "current_setting('transaction_read_only'), current_setting('statement_timeout'))"
)

pytestmark = pytest.mark.parametrize("mode", [Mode.LOOKUP, Mode.JOB_LOOKUP])


def test_each_statement_sees_only_its_tenant_and_leaves_nothing_set(ledger, mode):
    ours, theirs = new_tenant(ledger), new_tenant(ledger)
    top_up(ours, "ann", 1)
    top_up(theirs, "bob", 1)
    with ours.read(mode) as tx:
        for _ in range(2):
            assert tx.value(OWNERS, list[str]) == ["ann"]
            assert tx.value(SETTINGS, list[str]) == [str(ours.caller.tenant_id), "on", "20s"]
            assert tx.connection.info.transaction_status is TransactionStatus.IDLE
            assert tx.connection.execute(SETTINGS.text).fetchone() == (["", "off", "0"],)


def test_it_cannot_write(ledger, mode):
    tenant = new_tenant(ledger)
    with pytest.raises(Unavailable, match="read-only"), tenant.read(mode) as tx:
        tx.run(Query("delete from standby_marks"))
