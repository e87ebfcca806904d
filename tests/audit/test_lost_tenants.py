"""A restore that lacks tenants is a finding. Ids that were only used up are not."""

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from ledger_core import audit
from ledger_core.ledger import Ledger
from ledger_core.postgres import schema
from tests.audit.tampering import superuser
from tests.database.writer import login, owned_database

LOST = "tenant #{}: is missing; a dump that names one tenant leaves the others out"


def verified(url):
    with Ledger(url) as ledger:
        report = audit.verify(ledger.database)
    return [report.describe(finding) for finding in report.findings], report.summary()


@pytest.fixture(scope="module")
def owners_url(cluster):
    """Has the tenants 1, 3 and 4."""
    url = login(owned_database(cluster, "roll_owner"), "roll_owner")
    schema.migrate(url)
    with Ledger(url) as ledger, psycopg.connect(url) as connection:
        ledger.tenants.create("north")
        connection.execute("select nextval('fleetledger.tenants_tenant_id_seq')")
        ledger.tenants.create("south")
        ledger.tenants.create("west")
    return url


@pytest.mark.parametrize(("named", "lost"), [("all", []), ("3", [1, 4]), ("9", [1, 3, 4])])
def test_a_dump_that_left_tenants_out_names_them(cluster, owners_url, tmp_path, named, lost):
    dump, target = tmp_path / "ledger.dump", cluster.create_database()
    source = make_conninfo(owners_url, options=f"-c fleetledger.tenant={named}")
    cluster.run("pg_dump", "-Fc", "--enable-row-security", "--file", dump, source)
    cluster.run("pg_restore", "--no-owner", "--no-privileges", "--dbname", target, dump)
    schema.migrate(target)
    assert verified(target)[0] == [LOST.format(tenant_id) for tenant_id in lost]


def test_a_new_ledger_is_not_called_verified(new_database):
    findings, summary = verified(new_database())
    assert findings == []
    assert summary.startswith("Nothing was checked") and "no findings" not in summary


@pytest.mark.parametrize(
    ("tenants", "last_tenant", "tokens", "last_token", "lost"),
    [
        pytest.param([], 2, [], 2, [1, 2], id="a dump of no tenant"),
        pytest.param([1], 2, [1], 2, [2], id="a dump of the first tenant"),
        pytest.param([3], 3, [3, 4], 4, [1, 2], id="a dump of the last tenant"),
        pytest.param([2], 3, [1, 2], 2, [], id="creations that failed"),
        pytest.param([1], 33, [1, 34], 66, [], id="crashes"),
        pytest.param([1, 3], 3, [1, 3], 4, [], id="failures of both kinds"),
    ],
)
def test_a_database_of_version_1_is_judged_by_its_sequences(
    cluster, tenants, last_tenant, tokens, last_token, lost
):
    url = cluster.create_database()
    with superuser(url) as connection:
        connection.execute("create schema fleetledger")
        connection.execute(schema.MIGRATIONS[0])
        connection.execute(
            "insert into tenants select n, 'game-' || n, 1, '{}' from unnest(%s::int[]) n",
            [tenants],
        )
        connection.execute(
            "insert into tokens (id, tenant_id, hash, role, scope, label) overriding system value "
            "select n, (select min(tenant_id) from tenants), int4send(n), 1, '', '' "
            "from unnest(%s::int[]) n",
            [tokens],
        )
        connection.execute("select setval('tenants_tenant_id_seq', %s)", [last_tenant])
        connection.execute("select setval('tokens_id_seq', %s)", [last_token])
        connection.execute(
            "create table migrations (version integer primary key, apply_time timestamptz);"
            "insert into migrations values (1)"
        )
    schema.migrate(url)
    missing = [finding for finding in verified(url)[0] if finding.startswith("tenant #")]
    assert missing == [LOST.format(tenant_id) for tenant_id in lost]
