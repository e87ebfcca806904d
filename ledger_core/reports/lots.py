"""What wallets are made of, and the real value of the paid money in them."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.ledger import Context
from ledger_core.limits import MAX_LISTED_MOVES
from ledger_core.model.checks import check_id
from ledger_core.model.lines import Line
from ledger_core.model.lots import PLAIN, Lot
from ledger_core.model.rows import Balance
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import archived, books, paging
from ledger_core.reports.paging import Page
from ledger_core.rules.lots import plain_micros, rank, tiers_in_order

_SQL = named_queries(__package__, "lots")
# The expiry, the time and the line id that come before every lot of a tier.
_START = (0, 0, 0)


class Outstanding(NamedTuple):
    source: str
    price_currency: str
    paid_micros: int
    value_micros: int


class Origin(NamedTuple):
    """The top-up that made a lot."""

    top_up_id: str = ""
    price_currency: str = ""


def origins(context: Context, lines: Iterable[Line]) -> dict[int, Origin]:
    """Of the lots that a reply lists for these lines, by the id of the top-up's line."""
    wanted = {
        move.line_id
        for line in lines
        for moves in filter(None, (line.detail.lots, line.detail.repaid))
        for move in moves[:MAX_LISTED_MOVES]
    }
    if not wanted:
        return {}
    with context.read(Mode.LOOKUP) as tx:
        return dict(tx.documents(_SQL["origins"], tuple[int, Origin], line_ids=list(wanted)))


def lots(
    context: Context, owner_id: str, currency: str, page_size: int = 0, page_token: str = ""
) -> Page[Lot]:
    check_id("owner_id", owner_id)
    size = paging.page_size(page_size)
    config = context.ledger.tenants.fresh_config(context.caller.tenant_id)
    paid_first = config.currency(currency).paid_first
    listing = paging.Listing(context.caller.tenant_id, "lots", owner_id, currency, paid_first)
    after = listing.place(
        page_token, tuple[paging.Id, paging.Time, paging.Time, paging.Id], (0, *_START)
    )
    # The tier that the last page ended in goes on from there, and later ones from their start.
    tiers = tiers_in_order(paid_first)[after[0] :]
    expire_times, times, line_ids = zip(after[1:], _START, _START, strict=True)
    with context.read(Mode.LOOKUP) as tx:
        balance, found = tx.value(
            _SQL["fronts"],
            tuple[Balance, list[Lot]],
            owner_id=owner_id,
            currency=currency,
            tiers=tiers,
            expire_times=expire_times,
            times=times,
            line_ids=line_ids,
            limit=size + 1,
        ) or (Balance(owner_id, currency), list[Lot]())
    if plain_micros(balance) > 0 and rank(paid_first, PLAIN) > after:
        found.append(replace(PLAIN, amount_micros=plain_micros(balance)))
    found.sort(key=partial(rank, paid_first))
    return listing.cut(found, size, partial(rank, paid_first))


def outstanding(context: Context, currency: str, end_time: int | None = None) -> list[Outstanding]:
    if end_time is not None:
        books.close_before(context, end_time)
    context.check_currency(currency)
    with context.read(Mode.LOOKUP if end_time is None else Mode.READ) as tx:
        if end_time is not None:
            archived.floor(tx).check(end_time, "end_time")
        return read_outstanding(tx, currency, end_time)


def read_outstanding(tx: Tx, currency: str, end_time: int | None) -> list[Outstanding]:
    return tx.documents(_SQL["outstanding"], Outstanding, currency=currency, end_time=end_time)
