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
from ledger_core.postgres.database import Mode
from tests.audit.history import UNIT, create_studio, top_up, write_history
from tests.audit.tampering import superuser
from tests.database import released
from tests.database.make_stored import STORED, readings
from tests.database.writer import create_role, login, owned_database
from tests.support.api import Studio, order, sale
from tests.support.postgres import Cluster
from tests.support.replica import Replica, eventually, run_command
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


def restore(cluster, dump, folder):
    script = folder / "dump.sql"
    script.write_bytes(gzip.decompress(dump.read_bytes()))
    url = cluster.create_database()
    cluster.run("psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", script, url)
    return url


def carry_on(studio):
    """Old keys are still claimed, and old rows can still be settled, drained and refunded."""
    assert studio.Charge(sale=sale("parked", "bob", 8 * UNIT, "tailor")).confirmation.replayed
    assert studio.Settle(scope="arena").sessions[0].movement_count == 3
    assert not studio.DrainAccruals().failed_seller_ids
    assert (
        studio.Refund(refund_id="rest", order=order("drained", "ann")).refunded_micros == 17 * UNIT
    )
    top_up(studio, "later", "newcomer", UNIT)
    part = {"top_up_id": "disputed", "chargeback_id": "part"}
    assert studio.Chargeback(**part, amount_micros=UNIT).confirmation.available_micros == 8 * UNIT
    assert studio.Chargeback(top_up_id="disputed").confirmation.replayed
    assert studio.ReverseChargeback(top_up_id="disputed").confirmation.replayed
    assert studio.ReverseChargeback(**part).confirmation.available_micros == 9 * UNIT


def undo_old_scopes(studio):
    """Lines that an earlier release wrote are found, verified and mirrored."""

    def undo(scope):
        period = {"start_time": {"seconds": 1}, "end_time": {"seconds": 2**33}}
        part = studio.Undo(selection={"scope": scope, **period}, note="leak").part
        assert not part.failures
        return part.refund_count, part.reversal_count, part.done_count

    before = [studio.balance(owner_id).available_micros for owner_id in ("ann", "bob")]
    assert [undo(scope) for scope in ("arena", "zero", "shop")] == [(4, 2, 0), (0, 2, 0), (1, 0, 0)]
    assert undo("arena") == (0, 0, 6)
    after = [studio.balance(owner_id).available_micros for owner_id in ("ann", "bob")]
    assert after == [before[0] + 25 * UNIT, before[1] + 11 * UNIT]


def test_every_released_schema_version_has_a_stored_database():
    for version in range(1, released.SCHEMA_VERSION + 1):
        assert (STORED / f"version_{version}.gz").exists(), "see make_stored.py"


@pytest.mark.parametrize("dump", sorted(STORED.glob("*.gz")), ids=lambda path: path.stem)
def test_a_stored_database_migrates_verifies_and_carries_on(fresh_cluster, dump, tmp_path):
    url = restore(fresh_cluster, dump, tmp_path)
    schema.migrate(url)
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        for name, expected in json.loads(dump.with_suffix(".json").read_text()).items():
            tenant_id = ledger.tenants.id_of(name)
            token = ledger.tokens.create(tenant_id, Role.BACKEND).token
            studio = Studio(replica.channel, token, name, tenant_id)
            assert readings(studio) == expected
            carry_on(studio)
            undo_old_scopes(studio)
    signed = ("--checkpoint", dump.with_suffix(".checkpoint"))
    run_command(url, "verify", *signed, "--public-key", dump.with_suffix(".pub"))


# For each table that grows with history: a row to copy, and what differs between the copies.
COPIES = {
    "transactions": ("key is null and origin_id is null", "'id', id + n"),
    "entries": ("time is not null", "'transaction_id', transaction_id + n"),
    "segments": ("true", "'first_line_id', first_line_id + n"),
    "claims": ("true", "'key', md5(n::text)"),
    "tallies": ("true", "'first_line_id', first_line_id + n"),
    "follow_ups": ("true", "'origin_id', origin_id + n"),
    "totals": ("true", "'minute', minute - n * interval '1 minute'"),
    "accruals": ("drain_id is not null", "'block', block + n"),
    "sessions": ("state = 'settled'", "'id', id + n, 'epoch', n"),
}


def rows_read(connection):
    """By table, once every other session has ended and so has reported its reads."""
    others = (
        "select from pg_stat_activity where datname = current_database() "
        "and backend_type = 'client backend' and pid <> pg_backend_pid()"
    )
    eventually(lambda: not connection.execute(others).rowcount)
    connection.execute("select pg_stat_force_next_flush()")
    reads = """
        select relname, seq_tup_read + (
            select sum(idx_tup_read) from pg_stat_user_indexes i where i.relid = t.relid)
        from pg_stat_user_tables t where relname = any (%s)"""
    return dict(connection.execute(reads, [list(COPIES)]))


def test_a_migration_does_not_read_history(cluster, tmp_path):
    url = restore(cluster, STORED / f"version_{released.SCHEMA_VERSION}.gz", tmp_path)
    with superuser(url) as connection:
        for table, (model, changes) in COPIES.items():
            copied = connection.execute(f"""
                alter table {table} disable trigger user;
                insert into {table} select copy.*
                from (select * from {table} where {model} limit 1) t, generate_series(1001, 4000) n,
                    jsonb_populate_record(t::{table}, jsonb_build_object({changes})) copy;
                alter table {table} enable trigger user;
                analyze {table}""")
            assert copied.nextset() and copied.rowcount == 3_000
        before = rows_read(connection)
        schema.migrate(url)
        read = {table: count - before[table] for table, count in rows_read(connection).items()}
    assert {table: count for table, count in read.items() if count >= 1_000} == {}


@pytest.mark.parametrize("for_itself", [True, False], ids=["owner", "serving"])
def test_a_managed_services_login_migrates_and_serves(fresh_cluster, for_itself):
    """Such a login has CREATEROLE and BYPASSRLS, and is no superuser."""
    with superuser(fresh_cluster.url) as admin:
        # Roles belong to the cluster, and an earlier migration may have made this one.
        hidden = admin.execute("select from pg_roles where rolname = 'fleetledger_app'").rowcount
        if hidden:
            admin.execute(f"alter role fleetledger_app rename to earlier_{for_itself}")
        owner, serving = f"managed_{for_itself}".lower(), "managed_serving"
        admin.execute(f"create role {owner} login createrole bypassrls")
        if not for_itself:
            admin.execute(f"create role {serving} login bypassrls")
    url = owned_database(fresh_cluster, owner)
    schema.migrate(login(url, owner), None if for_itself else serving)
    with Ledger(login(url, owner if for_itself else serving)) as ledger:
        first, _ = (ledger.tenants.create(name) for name in ("north", "south"))
        with ledger.database.transaction(first, Mode.READ) as tx:
            assert tx.script("select string_agg(name, '') from tenants").get_value(0, 0) == b"north"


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
