"""What the SDK raises. A refusal is the ledger's answer; an unknown outcome is the lack of one."""

from typing import ClassVar


class LedgerError(Exception):
    """The base of every error below."""

    request_id: str = ""
    """Names the call in the server's log and traces. Empty if the SDK itself refused the call."""


class OutcomeUnknown(LedgerError):
    """No answer came in time. The call may have been applied: send it again with the same ids."""


class ServerFault(OutcomeUnknown):
    """The server failed in a way that a prompt retry would not mend."""


class QueueFull(LedgerError):
    """Too many of this client's calls await an answer. This one was not sent."""


class Refusal(LedgerError):
    """The ledger said no, and this attempt wrote nothing."""

    reason: str = "UNSPECIFIED"
    after_unknown: bool = False
    """An earlier attempt got no answer, and the refusal does not speak for that one."""

    _by_reason: ClassVar[dict[str, type["Refusal"]]] = {}

    def __init_subclass__(cls) -> None:
        Refusal._by_reason.setdefault(cls.reason, cls)

    @staticmethod
    def of(reason: str, message: str, *, after_unknown: bool = False) -> "Refusal":
        """The exception for a reason's name. A reason newer than this SDK gives a plain Refusal."""
        refusal = Refusal._by_reason.get(reason, Refusal)(message)
        refusal.reason = reason
        refusal.after_unknown = after_unknown
        return refusal


class BadToken(Refusal):
    """The token is missing, unknown, expired or revoked."""

    reason = "BAD_TOKEN"


class Forbidden(Refusal):
    """The token may not make this call, use this scope or take this id."""

    reason = "FORBIDDEN"


class InvalidRequest(Refusal):
    """A field breaks its rule."""

    reason = "INVALID_REQUEST"


class UnknownCurrency(Refusal):
    """The tenant has no such currency."""

    reason = "UNKNOWN_CURRENCY"


class NotFound(Refusal):
    """It does not exist, or the caller may not see it."""

    reason = "NOT_FOUND"


class NoAllowance(Refusal):
    """The game server holds no live allowance that covers this debit."""

    reason = "NO_ALLOWANCE"


class KeyConflict(Refusal):
    """The id was used for other money."""

    reason = "KEY_CONFLICT"


class SessionSettled(Refusal):
    """The named session takes no more movements."""

    reason = "SESSION_SETTLED"


class HoldExpired(Refusal):
    """The hold ran out before it was captured."""

    reason = "HOLD_EXPIRED"


class AlreadyRefunded(Refusal):
    """All of the order has been refunded."""

    reason = "ALREADY_REFUNDED"


class WrongState(Refusal):
    """The order's state rules this out."""

    reason = "WRONG_STATE"


class RefundWindowClosed(Refusal):
    """It is too late for a game server to refund this order."""

    reason = "REFUND_WINDOW_CLOSED"


class AmountExceedsOrder(Refusal):
    """More than is left to refund or to capture."""

    reason = "AMOUNT_EXCEEDS_ORDER"


class NotForSale(Refusal):
    """The offer is not on sale here and now, or the allowance covers only offers."""

    reason = "NOT_FOR_SALE"


class WrongPrice(Refusal):
    """The currency, the amount or the shares are not the offer's."""

    reason = "WRONG_PRICE"


class AlreadyOwned(Refusal):
    """The recipient has one of the offer's durable items."""

    reason = "ALREADY_OWNED"


class PurchaseLimit(Refusal):
    """More than the offer allows one buyer."""

    reason = "PURCHASE_LIMIT"


class SoldOut(Refusal):
    """More than is left of the offer's stock."""

    reason = "SOLD_OUT"


class Frozen(Refusal):
    """The paying owner is frozen."""

    reason = "FROZEN"


class AllowanceExceeded(Refusal):
    """More than is left of the allowance."""

    reason = "ALLOWANCE_EXCEEDED"


class SpendingLimit(Refusal):
    """More than is left of the owner's spending limit."""

    reason = "SPENDING_LIMIT"


class InsufficientFunds(Refusal):
    """More than is payable, or than is available and may be used for this."""

    reason = "INSUFFICIENT_FUNDS"


class NotEnoughItems(Refusal):
    """More of a consumable than the owner has."""

    reason = "NOT_ENOUGH_ITEMS"


class BalanceLimit(Refusal):
    """The wallet would outgrow its limit."""

    reason = "BALANCE_LIMIT"


class ChainBroken(Refusal):
    """Stored rows no longer match their hash chain."""

    reason = "CHAIN_BROKEN"


class CursorLost(Refusal):
    """The cursor is from a history that a restore has undone. Start again from a time."""

    reason = "CURSOR_LOST"


class Archived(Refusal):
    """The id was used, or the read reaches, in history that has been archived."""

    reason = "ARCHIVED"
