"""The JSON API's HTTP server: uvicorn, on a background thread of the gRPC server's process."""

import asyncio
import socket
import ssl
import threading
from collections.abc import Callable
from typing import Any

import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from fleetledger_server.api.methods import Api
from fleetledger_server.transports.connect_app import ConnectApp

# Longer than the 60 seconds of common load balancers, so that they close first.
IDLE_SECONDS = 75
MAX_CONNECTION_SECONDS = 30 * 60
MAX_HEADER_BYTES = 64 * 1024


class _NewestContext(ssl.SSLContext):
    """Hands each new connection to the current context.

    asyncio keeps one context for a listener's life. Swapping in an SNI callback would change the
    certificate, but not whether a client certificate is required.
    """

    current: Callable[[], ssl.SSLContext]

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self.current().wrap_bio(*args, **kwargs)


class _BoundedProtocol(HttpToolsProtocol):
    """Adds what uvicorn leaves to a proxy: bounds on the size of headers and the wait for them."""

    _header_bytes = 0
    _header_timer: asyncio.TimerHandle

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._header_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        if self._header_bytes > MAX_HEADER_BYTES:
            self.transport.abort()

    def on_headers_complete(self) -> None:
        self._header_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._header_bytes = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        self._header_timer.cancel()
        self._await_request()
        super().on_response_complete()

    def _await_request(self) -> None:
        self._header_timer = self.loop.call_later(IDLE_SECONDS, self._drop_unless_busy)

    def _drop_unless_busy(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.abort()


class JsonServer:
    def __init__(
        self,
        api: Api,
        host: str,
        port: int,
        *,
        tls: Callable[[], ssl.SSLContext] | None,
        reuse_port: bool,
        threads: int,
    ) -> None:
        self.port = port
        """After `start`, the port that was bound, which matters when 0 was asked for."""
        self._host = host.strip("[]")
        self._reuse_port = reuse_port
        self._app = ConnectApp(api, threads)
        self._thread: threading.Thread | None = None
        config = uvicorn.Config(
            self._app,
            interface="asgi3",
            http=_BoundedProtocol,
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
        config.load()
        if tls is not None:
            config.ssl = context = _NewestContext(ssl.PROTOCOL_TLS_SERVER)
            context.current = tls
        self._server = uvicorn.Server(config)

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
            target=lambda: asyncio.run(self._serve(listener)), name="json-api", daemon=True
        )
        self._thread.start()

    def stop(self, grace_seconds: float) -> None:
        """Stops listening and waits for accepted calls. Those that outlast the grace get a 503."""
        self._server.config.timeout_graceful_shutdown = grace_seconds  # type: ignore[assignment]
        self._server.should_exit = True
        if self._thread is not None:
            self._thread.join()

    async def _serve(self, listener: socket.socket) -> None:
        with listener:
            await self._server.serve([listener])
        state = self._server.server_state
        if state.tasks:  # Cancelled by now; let them say so to their callers.
            await asyncio.wait(state.tasks, timeout=1)
        for connection in list(state.connections):
            connection.transport.abort()
