"""The way that money took: an order's lines, each seller's share of it, and a scope's sessions."""

from typing import Annotated, NamedTuple

import msgspec

from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX
from ledger_core.model.checks import check_id, not_found
from ledger_core.model.history import LineRow
from ledger_core.model.rows import Session
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import archived, lines, orders, paging
from ledger_core.reports.archived import Of
from ledger_core.reports.earnings import EarningsKind
from ledger_core.reports.lines import StatementLine
from ledger_core.reports.paging import Page
from ledger_core.rules.orders import OrderKey

_SQL = named_queries(__package__, "trails")
_Step = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]


class SharePayment(NamedTuple):
    seller_id: str
    # None while the sale's session has yet to post it.
    kind: EarningsKind | None
    amount_micros: int
    transaction_id: int | None


def order_lines(
    context: Context, order: OrderKey, page_size: int = 0, page_token: str = ""
) -> Page[StatementLine]:
    key, size = order.digest(context.caller.tenant_id), paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "order lines", key)
    after = listing.place(page_token, _Step, 0)
    with context.read() as tx:
        first = orders.first_line(tx, key)
        if not first:
            raise not_found("the order")
        later = tx.documents(_SQL["later_lines"], LineRow, id=first.id, after=after, limit=size + 1)
    found = list(map(StatementLine.of, later if page_token else [first, *later]))
    return listing.cut(found, size, lambda each: each.line.detail.step, lines.most_bytes)


def share_payments(context: Context, order: OrderKey) -> list[SharePayment]:
    """Empty until the buyer has paid."""
    row = orders.receipt(context, order).order.payment
    if row is None:
        return []
    line = row.line()
    parts = {seller_id: micros for seller_id, _, micros in line.parts if micros}
    if not parts or (line.detail.direct and not row.session_id):
        return [
            SharePayment(seller_id, EarningsKind.DIRECT, micros, row.transaction_id)
            for seller_id, micros in parts.items()
        ]
    with context.read(Mode.LOOKUP) as tx:
        if row.session_id:
            asked = {"id": row.session_id, "currency": line.currency, "seller_ids": list(parts)}
            nets = tx.value(_SQL["netted"], dict[str, int], **asked) or {}
            return [
                SharePayment(seller, EarningsKind.SETTLED, micros, nets[seller])
                if seller in nets
                else SharePayment(seller, None, micros, None)
                for seller, micros in parts.items()
            ]
        shape = dict[str, tuple[int, int | None]]
        parked = tx.value(_SQL["parked"], shape, id=row.transaction_id, seller_ids=list(parts))
    # A share that refunds took whole was in no drain, although others of its row may have been.
    return [
        SharePayment(seller_id, EarningsKind.DRAINED, micros, drain_id)
        if drain_id and micros
        else SharePayment(seller_id, EarningsKind.PARKED, micros, None)
        for seller_id, (micros, drain_id) in (parked or {}).items()
    ]


def sessions(
    context: Context, scope: str, page_size: int = 0, page_token: str = ""
) -> Page[tuple[Session, list[int]]]:
    """Each with its net postings."""
    check_id("scope", scope)
    size = paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "sessions", scope)
    before = listing.place(page_token, paging.Id, INT64_MAX)
    with context.read() as tx:
        tx.queue(_SQL["sessions"], scope=scope, before=before, limit=size + 1)
        floor, found = archived.floor_with_queued(tx, tuple[Session, list[int]], Of.SCOPE, scope)
    # No session has the epoch 0, which is the place of a page that would be in the archive.
    if floor.time and not before:
        raise floor.refusal("the list of sessions")
    return floor.ending(listing.cut(found, size, lambda each: each[0].epoch), listing, 0)
