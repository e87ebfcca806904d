"""What a superuser can do to a database, and verify's view of it."""

from contextlib import contextmanager

import psycopg

from ledger_core.audit.verifier import Audit
from ledger_core.postgres.queries import Tx
from ledger_core.postgres.schema import CONFINED_ROLE
from tests.support.pgbouncer import direct

_EACH_TABLE = """
do $$ declare t regclass; begin
    for t in select oid from pg_class where relnamespace = 'fleetledger'::regnamespace
        and relkind = 'r'
    loop execute format('alter table %s {}', t); end loop;
end $$"""
_DROP_CHECKS = """
do $$ declare c record; begin
    for c in select conrelid::regclass as t, conname from pg_constraint
        where connamespace = 'fleetledger'::regnamespace and contype = 'c'
    loop execute format('alter table %s drop constraint %I', c.t, c.conname); end loop;
end $$"""


def superuser(url):
    return psycopg.connect(
        direct(url), autocommit=True, prepare_threshold=None, options="-c search_path=fleetledger"
    )


def disarm(connection):
    """Switches off every trigger, foreign key and check for good."""
    connection.execute(_EACH_TABLE.format("disable trigger all"))
    connection.execute(_DROP_CHECKS)


def tamper(url, table, statement, *params):
    """Commits one statement behind the triggers' backs, and puts them back."""
    with superuser(url) as connection, connection.transaction():
        connection.execute(f"alter table {table} disable trigger all")
        assert connection.execute(statement, params or None).rowcount
        connection.execute(f"alter table {table} enable trigger all")


@contextmanager
def trial(connection):
    """Gives a function that audits what has been done so far. All of it is undone afterwards."""

    def findings(checkpoint=None, tenant_id=None):
        with connection.transaction(force_rollback=True):
            connection.execute(f"set local role {CONFINED_ROLE}")
            connection.execute(f"set local fleetledger.tenant = '{tenant_id or 'all'}'")
            connection.execute("set local jit = off")
            report = Audit(Tx(connection, tenant_id)).run(checkpoint)
        return "\n".join(map(report.describe, report.findings))

    with connection.transaction(force_rollback=True):
        yield findings
