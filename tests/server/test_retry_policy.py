"""A client that leaves retries to gRPC, by the service config that the manual gives."""

from contextlib import suppress

import grpc

from fleetledger_server.addresses import Address
from fleetledger_server.admission.places import Places
from fleetledger_server.api.methods import CallError
from fleetledger_server.transports.grpc_server import GrpcServer
from tests.server.test_admission import RECORD, SlowApi
from tests.support.postgres import HOST, free_port
from tests.support.tools import ROOT


class FailsOnce(SlowApi):
    def call(self, method, authorization, exchange):
        self.started.append(exchange)
        if len(self.started) == 1:
            raise CallError(grpc.StatusCode.UNAVAILABLE, "the database is away")
        return b"answer"


def test_grpc_repeats_a_call_that_was_turned_away_or_failed(monkeypatch):
    """It does so only if the status comes alone, with no headers or message before it."""
    room = iter([False, True, True])
    monkeypatch.setattr(Places, "has_room", lambda *_: next(room))
    api, address = FailsOnce(), Address(HOST, free_port())
    server = GrpcServer(
        api, address, credentials=None, reuse_port=False, max_connection_age_seconds=60
    )
    config = (ROOT / "examples/cpp/service_config.json").read_text()
    options = [("grpc.service_config", config), ("grpc.enable_http_proxy", 0)]
    server.start()
    with grpc.insecure_channel(str(address), options) as channel, suppress(grpc.RpcError):
        channel.unary_unary(RECORD)(b"")
    server.stop(0)
    assert (api.refused, len(api.started)) == (["Record"], 2)
