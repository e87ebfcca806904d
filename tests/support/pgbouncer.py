"""PgBouncer in transaction mode, on loopback, in front of a test cluster."""

import os
import subprocess
import tempfile
from pathlib import Path

import psycopg

from fleetledger_server.embedded_postgres.postmaster import SUPERUSER
from tests.support.postgres import HOST, free_port
from tests.support.replica import eventually
from tests.support.tools import require_tool

# Round robin gives a client's next transaction another session whenever it can.
_SETTINGS = """
[databases]
* = host={host} port={upstream} user={user}
[pgbouncer]
listen_addr = {host}
listen_port = {port}
unix_socket_dir =
auth_type = any
pool_mode = transaction
server_round_robin = 1
default_pool_size = 20
server_idle_timeout = 5
max_client_conn = 300
"""
_DIRECT_URLS = {}


def direct(url):
    """The URL without the pooler, for a test's own sessions, which have settings."""
    return _DIRECT_URLS.get(url, url)


class PgBouncer:
    def __init__(self, cluster):
        program = require_tool("pgbouncer")
        self._cluster, self.port = cluster, free_port()
        self._folder = tempfile.TemporaryDirectory(prefix="fleetledger-pgbouncer-")
        settings = Path(self._folder.name, "pgbouncer.ini")
        settings.write_text(
            _SETTINGS.format(host=HOST, upstream=cluster.port, user=SUPERUSER, port=self.port)
        )
        # It refuses to stay root.
        user = ["--user", "nobody"] if os.geteuid() == 0 else []
        self._process = subprocess.Popen([program, "--quiet", *user, settings])

    def __enter__(self):
        try:
            eventually(self._answers)
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self._process.kill()
        self._process.wait()
        self._folder.cleanup()

    def in_front_of(self, url):
        pooled = url.replace(f":{self._cluster.port}/", f":{self.port}/")
        _DIRECT_URLS[pooled] = url
        return pooled

    def _answers(self):
        assert self._process.poll() is None, "pgbouncer has exited"
        try:
            psycopg.connect(self.in_front_of(self._cluster.url)).close()
        except psycopg.OperationalError:
            return False
        return True
