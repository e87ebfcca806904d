"""Who gets a place when there are more calls than places."""

import threading
import time

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fleetledger.v1 import ledger_pb2
from fleetledger_server.addresses import Address
from fleetledger_server.admission import limits
from fleetledger_server.admission.places import Places
from fleetledger_server.admission.threads import Threads, step_aside
from fleetledger_server.api.methods import Method
from fleetledger_server.transports.grpc_server import GrpcServer
from ledger_core.model.callers import NO_TENANT
from tests.server.probes import is_serving
from tests.support.postgres import HOST, free_port
from tests.support.replica import eventually

RECORD = "/fleetledger.v1.LedgerService/Record"


class SlowApi:
    """A token is "tenant/name". Calls of the tenant "flood" wait until they are let go.

    Those of "quick" take no thread, and wait for the test to answer them.
    """

    def __init__(self):
        self.methods = {RECORD: Method("Record", RECORD, ledger_pb2.RecordRequest, frozenset(), id)}
        self.go = threading.Event()
        self.started, self.refused, self.answers = [], [], []

    def known_tenant(self, authorization):
        return authorization.partition("/")[0]

    def turned_away(self, method):
        self.refused.append(method.name)

    def start(self, method, authorization, exchange, answer):
        if authorization.startswith("quick/"):
            self.answers.append(answer)
        return authorization.startswith("quick/")

    def call(self, method, authorization, exchange):
        self.started.append(authorization)
        if authorization.startswith("flood/"):
            self.go.wait(60)
        return b""


def start(api):
    address = f"{HOST}:{free_port()}"
    server = GrpcServer(
        api,
        Address.parse(address),
        credentials=None,
        reuse_port=False,
        max_connection_age_seconds=600,
    )
    server.start()
    return server, grpc.insecure_channel(address, [("grpc.enable_http_proxy", 0)])


@pytest.fixture
def served():
    api = SlowApi()
    server, channel = start(api)
    with channel:
        stub = channel.unary_unary(RECORD)
        yield api, channel, lambda token: stub.future(b"", 60, [("authorization", token)])
        api.go.set()
    server.stop(1)


def test_one_token_gets_256_calls_and_leaves_room_for_its_neighbours(served):
    api, _, send = served
    flood = [send("flood/a") for _ in range(300)]
    eventually(lambda: (len(api.started), len(api.refused)) == (256, 44))
    neighbour = send("flood/b")
    eventually(lambda: "flood/b" in api.started)
    api.go.set()
    codes = [call.code() for call in (*flood, neighbour)]
    assert codes.count(grpc.StatusCode.RESOURCE_EXHAUSTED) == 44
    assert codes.count(grpc.StatusCode.OK) == 257
    assert send("flood/a").code() is grpc.StatusCode.OK


def test_a_flooding_tenant_holds_up_neither_another_nor_the_health_check(served, monkeypatch):
    monkeypatch.setattr(limits, "FLEET_WAITING_CALLS", 100)
    api, channel, send = served
    flood = [send(f"flood/{n}") for n in range(500)]
    eventually(lambda: (len(api.started), len(api.refused)) == (320, 80))
    assert send("calm/a").code() is grpc.StatusCode.OK
    assert is_serving(channel)
    api.go.set()
    assert [call.code() for call in flood].count(grpc.StatusCode.OK) == 420


def test_calls_that_take_no_thread_still_take_places(served):
    api, _, send = served
    threads = set(threading.enumerate())
    calls = [send(f"quick/{n}") for n in range(400)]
    eventually(lambda: len(api.answers) == 320)
    assert send("calm/a").code() is grpc.StatusCode.OK
    assert len(api.answers) == 320
    assert len(set(threading.enumerate()) - threads) < 5
    for _ in calls:
        eventually(lambda: api.answers)
        api.answers.pop()(b"done")
    assert {call.result() for call in calls} == {b"done"}


def test_calls_that_end_without_a_request_give_their_places_back(served):
    _, channel, send = served
    stub, token = channel.stream_unary(RECORD), [("authorization", "calm/a")]
    for _ in range(300):
        assert stub.future(iter(()), 10, token).code() is grpc.StatusCode.UNIMPLEMENTED
    assert send("calm/a").code() is grpc.StatusCode.OK


def test_calls_that_are_cancelled_in_the_queue_give_their_places_back(served):
    api, _, send = served
    flood = [send(f"flood/{n}") for n in range(320)]
    eventually(lambda: len(api.started) == 320)
    waiting = [send("flood/late") for _ in range(256)]
    assert send("flood/late").code() is grpc.StatusCode.RESOURCE_EXHAUSTED
    assert all(call.cancel() for call in waiting)
    api.go.set()
    assert {call.code() for call in flood} == {grpc.StatusCode.OK}
    eventually(lambda: send("flood/late").code() is grpc.StatusCode.OK)


def test_a_health_check_is_answered_straight_after_a_call_was_turned_away(served):
    api, channel, send = served
    flood = [send("flood/a") for _ in range(257)]
    eventually(lambda: api.refused)
    assert is_serving(channel)
    api.go.set()
    assert [call.code() for call in flood].count(grpc.StatusCode.OK) == 256


