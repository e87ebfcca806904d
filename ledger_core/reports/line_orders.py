"""The order that each line belongs to, as that line left it."""

from ledger_core.ledger import Context
from ledger_core.model import chains
from ledger_core.model.history import LineRow
from ledger_core.model.lines import Kind
from ledger_core.postgres.queries import named_queries
from ledger_core.reports.lines import StatementLine
from ledger_core.rules.orders import Order

_SQL = named_queries(__package__, "line_orders")
_FIRST = (Kind.SALE, Kind.HOLD)
_FOLLOWING = (Kind.CAPTURE, Kind.RELEASE, Kind.REFUND)


def orders_of(context: Context, lines: list[StatementLine]) -> list[Order | None]:
    """None for a line that is not an order's, or whose order was archived as it was written."""
    origins = {}
    if wanted := {line.detail.origin_id for _, line in lines if line.kind in _FOLLOWING}:
        with context.read() as tx:
            found = tx.documents(
                _SQL["origins"], tuple[LineRow | None, LineRow | None], ids=list(wanted)
            )
            origins = {origin.id: (origin, first) for origin, first in found if origin and first}
            if (gone := wanted - origins.keys()) and not tx.holds(_SQL["are_archived"], ids=gone):
                raise chains.broken("an order's history")

    def order_of(item: StatementLine) -> Order | None:
        if item.line.kind in _FOLLOWING:
            origin, first = origins.get(item.line.detail.origin_id, (None, item.row))
            return Order(origin, [first, item.row]) if origin else None
        return Order(item.row) if item.line.kind in _FIRST else None

    return [order_of(item) for item in lines]
