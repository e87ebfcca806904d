"""Moves a live ledger by logical replication, with the commands of docs/backup.md."""

import os

import psycopg

from ledger_core.ledger import Ledger
from ledger_core.postgres.schema import migrate
from tests.audit.history import UNIT, create_studio, top_up, write_history
from tests.database.make_stored import readings
from tests.support.manual import Reader, blocks
from tests.support.postgres import Cluster
from tests.support.replica import Replica, environment, eventually, run_command


def copied(url):
    with psycopg.connect(url) as connection:
        return connection.execute(
            "select bool_and(srsubstate = 'r') from pg_subscription_rel"
        ).fetchone()[0]


def test_a_ledger_moves_while_it_is_written_to(tmp_path):
    start, finish = blocks("docs/backup.md")
    settings = {"wal_level": "logical", "wal_retrieve_retry_interval": "50ms"}
    with Cluster(settings) as source, Cluster(settings) as target:
        old, new = source.create_database(), target.create_database()
        migrate(old)
        path = os.pathsep.join([str(source.bindir), os.defpath])
        operator = Reader(environment(None, OLD=old, NEW=new, PATH=path), tmp_path)
        with Ledger(old) as ledger, Replica(old, "--no-worker") as replica:
            studios = [create_studio(ledger, replica, "north")]
            write_history(studios[0])
            operator.run(start)
            eventually(lambda: copied(new), 60)
            # Until it has its triggers, nothing can serve it.
            for command in ("verify", "migrate"):
                run_command(new, command, expect=1)
            studios.append(create_studio(ledger, replica, "south"))
            write_history(studios[1])
            expected = list(map(readings, studios))
        assert "Checked 2 tenants" in operator.run(finish)

        with Ledger(new) as ledger, Replica(new, "--no-worker") as replica:
            assert [readings(studio.through(replica)) for studio in studios] == expected
            top_up(studios[0].through(replica), "later", "newcomer", UNIT)
            assert create_studio(ledger, replica, "east").tenant_id == 3
        run_command(new, "verify")
        guards = """
            select array(select tgrelid::regclass || tgname || tgenabled::text from pg_trigger
                         where not tgisinternal order by 1),
                array(select relname from pg_class where relrowsecurity order by 1)"""
        with psycopg.connect(old) as before, psycopg.connect(new) as after:
            assert after.execute(guards).fetchone() == before.execute(guards).fetchone()
            assert before.execute("select from pg_replication_slots").rowcount == 0
