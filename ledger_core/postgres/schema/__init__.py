"""The schema's version, which releases may serve it, and its forward-only migrations.

migrations/ changes tables, once each. definitions/ holds today's functions, triggers, policies and
views, and is applied whole after any migration, so a change there needs a new migration number.
"""

from collections.abc import Callable
from importlib.resources import files
from itertools import count, takewhile
from typing import Any, NamedTuple

import psycopg
from psycopg import errors, sql

from ledger_core.errors import SetupError
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.failures import TROUBLES
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.postgres.schema import locking, roles
from ledger_core.postgres.schema.roles import CONFINED_ROLE, confined_role

__all__ = ["CONFINED_ROLE", "VERSION", "Migrated", "check_version", "confined_role", "migrate"]

DEFAULT_WAIT_SECONDS = 300
DEFAULT_PAUSE_SECONDS = 2

_SQL = named_queries(__package__, "schema")


def _scripts(folder: str, prefix: str = "") -> str:
    paths = sorted(files(__package__).joinpath(folder).iterdir(), key=lambda path: path.name)
    return "\n".join(p.read_text(encoding="utf-8") for p in paths if p.name.startswith(prefix))


# A version's migration is all the files that start with its number.
MIGRATIONS = list(takewhile(bool, (_scripts("migrations", f"{n:04}_") for n in count(1))))
VERSION = len(MIGRATIONS)
# The versions that the release before them can still serve, reading and writing rightly. A version
# that is not listed shuts every older release out.
COMPATIBLE: frozenset[int] = frozenset()


class Migrated(NamedTuple):
    found_version: int
    version: int
    # Replicas of 0.1 are still connected, and are being kept unready. See `fence_probes`.
    has_fenced_replicas: bool = False


def migrate(
    url: str,
    serving_role: str | None = None,
    *,
    wait_seconds: float = DEFAULT_WAIT_SECONDS,
    pause_seconds: float = DEFAULT_PAUSE_SECONDS,
    on_wait: Callable[[str], object] = lambda _: None,
) -> Migrated:
    """Brings the schema up to date in one transaction.

    Args:
        wait_seconds: How long to keep trying while other sessions hold the tables.
        pause_seconds: The longest that other sessions are held up at a time.
        on_wait: Is told which sessions are in the way.
    """
    try:
        with connect(url) as connection:
            tx = Tx(connection, None)
            tx.script(_SQL["begin"].text)
            found = _served_version(tx)
            if found > VERSION:
                # Its definitions and grants are a later release's, and must stay.
                roles.check_may_serve(tx, serving_role)
                return Migrated(found, found)
            if found == 0:
                tx.run(_SQL["create"])
            grantees = roles.prepare(tx, serving_role)
            script = _script(connection, found, grantees)
            if 0 < found < VERSION:
                locking.commit_in_a_pause(tx, script, wait_seconds, pause_seconds, on_wait)
            else:
                connection.execute(f"{script};\ncommit".encode())
            roles.check_may_serve(tx, serving_role)
            return Migrated(found, VERSION, tx.holds(_SQL["are_probes_fenced"]))
    except errors.ReadOnlySqlTransaction:
        raise SetupError(f"cannot migrate: {TROUBLES['read_only']}") from None
    except psycopg.Error as error:
        raise SetupError(f"cannot migrate: {error.diag.message_primary or error}") from None


def check_version(tx: Tx) -> None:
    """Raises SetupError unless this release may serve the schema."""
    try:
        found = _served_version(tx)
    except errors.InsufficientPrivilege:
        command = f"fleetledger migrate --serving-role {tx.connection.info.user}"
        raise SetupError(
            f"this role may not use the schema; as its owner, run `{command}`"
        ) from None
    if found < VERSION:
        raise SetupError(
            f"the database's schema is at version {found} and this release needs {VERSION}; "
            "run `fleetledger migrate`"
        )


def _served_version(tx: Tx) -> int:
    """The schema's version, which is newer than ours only if it still admits this release."""
    found = int(tx.value(_SQL["version"], int)) if tx.holds(_SQL["exists"]) else 0
    if found > VERSION and tx.value(_SQL["oldest_served"], int) > VERSION:
        raise SetupError(
            f"the database's schema is at version {found}, which this release (version {VERSION}) "
            "cannot serve; upgrade fleetledger"
        )
    return found


def _script(connection: psycopg.Connection[Any], found: int, grantees: list[str]) -> str:
    """All that has to appear at one moment, so that no replica sees a table before its rights."""

    def filled(text: str, **values: object) -> str:
        return sql.SQL(text).format(**values).as_string(connection)

    steps = []
    for version in range(found + 1, VERSION + 1):
        steps += [MIGRATIONS[version - 1], filled(_SQL["record"].text, version=version)]
    if found < VERSION:
        oldest = max(set(range(1, VERSION + 1)) - COMPATIBLE)
        steps += [filled(_SQL["set_oldest_served"].text, version=oldest), _scripts("definitions")]
    steps += [_SQL["fence_probes" if found == 1 else "unfence_probes"].text]
    steps += [_SQL["close_definers"].text]
    grants = files(__package__).joinpath("grants.sql").read_text(encoding="utf-8")
    steps += [filled(grants, role=sql.Identifier(role)) for role in grantees]
    return "\n;\n".join(steps)
