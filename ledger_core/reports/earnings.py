"""A seller's statement: the parked shares, then each posting unfolded into the sales behind it.

Nothing is indexed by seller sale by sale, so that a sale does not pay for this report.
"""

from collections.abc import Iterable, Iterator
from enum import IntEnum
from itertools import chain, groupby, islice
from operator import attrgetter
from typing import NamedTuple

import msgspec
from msgspec import Struct

from ledger_core.ledger import Context
from ledger_core.limits import END_OF_TIME, INT64_MAX
from ledger_core.model.checks import check_id
from ledger_core.model.history import LineRow, Memo
from ledger_core.model.lines import Kind, Line
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.reports import archived, paging
from ledger_core.reports.archived import Of
from ledger_core.reports.paging import Page

_SQL = named_queries(__package__, "earnings")
# One drain may fill a page, and its memo is long. So more are read only once a few were not enough.
_FEWEST_POSTINGS, _MOST_POSTINGS = 25, 100


class EarningsKind(IntEnum):
    PARKED = 1
    DRAINED = 2
    SETTLED = 3
    DIRECT = 4
    REFUND = 5
    PAYOUT = 6
    PAYOUT_REVERSAL = 7


class _Place(NamedTuple):
    """Where a page ended: after a parked share, or after so many of a posting's lines."""

    parked: bool = True
    time: paging.Time = END_OF_TIME
    id: paging.Id = INT64_MAX
    taken: paging.Id = 0


class _Listed(NamedTuple):
    """The parked shares that earlier pages gave. A drain since then must not give them again."""

    # Of the seller's newest posting when the first page was read.
    posting_time: paging.Time = END_OF_TIME
    # Of the oldest of those shares.
    share: tuple[paging.Time, paging.Id] = (END_OF_TIME, INT64_MAX)


class EarningsLine(NamedTuple):
    place: _Place
    kind: EarningsKind
    amount_micros: int
    time: int
    transaction_id: int | None = None
    # The sale's or the refund's, except for a payout.
    line: Line | None = None
    session_id: int | None = None
    payout_id: str = ""


class _Posting(Struct, array_like=True):
    id: int
    time: int
    kind: Kind
    session_id: int | None
    memo_text: str
    row: LineRow | None
    amount_micros: int

    def memo(self) -> Memo:
        return msgspec.json.decode(self.memo_text, type=Memo)

    def drained_ids(self) -> list[int]:
        """Of the sales whose shares it credits, newest first."""
        return sorted(self.memo().accrual_ids or (), reverse=True)


def earnings(
    context: Context, owner_id: str, currency: str, page_size: int = 0, page_token: str = ""
) -> Page[EarningsLine]:
    check_id("owner_id", owner_id)
    size = paging.page_size(page_size)
    listing = paging.Listing(context.caller.tenant_id, "earnings", owner_id, currency)
    place, listed = listing.place(page_token, tuple[_Place, _Listed], (_Place(), _Listed()))
    context.check_currency(currency)
    with context.read() as tx:
        floor = archived.floor(tx, Of.SELLER, owner_id, currency)
        if not place.parked:
            floor.check(place.time, "the list of earnings")
        reader = _Reader(tx, owner_id, currency, size + 1, floor.time)
        if not page_token:
            listed = _Listed(reader.newest_posting_time())
        lines: Iterator[EarningsLine]
        if place.parked:
            listed = _Listed(listed.posting_time, (place.time, place.id))
            lines = chain(reader.parked(place), reader.posted(_Place(), listed))
        else:
            lines = reader.posted(place, listed)
        found = list(islice(lines, size + 1))
    page = listing.cut(found, size, lambda line: (line.place, listed))
    return floor.ending(page, listing, (_Place(False, 0), listed))


