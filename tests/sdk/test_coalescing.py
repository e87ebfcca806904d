import asyncio
import threading
from collections.abc import Callable

import pytest

import fleetledger
from fleetledger import Client, Future, Inbox
from tests.sdk.scripted import ScriptedServer, sale


def test_a_lone_call_leaves_at_once(server: ScriptedServer, client: Client) -> None:
    assert client.record(sale("a")).paid
    assert server.batches() == [("BatchRecord", ["a"])]


def test_queued_calls_leave_in_order_in_batches_of_at_most_a_thousand(
    server: ScriptedServer, connect: Callable[..., Client]
) -> None:
    client = connect(timeout_seconds=600)
    server.stall(client)
    ids = [str(n) for n in range(2_500)]
    futures = [client.record.future(sale(n)) for n in ids]
    server.resume()
    assert [future.result().transaction_id for future in futures] == ids
    assert [batch for _, batch in server.batches()] == [ids[:1000], ids[1000:2000], ids[2000:]]


def test_a_batch_stays_within_four_mebibytes(server: ScriptedServer, client: Client) -> None:
    server.stall(client)
    futures = [client.record.future(sale(n, sku="x" * 1_500_000)) for n in range(3)]
    with pytest.raises(fleetledger.InvalidRequest, match="limit"):
        client.record.future(sale("huge", sku="x" * 5_000_000))
    server.resume()
    assert all(future.result().paid for future in futures)
    assert [batch for _, batch in server.batches()] == [["0", "1"], ["2"]]


@pytest.mark.parametrize(
    ("bad", "error"), [("poor", fleetledger.InsufficientFunds), ("poison", fleetledger.ServerFault)]
)
def test_a_bad_item_fails_alone(
    server: ScriptedServer, client: Client, bad: str, error: type[Exception]
) -> None:
    server.stall(client)
    futures = {n: client.charge.future(sale(n)) for n in ("a", "b", bad, "c", "d")}
    server.resume()
    assert isinstance(futures.pop(bad).exception(), error)
    assert [future.result().transaction_id for future in futures.values()] == list("abcd")


def test_an_owners_calls_of_different_kinds_keep_their_order(server, client) -> None:
    server.stall(client)
    client.record.future(sale("a"))
    client.charge.future(sale("b"))
    last = client.record.future(sale("c"))
    server.resume()
    last.result()
    assert [ids for _, ids in server.batches()] == [["a"], ["b"], ["c"]]


def test_a_settle_follows_the_threads_earlier_sales(server: ScriptedServer, client: Client) -> None:
    server.stall(client)
    client.record.future(sale("a"))
    settled = client.settle.future()
    server.resume()
    settled.result()
    assert [name for name, _ in server.calls] == ["BatchRecord", "Settle"]


def test_a_full_queue_refuses_at_once_and_recovers(
    server: ScriptedServer, connect: Callable[..., Client]
) -> None:
    client = connect(max_pending_bytes=5_000)
    server.stall(client)
    futures = []
    with pytest.raises(fleetledger.QueueFull, match=r"take 4\d{3} bytes .* needs 5\d\d; .* 5000"):
        for n in range(100):
            futures.append(client.record.future(sale(n)))
    server.resume()
    assert futures and all(future.result().paid for future in futures)
    assert client.record(sale("later")).paid


def test_closing_delivers_what_was_submitted(client: Client) -> None:
    inbox: Inbox[int] = Inbox()
    for n in range(50):
        inbox.add(n, client.record.future(sale(n)))
    settled = client.settle.future()
    client.close()
    assert [(n, future.result().paid) for n, future in inbox.drain()] == [
        (n, True) for n in range(50)
    ]
    assert settled.done()
    assert not list(inbox.drain())
    with pytest.raises(RuntimeError, match="closed"):
        client.record(sale("late"))


def test_asyncio_awaits_futures_and_may_stop_waiting(
    server: ScriptedServer, client: Client
) -> None:
    async def play() -> list[str]:
        server.stall(client)
        abandoned = client.record.future(sale("a"))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(abandoned, 0.01)
        server.resume()
        with pytest.raises(fleetledger.InsufficientFunds):
            await client.record.future(sale("poor"))
        done = await asyncio.gather(abandoned, client.charge.future(sale("b")))
        return [confirmation.transaction_id for confirmation in done]

    assert asyncio.run(play()) == ["a", "b"]


def test_a_callback_that_blocks_fails_instead_of_hanging_the_client(
    server: ScriptedServer, client: Client, caplog: pytest.LogCaptureFixture
) -> None:
    server.stall(client)
    future: Future[fleetledger.Confirmation] = client.record.future(sale("a"))
    finished = threading.Event()
    future.add_done_callback(lambda _: client.record(sale("b")))
    future.add_done_callback(lambda _: finished.set())
    server.resume()
    assert finished.wait(10)
    assert "must not wait" in caplog.text
    assert client.record(sale("c")).paid
