"""Reads ranges of history in bulk, and gives each table's rows as one Parquet file.

History never changes, so every batch can have a short snapshot of its own.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

from ledger_core.archive import export_tables as tables
from ledger_core.errors import Reason, Refusal
from ledger_core.model.history import read_memo
from ledger_core.model.lines import line_decoder
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.queries import Tx, decode, named_queries
from ledger_core.postgres.rereading import read_whole

_SQL = named_queries(__package__, "export")
BATCH_IDS = 16_384
_INT, _TEXT = pa.int64(), pa.string()
# The columns that the queries give. Times come as integers.
_SEGMENTS = dict.fromkeys(
    ("first_line_id", "time", "session_id", "first_number", "items", "line_count"), _INT
)
_PAID_LOTS = {"line_id": _INT, "source": _TEXT, "price_currency": _TEXT}
_TRANSACTIONS = {
    "transaction_id": _INT,
    "time": _INT,
    "kind": _TEXT,
    "session_id": _INT,
    "leg_count": _INT,
}
_ENTRIES = {
    "transaction_id": _INT,
    "leg": _INT,
    "account": _TEXT,
    "owner_id": _TEXT,
    "currency": _TEXT,
    "amount_micros": _INT,
    "mature_time": _INT,
}

Rows = dict[str, pa.Table]


@contextmanager
def snapshot(database: Database, tenant_id: int | None, mode: Mode = Mode.SCAN) -> Iterator[Tx]:
    with database.transaction(tenant_id, mode) as tx:
        tx.queue(_SQL["walk_indexes"])
        yield tx


def make(
    database: Database,
    tenant_id: int,
    transaction_ids: Sequence[range],
    line_ids: Sequence[range],
    advance: Callable[[int], None],
) -> dict[str, tuple[int, pa.Buffer]]:
    """Each table's count of rows and its file. It refuses ranges from which a row is missing."""
    files = {name: _File(schema) for name, schema in tables.SCHEMAS.items()}
    reads = [partial(_read_lines, ids) for ids in _batches(line_ids)]
    reads += [partial(_read_postings, ids) for ids in _batches(transaction_ids)]

    def run(read: Callable[[Tx], Rows]) -> Rows:
        return read_whole(partial(snapshot, database, tenant_id), Mode.STANDBY_SCAN, read)

    def keep(rows: Rows) -> None:
        for name, table in rows.items():
            files[name].add(table)
        advance(len(rows.get("lines", ())))

    # PostgreSQL and Arrow work without the GIL, so two batches are read while one is compressed.
    with ThreadPoolExecutor(2, "export") as threads:
        ahead = []
        for read in reads:
            ahead.append(threads.submit(run, read))
            if len(ahead) > 2:
                keep(ahead.pop(0).result())
        for batch in ahead:
            keep(batch.result())
    _check_count("lines", files["lines"].count, sum(map(len, line_ids)))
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
    found = tx.run(_SQL["segments"], **_bounds(ids))
    segments = _parse(found.get_value(0, 0), _SEGMENTS)
    try:
        bodies = line_decoder.decode_lines(found.get_value(0, 1) or b"")
    except msgspec.DecodeError:
        raise _damaged(f"a line from {ids[0][0]} to {ids[-1][-1]} cannot be read") from None
    _check_count("lines", len(bodies), _total(segments["line_count"]))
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


def _read_postings(ids: Sequence[range], tx: Tx) -> Rows:
    found = tx.run(_SQL["transactions"], **_bounds(ids))
    transactions = _parse(found.get_value(0, 0), _TRANSACTIONS)
    _check_count("transactions", len(transactions), sum(map(len, ids)))
    texts = decode(found.get_value(0, 1) or b"{}", dict[int, str])
    try:
        memos = {posted_id: read_memo(text, None) for posted_id, text in texts.items()}
    except msgspec.DecodeError:
        raise _damaged(f"a memo from {ids[0][0]} to {ids[-1][-1]} cannot be read") from None
    legs = _parse(tx.run(_SQL["entries"], **_bounds(ids)).get_value(0, 0), _ENTRIES)
    _check_count("entries", len(legs), _total(transactions["leg_count"]))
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


def _total(column: pa.ChunkedArray) -> int:
    return int(pc.sum(column, min_count=0).as_py())


def _check_count(noun: str, found: int, expected: int) -> None:
    if found != expected:
        raise _damaged(f"the database has {found:,} {noun} where there should be {expected:,}")


def _damaged(what: str) -> Refusal:
    return Refusal(Reason.CHAIN_BROKEN, f"{what}; run `fleetledger verify`")
