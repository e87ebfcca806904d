"""What `serve` was asked to do. cli/serve.py has the defaults, and docs/settings.md explains."""

from dataclasses import dataclass, field
from pathlib import Path

from fleetledger_server.addresses import Address
from ledger_core.errors import SetupError

DEFAULT_CONSOLE = Address("127.0.0.1", 8484)


@dataclass(frozen=True)
class Settings:
    listen: Address
    http_listen: Address
    ops_listen: Address
    console_listen: Address | None
    tls_cert: Path | None
    tls_key: Path | None
    tls_client_ca: Path | None
    allow_plaintext: bool
    processes: int
    pool_size: int
    no_worker: bool
    no_pinning: bool
    shutdown_delay_seconds: float
    shutdown_grace_seconds: float
    max_connection_age_seconds: int
    log_level: str
    log_format: str
    # It may hold a password.
    standby_url: str | None = field(repr=False)

    def __post_init__(self) -> None:
        if bool(self.tls_cert) != bool(self.tls_key):
            raise SetupError("TLS needs both --tls-cert and --tls-key")
        if self.tls_client_ca and not self.tls_cert:
            raise SetupError("--tls-client-ca needs --tls-cert and --tls-key")
        # The ops port carries no tokens, and the kubelet and Prometheus have to reach it.
        for address in filter(None, (self.listen, self.http_listen, self.console_listen)):
            if not (address.is_loopback or self.tls_cert or self.allow_plaintext):
                raise SetupError(
                    f"listening on {address} without TLS would expose tokens; give --tls-cert and "
                    "--tls-key, or --allow-plaintext behind a service mesh"
                )

    def origin(self, address: Address) -> str:
        """How a program on this machine reaches one of the HTTP ports."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(address.host, address.host)
        return f"{'https' if self.tls_cert else 'http'}://{address._replace(host=host)}"
