"""Where the archive ends, which is where `verify` starts."""

from ledger_core.model import ids
from ledger_core.model.cuts import Head
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "edge")


class Edge:
    """The heads at each tenant's latest cut. With no transaction, nothing is archived.

    The `has_` methods say whether something is from before that cut, and so is in the archive.
    """

    def __init__(self, tx: Tx | None = None) -> None:
        heads = tx.documents(_SQL["heads"], Head) if tx else []
        self.heads = {head.shard_id: head for head in heads}
        # By tenant: the time of that cut.
        self.times = dict(tx.documents(_SQL["times"], tuple[int, int])) if tx else {}

    def last_transaction_id(self, minted_id: int) -> int:
        """The last archived one of this id's shard, or else the id before the shard's first."""
        head = self.heads.get(minted_id >> ids.COUNT_BITS)
        return head.last_transaction_id if head else minted_id - ids.count_of(minted_id)

    def last_line_id(self, minted_id: int) -> int:
        head = self.heads.get(minted_id >> ids.COUNT_BITS)
        return head.last_line_id if head else minted_id - ids.count_of(minted_id)

    def has_transaction(self, minted_id: int) -> bool:
        head = self.heads.get(minted_id >> ids.COUNT_BITS)
        return head is not None and minted_id <= head.last_transaction_id

    def has_line(self, minted_id: int) -> bool:
        head = self.heads.get(minted_id >> ids.COUNT_BITS)
        return head is not None and minted_id <= head.last_line_id

    def has_time(self, tenant_id: int, time: int | None) -> bool:
        return time is not None and tenant_id in self.times and time < self.times[tenant_id]
