"""A PostgreSQL of the service's own, for when no database URL is given."""

from fleetledger_server.embedded_postgres.binaries import find_binaries
from fleetledger_server.embedded_postgres.database import (
    PrivatePostgres,
    default_data_dir,
    running_url,
)

__all__ = ["PrivatePostgres", "default_data_dir", "find_binaries", "running_url"]
