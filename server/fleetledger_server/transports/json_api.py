"""Serves the JSON API or the console: uvicorn, on a background thread."""

import asyncio
import socket
import ssl
import threading
import time
from collections.abc import Awaitable, Callable

import uvicorn

from fleetledger_server.transports.uvicorn_internals import IDLE_SECONDS, Protocol, Server

MAX_CONNECTION_SECONDS = 30 * 60
_HEARTBEAT_SECONDS = 0.5


class HttpServer:
    def __init__(
        self,
        app: Callable[..., Awaitable[None]],
        host: str,
        port: int,
        *,
        tls: Callable[[], ssl.SSLContext] | None,
        reuse_port: bool,
    ) -> None:
        self.port = port
        """After `start`, the port that was bound, which matters when 0 was asked for."""
        self.answered_at = time.monotonic()
        """When the event loop was last seen to run with its port open."""
        self._host = host.strip("[]")
        self._reuse_port = reuse_port
        self._thread: threading.Thread | None = None
        config = uvicorn.Config(
            app,
            interface="asgi3",
            http=Protocol,
            ws="none",
            lifespan="off",
            log_config=None,
            # Below this, uvicorn logs a line for every malformed request that anyone sends.
            log_level="error",
            access_log=False,
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=IDLE_SECONDS,
            limit_connection_max_age=MAX_CONNECTION_SECONDS,
        )
        self._server = Server(config)
        if tls is not None:
            self._server.use_tls(tls)

    def start(self) -> None:
        """Listens before it returns. Raises OSError if the address cannot be had."""
        family, _, _, _, address = socket.getaddrinfo(
            self._host or None, self.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )[0]
        listener = socket.create_server(
            address,
            family=family,
            backlog=self._server.config.backlog,
            reuse_port=self._reuse_port,
            dualstack_ipv6=address[0] == "::",
        )
        # Connections inherit this. Without it a reply's body waits for the ACK of its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self.port = listener.getsockname()[1]
        # Off the main thread, uvicorn installs no signal handlers.
        self._thread = threading.Thread(
            target=lambda: asyncio.run(self._serve(listener)), name="http", daemon=True
        )
        self._thread.start()

    def stop(self, grace_seconds: float) -> None:
        """Stops listening and waits for accepted calls. Those that outlast the grace get a 503."""
        self._server.begin_to_stop(grace_seconds)
        if self._thread is not None:
            self._thread.join()

    async def _serve(self, listener: socket.socket) -> None:
        self._beat()
        await self._server.serve_to_the_end(listener)

    def _beat(self) -> None:
        if self._server.is_accepting():
            self.answered_at = time.monotonic()
        asyncio.get_running_loop().call_later(_HEARTBEAT_SECONDS, self._beat)
