"""Reads ranges of history in bulk, and gives each table's rows as one Parquet file.

History never changes, so every batch can have a short snapshot of its own.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet
from msgspec import Struct

from ledger_core.archive import export_tables as tables
from ledger_core.errors import Reason, Refusal
from ledger_core.model.history import read_memo
from ledger_core.model.lines import Kind, line_decoder
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, decode, named_queries
from ledger_core.postgres.rereading import read_whole

_SQL = named_queries(__package__, "export")
BATCH_IDS = 16_384
# These can be long, and say nothing that a table has.
IGNORED_MEMOS = (Kind.NET, Kind.DRAIN, Kind.ACTION)
_INT, _TEXT = pa.int64(), pa.string()
# The columns that the queries give. Times come as integers.
_SEGMENTS = dict.fromkeys(
    ("first_line_id", "time", "session_id", "first_number", "item_count", "line_count"), _INT
)
_PAID_LOTS = {"line_id": _INT, "source": _TEXT, "price_currency": _TEXT}
TRANSACTIONS = {
    "transaction_id": _INT,
    "time": _INT,
    "kind": _TEXT,
    "session_id": _INT,
    "leg_count": _INT,
}
ENTRIES = {
    "transaction_id": _INT,
    "leg": _INT,
    "account": _TEXT,
    "owner_id": _TEXT,
    "currency": _TEXT,
    "amount_micros": _INT,
    "mature_time": _INT,
}

Rows = dict[str, pa.Table]
Read = Callable[[Tx], Rows]


class Mark(Struct, array_like=True):
    """A shard's last ids after one of its commits, and that commit's time.

    A restore mints lost ids again, but never with the same times.
    """

    transaction_id: int
    line_id: int
    time: int = 0


class ArchivedMeanwhile(Exception):
    """Rows that were to be read from the database now have to be read from the archive."""


@contextmanager
def snapshot(database: Database, tenant_id: int | None, mode: Mode = Mode.SCAN) -> Iterator[Tx]:
    with database.transaction(tenant_id, mode) as tx:
        tx.queue(_SQL["walk_indexes"])
        yield tx


def reads(
    starts: Sequence[Mark],
    ends: Sequence[Mark],
    read_lines: Callable[[list[range], Tx], Rows],
    read_postings: Callable[[list[range], Tx], Rows],
) -> list[Read]:
    """One for each batch of the rows between each shard's two marks."""
    pairs = list(zip(starts, ends, strict=True))
    line_ids = [range(start.line_id + 1, end.line_id + 1) for start, end in pairs]
    posted_ids = [range(start.transaction_id + 1, end.transaction_id + 1) for start, end in pairs]
    return [
        *(partial(read_lines, ids) for ids in _batches(line_ids)),
        *(partial(read_postings, ids) for ids in _batches(posted_ids)),
    ]


def database_reads(starts: Sequence[Mark], ends: Sequence[Mark]) -> list[Read]:
    return reads(starts, ends, _read_lines, _read_postings)


def make(
    database: Database,
    tenant_id: int,
    batches: Iterable[Read],
    line_count: int,
    advance: Callable[[int], None],
) -> dict[str, tuple[int, pa.Buffer]]:
    """Each table's count of rows and its file. It refuses history from which a row is missing."""
    files = {name: _File(schema) for name, schema in tables.SCHEMAS.items()}

    def run(read: Read) -> Rows:
        return read_whole(partial(snapshot, database, tenant_id), Mode.STANDBY_SCAN, read)

    def keep(rows: Rows) -> None:
        for name, table in rows.items():
            files[name].add(table)
        advance(len(rows.get("lines", ())))

    # PostgreSQL and Arrow work without the GIL, so two batches are read while one is compressed.
    with ThreadPoolExecutor(2, "export") as threads:
        ahead = []
        for read in batches:
            ahead.append(threads.submit(run, read))
            if len(ahead) > 2:
                keep(ahead.pop(0).result())
        for batch in ahead:
            keep(batch.result())
    _check_count("lines", files["lines"].count, line_count)
    return {name: (file.count, file.finish()) for name, file in files.items()}


class _File:
    def __init__(self, schema: pa.Schema) -> None:
        self.count = 0
        self._sink = pa.BufferOutputStream()
        # A dictionary of ids that never repeat would cost time, and save nothing.
        repeating = [f.name for f in schema if f.name not in ("line_id", "reference_id")]
        self._writer = pyarrow.parquet.ParquetWriter(
            self._sink, schema, compression="zstd", use_dictionary=repeating
        )

    def add(self, rows: pa.Table) -> None:
        if len(rows):
            self.count += len(rows)
            self._writer.write_table(rows)

    def finish(self) -> pa.Buffer:
        self._writer.close()
        return self._sink.getvalue()


