"""Archiving, and looking at what is left."""

import time

import psycopg

from ledger_core import audit
from ledger_core.archive import run, verifying
from ledger_core.archive.place import Place


class Shelf:
    """Archives one tenant, in the test's own process."""

    def __init__(self, url, ledger, name, folder):
        self.url, self.ledger, self.folder = url, ledger, folder
        self.context, self.place = ledger.tenant(name), Place(str(folder))
        self.tenant_id = self.context.caller.tenant_id

    def archive(self, before=None):
        return run.archive(self.url, self.context, before or now(), self.place)

    def findings(self, checkpoint=None, files=True):
        database = self.ledger.database
        if files:
            report = verifying.verify(database, self.place, self.tenant_id, checkpoint)
        else:
            report = audit.verify(database, self.tenant_id, checkpoint)
        return [f"{each.place}: {each.problem}" for each in report.findings]

    def sql(self, query, *params):
        with psycopg.connect(self.url, options="-c search_path=fleetledger") as connection:
            return connection.execute(query, params or None).fetchall()

    def kinds(self):
        """How many transactions of each kind are left, other than actions."""
        query = "select kind::text, count(*) from transactions where tenant_id = %s group by 1"
        return {kind: n for kind, n in self.sql(query, self.tenant_id) if kind != "action"}

    def count(self, table):
        return self.sql(f"select count(*) from {table} where tenant_id = %s", self.tenant_id)[0][0]


def now():
    return time.time_ns() // 1_000
