"""Page sizes, and the opaque tokens that say where a page ended."""

import base64
import hashlib
from bisect import bisect_right
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from itertools import accumulate
from typing import Annotated, Any, Generic, NamedTuple, TypeVar

import msgspec

from ledger_core.limits import (
    DEFAULT_PAGE_SIZE,
    END_OF_TIME,
    INT64_MAX,
    MAX_PAGE_BYTES,
    MAX_PAGE_SIZE,
)
from ledger_core.model.checks import check_range, invalid

T = TypeVar("T")

# Sorts after every id, since none is this long.
LAST_ID = "\U0010ffff" * 65
# The decoder recurses on a thread's small stack. A true token has fewer brackets than this.
_MOST_BRACKETS = 1_000

# What a token may hold. These bounds keep a forged one from reaching SQL with a wild value.
Id = Annotated[int, msgspec.Meta(ge=0, le=INT64_MAX)]
Time = Annotated[int, msgspec.Meta(ge=0, le=END_OF_TIME)]
Text = Annotated[str, msgspec.Meta(pattern=r"\A[^\x00]*\Z", max_length=256)]


class Page(NamedTuple, Generic[T]):
    items: list[T]
    # Empty on the last page.
    next_token: str


def page_size(asked: int) -> int:
    check_range("page_size", asked, 0, MAX_PAGE_SIZE)
    return asked or DEFAULT_PAGE_SIZE


def fitting(byte_counts: Iterable[int]) -> int:
    """How many items of these sizes fit one reply. The first always does."""
    return max(1, bisect_right(list(accumulate(byte_counts)), MAX_PAGE_BYTES))


class Listing:
    """One list of one tenant, named with everything in the request that decides what is in it.

    A place means nothing in another list, so each page token carries a digest of its own.
    """

    def __init__(self, tenant_id: int, name: str, *filters: object) -> None:
        named = msgspec.json.encode([tenant_id, name, *filters])
        self._digest = hashlib.blake2s(named, digest_size=8).hexdigest()

    def place(self, page_token: str, shape: Any, start: T) -> T:
        """Where the last page ended, or `start` if there was none."""
        digest, place = decode_token(page_token, tuple[str, shape], (self._digest, start))
        if digest != self._digest:
            raise invalid("page_token", "must come with the same filter as the first page had")
        return place

    def cut(
        self,
        items: Sequence[T],
        size: int,
        place_of: Callable[[T], object],
        bytes_of: Callable[[T], int] | None = None,
    ) -> Page[T]:
        """Makes a page from up to one item more than `size`, which shows whether there is a next.

        With `bytes_of`, the page also ends where the reply would be too large.
        """
        if bytes_of:
            size = fitting(map(bytes_of, items[:size]))
        has_next = len(items) > size
        return Page(list(items[:size]), self.token(place_of(items[size - 1])) if has_next else "")

    def token(self, place: object) -> str:
        return encode_token((self._digest, place))


def encode_token(place: object) -> str:
    """A token that is tied to no filter, as the feed's cursor is. Pages use `Listing`."""
    return base64.urlsafe_b64encode(msgspec.json.encode(place)).decode()


def decode_token(token: str, shape: Any, start: T, field: str = "page_token") -> T:
    if not token:
        return start
    with suppress(ValueError, RecursionError):
        document = base64.b64decode(token, b"-_", validate=True)
        if document.count(b"[") + document.count(b"{") <= _MOST_BRACKETS:
            place: T = msgspec.json.decode(document, type=shape)
            return place
    raise invalid(field, "is not one that this call gave out")
