"""History outside PostgreSQL. This folder needs pyarrow, so import it only where it is used."""

from importlib.util import find_spec

from ledger_core.errors import SetupError

if find_spec("pyarrow") is None:
    raise SetupError("Parquet files need pyarrow: pip install 'fleetledger[parquet]'")
