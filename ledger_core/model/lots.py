"""The lots that a wallet's money is made of, and the running value of those that were paid for."""

from enum import StrEnum, auto

from ledger_core.model.tables import CommitTime, Lock, Numeric, Row, Table, Time


class Tier(StrEnum):
    EXPIRING = auto()
    FREE = auto()
    PAID = auto()


def queue_of(tier: Tier, platform: str) -> str:
    """A wallet's lots of one tier and platform. A debit uses one from its front, or skips it."""
    return f"{tier}:{platform}"


def tier_and_platform(queue: str) -> tuple[Tier, str]:
    tier, _, platform = queue.partition(":")
    return Tier(tier), platform


class Lot(Row):
    """The paid or the free money of one top-up. It stays when empty, since refunds return to it."""

    table = Table("lots", ("line_id", "is_paid"), (Lock.OWNER, "owner_id"))

    # The top-up's line.
    line_id: int
    is_paid: bool
    owner_id: str
    currency: str
    top_up_id: str
    source: str
    queue: str
    time: Time
    # Zero if it never expires.
    expire_time: Time
    size_micros: int
    price_currency: str = ""
    price_micros: int = 0
    # In the wallet.
    amount_micros: int = 0
    held_micros: int = 0
    expired_micros: int = 0
    # Whether `amount_micros` is above zero. Indexes use this, so that spending need not touch them.
    is_live: bool = False

    @property
    def value_micros(self) -> int:
        """What is outstanding of the price. Money that is held has not left yet."""
        gone = self.size_micros - self.amount_micros - self.held_micros
        return self.price_micros - self.price_micros * gone // self.size_micros


class OutstandingChange(Row):
    """What one commit did to the paid money that owners have or hold."""

    table = Table("outstanding", ("currency", "source", "price_currency"))

    currency: str
    source: str
    price_currency: str
    shard: int
    time: CommitTime
    paid_change: Numeric = 0
    value_change: Numeric = 0
