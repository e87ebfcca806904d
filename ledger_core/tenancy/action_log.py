"""Logs the changes that no commit makes: those to settings, currencies and tokens.

They go on a shard of their own, so that revoking a token waits for no writer of money.
"""

from ledger_core.model import chains, ids
from ledger_core.model.actions import Action, Fact
from ledger_core.model.callers import Caller
from ledger_core.model.history import Header, Memo, ShardHead
from ledger_core.model.lines import Kind, encode
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "action_log")
_ADD_SHARDS = named_queries(__package__, "tenants")["add_shards"]


def log(tx: Tx, caller: Caller, method: str, facts: list[Fact]) -> None:
    """Call it last in the transaction that made the changes: no lock may be taken after it."""
    if not facts:
        return
    shard_id = ids.shard_id(caller.tenant_id, ids.ACTION_SHARD)
    tx.queue(_SQL["lock"], id=shard_id)
    tx.queue(_ADD_SHARDS, ids=[shard_id])
    head: ShardHead = tx.value(_SQL["head"], ShardHead, id=shard_id)
    action = Action(caller.actor, method, facts)
    memo = encode(Memo(token_id=caller.token_id, action=action)).decode()
    posted_id = head.last_transaction_id + 1
    header = Header(posted_id, head.time, Kind.ACTION, None, None, None, None, 0, [])
    tx.queue(
        _SQL["append"],
        id=posted_id,
        now=head.time,
        memo=memo,
        hash=chains.transaction_hash(head.hash, header, memo, ()),
        token_id=caller.token_id,
        owner_ids=action.listed_under(),
    )
