"""TLS on both API ports, and on the console's."""

import http.client
import shutil
import ssl
from contextlib import closing
from datetime import UTC, datetime
from unittest import mock

import grpc
import pytest

from fleetledger_server.addresses import Address
from fleetledger_server.transports.tls import Certificates
from ledger_core.errors import SetupError
from tests.sdk.certificates import write_identity
from tests.server.probes import complaint, is_serving
from tests.support.replica import Replica, eventually


def grpc_answers(replica, trusted, identity=None):
    pem = identity and identity.read_bytes()
    credentials = grpc.ssl_channel_credentials(trusted.read_bytes(), pem, pem)
    options = [("grpc.use_local_subchannel_pool", 1), ("grpc.enable_http_proxy", 0)]
    with grpc.secure_channel(replica.address, credentials, options) as channel:
        try:
            is_serving(channel)
        except grpc.RpcError:
            return False
    return True


def http_answers(address, trusted, identity=None):
    context = ssl.create_default_context(cafile=trusted)
    context.set_alpn_protocols(["h2", "http/1.1"])
    if identity:
        context.load_cert_chain(identity)
    host, port = Address.parse(address)
    with closing(http.client.HTTPSConnection(host, port, context=context, timeout=20)) as client:
        try:
            client.connect()
            assert client.sock.selected_alpn_protocol() != "h2"
            client.request("GET", "/")
            client.getresponse()
        except OSError:
            return False
    return True


def answers(replica, *files):
    """{True} if every port does, and {False} if none does."""
    addresses = (replica.http_address, replica.console_address)
    return {grpc_answers(replica, *files), *(http_answers(each, *files) for each in addresses)}


def test_a_renewed_certificate_is_served_and_a_broken_one_is_not(database_url, tmp_path):
    old, new = write_identity(tmp_path, "old"), write_identity(tmp_path, "new")
    live = shutil.copy(old, tmp_path / "live.pem")
    with Replica(database_url, "--tls-cert", live, "--tls-key", live) as replica:
        assert (answers(replica, old), answers(replica, new)) == ({True}, {False})
        with pytest.raises(grpc.RpcError):
            is_serving(replica.channel)

        live.write_text("half written")
        eventually(lambda: "keeping the old certificate" in replica.output())
        assert answers(replica, old) == {True}

        shutil.copy(new, live)
        eventually(lambda: answers(replica, new) == {True})
        assert answers(replica, old) == {False}


def test_client_certificates_are_required_and_their_authority_can_change(database_url, tmp_path):
    server, ours, theirs = (write_identity(tmp_path, name) for name in ("server", "ours", "theirs"))
    authority = shutil.copy(ours, tmp_path / "authority.pem")
    flags = ["--tls-cert", server, "--tls-key", server, "--tls-client-ca", authority]
    with Replica(database_url, *flags, "--log-format=json") as replica:
        assert answers(replica, server, ours) == {True}
        assert answers(replica, server) == answers(replica, server, theirs) == {False}

        shutil.copy(theirs, authority)
        eventually(lambda: answers(replica, server, theirs) == {True})
        assert answers(replica, server, ours) == {False}
        # Failed handshakes must not put gRPC's own lines among the records.
        assert [line for line in replica.output().splitlines() if line[0] != "{"] == []


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (("absent", "a", None), "cannot read .*absent.pem"),
        (("junk", "a", None), "junk.pem is not a PEM certificate"),
        (("a", "junk", None), "junk.pem is not the unencrypted PEM key"),
        (("a", "b", None), "b.pem is not the unencrypted PEM key"),
        (("a", "a", "junk"), "junk.pem is not a PEM certificate"),
    ],
)
def test_a_bad_file_is_named(tmp_path, names, message):
    write_identity(tmp_path, "a")
    write_identity(tmp_path, "b")
    (tmp_path / "junk.pem").write_bytes(b"\xff junk")
    with pytest.raises(SetupError, match=message):
        Certificates(*(name and tmp_path / f"{name}.pem" for name in names))


def test_an_expired_certificate_is_refused(tmp_path):
    with mock.patch(f"{write_identity.__module__}.datetime") as clock:
        clock.now.return_value = datetime(2020, 1, 1, tzinfo=UTC)
        old = write_identity(tmp_path, "old")
    with pytest.raises(SetupError, match="expired on 2020-01-02"):
        Certificates(old, old, None)


def test_serve_says_so_in_one_line(database_url, tmp_path):
    assert "cannot read" in complaint(
        database_url, "serve", "--tls-cert", tmp_path, "--tls-key", tmp_path
    )
