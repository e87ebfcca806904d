import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from fleetledger_server.transports import connect_app, uvicorn_internals
from fleetledger_server.transports.connect_app import ConnectApp
from fleetledger_server.transports.json_api import HttpServer
from tests.json_api.fake import PATH, FakeApi, Served
from tests.sdk.certificates import write_identity

HEAD = f"POST {PATH} HTTP/1.1\r\ncontent-type: application/json\r\n".encode()
HALF_A_BODY = HEAD + b"content-length: 10\r\n\r\n{"


def send(served: Served, data: bytes) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", served.server.port), timeout=10)
    with suppress(ConnectionError):
        connection.sendall(data)
    return connection


def answer(served: Served, data: bytes) -> bytes:
    """The start of the reply, or nothing if the server hung up."""
    with send(served, data) as connection, suppress(ConnectionError):
        return connection.recv(12)
    return b""


def test_a_taken_port_is_an_error(served: Served) -> None:
    port = served.server.port
    with pytest.raises(OSError, match="in use"):
        HttpServer(ConnectApp(FakeApi(), 1), "127.0.0.1", port, tls=None, reuse_port=False).start()


def test_processes_may_share_a_port() -> None:
    with ExitStack() as stack:
        ports = [0]
        for _ in range(2):
            server = HttpServer(
                ConnectApp(FakeApi(), 1), "127.0.0.1", ports[-1], tls=None, reuse_port=True
            )
            server.start()
            stack.callback(server.stop, 0)
            ports.append(server.port)
        assert ports[1] == ports[2]


def test_idle_and_slow_clients_hold_no_thread(served: Served) -> None:
    with ExitStack() as stack:
        for data in [b"", HEAD, HALF_A_BODY] * 30:
            stack.enter_context(send(served, data))
        assert served.post().status == 200


def test_slow_clients_are_not_waited_for_forever(
    served: Served, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(connect_app, "BODY_SECONDS", 0.05)
    assert answer(served, HALF_A_BODY) == b"HTTP/1.1 504"
    monkeypatch.setattr(uvicorn_internals, "IDLE_SECONDS", 0.05)
    assert answer(served, HEAD) == b""


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize("protocol", ["h2c", "websocket"])
def test_an_offer_to_change_protocol_is_declined_and_the_body_kept(
    served: Served, protocol: str, chunked: bool
) -> None:
    offer = {"connection": "Upgrade, HTTP2-Settings", "upgrade": protocol, "http2-settings": ""}
    body = b'{"amountMicros": "7"}'
    reply = served.post(iter([body[:5], body[5:]]) if chunked else body, offer)
    assert (reply.status, reply.body["refundedMicros"]) == (200, "7")


def test_offers_that_arrive_in_one_piece_are_each_served_once(served: Served) -> None:
    head = HEAD + b"authorization: Bearer good\r\nupgrade: h2c\r\ncontent-length: 18\r\n"
    first = head + b'connection: upgrade\r\n\r\n{"amountMicros":1}'
    last = head + b'connection: upgrade, close\r\n\r\n{"amountMicros":2}'
    with send(served, first + last) as connection, connection.makefile("rb") as replies:
        assert replies.read().count(b"HTTP/1.1 200") == 2
    assert [request.amount_micros for request in served.api.requests] == [1, 2]
    assert answer(served, b"CONNECT localhost:1 HTTP/1.1\r\n\r\n") == b"HTTP/1.1 400"


def test_endless_headers_end_the_connection(served: Served) -> None:
    assert answer(served, HEAD + b"padding: " + b"x" * 1_000_000) == b""


def test_unfinished_bodies_share_a_bound(served: Served, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(connect_app, "MAX_BUFFERED_BYTES", 2)
    assert answer(served, HALF_A_BODY + b"   ") == b"HTTP/1.1 429"
    assert served.post().status == 200


def test_a_full_pool_turns_calls_away_and_recovers() -> None:
    with ThreadPoolExecutor() as callers, Served(threads=1) as served:
        served.api.may_return.clear()
        first = callers.submit(served.post)
        assert served.api.entered.wait(10)
        busy = served.post()
        assert (busy.status, busy.body["code"]) == (429, "resource_exhausted")
        served.api.may_return.set()
        assert (first.result().status, served.post().status) == (200, 200)


@pytest.mark.parametrize(("grace_seconds", "status"), [(10, 200), (0, 503)])
def test_stopping_answers_accepted_calls(grace_seconds: float, status: int) -> None:
    with ThreadPoolExecutor() as callers, Served() as served, send(served, b"") as idle:
        served.api.may_return.clear()
        call = callers.submit(served.post)
        assert served.api.entered.wait(10)
        stopped = callers.submit(served.server.stop, grace_seconds)
        assert idle.recv(1) == b""  # The server has begun to stop.
        if grace_seconds:
            served.api.may_return.set()
        assert call.result().status == status
        stopped.result()


def test_new_connections_use_the_newest_tls_context(tmp_path: Path) -> None:
    old, new, game = (write_identity(tmp_path, name) for name in ("old", "new", "game"))

    def context(protocol: int, identity: Path | None, trusted: Path | None) -> ssl.SSLContext:
        result = ssl.SSLContext(protocol)
        if identity:
            result.load_cert_chain(identity)
        if trusted:
            result.load_verify_locations(trusted)
            result.verify_mode = ssl.CERT_REQUIRED
        return result

    current = context(ssl.PROTOCOL_TLS_SERVER, old, None)
    with Served(tls=lambda: current) as served:
        assert served.post(tls=context(ssl.PROTOCOL_TLS_CLIENT, None, old)).status == 200
        current = context(ssl.PROTOCOL_TLS_SERVER, new, game)
        assert served.post(tls=context(ssl.PROTOCOL_TLS_CLIENT, game, new)).status == 200
        with pytest.raises(OSError):
            served.post(tls=context(ssl.PROTOCOL_TLS_CLIENT, None, new))
        assert len(served.api.requests) == 2
