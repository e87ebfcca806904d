"""Finds the committed transaction of a posting."""

from ledger_core.commit import evidence
from ledger_core.cowrite.outcomes import KeyConflict, Receipt
from ledger_core.cowrite.postings import Posting
from ledger_core.errors import Refusal
from ledger_core.model.callers import Caller
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import Tx
from ledger_core.rules.purchases import Charges


def find_receipt(tx: Tx, caller: Caller, posting: Posting) -> Receipt | None:
    """By its key, since the id that a rolled-back co-write had goes to the next transaction."""
    rule = posting.rule(caller)
    key = rule.keys[0] if isinstance(rule, Charges) else rule.key
    claim = evidence.verified_claims(tx, [key]).get(key)
    if isinstance(claim, Refusal):
        raise claim
    # A sale that a game server recorded in a session has no transaction of its own.
    if claim is None or (transaction_id := claim.row.transaction_id) is None:
        return None
    if not posting.made(claim.row.line(), caller):
        raise KeyConflict("the journal has other money under this id")
    (stored,) = read_transactions(tx, [transaction_id])
    return Receipt(transaction_id, stored.hash)
