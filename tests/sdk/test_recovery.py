"""How soon a client gets past a frozen replica or a failure of DNS."""

import re

import pytest
from grpc import StatusCode

from fleetledger import endpoint
from tests.sdk.network import NameServer, Relay
from tests.sdk.scripted import sale
from tests.support.replica import eventually
from tests.support.tools import ROOT


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    for name in ("grpc_proxy", "https_proxy", "http_proxy"):
        monkeypatch.delenv(name, raising=False)


def test_a_frozen_replica_behind_a_shared_name_gets_one_sale(server, cleanup, connect):
    relay = cleanup.enter_context(Relay(server.port))
    client = connect(f"ipv4:{server.address},{relay.address}", attempt_seconds=0.5)
    for n in range(50):
        client.record(sale(n))
    relay.frozen = True
    assert all(client.record(sale(f"late-{n}")).paid for n in range(10))
    assert len(re.findall(rb"late-\d", relay.swallowed)) == 1


def test_other_buyers_leave_a_frozen_replica_before_any_attempt_ends(
    server, cleanup, connect, monkeypatch
):
    monkeypatch.setattr(endpoint, "_SLOW_SECONDS", 0.1)
    relay = cleanup.enter_context(Relay(server.port))
    client = connect(f"ipv4:{server.address},{relay.address}", attempt_seconds=2)
    for n in range(50):
        client.record(sale(n))
    relay.frozen = True
    eventually(lambda: b"stuck" in relay.swallowed or not client.record.future(sale("stuck")))
    client.record(sale("first", "bo"))
    client._connection._endpoints[0].wait_for_check()
    assert all(client.record(sale(f"late-{n}", "bo")).paid for n in range(10))
    assert b"late-" not in relay.swallowed


def test_a_frozen_address_gets_no_sale_until_it_replies(server, cleanup, connect, monkeypatch):
    monkeypatch.setattr(endpoint, "_SHUN_SECONDS", 0)
    monkeypatch.setattr(endpoint, "_CHECK_INTERVAL_SECONDS", 0)
    monkeypatch.setattr(endpoint, "PROBE_SECONDS", 0.2)
    relay = cleanup.enter_context(Relay(server.port))
    client = connect([relay.address, server.address], attempt_seconds=0.3)
    suspect = client._connection._endpoints[0]
    relay.frozen = True
    eventually(lambda: client.record(sale("a")) and suspect.is_down)
    shunned_until = suspect.shunned_until  # Each failed attempt moves it.
    assert all(client.record(sale(n)).paid for n in range(4))
    assert suspect.shunned_until == shunned_until
    relay.frozen = False
    eventually(lambda: client.record(sale("b")) and not suspect.is_down)


def test_an_idle_client_hangs_up_on_a_frozen_replica(server, cleanup, connect, monkeypatch):
    for name, value in endpoint._CHANNEL_OPTIONS.items():
        if name.endswith("_ms"):
            monkeypatch.setitem(endpoint._CHANNEL_OPTIONS, name, value // 20)
    relay = cleanup.enter_context(Relay(server.port))
    connect(relay.address).record(sale("a"))
    relay.frozen = True
    assert relay.hung_up.wait(15)  # Left to itself, gRPC gives a ping a minute.


def test_a_name_is_looked_up_again_without_grpcs_backoff(server, cleanup, connect, monkeypatch):
    monkeypatch.setattr(endpoint, "_CHECK_INTERVAL_SECONDS", 0)
    # gRPC by itself would take 25 seconds to get this far.
    names = cleanup.enter_context(NameServer(failures=6))
    assert connect(names.target(server.port), timeout_seconds=12).record(sale("a")).paid
    assert names.failures < 0


def test_a_working_connection_outlasts_a_dns_outage(server, cleanup, connect):
    names = cleanup.enter_context(NameServer(failures=0))
    client = connect(names.target(server.port), timeout_seconds=12)
    client.record(sale("a"))
    names.failures = 1_000
    server.script.append(StatusCode.DEADLINE_EXCEEDED)
    assert client.record(sale("b")).paid
    assert names.failures < 1_000


def test_a_replica_that_says_it_is_unavailable_keeps_its_connection(server, cleanup, connect):
    relay = cleanup.enter_context(Relay(server.port))
    client = connect(relay.address)
    server.script += [StatusCode.UNAVAILABLE] * 3
    assert client.record(sale("a")).paid
    assert not relay.hung_up.is_set()


def test_other_languages_are_given_the_same_settings():
    ours = {name: str(value) for name, value in endpoint._CHANNEL_OPTIONS.items()}
    page = (ROOT / "docs/other-languages.md").read_text()
    assert dict(re.findall(r"(?m)^\| `(grpc\..+?)` \| `(.+?)` \|", page)) == ours
    example = (ROOT / "examples/node/game_server.js").read_text()
    assert dict(re.findall(r"""(?m)^  "(grpc\..+?)": '?(.+?)'?,$""", example)) == {
        name: value for name, value in ours.items() if ".http2." not in name
    }
