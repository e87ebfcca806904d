"""The options that commands share: which database, and which tenant."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import wraps
from pathlib import Path
from typing import Any

import click

from fleetledger_server.embedded_postgres import PrivatePostgres, default_data_dir, running_url
from ledger_core.errors import SetupError
from ledger_core.ledger import Ledger
from ledger_core.postgres.schema import migrate

Command = Callable[..., None]


def setting(flag: str, **attributes: Any) -> Callable[[Command], Command]:
    """An option that can also be given in the environment: --data-dir as FLEETLEDGER_DATA_DIR."""
    variable = "FLEETLEDGER_" + flag.removeprefix("--").replace("-", "_").upper()
    return click.option(flag, envvar=variable, show_envvar=True, **attributes)


@dataclass(frozen=True)
class Where:
    """An outside database if there is a URL, and else the private one in the data folder."""

    database_url: str | None
    data_dir: Path
    allow_fsync_off: bool
    standby_url: str | None

    @contextmanager
    def url(self, *, may_create: bool = False) -> Iterator[str]:
        """Joins the private database if it is running, and else runs it for the while."""
        if url := self.database_url or running_url(self.data_dir):
            yield url
            return
        # With a forgotten URL or a misspelt folder, `verify` would pass on a new, empty database.
        if not (may_create or any(self.data_dir.expanduser().glob("*/PG_VERSION"))):
            raise SetupError(
                f"there is no ledger in {self.data_dir}; give --database-url or --data-dir, "
                "or make one with `fleetledger serve`"
            )
        with PrivatePostgres(self.data_dir) as private:
            migrate(private.url)
            yield private.url

    @contextmanager
    def ledger(self, *, may_create: bool = False) -> Iterator[Ledger]:
        with (
            self.url(may_create=may_create) as url,
            Ledger(
                url,
                allow_fsync_off=self.allow_fsync_off,
                is_staff=True,
                standby_url=self.standby_url,
            ) as ledger,
        ):
            yield ledger


def _database_url(text: str) -> str:
    """A URL from a file often ends in a newline. An empty one must not mean the private ledger."""
    if not text.strip():
        raise click.BadParameter("is empty")
    return text.strip()


def with_database(command: Command) -> Command:
    """Adds the database options, and passes them on as `where`."""

    @setting(
        "--database-url",
        metavar="URL",
        type=_database_url,
        help="PostgreSQL to use. Default: a private one.",
    )
    @setting(
        "--standby-url",
        metavar="URL",
        type=_database_url,
        help="A streaming standby for reports, exports and verify, used when it has caught up.",
    )
    @setting(
        "--data-dir",
        type=click.Path(file_okay=False, path_type=Path),
        default=default_data_dir,
        show_default=False,
        help="Where the private PostgreSQL keeps its data. Default: ~/.local/share/fleetledger.",
    )
    @setting("--allow-fsync-off", is_flag=True, help="Accept a database that a crash can corrupt.")
    @wraps(command)
    def run(
        database_url: str | None,
        standby_url: str | None,
        data_dir: Path,
        allow_fsync_off: bool,
        **rest: Any,
    ) -> None:
        command(where=Where(database_url, data_dir, allow_fsync_off, standby_url), **rest)

    return run


def with_tenant(command: Command) -> Command:
    """Adds the database options and --tenant, and passes on a backend's `context`."""

    @setting("--tenant", metavar="NAME", help="The tenant. Not needed if there is only one.")
    @with_database
    @wraps(command)
    def run(where: Where, tenant: str | None, **rest: Any) -> None:
        with where.ledger() as ledger:
            command(context=ledger.tenant(tenant or _only_tenant(ledger)), **rest)

    return run


def _only_tenant(ledger: Ledger) -> str:
    configs = ledger.tenants.all()
    if not configs:
        raise SetupError("there are no tenants; try `fleetledger tenant create NAME`")
    if len(configs) > 1:
        raise SetupError("say which tenant with --tenant; `fleetledger tenant list` shows them")
    return configs[0].name
