"""A part's Parquet files. They hold what is hashed just as it was hashed. See docs/archive.md."""

from collections.abc import Mapping, Sequence
from hashlib import sha256
from typing import Any

import pyarrow as pa
from pyarrow import parquet

from ledger_core.archive.place import Place, PlaceError
from ledger_core.model import cuts
from ledger_core.model.cuts import Cut, File

# One file's values, by column.
Columns = Mapping[str, Sequence[Any]]

_INTEGER, _TEXT = pa.int64(), pa.string()
SCHEMAS = {
    "transactions": pa.schema(
        {
            "id": _INTEGER,
            "time": _INTEGER,
            "header": _TEXT,
            "memo": _TEXT,
            "hash": _TEXT,
            "note": _TEXT,
        }
    ),
    "segments": pa.schema(
        {
            "first_line_id": _INTEGER,
            "time": _INTEGER,
            "session_id": _INTEGER,
            "first_number": _INTEGER,
            "item_count": _INTEGER,
            "scope": _TEXT,
            "token_id": _INTEGER,
            "hash": _TEXT,
            "texts": _TEXT,
            "bodies": _TEXT,
            "epoch": _INTEGER,
        }
    ),
    "sessions": pa.schema(
        {
            "id": _INTEGER,
            "scope": _TEXT,
            "epoch": _INTEGER,
            "head_hash": _TEXT,
            "open_time": _INTEGER,
            "settle_time": _INTEGER,
        }
    ),
}


class AlteredFile(PlaceError):
    """A file is not the one that was written."""


def folder_of(tenant_id: int) -> str:
    return f"archive/tenant-{tenant_id}"


def write(place: Place, tenant_id: int, number: int, kind: str, columns: Columns) -> File:
    sink = pa.BufferOutputStream()
    table = pa.table(columns, schema=SCHEMAS[kind])
    parquet.write_table(table, sink, compression="zstd", use_dictionary=False)
    content = sink.getvalue()
    file = _named(tenant_id, number, kind, sha256(content).hexdigest(), "parquet")
    place.write(file.name, content)
    return file


def read(place: Place, file: File) -> Columns:
    table = parquet.ParquetFile(pa.BufferReader(checked(place, file))).read(use_threads=False)
    columns: Columns = table.to_pydict()
    return columns


def checked(place: Place, file: File) -> pa.Buffer:
    """Raises MissingFile or AlteredFile."""
    content = place.read(file.name)
    if sha256(content).hexdigest() != file.sha256:
        raise AlteredFile(f"{place}/{file.name} was altered")
    return content


def cut_file(cut: Cut) -> File:
    """The copy of the cut's record, with which the files can be understood alone."""
    return _named(cut.tenant_id, cut.number, "cut", cuts.digest(cut.text()), "json")


def files_of(cut: Cut) -> list[File]:
    return [*cut.files.values(), cut_file(cut)]


def _named(tenant_id: int, number: int, kind: str, digest: str, suffix: str) -> File:
    """With the digest in its name, no file can replace another, even of another ledger."""
    return File(f"{folder_of(tenant_id)}/{number:08}-{kind}-{digest[:32]}.{suffix}", digest)
