"""`fleetledger token`. It needs the database and no token, so a lost one is no lock-out."""

from functools import partial

import click

from fleetledger_server.cli import arguments
from fleetledger_server.cli.listing import paged
from fleetledger_server.cli.options import Where, with_database, with_tenant
from fleetledger_server.cli.output import (
    Record,
    json_option,
    moment,
    print_json,
    print_table,
    say,
    units,
)
from ledger_core.jobs.matches import start_match
from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX, MAX_DURATION, SECOND
from ledger_core.model.callers import DEFAULT_STORED_BYTES_PER_HOUR, MAX_STORED_BYTES_PER_HOUR, Role
from ledger_core.reports.tokens import Token, tokens

_ROLE_NAMES = {role: role.name.lower().replace("_", "-") for role in Role}
_ROLES = {name: role for role, name in _ROLE_NAMES.items()}


@click.group()
def token() -> None:
    """Create, list and revoke a tenant's tokens."""


@token.command()
@click.option("--role", type=click.Choice(_ROLES), default="backend", show_default=True)
@click.option("--scope", default="", help="The one scope of a game server.")
@click.option(
    "--ttl-seconds",
    type=click.IntRange(1, MAX_DURATION // SECOND),
    help="Its life. Default: a day for a game server, and else no end.",
)
@click.option("--label", default="", help="Who has it. Support needs one.")
@click.option(
    "--daily-limit",
    "daily_limits",
    type=(arguments.amount, str),
    multiple=True,
    metavar="AMOUNT CURRENCY",
    help="What support may credit in a UTC day, in units. Give it once for each currency.",
)
@click.option(
    "--stored-bytes-per-hour",
    type=click.IntRange(1, MAX_STORED_BYTES_PER_HOUR),
    help=f"What a game server may add to the database. Default: {DEFAULT_STORED_BYTES_PER_HOUR}.",
)
@json_option
@with_tenant
def create(
    context: Context,
    role: str,
    scope: str,
    ttl_seconds: int | None,
    label: str,
    daily_limits: tuple[tuple[int, str], ...],
    stored_bytes_per_hour: int | None,
    as_json: bool,
) -> None:
    """Create a token and print it. Only its hash is kept, so it is shown this once."""
    ttl = ttl_seconds and ttl_seconds * SECOND
    limits = {code: micros for micros, code in daily_limits}
    if len(limits) < len(daily_limits):
        raise click.UsageError("--daily-limit names a currency twice")
    new = context.ledger.tokens.create(
        context.caller.tenant_id, _ROLES[role], scope, ttl, label, stored_bytes_per_hour, limits
    )
    if as_json:
        print_json(
            {"id": str(new.token_id), "token": new.token, "expires": moment(new.expire_time)}
        )
    else:
        say(new.token)


@token.command("code")
@click.argument("scope")
@click.option("--id", "request_id", required=True, help="A rerun with it is for the same token.")
@click.option("--label", default="", help="Who has it.")
@click.option(
    "--code-ttl-seconds", type=click.IntRange(1), help="The code's life. Default: 2 minutes."
)
@with_tenant
def issue_code(
    context: Context, scope: str, request_id: str, label: str, code_ttl_seconds: int | None
) -> None:
    """Create a game server's token, and print a code that one server can exchange for it."""
    code_ttl = code_ttl_seconds and code_ttl_seconds * SECOND
    match = start_match(context, request_id, scope, code_ttl=code_ttl, label=label)
    if not match.code:
        raise click.ClickException(f"a server already has token {match.token_id}")
    say(match.code)


@token.command()
@click.argument("code")
@click.option("--nonce", required=True, help="32 or more random characters, the same in a rerun.")
@with_database
def exchange(where: Where, code: str, nonce: str) -> None:
    """Exchange a code for its token, as a game server would, and print the token."""
    with where.ledger() as ledger:
        codes = ledger.tokens.codes
        say(codes.exchange(codes.parse(code), nonce).token)


@token.command("list")
@click.option("--scope", default="", help="Only this scope's game servers.")
@click.option("--all", "include_ended", is_flag=True, help="Expired and revoked ones too.")
@json_option
@with_tenant
def list_tokens(context: Context, scope: str, include_ended: bool, as_json: bool) -> None:
    """List tokens, without their secrets."""
    found = paged(partial(tokens, context, scope, include_ended))
    print_table(map(_token_record, found), as_json, empty="There are no tokens.")


@token.command()
@click.argument("token_id", metavar="ID")
@click.option("--with-created", is_flag=True, help="Also the tokens that it made, and theirs.")
@with_tenant
def revoke(context: Context, token_id: str, with_created: bool) -> None:
    """Revoke a token by its id. Every replica refuses it within two seconds."""
    # Not click's integer type, whose error would echo a token that was pasted by mistake.
    if not (token_id.isdecimal() and len(token_id) < 20 and int(token_id) <= INT64_MAX):
        raise click.ClickException("ID is a token's number; `fleetledger token list` shows them")
    count = context.ledger.tokens.revoke(context.caller.tenant_id, int(token_id), with_created)
    more = f" and what it made: {count:,} that were in force" if with_created else ""
    say(f"Revoked token {token_id}{more}.")


def _token_record(each: Token) -> Record:
    return {
        "id": str(each.id),
        "role": _ROLE_NAMES[each.role],
        "scope": each.scope,
        "label": each.label,
        "created": moment(each.create_time),
        "creator": each.creator,
        "creator_id": each.creator_id and str(each.creator_id),
        "daily_limits": {code: units(micros) for code, micros in each.daily_limits.items()},
        "last_used": moment(each.last_use_time),
        "expires": moment(each.expire_time),
        "revoked": moment(each.revoke_time),
    }
