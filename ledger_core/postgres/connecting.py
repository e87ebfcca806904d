"""Opening a connection, with one clear line when that fails."""

from importlib.metadata import version
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict

from ledger_core.errors import SetupError

# The bare name is how the schema knows a replica of version 0.1.
APPLICATION_NAME = f"fleetledger {version('fleetledger')}"
OLDEST_POSTGRES = 15

# A server that has vanished is noticed in seconds. The URL may say otherwise.
_DEFAULTS = {
    "connect_timeout": 2,
    "keepalives_idle": 2,
    "keepalives_interval": 1,
    "keepalives_count": 3,
    "tcp_user_timeout": 5_000,
}


def connection_options(url: str) -> dict[str, Any]:
    try:
        given = conninfo_to_dict(url)
    except psycopg.ProgrammingError:
        # Not libpq's message, which quotes the URL with its password.
        form = "postgresql://USER:PASSWORD@HOST:PORT/DATABASE"
        raise SetupError(f"the database URL is malformed; it looks like {form}") from None
    defaults = {name: value for name, value in _DEFAULTS.items() if name not in given}
    # With several hosts in the URL, this finds the primary.
    if "," in str(given.get("host", "")) and "target_session_attrs" not in given:
        defaults["target_session_attrs"] = "read-write"  # type: ignore[assignment]
    fixed = {"autocommit": True, "client_encoding": "UTF8", "application_name": APPLICATION_NAME}
    return {**defaults, **fixed}


def connect(url: str) -> psycopg.Connection[Any]:
    try:
        connection = psycopg.connect(url, prepare_threshold=None, **connection_options(url))
    except psycopg.Error as error:
        cause = str(error).strip().splitlines()[0]
        raise SetupError(f"cannot connect to the database: {cause}") from None
    major = connection.info.server_version // 10_000
    encoding = connection.info.parameter_status("server_encoding")
    if major < OLDEST_POSTGRES or encoding != "UTF8":
        connection.close()
        raise SetupError(
            f"the database must be PostgreSQL {OLDEST_POSTGRES} or later in UTF8, "
            f"and this one is {major} in {encoding}"
        )
    return connection
