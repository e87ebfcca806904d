"""All that relies on uvicorn's behaviour beyond its documentation. Check it before an upgrade."""

import asyncio
import socket
import ssl
import sys
from collections.abc import Callable
from typing import Any

import httptools
import uvicorn
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

# Longer than the 60 seconds of common load balancers, so that they close first.
IDLE_SECONDS = 75
MAX_HEADER_BYTES = 64 * 1024


class _NewestContext(ssl.SSLContext):
    """Hands each new connection to the current context.

    asyncio keeps one context for a listener's life. Swapping in an SNI callback would change the
    certificate, but not whether a client certificate is required.
    """

    current: Callable[[], ssl.SSLContext]

    def wrap_bio(self, *args: Any, **kwargs: Any) -> ssl.SSLObject:
        return self.current().wrap_bio(*args, **kwargs)


class Protocol(HttpToolsProtocol):
    """Adds what uvicorn leaves to a proxy: bounds on the size of headers and the wait for them.

    It also declines offers to change protocol, such as `Upgrade: h2c`. The parser skips the body of
    such a request, so the request is parsed again without the offer.
    """

    _header_bytes = 0
    _header_timer: asyncio.TimerHandle
    # Where the headers of a request with such an offer ended, in the data last received.
    _offer_end: int | None = None

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._await_request()

    def connection_lost(self, exc: Exception | None) -> None:
        self._header_timer.cancel()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._header_bytes += len(data)
        super().data_received(data)
        while self._offer_end is not None:
            data, self._offer_end = self._head_without_offer() + data[self._offer_end :], None
            self.parser = httptools.HttpRequestParser(self)
            self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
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

    def _should_upgrade(self) -> bool:
        """Keeps uvicorn from starting the request, and has it call the next method."""
        return True

    def handle_websocket_upgrade(self) -> None:
        offer = sys.exception()
        if isinstance(offer, httptools.HttpParserUpgrade) and self.scope["method"] != "CONNECT":
            self._offer_end = offer.args[0]
        else:
            self.send_400_response("every call is a POST")

    def _head_without_offer(self) -> bytes:
        method, version = self.scope["method"].encode(), self.scope["http_version"].encode()
        fields = [b"%b: %b" % field for field in self.headers if field[0] != b"upgrade"]
        return b"\r\n".join([b"%b %b HTTP/%b" % (method, self.url, version), *fields, b"", b""])

    def _await_request(self) -> None:
        self._header_timer = self.loop.call_later(IDLE_SECONDS, self._drop_unless_busy)

    def _drop_unless_busy(self) -> None:
        if self.cycle is None or self.cycle.response_complete:
            self.transport.abort()


class Server(uvicorn.Server):
    def use_tls(self, newest: Callable[[], ssl.SSLContext]) -> None:
        self.config.load()
        self.config.ssl = context = _NewestContext(ssl.PROTOCOL_TLS_SERVER)
        context.current = newest

    def is_accepting(self) -> bool:
        return self.started and all(server.is_serving() for server in self.servers)

    def begin_to_stop(self, grace_seconds: float) -> None:
        self.config.timeout_graceful_shutdown = grace_seconds  # type: ignore[assignment]
        self.should_exit = True

    async def serve_to_the_end(self, listener: socket.socket) -> None:
        with listener:
            await self.serve([listener])
        state = self.server_state
        if state.tasks:  # Cancelled by now; let them say so to their callers.
            await asyncio.wait(state.tasks, timeout=1)
        for connection in list(state.connections):
            connection.transport.abort()
