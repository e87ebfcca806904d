from collections.abc import Callable
from contextlib import ExitStack

import pytest
from grpc import StatusCode

import fleetledger
from fleetledger import Client, Role
from fleetledger.v1 import types_pb2
from tests.sdk.scripted import ScriptedServer, sale

Connect = Callable[..., Client]


def test_unknown_outcomes_are_sent_again_unchanged(server: ScriptedServer, client: Client) -> None:
    server.script += [
        StatusCode.UNAVAILABLE,
        StatusCode.RESOURCE_EXHAUSTED,
        StatusCode.DEADLINE_EXCEEDED,
    ]
    assert client.record(sale("a")).paid
    assert server.calls == [server.calls[0]] * 4


def test_the_deadline_ends_the_retries(server: ScriptedServer, connect: Connect) -> None:
    server.script += [StatusCode.UNAVAILABLE] * 100
    with pytest.raises(fleetledger.OutcomeUnknown, match="deadline"):
        connect(timeout_seconds=0.2).hold(sale("a"))
    assert len(server.calls) < 10


@pytest.mark.parametrize("name", [*types_pb2.Reason.keys()[1:]])
def test_each_reason_has_its_exception_and_is_not_retried(
    server: ScriptedServer, client: Client, name: str
) -> None:
    reason = name.removeprefix("REASON_")
    server.script.append((StatusCode.FAILED_PRECONDITION, reason))
    with pytest.raises(getattr(fleetledger, reason.title().replace("_", ""))) as caught:
        client.record(sale("a"))
    assert (caught.value.reason, caught.value.after_unknown) == (reason, False)
    assert len(server.calls) == 1


def test_a_newer_servers_reason_is_still_a_refusal(server: ScriptedServer, client: Client) -> None:
    server.script.append((StatusCode.FAILED_PRECONDITION, "NOVEL"))
    with pytest.raises(fleetledger.Refusal) as caught:
        client.settle()
    assert caught.value.reason == "NOVEL"


def test_a_refusal_tells_of_an_unanswered_attempt(server: ScriptedServer, client: Client) -> None:
    server.script += [StatusCode.UNAVAILABLE, (StatusCode.UNAUTHENTICATED, "BAD_TOKEN")]
    with pytest.raises(fleetledger.BadToken) as caught:
        client.record(sale("a"))
    assert caught.value.after_unknown


def test_a_token_is_asked_for_again_under_the_same_id(
    server: ScriptedServer, client: Client
) -> None:
    server.script += [StatusCode.UNAVAILABLE, None]
    for _ in range(2):
        client.create_token(Role.BACKEND)
    first, again, other = (request.request_id for _, request in server.calls)
    assert first == again != other


def test_calls_spread_over_addresses_and_outlive_one(
    server: ScriptedServer, connect: Connect, cleanup: ExitStack
) -> None:
    other = cleanup.enter_context(ScriptedServer())
    client = connect([server.address, other.address])
    for n in range(10):
        client.record(sale(n))
    assert (len(server.calls), len(other.calls)) == (5, 5)
    other.stop()
    assert all(client.record(sale(n)).paid for n in range(10))
    assert len(server.calls) == 15


def test_calls_spread_over_the_replicas_behind_one_target(
    server: ScriptedServer, connect: Connect, cleanup: ExitStack
) -> None:
    other = cleanup.enter_context(ScriptedServer())
    client = connect(f"ipv4:{server.address},{other.address}")
    for n in range(200):
        client.record(sale(n))
    assert server.calls and other.calls


def test_a_replica_that_hangs_is_passed_over(
    server: ScriptedServer, connect: Connect, cleanup: ExitStack
) -> None:
    other = cleanup.enter_context(ScriptedServer())
    client = connect([server.address, other.address], attempt_seconds=0.2)
    server.pause()
    assert all(client.record(sale(n)).paid for n in range(4))
    assert len(other.calls) >= 4


def test_a_new_token_takes_over(server: ScriptedServer, client: Client) -> None:
    client.set_token("newer\n")
    client.settle()
    assert server.authorization == "Bearer newer"


def test_a_url_or_a_missing_token_is_refused_before_any_attempt() -> None:
    with pytest.raises(ValueError, match="not a URL"):
        Client("http://127.0.0.1:1", "token")
    with pytest.raises(TypeError, match="a token is text"):
        Client("127.0.0.1:1", None)
