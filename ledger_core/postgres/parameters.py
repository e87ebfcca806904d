"""Turns parameters into what libpq sends. psycopg's own way costs more than the rules do."""

import re
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import msgspec
from psycopg.postgres import types
from psycopg.pq import Format

_encode = msgspec.json.Encoder().encode
_UUID_OID = types["uuid"].oid


class Encoding(NamedTuple):
    encode: Callable[[Any], bytes | None]
    format: Format = Format.TEXT


def encoding_of(name: str, sql: str) -> Encoding:
    """Chosen by how the query first uses the parameter."""
    before, _, after = sql.partition(f"%({name})s")
    if before.endswith("string_to_table("):
        return Encoding(_one_per_page)
    if after.startswith("::uuid[]"):
        return Encoding(_uuid_array, Format.BINARY)
    return Encoding(_array if re.match(r"::\w+\[\]", after) else _scalar)


def inner_array(values: Sequence[int]) -> str:
    """PostgreSQL has no arrays of arrays, so each inner one travels as text."""
    return _array(values).decode()


def _scalar(value: object) -> bytes | None:
    if value is None:
        return None
    text = str(value)
    # libpq would end the value there without a word.
    if "\0" in text:
        raise ValueError("a parameter holds a NUL")
    return text.encode()


def _array(values: Sequence[object]) -> bytes:
    """JSON and PostgreSQL spell numbers, booleans, nulls and strings alike, as long as the strings
    have no control characters. That is so for ids and for JSON texts.
    """
    # A column of nothing but nulls need not be sent: unnest pads it to the length of the others.
    if values and values[0] is None and values.count(None) == len(values):
        return b"{}"
    return b"{%b}" % _encode(values)[1:-1]


def _one_per_page(texts: Sequence[str]) -> bytes:
    """For lines of JSON, which an array would have to escape. They hold no form feed."""
    return "\f".join(texts).encode()


def _uuid_array(keys: Sequence[str | None]) -> bytes:
    """In binary, each element follows its length, which is -1 for a null."""
    elements = "".join(["00000010" + key if key else "ffffffff" for key in keys])
    return struct.pack("!5i", 1, 1, _UUID_OID, len(keys), 1) + bytes.fromhex(elements)
