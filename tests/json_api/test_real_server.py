import base64
import json
from contextlib import closing
from http.client import HTTPConnection

import pytest
from google.protobuf import json_format
from google.protobuf.message_factory import GetMessageClass

import fleetledger as fl
from fleetledger.connection import Connection
from tests.sdk.stories import STORIES
from tests.support.api import RPCS, order, sale
from tests.support.replica import Replica


def post(replica, token, name, request):
    """The status, the reason and the body."""
    path = f"/{RPCS[name].containing_service.full_name}/{name}"
    headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
    with closing(HTTPConnection(replica.http_address, timeout=60)) as connection:
        connection.request("POST", path, json.dumps(request), headers)
        reply = connection.getresponse()
        return reply.status, reply.getheader("fleetledger-reason"), json.load(reply)


def test_every_call_answers_as_it_does_over_grpc(replica, new_studio, monkeypatch):
    called = set()

    def send_as_json(connection, request_class, data, deadline, label, once=False):
        name = request_class.__name__.removesuffix("Request")
        token = dict(connection._metadata)["authorization"].removeprefix("Bearer ")
        request = json_format.MessageToDict(request_class.FromString(data))
        status, reason, body = post(replica, token, name, request)
        if reason:
            raise fl.Refusal.of(reason, body["message"])
        assert status == 200, body
        called.add(name)
        return json_format.ParseDict(body, GetMessageClass(RPCS[name].output_type)()), False

    monkeypatch.setattr(Connection, "send", send_as_json)
    for story in STORIES:
        with fl.Client(replica.address, new_studio().token) as client:
            story(client)
    # The SDK sends these three in batches. tests/clients sends them singly.
    assert set(RPCS) - called == {"Record", "Charge"}


@pytest.mark.parametrize(
    ("name", "body", "status", "reason"),
    [
        ("Record", {"sale": sale("hat", "ada", "0")}, 400, "INVALID_REQUEST"),
        ("Record", {"sale": sale("hat", "ada", "11")}, 400, "INSUFFICIENT_FUNDS"),
        ("Record", {"sale": sale("hat", "bo", "1")}, 403, "NO_ALLOWANCE"),
        ("Record", {"sale": sale("first", "ada", "2")}, 409, "KEY_CONFLICT"),
        ("GetOrder", {"order": order("hat", "ada")}, 404, "NOT_FOUND"),
        ("DrainAccruals", {}, 403, "FORBIDDEN"),
    ],
)
def test_a_refusal_has_its_status_and_reason(replica, studio, name, body, status, reason):
    studio.top_up("ada", 10)
    game = studio.game_server("match", {"ada": 100})
    game.Record(sale=sale("first", "ada", 1))
    assert post(replica, game.token, name, body)[:2] == (status, reason)
    assert post(replica, "forged", name, body)[:2] == (401, "BAD_TOKEN")


def test_a_misspelt_amount_refunds_nothing(replica, studio):
    studio.top_up("ada", 10)
    studio.Charge(sale=sale("hat", "ada", 10))
    request = {"refundId": "part", "order": order("hat", "ada"), "amountMicro": "1"}
    status, reason, body = post(replica, studio.token, "Refund", request)
    assert (status, reason) == (400, "INVALID_REQUEST") and "amountMicro " in body["message"]
    assert studio.balance("ada").available_micros == 0


def test_another_replica_replays_what_a_killed_one_confirmed(database_url, replica, studio):
    studio.top_up("ada", 10)
    request = {"scope": "match", "sale": sale("hat", "ada", "4")}
    with Replica(database_url, "--no-worker") as doomed:
        first = post(doomed, studio.token, "Record", request)[2]["confirmation"]
    again = post(replica, studio.token, "Record", request)[2]["confirmation"]
    assert again == first | {"replayed": True}
    assert again["availableMicros"] == "6"


def test_deep_nesting_does_not_end_the_process(replica, studio):
    """Newer Pythons let a parser recurse further than a call's small stack allows."""
    headers = {"authorization": f"Bearer {studio.token}", "content-type": "application/json"}
    deep = [b"[" * 9_000, b'{"a":' * 9_000, b'["",0,' + b"[" * 100_000]
    encoded = [base64.urlsafe_b64encode(each).decode() for each in deep]
    calls = [("ListTokens", body) for body in deep]
    calls += [("ListTokens", json.dumps({"pageToken": each})) for each in encoded]
    for start in (b"[", b'{"x":', b"[1,[],", b'[1,[],"",'):
        cursor = base64.urlsafe_b64encode(start + b"[" * 100_000).decode()
        calls.append(("ListEvents", json.dumps({"cursor": cursor})))
    for name, body in calls:
        with closing(HTTPConnection(replica.http_address, timeout=10)) as connection:
            connection.request("POST", f"/fleetledger.v1.ReportService/{name}", body, headers)
            assert connection.getresponse().headers["fleetledger-reason"] == "INVALID_REQUEST"
