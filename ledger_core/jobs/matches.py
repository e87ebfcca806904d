"""Starts a match: its token, its first players' allowances, and a code for its server."""

from collections.abc import Sequence
from typing import NamedTuple

from ledger_core.ledger import Context
from ledger_core.model.callers import Role
from ledger_core.model.checks import invalid
from ledger_core.rules.access import Grant, GrantAllowances
from ledger_core.tenancy import codes
from ledger_core.tenancy.tokens import TokenRequest


class Match(NamedTuple):
    token_id: int
    expire_time: int | None
    # Empty once a server has the token.
    code: str = ""
    code_expire_time: int | None = None


def start_match(
    context: Context,
    request_id: str,
    scope: str,
    grants: Sequence[Grant] = (),
    ttl: int | None = None,
    code_ttl: int | None = None,
    label: str = "",
    stored_bytes_per_hour: int | None = None,
) -> Match:
    """Each step is safe to repeat. The code comes last, so a failed call leaves no usable token."""
    caller, tokens = context.caller, context.ledger.tokens
    code_ttl = codes.checked_ttl(code_ttl)
    granting = GrantAllowances(grants) if grants else None
    if any(grant.scope != scope for grant in grants):
        raise invalid("allowances.scope", "must be the match's scope")
    for currency in {grant.currency for grant in grants}:
        context.check_currency(currency)
    made = tokens.create(
        caller.tenant_id,
        Role.GAME_SERVER,
        scope,
        ttl,
        label,
        stored_bytes_per_hour,
        by=caller,
        request=TokenRequest(request_id, None),
    )
    if granting:
        context.run(granting)
    issued = tokens.codes.issue(caller.tenant_id, made.token_id, code_ttl)
    return Match(made.token_id, made.expire_time, *issued or ())
