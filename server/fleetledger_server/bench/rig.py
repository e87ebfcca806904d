"""Where a benchmark runs: a cluster, scratch databases in it, and servers on those."""

import os
import platform
import re
import secrets
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import psutil
from psycopg import errors, sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from fleetledger.testing import TENANT, ThrowawayServer
from fleetledger_server.bench.figures import BenchFailed
from fleetledger_server.bench.watching import NewProcesses, every
from fleetledger_server.embedded_postgres import PrivatePostgres, find_binaries
from ledger_core.errors import SetupError
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.schema import migrate

_PRIVATE_SETTINGS = {"shared_buffers": "1GB", "max_wal_size": "4GB"}
_CREATE = sql.SQL("create database {} template template0 encoding 'UTF8'")
_DROP = sql.SQL("drop database if exists {} with (force)")


@contextmanager
def private_cluster() -> Iterator[str]:
    with (
        tempfile.TemporaryDirectory(prefix="fleetledger-bench-") as folder,
        PrivatePostgres(Path(folder), settings=_PRIVATE_SETTINGS) as postgres,
    ):
        yield postgres.url


def find_pgbench() -> str | None:
    with suppress(SetupError):
        if beside_the_server := shutil.which("pgbench", path=find_binaries()):
            return beside_the_server
    return shutil.which("pgbench")


@dataclass(frozen=True)
class Deployment:
    """Running replicas on a new database, with an empty tenant and its backend token."""

    url: str
    replicas: list[ThrowawayServer]
    processes: NewProcesses
    token: str
    tenant: str = TENANT

    @property
    def server(self) -> ThrowawayServer:
        return self.replicas[0]

    def time_command(self, *arguments: str) -> tuple[str, float, float]:
        """A `fleetledger` command's output, its seconds with start-up, and its peak megabytes."""
        with every(0.1, NewProcesses().largest_megabytes) as memory:
            start = time.perf_counter()
            printed = self.server.run(*arguments)
            seconds = time.perf_counter() - start
        return printed, seconds, max(memory)

    def bytes_on_disk(self) -> int:
        with connect(self.url) as connection:
            ((size,),) = connection.execute("select pg_database_size(current_database())")
        return int(size)


@dataclass(frozen=True)
class Rig:
    """The cluster, and what the user asked for. Nothing is written to the URL's own database."""

    cluster_url: str
    scale: float = 1
    repeats: int = 1
    processes: int = 1
    load_share: float = 0.5
    # These three shape the `live` suite.
    worlds: int | None = None
    rate: int = 600
    round_trip_ms: float = 2

    def size(self, full: int, least: int = 1) -> int:
        return max(least, round(full * self.scale))

    def at_most(self, full: int, least: int = 1) -> int:
        """For the shape of a workload, which shrinks for a small run but does not grow."""
        return min(full, self.size(full, least))

    @contextmanager
    def database(self) -> Iterator[str]:
        name = f"fleetledger_bench_{secrets.token_hex(8)}"
        try:
            with connect(self.cluster_url) as connection:
                connection.execute(_CREATE.format(sql.Identifier(name)))
            url = make_conninfo(self.cluster_url, dbname=name)
            with connect(url) as connection:
                # A connection pooler may send every name to one database.
                if connection.execute("select current_database()").fetchone() != (name,):
                    raise BenchFailed("the scratch database cannot be reached; connect directly")
            yield url
        finally:
            with connect(self.cluster_url) as connection:
                connection.execute(_DROP.format(sql.Identifier(name)))

    def serve(self, url: str, token: str = "", **options: object) -> ThrowawayServer:
        """Starts a replica. The keywords are options of `fleetledger serve`."""
        options = {"database_url": url, "processes": self.processes, **options}
        settings = {f"FLEETLEDGER_{name.upper()}": str(value) for name, value in options.items()}
        return ThrowawayServer(settings, token=token)

    @contextmanager
    def deploy(self, replicas: int = 1, **options: Any) -> Iterator[Deployment]:
        with self.database() as url, ExitStack() as running:
            migrate(url)
            started = NewProcesses()
            first = running.enter_context(self.serve(url, **options))
            others = [
                running.enter_context(self.serve(url, first.token, **options))
                for _ in range(replicas - 1)
            ]
            yield Deployment(url, [first, *others], started, first.token)

    def describe(self) -> dict[str, Any]:
        """What the figures depend on."""
        with connect(self.cluster_url) as connection:
            postgres = connection.info.parameter_status("server_version")
        return {
            "fleetledger": version("fleetledger"),
            "python": platform.python_version(),
            "postgres": postgres,
            "system": f"{platform.system()} {platform.machine()}",
            "cores": os.cpu_count(),
            "memory_gb": round(psutil.virtual_memory().total / 1e9),
            "scale": self.scale,
            "repeats": self.repeats,
            "processes": self.processes,
        }

    def tpcb_rates(self, pgbench: str, scale: int = 10, seconds: int = 5) -> Iterator[float]:
        """B: the yardstick that makes figures from different machines comparable."""
        with self.database() as url:
            _run_pgbench(pgbench, url, f"--initialize --quiet --scale {scale}")
            with connect(url) as connection, suppress(errors.InsufficientPrivilege):
                connection.execute("checkpoint")
            options = f"--no-vacuum --protocol prepared --client 8 --time {seconds}"
            for _ in range(self.repeats):
                (rate,) = re.findall(r"(?m)^tps = ([\d.]+)", _run_pgbench(pgbench, url, options))
                yield float(rate)


def _run_pgbench(program: str, url: str, options: str) -> str:
    target = conninfo_to_dict(url)
    environment = os.environ | {"LC_ALL": "C"}
    # Anyone on the machine can read a command line.
    if password := target.pop("password", None):
        environment["PGPASSWORD"] = str(password)
    command = [program, *options.split(), make_conninfo("", **target)]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode != 0:
        cause = done.stderr.strip().partition("\n")[0]
        raise BenchFailed(f"pgbench failed, and --no-baseline would leave it out: {cause}")
    return done.stdout
