"""The further processes of `serve --processes N`, which share the first one's API ports.

Each is a fresh interpreter, since a fork is unsafe once gRPC runs. It takes orders over a pipe,
and the end of that pipe tells it that the first process has died.
"""

import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from enum import Enum, auto
from multiprocessing.connection import Connection, Pipe
from typing import NoReturn

from prometheus_client import Metric

from fleetledger_server.runtime.service import (
    CLOSING_SECONDS,
    SILENCE_SECONDS,
    TICK_SECONDS,
    Service,
)
from fleetledger_server.runtime.settings import Settings
from fleetledger_server.telemetry import logs
from ledger_core.errors import LedgerError, SetupError

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_METRICS_SECONDS = 1.0


class Order(Enum):
    SEND_METRICS = auto()
    SEND_FAILURE = auto()
    TURN_READINESS_OFF = auto()
    STOP = auto()


class _Child:
    def __init__(self) -> None:
        self.pipe, theirs = Pipe()
        self.metrics: list[Metric] = []
        self.owes_metrics = False
        self.failure: str | None = None
        # When it was asked about a failure, if it has yet to answer.
        self.asked_at: float | None = None
        program = f"from {__name__} import obey; obey({theirs.fileno()})"
        # The child inherits this mask. Ctrl-C reaches the whole group, but only orders stop it.
        mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
        try:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-c", program],
                stdin=subprocess.DEVNULL,
                pass_fds=[theirs.fileno()],
            )
        finally:
            theirs.close()
            signal.pthread_sigmask(signal.SIG_SETMASK, mask)

    def send(self, message: object) -> None:
        # A dead child is noticed by `Children.check`.
        with suppress(OSError):
            self.pipe.send(message)

    def receive(self, seconds: float) -> None:
        """Takes in its answers. It waits only for metrics."""
        with suppress(EOFError, OSError):
            while self.pipe.poll(seconds if self.owes_metrics else 0):
                if isinstance(answer := self.pipe.recv(), list):
                    self.metrics, self.owes_metrics = answer, False
                else:
                    self.failure, self.asked_at = answer, None


class Children:
    def __init__(self, count: int) -> None:
        """They load their code meanwhile, and serve nothing until `start`."""
        self._children = [_Child() for _ in range(count)]
        self._pipes_lock = threading.Lock()

    def start(self, settings: Settings, url: str, allow_fsync_off: bool) -> None:
        """Returns once all of them listen."""
        for child in self._children:
            child.send((settings, url, allow_fsync_off))
        for child in self._children:
            try:
                failure = child.pipe.recv()
            except (EOFError, OSError):
                failure = f"serving process {child.process.pid} died as it started"
            if failure:
                raise SetupError(failure)

    def check(self) -> None:
        """One death ends the replica: whatever restarts it also reports it, and backs off."""
        for child in self._children:
            if (status := child.process.poll()) is not None:
                how = f"by signal {-status}" if status < 0 else f"with status {status}"
                raise SetupError(f"serving process {child.process.pid} ended {how}")

    def order(self, order: Order) -> None:
        with self._pipes_lock:
            for child in self._children:
                child.send(order)

    def collect(self) -> list[Metric]:
        """A child that is slow to answer counts as it last did, so that no counter falls."""
        give_up = time.monotonic() + _METRICS_SECONDS
        with self._pipes_lock:
            for child in self._children:
                child.receive(0)
                if not child.owes_metrics:
                    child.owes_metrics = True
                    child.send(Order.SEND_METRICS)
            for child in self._children:
                child.receive(max(0.0, give_up - time.monotonic()))
            return [metric for child in self._children for metric in child.metrics]

    def failure(self) -> str | None:
        """Goes by the answers to the previous call's questions, so that it waits for no child."""
        with self._pipes_lock:
            for child in self._children:
                child.receive(0)
                if child.asked_at is None:
                    child.asked_at = time.monotonic()
                    child.send(Order.SEND_FAILURE)
                elif time.monotonic() - child.asked_at > SILENCE_SECONDS:
                    return f"serving process {child.process.pid} has stopped answering"
                if child.failure:
                    return f"in serving process {child.process.pid}, {child.failure}"
        return None

    def wait(self, grace_seconds: float, since: float) -> None:
        """For those that were ordered to stop at `since`, by time.monotonic()."""
        give_up = since + grace_seconds + 2 * CLOSING_SECONDS
        for child in self._children:
            with suppress(subprocess.TimeoutExpired):
                child.process.wait(max(0.0, give_up - time.monotonic()))

    def kill(self) -> None:
        for child in self._children:
            child.process.kill()
            child.process.wait()


def obey(descriptor: int) -> NoReturn:
    """The main function of a further process, which follows the first one's orders."""
    pipe = Connection(descriptor)
    try:
        settings, url, allow_fsync_off = pipe.recv()
        logs.configure(settings.log_level, settings.log_format)
        try:
            service = Service(settings, url, allow_fsync_off)
            service.start(is_first=False)
        except LedgerError as error:
            pipe.send(str(error))
            os._exit(1)
        pipe.send(None)
        while (order := pipe.recv() if pipe.poll(TICK_SECONDS) else None) is not Order.STOP:
            if order is Order.SEND_METRICS:
                pipe.send(service.metrics.collect())
            elif order is Order.SEND_FAILURE:
                pipe.send(service.failure())
            elif order is Order.TURN_READINESS_OFF:
                service.turn_readiness_off()
            service.tick()
    except (EOFError, ConnectionError):
        # Nothing confirmed is lost, and the ports must be free for the replica's next start.
        os._exit(1)
    service.stop()
    os._exit(0)
