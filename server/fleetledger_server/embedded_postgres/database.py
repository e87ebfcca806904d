"""The private database: where it lives, how it is tuned, and who may use it."""

import contextlib
import os
import shutil
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from types import MappingProxyType
from typing import Self
from urllib.parse import quote

import psycopg

from fleetledger_server.embedded_postgres.binaries import (
    BINDIR_VARIABLE,
    find_binaries,
    major_version,
)
from fleetledger_server.embedded_postgres.postmaster import (
    SUPERUSER,
    Postmaster,
    read_pid_file,
    wait_for_lock,
)
from ledger_core.errors import SetupError

_DATABASE = "fleetledger"
_CLUSTER_FOLDER = "postgres"
_PORT = 5432  # Only names the socket file: nothing listens on TCP.

_TUNING = {
    "shared_buffers": "256MB",
    "max_wal_size": "2GB",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
    # Compiling costs more than the ledger's short statements take to run.
    "jit": "off",
}
# Given on the command line, which outranks anything in the cluster's configuration files.
_DURABILITY = {"fsync": "on", "synchronous_commit": "on", "full_page_writes": "on"}
if sys.platform == "darwin":
    # A plain fsync on macOS leaves the data in the drive's cache.
    _DURABILITY["wal_sync_method"] = "fsync_writethrough"


def default_data_dir() -> Path:
    """Where the data lives when FLEETLEDGER_DATA_DIR is not set."""
    if os.geteuid() == 0 and sys.platform != "linux":
        # Only Linux lets PostgreSQL's user reach a folder below root's closed home.
        return Path("/var/lib/fleetledger")
    configured = Path(os.environ.get("XDG_DATA_HOME", ""))
    base = configured if configured.is_absolute() else Path.home() / ".local" / "share"
    return base / "fleetledger"


def running_url(data_dir: Path) -> str | None:
    """The URL of the private database that some process has running in `data_dir`, if any."""
    address = read_pid_file(data_dir.expanduser() / _CLUSTER_FOLDER)
    if address is None:
        return None
    port, socket_dir = address
    url = _url(socket_dir, port, _DATABASE)
    try:
        # The pid file survives a crash, so only an answer proves anything.
        psycopg.connect(url, connect_timeout=5).close()
    except psycopg.OperationalError:
        return None
    return url


class PrivatePostgres:
    """A durable PostgreSQL in `data_dir` that lives no longer than this process.

    It asks for no password. Access is guarded by the 0700 folder around its only socket.
    """

    def __init__(
        self,
        data_dir: Path,
        *,
        settings: Mapping[str, str] = MappingProxyType({}),
        bindir: Path | None = None,
    ) -> None:
        self.data_dir = data_dir.expanduser().absolute()
        self._settings = dict(settings)
        self._bindir = bindir
        self._cleanup = contextlib.ExitStack()
        self._url: str | None = None
        self._postmaster: Postmaster | None = None

    @property
    def running(self) -> bool:
        return self._postmaster is not None and self._postmaster.running

    @property
    def url(self) -> str:
        """A superuser's URL for the `fleetledger` database. It changes at every start."""
        if self._url is None:
            raise RuntimeError("the private PostgreSQL is not running")
        return self._url

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def start(self) -> None:
        """Creates the cluster if need be, and returns once it accepts connections."""
        if self._url is not None:
            return
        try:
            with contextlib.ExitStack() as cleanup:
                self._url = self._launch(cleanup)
                self._cleanup = cleanup.pop_all()
        except OSError as error:
            raise SetupError(
                f"cannot keep data in {self.data_dir}: {error.strerror}; "
                "set FLEETLEDGER_DATA_DIR to a folder of your own"
            ) from error
        except psycopg.Error as error:
            reason = str(error).partition("\n")[0]
            raise SetupError(f"cannot use the PostgreSQL in {self.data_dir}: {reason}") from error

    def stop(self) -> None:
        """Ends every connection and shuts down cleanly. Safe to call twice."""
        self._url = None
        self._cleanup.close()

    def _launch(self, cleanup: contextlib.ExitStack) -> str:
        folder = self.data_dir / _CLUSTER_FOLDER
        bindir = self._binaries_for(folder)
        self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)

        # Held by this process alone, so that a restart after SIGKILL is not taken for a rival.
        owner_fd = os.open(self.data_dir, os.O_RDONLY | os.O_DIRECTORY)
        cleanup.callback(os.close, owner_fd)
        if not wait_for_lock(owner_fd, seconds=0.5):
            raise SetupError(
                f"{self.data_dir} is in use by another fleetledger: "
                "stop that one, or set FLEETLEDGER_DATA_DIR to another folder"
            )

        postmaster = self._postmaster = Postmaster(bindir, folder)
        if not (folder / "PG_VERSION").exists():
            postmaster.create("--data-checksums")

        # A socket's path is limited to about 100 bytes, which data_dir or TMPDIR may exceed.
        short_dir = "/tmp" if os.access("/tmp", os.W_OK) else None
        socket_dir = Path(tempfile.mkdtemp(prefix="fleetledger-", dir=short_dir))
        cleanup.callback(shutil.rmtree, socket_dir, ignore_errors=True)
        postmaster.hand_over(socket_dir)

        address = {
            "listen_addresses": "",
            "port": str(_PORT),
            "unix_socket_directories": f'"{socket_dir}"',
        }
        cleanup.callback(postmaster.stop)
        postmaster.start(_TUNING | _DURABILITY | self._settings | address, scratch=socket_dir)
        _create_database(str(socket_dir))
        return _url(str(socket_dir), _PORT, _DATABASE)

    def _binaries_for(self, folder: Path) -> Path:
        stamp = folder / "PG_VERSION"
        written_by = stamp.read_text(errors="replace").strip() if stamp.exists() else None
        wanted = int(written_by) if written_by and written_by.isdecimal() else None
        bindir = (self._bindir or find_binaries(prefer_major=wanted)).absolute()
        found = major_version(bindir)
        if found is None:
            raise SetupError(f"{bindir} holds no working postgres and initdb")
        if written_by is not None and wanted != found:
            raise SetupError(
                f"{folder} was made by PostgreSQL {written_by}, but {bindir} is version {found}: "
                f"set {BINDIR_VARIABLE} to version {written_by}, or convert it with pg_upgrade"
            )
        return bindir


def _create_database(socket_dir: str) -> None:
    with psycopg.connect(_url(socket_dir, _PORT, "postgres"), autocommit=True) as connection:
        known = connection.execute("SELECT 1 FROM pg_database WHERE datname = %s", [_DATABASE])
        if known.fetchone() is None:
            connection.execute(f"CREATE DATABASE {_DATABASE}")


def _url(socket_dir: str, port: int, database: str) -> str:
    # The empty hostaddr keeps PGHOSTADDR from leading to some other server.
    return f"postgresql://{SUPERUSER}@/{database}?host={quote(socket_dir)}&hostaddr=&port={port}"
