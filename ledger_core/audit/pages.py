"""Reads history a bounded page at a time, in the order of its ids."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec import Struct
from msgspec.structs import fields

from ledger_core.commit.evidence import read_segments
from ledger_core.limits import INT64_MAX
from ledger_core.model import ids
from ledger_core.model.history import Memo, Segment, Transaction
from ledger_core.model.lines import Line, line_decoder
from ledger_core.model.rows import Session
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import Tx, decode_list, named_queries

T = TypeVar("T")
Row = TypeVar("Row", bound=Struct)

_SQL = named_queries(__package__, "pages")
_MEMO = msgspec.json.Decoder(Memo)
# About how many rows a page has. It ends on a whole transaction or session.
PAGE_ROWS = 10_000


class Span(NamedTuple):
    """The ids above `after`, up to and with `last`."""

    after: int
    last: int


def span_of(tx: Tx) -> Span:
    """The ids of the transaction's tenant, or all ids."""
    if tx.tenant_id is None:
        return Span(-INT64_MAX - 1, INT64_MAX)
    span: Span = tx.value(_SQL["span"], Span)
    return span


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
    transactions: list[Transaction]
    # By transaction.
    shares: dict[int, list[ShareRow]]


class SessionPage(NamedTuple):
    sessions: list[Session]
    # By session.
    segments: dict[int, list[Segment]]
    nets: dict[int, list[Transaction]]


class LinePage(NamedTuple):
    """What is stored about the lines after the previous page's, up to and with `last_id`."""

    last_id: int
    is_last: bool
    # Each with those of its lines that can be read, and their ids.
    segments: list[tuple[Segment, list[tuple[int, Line]]]]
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
        edge = tx.run(_SQL["edge"]).get_value(0, 0)
        tx.run(_SQL[f"open_{name}"], **span._asdict(), edge=edge)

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


def delete_times(tx: Tx) -> dict[int, str]:
    """By tenant, when its deletion began."""
    return dict(tx.documents(_SQL["deleted_tenants"], tuple[int, str]))


def posting_pages(tx: Tx, span: Span) -> Iterator[PostingPage]:
    after, last = span
    while page := tx.documents(
        _SQL["transaction_ids"], int, after=after, last=last, rows=PAGE_ROWS
    ):
        shares = _read(tx, "shares", ShareRow, first=page[0], last=page[-1])
        in_order = sorted(read_transactions(tx, page), key=attrgetter("header.id"))
        yield PostingPage(in_order, _by("transaction_id", shares))
        after = page[-1]


def session_pages(tx: Tx, span: Span) -> Iterator[SessionPage]:
    after, last = span
    while rows := tx.documents(_SQL["sessions"], Session, after=after, last=last, rows=PAGE_ROWS):
        bounds = {"first": rows[0].id, "last": rows[-1].id}
        nets = read_transactions(tx, tx.documents(_SQL["net_ids"], int, **bounds))
        yield SessionPage(
            rows,
            _by("session_id", read_segments(tx, _SQL["journals"], **bounds)),
            _by("header.session_id", nets),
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
        read = [(segment, _readable_lines(segment)) for segment in segments]
        yield LinePage(last, is_last, read, tallies, claims.up_to(last), others)
        after = last
    tx.script("close all")


def all_rows(tx: Tx, query: str) -> Iterator[list[str]]:
    """For a query with no parameters. The result stays on the server."""
    tx.script(f"declare all_rows no scroll cursor for {query}")
    while (result := tx.script(f"fetch {PAGE_ROWS} from all_rows")).ntuples:
        for row in range(result.ntuples):
            yield [(result.get_value(row, n) or b"").decode() for n in range(result.nfields)]
    tx.script("close all_rows")


def decoded(decoder: msgspec.json.Decoder[T], text: str) -> T | None:
    """None if it is corrupt."""
    try:
        return decoder.decode(text)
    except (msgspec.DecodeError, RecursionError):
        return None


def decoded_memo(text: str) -> Memo | None:
    return decoded(_MEMO, text)


def decoded_lines(bodies: list[str]) -> list[Line | None]:
    try:
        return list(map(line_decoder.decode, bodies))
    except (msgspec.DecodeError, RecursionError):
        return [decoded(line_decoder, body) for body in bodies]


def _readable_lines(segment: Segment) -> list[tuple[int, Line]]:
    numbered = enumerate(decoded_lines(segment.bodies), segment.first_line_id)
    return [(line_id, line) for line_id, line in numbered if line and line_id <= INT64_MAX]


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
    groups, key_of = defaultdict(list), attrgetter(name)
    for row in rows:
        groups[key_of(row)].append(row)
    return groups
