"""Settles sessions, many in one read and one commit. Any step may be repeated, by anybody.

The reading and hashing happen here, outside the committer and its locks.
"""

from collections import deque

from ledger_core.commit import evidence
from ledger_core.errors import Refusal
from ledger_core.jobs.actors import Actor, AsCaller
from ledger_core.jobs.base import Progress, QueueSweep
from ledger_core.jobs.batches import cut
from ledger_core.jobs.claims import Item
from ledger_core.ledger import Context
from ledger_core.limits import MAX_SESSION_BYTES
from ledger_core.model import chains, cuts, ids
from ledger_core.model.checks import not_found
from ledger_core.model.rows import Session, SessionState
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules import netting
from ledger_core.rules.netting import Settlement

_SQL = named_queries(__package__, "settlement")

# With 256 accounts a chunk, this bounds how many owners one session locks in one commit.
CHUNKS_PER_COMMIT = 20
# One read is of this many small sessions, or of about as many bytes as one full session has.
SLICE_WEIGHT = 256
_BYTES_PER_WEIGHT = MAX_SESSION_BYTES // SLICE_WEIGHT

# Both are by session id.
_Steps = dict[int, deque[netting.PostNets]]
_Outcomes = dict[int, Settlement | Exception]


def find_session(context: Context, session_id: int) -> Session:
    with context.read() as tx, evidence.unreadable_is_broken(f"session {session_id}"):
        found = _read_sessions(tx, [session_id]).get(session_id)
        if found and context.caller.scope not in ("", found.scope):
            raise not_found("the session")
        is_over = not found or found.state is SessionState.SETTLED
        if is_over and tx.holds(_SQL["is_archived"], id=session_id):
            raise cuts.archived("the session")
    if not found:
        raise not_found("the session")
    return found


def unsettled_sessions(context: Context, scope: str) -> list[Session]:
    scope = context.caller.resolve_scope(scope, required=True)
    with context.read(Mode.LOOKUP) as tx, evidence.unreadable_is_broken("a session of the scope"):
        return tx.documents(_SQL["unsettled_of_scope"], Session, scope=scope)


def unsettled_among(context: Context, session_ids: list[int]) -> list[Session]:
    found = AsCaller(context).read_readable(_read_sessions, session_ids).values()
    return [each for each in found if each.state is not SessionState.SETTLED]


def net_transaction_ids(context: Context, session: Session) -> list[int]:
    if session.state is SessionState.OPEN:
        return []
    with context.read(Mode.LOOKUP) as tx:
        return tx.documents(_SQL["nets"], int, id=session.id)


def settle_all(context: Context, sessions: list[Session]) -> list[Settlement]:
    """An error is raised at the end, so that a broken journal strands no other session's money."""
    outcomes: _Outcomes = {}
    for run in cut(sessions, lambda each: 1 + each.byte_count // _BYTES_PER_WEIGHT, SLICE_WEIGHT):
        outcomes |= _settle(AsCaller(context), [session.id for session in run])
    settled = []
    for session in sessions:
        if isinstance(outcome := outcomes[session.id], Exception):
            raise outcome
        settled.append(outcome)
    return settled


def settle(context: Context, session: Session) -> Settlement:
    return settle_all(context, [session])[0]


class SettleSweep(QueueSweep):
    task = "settle"
    due = _SQL["due"]
    slice_weight = SLICE_WEIGHT

    def due_params(self) -> dict[str, object]:
        return {"bytes_per_weight": _BYTES_PER_WEIGHT}

    def _work(self, items: list[Item]) -> Progress:
        outcomes = _settle(self._actor, [item.id for item in items])
        return self._retry_later(
            {item: error for item in items if isinstance(error := outcomes[item.id], Exception)}
        )


def _settle(actor: Actor, session_ids: list[int]) -> _Outcomes:
    """Takes each session from whatever state it is in to settled, or gives the reason why not."""
    steps, outcomes = _plan(actor, session_ids)
    grown = _post(actor, steps, outcomes)
    _seal(actor, [each for each, outcome in outcomes.items() if isinstance(outcome, Refusal)])
    if grown:
        # These are sealed now, so they cannot grow again.
        outcomes |= _settle(actor, grown)
    return outcomes


def _plan(actor: Actor, session_ids: list[int]) -> tuple[_Steps, _Outcomes]:
    """Gives the commits that each session needs, and the outcomes of those that need none."""
    journals = actor.read_readable(evidence.read_journals, session_ids)
    steps: _Steps = {}
    outcomes: _Outcomes = {}
    for session_id in session_ids:
        journal = journals.get(session_id)
        if journal is None:
            outcomes[session_id] = chains.broken(f"session {session_id}")
        elif journal.session.state is SessionState.SETTLED:
            outcomes[session_id] = Settlement(journal.session, journal.net_ids)
        else:
            try:
                steps[session_id] = _steps(journal)
            except Refusal as refusal:
                outcomes[session_id] = refusal.with_traceback(None)
    return steps, outcomes


def _steps(journal: evidence.Journal) -> deque[netting.PostNets]:
    session, chunks = journal.session, netting.chunk(netting.net_journal(journal.verified_lines()))
    tenant_id, places = ids.tenant_of(session.id), range(len(chunks))
    # A journal that nets to nothing still takes one commit, which marks it settled.
    return deque(
        netting.PostNets(tenant_id, session, chunks, places[start : start + CHUNKS_PER_COMMIT])
        for start in range(0, len(chunks) or 1, CHUNKS_PER_COMMIT)
    )


def _post(actor: Actor, steps: _Steps, outcomes: _Outcomes) -> list[int]:
    """Commits every session's next step together, until none is left, and fills in `outcomes`.

    Returns the sessions that were open and grew after they were read. They are only sealed.
    """
    grown = []
    posted: dict[int, list[int]] = {session_id: [] for session_id in steps}
    while going := {session_id: left.popleft() for session_id, left in steps.items() if left}:
        results = actor.run([(ids.tenant_of(each), step) for each, step in going.items()])
        for (session_id, step), result in zip(going.items(), results, strict=True):
            if isinstance(result, Exception):
                outcomes[session_id] = result
                del steps[session_id]
            elif result.session.movement_count != step.movement_count:
                grown.append(session_id)
                del steps[session_id]
            else:
                posted[session_id] += result.transaction_ids
                outcomes[session_id] = Settlement(result.session, posted[session_id])
    return grown


def _seal(actor: Actor, session_ids: list[int]) -> None:
    """For sessions that cannot settle, so that their scopes' next movements go to sound ones."""
    sessions = actor.read_readable(_read_sessions, session_ids).values()
    still_open = [each for each in sessions if each.state is SessionState.OPEN]
    actor.run([(ids.tenant_of(each.id), netting.Seal(each)) for each in still_open])


def _read_sessions(tx: Tx, session_ids: list[int]) -> dict[int, Session]:
    return {each.id: each for each in tx.documents(_SQL["by_id"], Session, ids=session_ids)}
