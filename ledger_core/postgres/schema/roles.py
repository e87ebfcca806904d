"""The roles that serve from the schema."""

from typing import Any

import psycopg
from psycopg import errors, sql

from ledger_core.errors import SetupError
from ledger_core.postgres.queries import Tx, named_queries

# A login that row-level security does not bind works as this role instead.
CONFINED_ROLE = "fleetledger_app"

_SQL = named_queries(__package__, "roles")


def confined_role(connection: psycopg.Connection[Any]) -> str | None:
    """The role to do tenant work as, or None if the login is bound by row-level security itself."""
    tx = Tx(connection, None)
    login = tx.value(_SQL["login"], str)
    if not tx.holds(_SQL["ignores_row_security"], role=login):
        return None
    if not (_may_confine_itself(tx, login) and _may_use_schema(tx, CONFINED_ROLE)):
        raise SetupError(
            f"this login ignores row-level security and cannot work as {CONFINED_ROLE}; "
            f"run `fleetledger migrate --serving-role {login}`, or log in as an ordinary role"
        )
    return CONFINED_ROLE


def prepare(tx: Tx, serving_role: str | None) -> list[str]:
    """Gives the roles to grant the serving rights to, and makes the confined one if it is needed.

    Those that serve already are among them, or they would lack the rights to any new table.
    """
    # However it is quoted, PostgreSQL takes this name to mean every role.
    if serving_role == "public":
        raise SetupError("the serving role public would let everybody write; name one role")
    grantees = {*tx.documents(_SQL["serving_roles"], str), *filter(None, [serving_role])}
    login = tx.value(_SQL["login"], str)
    # This lets the migration's own login run the other commands too, if it has the rights.
    for role in {login, serving_role or login}:
        if not tx.holds(_SQL["ignores_row_security"], role=role):
            continue
        if _confine(tx, role):
            grantees.add(CONFINED_ROLE)
        elif role == (serving_role or login):
            raise SetupError(
                f"cannot migrate: {role!r} ignores row-level security, so it has to serve as "
                f"{CONFINED_ROLE}; have an administrator create that role and grant it to "
                f"{role!r}, or name an ordinary role with --serving-role"
            )
    return sorted(grantees)


def check_may_serve(tx: Tx, role: str | None) -> None:
    """A grant by a role that is not the owner does nothing, and PostgreSQL only warns."""
    if role and not _may_use_schema(tx, role):
        raise SetupError(
            f"cannot migrate: only the schema's owner can let {role!r} serve, "
            "with the release that made the schema"
        )


def _confine(tx: Tx, role: str) -> bool:
    """Lets the role switch to the confined one. Says whether we had the rights for that."""
    if _may_confine_itself(tx, role):
        return True
    confined = sql.Identifier(CONFINED_ROLE)
    statements = [sql.SQL("grant {} to {}").format(confined, sql.Identifier(role))]
    if not tx.holds(_SQL["exists"], role=CONFINED_ROLE):
        statements.insert(0, sql.SQL("create role {}").format(confined))
    for statement in statements:
        try:
            with tx.connection.transaction():
                tx.connection.execute(statement)
        except (errors.DuplicateObject, errors.UniqueViolation):
            # Roles belong to the whole cluster, so another database's migration can be first.
            continue
        except errors.InsufficientPrivilege:
            return False
    return True


def _may_confine_itself(tx: Tx, role: str) -> bool:
    # From PostgreSQL 16, a role's creator is a member of it and still may not switch to it.
    right = "set" if tx.connection.info.server_version >= 160_000 else "member"
    return tx.holds(_SQL["has_role"], member=role, role=CONFINED_ROLE, right=right)


def _may_use_schema(tx: Tx, role: str) -> bool:
    return tx.holds(_SQL["may_use_schema"], role=role)
