"""The one write path: lock, read, apply the rules in order, write.

It works inside a transaction that somebody else opens and commits: the committer, or a co-writer.
"""

from collections.abc import Mapping, Sequence
from itertools import filterfalse
from typing import Any, NamedTuple
from zlib import crc32

from ledger_core.commit.reader import check_unclaimed, lock_and_read
from ledger_core.commit.writer import queue_changes
from ledger_core.errors import Refusal
from ledger_core.model import ids
from ledger_core.model.config import Config
from ledger_core.postgres.queries import Tx
from ledger_core.rules.books import Needs
from ledger_core.rules.operation import Operation


class Written(NamedTuple):
    """Not the books: freeing them is cheaper now than after the wait for PostgreSQL."""

    # One for each operation: what it returned, or its Refusal.
    outcomes: list[Any]
    shard: int
    moved: Mapping[tuple[str, str], int]
    lock_seconds: float


def needs_of(config: Config, operations: Sequence[Operation[Any]]) -> Needs:
    needs = Needs(config)
    for operation in operations:
        operation.declare(needs)
    return needs


def write(
    tx: Tx,
    config: Config,
    operations: Sequence[Operation[Any]],
    shards: range,
    skip_busy: bool = False,
    presume_new: bool = False,
) -> Written:
    """Leaves the writing queued, so that it can travel with the commit.

    `presume_new` saves looking up new orders' keys. If one is a replay after all, this or the
    writing raises KeyTaken, and the transaction has to be rolled back and run without it.
    """
    needs = needs_of(config, operations)
    if not presume_new:
        needs.claims += needs.new_claims
    locks, books, new_wallets = lock_and_read(tx, needs, _offer(needs, shards), skip_busy)

    outcomes: list[Any] = []
    head = books.head
    for operation in operations:
        before = head.last_line_id, head.last_transaction_id
        try:
            outcomes.append(operation.apply(books))
        except Refusal as refusal:
            if (head.last_line_id, head.last_transaction_id) != before:
                raise RuntimeError(f"{type(operation).__name__} refused after writing") from refusal
            outcomes.append(refusal.with_traceback(None))
    if presume_new:
        # The primary key vouches for those that get written. A refused one may be a replay too.
        check_unclaimed(tx, list(filterfalse(books.claims.__contains__, needs.new_claims)))
    books.close()
    queue_changes(tx, books, locks, new_wallets)
    return Written(outcomes, books.shard, books.moved, locks.waited_seconds)


def _offer(needs: Needs, shards: range) -> list[int]:
    """The shards to try, starting from the one that the first key hashes to."""
    keys = needs.claims or needs.new_claims or needs.claimed_postings or needs.locked_owners()
    key = next(iter(keys), "")
    start, tenant_id = crc32(key.encode()) % len(shards), needs.config.tenant_id
    return [ids.shard_id(tenant_id, shard) for shard in (*shards[start:], *shards[:start])]
