"""`fleetledger serve`."""

import os
import threading
from pathlib import Path
from typing import Any

import click

from fleetledger_server.addresses import Address
from fleetledger_server.cli.options import Where, setting, with_database
from fleetledger_server.runtime.replica import Replica
from fleetledger_server.runtime.settings import DEFAULT_CONSOLE, Settings
from fleetledger_server.telemetry import logs
from ledger_core.postgres.database import DEFAULT_POOL_SIZE

_FILE = {"type": click.Path(path_type=Path), "metavar": "FILE"}
_ADDRESS = {"metavar": "HOST:PORT", "callback": lambda _, __, text: Address.parse(text).resolved()}


@click.command(context_settings={"show_default": True})
@setting("--listen", default="127.0.0.1:50051", help="For gRPC.", **_ADDRESS)
@setting("--http-listen", default="127.0.0.1:8080", help="For the JSON API.", **_ADDRESS)
@setting("--ops-listen", default="127.0.0.1:9464", help="For metrics and probes.", **_ADDRESS)
@setting(
    "--console-listen",
    default=str(DEFAULT_CONSOLE),
    metavar="HOST:PORT|off",
    callback=lambda _, __, text: None if text == "off" else Address.parse(text).resolved(),
    help="For the web console. If the default port is taken, it gets a free one.",
)
@setting("--tls-cert", help="The certificate chain in PEM. It is reloaded on change.", **_FILE)
@setting("--tls-key", help="Its private key.", **_FILE)
@setting("--tls-client-ca", help="Require client certificates from this authority.", **_FILE)
@setting("--allow-plaintext", is_flag=True, help="Listen beyond loopback without TLS.")
@setting("--processes", type=click.IntRange(1, 64), default=1, help="Each uses about one core.")
@setting(
    "--pool-size",
    type=click.IntRange(1, 100),
    default=DEFAULT_POOL_SIZE,
    help="Database connections for reads, in each process.",
)
@setting(
    "--no-worker", is_flag=True, help="Leave settling, draining, expiry and renewals to others."
)
@setting("--no-pinning", is_flag=True, help="Let the system spread a process over cores.")
@setting(
    "--shutdown-delay-seconds",
    type=click.IntRange(0, 3600),
    default=0,
    help="How long to serve on after SIGTERM, with readiness off.",
)
@setting(
    "--shutdown-grace-seconds",
    type=click.IntRange(1, 3600),
    default=20,
    help="How long accepted calls then have to finish.",
)
@setting(
    "--max-connection-age-seconds",
    type=click.IntRange(1, 2_000_000),
    default=1800,
    help="When gRPC clients are asked to reconnect, and so find new replicas.",
)
@setting("--log-level", type=click.Choice(logs.LEVELS), default="info", help="The least to log.")
@setting("--log-format", type=click.Choice(logs.FORMATTERS), default="text", help="For stderr.")
@with_database
def serve(where: Where, **options: Any) -> None:
    """Serve the API over gRPC and JSON, and the console, until SIGTERM or Ctrl-C."""
    settings = Settings(**options, standby_url=where.standby_url)
    logs.configure(settings.log_level, settings.log_format)
    status = 1
    try:
        Replica(settings).run(where.database_url, where.data_dir, where.allow_fsync_off)
        status = 0
    finally:
        # Python waits for its pools' threads at exit, and one may be stuck on a frozen database.
        last_resort = threading.Timer(2, os._exit, [status])
        last_resort.daemon = True
        last_resort.start()
