"""The `live` suite, at a tiny size. Nothing here depends on how fast it goes."""

from collections import Counter
from dataclasses import replace

import psutil
import pytest
from grpc import StatusCode

from fleetledger.v1.ledger_pb2 import RecordResponse
from fleetledger_server.bench.figures import BenchFailed
from fleetledger_server.bench.fleet import open_fleet
from fleetledger_server.bench.live import Traffic, live
from fleetledger_server.bench.load import Answer, Sender


@pytest.fixture
def worlds(rig):
    with open_fleet(rig) as opened:
        yield opened


def test_the_traffic_is_the_stated_mix(worlds):
    answers = worlds.sender.open_loop(Traffic(worlds).prepare(hundreds=1), 500, 60)
    assert Counter((answer.call.method, answer.code.name) for answer in answers) == {
        ("Record", "OK"): 96,
        ("Record", "FAILED_PRECONDITION"): 5,
        ("GetBalances", "OK"): 12,
        ("GrantAllowances", "OK"): 2,
        ("RevokeAllowances", "OK"): 2,
    }
    assert not any(answer.failed for answer in answers)
    sales = [a.reply for a in answers if a.call.sales and a.code is StatusCode.OK]
    assert sum(RecordResponse.FromString(sale).confirmation.replayed for sale in sales) == 1
    worlds.account_for(answers)


@pytest.mark.parametrize(
    ("applied", "told", "is_sound"),
    [
        (False, StatusCode.OK, False),
        (True, StatusCode.FAILED_PRECONDITION, False),
        (True, StatusCode.UNAVAILABLE, True),
        (False, StatusCode.UNAVAILABLE, True),
    ],
)
def test_the_books_must_agree_with_the_answers(worlds, applied, told, is_sound):
    (sale,) = worlds.plan("Record", [1])
    worlds.sender.closed_loop([sale] * applied, callers=1)
    answers = [Answer(sale, told, b"", 0, 0)]
    if is_sound:
        worlds.account_for(answers)
    else:
        with pytest.raises(BenchFailed, match="were spent, but"):
            worlds.account_for(answers)


def test_each_game_server_has_a_connection_of_its_own(worlds):
    address = worlds.deployment.server.address

    def connections():
        peers = [c.raddr for c in psutil.Process().net_connections("tcp") if c.raddr]
        return sum(address.endswith(f":{peer.port}") for peer in peers)

    before = connections()
    with Sender([address] * 20):
        assert connections() == before + 20


def test_failed_calls_are_reported_by_kind(rig, monkeypatch):
    def read_without_a_token(traffic, world):
        return [traffic._worlds.balance_read(world)._replace(token="none")]

    monkeypatch.setattr(Traffic, "_read", read_without_a_token)
    figures = {(f.name, f.unit): f.value for f in live(replace(rig, rate=200, round_trip_ms=10))}
    assert (figures["sent", "calls"], figures["failed", "calls"]) == (117, 10)
    assert figures["failed: GetBalances with UNAUTHENTICATED", "calls"] == 10
    lone = figures["a lone Record", "ms"]
    assert lone >= 10
    assert figures["Record, p99", "lone calls"] == figures["Record, p99", "ms"] / lone
    assert figures["replica, largest process", "MB"] > 0


def test_too_few_open_files_are_found_before_anything_starts(rig, monkeypatch):
    monkeypatch.setattr("resource.getrlimit", lambda _: (1_024, 1_024))
    with pytest.raises(BenchFailed, match="need 8,200 open files, and the limit is 1,024"):
        next(live(replace(rig, worlds=8_000)))
