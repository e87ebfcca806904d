"""Copies a tenant's history to files, a part of bounded size at a time. Nothing here checks it."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from ledger_core.archive import files
from ledger_core.archive.place import Place
from ledger_core.model.cuts import Cut, File, Head
from ledger_core.model.lines import encode
from ledger_core.postgres.database import Database, Mode
from ledger_core.postgres.postings import Postings
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "copying")
# About how many lines and transactions a part has together, which bounds a run's memory.
PART_ROWS = 100_000
# A part's end is chosen among the times of so many rows of each shard.
_SAMPLES = 50

_Table = defaultdict[str, list[Any]]


class Copied(NamedTuple):
    end_time: int
    files: dict[str, File]
    # Only their ids are filled in. They are where the database says that the part ends.
    ends: list[Head]


def count_lines(database: Database, last: Cut, before: int) -> int:
    """How many lines are left to copy."""
    with database.transaction(last.tenant_id, Mode.SCAN) as tx:
        starts = _starts(tx, last.heads)
        ends = _ends(tx, starts, before)
    return sum(end.last_line_id for end in ends) - sum(start.last_line_id for start in starts)


def copy_parts(database: Database, place: Place, last: Cut, before: int) -> Iterator[Copied]:
    """No commit from before that time may still be under way."""
    number, start_time, heads = last.number, last.end_time, last.heads
    unsettled: list[int] | None = None
    while start_time < before:
        with database.transaction(last.tenant_id, Mode.SCAN) as tx:
            if unsettled is None:
                unsettled = tx.documents(_SQL["unsettled_at_cut"], int)
            starts = _starts(tx, heads)
            step = max(PART_ROWS // _SAMPLES, 1)
            full = tx.value(_SQL["full_at"], int, **_arrays(starts), step=step, samples=_SAMPLES)
            end_time = before if full is None else min(before, full + 1)
            heads = _ends(tx, starts, end_time)
            tables, unsettled = _read(tx, starts, heads, unsettled, end_time)
        if not any(column for table in tables.values() for column in table.values()):
            return
        number, start_time = number + 1, end_time
        written = {
            kind: files.write(
                place, last.tenant_id, number, kind, {n: tables[kind][n] for n in schema.names}
            )
            for kind, schema in files.SCHEMAS.items()
        }
        del tables
        yield Copied(end_time, written, heads)


def _starts(tx: Tx, heads: list[Head]) -> list[Head]:
    tx.queue(_SQL["walk_indexes"])
    known = {head.shard_id: head for head in heads}
    return [known.get(each) or Head.at_start(each) for each in tx.documents(_SQL["shards"], int)]


def _arrays(heads: list[Head]) -> dict[str, Any]:
    return {
        "transaction_ids": [head.last_transaction_id for head in heads],
        "line_ids": [head.last_line_id for head in heads],
        "session_ids": [head.last_session_id for head in heads],
    }


def _ends(tx: Tx, starts: list[Head], time: int) -> list[Head]:
    found = tx.documents(_SQL["ends"], int, **_arrays(starts), time=time)
    return list(
        map(Head, [start.shard_id for start in starts], found[::3], found[1::3], found[2::3])
    )


def _read(
    tx: Tx, starts: list[Head], ends: list[Head], unsettled: list[int], end_time: int
) -> tuple[dict[str, _Table], list[int]]:
    """Also gives the sessions that are unsettled at the part's end."""
    tables: dict[str, _Table] = {kind: defaultdict(list) for kind in files.SCHEMAS}
    session_ids = list(unsettled)
    for start, end in zip(starts, ends, strict=True):
        _add_transactions(tx, tables["transactions"], start, end)
        _add_segments(tx, tables["segments"], start, end)
        session_ids += range(start.last_session_id + 1, end.last_session_id + 1)
    settled = tx.documents(_SQL["settled"], list[Any], ids=session_ids, time=end_time)
    for place, name in enumerate(files.SCHEMAS["sessions"].names):
        tables["sessions"][name] = [row[place] for row in settled]
    return tables, sorted(set(session_ids) - {row[0] for row in settled})


def _add_transactions(tx: Tx, table: _Table, start: Head, end: Head) -> None:
    bounds = {"after": start.last_transaction_id, "last": end.last_transaction_id}
    if found := tx.value(_SQL["transactions"], Postings, **bounds):
        table["id"] += found.ids
        table["time"] += found.times
        table["header"] += map(encode, found.headers())
        table["memo"] += found.memos
        table["note"] += found.notes
        table["hash"] += found.hashes


def _add_segments(tx: Tx, table: _Table, start: Head, end: Head) -> None:
    result = tx.run(_SQL["segments"], after=start.last_line_id, last=end.last_line_id)
    for place, field in enumerate(files.SCHEMAS["segments"]):
        values = [result.get_value(row, place) for row in range(result.ntuples)]
        is_text = field.type == "string"
        table[field.name] += values if is_text else [each and int(each) for each in values]
