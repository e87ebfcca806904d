"""The lots that a wallet's money is made of, and the running value of those that were paid for."""

from enum import StrEnum, auto

from ledger_core.limits import END_OF_TIME
from ledger_core.model.lines import Line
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

    def has_run_out(self, now: int) -> bool:
        return 0 < self.expire_time <= now

    @property
    def value_micros(self) -> int:
        """What is outstanding of the price. Money that is held has not left yet."""
        # `verify` checks the results of `value_of_change` against this, so they share no code.
        gone = self.size_micros - self.amount_micros - self.held_micros
        return self.price_micros - self.price_micros * gone // self.size_micros

    def value_of_change(self, micros: int) -> int:
        """How its value would change if so much returned to the lot or, if negative, left."""
        price, size = self.price_micros, self.size_micros
        gone = size - self.amount_micros - self.held_micros
        return price * gone // size - price * (gone - micros) // size


# Stands for the plain money in a wallet's spending order, as the last of the free.
PLAIN = Lot(0, False, "", "", "", "", queue_of(Tier.FREE, ""), END_OF_TIME, 0, 1)


def lots_of(top_up: Line, line_id: int, time: int) -> list[Lot]:
    """The lots that a top-up makes, still empty: its paid one and then its free one."""
    terms = top_up.detail
    if not (terms.price_micros or terms.end_time or terms.platform):
        return []
    whose = top_up.owner_id, top_up.currency, top_up.reference_id, terms.source
    paid = top_up.amount_micros - terms.bonus_micros if terms.price_micros else 0
    paid_queue, price = (
        queue_of(Tier.PAID, terms.platform),
        (terms.price_currency, terms.price_micros),
    )
    free_queue = queue_of(Tier.EXPIRING if terms.end_time else Tier.FREE, terms.platform)
    both = (
        Lot(line_id, True, *whose, paid_queue, time, 0, paid, *price),
        Lot(line_id, False, *whose, free_queue, time, terms.end_time, top_up.amount_micros - paid),
    )
    return [lot for lot in both if lot.size_micros > 0]


class Overdue(Row):
    """A wallet's money that has run out, and has no line of expiry yet."""

    table = Table("overdue", ("owner_id", "currency"), (Lock.OWNER, "owner_id"), is_stored=False)

    owner_id: str
    currency: str
    by_queue: dict[str, int]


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
