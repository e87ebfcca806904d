"""The installed command, run as a user runs it."""

import contextlib
import os
import signal
import subprocess
import sys
import tempfile
import time
import urllib.request
from pathlib import Path

import grpc

from tests.support.postgres import HOST, free_port

COMMAND = [str(Path(sys.executable).with_name("fleetledger"))]


def environment(database_url, **more):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("FLEETLEDGER_")}
    if bindir := os.environ.get("FLEETLEDGER_PG_BINDIR"):
        inherited["FLEETLEDGER_PG_BINDIR"] = bindir
    return inherited | ({"FLEETLEDGER_DATABASE_URL": database_url} if database_url else {}) | more


def run_command(database_url, *args, expect=0, env=None, **options):
    """Returns the finished process, having checked its exit status unless `expect` is None."""
    done = subprocess.run(
        [*COMMAND, *map(str, args)],
        env=environment(database_url, **(env or {})),
        capture_output=True,
        text=True,
        timeout=300,
        **options,
    )
    assert expect in (None, done.returncode), f"exit {done.returncode}: {done.stdout}{done.stderr}"
    return done


def eventually(condition, seconds=20):
    """Polls until the condition gives something true, and returns that."""
    give_up = time.monotonic() + seconds
    while True:
        if found := condition():
            return found
        assert time.monotonic() < give_up, f"not true within {seconds} s"
        time.sleep(0.05)


class Replica:
    """A running `fleetledger serve`, which can be killed and started again on the same ports."""

    def __init__(self, database_url, *flags, env=None, command=COMMAND):
        self.address, self.http_address, self.ops_address, self.console_address = (
            f"{HOST}:{free_port()}" for _ in range(4)
        )
        self._arguments = [*command, "serve", *map(str, flags)]
        self._environment = environment(
            database_url,
            FLEETLEDGER_LISTEN=self.address,
            FLEETLEDGER_HTTP_LISTEN=self.http_address,
            FLEETLEDGER_OPS_LISTEN=self.ops_address,
            FLEETLEDGER_CONSOLE_LISTEN=self.console_address,
        ) | (env or {})
        self._output = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.start()
        self.channel = self.new_channel()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()
        self.channel.close()
        # pytest shows this only when the test has failed.
        output = self.output()
        errors = [line for line in output.splitlines() if " error [" in line]
        print(*errors[:10], output[-20_000:], sep="\n")
        self._output.close()

    def start(self):
        self.process = subprocess.Popen(
            self._arguments,
            env=self._environment,
            stdout=self._output,
            stderr=subprocess.STDOUT,
            start_new_session=True,
        )
        try:
            eventually(self.is_ready, 60)
        except BaseException:
            self.kill()
            raise

    def is_ready(self):
        assert self.process.poll() is None, f"serve has exited: {self.output()}"
        try:
            self.fetch("/readyz")
        except OSError:
            return False
        return True

    def new_channel(self):
        """With a connection of its own."""
        options = [
            ("grpc.use_local_subchannel_pool", 1),
            ("grpc.enable_http_proxy", 0),
            ("grpc.initial_reconnect_backoff_ms", 50),
            ("grpc.max_reconnect_backoff_ms", 250),
            ("grpc.max_receive_message_length", -1),
        ]
        return grpc.insecure_channel(self.address, options)

    def fetch(self, path):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(f"http://{self.ops_address}{path}", timeout=10) as reply:
            return reply.read().decode()

    def output(self):
        self._output.seek(0)
        return self._output.read()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
