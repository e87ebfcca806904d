"""Makes a database seem a network hop away, by holding its replies back."""

import json
import select
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

from psycopg.conninfo import conninfo_to_dict, make_conninfo

from fleetledger_server.bench.figures import BenchFailed
from ledger_core.postgres.connecting import connect

_LOOPBACK = "127.0.0.1"
_IDLE_SECONDS = 0.05


class DelayingProxy:
    """Stands in front of the one host and port in a database URL. Connect to its `url`.

    Each reply is late by one round trip, however many others are on their way, as on a network.
    """

    def __init__(self, database_url: str, round_trip_ms: float = 0) -> None:
        target = conninfo_to_dict(database_url)
        self._host = str(target.get("hostaddr") or target["host"])
        self._target_port = int(str(target["port"]))
        self._delay_seconds = round_trip_ms / 1e3
        self._closed, self._cleanup = threading.Event(), ExitStack()
        self._is_local = self._host.startswith("/")
        if self._is_local:
            # A Unix socket may ask for no password, so a TCP port would let every local user in.
            # The folder is in /tmp because a socket's path is limited to about 100 bytes.
            folder = self._cleanup.enter_context(tempfile.TemporaryDirectory(dir="/tmp"))
            self._listener = socket.create_server(self._socket_in(folder), family=socket.AF_UNIX)
            self.port = self._target_port
            self.url = make_conninfo(database_url, host=folder)
        else:
            self._listener = socket.create_server((_LOOPBACK, 0))
            self.port = self._listener.getsockname()[1]
            # `host` stays, since TLS checks the certificate against it.
            self.url = make_conninfo(database_url, hostaddr=_LOOPBACK, port=self.port)
        self._cleanup.enter_context(self._listener)
        acceptor = threading.Thread(target=self._accept, daemon=True)
        acceptor.start()
        self._cleanup.callback(acceptor.join)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._closed.set()
        self._cleanup.close()

    def passes(self, data: bytes, client: socket.socket, server: socket.socket) -> bool:
        """Sees whatever a client sends. False ends the connection instead of passing it on."""
        return True

    def is_up(self) -> bool:
        """While this is false, any traffic ends its connection."""
        return True

    def _socket_in(self, folder: str) -> str:
        return f"{folder}/.s.PGSQL.{self._target_port}"

    def _accept(self) -> None:
        while not self._closed.is_set():
            if select.select([self._listener], [], [], _IDLE_SECONDS)[0]:
                client, _ = self._listener.accept()
                threading.Thread(target=self._serve, args=(client,), daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with suppress(OSError), client:
            if self._is_local:
                with socket.socket(socket.AF_UNIX) as server:
                    server.connect(self._socket_in(self._host))
                    self._relay(client, server)
            else:
                with socket.create_connection((self._host, self._target_port)) as server:
                    for end in (client, server):
                        end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                    self._relay(client, server)

    def _relay(self, client: socket.socket, server: socket.socket) -> None:
        # Each reply with the time at which it is due. An empty one is the server hanging up.
        replies: deque[tuple[float, bytes]] = deque()
        sources = [client, server]
        while not self._closed.is_set():
            # select() waits to the microsecond, where poll() and asyncio round up to a millisecond.
            wait = max(0, replies[0][0] - time.monotonic()) if replies else 10 * _IDLE_SECONDS
            for source in select.select(sources, [], [], wait)[0]:
                data = source.recv(1 << 18)
                if not self.is_up():
                    return
                if source is server:
                    replies.append((time.monotonic() + self._delay_seconds, data))
                    sources = sources if data else [client]
                elif data and self.passes(data, client, server):
                    server.sendall(data)
                else:
                    return
            while replies and replies[0][0] <= time.monotonic():
                if not (reply := replies.popleft()[1]):
                    return
                client.sendall(reply)


@contextmanager
def distant(database_url: str, round_trip_ms: float) -> Iterator[str]:
    """The URL of a proxy in a process of its own, where the caller's work cannot hold it up."""
    if not round_trip_ms:
        yield database_url
        return
    with connect(database_url) as connection:
        # The URL may name several hosts, or leave the password to a file that goes by port.
        found = connection.info
        url = make_conninfo(
            database_url,
            host=found.host,
            hostaddr=found.hostaddr,
            port=found.port,
            password=found.password or None,
        )
    command, pipe = [sys.executable, "-P", "-m", __name__], subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, text=True, start_new_session=True
    ) as proxy:
        assert proxy.stdin and proxy.stdout
        # Not as arguments, which anyone on the machine can read.
        print(json.dumps([url, round_trip_ms]), file=proxy.stdin, flush=True)
        if not (line := proxy.stdout.readline()):
            raise BenchFailed("the delaying proxy did not start")
        yield json.loads(line)


if __name__ == "__main__":
    with DelayingProxy(*json.loads(input())) as running:
        print(json.dumps(running.url), flush=True)
        # The input ends when the parent leaves `distant`, or dies.
        sys.stdin.read()
