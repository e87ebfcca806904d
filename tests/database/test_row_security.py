"""A role sees and writes only the tenant that its transaction names."""

import psycopg
import pytest
from psycopg import errors

from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.schema import CONFINED_ROLE
from tests.database.writer import wallet

# A tag's seed grants nothing, and the roll has to be whole even in a dump of one tenant.
# The upgrade's walks go through all tenants at once.
SHARED = {"migrations", "tenant_roll", "upgrade_walks", "token_seal", "standby_marks"}


@pytest.fixture(params=["serving", "owner"])
def writer(request, new_writer):
    return new_writer(request.param)


def relations(connection, kinds):
    found = connection.execute(
        "select relname, relrowsecurity and relforcerowsecurity, reloptions from pg_class "
        "where relnamespace = 'fleetledger'::regnamespace and relkind::text = any (%s)",
        [list(kinds)],
    )
    return [row for row in found if row[0] not in SHARED]


def test_every_table_forces_it_and_every_view_passes_it_on(writer):
    assert {forced for _, forced, _ in relations(writer.connection, "r")} == {True}
    for name, _, options in relations(writer.connection, "v"):
        assert options == ["security_invoker=true"], name


def test_no_row_can_be_without_a_tenant(writer):
    """Every tenant could read one."""
    nullable = """
        select relname from pg_class c join pg_attribute a on attrelid = c.oid
        where relrowsecurity and attname in ('tenant_id', 'line_id') and not attnotnull
    """
    assert writer.execute(nullable).fetchall() == []


def test_reading_with_no_tenant_is_an_error_even_where_there_are_no_rows(writer):
    with writer.transaction():
        pass  # After this the setting is empty, and no longer unknown.
    unguarded = []
    for name, _, _ in relations(writer.connection, "rv"):
        try:
            writer.execute(f"select * from fleetledger.{name}")
            unguarded.append(name)
        except errors.InsufficientPrivilege as error:
            assert "no tenant is set" in str(error)
    assert not unguarded


def test_a_tenant_sees_no_other_and_all_writes_nothing(writer, new_writer):
    other = new_writer("superuser")
    with writer.transaction():
        for name, _, _ in relations(writer.connection, "rv"):
            tenant = "line_id >> 47" if name == "claims" else "tenant_id"
            seen = writer.execute(f"select distinct {tenant} from {name}").fetchall()
            assert seen in ([], [(writer.tenant_id,)])
        writer.set_tenant("all")
        assert (other.tenant_id,) in writer.execute("select tenant_id from entries").fetchall()
    for tenant in (other.tenant_id, "all"):
        with pytest.raises(errors.InsufficientPrivilege), writer.transaction():
            writer.set_tenant(tenant)
            writer.post(wallet("ann", -1), wallet("bob", 1))


def test_only_its_own_tenant_locks_changes_or_deletes_a_row(writer, new_writer):
    other, own = new_writer("superuser"), [writer.tenant_id]
    statements = [
        "select from allowances where tenant_id = %s for update",
        "update allowances set used_micros = 1 where tenant_id = %s",
        "delete from allowances where tenant_id = %s",
    ]
    with writer.transaction():
        writer.execute(
            "insert into allowances values ('arena', 'ann', 'GEM', %s, 'g', 9, 0, now(), false)",
            own,
        )
    with writer.transaction():
        for tenant in (other.tenant_id, "all"):
            writer.set_tenant(tenant)
            assert [writer.execute(each, own).rowcount for each in statements] == [0, 0, 0]
    with pytest.raises(errors.InsufficientPrivilege), writer.transaction():
        writer.execute("update allowances set tenant_id = %s", [other.tenant_id])
    with writer.transaction():
        assert [writer.execute(each, own).rowcount for each in statements] == [1, 1, 1]


@pytest.mark.parametrize("tenant", ["1", "all"])
def test_a_scan_asks_for_the_tenant_once_and_not_for_each_row(new_database, tenant):
    with psycopg.connect(new_database(), options="-c search_path=fleetledger") as connection:
        connection.execute("insert into scopes select n, 1 from generate_series(1, 1000) n")
        connection.execute(f"set track_functions = 'all'; set role {CONFINED_ROLE}")
        connection.execute(f"set fleetledger.tenant = '{tenant}'")
        assert connection.execute("select count(*) from scopes").fetchone() == (1_000,)
        calls = "select calls from pg_stat_xact_user_functions where funcname = 'current_tenant'"
        assert connection.execute(calls).fetchone()[0] < 10


def test_the_service_is_bound_by_it_even_on_a_superusers_url(new_database):
    url = new_database()
    with psycopg.connect(url) as connection:
        connection.execute("insert into fleetledger.scopes values ('a', 1), ('b', 2)")
    with Database(url) as database, database.transaction(2, Mode.READ) as tx:
        assert tx.script("select string_agg(scope, '') from scopes").get_value(0, 0) == b"b"
