"""Calls the process's own gRPC server, to see that it still answers.

The public port will not do: it may ask for a client certificate, or lead to another process. So the
server also listens on a loopback port that accepts only a key which this process makes and keeps.
"""

import threading
import time
from datetime import UTC, datetime

import grpc
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

_NAME = "probe.fleetledger.invalid"
# The polling thread refuses an unknown path by itself, so no flood of calls can fail the probe.
_PATH = "/fleetledger.Probe/Answer"
_PAUSE_SECONDS = 1.0
_TIMEOUT_SECONDS = 10.0


class GrpcProbe:
    def __init__(self, server: grpc.Server) -> None:
        """Call it before the server starts."""
        key, certificate = _new_identity()
        port = server.add_secure_port(
            "127.0.0.1:0", grpc.ssl_server_credentials([(key, certificate)], certificate, True)
        )
        self._channel = grpc.secure_channel(
            f"ipv4:127.0.0.1:{port}",
            grpc.ssl_channel_credentials(certificate, key, certificate),
            [
                ("grpc.ssl_target_name_override", _NAME),
                ("grpc.enable_http_proxy", 0),
                ("grpc.max_reconnect_backoff_ms", 1_000),
            ],
        )
        self._stopped = threading.Event()
        self.answered_at = time.monotonic()

    def start(self) -> None:
        threading.Thread(target=self._ask, name="grpc-probe", daemon=True).start()

    def stop(self) -> None:
        self._stopped.set()

    def _ask(self) -> None:
        with self._channel:
            call: grpc.UnaryUnaryMultiCallable[bytes, bytes] = self._channel.unary_unary(_PATH)
            while not self._stopped.wait(_PAUSE_SECONDS):
                try:
                    call(b"", _TIMEOUT_SECONDS)
                except grpc.RpcError as error:
                    if error.code() is grpc.StatusCode.UNIMPLEMENTED:
                        self.answered_at = time.monotonic()


def _new_identity() -> tuple[bytes, bytes]:
    """A key and its self-signed certificate, in PEM, valid whatever the clock says."""
    key = ec.generate_private_key(ec.SECP256R1())
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, _NAME)])
    certificate = (
        x509.CertificateBuilder()
        .subject_name(name)
        .issuer_name(name)
        .public_key(key.public_key())
        .serial_number(1)
        .not_valid_before(datetime(1970, 1, 1, tzinfo=UTC))
        .not_valid_after(datetime(9999, 1, 1, tzinfo=UTC))
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(_NAME)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(
        pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    return private, certificate.public_bytes(pem)
