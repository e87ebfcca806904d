"""The log of who did what."""

from typing import NamedTuple

import msgspec

from ledger_core.ledger import Context
from ledger_core.limits import END_OF_TIME
from ledger_core.model import chains
from ledger_core.model.checks import check_optional_id
from ledger_core.model.history import read_memo
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.reports import paging
from ledger_core.reports.paging import Page
from ledger_core.reports.summaries import summary

_SQL = named_queries(__package__, "actions")
# A page ends early once it has read this much, which takes many bulk changes in a row.
PAGE_BYTES = 8 * 1024 * 1024
# With notes and labels at their longest, this keeps a reply well within what gRPC clients accept.
_REPLY_BYTES = 3 * 1024 * 1024


class LoggedAction(NamedTuple):
    transaction_id: int
    time: int
    # Zero for the command line.
    token_id: int
    actor: str
    method: str
    # Empty if it concerns no owner, or several.
    owner_id: str
    summary: str


def actions(
    context: Context,
    owner_id: str = "",
    token_id: int = 0,
    page_size: int = 0,
    page_token: str = "",
) -> Page[LoggedAction]:
    """Newest first. With an owner, a bulk change shows only that owner's part."""
    check_optional_id("owner_id", owner_id)
    listing = paging.Listing(context.caller.tenant_id, "actions", owner_id, token_id)
    size = paging.page_size(page_size)
    time, last_id = listing.place(page_token, tuple[paging.Time, paging.Id], (END_OF_TIME, 0))
    with context.read(Mode.LOOKUP) as tx:
        rows = tx.documents(
            _SQL["page"],
            tuple[int, int, str | None, str | None],
            owner_id=owner_id,
            token_id=token_id,
            time=time,
            id=last_id,
            limit=size + 1,
            bytes=PAGE_BYTES,
        )
    found, room = [], _REPLY_BYTES
    for posted_id, posted_time, memo, note in rows[:size]:
        if memo is None or room < 0:
            break
        try:
            found.append(action := _read(posted_id, posted_time, memo, note, owner_id))
        except (ArithmeticError, LookupError, TypeError, ValueError, msgspec.DecodeError) as error:
            raise chains.broken(f"transaction {posted_id}") from error
        room -= len(f"{action.actor}{action.summary}".encode())
    return Page(found, listing.cut(rows, len(found), lambda row: (row[1], row[0])).next_token)


def _read(posted_id: int, time: int, text: str, note: str | None, owner_id: str) -> LoggedAction:
    memo = read_memo(text, note)
    if memo.action is None:
        raise ValueError("the memo has no action")
    facts = [fact for fact in memo.action.facts if owner_id in ("", fact.owner_id)]
    owner_ids = {fact.owner_id for fact in facts}
    return LoggedAction(
        posted_id,
        time,
        memo.token_id,
        memo.action.actor,
        memo.action.method,
        owner_ids.pop() if len(owner_ids) == 1 else "",
        summary(facts, memo.note),
    )