class _Reader:
    def __init__(self, tx: Tx, owner_id: str, currency: str, limit: int, start_time: int) -> None:
        self._start_time = start_time
        self._tx = tx
        self._account = {"owner_id": owner_id, "currency": currency}
        self._limit = limit
        # A fleet's drains and sessions are small, so each look-up also reads for the next postings.
        self._drained_by_sale: dict[int, tuple[LineRow, int] | None] = {}
        self._rows_by_session: dict[int | None, list[LineRow]] = {}

    def newest_posting_time(self) -> int:
        newest = self._postings(END_OF_TIME, INT64_MAX, 1)
        return newest[0].time if newest else 0

    def parked(self, after: _Place) -> Iterator[EarningsLine]:
        for row, micros in self._shares("parked", time=after.time, id=after.id, limit=self._limit):
            place = _Place(True, row.time, row.transaction_id or 0)
            yield EarningsLine(place, EarningsKind.PARKED, micros, row.time, None, row.line())

    def posted(self, start: _Place, listed: _Listed) -> Iterator[EarningsLine]:
        time, posting_id, count = start.time, start.id, _FEWEST_POSTINGS
        while postings := self._postings(time, posting_id, count):
            for index, posting in enumerate(postings):
                taken = start.taken if posting.id == start.id else 0
                yield from self._unfold(posting, postings[index + 1 :], taken, listed)
            time, posting_id, count = postings[-1].time, postings[-1].id - 1, _MOST_POSTINGS

    def _postings(self, time: int, posting_id: int, limit: int) -> list[_Posting]:
        bounds = {"start": self._start_time, "time": time, "id": posting_id, "limit": limit}
        return self._tx.documents(_SQL["postings"], _Posting, **self._account, **bounds)

    def _unfold(
        self, posting: _Posting, following: list[_Posting], taken: int, listed: _Listed
    ) -> Iterator[EarningsLine]:
        if posting.kind in (Kind.PAYOUT, Kind.PAYOUT_REVERSAL):
            if not taken:
                yield EarningsLine(
                    _Place(False, posting.time, posting.id, 1),
                    EarningsKind[posting.kind.name],
                    posting.amount_micros,
                    posting.time,
                    posting.id,
                    payout_id=posting.memo().payout_id,
                )
            return
        shares: Iterable[tuple[LineRow, int]]
        if posting.kind is Kind.DRAIN:
            ids = posting.drained_ids()[taken:]
            kind, shares = EarningsKind.DRAINED, self._drained(ids, following)
        elif posting.kind is Kind.NET:
            kind, shares = EarningsKind.SETTLED, self._recorded(posting, following)[taken:]
        else:
            assert posting.row is not None
            kind = EarningsKind.REFUND if posting.kind is Kind.REFUND else EarningsKind.DIRECT
            shares = [(posting.row, posting.amount_micros)][taken:]
        is_late_drain = posting.kind is Kind.DRAIN and posting.time > listed.posting_time
        for count, (row, micros) in enumerate(shares, taken + 1):
            if is_late_drain and (row.time, row.transaction_id or 0) >= listed.share:
                continue
            place = _Place(False, posting.time, posting.id, count)
            yield EarningsLine(
                place, kind, micros, row.time, posting.id, row.line(), row.session_id
            )

    def _shares(self, query: str, **params: object) -> list[tuple[LineRow, int]]:
        return self._tx.documents(_SQL[query], tuple[LineRow, int], **self._account, **params)

    def _drained(self, ids: list[int], following: list[_Posting]) -> Iterator[tuple[LineRow, int]]:
        for index, sale_id in enumerate(ids):
            if sale_id not in self._drained_by_sale:
                later = (each.drained_ids() for each in following if each.kind is Kind.DRAIN)
                wanted = list(islice(chain(ids[index:], chain.from_iterable(later)), self._limit))
                found = {share[0].number: share for share in self._shares("drained", ids=wanted)}
                self._drained_by_sale = {each: found.get(each) for each in wanted}
            if share := self._drained_by_sale[sale_id]:
                yield share

    def _recorded(self, net: _Posting, following: list[_Posting]) -> list[tuple[LineRow, int]]:
        owner_id, currency = self._account.values()
        if net.session_id not in self._rows_by_session:
            nets = [each for each in (net, *following) if each.kind is Kind.NET]
            found = self._tx.documents(
                _SQL["mentioning"],
                LineRow,
                session_ids=list(dict.fromkeys(each.session_id for each in nets)),
                owner_id=owner_id,
                limit=self._limit,
            )
            by_session = groupby(found, attrgetter("session_id"))
            self._rows_by_session = {session_id: list(rows) for session_id, rows in by_session}
        return [
            (row, micros)
            for row in self._rows_by_session.get(net.session_id, ())
            if (line := row.line()).currency == currency
            for seller_id, _, micros in line.parts
            if seller_id == owner_id and micros
        ]
