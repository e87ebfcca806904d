"""The heads of every chain at one moment, and whether today's history still leads through them."""

from collections.abc import Iterable, Iterator
from hashlib import sha256
from heapq import merge
from operator import itemgetter
from typing import Annotated

from msgspec import Meta, Struct

from ledger_core.audit import pages
from ledger_core.audit.edge import Edge
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.errors import SetupError
from ledger_core.model import ids
from ledger_core.model.history import Segment, Transaction
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import Spool

_SQL = named_queries(__package__, "checkpoints")

# Counts stand in for ids, which are too large for the JSON numbers of many languages.
Count = Annotated[int, Meta(ge=0, lt=2**ids.COUNT_BITS)]
Hash = Annotated[str, Meta(pattern="^[0-9a-f]*$")]
# A tenant's id and a shard's number.
_ShardKey = tuple[int, int]
# A session's id, its head, and when it settled.
_SessionRow = tuple[int, str, int | None]


class SessionHead(Struct, forbid_unknown_fields=True):
    # 1 for the shard's first session.
    number: Count
    hash: Hash


class ShardHeads(Struct, forbid_unknown_fields=True):
    shard: int
    transaction_count: Count
    hash: Hash
    session_count: Count
    # A session that nets to zero is anchored by no posting, so all settled heads are hashed here.
    settled_hash: Hash
    unsettled: list[SessionHead]


class TenantHeads(Struct, forbid_unknown_fields=True, omit_defaults=True):
    id: int
    name: str
    # Those that have any history.
    shards: list[ShardHeads]
    # The time of its latest cut, in microseconds. `settled_hash` leaves out what settled before.
    archived_before: int = 0


class Checkpoint(Struct, forbid_unknown_fields=True):
    time: str
    tenants: list[TenantHeads]

    def of_tenant(self, tenant_id: int, name: str) -> "Checkpoint":
        """By name or id, so that a tenant that was made anew or renamed is still compared."""
        tenants = [t for t in self.tenants if t.id == tenant_id or t.name == name]
        if not tenants:
            raise SetupError(f"the checkpoint does not cover the tenant {name!r}")
        return Checkpoint(self.time, tenants)


class FiledHeads:
    """What archive files hold of a checkpoint's heads. The caller has proved those files."""

    TABLES = _SQL["scratch_create"].text

    def __init__(self, spool: Spool, checkpoint: Checkpoint | None) -> None:
        self._spool = spool
        self._is_wanted = checkpoint is not None
        shards = _shards_of(checkpoint).values() if checkpoint else ()
        self._hashes = {shard.hash for shard in shards}
        self._hashes |= {head.hash for shard in shards for head in shard.unsettled}
        # Each one's transaction or session, and its hash.
        self.found: set[tuple[int | None, str | None]] = set()

    def add(
        self,
        transactions: Iterable[Transaction],
        segments: Iterable[Segment],
        settled: Iterable[_SessionRow],
    ) -> None:
        if self._is_wanted:
            self.found |= {(t.header.id, t.hash) for t in transactions if t.hash in self._hashes}
            self.found |= {(s.session_id, s.hash) for s in segments if s.hash in self._hashes}
            self._spool.add(_SQL["scratch_add"].text, settled)

    def sessions(self) -> Iterator[_SessionRow]:
        return self._spool.read(_SQL["scratch_in_order"].text)


def take(database: Database, tenant_id: int | None = None) -> Checkpoint:
    with database.transaction(tenant_id, Mode.SCAN) as tx:
        checkpoint: Checkpoint = tx.value(_SQL["heads"], Checkpoint)
        shards = _shards_of(checkpoint)
        for key, settled_hash in _settled_hashes(checkpoint, _sessions(tx, Edge(tx))).items():
            shards[key].settled_hash = settled_hash
    return checkpoint


