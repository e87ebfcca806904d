"""Request ids, the log of slow and failed calls, and traces sent to a receiver on loopback."""

import json
import logging
import re
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, HTTPServer

import grpc
import psycopg
import pytest
from opentelemetry import trace
from opentelemetry.proto.collector.trace.v1 import trace_service_pb2, trace_service_pb2_grpc

from fleetledger import Client, InsufficientFunds, NotFound, OutcomeUnknown, Sale
from fleetledger.v1 import ledger_pb2
from fleetledger_server.api import call_log
from fleetledger_server.api.edge import Edge
from fleetledger_server.api.methods import CallError, Exchange
from fleetledger_server.telemetry.metrics import Metrics
from fleetledger_server.telemetry.tracing import spans_from_environment
from ledger_core.errors import Overloaded, Reason, Refusal
from ledger_core.model.callers import Caller
from tests.support.api import sale
from tests.support.replica import Replica, eventually

SERVICE = "/fleetledger.v1.LedgerService/"
MINTED = "[0-9a-f]{16}"
PARENT = "00f067aa0ba902b7"


class Receiver(BaseHTTPRequestHandler):
    def do_POST(self):
        self.server.bodies.append(self.rfile.read(int(self.headers["content-length"])))
        self.send_response(200)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def receiver():
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.bodies = []
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="module")
def replica(database_url, receiver):
    env = {
        "OTEL_EXPORTER_OTLP_ENDPOINT": f"http://127.0.0.1:{receiver.server_port}",
        "OTEL_BSP_SCHEDULE_DELAY": "20",
        "no_proxy": "127.0.0.1",
    }
    with Replica(database_url, "--no-worker", "--log-format", "json", env=env) as running:
        yield running


def over_grpc(replica, token, method, fields, headers, timeout=30):
    """Whether the call went well, and its request id."""
    request = ledger_pb2.ChargeRequest(**fields).SerializeToString()
    metadata = [("authorization", f"Bearer {token}"), *headers.items()]
    call = replica.channel.unary_unary(SERVICE + method).future(request, timeout, metadata)
    return call.code() is grpc.StatusCode.OK, dict(call.trailing_metadata()).get("x-request-id")


def over_json(replica, token, method, fields, headers):
    headers = {"authorization": f"Bearer {token}", "content-type": "application/json"} | headers
    with closing(HTTPConnection(replica.http_address, timeout=30)) as connection:
        connection.request("POST", SERVICE + method, json.dumps(fields), headers)
        reply = connection.getresponse()
        return reply.status == 200, reply.headers["x-request-id"]


transports = pytest.mark.parametrize("call", [over_grpc, over_json])


def parent_of(trace_number, sampled=1):
    return {"traceparent": f"00-{trace_number:032x}-{PARENT}-0{sampled}"}


def spans_of(receiver, trace_number):
    """By name, once the call's own span has come, which is sent last."""

    def look():
        spans = {
            span.name.rpartition("/")[2]: span
            for body in list(receiver.bodies)
            for group in trace_service_pb2.ExportTraceServiceRequest.FromString(body).resource_spans
            for span in group.scope_spans[0].spans
            if int.from_bytes(span.trace_id) == trace_number
        }
        return spans if any(span.kind == span.SPAN_KIND_SERVER for span in spans.values()) else None

    return eventually(look)


def attributes(span):
    return {pair.key: pair.value.string_value or pair.value.int_value for pair in span.attributes}


@transports
def test_every_reply_has_the_callers_id_or_a_new_one(replica, studio, call):
    studio.top_up("ada", 5)
    minted = set()
    for token, method, micros, goes_well in [
        (studio.token, "Charge", 5, True),
        (studio.token, "Charge", 6, False),
        (studio.token, "NoSuchCall", 5, False),
        ("wrong", "Charge", 5, False),
    ]:
        ask = (replica, token, method, {"sale": sale("hat", "ada", micros)})
        assert call(*ask, {"x-request-id": "match-7/42"}) == (goes_well, "match-7/42")
        minted.add(call(*ask, {})[1])
    assert len(minted) == 4
    assert all(re.fullmatch(MINTED, each) for each in minted)


@transports
def test_an_id_that_is_not_one_plain_word_is_replaced(replica, studio, call):
    for offered in ["", "x" * 129, "two words", "=SUM(A1)", '"}{', "$(id)", f"a{studio.token}"]:
        _, request_id = call(replica, studio.token, "Charge", {}, {"x-request-id": offered})
        assert re.fullmatch(MINTED, request_id)


