"""What the ledger raises. A refusal is an answer; anything not listed here is a fault."""

from enum import IntEnum


class Reason(IntEnum):
    """Why a call was refused. When several apply, the lowest number is given."""

    BAD_TOKEN = 10
    FORBIDDEN = 20
    INVALID_REQUEST = 30
    UNKNOWN_CURRENCY = 40
    NOT_FOUND = 50
    NO_ALLOWANCE = 60
    KEY_CONFLICT = 70
    SESSION_SETTLED = 80
    HOLD_EXPIRED = 90
    ALREADY_REFUNDED = 100
    WRONG_STATE = 110
    REFUND_WINDOW_CLOSED = 115
    AMOUNT_EXCEEDS_ORDER = 120
    NOT_FOR_SALE = 122
    WRONG_PRICE = 124
    ALREADY_OWNED = 126
    PURCHASE_LIMIT = 127
    SOLD_OUT = 128
    FROZEN = 130
    ALLOWANCE_EXCEEDED = 140
    SPENDING_LIMIT = 145
    INSUFFICIENT_FUNDS = 150
    NOT_ENOUGH_ITEMS = 155
    BALANCE_LIMIT = 160
    CHAIN_BROKEN = 170
    CURSOR_LOST = 180
    # For an id, it is decided at KEY_CONFLICT's place.
    ARCHIVED = 190


class LedgerError(Exception):
    """An expected failure, whose text is one line that is safe to show to the caller."""


class Refusal(LedgerError):
    """The ledger said no, and wrote nothing."""

    def __init__(self, reason: Reason, message: str) -> None:
        super().__init__(message)
        self.reason = reason


class Unavailable(LedgerError):
    """The database cannot be reached, or a lock could not be had. The outcome is unknown."""


class Overloaded(LedgerError):
    """A queue is full. Send the same request again after a pause."""


class DeadlinePassed(LedgerError):
    """The caller's deadline came before the work was done."""


class SetupError(LedgerError):
    """Something that the operator must put right, such as a wrong URL or an old schema."""