def test_open_reflection_streams_leave_the_threads_to_tenants(served):
    api, channel, send = served

    def ask_and_stay():
        yield reflection_pb2.ServerReflectionRequest(list_services="")
        api.go.wait(60)

    stub = reflection_pb2_grpc.ServerReflectionStub(channel)
    streams = [stub.ServerReflectionInfo(ask_and_stay(), timeout=60) for _ in range(100)]
    flood = [send(f"flood/{n}") for n in range(320)]
    eventually(lambda: len(api.started) == 320)
    assert is_serving(channel)
    api.go.set()
    assert all(next(stream).list_services_response.service for stream in streams)
    assert {call.code() for call in flood} == {grpc.StatusCode.OK}


def test_a_whole_fleet_may_start_to_watch_health_at_once(served):
    stub = health_pb2_grpc.HealthStub(served[1])
    watches = [stub.Watch(health_pb2.HealthCheckRequest(), timeout=60) for _ in range(600)]
    assert {next(watch).status for watch in watches} == {health_pb2.HealthCheckResponse.SERVING}


def test_a_watch_that_starts_during_a_stop_is_ended_and_not_waited_for():
    server, channel = start(SlowApi())
    stopping = threading.Thread(target=server.stop, args=(60,))

    def ask_late():
        eventually(stopping.is_alive)
        time.sleep(0.3)
        yield b""

    with channel:
        assert is_serving(channel)
        watch = channel.stream_stream("/grpc.health.v1.Health/Watch")(ask_late(), timeout=30)
        # Calls on one connection arrive in order, so the watch has been accepted.
        assert is_serving(channel)
        stopping.start()
        assert len(list(watch)) == 1
    stopping.join()


def test_calls_wait_for_the_threads_that_exist_when_no_more_can_be_started(monkeypatch, caplog):
    pool, gate, done = Threads(Places()), threading.Event(), []

    def fail(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", fail)
    for n in range(3):
        pool.run("a", "token", lambda n=n: (gate.wait(60), done.append(n)))
    gate.set()
    eventually(lambda: done == [0, 1, 2])
    assert caplog.text.count("cannot start") == 1


def test_a_job_that_raises_gives_its_place_back(caplog):
    pool, done = Threads(Places(1)), threading.Event()
    for token, job in [("a", lambda: 1 / 0), ("b", done.set)]:
        pool.run("lane", token, job)
    assert done.wait(20)
    assert pool.places.has_room("lane", "a")
    assert "ZeroDivisionError" in caplog.text


def test_waiting_lanes_take_turns():
    pool, gate, order = Threads(Places(1)), threading.Event(), []
    for lane, name in [("a", "first"), ("a", "a1"), ("a", "a2"), ("a", "a3"), ("b", "b1")]:
        pool.run(lane, name, lambda name=name: (gate.wait(60), order.append(name)))
    gate.set()
    eventually(lambda: len(order) == 5)
    assert order == ["first", "a1", "b1", "a2", "a3"]


def test_a_whole_fleet_gets_in_at_once_but_with_only_one_call_each():
    pool, gate = Threads(Places(3)), threading.Event()
    for token in range(10_000):
        assert pool.places.has_room(None, token)
        pool.run(None, token, gate.wait)
    assert not pool.places.has_room(None, 9_999)
    assert pool.places.has_room("a tenant", "its token")
    gate.set()


def test_bad_tokens_get_few_threads():
    pool, gate, started = Threads(Places()), threading.Event(), []
    for token in range(100):
        pool.run(NO_TENANT, token, lambda: (started.append("bad"), gate.wait(60)))
    pool.run(None, "new", lambda: started.append("new"))
    eventually(lambda: len(started) > limits.NARROW_LANE_PLACES and "new" in started)
    assert started.count("bad") == limits.NARROW_LANE_PLACES
    gate.set()


def test_a_call_that_steps_aside_leaves_its_place_to_the_next():
    pool, queued, gate, order = Threads(Places(1)), threading.Event(), threading.Event(), []
    pool.run("lane", "a", lambda: (queued.wait(60), step_aside(), gate.wait(60), order.append("a")))
    pool.run("lane", "b", lambda: order.append("b"))
    queued.set()
    eventually(lambda: order == ["b"])
    assert pool.places.has_room("lane", "a")
    gate.set()
    eventually(lambda: order == ["b", "a"])


@pytest.mark.parametrize("path", ["/grpc.health.v1.Health/List", "/no.Such/Method", "/"])
def test_any_other_path_is_refused_and_the_port_answers_on(served, path):
    _, channel, send = served
    call = channel.unary_unary(path).future(b"", 10)
    assert call.code() is grpc.StatusCode.UNIMPLEMENTED
    assert send("calm/a").code() is grpc.StatusCode.OK


def test_a_stop_cuts_the_calls_without_a_thread_that_outlast_its_grace():
    api = SlowApi()
    server, channel = start(api)
    with channel:
        stub = channel.unary_unary(RECORD)
        calls = [stub.future(b"", 60, [("authorization", f"quick/{n}")]) for n in range(330)]
        eventually(lambda: len(api.answers) == 320)
        stopping = threading.Thread(target=server.stop, args=(0.5,), daemon=True)
        stopping.start()
        api.answers.pop(0)(b"in time")
        stopping.join(20)
        assert not stopping.is_alive()
        assert [call.code() for call in calls].count(grpc.StatusCode.OK) == 1
    # Their commits may still end, and that must do no harm.
    for answer in api.answers:
        answer(b"too late")
