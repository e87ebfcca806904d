"""A primary and a real synchronous standby, which can change places."""

import shutil

from ledger_core.postgres.schema import migrate
from tests.faults.tools import sql
from tests.support.postgres import HOST, Cluster
from tests.support.replica import eventually

_SETTINGS = {
    "wal_retrieve_retry_interval": "100ms",
    "wal_keep_size": "256MB",
    "max_wal_size": "256MB",
}


class Member(Cluster):
    def follow(self, primary):
        """Throws its own data away, and starts again as a copy of the primary."""
        self.crash()
        folder = self.log_path.with_suffix("")
        shutil.rmtree(folder)
        primary.run("pg_basebackup", "-D", folder, "-R", "--checkpoint=fast", "--no-sync")
        for path in (folder, *folder.rglob("*")):
            self._postmaster.hand_over(path)
        self.start()

    def wait_for_standbys(self, names):
        sql(self.url, f"alter system set synchronous_standby_names = '{names}'")
        sql(self.url, "select pg_reload_conf()")


class Pair:
    def __init__(self, exits):
        self.primary = exits.enter_context(Member(_SETTINGS))
        self.standby = exits.enter_context(Member(_SETTINGS))
        self.members = (self.primary, self.standby)
        migrate(self.primary.url)
        self.attach_standby()
        self.url = url_with_hosts(member.port for member in self.members)

    def attach_standby(self):
        self.standby.follow(self.primary)
        self.primary.wait_for_standbys("*")
        self.wait_until_in_step()

    def wait_until_in_step(self):
        in_step = (
            "select from pg_stat_replication where sync_state = 'sync' and state = 'streaming'"
        )
        eventually(lambda: sql(self.primary.url, in_step), 120)

    def fail_over(self):
        """Crashes the primary for good. Returns once the standby takes writes, alone."""
        self.primary.crash()
        self.primary, self.standby = self.standby, self.primary
        assert sql(self.primary.url, "select pg_promote(true, 120)") == [(True,)]


def url_with_hosts(ports):
    return f"postgresql://postgres@{','.join(f'{HOST}:{port}' for port in ports)}/postgres"
