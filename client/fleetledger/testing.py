"""A real server on a database of its own, for tests and demonstrations."""

import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from fleetledger.errors import LedgerError

TENANT = "throwaway"

_HOST = "127.0.0.1"
_START_SECONDS = 120
# -P keeps the working directory's modules from shadowing the installed ones.
_PYTHON = (sys.executable, "-P")
_COMMAND = (*_PYTHON, "-m", "fleetledger_server")
_KEEPER = (*_PYTHON, str(Path(__file__).with_name("_keeper.py")))


class ThrowawayFailed(LedgerError):
    """The throwaway server did not start, or a command run against it failed."""


class ThrowawayServer:
    """`fleetledger serve` on free loopback ports, with a private PostgreSQL in a temporary folder.

    It is running as soon as it is made. Closing it, or the end of this process, deletes its data.
    """

    address: str
    http_address: str
    ops_address: str
    console_address: str
    token: str
    """A backend token of the tenant `throwaway`, which has no currency yet."""

    def __init__(self, settings: Mapping[str, str] | None = None, *, token: str = "") -> None:
        """`settings` are the server's FLEETLEDGER_ variables. It inherits none.

        A further replica on one database takes the first one's `token`, and makes no tenant.
        """
        self.address, self.http_address, self.ops_address, self.console_address = _free_addresses(4)
        with ExitStack() as cleanup:
            self._log = cleanup.enter_context(tempfile.TemporaryFile("a+", errors="replace"))
            self.data_dir = Path(
                cleanup.enter_context(tempfile.TemporaryDirectory(prefix="fleetledger-throwaway-"))
            )
            self._environment = {
                **_neutral_environment(),
                "FLEETLEDGER_DATA_DIR": str(self.data_dir),
                "FLEETLEDGER_LISTEN": self.address,
                "FLEETLEDGER_HTTP_LISTEN": self.http_address,
                "FLEETLEDGER_OPS_LISTEN": self.ops_address,
                "FLEETLEDGER_CONSOLE_LISTEN": self.console_address,
                "FLEETLEDGER_TENANT": TENANT,
                **(settings or {}),
            }
            # Leaving the context closes the keeper's input and waits for it.
            keeper = cleanup.enter_context(
                subprocess.Popen(
                    [*_KEEPER, self.data_dir, *_COMMAND, "serve"],
                    env=self._environment,
                    stdin=subprocess.PIPE,
                    stdout=self._log,
                    stderr=subprocess.STDOUT,
                    start_new_session=True,
                )
            )
            self._wait_until_ready(keeper)
            self.token = token or self.create_tenant(TENANT)
            self._cleanup = cleanup.pop_all()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._cleanup.close()

    def create_tenant(self, name: str) -> str:
        """Makes an empty economy and returns its backend token."""
        return self.run("tenant", "create", name).strip()

    def run(self, *arguments: str) -> str:
        """Runs a `fleetledger` command, such as `verify`, on this database and gives its output."""
        done = subprocess.run(
            [*_COMMAND, *arguments],
            env=self._environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode != 0:
            output = (done.stdout + done.stderr).strip()
            raise ThrowawayFailed(f"`fleetledger {' '.join(arguments)}` failed: {output}")
        return done.stdout

    def log(self) -> str:
        """All that the server has written so far."""
        self._log.seek(0)
        return self._log.read()

    def _wait_until_ready(self, keeper: subprocess.Popen[bytes]) -> None:
        give_up = time.monotonic() + _START_SECONDS
        while not self._is_ready():
            if keeper.poll() is not None or time.monotonic() > give_up:
                last_line = self.log().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise ThrowawayFailed(f"the server did not start: {last_line}")
            time.sleep(0.05)

    def _is_ready(self) -> bool:
        try:
            with closing(HTTPConnection(self.ops_address, timeout=5)) as connection:
                connection.request("GET", "/readyz")
                return connection.getresponse().status == 200
        except OSError:
            return False


def _neutral_environment() -> dict[str, str]:
    """Without what could lead to a real database: our settings, and libpq's such as PGHOSTADDR."""
    return {
        name: value
        for name, value in os.environ.items()
        if name == "FLEETLEDGER_PG_BINDIR" or not name.startswith(("FLEETLEDGER_", "PG"))
    }


def _free_addresses(count: int) -> list[str]:
    with ExitStack() as held:  # All at once, so that they differ.
        probes = [held.enter_context(socket.create_server((_HOST, 0))) for _ in range(count)]
        return [f"{_HOST}:{probe.getsockname()[1]}" for probe in probes]
