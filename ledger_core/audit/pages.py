"""Reads history a bounded page at a time, in the order of its ids."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import itemgetter
from typing import Any, NamedTuple, TypeVar

from msgspec import Struct
from msgspec.structs import fields

from ledger_core.commit.evidence import read_segments
from ledger_core.limits import INT64_MAX, MAX_LEGS
from ledger_core.model import ids
from ledger_core.model.rows import AccountKind, Entry, Kind, LineRow, Segment, Session
from ledger_core.postgres.queries import Tx, decode_list, named_queries

T = TypeVar("T")
Row = TypeVar("Row", bound=Struct)

_SQL = named_queries(__package__, "pages")
# About how many rows a page has. It ends on a whole transaction or session.
PAGE_ROWS = 10_000


class Span(NamedTuple):
    """The ids above `after`, up to and with `last`."""

    after: int
    last: int


def span_of(tenant_id: int | None) -> Span:
    if tenant_id is None:
        return Span(-INT64_MAX - 1, INT64_MAX)
    first = ids.shard_id(tenant_id, 0) << ids.COUNT_BITS
    return Span(first - 1, first + (256 << ids.COUNT_BITS) - 1)


class TransactionRow(Struct, gc=False):
    id: int
    tenant_id: int
    time: int
    kind: Kind
    key: str | None
    session_id: int | None
    origin_id: int | None
    first_line_id: int | None
    line_count: int
    leg_count: int
    memo: str
    hash: str

    def line_ids(self) -> range:
        first = self.first_line_id or 0
        return range(first, min(first + min(self.line_count, MAX_LEGS), INT64_MAX))


class EntryRow(Struct, gc=False):
    transaction_id: int
    leg: int
    time: int | None
    kind: AccountKind
    owner_id: str | None
    shard: int | None
    currency: str
    amount_micros: int
    mature_time: int | None

    def entry(self) -> Entry:
        return Entry(
            self.kind,
            self.owner_id,
            self.shard,
            self.currency,
            self.amount_micros,
            self.mature_time,
        )


class ShareRow(Struct, gc=False):
    transaction_id: int
    tenant_id: int
    time: int
    seller_id: str
    currency: str
    parked_micros: int
    drain_id: int | None
    # The body of the order's latest follow-up.
    latest: str | None


class NetRow(Struct, gc=False):
    """An entry of one of a session's net postings."""

    session_id: int
    transaction_id: int
    time: int
    memo: str
    kind: AccountKind
    owner_id: str | None
    currency: str
    amount_micros: int


class TallyRow(Struct, gc=False):
    first_line_id: int
    last_line_id: int
    time: int
    session_id: int | None
    tenant_id: int
    amount_micros: int
    owner_id: str
    currency: str

    def is_for(self, wallet: tuple[int | None, str, str], segment: Segment) -> bool:
        is_in_tenant = self.tenant_id == ids.tenant_of(segment.first_line_id)
        return is_in_tenant and (self.session_id, self.owner_id, self.currency) == wallet


class PostingPage(NamedTuple):
    transactions: list[TransactionRow]
    # By transaction, but for the lines, which are by their own id.
    entries: dict[int, list[EntryRow]]
    shares: dict[int, list[ShareRow]]
    lines: dict[int, LineRow]


class SessionPage(NamedTuple):
    sessions: list[Session]
    # By session.
    segments: dict[int, list[Segment]]
    nets: dict[int, list[NetRow]]


class LinePage(NamedTuple):
    """What is stored about the lines after the previous page's, up to and with `last_id`."""

    last_id: int
    is_last: bool
    segments: list[Segment]
    tallies: list[TallyRow]
    # Each one's line and key.
    claims: list[tuple[int, str]]
    # Each one's line, origin, step and tenant.
    follow_ups: list[tuple[int, int, int, int]]


