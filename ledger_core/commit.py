"""The one write path: lock, read, apply the rules in order, write.

It works inside a transaction that somebody else opens and commits: the committer, or a co-writer.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple
from zlib import crc32

from ledger_core.errors import Refusal
from ledger_core.rules import ids
from ledger_core.rules.books import Books, Needs
from ledger_core.rules.config import Config
from ledger_core.rules.operation import Operation
from ledger_core.store.queries import Tx
from ledger_core.store.reader import lock_and_read
from ledger_core.store.writer import queue_changes


class Written(NamedTuple):
    # One for each operation: what it returned, or its Refusal.
    outcomes: list[Any]
    books: Books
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
) -> Written:
    """Leaves the writing queued, so that it can travel with the commit."""
    needs = needs_of(config, operations)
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
    books.close()
    queue_changes(tx, books, locks, new_wallets)
    return Written(outcomes, books, locks.waited_seconds)


def _offer(needs: Needs, shards: range) -> list[int]:
    """The shards to try, starting from the one that the first key hashes to."""
    key = next(iter(needs.claims or needs.claimed_postings or needs.locked_owners()), "")
    start, tenant_id = crc32(key.encode()) % len(shards), needs.config.tenant_id
    return [ids.shard_id(tenant_id, shard) for shard in (*shards[start:], *shards[:start])]
