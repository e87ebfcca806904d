"""The ops port: /metrics, /healthz and /readyz, in plain HTTP and with no token."""

import logging
import socket
import socketserver
import sys
import threading
from collections.abc import Callable, Iterable
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from typing import Any

from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, Metric, generate_latest

from fleetledger_server.addresses import Address
from fleetledger_server.telemetry.readiness import Readiness

log = logging.getLogger(__name__)


class OpsServer(socketserver.ThreadingTCPServer):
    """Has threads of its own, so that probes are answered however busy the API is."""

    daemon_threads = True

    def __init__(
        self,
        listener: socket.socket,
        readiness: Readiness,
        failure: Callable[[], str | None],
        collect: Callable[[], Iterable[Metric]],
    ) -> None:
        self.address = Address(*listener.getsockname()[:2])
        super().__init__(self.address, _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.readiness = readiness
        # Why the replica should be restarted, if it should.
        self.failure = failure
        # With this, the server is a registry as far as `generate_latest` is concerned.
        self.collect = collect

    def start(self) -> None:
        threading.Thread(target=self.serve_forever, args=(0.2,), name="ops", daemon=True).start()

    def handle_error(self, request: Any, client_address: Any) -> None:
        # A prober that hangs up is no news.
        if not isinstance(sys.exception(), OSError):
            log.exception("the ops port failed to answer")


class _Handler(BaseHTTPRequestHandler):
    server: OpsServer
    timeout = 10

    def do_GET(self) -> None:
        match self.path.partition("?")[0]:
            case "/metrics":
                self._reply(HTTPStatus.OK, generate_latest(self.server), CONTENT_TYPE_PLAIN_0_0_4)
            case "/readyz" if obstacle := self.server.readiness.obstacle:
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{obstacle}\n".encode())
            case "/readyz" | "/healthz" if failure := self.server.failure():
                self._reply(HTTPStatus.SERVICE_UNAVAILABLE, f"{failure}\n".encode())
            case "/readyz" | "/healthz":
                self._reply(HTTPStatus.OK, b"ok\n")
            case _:
                self._reply(HTTPStatus.NOT_FOUND, b"try /metrics, /healthz or /readyz\n")

    do_HEAD = do_GET

    def _reply(self, status: HTTPStatus, body: bytes, content_type: str = "text/plain") -> None:
        self.send_response_only(status)
        self.send_header("Content-Type", content_type)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """Keeps probes, and whatever strangers send, out of the log."""
