"""Databases that outlive a release or a machine, on the default PostgreSQL and on 18."""

import gzip
import json
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

from fleetledger_server.embedded_postgres.binaries import BINDIR_VARIABLE
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.postgres import schema
from tests.audit.history import UNIT, create_studio, top_up, write_history
from tests.database import released
from tests.database.make_stored import STORED, readings
from tests.database.writer import create_role, login, owned_database
from tests.support.api import Studio, order, sale
from tests.support.postgres import Cluster
from tests.support.replica import Replica, run_command
from tests.support.tools import go_without

POSTGRES_18 = Path(__file__).parents[2] / ".tools" / "postgresql-18" / "bin"
ALL_TENANTS = "-c fleetledger.tenant=all"


@pytest.fixture(scope="module", params=["default", "18"])
def fresh_cluster(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "18":
            if not POSTGRES_18.exists():
                go_without("PostgreSQL 18")
            patch.setenv(BINDIR_VARIABLE, str(POSTGRES_18))
        fresh = Cluster()
    with fresh:
        yield fresh


def carry_on(studio):
    """Old keys are still claimed, and old rows can still be settled, drained and refunded."""
    assert studio.Charge(sale=sale("parked", "bob", 8 * UNIT, "tailor")).confirmation.replayed
    assert studio.Settle(scope="arena").sessions[0].movement_count == 3
    assert not studio.DrainAccruals().failed_seller_ids
    assert (
        studio.Refund(refund_id="rest", order=order("drained", "ann")).refunded_micros == 17 * UNIT
    )
    top_up(studio, "later", "newcomer", UNIT)


def test_every_released_schema_version_has_a_stored_database():
    for version in range(1, released.SCHEMA_VERSION + 1):
        assert (STORED / f"version_{version}.gz").exists(), "see make_stored.py"


@pytest.mark.parametrize("dump", sorted(STORED.glob("*.gz")), ids=lambda path: path.stem)
def test_a_stored_database_migrates_verifies_and_carries_on(fresh_cluster, dump, tmp_path):
    script = tmp_path / "dump.sql"
    script.write_bytes(gzip.decompress(dump.read_bytes()))
    url = fresh_cluster.create_database()
    fresh_cluster.run("psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", script, url)
    schema.migrate(url)
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        for name, expected in json.loads(dump.with_suffix(".json").read_text()).items():
            tenant_id = ledger.tenants.id_of(name)
            token = ledger.tokens.create(tenant_id, Role.BACKEND).token
            studio = Studio(replica.channel, token, name, tenant_id)
            assert readings(studio) == expected
            carry_on(studio)
    signed = ("--checkpoint", dump.with_suffix(".checkpoint"))
    run_command(url, "verify", *signed, "--public-key", dump.with_suffix(".pub"))


@pytest.fixture(scope="module")
def original(cluster):
    """An ordinary role's database with three tenants, and each one's backend and readings."""
    url = owned_database(cluster, "ledger_owner")
    owner_url = login(url, "ledger_owner")
    schema.migrate(owner_url)
    with Ledger(owner_url) as ledger, Replica(owner_url, "--no-worker") as replica:
        studios = [create_studio(ledger, replica, name) for name in ("north", "south", "west")]
        for studio in studios:
            write_history(studio)
            top_up(studio, "own", "ann", studio.tenant_id)
        return url, {studio: readings(studio) for studio in studios}


@pytest.mark.parametrize("by_owner", [False, True], ids=["superuser", "owner"])
def test_a_backup_restores_every_tenant(cluster, fresh_cluster, original, by_owner, tmp_path):
    """The steps of docs/backup.md."""
    source, studios = original
    target, flags, options = fresh_cluster.create_database(), [], {}
    if by_owner:
        source = login(source, "ledger_owner")
        target = login(owned_database(fresh_cluster, "new_owner"), "new_owner")
        flags, options = ["--enable-row-security"], {"options": ALL_TENANTS}
    backup = tmp_path / "ledger.dump"
    dump = ["--format=custom", "--schema=fleetledger", *flags, "--file", backup]
    cluster.run("pg_dump", *dump, make_conninfo(source, **options))
    restore = ["--no-owner", "--no-privileges", "--single-transaction", backup]
    fresh_cluster.run("pg_restore", *restore, "--dbname", make_conninfo(target, **options))
    serving_role = create_role(fresh_cluster, "new_serving")
    schema.migrate(target, serving_role)

    with Ledger(target) as ledger, Replica(login(target, serving_role), "--no-worker") as replica:
        for studio, expected in studios.items():
            assert readings(studio.through(replica)) == expected
        carry_on(studio.through(replica))
        assert ledger.tenants.create("east") == 4
    assert "Checked 4 tenants" in run_command(target, "verify").stdout
    with psycopg.connect(target) as connection:
        may_run = (
            "select has_function_privilege('public', 'fleetledger.after_entries()', 'execute')"
        )
        assert connection.execute(may_run).fetchone() == (False,)
        with pytest.raises(psycopg.errors.CheckViolation):
            connection.execute("truncate fleetledger.entries")


def test_an_owners_dump_that_names_no_tenant_fails_and_is_not_partial(cluster, original):
    for flags in ([], ["--enable-row-security"]):
        with pytest.raises(RuntimeError, match=r"row-level security|no tenant is set"):
            cluster.run("pg_dump", *flags, login(original[0], "ledger_owner"))
