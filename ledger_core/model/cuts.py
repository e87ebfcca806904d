"""A cut: the record that a tenant's history before some time is in files. See docs/archive.md."""

from hashlib import sha256, shake_256

from msgspec import Struct

from ledger_core.errors import Reason, Refusal
from ledger_core.model import ids
from ledger_core.model.chains import GENESIS
from ledger_core.model.lines import Kind, encode
from ledger_core.model.times import to_datetime

# Transactions that never leave PostgreSQL. Money can move on a top-up or a payout at any age,
# reports find overdrawn wallets by chargebacks and reversals, and settings follow from actions.
KEPT_KINDS = frozenset(
    {
        Kind.TOP_UP,
        Kind.CHARGEBACK,
        Kind.CHARGEBACK_REVERSAL,
        Kind.PAYOUT,
        Kind.PAYOUT_REVERSAL,
        Kind.TRANSFER_REVERSAL,
        Kind.ACTION,
    }
)
# Transactions that hold a caller's id themselves, and leave it in `archived_keys`.
KEYED_KINDS = frozenset({Kind.CONSUME, Kind.GRANT_ITEMS, Kind.TAKE_ITEMS})
KEY_SUM_MODULUS = 2**64
# A sum of short hashes could be matched by a chosen set of rows.
_OPENING_HASH_BYTES = 512


class Head(Struct):
    """Where a shard stood at a cut."""

    shard_id: int
    last_transaction_id: int
    last_line_id: int
    last_session_id: int
    last_time: int = 0
    hash: str = GENESIS
    # A chain over the hashes of its transactions of KEPT_KINDS.
    kept_hash: str = GENESIS
    # The sum of `key_term` over the callers' ids that its history has used.
    key_sum: int = 0

    @classmethod
    def at_start(cls, shard_id: int) -> "Head":
        start = shard_id << ids.COUNT_BITS
        return cls(shard_id, start, start, start + ids.FIRST_SESSION_COUNT)


class File(Struct):
    name: str
    sha256: str


class Cut(Struct):
    """It ends a *part*: the history from `start_time` up to but not including `end_time`."""

    tenant_id: int
    # From 1. Number 0 stands for the start of history.
    number: int = 0
    start_time: int = 0
    end_time: int = 0
    # By what they hold, such as "transactions".
    files: dict[str, File] = {}
    heads: list[Head] = []
    # The sum of `opening_term` over the tenant's opening figures, in hex.
    openings_sum: str = "0"

    def head(self, shard_id: int) -> Head:
        found = (head for head in self.heads if head.shard_id == shard_id)
        return next(found, None) or Head.at_start(shard_id)

    def text(self) -> str:
        return encode(self).decode()


def digest(cut_text: str) -> str:
    return sha256(cut_text.encode()).hexdigest()


def next_kept_hash(previous: str, transaction_hash: str) -> str:
    return sha256(f"{previous}\n{transaction_hash}".encode()).hexdigest()


def key_term(key: str, minted_id: int) -> int:
    """Only its lowest 64 bits count. The SQL function of this name gives the same ones."""
    number = int(key, 16)
    return number >> 64 ^ number ^ minted_id


def opening_term(name: str, key: str, state: str) -> int:
    """Terms add up in any order, so a cut works only on the openings that it changes."""
    return int.from_bytes(shake_256(f"{name}\n{key}\n{state}".encode()).digest(_OPENING_HASH_BYTES))


def openings_sum(total: int) -> str:
    return f"{total % 256**_OPENING_HASH_BYTES:x}"


def time_text(time: int) -> str:
    """Exact, so that it can be given back as a start time."""
    moment = to_datetime(time)
    return moment.isoformat().replace("+00:00", "Z")


def archived(what: str) -> Refusal:
    return Refusal(Reason.ARCHIVED, f"{what} is in history that has been archived")
