"""Looks at a replica as an operator's tools do."""

import contextlib
import os
import signal
import subprocess
import urllib.error

import psycopg
from grpc_health.v1 import health_pb2, health_pb2_grpc
from prometheus_client.parser import text_string_to_metric_families

from tests.support.replica import run_command

ANY_PORTS = {
    f"FLEETLEDGER_{name}": "127.0.0.1:0"
    for name in ("LISTEN", "HTTP_LISTEN", "OPS_LISTEN", "CONSOLE_LISTEN")
}


class Scrape:
    def __init__(self, replica):
        self.families = list(text_string_to_metric_families(replica.fetch("/metrics")))

    def __call__(self, name, **labels):
        """The sum of the samples that have these labels, or None if there are none."""
        values = [
            sample.value
            for family in self.families
            for sample in family.samples
            if sample.name == f"fleetledger_{name}" and labels.items() <= sample.labels.items()
        ]
        return sum(values) if values else None


def status_of(replica, path):
    try:
        replica.fetch(path)
    except urllib.error.HTTPError as error:
        return error.code
    return 200


def is_serving(channel, service=""):
    request = health_pb2.HealthCheckRequest(service=service)
    reply = health_pb2_grpc.HealthStub(channel).Check(request, timeout=10)
    return reply.status == reply.SERVING


def complaint(database_url, *args, env=None):
    """The one line that a failing command prints."""
    done = run_command(database_url, *args, expect=1, env=ANY_PORTS | (env or {}))
    (line,) = (done.stdout + done.stderr).splitlines()
    assert line.startswith("Error: ")
    return line


def children_of(pid):
    listing = subprocess.check_output(["ps", "-A", "-o", "pid=,ppid="], text=True)
    pairs = (map(int, line.split()) for line in listing.splitlines())
    return [child for child, parent in pairs if parent == pid]


def is_alive(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True)
    return state.stdout.strip()[:1] not in ("", "Z")


@contextlib.contextmanager
def frozen(cluster):
    """Every process of the test's own cluster stands still, with its connections open."""
    with psycopg.connect(cluster.url) as connection:
        (pid_file,) = connection.execute("select pg_read_file('postmaster.pid')").fetchone()
    postmaster = int(pid_file.split()[0])
    os.kill(postmaster, signal.SIGSTOP)
    pids = children_of(postmaster)
    try:
        _signal_all(pids, signal.SIGSTOP)
        yield
    finally:
        _signal_all([postmaster, *pids], signal.SIGCONT)


def _signal_all(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)
