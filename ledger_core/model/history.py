"""History, which is only ever added to: lines in their segments, and transactions.

Hashes rely on the order of the fields of `Entry` and `Header`.
"""

from collections.abc import Iterator
from enum import StrEnum, auto
from typing import Annotated

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ledger_core.model import texts
from ledger_core.model.actions import Action
from ledger_core.model.lines import ItemChange, Kind, Line, line_decoder
from ledger_core.model.tables import (
    CommitTime,
    EnumType,
    Hash,
    Key,
    Lines,
    Numeric,
    OptionalLines,
    Row,
    Table,
    Time,
)


class AccountKind(StrEnum):
    WALLET = auto()
    HELD = auto()
    EARNED = auto()
    RECEIVABLE = auto()
    ISSUANCE = auto()
    REVENUE = auto()
    SETTLEMENT_ACCRUAL = auto()
    NETTING_CLEARING = auto()
    PAID_OUT = auto()
    EXPIRED = auto()


class LineRow(Struct, array_like=True, gc=False):
    """A line, with its place in history."""

    id: int
    time: int
    session_id: int | None
    # Its movement's sequence or, with no session, its transaction's id.
    number: int
    body: str
    text: str = ""

    @property
    def transaction_id(self) -> int | None:
        return None if self.session_id else self.number

    def line(self) -> Line:
        """With its metadata and note, unless they have been erased."""
        line = line_decoder.decode(self.body)
        return texts.joined(line, self.text) if line.detail.text_digest else line

    def has_sound_text(self) -> bool:
        return not self.text or texts.is_sound(
            line_decoder.decode(self.body).detail.text_digest, self.text
        )


class Claim(Row):
    """The line that holds a caller's id, with the first and the latest line that follow it."""

    table = Table("claimed_lines", ("key",), is_stored=False)

    key: Key
    row: LineRow | None
    follow_ups: list[LineRow]
    is_archived: bool = False

    def __post_init__(self) -> None:
        if self.row is None and not self.is_archived:
            raise ValueError("a claim's line is missing")


class NewClaim(Row):
    table = Table("claims", has_tenant=False)

    key: Key
    line_id: int


class NewFollowUp(Row):
    table = Table("follow_ups")

    origin_id: int
    step: int
    line_id: int


class Segment(Row):
    """A run of lines that one commit wrote. In a session it is a link of the chain."""

    table = Table("segments")

    first_line_id: int
    time: CommitTime
    session_id: int | None
    first_number: int
    item_count: int
    scope: str
    token_id: int
    hash: Hash | None = None
    # Each body's free text, as far as the last that has any. No hash covers this.
    texts: OptionalLines = msgspec.field(default_factory=list)
    bodies: Lines = msgspec.field(default_factory=list)

    def text_at(self, place: int) -> str:
        return self.texts[place] if place < len(self.texts) else ""

    def row(self, place: int) -> LineRow:
        line_id = self.first_line_id + place
        number = self.first_number + min(place, self.item_count - 1)
        body, text = self.bodies[place], self.text_at(place)
        return LineRow(line_id, self.time, self.session_id, number, body, text)

    def rows(self) -> Iterator[LineRow]:
        return map(self.row, range(len(self.bodies)))


class Tally(Row):
    """The sum of the lines of one wallet that one commit recorded in one session, or posted."""

    table = Table("tallies")

    first_line_id: int
    last_line_id: int
    amount_micros: Numeric
    session_id: int | None
    owner_id: str
    currency: str
    time: CommitTime


class Entry(Struct, array_like=True, gc=False):
    """One leg. An owner's account has no shard, and the platform's has no owner."""

    kind: AccountKind
    owner_id: str | None
    shard: int | None
    currency: str
    amount_micros: int
    mature_time: int | None = None


class Memo(Struct, frozen=True, omit_defaults=True, gc=False):
    """What a transaction stores that neither its entries nor its lines say."""

    # A payout's or its reversal's.
    payout_id: str = ""
    token_id: int = 0
    # The note is stored beside the memo, which has its digest in its place. See texts.py.
    note: str = ""
    text_digest: str = ""
    # A net's.
    journal_head: str = ""
    # A drain's: the transactions whose parked shares it credits.
    accrual_ids: list[int] | None = None
    # A change to an owner's items that no sale made.
    reference_id: str = ""
    owner_id: str = ""
    scope: str = ""
    items: list[ItemChange] | None = None
    # The shard's latest line at the time, which places the change among its commit's sales.
    after_line_id: int = 0
    action: Action | None = None

    def split(self) -> tuple["Memo", str | None]:
        """The memo as it is hashed, and its note as that is stored."""
        if not self.note:
            return self, None
        text = texts.salted(None, self.note)
        return replace(self, note="", text_digest=texts.digest_of(text)), text


def read_memo(memo_text: str, stored_note: str | None) -> Memo:
    """With its note, unless that has been erased."""
    memo = msgspec.json.decode(memo_text or "{}", type=Memo)
    return replace(memo, note=texts.decode(stored_note).note) if stored_note else memo


class Header(Struct, array_like=True, gc=False):
    id: int
    time: int
    kind: Kind
    key: str | None
    session_id: int | None
    origin_id: int | None
    first_line_id: int | None
    line_count: int
    entries: list[Entry]


class Transaction(Struct, array_like=True, gc=False):
    """A link of a shard's chain, with all that its hash covers. Hashes are in hex."""

    header: Header
    memo_text: str
    line_bodies: list[str]
    previous_hash: str
    hash: str
    # The hash covers this through the digest in the memo.
    note: str | None = None

    def memo(self) -> Memo:
        return read_memo(self.memo_text, self.note)


class NewTransaction(Row):
    table = Table("transactions")

    id: int
    time: CommitTime
    kind: Annotated[Kind, EnumType("posting_kind")]
    key: Key | None
    session_id: int | None
    origin_id: int | None
    first_line_id: int | None
    line_count: int
    leg_count: int
    memo: str
    hash: Hash
    note: str | None


class NewEntry(Row):
    table = Table("entries")

    transaction_id: int
    leg: int
    # Only earnings and debt have one.
    time: Time | None
    kind: Annotated[AccountKind, EnumType("account_kind")]
    owner_id: str | None
    shard: int | None
    currency: str
    amount_micros: int
    mature_time: Time | None


class PostingClaim(Row):
    """A posting that holds a key itself, as a payout or a net does, and its first leg if any."""

    table = Table("claimed_postings", ("key",), is_stored=False)

    key: Key
    id: int
    line_count: int
    memo: str
    owner_id: str | None = None
    currency: str | None = None
    amount_micros: int | None = None
    # Then only its key and its id are left.
    is_archived: bool = False


class LaterLine(Row):
    """One of the lines that follow another, by its place among them."""

    table = Table("later_lines", ("origin_id", "step"), is_stored=False)

    origin_id: int
    step: int
    row: LineRow


class ShardHead(Struct, array_like=True, gc=False):
    id: int
    last_transaction_id: int
    last_line_id: int
    last_session_id: int
    time: int
    hash: str
