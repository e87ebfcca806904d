"""The one write path: lock, read, apply the rules in order, write.

It works inside a transaction that somebody else opens and commits: the committer, or a co-writer.
"""

from collections.abc import Collection, Mapping, Sequence
from copy import copy
from itertools import filterfalse
from typing import Any, NamedTuple
from zlib import crc32

from ledger_core.commit.reader import Held, Reader, Reading
from ledger_core.commit.writer import queue_changes
from ledger_core.model import ids
from ledger_core.model.catalogue import Stock
from ledger_core.model.config import Config
from ledger_core.model.history import Claim
from ledger_core.model.tables import Lock
from ledger_core.postgres.database import enter_tenant
from ledger_core.postgres.failures import Raced
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules import lots
from ledger_core.rules.books import Books
from ledger_core.rules.features import learn
from ledger_core.rules.needs import Features, Needs
from ledger_core.rules.operation import Operation

_SQL = named_queries(__package__, "commit")


class Batch(NamedTuple):
    """One tenant's part of a commit."""

    config: Config
    operations: Sequence[Operation[Any]]
    shards: range
    # The commit adds to them.
    features: Features


class Written(NamedTuple):
    """A batch's results. It holds no reference to Books, so their memory is freed before COMMIT."""

    # One for each operation: what it returned, or its Refusal.
    outcomes: list[Any]
    shard: int
    moved: Mapping[tuple[str, str], int]
    lock_seconds: float
    # The skus whose stocks it locked.
    stocked: Collection[str]


def needs_of(config: Config, features: Features, operations: Sequence[Operation[Any]]) -> Needs:
    needs = Needs(config, copy(features))
    for operation in operations:
        operation.declare(needs)
    lots.declare_fronts(needs)
    return needs


def write(
    tx: Tx,
    batches: Sequence[Batch],
    avoided: Collection[str] | None = None,
    check_all_keys: bool = True,
) -> list[Written | Held | Raced]:
    """Takes one round trip, and leaves the writing queued, so that it can travel with COMMIT.

    `batches` are in the order of their tenants' ids, which is the order of locking. One whose rows
    a transaction in `avoided` holds, or that finds that it has read too little, writes nothing.

    Without `check_all_keys`, new orders' keys are not looked up. If one is a replay after all, the
    writing raises KeyTaken, and the transaction has to run again.
    """
    readers = []
    for config, operations, shards, features in batches:
        needs = needs_of(config, features, operations)
        if check_all_keys:
            needs[Claim].update(needs.new_claims)
            needs.new_claims.clear()
        _enter(tx, config)
        readers.append((needs, Reader(tx, needs, _offer(needs, shards), avoided)))
    results = tx.flush()

    written: list[Written | Held | Raced] = []
    for batch, (needs, reader) in zip(batches, readers, strict=True):
        try:
            reading = reader.open_books(results)
            _check_read_enough(batch, needs, reading.books)
        except (Held, Raced) as obstacle:
            written.append(obstacle.with_traceback(None))
            continue
        outcomes, books = _apply(batch.operations, reading), reading.books
        if any(isinstance(earlier, Written) for earlier in written):
            tx.queue(_SQL["run_deferred_checks"])
            tx.queue(_SQL["defer_checks"])
        _enter(tx, batch.config)
        unwritten = filterfalse(books.new_claims.__contains__, needs.new_claims)
        # The primary key vouches for the keys that get written. A refused one may be a replay too.
        if refused := [key for key in unwritten if key not in books.earlier_claims]:
            tx.queue(_SQL["check_unclaimed"], keys=refused)
        queue_changes(tx, reading)
        written.append(
            Written(
                outcomes, books.shard, books.lines.moved, reading.lock_seconds, list(books[Stock])
            )
        )
    return written


def _enter(tx: Tx, config: Config) -> None:
    if tx.tenant_id != config.tenant_id:
        enter_tenant(tx, config.tenant_id)


def _check_read_enough(batch: Batch, needs: Needs, books: Books) -> None:
    # Every one is asked, so that a single rerun serves them all.
    falls_short = [operation.needs_more(books) for operation in batch.operations]
    if learn(batch.features, needs.features, books) or any(falls_short):
        raise Raced


def _apply(operations: Sequence[Operation[Any]], reading: Reading) -> list[Any]:
    books = reading.books
    lots.open_lots(books)
    outcomes = [operation.attempt(books) for operation in operations]
    lots.close_lots(books)
    books.close()
    return outcomes


def _offer(needs: Needs, shards: range) -> list[int]:
    """The shards to try, starting from the one that some key hashes to."""
    key = next(iter(needs.new_claims or needs[Claim] or needs.locked()[Lock.OWNER]), "")
    start = crc32(key.encode()) % len(shards)
    first = ids.shard_id(needs.config.tenant_id, shards[0])
    return [*range(first + start, first + len(shards)), *range(first, first + start)]
