"""The gRPC transport's own behaviour."""

import socket

import grpc
import pytest
from grpc_reflection.v1alpha.proto_reflection_descriptor_database import (
    ProtoReflectionDescriptorDatabase,
)

from fleetledger_server.addresses import Address
from fleetledger_server.api.methods import MAX_REQUEST_BYTES
from tests.support.api import refused
from tests.support.replica import Replica

_GOAWAY = 7
_PREFACE_AND_SETTINGS = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n" + b"\0\0\0\4\0\0\0\0\0"


def test_a_request_a_little_too_large_is_refused_for_good(studio):
    with refused("INVALID_REQUEST", f"over {MAX_REQUEST_BYTES} bytes"):
        studio.send("BatchCharge", bytes(MAX_REQUEST_BYTES + 1))


def test_a_request_far_too_large_is_not_read(studio):
    with pytest.raises(grpc.RpcError) as failure:
        studio.send("BatchCharge", bytes(2 * MAX_REQUEST_BYTES))
    assert failure.value.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


def test_reflection_lists_the_services(replica):
    services = ProtoReflectionDescriptorDatabase(replica.channel).get_services()
    assert {"fleetledger.v1.LedgerService", "grpc.health.v1.Health"} <= set(services)


def test_an_old_connection_is_asked_to_go(database_url):
    with (
        Replica(database_url, "--no-worker", "--max-connection-age-seconds=1") as replica,
        socket.create_connection(Address.parse(replica.address), timeout=15) as client,
        client.makefile("rb") as frames,
    ):
        client.sendall(_PREFACE_AND_SETTINGS)
        while (header := frames.read(9))[3] != _GOAWAY:
            frames.read(int.from_bytes(header[:3]))
        error_code = frames.read(8)[4:]
        assert error_code == bytes(4)
