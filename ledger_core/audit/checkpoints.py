"""The heads of every chain at one moment, and whether today's history still leads through them."""

from collections.abc import Iterator
from hashlib import sha256
from typing import Annotated

from msgspec import Meta, Struct

from ledger_core.audit import pages
from ledger_core.audit.findings import Finding, finding_at
from ledger_core.errors import SetupError
from ledger_core.model import ids
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "checkpoints")

# Counts stand in for ids, which are too large for the JSON numbers of many languages.
Count = Annotated[int, Meta(ge=0, lt=2**ids.COUNT_BITS)]
Hash = Annotated[str, Meta(pattern="^[0-9a-f]*$")]
# A tenant's id and a shard's number.
_ShardKey = tuple[int, int]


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


class TenantHeads(Struct, forbid_unknown_fields=True):
    id: int
    name: str
    # Those that have any history.
    shards: list[ShardHeads]


class Checkpoint(Struct, forbid_unknown_fields=True):
    time: str
    tenants: list[TenantHeads]

    def of_tenant(self, tenant_id: int, name: str) -> "Checkpoint":
        """By name or id, so that a tenant that was made anew or renamed is still compared."""
        tenants = [t for t in self.tenants if t.id == tenant_id or t.name == name]
        if not tenants:
            raise SetupError(f"the checkpoint does not cover the tenant {name!r}")
        return Checkpoint(self.time, tenants)


def take(database: Database, tenant_id: int | None = None) -> Checkpoint:
    with database.transaction(tenant_id, Mode.SCAN) as tx:
        checkpoint: Checkpoint = tx.value(_SQL["heads"], Checkpoint)
        shards = _shards_of(checkpoint)
        for key, settled_hash in _settled_hashes(tx, shards).items():
            shards[key].settled_hash = settled_hash
    return checkpoint


def compare(tx: Tx, checkpoint: Checkpoint) -> Iterator[Finding]:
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

    shards = {key: each for key, each in _shards_of(checkpoint).items() if key[0] not in deleted}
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
        for lost_id in tx.documents(_SQL[f"lost_{noun}s"], int, **columns):
            yield finding_at(noun, lost_id, "the checkpoint's head was cut off or rehashed")
    for (tenant_id, number), settled_hash in _settled_hashes(tx, shards).items():
        if settled_hash != shards[tenant_id, number].settled_hash:
            problem = "a session that was settled at the checkpoint was removed or rehashed"
            yield Finding(tenant_id, f"shard {number}", problem)


def _shards_of(checkpoint: Checkpoint) -> dict[_ShardKey, ShardHeads]:
    return {(t.id, shard.shard): shard for t in checkpoint.tenants for shard in t.shards}


def _settled_hashes(tx: Tx, shards: dict[_ShardKey, ShardHeads]) -> dict[_ShardKey, str]:
    """For each shard, hashes today's heads of the sessions that were settled at the checkpoint."""
    unsettled = {(key, head.number) for key, shard in shards.items() for head in shard.unsettled}
    digests = {key: sha256() for key in shards}
    after, last = pages.span_of(tx)
    while heads := tx.documents(
        _SQL["session_heads"], tuple[int, str], after=after, last=last, rows=pages.PAGE_ROWS
    ):
        for session_id, head in heads:
            key = ids.tenant_of(session_id), ids.shard_of(session_id)
            number = ids.count_of(session_id) - ids.FIRST_SESSION_COUNT
            existed = key in shards and number <= shards[key].session_count
            if existed and (key, number) not in unsettled:
                digests[key].update(f"{head}\n".encode())
        after = heads[-1][0]
    return {key: digest.hexdigest() for key, digest in digests.items()}