@transports
def test_a_trace_goes_on_through_queue_locks_and_commit(replica, receiver, studio, call):
    studio.top_up("secret-player", 5)
    number, fields = studio.tenant_id, {"sale": sale("secret-order", "secret-player", 5)}
    _, request_id = call(replica, studio.token, "Charge", fields, parent_of(number))

    spans = spans_of(receiver, number)
    names = {span.span_id: name for name, span in spans.items()} | {bytes.fromhex(PARENT): "caller"}
    spans.pop("retries", None)
    assert {name: names[span.parent_span_id] for name, span in spans.items()} == {
        "Charge": "caller",
        "queue": "Charge",
        "commit": "Charge",
        "locks": "commit",
        "write": "commit",
    }
    times = [spans["Charge"].start_time_unix_nano]
    for name in ("queue", "locks", "write"):
        times += [spans[name].start_time_unix_nano, spans[name].end_time_unix_nano]
    times.append(spans["Charge"].end_time_unix_nano)
    assert times == sorted(times)
    assert attributes(spans["Charge"])["fleetledger.request_id"] == request_id

    fields = {"sale": sale("secret-other", "secret-player", 5)}
    texts = {"x-request-id": "secret-player", "tracestate": "a=secret", "baggage": "a=secret"}
    call(replica, studio.token, "Charge", fields, parent_of(number + 100) | texts)
    refused = spans_of(receiver, number + 100)["Charge"]
    assert attributes(refused)["fleetledger.outcome"] == "INSUFFICIENT_FUNDS"
    assert not refused.status.code
    sent = b"".join(receiver.bodies)
    assert b"secret" not in sent
    assert studio.token.encode() not in sent


def test_calls_that_share_a_commit_each_have_its_span(replica, receiver, studio):
    studio.top_up("ada", 100)

    def charge(n):
        fields = {"sale": sale(f"o{n}", "ada", 1)}
        return over_grpc(replica, studio.token, "Charge", fields, parent_of(1_000 + n))

    with ThreadPoolExecutor(24) as threads:
        assert all(went_well for went_well, _ in threads.map(charge, range(48)))
    commits = [attributes(spans_of(receiver, 1_000 + n)["commit"]) for n in range(48)]
    ids = [commit["fleetledger.commit.id"] for commit in commits]
    assert len(set(ids)) < 48
    assert [c["fleetledger.commit.requests"] for c in commits] == [ids.count(each) for each in ids]


def test_no_spans_for_a_stranger_or_a_trace_that_is_not_sampled(replica, receiver, studio):
    over_grpc(replica, "wrong", "Charge", {}, parent_of(2_001))
    over_grpc(replica, studio.token, "Charge", {}, parent_of(2_002, sampled=0))
    assert over_grpc(replica, studio.token, "Charge", {}, {"traceparent": "nonsense"})[1]
    over_grpc(replica, studio.token, "Charge", {}, parent_of(2_003))
    spans_of(receiver, 2_003)
    assert not any(n.to_bytes(16) in body for n in (2_001, 2_002) for body in receiver.bodies)


def test_the_sdk_passes_its_span_on_and_its_errors_name_the_call(replica, receiver, studio):
    hat = Sale("hat", "ada", "GEM", 1)
    with Client(replica.address, studio.token) as client:
        for number, kind, name, call in [
            (3_001, InsufficientFunds, "BatchCharge", lambda: client.charge(hat)),
            (3_002, NotFound, "GetSession", lambda: client.session("1")),
        ]:
            span = trace.NonRecordingSpan(trace.SpanContext(number, 7, False, trace.TraceFlags(1)))
            with trace.use_span(span), pytest.raises(kind) as raised:
                call()
            traced = attributes(spans_of(receiver, number)[name])
            assert traced["fleetledger.request_id"] == raised.value.request_id


def test_a_wait_for_a_held_row_shows_in_the_trace(replica, receiver, studio, database_url):
    studio.top_up("held", 5)
    ask = (replica, studio.token, "Charge", {"sale": sale("hat", "held", 5)})
    with psycopg.connect(database_url) as holder:
        holder.execute("SELECT FROM fleetledger.owners WHERE owner_id = 'held' FOR UPDATE")
        assert not over_grpc(*ask, parent_of(4_001), timeout=0.7)[0]
        spans = spans_of(receiver, 4_001)
    call = spans["Charge"]
    assert attributes(call)["fleetledger.outcome"] == "DEADLINE_EXCEEDED"
    assert call.status.code == call.status.STATUS_CODE_ERROR
    assert attributes(spans["retries"])["fleetledger.retries"] >= 1
    assert max(span.end_time_unix_nano for span in spans.values()) == call.end_time_unix_nano


def test_an_unanswered_call_is_found_in_the_log_by_the_sdks_error(replica, studio, database_url):
    studio.top_up("ada", 1_000_000)
    with psycopg.connect(database_url) as holder:
        holder.execute("LOCK fleetledger.owners")
        client = Client(replica.address, studio.token, timeout_seconds=0.5)
        with client, pytest.raises(OutcomeUnknown) as raised:
            client.charge(Sale("hat", "ada", "GEM", 1))
        request_id = raised.value.request_id
        assert f"request id {request_id}" in str(raised.value)
        lines = eventually(lambda: [x for x in replica.output().splitlines() if request_id in x])
    record = json.loads(lines[0])
    assert record["request_id"] == request_id
    assert record["message"].startswith("BatchCharge failed: DEADLINE_EXCEEDED")


