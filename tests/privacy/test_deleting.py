"""Deleting a whole tenant."""

from itertools import count

import psycopg
import pytest
from click.testing import CliRunner

from fleetledger_server.cli import main
from ledger_core import audit
from ledger_core.audit import checkpoints
from ledger_core.errors import Refusal
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.postgres import schema
from ledger_core.privacy import deleting
from ledger_core.rules.top_ups import TopUp
from tests.audit.history import create_studio, write_history
from tests.cli.conftest import Commands
from tests.database.writer import create_role, login, owned_database
from tests.privacy.conftest import kill_at_lock, rows_where
from tests.support.api import refused


def rows_of(url, tenant_id):
    tenant = "coalesce((j ->> 'tenant_id')::bigint, tenant_of((j ->> 'line_id')::bigint))"
    return rows_where(url, f"{tenant} = {tenant_id}")


def findings(ledger, checkpoint=None):
    report = audit.verify(ledger.database, None, checkpoint)
    return list(map(report.describe, report.findings))


def test_it_may_be_killed_at_any_step_and_leaves_the_rest_alone(
    ledger, replica, database_url, caplog
):
    doomed, other = (create_studio(ledger, replica, name) for name in ("doomed", "other"))
    write_history(doomed)
    write_history(other)
    context, checkpoint = ledger.tenant("doomed"), checkpoints.take(ledger.database)
    others_lines = rows_of(database_url, other.tenant_id)["claims"]

    lock = f"select from entries where tenant_id = {doomed.tenant_id} for update"
    kill_at_lock(database_url, lock, "tenant", "delete", "doomed", "--confirm", "doomed")
    with refused("BAD_TOKEN"):
        doomed.balance("ann")
    for write in (
        lambda: context.run(TopUp(context.caller, "late", "ann", "GEM", 1)),
        lambda: ledger.tenants.grow(doomed.tenant_id, 9),
    ):
        with pytest.raises(Refusal, match="has been deleted"):
            write()
    assert "cannot be committed" not in caplog.text
    assert [each.name for each in ledger.tenants.all()] == ["other"]
    (finding,) = findings(ledger)
    assert finding.startswith("tenant doomed: its deletion: began at")

    for last_step in count(0, 3):
        with deleting.deletion_of(database_url, "doomed") as deletion:
            if deletion is None:
                break
            steps = count()

            def cut(*_, steps=steps, last_step=last_step, deletion=deletion):
                if next(steps) == last_step:
                    deletion._connection.close()

            try:
                deletion.run(cut)
            except psycopg.OperationalError:
                other.top_up("ann", 1)
                others_lines += 1
    assert last_step > 20 and rows_of(database_url, doomed.tenant_id) == {}
    assert rows_of(database_url, other.tenant_id)["claims"] == others_lines
    assert findings(ledger) == []
    assert ledger.tenants.create("doomed") > other.tenant_id
    (finding,) = findings(ledger, checkpoint)
    assert finding.startswith("checkpoint: it has the tenant 'doomed', which was deleted at 2")


def test_only_the_owner_deletes_and_only_with_the_name(cluster, monkeypatch):
    monkeypatch.setattr(deleting, "TRUST_SECONDS", 0)
    monkeypatch.setattr(deleting, "BATCH_PAGES", 1)
    url = owned_database(cluster, "deleter")
    owners_url, serving_url = login(url, "deleter"), login(url, create_role(cluster, "server"))
    schema.migrate(owners_url, "server")
    with Ledger(serving_url) as ledger:
        tenant_id = ledger.tenants.create("north")
        ledger.tokens.create(tenant_id, Role.BACKEND)
    with psycopg.connect(owners_url) as connection:
        connection.execute(
            f"create table fleetledger.novel as select {tenant_id} as tenant_id "
            "from generate_series(1, 1000)"
        )
    before, run = rows_of(url, tenant_id), Commands(owners_url, "north")

    delete = ["tenant", "delete", "north"]
    refusal = Commands(serving_url, "north")(*delete, "--confirm", "north", expect=1)
    assert "only the schema's owner" in refusal.output
    run("tenant", "delete", "nort", "--confirm", "nort", expect=1)
    run(*delete, "--confirm", "", expect=1)
    for typed in ("", "y\n", "North\n"):
        assert CliRunner().invoke(main, delete, typed, run.env).exit_code == 1
    assert rows_of(url, tenant_id) == before

    assert "Deleted north" in CliRunner().invoke(main, delete, "north\n", run.env).output
    assert rows_of(url, tenant_id) == {}
    assert "deleted already" in run(*delete).output
    assert "every tenant of this ledger has been deleted" in run("verify").output


def test_every_table_is_a_tenants_or_is_known_to_be_shared(database_url):
    with psycopg.connect(database_url) as connection:
        shared = connection.execute(
            "select relname from pg_class where relnamespace = 'fleetledger'::regnamespace "
            "and relkind = 'r' and not relrowsecurity"
        )
        names = {name for (name,) in shared}
    assert names == {"migrations", "standby_marks", "tenant_roll", "token_seal", "upgrade_walks"}
