"""One serving process: a ledger behind gRPC and JSON, and perhaps the console and the worker."""

import logging
import threading
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial

from fleetledger_server.addresses import Address
from fleetledger_server.admission.limits import PLACES
from fleetledger_server.api.edge import Edge
from fleetledger_server.runtime.settings import DEFAULT_CONSOLE, Settings
from fleetledger_server.runtime.tuning import OneCore, raise_open_files_limit, tune_memory
from fleetledger_server.runtime.worker import Worker
from fleetledger_server.telemetry.metrics import Metrics
from fleetledger_server.telemetry.readiness import Readiness
from fleetledger_server.telemetry.tracing import spans_from_environment
from fleetledger_server.transports.connect_app import ConnectApp
from fleetledger_server.transports.grpc_server import GrpcServer
from fleetledger_server.transports.json_api import HttpServer
from fleetledger_server.transports.tls import Certificates
from ledger_core.errors import SetupError
from ledger_core.jobs.sweeps import SWEEPS
from ledger_core.ledger import Ledger

log = logging.getLogger(__name__)

TICK_SECONDS = 0.1
# What a stop may take beyond its grace. A frozen database would otherwise hold it for ever.
CLOSING_SECONDS = 2.0
# A port that has not answered for this long is stuck, and not merely busy.
SILENCE_SECONDS = 15.0


def certificates_for(settings: Settings) -> Certificates | None:
    if settings.tls_cert is None or settings.tls_key is None:
        return None
    return Certificates(settings.tls_cert, settings.tls_key, settings.tls_client_ca)


class Service:
    def __init__(self, settings: Settings, url: str, allow_fsync_off: bool) -> None:
        tune_memory()
        self.settings = settings
        self.metrics = Metrics()
        self._spans = spans_from_environment()
        self._certificates = certificates_for(settings)
        self.ledger = Ledger(
            url,
            pool_size=settings.pool_size,
            observer=self.metrics,
            allow_fsync_off=allow_fsync_off,
            standby_url=settings.standby_url,
        )
        self.metrics.queue_depth.set_function(lambda: self.ledger.committer.queue.weight)
        self.readiness = Readiness(self.ledger.database)
        self._one_core = None if settings.no_pinning else OneCore()
        self._obstacle: str | None = None
        self._grpc: GrpcServer | None = None
        self._json: HttpServer | None = None
        self._console: HttpServer | None = None
        self._stops: list[Callable[[], None]] = []

    def start(self, is_first: bool) -> None:
        """A replica's first process checks the ports, and has the console and the worker."""
        raise_open_files_limit()
        edge = Edge(self.ledger, self.metrics, self.settings.pool_size, self._spans)
        if is_first:
            self.settings = replace(self.settings, listen=self.settings.listen.vacant())
        self._start_grpc(edge)
        if is_first:
            self.settings = replace(self.settings, http_listen=self.settings.http_listen.vacant())
        is_shared = self.settings.processes > 1
        self._json = self._start_http(
            ConnectApp(edge, PLACES), self.settings.http_listen, is_shared
        )
        if is_first and self.settings.console_listen:
            self._start_console(edge, self.settings.console_listen)
        if is_first and not self.settings.no_worker:
            self.metrics.expect_tasks(sweep.task for sweep in SWEEPS)
            worker = Worker(self.ledger, self.metrics)
            worker.start()
            self._stops.append(worker.stop)

    def tick(self) -> None:
        """Call it every TICK_SECONDS, from one thread."""
        if self._one_core:
            self._one_core.tick()
        if self._certificates:
            self._certificates.reload_if_changed()
        obstacle = self.readiness.obstacle
        if self._grpc is None or obstacle == self._obstacle:
            return
        self._obstacle = obstacle
        self._grpc.report_health(obstacle is None)
        if obstacle is None:
            log.info("ready again")
        elif not self.readiness.is_stopping:
            log.warning("not ready: %s", obstacle)

    def failure(self) -> str | None:
        """Why only a restart can help this process, or None. The database plays no part."""
        for name, server in (
            ("gRPC", self._grpc),
            ("JSON", self._json),
            ("console", self._console),
        ):
            if server and time.monotonic() - server.answered_at > SILENCE_SECONDS:
                return f"the {name} port has stopped answering"
        return None

    def turn_readiness_off(self) -> None:
        self.readiness.is_stopping = True
        self.tick()

    def stop(self) -> None:
        """Finishes the calls that were accepted, within the grace."""
        self.turn_readiness_off()
        self.readiness.close()
        self.ledger.line_watcher.stop()
        _run_together(self._stops, self.settings.shutdown_grace_seconds + CLOSING_SECONDS)
        closes = [self.ledger.close, *([self._spans.close] if self._spans else [])]
        _run_together(closes, CLOSING_SECONDS)

    def _start_grpc(self, edge: Edge) -> None:
        self._grpc = GrpcServer(
            edge,
            self.settings.listen,
            credentials=self._certificates.grpc_credentials() if self._certificates else None,
            reuse_port=self.settings.processes > 1,
            max_connection_age_seconds=self.settings.max_connection_age_seconds,
        )
        self._grpc.start()
        self._stops.append(partial(self._grpc.stop, self.settings.shutdown_grace_seconds))

    def _start_console(self, edge: Edge, address: Address) -> None:
        # Here, so that `fleetledger --help` and further processes load no templates.
        from fleetledger_server.console.app import Console

        app = Console(edge, self.ledger.tokens.key_for("console sessions")).app
        try:
            self._console = self._start_http(app, address, reuse_port=False)
        except SetupError:
            # Replicas that share a host need not each be given a port for it.
            if address != DEFAULT_CONSOLE:
                raise
            self._console = self._start_http(app, address._replace(port=0), reuse_port=False)
        bound = address._replace(port=self._console.port)
        self.settings = replace(self.settings, console_listen=bound)

    def _start_http(
        self, app: Callable[..., Awaitable[None]], address: Address, reuse_port: bool
    ) -> HttpServer:
        tls = self._certificates.json_context if self._certificates else None
        server = HttpServer(app, address.host, address.port, tls=tls, reuse_port=reuse_port)
        with address.explaining_failure():
            server.start()
        self._stops.append(partial(server.stop, self.settings.shutdown_grace_seconds))
        return server


def _run_together(jobs: list[Callable[[], None]], seconds: float) -> None:
    give_up = time.monotonic() + seconds
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join(max(0.0, give_up - time.monotonic()))