def test_slow_calls_and_faults_are_logged_and_refusals_are_not(ledger, studio, caplog, monkeypatch):
    edge = Edge(ledger, Metrics(), pool_size=1)

    def call(request_id, decode):
        exchange = Exchange(decode, str, 0, 30, lambda: True, request_id)
        return edge.call(edge.methods[SERVICE + "GetBalances"], f"Bearer {studio.token}", exchange)

    def good():
        return ledger_pb2.GetBalancesRequest(owner_ids=["ada"], currency="GEM")

    caplog.set_level(logging.INFO)
    monkeypatch.setattr(call_log, "SLOW_SECONDS", 60)
    call("quick", good)
    with pytest.raises(CallError):
        call("refused", ledger_pb2.GetBalancesRequest)
    with pytest.raises(CallError, match="under request id faulty"):
        call("faulty", lambda: 1 / 0)
    for module in ("call_log", "edge"):
        monkeypatch.setattr(f"fleetledger_server.api.{module}.SLOW_SECONDS", 0)
    call("slow", good)
    assert [(r.request_id, r.levelname, bool(r.exc_info)) for r in caplog.records] == [
        ("faulty", "ERROR", True),
        ("slow", "WARNING", False),
    ]


def test_a_flood_takes_few_lines_and_hides_no_other_token_or_outcome(caplog):
    log = call_log.CallLog()

    def turn_away(token_id):
        caller = Caller(1, token_id=token_id)
        log.note("Record", "id", caller, "RESOURCE_EXHAUSTED", 0, Overloaded("busy"))

    for _ in range(1_000):
        turn_away(1)
    assert len(caplog.records) == 5
    for token_id in range(2, 1_000):
        turn_away(token_id)
    assert len(caplog.records) == 20
    assert "token id 2, 995 more like it were not logged" in caplog.messages[5]
    log.note("Refund", "id", None, "CHAIN_BROKEN", 0, Refusal(Reason.CHAIN_BROKEN, "line 4"))
    log.note("ListEvents", "id", None, "OK", 30)
    assert [message[-6:] for message in caplog.messages[20:]] == ["line 4"]
    log._window_end = 0
    turn_away(1)
    assert "983 more" in caplog.messages[-1]


def test_spans_can_go_by_grpc_and_are_sent_at_a_stop(ledger, studio, monkeypatch):
    class Collector(trace_service_pb2_grpc.TraceServiceServicer):
        def Export(self, request, _):
            received.extend(request.resource_spans)
            return trace_service_pb2.ExportTraceServiceResponse()

    received, server = [], grpc.server(ThreadPoolExecutor(1))
    trace_service_pb2_grpc.add_TraceServiceServicer_to_server(Collector(), server)
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", f"http://127.0.0.1:{port}")
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc")
    monkeypatch.setenv("OTEL_SERVICE_NAME", "money")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    spans = spans_from_environment()
    edge = Edge(ledger, Metrics(), 1, spans)
    exchange = Exchange(lambda: 1 / 0, str, 0, 30, lambda: True)
    with pytest.raises(CallError):
        edge.call(edge.methods[SERVICE + "Charge"], f"Bearer {studio.token}", exchange)
    spans.close()
    server.stop(0).wait()
    (group,) = received
    assert attributes(group.resource)["service.name"] == "money"
    (span,) = group.scope_spans[0].spans
    assert (span.status.code, span.status.message) == (span.status.STATUS_CODE_ERROR, "")


@pytest.mark.parametrize(
    ("name", "value", "warning"),
    [
        ("OTEL_SDK_DISABLED", "True", ""),
        ("OTEL_TRACES_EXPORTER", "none", ""),
        ("OTEL_TRACES_EXPORTER", "zipkin", "the only exporter is otlp"),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "http/json", "the only exporter is otlp"),
        ("OTEL_SERVICE_NAME", "money", "with its extra"),
    ],
)
def test_settings_that_leave_tracing_off(monkeypatch, caplog, name, value, warning):
    monkeypatch.setitem(sys.modules, "fleetledger_server.telemetry.spans", None)
    monkeypatch.setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://127.0.0.1:1")
    monkeypatch.setenv(name, value)
    assert spans_from_environment() is None
    assert warning in caplog.text
    assert bool(caplog.text) == bool(warning)


def test_with_no_settings_nothing_of_opentelemetry_is_imported():
    code = """if True:
        import sys
        from fleetledger_server.runtime import service
        assert service.spans_from_environment() is None
        assert "opentelemetry" not in sys.modules"""
    subprocess.run([sys.executable, "-c", code], env={}, check=True)
