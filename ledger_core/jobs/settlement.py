"""Settles sessions. The reading and hashing happen here, outside the committer and its locks."""

from ledger_core.commit import evidence
from ledger_core.errors import Refusal
from ledger_core.ledger import Context
from ledger_core.model.rows import Session, SessionState
from ledger_core.postgres.queries import named_queries
from ledger_core.rules import netting
from ledger_core.rules.netting import Settlement
from ledger_core.rules.spending import not_found

_SQL = named_queries(__package__, "settlement")

# With 256 accounts a chunk, this bounds how many owners one commit locks.
CHUNKS_PER_COMMIT = 20


def find_session(context: Context, session_id: int) -> Session:
    with context.read() as tx, evidence.unreadable_is_broken(f"session {session_id}"):
        found = tx.documents(_SQL["by_id"], Session, id=session_id)
    if not found or context.caller.scope not in ("", found[0].scope):
        raise not_found("the session")
    return found[0]


def unsettled_sessions(context: Context, scope: str) -> list[Session]:
    scope = context.caller.resolve_scope(scope, required=True)
    with context.read() as tx, evidence.unreadable_is_broken("a session of the scope"):
        return tx.documents(_SQL["unsettled_of_scope"], Session, scope=scope)


def net_transaction_ids(context: Context, session: Session) -> list[int]:
    if session.state is SessionState.OPEN:
        return []
    with context.read() as tx:
        return tx.documents(_SQL["nets"], int, id=session.id)


def settle_all(context: Context, sessions: list[Session]) -> list[Settlement]:
    """A broken journal is reported at the end, so that it strands no other session's money."""
    settled, refusals = [], []
    for session in sessions:
        try:
            settled.append(settle(context, session))
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise refusals[0]
    return settled


def settle(context: Context, session: Session) -> Settlement:
    """Takes the session from whatever state it is in to settled. Any step may be repeated."""
    if session.state is SessionState.SETTLED:
        return Settlement(session, net_transaction_ids(context, session))
    try:
        return _post_nets(context, session)
    except Refusal:
        # So that the scope's next movements go to a sound session.
        context.run(netting.Seal(session))
        raise


def _post_nets(context: Context, session: Session) -> Settlement:
    with context.read() as tx:
        nets = netting.net_journal(evidence.verified_journal(tx, session))
    chunks, transaction_ids = netting.chunk(nets), []
    for start in range(0, len(chunks) or 1, CHUNKS_PER_COMMIT):
        places = range(start, min(start + CHUNKS_PER_COMMIT, len(chunks)))
        sealed, posted = context.run(
            netting.PostNets(context.caller.tenant_id, session, chunks, places)
        )
        if sealed.movement_count != session.movement_count:
            # It was still open, and grew. Now that it is sealed it cannot do so again.
            return _post_nets(context, sealed)
        transaction_ids += posted
    return Settlement(sealed, transaction_ids)
