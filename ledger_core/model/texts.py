"""Free text: the notes and metadata that callers send, which may have to be erased.

It is stored beside a line's body or a memo, as one line of JSON. The hashed form has only its size
and its digest, so the chains outlive it. The salt goes with the text, so that what is left cannot
confirm a guess. Schema version 1 kept free text in the hashed form, where it stays.
"""

from base64 import urlsafe_b64encode
from hashlib import sha256
from secrets import token_urlsafe

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger_core.model.lines import Kind, Line, encode

# The name in the metadata under which each of several parts of an imported balance has the whole.
OPENING_MICROS = "opening_micros"
IMPORT_PREFIX = "import:"
_SALT_BYTES = _DIGEST_BYTES = 16


class Text(Struct, omit_defaults=True, gc=False):
    salt: str
    metadata: dict[str, str] | None = None
    note: str = ""


decode = msgspec.json.Decoder(Text).decode


def salted(metadata: dict[str, str] | None, note: str) -> str:
    return encode(Text(token_urlsafe(_SALT_BYTES), metadata, note)).decode()


def digest_of(text: str) -> str:
    return urlsafe_b64encode(sha256(text.encode()).digest()[:_DIGEST_BYTES]).decode().rstrip("=")


def is_sound(digest: str, text: str | None) -> bool:
    """Text that is gone passes. Only `verify` asks whether an erasure accounts for that."""
    return not text or digest_of(text) == digest


def free_text(line: Line) -> tuple[dict[str, str] | None, str]:
    """The line's metadata and note, except what the ledger wrote itself and relies on."""
    metadata = line.detail.metadata or None
    is_imported = line.kind is Kind.TOP_UP and line.reference_id.startswith(IMPORT_PREFIX)
    if is_imported and metadata and metadata.keys() == {OPENING_MICROS}:
        metadata = None
    # A lapse's note is the name of a reason.
    return metadata, "" if line.kind is Kind.LAPSE else line.detail.note


def split(line: Line) -> tuple[Line, str]:
    """The line as it is hashed, and its text."""
    metadata, note = free_text(line)
    if not metadata and not note:
        return line, ""
    text, detail = salted(metadata, note), line.detail
    detail = replace(
        detail,
        metadata=None if metadata else detail.metadata,
        note="" if note else detail.note,
        text_digest=digest_of(text),
        text_size=len(text),
    )
    return replace(line, detail=detail), text


def joined(line: Line, text: str) -> Line:
    """Undoes `split`, in place. If the text is gone, it is as if the line never had any."""
    detail, found = line.detail, decode(text) if text else Text("")
    line.detail = replace(
        detail,
        metadata=found.metadata or detail.metadata,
        note=found.note or detail.note,
        text_digest="",
        text_size=0,
    )
    return line
