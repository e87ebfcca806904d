import socket

import pytest

import fleetledger as fl
from fleetledger.v1 import ledger_pb2
from tests.faults.tools import holding_owner
from tests.sdk.stories import HAT, STORIES
from tests.support.replica import Replica


@pytest.fixture
def backend(replica, studio):
    with fl.Client(replica.address, studio.token) as client:
        yield client


@pytest.mark.parametrize("story", STORIES)
def test_the_server_answers_as_the_sdk_expects(story, backend):
    story(backend)


def test_items_of_a_pipeline_succeed_or_fail_one_by_one(backend):
    backend.top_up.future("receipt", "ada", "GEM", 2_000)
    sales = [fl.Sale(f"sale-{n}", "ada", "GEM", 1) for n in range(2_001)]
    sales[700:700] = [fl.Sale("", "ada", "GEM", 1), fl.Sale("odd", "ada", "GOLD", 1)]
    futures = [backend.record.future(sale, scope="match") for sale in sales]

    assert sum(session.movement_count for session in backend.settle(scope="match")) == 2_000
    failures = {n: type(error) for n, f in enumerate(futures) if (error := f.exception())}
    assert failures == {700: fl.InvalidRequest, 701: fl.UnknownCurrency, 2002: fl.InsufficientFunds}


@pytest.mark.parametrize("restart", [False, True], ids=["another takes over", "it comes back"])
def test_a_batch_whose_replica_dies_after_committing_is_charged_once(
    restart, database_url, replica, studio
):
    studio.top_up("ada", 1_000_000_000)
    with Replica(database_url, "--no-worker") as doomed:
        addresses = [doomed.address] if restart else [doomed.address, replica.address]
        with fl.Client(addresses, studio.token, timeout_seconds=120) as client:
            methods = client._connection._endpoints[0]._channel.methods
            send = methods[ledger_pb2.BatchRecordRequest]

            def die_before_replying(*args, **options):
                methods[ledger_pb2.BatchRecordRequest] = send
                send(*args, **options)
                doomed.kill()
                try:
                    return send(*args, **options)
                finally:
                    if restart:
                        doomed.start()

            methods[ledger_pb2.BatchRecordRequest] = die_before_replying
            sales = [fl.Sale(f"sale-{n}", "ada", "GEM", 1) for n in range(300)]
            # Two batches at least, so that each address has its turn.
            confirmations = [client.record(sales[0], scope="match")]
            futures = [client.record.future(sale, scope="match") for sale in sales[1:]]
            confirmations += [future.result() for future in futures]

    assert [confirmation.sequence for confirmation in confirmations] == list(range(1, 301))
    assert any(confirmation.replayed for confirmation in confirmations)
    assert studio.balance("ada").available_micros == 700_000_000


def test_a_loopback_address_bypasses_the_proxy(replica, studio, monkeypatch):
    studio.top_up("ada", 20_000_000)
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{silent_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "")
        with fl.Client(replica.address, studio.token) as client:
            assert client.charge(HAT).paid


def test_a_buyer_who_is_locked_in_the_database_stalls_no_other(backend, studio, database_url):
    buyers = ["ada", "bo", "cy"]
    for buyer in buyers:
        backend.top_up(f"receipt-{buyer}", buyer, "GEM", 10)
    with holding_owner(database_url, studio.tenant_id, "ada"):
        sales = [fl.Sale(f"sale-{n}", buyer, "GEM", 1) for n in range(3) for buyer in buyers]
        futures = [backend.charge.future(sale) for sale in sales]
        assert [future.result(20).available for future in futures[1::3]] == [9, 8, 7]
        assert backend.balance.future("cy", "GEM").result(20).available == 7
        assert not any(future.done() for future in futures[::3])
    assert [future.result().available for future in futures[::3]] == [9, 8, 7]
