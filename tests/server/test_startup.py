"""What cannot be served is said in one line."""

import socket
from contextlib import ExitStack

import psycopg
import pytest

from fleetledger_server.addresses import Address
from fleetledger_server.cli.serve import serve
from fleetledger_server.runtime.settings import Settings
from ledger_core.errors import SetupError
from tests.server.probes import complaint
from tests.support.postgres import free_port
from tests.support.replica import COMMAND, Replica


def settings(*flags):
    """Parsed and checked, with nothing bound."""
    options = serve.make_context("serve", list(flags)).params
    return Settings(**{name: options[name] for name in Settings.__annotations__})


@pytest.mark.parametrize("flag", ["--listen", "--http-listen", "--console-listen"])
@pytest.mark.parametrize("address", ["0.0.0.0:1", "[::]:1", "192.0.2.1:1"])
def test_plaintext_beyond_loopback_must_be_asked_for(flag, address):
    with pytest.raises(SetupError, match="--allow-plaintext"):
        settings(flag, address)
    settings(flag, address, "--allow-plaintext")
    settings(flag, address, "--tls-cert=a", "--tls-key=b")


def test_loopback_and_the_ops_port_need_no_tls():
    given = settings("--listen=localhost:1", "--http-listen=[::1]:2", "--ops-listen=0.0.0.0:3")
    assert (str(given.listen), str(given.http_listen)) == ("127.0.0.1:1", "[::1]:2")


@pytest.mark.parametrize("flag", ["--tls-cert=a", "--tls-key=a", "--tls-client-ca=a"])
def test_half_of_the_tls_settings_is_refused(flag):
    with pytest.raises(SetupError, match="--tls-cert and --tls-key"):
        settings(flag)


@pytest.mark.parametrize("text", ["8080", ":8080", "host", "::1:80", "a:65536", "a:-1", "a:1\n"])
def test_a_malformed_address_is_refused(text):
    with pytest.raises(SetupError, match="is not HOST:PORT"):
        Address.parse(text)


def test_a_wrong_url_is_named_without_its_password():
    closed = complaint(f"postgresql://ada:hunter2@127.0.0.1:{free_port()}/x", "serve")
    malformed = complaint("mysql://ada:hunter2@127.0.0.1/x", "serve", "--processes=2")
    assert "cannot connect" in closed
    assert "malformed" in malformed
    assert "hunter2" not in closed + malformed


def test_an_old_schema_says_what_to_run(cluster):
    assert "fleetledger migrate" in complaint(cluster.create_database(), "serve")


def test_a_missing_postgres_is_named(tmp_path):
    env = {"FLEETLEDGER_PG_BINDIR": str(tmp_path)}
    assert str(tmp_path) in complaint(None, "serve", "--data-dir", tmp_path / "data", env=env)


@pytest.mark.parametrize("flag", ["--listen", "--http-listen", "--ops-listen"])
def test_a_port_in_use_is_named(database_url, flag):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        assert f"{address}: address already in use" in complaint(
            database_url, "serve", flag, address
        )


def test_an_unexpected_database_error_is_one_line(new_database):
    url = new_database()
    with psycopg.connect(url) as connection:
        connection.execute("alter table fleetledger.currencies rename to gone")
    assert '"currencies" does not exist' in complaint(url, "tenant", "list")


def test_more_clients_than_the_soft_open_files_limit_can_connect(database_url):
    limited = ["sh", "-c", 'ulimit -Sn 64 && exec "$@"', "sh", *COMMAND]
    with Replica(database_url, "--no-worker", command=limited) as replica, ExitStack() as stack:
        for _ in range(100):
            client = stack.enter_context(
                socket.create_connection(Address.parse(replica.http_address), timeout=20)
            )
            client.sendall(b"GET / HTTP/1.1\r\nHost: x\r\n\r\n")
            assert client.recv(8) == b"HTTP/1.1"
