"""The server's certificate for gRPC and the JSON API, which may be renewed while it runs."""

import logging
import ssl
import time
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import grpc
from cryptography import x509

from ledger_core.errors import SetupError

log = logging.getLogger(__name__)

_CHECK_SECONDS = 1.0


class _Files(NamedTuple):
    chain: bytes
    key: bytes
    client_ca: bytes | None


class _Loaded(NamedTuple):
    files: _Files
    for_json: ssl.SSLContext
    for_grpc: grpc.ServerCertificateConfiguration


class Certificates:
    """New connections get the newest files that were good. Open ones are left alone."""

    def __init__(self, chain: Path, key: Path, client_ca: Path | None) -> None:
        self._chain, self._key, self._client_ca = chain, key, client_ca
        self._loaded = self._load(self._read())
        self._next_check = 0.0
        self._complaint = ""

    def json_context(self) -> ssl.SSLContext:
        return self._loaded.for_json

    def grpc_credentials(self) -> grpc.ServerCredentials:
        given = self._loaded

        def fetch_if_new() -> grpc.ServerCertificateConfiguration | None:
            nonlocal given
            if given is self._loaded:
                return None
            given = self._loaded
            return given.for_grpc

        return grpc.dynamic_ssl_server_credentials(
            given.for_grpc,
            fetch_if_new,  # type: ignore[arg-type]
            require_client_authentication=self._client_ca is not None,
        )

    def reload_if_changed(self) -> None:
        if time.monotonic() < self._next_check:
            return
        self._next_check = time.monotonic() + _CHECK_SECONDS
        try:
            if (files := self._read()) != self._loaded.files:
                self._loaded = self._load(files)
                log.info("loaded the new certificate files")
            self._complaint = ""
        except SetupError as error:
            if str(error) != self._complaint:
                log.warning("keeping the old certificate: %s", error)
            self._complaint = str(error)

    def _read(self) -> _Files:
        try:
            client_ca = self._client_ca.read_bytes() if self._client_ca else None
            return _Files(self._chain.read_bytes(), self._key.read_bytes(), client_ca)
        except OSError as error:
            raise SetupError(f"cannot read {error.filename}: {error.strerror}") from None

    def _load(self, files: _Files) -> _Loaded:
        try:
            expiry = x509.load_pem_x509_certificates(files.chain)[0].not_valid_after_utc
        except ValueError:
            raise SetupError(f"{self._chain} is not a PEM certificate") from None
        if expiry < datetime.now(UTC):
            raise SetupError(f"the certificate in {self._chain} expired on {expiry:%Y-%m-%d}")
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        try:
            # With no password at all, OpenSSL would prompt for one.
            context.load_cert_chain(self._chain, self._key, password="")
        except OSError:
            raise SetupError(
                f"{self._key} is not the unencrypted PEM key of the certificate in {self._chain}"
            ) from None
        if self._client_ca:
            context.verify_mode = ssl.CERT_REQUIRED
            # As in gRPC, an intermediate authority may be the one that is trusted.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            try:
                context.load_verify_locations(self._client_ca)
            except OSError:
                raise SetupError(f"{self._client_ca} is not a PEM certificate") from None
        # OpenSSL read the files by name, so it vouches for these bytes only if they still stand.
        if self._read() != files:
            raise SetupError("the certificate files changed while they were read")
        for_grpc = grpc.ssl_server_certificate_configuration(
            [(files.key, files.chain)], files.client_ca
        )
        return _Loaded(files, context, for_grpc)
