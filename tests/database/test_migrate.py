"""`fleetledger migrate`, and what the service asks of a database before it uses it."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from ledger_core.errors import SetupError
from ledger_core.postgres import schema
from ledger_core.postgres.database import Database, Mode
from tests.database.writer import create_role, login, owned_database
from tests.support.postgres import Cluster
from tests.support.replica import Replica, run_command


def execute(url, statement):
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)


def one_line(done):
    (line,) = done.stderr.splitlines()
    return line


def test_a_second_run_changes_nothing(cluster):
    url = cluster.create_database()
    assert run_command(url, "migrate").stdout.startswith("Migrated the schema to version")
    assert run_command(url, "migrate").stdout == f"The schema is at version {schema.VERSION}.\n"


def test_of_several_runs_at_once_exactly_one_does_the_work(cluster):
    url = cluster.create_database()
    with ThreadPoolExecutor(4) as threads:
        found = sorted(done.found_version for done in threads.map(schema.migrate, [url] * 4))
    assert found == [0, *[schema.VERSION] * 3]


def test_a_later_release_applies_only_its_own_migration_or_nothing(new_database, monkeypatch):
    url, released = new_database(), schema.MIGRATIONS
    monkeypatch.setattr(schema, "VERSION", len(released) + 1)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "create table later (); select 1 / 0"])
    with pytest.raises(SetupError, match="cannot migrate: division by zero"):
        schema.migrate(url)
    with pytest.raises(SetupError, match="run `fleetledger migrate`"):
        Database(url)
    monkeypatch.setattr(schema, "MIGRATIONS", [*released, "create table later ()"])
    assert schema.migrate(url) == schema.Migrated(len(released), schema.VERSION)


def test_serve_on_an_older_schema_says_what_to_run(cluster):
    assert "run `fleetledger migrate`" in one_line(
        run_command(cluster.create_database(), "serve", "--listen", "127.0.0.1:0", expect=1)
    )


def test_a_role_without_grants_is_told_how_to_get_them(cluster, new_database):
    url, role = new_database(), create_role(cluster, "ledger_newcomer")
    with pytest.raises(SetupError, match=f"migrate --serving-role {role}"):
        Database(login(url, role))
    schema.migrate(url, role)
    Database(login(url, role)).close()


def test_a_login_that_can_be_confined_by_nobody_is_told_what_to_ask_for(cluster):
    execute(cluster.url, "create role unconfined login bypassrls")
    url = login(owned_database(cluster, "unconfined"), "unconfined")
    with pytest.raises(SetupError, match="have an administrator create that role and grant it"):
        schema.migrate(url)
    role = create_role(cluster, "ledger_serving")
    assert schema.migrate(url, role).found_version == 0
    Database(login(url, role)).close()


def test_fsync_off_is_refused_unless_it_is_allowed_by_name():
    with Cluster({"fsync": "off"}) as careless:
        url = careless.create_database()
        schema.migrate(url)
        refusal = run_command(url, "serve", "--listen", "127.0.0.1:0", expect=1)
        assert "--allow-fsync-off" in one_line(refusal)
        with Replica(url, "--allow-fsync-off") as replica:
            assert replica.is_ready()


@pytest.mark.parametrize(
    ("inherited", "used"), [("off", b"on"), ("local", b"on"), ("remote_apply", b"remote_apply")]
)
def test_commits_are_synchronous_whatever_the_database_says(new_database, inherited, used):
    url = new_database()
    execute(url, f"alter database {url.rpartition('/')[2]} set synchronous_commit = {inherited}")
    with Database(url) as database:
        for mode in (Mode.COMMIT, Mode.HOUSEKEEPING):
            with database.transaction(1, mode) as tx:
                assert tx.script("show synchronous_commit").get_value(0, 0) == used