def _batches(ranges: Sequence[range]) -> Iterator[list[range]]:
    batch, room = [], BATCH_IDS
    for rest in ranges:
        while rest:
            batch.append(taken := rest[:room])
            rest, room = rest[room:], room - len(taken)
            if not room:
                yield batch
                batch, room = [], BATCH_IDS
    if batch:
        yield batch


def _bounds(ids: Sequence[range]) -> dict[str, list[int]]:
    return {"firsts": [each[0] for each in ids], "lasts": [each[-1] for each in ids]}


def _read_lines(ids: Sequence[range], tx: Tx) -> Rows:
    """Of the segments that start at one of the ids."""
    _check_not_archived(tx, line_ids=[each[0] for each in ids])
    found = tx.run(_SQL["segments"], **_bounds(ids))
    return line_rows(tx, _parse(found.get_value(0, 0), _SEGMENTS), found.get_value(0, 1) or b"")


def _read_postings(ids: Sequence[range], tx: Tx) -> Rows:
    _check_not_archived(tx, transaction_ids=[each[0] for each in ids])
    found = tx.run(_SQL["transactions"], ignored=IGNORED_MEMOS, **_bounds(ids))
    transactions = _parse(found.get_value(0, 0), TRANSACTIONS)
    _check_count("transactions", len(transactions), sum(map(len, ids)))
    legs = _parse(tx.run(_SQL["entries"], **_bounds(ids)).get_value(0, 0), ENTRIES)
    return posting_rows(transactions, legs, decode(found.get_value(0, 1) or b"{}", dict[int, str]))


def _check_not_archived(
    tx: Tx, transaction_ids: Sequence[int] = (), line_ids: Sequence[int] = ()
) -> None:
    if tx.holds(_SQL["is_any_archived"], transaction_ids=transaction_ids, line_ids=line_ids):
        raise ArchivedMeanwhile


def line_rows(tx: Tx, segments: pa.Table, text: bytes) -> Rows:
    """`text` has the segments' bodies, one to a line."""
    try:
        bodies = line_decoder.decode_lines(text)
    except msgspec.DecodeError:
        raise _damaged("a line cannot be read") from None
    _check_count("lines", len(bodies), total(segments["line_count"]))
    lot_ids = tables.paid_lot_ids(bodies)
    listed = tx.run(_SQL["paid_lots"], ids=lot_ids).get_value(0, 0) if lot_ids else None
    lots = _parse(listed, _PAID_LOTS)
    _check_count("lots", len(lots), len(lot_ids))
    lines = tables.lines(segments, bodies)
    return {
        "lines": lines,
        "shares": tables.shares(lines, bodies),
        "item_changes": tables.sold_items(lines, bodies),
        "lot_moves": tables.lot_moves(lines, bodies, lots),
    }


def posting_rows(transactions: pa.Table, legs: pa.Table, texts: Mapping[int, str]) -> Rows:
    """`texts` has the memos, by their transaction."""
    try:
        memos = {posted_id: read_memo(text, None) for posted_id, text in texts.items()}
    except msgspec.DecodeError:
        raise _damaged("a memo cannot be read") from None
    _check_count("entries", len(legs), total(transactions["leg_count"]))
    return {
        "entries": tables.entries(transactions, legs, memos),
        "item_changes": tables.other_items(transactions, memos),
    }


def _parse(text: bytes | None, columns: dict[str, pa.DataType]) -> pa.Table:
    if text is None:
        return pa.schema(columns).empty_table()
    return pyarrow.csv.read_csv(
        pa.BufferReader(text),
        pyarrow.csv.ReadOptions(column_names=list(columns), use_threads=False),
        pyarrow.csv.ParseOptions(delimiter="\t", quote_char=False),
        # By default an owner named "NULL" or "n/a" would be null too.
        pyarrow.csv.ConvertOptions(
            column_types=columns, null_values=[""], strings_can_be_null=True
        ),
    )


def total(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column, min_count=0).as_py())


def _check_count(noun: str, found: int, expected: int) -> None:
    if found != expected:
        raise _damaged(f"the database has {found:,} {noun} where there should be {expected:,}")


def _damaged(what: str) -> Refusal:
    return Refusal(Reason.CHAIN_BROKEN, f"{what}; run `fleetledger verify`")
