"""Revokes allowances, in one scope or in all of an owner's."""

from ledger_core.ledger import Context
from ledger_core.rules.access import RevokeAllowances


def revoke(context: Context, operation: RevokeAllowances) -> int:
    """Gives how many it revoked.

    A commit locks only the scopes in which it finds an allowance, so a grant in another scope may
    commit beside it. So a revocation in all scopes runs again, until it finds none.
    """
    total = count = context.run(operation)
    while count and not operation.scope:
        count = context.run(operation)
        total += count
    return total
