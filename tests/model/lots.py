"""What a wallet is made of, as the comment above TopUpRequest has it."""

import math
from dataclasses import dataclass, field
from datetime import datetime


@dataclass(eq=False)
class Lot:
    """Without a top-up, a wallet's plain money."""

    top_up_id: str = ""
    size: int = 0
    age: float = math.inf
    platform: str = ""
    expire_time: datetime | None = None
    price: dict | None = None
    source: str = ""
    left: int = 0
    expired: int = 0

    def rank(self, paid_first):
        if self.expire_time:
            return 0, self.expire_time, self.age
        return 1, bool(self.price) != paid_first, self.age

    def value_of(self, micros):
        """What is outstanding of the price while this much has not gone."""
        price = self.price["amount_micros"]
        return price - price * (self.size - micros) // self.size


@dataclass
class Wallet:
    """Money moves as *parts*: a list of (lot, micros), in the order taken."""

    paid_first: bool = False
    plain: Lot = field(default_factory=Lot)
    lots: list = field(default_factory=list)
    below_zero: int = 0

    def in_order(self, usable=lambda lot: True):
        lots = [lot for lot in (self.plain, *self.lots) if lot.left and usable(lot)]
        return sorted(lots, key=lambda lot: lot.rank(self.paid_first))

    def total(self, usable=lambda lot: True):
        return sum(lot.left for lot in self.in_order(usable))

    @property
    def available(self):
        return self.total() - self.below_zero

    def take(self, micros, lots):
        """As far as the lots reach."""
        parts = []
        for lot in lots:
            if part := min(micros, lot.left):
                lot.left -= part
                micros -= part
                parts.append((lot, part))
        return parts

    def seize(self, micros, first):
        """From these lots, then from any, and then below zero, which comes back as plain money."""
        parts = self.take(micros, [*first, *self.in_order()])
        short = micros - sum(part for _, part in parts)
        self.below_zero += short
        return [*parts, (self.plain, short)]

    def restore(self, parts, now):
        """Undoes `seize`. What went below zero cancels that debt before any lot repays it."""
        *from_lots, (_, short) = parts
        cancelled = min(short, self.below_zero)
        self.below_zero -= cancelled
        self.credit([*from_lots, (self.plain, short - cancelled)], now)

    def credit(self, parts, now):
        for lot, micros in parts:
            lot.left += micros
        self.expire(now)
        self.below_zero -= sum(part for _, part in self.take(self.below_zero, self.in_order()))

    def expire(self, now):
        for lot in self.lots:
            if lot.expire_time and lot.expire_time <= now:
                lot.left, lot.expired = 0, lot.expired + lot.left


def last_taken(parts, micros):
    """Removes this much from the end of the parts, and returns it."""
    back = []
    while micros:
        lot, taken = parts.pop()
        back.append((lot, min(taken, micros)))
        if taken > micros:
            parts.append((lot, taken - micros))
        micros -= back[-1][1]
    return back


def usable_on(platform, paid_only=False):
    return lambda lot: lot.platform in ("", platform) and (lot.price or not paid_only)


def is_movable(lot):
    return not lot.expire_time and not lot.platform