def compare(
    tx: Tx, checkpoint: Checkpoint, edge: Edge, filed: FiledHeads | None
) -> Iterator[Finding]:
    """Compares stored hashes only. The other checks prove that those cover the rows."""
    names, deleted = pages.tenant_names(tx), pages.delete_times(tx)
    for tenant in checkpoint.tenants:
        # Still a finding: nobody signed the deletion, and it is the surest way to hide a history.
        if tenant.id in deleted:
            problem = (
                f"it has the tenant {tenant.name!r}, which was deleted at {deleted[tenant.id]}"
            )
            yield Finding(0, "checkpoint", problem)
        elif names.get(tenant.id) != tenant.name:
            problem = f"it has the tenant {tenant.name!r}, which is gone or renamed"
            yield Finding(tenant.id, "checkpoint", problem)

    # Whoever can forge a cut could otherwise swap the signed history for opening figures.
    older = {
        t.id for t in checkpoint.tenants if not filed and edge.has_time(t.id, t.archived_before)
    }
    for tenant_id in sorted(older):
        problem = "history has been archived since, so give --archive PLACE to compare it"
        yield Finding(tenant_id, "checkpoint", problem)

    comparable = [t for t in checkpoint.tenants if t.id not in deleted and t.id not in older]
    checkpoint = Checkpoint(checkpoint.time, comparable)
    yield from _lost_heads(tx, checkpoint, filed)
    shards = _shards_of(checkpoint)
    rows = merge(_sessions(tx, edge), filed.sessions() if filed else (), key=itemgetter(0))
    for (tenant_id, number), settled_hash in _settled_hashes(checkpoint, rows).items():
        if settled_hash != shards[tenant_id, number].settled_hash:
            problem = "a session that was settled at the checkpoint was removed or rehashed"
            yield Finding(tenant_id, f"shard {number}", problem)


def _lost_heads(tx: Tx, checkpoint: Checkpoint, filed: FiledHeads | None) -> Iterator[Finding]:
    """The heads of shards and unsettled sessions that neither the database nor a file has."""
    shards = _shards_of(checkpoint)
    transactions = [
        (ids.shard_id(*key), shard.transaction_count, shard.hash)
        for key, shard in shards.items()
        if shard.transaction_count
    ]
    sessions = [
        (ids.shard_id(*key), head.number, head.hash)
        for key, shard in shards.items()
        for head in shard.unsettled
    ]
    for noun, heads in (("transaction", transactions), ("session", sessions)):
        columns = {
            name: [head[n] for head in heads]
            for n, name in enumerate(("shard_ids", "counts", "hashes"))
        }
        for lost in tx.documents(_SQL[f"lost_{noun}s"], tuple[int, str], **columns):
            if not filed or lost not in filed.found:
                yield finding_at(noun, lost[0], "the checkpoint's head was cut off or rehashed")


def _shards_of(checkpoint: Checkpoint) -> dict[_ShardKey, ShardHeads]:
    return {(t.id, shard.shard): shard for t in checkpoint.tenants for shard in t.shards}


def _sessions(tx: Tx, edge: Edge) -> Iterator[_SessionRow]:
    """Those that are not archived, in the order of their ids."""
    after, last = pages.span_of(tx)
    while rows := tx.documents(
        _SQL["session_heads"],
        tuple[int, str, int | None],
        after=after,
        last=last,
        rows=pages.PAGE_ROWS,
    ):
        yield from (row for row in rows if not edge.has_time(ids.tenant_of(row[0]), row[2]))
        after = rows[-1][0]


def _settled_hashes(checkpoint: Checkpoint, rows: Iterable[_SessionRow]) -> dict[_ShardKey, str]:
    """For each shard, hashes today's heads of the sessions that were settled at the checkpoint."""
    shards = _shards_of(checkpoint)
    cut_times = {tenant.id: tenant.archived_before for tenant in checkpoint.tenants}
    unsettled = {(key, head.number) for key, shard in shards.items() for head in shard.unsettled}
    digests = {key: sha256() for key in shards}
    for session_id, head, settle_time in rows:
        key = ids.tenant_of(session_id), ids.shard_of(session_id)
        number = ids.count_of(session_id) - ids.FIRST_SESSION_COUNT
        existed = key in shards and number <= shards[key].session_count
        was_archived = existed and settle_time is not None and settle_time < cut_times[key[0]]
        if existed and not was_archived and (key, number) not in unsettled:
            digests[key].update(f"{head}\n".encode())
    return {key: digest.hexdigest() for key, digest in digests.items()}
