"""The schema's version, its forward-only migrations, and the role that serves from it.

migrations/ changes tables, once each. definitions/ holds today's functions, triggers, policies and
views, and is applied whole after any migration, so a change there needs a new migration number.
"""

from importlib.resources import files
from itertools import count, takewhile
from typing import Any

import psycopg
from psycopg import errors, sql

from ledger_core.errors import SetupError
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.queries import Tx, named_queries

# A login that row-level security does not bind works as this role instead.
CONFINED_ROLE = "fleetledger_app"

_SQL = named_queries(__package__, "schema")


def _scripts(folder: str, prefix: str = "") -> str:
    paths = sorted(files(__package__).joinpath(folder).iterdir(), key=lambda path: path.name)
    return "\n".join(p.read_text(encoding="utf-8") for p in paths if p.name.startswith(prefix))


# A version's migration is all the files that start with its number.
MIGRATIONS = list(takewhile(bool, (_scripts("migrations", f"{n:04}_") for n in count(1))))
VERSION = len(MIGRATIONS)


def migrate(url: str, serving_role: str | None = None) -> range:
    """Brings the schema up to date in one transaction, and returns the versions that it applied."""
    try:
        with connect(url) as connection, connection.transaction():
            connection.execute("set transaction isolation level read committed")
            tx = Tx(connection, None)
            tx.run(_SQL["lock"])
            found = _version(connection)
            _refuse_newer(found)
            if found == 0:
                tx.run(_SQL["create"])
            connection.execute("set local search_path = fleetledger, pg_temp")
            for version in range(found + 1, VERSION + 1):
                connection.execute(MIGRATIONS[version - 1].encode())
                tx.run(_SQL["record"], version=version)
            if found < VERSION:
                connection.execute(_scripts("definitions").encode())
            tx.run(_SQL["close_definers"])
            if tx.holds(_SQL["ignores_row_security"]):
                _create_confined_role(connection)
                _grant(connection, CONFINED_ROLE)
            if serving_role:
                _grant(connection, serving_role)
    except psycopg.Error as error:
        raise SetupError(f"cannot migrate: {error.diag.message_primary or error}") from None
    return range(found + 1, VERSION + 1)


def check_version(connection: psycopg.Connection[Any]) -> None:
    try:
        found = _version(connection)
    except errors.InsufficientPrivilege:
        command = f"fleetledger migrate --serving-role {connection.info.user}"
        raise SetupError(
            f"this role may not use the schema; as its owner, run `{command}`"
        ) from None
    _refuse_newer(found)
    if found < VERSION:
        raise SetupError(
            f"the database's schema is at version {found} and this release needs {VERSION}; "
            "run `fleetledger migrate`"
        )


def confined_role(connection: psycopg.Connection[Any]) -> str | None:
    """The role to do tenant work as, or None if the login is bound by row-level security itself."""
    tx = Tx(connection, None)
    if not tx.holds(_SQL["ignores_row_security"]):
        return None
    if not tx.holds(_SQL["can_serve_as"], role=CONFINED_ROLE):
        raise SetupError(
            f"this login ignores row-level security and cannot work as {CONFINED_ROLE}; "
            "run `fleetledger migrate` with it, or log in as an ordinary role"
        )
    return CONFINED_ROLE


def _version(connection: psycopg.Connection[Any]) -> int:
    tx = Tx(connection, None)
    return int(tx.value(_SQL["version"], int)) if tx.holds(_SQL["exists"]) else 0


def _refuse_newer(found: int) -> None:
    if found > VERSION:
        raise SetupError(
            f"the database's schema is at version {found}, newer than this release's {VERSION}; "
            "upgrade fleetledger"
        )


def _create_confined_role(connection: psycopg.Connection[Any]) -> None:
    if Tx(connection, None).holds(_SQL["role_exists"], role=CONFINED_ROLE):
        return
    # Roles belong to the whole cluster, so another database's migration may get there first.
    try:
        with connection.transaction():
            connection.execute(sql.SQL("create role {}").format(sql.Identifier(CONFINED_ROLE)))
    except (errors.DuplicateObject, errors.UniqueViolation):
        pass


def _grant(connection: psycopg.Connection[Any], role: str) -> None:
    # However it is quoted, PostgreSQL takes this name to mean every role.
    if role == "public":
        raise SetupError("the serving role public would let everybody write; name one role")
    connection.execute(sql.SQL(_scripts("grants")).format(role=sql.Identifier(role)))
    # A grant by a role that is not the owner does nothing, and PostgreSQL only warns.
    if not Tx(connection, None).holds(_SQL["may_use_schema"], role=role):
        raise SetupError(f"cannot migrate: only the schema's owner can let {role!r} serve")
