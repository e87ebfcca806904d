"""How a row's class declares its table. A commit's SQL is made from these declarations.

A field is the column of the same name. `str`, `int` and `bool` are text, bigint and boolean, and
the aliases below are for the rest.
"""

from enum import Enum, StrEnum, auto
from typing import Annotated, ClassVar, NamedTuple

from msgspec import Struct


class Stored(Enum):
    """How a field differs from its column."""

    TIME = auto()
    # The time of the commit that writes the row, which is sent only once.
    COMMIT_TIME = auto()
    HASH = auto()
    KEY = auto()
    NUMERIC = auto()
    # Only triggers write it. Rules keep it up to date in memory, for the rules that follow.
    BY_TRIGGER = auto()
    # Not a column. Every key that a commit asks for has a row in memory, blank if none is stored,
    # and a blank one is inserted only if it has changed or this field has been set.
    IN_USE = auto()
    # Text that may have line breaks.
    NOTE = auto()
    # Lines of JSON, stored as one text.
    LINES = auto()
    # The same, but there may be none.
    OPTIONAL_LINES = auto()
    INTEGERS = auto()
    TEXTS = auto()
    JSON = auto()


class EnumType(NamedTuple):
    """The name of a column's enum type in SQL."""

    name: str


Time = Annotated[int, Stored.TIME]
CommitTime = Annotated[int, Stored.COMMIT_TIME]
Hash = Annotated[str, Stored.HASH]
Key = Annotated[str, Stored.KEY]
Numeric = Annotated[int, Stored.NUMERIC]
ByTrigger = Annotated[int, Stored.BY_TRIGGER]
InUse = Annotated[bool, Stored.IN_USE]
Note = Annotated[str, Stored.NOTE]
Lines = Annotated[list[str], Stored.LINES]
OptionalLines = Annotated[list[str], Stored.OPTIONAL_LINES]
Integers = Annotated[list[int], Stored.INTEGERS]
Texts = Annotated[list[str], Stored.TEXTS]


class Lock(StrEnum):
    """What a commit locks by name, in this order, after its shard."""

    SCOPE = auto()
    OWNER = auto()
    # Only an offer that has had a stock has this lock.
    STOCK = auto()


class Table(NamedTuple):
    name: str
    # Empty for history, which a commit only adds to.
    key: tuple[str, ...] = ()
    # The lock that guards a row, and the column that names it.
    guard: tuple[Lock, str] | None = None
    has_tenant: bool = True
    # False for rows that a query works out, which a commit never writes.
    is_stored: bool = True


class Row(Struct, array_like=True, gc=False):
    table: ClassVar[Table]
