"""The ids that the ledger mints, and the keys that it derives from its callers' ids."""

from collections.abc import Iterable
from functools import lru_cache
from hashlib import blake2s

from ledger_core.limits import INT64_MAX, MAX_SHARDS
from ledger_core.model.lines import Kind, Line

# A transaction, line or session id is its shard's id followed by a count. Sessions count in the
# upper half of that range, so no id means both a transaction and a session.
COUNT_BITS = 39
FIRST_SESSION_COUNT = 1 << (COUNT_BITS - 1)
# A co-write holds its shard until the caller commits, so it has shards of its own.
CO_WRITE_SHARDS = range(MAX_SHARDS, MAX_SHARDS + 16)
# For the log of changes to settings, currencies and tokens.
ACTION_SHARD = CO_WRITE_SHARDS.stop
UNKNOWN_ID = -1
# The shares in one row of `accruals` come from sales whose ids differ only in this many bits.
BLOCK_BITS = 10
_OF_ORDERS = (Kind.SALE, Kind.HOLD, Kind.REFUND)
# What a buyer's orders have in common: the start of their keys, and the hash of their text so far.
OrderKeys = tuple[str, blake2s]


def shard_id(tenant_id: int, shard: int) -> int:
    return tenant_id << 8 | shard


def tenant_of(minted_id: int) -> int:
    return minted_id >> COUNT_BITS + 8


def shard_of(minted_id: int) -> int:
    return minted_id >> COUNT_BITS & 0xFF


def count_of(minted_id: int) -> int:
    return minted_id & ((1 << COUNT_BITS) - 1)


def parse(text: str) -> int:
    """A minted id as the API spells it. Any other text gives an id that nothing has."""
    if text.isascii() and text.isdigit() and len(text) < 20 and not text.startswith("0"):
        return int(text) if int(text) <= INT64_MAX else UNKNOWN_ID
    return UNKNOWN_ID


def digest(text: str) -> str:
    """128 bits of BLAKE2s. Ids hold no control characters, so a newline separates them safely."""
    return blake2s(text.encode()).hexdigest()[:32]


def order_key(tenant_id: int, buyer_id: str, order_id: str, renewal: int = 0) -> str:
    return keys_of_orders([(order_keys(tenant_id, buyer_id), order_id)], renewal)[0]


@lru_cache(maxsize=16_384)
def order_keys(tenant_id: int, buyer_id: str) -> OrderKeys:
    """A buyer's keys start alike, so that they share a few pages of the index."""
    heading = f"{tenant_id}\norder\n{buyer_id}\n"
    return digest(f"{tenant_id}\n{buyer_id}")[:6], blake2s(heading.encode())


def keys_of_orders(orders: Iterable[tuple[OrderKeys, str]], renewal: int = 0) -> list[str]:
    """Takes each order's id after its buyer's `order_keys`."""
    keys, ending = [], f"\n{renewal}"
    for (start, so_far), order_id in orders:
        hashed = so_far.copy()
        hashed.update((order_id + ending).encode())
        keys.append(start + hashed.hexdigest()[:26])
    return keys


def order_key_range(tenant_id: int, buyer_id: str) -> tuple[str, str]:
    """The lowest and the highest key that an order of the buyer's can have."""
    start, _ = order_keys(tenant_id, buyer_id)
    return start.ljust(32, "0"), start.ljust(32, "f")


def refund_key(order: str, refund_id: str) -> str:
    return digest(f"{order}\nrefund\n{refund_id}")


def dispute_key(tenant_id: int, kind: Kind, top_up_id: str, chargeback_id: str) -> str:
    """For a chargeback or its reversal."""
    return tenant_key(tenant_id, kind, f"{top_up_id}\n{chargeback_id}")


def reversal_key(line_id: int) -> str:
    """For the reversal of the transfer that starts at this line. The database demands it."""
    return f"{line_id:032x}"


def owner_key(tenant_id: int, kind: Kind, owner_id: str, reference_id: str) -> str:
    """For ids that are unique for their owner: those of changes to items."""
    return tenant_key(tenant_id, kind, f"{owner_id}\n{reference_id}")


def tenant_key(tenant_id: int, kind: Kind, reference_id: str) -> str:
    """For ids that are unique in the tenant: top-ups, transfers, payouts and nets."""
    return digest(f"{tenant_id}\n{kind}\n{reference_id}")


def key_of(tenant_id: int, line: Line) -> str | None:
    """The key that a stored line must have, worked out from its body."""
    if line.kind in _OF_ORDERS:
        order = order_key(tenant_id, line.owner_id, line.reference_id, line.detail.renewal)
        return refund_key(order, line.detail.refund_id) if line.detail.refund_id else order
    if line.kind in (Kind.TOP_UP, Kind.TRANSFER) and not line.detail.leg:
        return tenant_key(tenant_id, line.kind, line.reference_id)
    if line.detail.chargeback_id is not None:
        return dispute_key(tenant_id, line.kind, line.reference_id, line.detail.chargeback_id)
    return None
