"""Parameters as PostgreSQL reads them: text, whose type the query gives with a cast."""

import struct
from collections.abc import Collection, Sequence

import msgspec
from psycopg.postgres import types

_encode = msgspec.json.Encoder().encode
_COLLECTIONS = (list, tuple, set, frozenset)
_UUID_OID = types["uuid"].oid


class Binary(bytes):
    """A parameter in PostgreSQL's binary format. Only a commit sends these."""


def encode(value: object) -> bytes | None:
    """Bytes are taken to be encoded already."""
    if value is None or isinstance(value, bytes):
        return value
    if isinstance(value, _COLLECTIONS):
        return array(value)
    text = str(value)
    # libpq would end the value there without a word.
    if "\0" in text:
        raise ValueError("a parameter holds a NUL")
    return text.encode()


def array(values: Collection[object]) -> bytes:
    """JSON and PostgreSQL spell numbers, booleans, nulls and strings alike, as long as the strings
    have no control characters. That is so for ids and for JSON texts.
    """
    return b"{%b}" % _encode(values)[1:-1]


def uuid_array(keys: Sequence[str | None]) -> Binary:
    """Each element follows its length, which is -1 for a null."""
    if all(keys):
        elements = "00000010".join(["", *keys])  # type: ignore[list-item]
    else:
        elements = "".join(["00000010" + key if key else "ffffffff" for key in keys])
    return Binary(struct.pack("!5i", 1, 1, _UUID_OID, len(keys), 1) + bytes.fromhex(elements))
