"""An owner whose calls the server cannot answer holds up nobody else's."""

import random

import pytest
from grpc import StatusCode

import fleetledger as fl
from fleetledger import batches, dispatcher
from fleetledger.v1 import ledger_pb2
from tests.sdk.scripted import sale

WAIT = 5  # Shorter than an attempt.


@pytest.fixture(autouse=True)
def impatient(monkeypatch):
    monkeypatch.setattr(batches, "_STALL_SECONDS", 0.2)
    monkeypatch.setattr(dispatcher, "_BATCH_WAIT_SECONDS", 0.02)


def gift(transfer_id, giver, taker):
    return fl.Transfer(transfer_id, [fl.Leg(giver, "GEM", -1), fl.Leg(taker, "GEM", 1)])


def test_others_pass_however_many_of_its_calls_wait(server, client):
    stuck = [client.record.future(sale(n, "locked")) for n in range(1_500)]
    stuck += [client.hold.future(sale(n, "locked")) for n in range(40)]
    assert client.record.future(sale("a")).result(WAIT).paid
    assert client.hold.future(sale("b")).exception(WAIT) is None
    assert not any(future.done() for future in stuck)
    server.resume()
    assert [future.result().transaction_id for future in stuck[:1_500]] == [*map(str, range(1_500))]
    assert not any(future.exception() for future in stuck)


def test_its_neighbours_in_a_batch_are_sent_again_without_it(server, client):
    buyers = [f"buyer-{n}" for n in range(40)]
    with client._dispatcher._lock:
        client._dispatcher._next_batch_time = 1e9  # Gathers them into one batch.
    futures = [client.record.future(sale(buyer, buyer)) for buyer in buyers]
    stuck = client.record.future(sale("stuck", "locked"))
    poor = client.record.future(sale("poor"))
    with client._dispatcher._lock:
        client._dispatcher._next_batch_time = 0
        client._dispatcher._changed.notify()
    assert [future.result(WAIT).transaction_id for future in futures] == buyers
    assert len(server.batches()[0][1]) == 42
    assert poor.exception(WAIT).after_unknown
    assert not stuck.done()


def test_calls_that_depend_on_its_calls_wait(server, client):
    client.record.future(sale("a", "locked", shares={"smith": 10_000}))
    waiting = [
        client.record.future(gift("g", "locked", "bo")),
        client.charge.future(sale("b", "bo")),
        client.balances.future(["smith"], "GEM"),
        client.settle.future(),
    ]
    client.charge.future(sale("c", "cy")).result(WAIT)
    client.balances.future(["cy"], "GEM").result(WAIT)
    assert not any(future.done() for future in waiting)
    server.resume()
    assert not any(future.exception() for future in waiting)


def test_a_busy_server_does_not_get_a_batch_in_pieces(server, client):
    server.script += [StatusCode.RESOURCE_EXHAUSTED] * 4
    items = [item(n, [f"buyer-{n}"]) for n in range(5)]
    outcomes = batches.send(client._connection, items, after_unknown=False, may_stall=True)
    assert [outcome.paid for outcome in outcomes] == [True] * 5
    assert [len(ids) for _, ids in server.batches()] == [5] * 5


def item(number, owners, kind=ledger_pb2.BatchRecordRequest):
    data = kind(requests=[{"sale": {"order_id": str(number)}}]).SerializeToString()
    return batches.Item(kind, data, tuple(owners), (number,), fl.Future(), 1e9)


@pytest.mark.parametrize("seed", range(20))
def test_each_owners_order_survives_any_passing_and_splitting(seed):
    rng = random.Random(seed)
    kinds = [ledger_pb2.BatchRecordRequest, ledger_pb2.BatchChargeRequest]
    owners = "abcdefghijklmnopqrstuvwxyz"
    items = [
        item(n, rng.sample(owners, rng.choice([1, 1, 1, 2, 3])), rng.choice(kinds))
        for n in range(300)
    ]
    queue, arriving, in_flight, applied = batches.BatchQueue(1), items[::-1], [], []
    for _ in range(10_000):
        step = rng.random()
        if step < 0.6:
            queue.ready.extend([arriving.pop()] if arriving else [])
        elif step < 0.8:
            in_flight += filter(None, [queue.take()])
        elif in_flight:
            batch = in_flight.pop(rng.randrange(len(in_flight)))
            if step < 0.85:
                in_flight += batches.split(batch)
            else:
                applied += batch
                queue.answered(batch)
    for owner in owners:
        assert [i for i in applied if owner in i.owners] == [i for i in items if owner in i.owners]
