"""The C++ example, built with CMake against the system's gRPC."""

import subprocess

import grpc
import pytest

from fleetledger.v1 import ledger_pb2
from tests.heavy.match import game_server, play
from tests.sdk.scripted import ScriptedServer
from tests.support.tools import ROOT, go_without, require_tool


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    require_tool("grpc_cpp_plugin")
    if subprocess.run([require_tool("pkg-config"), "--exists", "grpc++"]).returncode:
        go_without("libgrpc++-dev")
    cmake, build = require_tool("cmake"), tmp_path_factory.mktemp("cpp")
    flags = "-DCMAKE_CXX_FLAGS=-Wall -Wextra"
    subprocess.run([cmake, "-S", ROOT / "examples/cpp", "-B", build, flags], check=True)
    subprocess.run(["nice", cmake, "--build", build, "--parallel", "1"], check=True, timeout=900)
    return build / "game_server"


def test_a_match_sells_offers_through_a_restart(program, replica, studio):
    play([program], replica, studio)


def test_the_service_config_repeats_unknown_outcomes_and_nothing_else(program):
    codes = grpc.StatusCode
    with ScriptedServer() as server:
        server.script.append(ledger_pb2.ListOffersResponse(listings=[{"offer": {"sku": "hat"}}]))
        server.script += [codes.UNAVAILABLE, codes.RESOURCE_EXHAUSTED]
        server.script += [(codes.FAILED_PRECONDITION, "FROZEN"), codes.INTERNAL]
        with game_server([program], LEDGER_ADDRESS=server.address, LEDGER_TOKEN="t") as running:
            game, next_line = running
            assert next_line() == "1 offers"
            for click_id, answer in [("a", "refused, FROZEN"), ("b", "pending")]:
                print(f"{click_id} ada hat", file=game.stdin)
                assert next_line() == f"{click_id}: {answer}"
    assert [request.sale.order_id for _, request in server.calls[1:]] == ["a", "a", "a", "b"]
