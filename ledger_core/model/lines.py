"""A line, and its stored form: one line of JSON, its body, which hashes cover.

Fields are stored by position, except those of `Detail`. So add fields only there, with defaults.
Amounts are in micros, and times in microseconds since 1970 by the database's clock.
"""

from enum import IntEnum, StrEnum, auto

import msgspec
from msgspec import Raw, Struct


class Kind(StrEnum):
    """What a line or a transaction is for."""

    TOP_UP = auto()
    SALE = auto()
    REFUND = auto()
    HOLD = auto()
    CAPTURE = auto()
    RELEASE = auto()
    TRANSFER = auto()
    TRANSFER_REVERSAL = auto()
    CHARGEBACK = auto()
    CHARGEBACK_REVERSAL = auto()
    PAYOUT = auto()
    EXPIRY = auto()
    # A subscription's end. It moves no money, so its transaction has no entries.
    LAPSE = auto()
    # These have no line.
    PAYOUT_REVERSAL = auto()
    NET = auto()
    DRAIN = auto()
    # These have neither a line nor entries: their memo says it all.
    CONSUME = auto()
    GRANT_ITEMS = auto()
    TAKE_ITEMS = auto()
    ACTION = auto()


class ItemKind(IntEnum):
    DURABLE = 1
    CONSUMABLE = 2
    TIMED = 3


# A seller's id, their basis points, and the micros that this line gives to or takes back from them.
Part = tuple[str, int, int]


class ItemChange(Struct, array_like=True, gc=False):
    """What a grant, or its undoing, did to one of an owner's items.

    An entitlement's figure is 0 or 1 for a durable item, the count of a consumable, and the time at
    which a timed item ends. A hold's line has the grant alone, with zeros for the figures.
    """

    item_id: str
    kind: ItemKind
    # The count or duration that was to be given or, if negative, taken.
    amount: int
    before: int = 0
    after: int = 0

    def gain(self, time: int) -> int:
        """The count or duration that was in fact given or, if negative, taken at that time."""
        floor = time if self.kind is ItemKind.TIMED else 0
        return max(self.after, floor) - max(self.before, floor)


class LotMove(Struct, array_like=True, gc=False):
    """What a line put into one lot or, if negative, took out of it."""

    # The line of the lot's top-up. Zero for plain money, which is listed only among lots.
    line_id: int
    micros: int
    is_paid: bool = False
    # The change to what is outstanding of the lot's price.
    value_micros: int = 0
    # The change to the part of the lot that holds have set aside.
    held_micros: int = 0


class Detail(Struct, frozen=True, omit_defaults=True, gc=False):
    """What only some lines have."""

    # These two are stored beside the body, which has the next two in their place. See texts.py.
    metadata: dict[str, str] | None = None
    note: str = ""
    text_digest: str = ""
    text_size: int = 0
    # A top-up's.
    source: str = ""
    # The sellers' shares went straight to earnings, without parking.
    direct: bool = False
    # The rate of a hold or a subscription, and one that the caller gave.
    fee_basis_points: int = 0
    # When a hold, a top-up's free money or a subscription's paid period runs out.
    end_time: int = 0
    period: int = 0
    renewal: int = 0
    # A transfer's first line has the digest of its legs and the metadata; the others count from it.
    fingerprint: str = ""
    leg: int = 0
    # A follow-up: the line that it follows, and its place among that line's follow-ups.
    origin_id: int = 0
    step: int = 0
    # A capture's amount.
    paid_micros: int = 0
    # A release that came by the passing of time.
    expired: bool = False
    # A refund's id, what it asked for (zero for all that is left) and the order's total after it.
    refund_id: str = ""
    asked_micros: int = 0
    refunded_micros: int = 0
    # Of a chargeback or its reversal, which use the two fields above as a refund does. Version 1's
    # have none, and are of the whole top-up.
    chargeback_id: str | None = None
    # A subscription by calendar months, which end on the same day and time as `anchor_time`.
    months: int = 0
    anchor_time: int = 0
    grace: int = 0
    # Above zero if, and only if, the sale is of an offer.
    quantity: int = 0
    recipient_id: str = ""
    items: list[ItemChange] | None = None
    # Whether the sale counted towards the offer's stock, and towards its limit for one buyer.
    uses_stock: bool = False
    uses_buyer_limit: bool = False
    paid_only: bool = False
    # What the caller sent, which a retry must repeat.
    shares_given: bool = False
    fee_given: bool = False
    # Where a top-up's money may be spent, or where a subscription was bought.
    platform: str = ""
    # A top-up's.
    price_currency: str = ""
    price_micros: int = 0
    bonus_micros: int = 0
    # In the order in which they were taken or returned.
    lots: list[LotMove] | None = None
    # What was then taken out of lots again, to repay a wallet that was below zero.
    repaid: list[LotMove] | None = None

    @property
    def is_subscription(self) -> bool:
        return bool(self.period or self.months)


NO_DETAIL = Detail()


class Line(Struct, array_like=True, gc=False):
    """One change to one wallet's available balance, in the form that is stored and hashed."""

    kind: Kind
    owner_id: str
    currency: str
    amount_micros: int
    reference_id: str
    scope: str = ""
    token_id: int = 0
    by_game_server: bool = False
    sku: str = ""
    parts: list[Part] = []
    detail: Detail = NO_DETAIL


class Flow(Struct, array_like=True, gc=False):
    """A line's fields up to its parts. That is all that netting needs, and quicker to read."""

    kind: str
    owner_id: str
    currency: str
    amount_micros: int
    reference_id: Raw
    scope: Raw
    token_id: Raw
    by_game_server: bool
    sku: Raw
    parts: list[Part]


encode = msgspec.json.Encoder().encode
encode_lines = msgspec.json.Encoder().encode_lines
line_decoder = msgspec.json.Decoder(Line)
flow_decoder = msgspec.json.Decoder(Flow)
