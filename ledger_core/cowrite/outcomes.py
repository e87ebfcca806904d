"""How a co-write can end. docs/library.md explains each reason."""

from dataclasses import dataclass
from enum import StrEnum, auto

from ledger_core.errors import Reason, Refusal


class SkipReason(StrEnum):
    OFF = auto()
    NOT_SET_UP = auto()
    NO_TRANSACTION = auto()
    UNSUITABLE_TRANSACTION = auto()
    UNSUITABLE_CONNECTION = auto()
    ZERO_AMOUNT = auto()
    MALFORMED = auto()
    UNKNOWN_CURRENCY = auto()
    UNKNOWN_BALANCE = auto()
    UNKNOWN_ORDER = auto()
    UNSETTLED_SALE = auto()
    ARCHIVED = auto()
    REFUSED = auto()
    TIMED_OUT = auto()
    FAULT = auto()


@dataclass(frozen=True)
class Posted:
    """The journal has the posting if, and only if, the caller's transaction commits."""

    # An earlier call posted it, and this one wrote nothing.
    replayed: bool


@dataclass(frozen=True)
class Skipped:
    """Nothing was written, and the caller's transaction is as it was."""

    reason: SkipReason
    detail: str


@dataclass(frozen=True)
class Receipt:
    """A committed transaction of the journal's, and its hash in hex."""

    transaction_id: int
    hash: str


class KeyConflict(Refusal):
    """The id is already used for other money. The caller's transaction can still go on."""

    def __init__(self, message: str) -> None:
        super().__init__(Reason.KEY_CONFLICT, message)


class Skip(Exception):
    """Unwinds a co-write. It never reaches the caller."""

    def __init__(self, reason: SkipReason, detail: str) -> None:
        super().__init__(detail)
        self.skipped = Skipped(reason, detail)