class _InLineOrder:
    """A table that has no index by line, sorted once. Each of its rows starts with a line's id."""

    def __init__(self, tx: Tx, name: str, row_type: Any, span: Span) -> None:
        self._tx, self._row_type = tx, row_type
        self._fetch = f"fetch 1 from {name}_by_line"
        self._ahead: list[Any] = []
        tx.run(_SQL[f"open_{name}"], **span._asdict())

    def up_to(self, last_id: int) -> list[Any]:
        while not self._ahead or self._ahead[-1][0] <= last_id:
            if not (result := self._tx.script(self._fetch)).ntuples:
                break
            self._ahead += decode_list(result.get_value(0, 0), self._row_type)
        end = bisect_right(self._ahead, last_id, key=itemgetter(0))
        taken, self._ahead = self._ahead[:end], self._ahead[end:]
        return taken


def tenant_names(tx: Tx) -> dict[int, str]:
    return dict(tx.documents(_SQL["tenants"], tuple[int, str]))


def posting_pages(tx: Tx, span: Span) -> Iterator[PostingPage]:
    after, last = span
    while rows := _read(tx, "transactions", TransactionRow, after=after, last=last, rows=PAGE_ROWS):
        bounds = {"first": rows[0].id, "last": rows[-1].id}
        line_ids = [row.first_line_id for row in rows if row.first_line_id]
        segments = read_segments(tx, _SQL["segments_holding"], ids=line_ids)
        yield PostingPage(
            rows,
            _by("transaction_id", _read(tx, "entries", EntryRow, **bounds)),
            _by("transaction_id", _read(tx, "shares", ShareRow, **bounds)),
            {line.id: line for segment in segments for line in segment.rows()},
        )
        after = rows[-1].id


def session_pages(tx: Tx, span: Span) -> Iterator[SessionPage]:
    after, last = span
    while rows := tx.documents(_SQL["sessions"], Session, after=after, last=last, rows=PAGE_ROWS):
        bounds = {"first": rows[0].id, "last": rows[-1].id}
        yield SessionPage(
            rows,
            _by("session_id", read_segments(tx, _SQL["journals"], **bounds)),
            _by("session_id", _read(tx, "nets", NetRow, **bounds)),
        )
        after = rows[-1].id


def line_pages(tx: Tx, span: Span) -> Iterator[LinePage]:
    claims = _InLineOrder(tx, "claims", tuple[int, str], span)
    follow_ups = _InLineOrder(tx, "follow_ups", tuple[int, int, int, int], span)
    after = span.after
    while after < span.last:
        segments = read_segments(tx, _SQL["segments"], after=after, last=span.last, rows=PAGE_ROWS)
        # It ends just before the next segment, so that nothing between the two is missed.
        start = segments[-1].first_line_id if segments else after
        last = tx.value(_SQL["before_next_segment"], int, after=start, last=span.last)
        tallies = _read(tx, "tallies", TallyRow, after=after, last=last)
        is_last = last == span.last
        others = follow_ups.up_to(INT64_MAX if is_last else last)
        yield LinePage(last, is_last, segments, tallies, claims.up_to(last), others)
        after = last
    tx.script("close all")


def read_ahead(pages: Iterator[T]) -> Generator[T, None, None]:
    """Lets the database work on the next page while the caller checks this one."""
    with ThreadPoolExecutor(1, "audit") as reader:
        coming = reader.submit(next, pages, None)
        while (page := coming.result()) is not None:
            coming = reader.submit(next, pages, None)
            yield page


def _read(tx: Tx, name: str, row_type: type[Row], **params: object) -> list[Row]:
    """The query gives one JSON array for each field, which PostgreSQL builds faster than rows."""
    result = tx.run(_SQL[name], **params)
    columns = [
        decode_list(result.get_value(0, place), field_type)
        for place, field_type in enumerate(_field_types(row_type))
    ]
    return list(map(row_type, *columns))


@cache
def _field_types(row_type: type[Struct]) -> list[Any]:
    return [field.type for field in fields(row_type)]


def _by(name: str, rows: Iterable[T]) -> dict[int, list[T]]:
    groups = defaultdict(list)
    for row in rows:
        groups[getattr(row, name)].append(row)
    return groups
