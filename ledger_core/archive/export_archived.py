"""History that was archived before it was exported, read from the archive's files."""

from collections.abc import Sequence
from functools import partial

import msgspec
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet

from ledger_core.archive import export_files, files
from ledger_core.archive.export_files import Mark, Read, Rows
from ledger_core.archive.place import MissingFile, Place
from ledger_core.errors import Reason, Refusal
from ledger_core.limits import DAY
from ledger_core.model import ids
from ledger_core.model.cuts import Cut, time_text
from ledger_core.model.history import Header
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "export")
_HEADERS = msgspec.json.Decoder(Header)


class Archived:
    """One tenant's archive. It keeps the rows of one cut in memory at a time."""

    def __init__(self, place: Place) -> None:
        self._place = place
        self._loaded: tuple[int, pa.Table, pa.Table] | None = None

    def cut_beyond(self, tx: Tx, marks: Sequence[Mark]) -> Cut | None:
        """The first cut that has a row after one of the marks."""
        time = max((mark.time for mark in marks), default=0)
        while cut := _cut_after(tx, time):
            if any(head_of(cut, mark).time > mark.time for mark in marks):
                return cut
            time = cut.end_time
        return None

    def has(self, tx: Tx, mark: Mark) -> bool:
        """Whether the archive has a commit of the mark's shard at the mark's time."""
        cut = _cut_after(tx, mark.time)
        return cut is not None and (
            mark == head_of(cut, mark)
            or any(mark.time in rows["time"].to_pylist() for rows in self._of_shard(cut, mark))
        )

    def next_part(self, cut: Cut, marks: Sequence[Mark]) -> tuple[int, list[Mark]]:
        """The end of the cut's first day that has rows after the marks, and the marks then."""
        ahead = [
            [rows.filter(pc.field("time") > mark.time) for rows in self._of_shard(cut, mark)]
            for mark in marks
        ]
        first_time = min(pc.min(rows["time"]).as_py() for pair in ahead for rows in pair if rows)
        until_time = min(cut.end_time, (first_time // DAY + 1) * DAY)
        ends = []
        for mark, pair in zip(marks, ahead, strict=True):
            taken = transactions, segments = [r.filter(pc.field("time") < until_time) for r in pair]
            ends.append(
                Mark(
                    mark.transaction_id + len(transactions),
                    mark.line_id + export_files.total(segments["line_count"]),
                    max(pc.max(rows["time"]).as_py() or mark.time for rows in taken),
                )
            )
        return until_time, ends

    def reads(self, cut: Cut, starts: Sequence[Mark], ends: Sequence[Mark]) -> list[Read]:
        transactions, segments = self._load(cut)
        return export_files.reads(
            starts, ends, partial(_read_lines, segments), partial(_read_postings, transactions)
        )

    def _of_shard(self, cut: Cut, mark: Mark) -> tuple[pa.Table, pa.Table]:
        """The cut's transactions and segments in the mark's shard."""
        start = mark.line_id - ids.count_of(mark.line_id)
        whole = [range(start, start + (1 << ids.COUNT_BITS) - 1)]
        transactions, segments = self._load(cut)
        return (
            _within(transactions.select(["id", "time"]), "id", whole),
            _within(segments.drop_columns("bodies"), "first_line_id", whole),
        )

    def _load(self, cut: Cut) -> tuple[pa.Table, pa.Table]:
        if self._loaded is None or self._loaded[0] != cut.number:
            transactions = self._table(cut, "transactions").drop_columns(["hash", "note"])
            segments = self._table(cut, "segments").drop_columns(["hash", "texts"])
            counts = pc.add(pc.count_substring(segments["bodies"], "\n").cast(pa.int64()), 1)
            self._loaded = cut.number, transactions, segments.append_column("line_count", counts)
        return self._loaded[1:]

    def _table(self, cut: Cut, kind: str) -> pa.Table:
        try:
            content = files.checked(self._place, cut.files[kind])
        except MissingFile as error:
            raise Refusal(
                Reason.ARCHIVED,
                f"history before {time_text(cut.end_time)} was archived before it was exported, "
                f"and {error}; give the archive's place with --archive",
            ) from None
        except files.AlteredFile as error:
            raise Refusal(Reason.CHAIN_BROKEN, str(error)) from None
        return pyarrow.parquet.ParquetFile(pa.BufferReader(content)).read()


def _cut_after(tx: Tx, time: int) -> Cut | None:
    cut: Cut | None = tx.value(_SQL["cut_after"], Cut, time=time)
    return cut


def head_of(cut: Cut, mark: Mark) -> Mark:
    """Where the mark's shard stood at the cut."""
    head = cut.head(mark.line_id >> ids.COUNT_BITS)
    return Mark(head.last_transaction_id, head.last_line_id, head.last_time)


def _within(rows: pa.Table, column: str, ranges: Sequence[range]) -> pa.Table:
    key = pc.field(column)
    return pa.concat_tables(rows.filter((key >= r.start) & (key < r.stop)) for r in ranges)


def _read_lines(of_cut: pa.Table, line_ids: Sequence[range], tx: Tx) -> Rows:
    segments = _within(of_cut, "first_line_id", line_ids)
    bodies = "\n".join(segments["bodies"].to_pylist()).encode()
    return export_files.line_rows(tx, segments.drop_columns("bodies"), bodies)


def _read_postings(of_cut: pa.Table, transaction_ids: Sequence[range], _: Tx) -> Rows:
    rows = _within(of_cut, "id", transaction_ids)
    headers = _HEADERS.decode_lines("\n".join(rows["header"].to_pylist()))
    transactions = [(h.id, h.time, h.kind, h.session_id, len(h.entries)) for h in headers]
    legs = [
        (h.id, leg, e.kind, e.owner_id, e.currency, e.amount_micros, e.mature_time)
        for h in headers
        for leg, e in enumerate(h.entries)
    ]
    memos = {
        header.id: memo
        for header, memo in zip(headers, rows["memo"].to_pylist(), strict=True)
        if memo and header.kind not in export_files.IGNORED_MEMOS
    }
    return export_files.posting_rows(
        _table(transactions, export_files.TRANSACTIONS), _table(legs, export_files.ENTRIES), memos
    )


def _table(rows: Sequence[tuple[object, ...]], columns: dict[str, pa.DataType]) -> pa.Table:
    return pa.Table.from_struct_array(pa.array(rows, pa.struct(columns)))
