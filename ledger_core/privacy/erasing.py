"""Erases an owner's notes and metadata.

The erasure is logged first, and the text is then removed in short transactions. So wherever it is
killed, `verify` finds nothing, and running it again finishes it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from ledger_core.ledger import Context
from ledger_core.model import texts
from ledger_core.model.lines import line_decoder
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import named_queries
from ledger_core.privacy import owners
from ledger_core.rules.erasure import EraseOwner

_SQL = named_queries(__package__, "owners")


@dataclass
class Erased:
    """Counts of the lines and memos that had text."""

    time: int
    lines: int = 0
    memos: int = 0
    # Schema version 1 hashed the text itself, so these keep theirs.
    hashed_lines: int = 0
    hashed_memos: int = 0


def erase(context: Context, owner_id: str) -> Erased:
    done = Erased(context.run(EraseOwner(owner_id)))

    def remove(line_ids: Sequence[int] = (), transaction_ids: Sequence[int] = ()) -> None:
        if line_ids or transaction_ids:
            wanted = {"line_ids": list(line_ids), "transaction_ids": list(transaction_ids)}
            with context.read(Mode.HOUSEKEEPING) as tx:
                tx.queue(_SQL["erase"], owner_id=owner_id, **wanted)
            done.lines += len(line_ids)
            done.memos += len(transaction_ids)

    for currency in context.ledger.tenants.fresh_config(context.caller.tenant_id).currencies:
        for rows in owners.line_pages(context, owner_id, currency, done.time):
            remove(line_ids=[row.id for row in rows if row.text])
            as_hashed = [line_decoder.decode(row.body) for row in rows]
            done.hashed_lines += sum([any(texts.free_text(line)) for line in as_hashed])
        for payouts in owners.payout_pages(context, owner_id, currency):
            covered = [each for each in payouts if each.header.time <= done.time]
            remove(transaction_ids=[each.header.id for each in covered if each.note])
            done.hashed_memos += sum([bool(p.memo().note and not p.note) for p in covered])
    for noted in owners.noted_pages(context, owner_id, done.time):
        remove(transaction_ids=noted)
    return done
