"""A replica's life: what starts in which order, and how it all stops."""

import logging
import signal
import socket
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

from fleetledger_server.embedded_postgres import PrivatePostgres
from fleetledger_server.runtime import first_start
from fleetledger_server.runtime.processes import STOP_SIGNALS, Children, Order
from fleetledger_server.runtime.service import TICK_SECONDS, Service, certificates_for
from fleetledger_server.runtime.settings import Settings
from fleetledger_server.telemetry.gauges import Gauges
from fleetledger_server.telemetry.metrics import added_up
from fleetledger_server.telemetry.ops_server import OpsServer
from ledger_core.errors import SetupError
from ledger_core.postgres.database import POOL_SIZES
from ledger_core.postgres.schema import migrate

log = logging.getLogger(__name__)


class Replica:
    """The first process, which has the ops port, console, worker and any private database."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._private: PrivatePostgres | None = None
        self._signals = 0

    def run(self, url: str | None, data_dir: Path, allow_fsync_off: bool) -> None:
        """Serves until a signal. With no URL it runs the private database, which stops last."""
        _on_stop_signal(lambda: sys.exit(0))
        settings = self._settings
        # What is cheap to check is checked before any database is started.
        certificates_for(settings)
        with ExitStack() as stack:
            ops_listener = stack.enter_context(settings.ops_listen.listen())
            with settings.listen.listen():
                settings.http_listen.vacant()
            children = Children(settings.processes - 1)
            stack.callback(children.kill)
            url = url or self._start_private(stack, data_dir)
            service = Service(settings, url, allow_fsync_off)
            _on_stop_signal(self._count_signal)
            try:
                service.start(is_first=True)
                children.start(service.settings, url, allow_fsync_off)
                self._open(service, children, ops_listener, stack)
                self._serve_until(lambda: self._signals > 0, service, children)
                self._linger(service, children)
            finally:
                ordered_at = time.monotonic()
                children.order(Order.STOP)
                service.stop()
                children.wait(settings.shutdown_grace_seconds, ordered_at)
        log.info("stopped")

    def _start_private(self, stack: ExitStack, data_dir: Path) -> str:
        each = self._settings.pool_size + sum(POOL_SIZES.values())
        connections = 100 + self._settings.processes * each
        private = PrivatePostgres(data_dir, settings={"max_connections": str(connections)})
        self._private = stack.enter_context(private)
        migrate(private.url)
        log.info("started the private PostgreSQL in %s", private.data_dir)
        return private.url

    def _open(
        self, service: Service, children: Children, listener: socket.socket, stack: ExitStack
    ) -> None:
        """Probes are answered only from here on, when everything else is in place."""
        token_path = self._private and first_start.set_up(service.ledger, self._private.data_dir)
        gauges = Gauges(service.ledger.database, service.readiness)
        ops = OpsServer(
            listener,
            service.readiness,
            lambda: None if self._signals else service.failure() or children.failure(),
            lambda: [*gauges.collect(), *added_up(service.metrics.collect() + children.collect())],
        )
        settings = service.settings
        log.info(
            "serving gRPC on %s and JSON on %s %s TLS; metrics and probes are on %s",
            settings.listen,
            settings.http_listen,
            "with" if settings.tls_cert else "without",
            ops.address,
        )
        if settings.console_listen:
            log.info(
                "the console is at %s/ (sign in with %s)",
                settings.origin(settings.console_listen),
                first_start.way_to_sign_in(self._private.data_dir if self._private else None),
            )
        if token_path:
            print(first_start.welcome(settings, token_path), flush=True)
        ops.start()
        stack.callback(ops.shutdown)

    def _linger(self, service: Service, children: Children) -> None:
        """Serves on while clients learn that the replica is leaving. A second signal ends that."""
        log.info("stopping")
        service.turn_readiness_off()
        children.order(Order.TURN_READINESS_OFF)
        end = time.monotonic() + self._settings.shutdown_delay_seconds
        self._serve_until(lambda: self._signals > 1 or time.monotonic() >= end, service, children)

    def _serve_until(self, done: Callable[[], bool], service: Service, children: Children) -> None:
        while not done():
            children.check()
            if self._private and not self._private.running:
                log_path = self._private.data_dir / "postgres.log"
                raise SetupError(f"the private PostgreSQL has stopped; see {log_path}")
            service.tick()
            time.sleep(TICK_SECONDS)

    def _count_signal(self) -> None:
        # A handler runs between any two bytecodes of the main thread, so it may take no lock.
        self._signals += 1


def _on_stop_signal(react: Callable[[], None]) -> None:
    for number in STOP_SIGNALS:
        signal.signal(number, lambda *_: react())
