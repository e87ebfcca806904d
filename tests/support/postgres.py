"""A throwaway PostgreSQL cluster on loopback, which a test may stop, crash and restart."""

import itertools
import os
import random
import shutil
import socket
import subprocess
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Self

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict

from fleetledger_server.embedded_postgres import find_binaries
from fleetledger_server.embedded_postgres.postmaster import SUPERUSER, Postmaster

HOST = "127.0.0.1"


# Below those that the system hands out, so that no connection takes one before its server does.
# Each of pytest's workers has its own.
_WORKER = int(os.environ.get("PYTEST_XDIST_WORKER", "0").removeprefix("gw"))
_OWN_PORTS = range(12_000 + _WORKER, 22_000, int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))
_PORTS = itertools.cycle(random.sample(_OWN_PORTS, len(_OWN_PORTS)))


def free_port() -> int:
    """A loopback port that nothing was using a moment ago."""
    for port in itertools.islice(_PORTS, len(_OWN_PORTS)):
        with socket.socket() as probe, suppress(OSError):
            probe.bind((HOST, port))
            return port
    raise OSError("no port is free")


class Cluster:
    """Running as soon as it is made, with trust authentication and fsync on."""

    def __init__(self, settings: Mapping[str, str] | None = None) -> None:
        self.bindir = find_binaries()
        self.port = free_port()
        self.url = self.url_for("postgres")
        self._settings = {
            "listen_addresses": HOST,
            "port": str(self.port),
            "unix_socket_directories": "",
            "fsync": "on",
            "max_connections": "200",
            "timezone": "UTC",
            **(settings or {}),
        }
        self._database_numbers = itertools.count(1)
        self._root = Path(tempfile.mkdtemp(prefix="fleetledger-test-"))
        self._postmaster = Postmaster(self.bindir, self._root / "postgres")
        self.log_path = self._postmaster.log_path
        try:
            self._postmaster.hand_over(self._root)
            # Tests crash the server but never the machine, so the empty cluster needs no flush.
            self._postmaster.create("--no-sync")
            self.start()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def url_for(self, database: str) -> str:
        return f"postgresql://{SUPERUSER}@{HOST}:{self.port}/{database}"

    def start(self) -> None:
        """Starts the server on its usual port, unless it is running."""
        if not self._postmaster.running:
            self._postmaster.start(self._settings)

    def stop(self) -> None:
        self._postmaster.stop()

    def crash(self) -> None:
        """Ends every process at once with no checkpoint, so the next start replays the log."""
        self._postmaster.stop(checkpoint=False)

    def close(self) -> None:
        """Stops the server and deletes its data."""
        self.crash()
        shutil.rmtree(self._root, ignore_errors=True)

    def run(self, program: str, *args: str | Path) -> str:
        """Runs a client program such as pg_dump against this cluster, and returns its output."""
        target = {"PGHOST": HOST, "PGPORT": str(self.port), "PGUSER": SUPERUSER}
        done = subprocess.run(
            [self.bindir / program, *args], env=target, capture_output=True, text=True
        )
        if done.returncode != 0:
            raise RuntimeError(f"{program} exited with {done.returncode}: {done.stderr}")
        return done.stdout

    def create_database(self, template: str | None = None) -> str:
        """Makes a database and returns its URL. `template` is another one's name or URL."""
        name = f"test_{next(self._database_numbers)}"
        if template is not None and "://" in template:
            template = str(conninfo_to_dict(template)["dbname"])
        statement = sql.SQL("CREATE DATABASE {} TEMPLATE {}").format(
            sql.Identifier(name), sql.Identifier(template or "template1")
        )
        with psycopg.connect(self.url, autocommit=True) as connection:
            connection.execute(statement)
        return self.url_for(name)
