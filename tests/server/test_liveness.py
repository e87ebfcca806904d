"""/healthz notices a port that has stopped answering."""

import os
import signal
import sys
import urllib.error
from http.client import HTTPConnection

from tests.server.probes import children_of, status_of
from tests.support.replica import Replica, eventually

# A server in which the path /hang stops a transport's polling thread.
FAULTY = """
import time
from fleetledger_server.api import edge
from fleetledger_server.runtime import service
from fleetledger_server.transports import grpc_probe, grpc_server

service.SILENCE_SECONDS, grpc_probe._PAUSE_SECONDS = 2.0, 0.2

class Paths(dict):
    def get(self, path):
        return time.sleep(120) if path == "/hang" else super().get(path)

methods, route = edge._methods, grpc_server._Router.service
edge._methods = lambda: Paths(methods())
grpc_server._Router.service = lambda self, call: Paths().get(call.method) or route(self, call)

from fleetledger_server.cli import main
main()
"""


def faulty_replica(database_url, *flags):
    return Replica(database_url, "--no-worker", *flags, command=[sys.executable, "-c", FAULTY])


def failure(replica):
    try:
        replica.fetch("/healthz")
    except urllib.error.HTTPError as error:
        return error.read().decode()
    return ""


def test_each_port_that_hangs_fails_liveness(database_url):
    with faulty_replica(database_url) as replica:
        assert not failure(replica)
        connection = HTTPConnection(replica.http_address, timeout=10)
        connection.request("POST", "/hang")
        # The gRPC port is asked about first, so it has been answering all this time.
        eventually(lambda: failure(replica) == "the JSON port has stopped answering\n")
        connection.close()
        call = replica.channel.unary_unary("/hang").future(b"", 60)
        eventually(lambda: failure(replica) == "the gRPC port has stopped answering\n")
        assert status_of(replica, "/readyz") == 503
        call.cancel()


def test_a_further_process_that_stands_still_fails_liveness(database_url):
    with faulty_replica(database_url, "--processes=2") as replica:
        (child,) = children_of(replica.process.pid)
        os.kill(child, signal.SIGSTOP)
        eventually(lambda: f"process {child} has stopped answering" in failure(replica))
        os.kill(child, signal.SIGCONT)
        eventually(lambda: not failure(replica))
