"""Whether the ledger has met an owner. Owners do not register, so any id could be a new one."""

from ledger_core.ledger import Context
from ledger_core.model.checks import check_id
from ledger_core.model.lines import encode
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries

_SQL = named_queries(__package__, "owners")


def is_known(context: Context, owner_id: str) -> bool:
    """One probe for most owners. Saying no takes a scan of allowances and unsettled sessions."""
    check_id("owner_id", owner_id)
    with context.read(Mode.SCAN) as tx:
        return tx.holds(_SQL["is_known"], owner_id=owner_id, quoted=encode(owner_id).decode())
