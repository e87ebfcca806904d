"""The refusals that several operations share."""

from ledger_core.errors import Reason, Refusal
from ledger_core.limits import MAX_BALANCE_MICROS
from ledger_core.model.rows import Balance, Session, SessionState
from ledger_core.rules.books import Books


def not_found(what: str) -> Refusal:
    return Refusal(Reason.NOT_FOUND, f"{what} was not found")


def no_allowance(owner_id: str, currency: str) -> Refusal:
    message = f"this scope holds no allowance that covers the {currency} wallet of {owner_id!r}"
    return Refusal(Reason.NO_ALLOWANCE, message)


def conflict(field: str) -> Refusal:
    return Refusal(Reason.KEY_CONFLICT, f"{field} was already used for other money")


def frozen(owner_id: str) -> Refusal:
    return Refusal(Reason.FROZEN, f"{owner_id!r} is frozen")


def allowance_exceeded(owner_id: str, currency: str) -> Refusal:
    message = f"the amount is more than is left of the {currency} allowance for {owner_id!r}"
    return Refusal(Reason.ALLOWANCE_EXCEEDED, message)


def insufficient_funds(owner_id: str, currency: str) -> Refusal:
    message = f"the amount is more than the {currency} wallet of {owner_id!r} has available"
    return Refusal(Reason.INSUFFICIENT_FUNDS, message)


def check_room(balance: Balance, credit_micros: int) -> None:
    if balance.available + balance.held + credit_micros > MAX_BALANCE_MICROS:
        wallet = f"the {balance.currency} wallet of {balance.owner_id!r}"
        raise Refusal(Reason.BALANCE_LIMIT, f"{wallet} would hold more than 10^18 micros")


def named_session(books: Books, scope: str, session_id: int) -> Session:
    session = books.sessions.get(session_id)
    if session is None or session.scope != scope:
        raise not_found("the session")
    return session


def check_open(session: Session) -> None:
    if session.state is not SessionState.OPEN:
        raise Refusal(Reason.SESSION_SETTLED, f"session {session.id} takes no more movements")
