"""The refusals that several operations share."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from ledger_core.errors import Reason, Refusal
from ledger_core.model.checks import not_found
from ledger_core.model.rows import Session, SessionState
from ledger_core.rules.books import Books

T = TypeVar("T")
R = TypeVar("R")


def no_allowance(owner_id: str, currency: str) -> Refusal:
    message = f"this scope holds no allowance that covers the {currency} wallet of {owner_id!r}"
    return Refusal(Reason.NO_ALLOWANCE, message)


def conflict(field: str) -> Refusal:
    return Refusal(Reason.KEY_CONFLICT, f"{field} was already used for other money")


def check_each(field: str, items: Iterable[T], check: Callable[[T], R]) -> list[R]:
    """Raises the lowest of the items' reasons, and says which item it is for."""
    results, refused = [], []
    for place, item in enumerate(items):
        try:
            results.append(check(item))
        except Refusal as refusal:
            refused.append((refusal.reason, place, str(refusal)))
    if refused:
        reason, place, message = min(refused)
        raise Refusal(reason, f"{field}[{place}]: {message}")
    return results


def named_session(books: Books, scope: str, session_id: int) -> Session:
    session = books[Session].get(session_id)
    if session is None or session.scope != scope:
        raise not_found("the session")
    return session


def check_open(session: Session) -> None:
    if session.state is not SessionState.OPEN:
        raise Refusal(Reason.SESSION_SETTLED, f"session {session.id} takes no more movements")
