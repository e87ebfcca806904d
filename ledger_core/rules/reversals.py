"""The reversal of a transfer: one posting that mirrors every leg, and may overdraw."""

from collections.abc import Sequence

from msgspec.structs import replace

from ledger_core.model import chains, ids
from ledger_core.model.callers import Caller
from ledger_core.model.history import AccountKind, Claim, Entry, LineRow, Memo
from ledger_core.model.lines import Detail, Kind, Line
from ledger_core.model.lots import PLAIN
from ledger_core.model.rows import Balance, Session, SessionState
from ledger_core.rules import erasure, lots
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Confirmation, Operation, confirm


class ReverseTransfer(Operation[Confirmation]):
    """`rows` are all of the transfer's lines, verified. If it was recorded, settle it first."""

    def __init__(self, caller: Caller, rows: Sequence[LineRow], note: str) -> None:
        self.caller = caller
        self.first = rows[0]
        self.legs = [row.line() for row in rows]
        self.owner_ids = [leg.owner_id for leg in self.legs]
        self.note = note
        self.origin_key = ids.tenant_key(caller.tenant_id, Kind.TRANSFER, self.legs[0].reference_id)
        self.weight = len(rows)

    def declare(self, needs: Needs) -> None:
        needs[Claim].add(self.origin_key)
        erasure.declare_copy(needs, self.legs[0], self.owner_ids)
        if self.first.session_id:
            needs[Session].add(self.first.session_id)
        for leg in self.legs:
            needs[Balance].add(wallet := (leg.owner_id, leg.currency))
            if leg.amount_micros > 0:
                needs.debits[wallet] += leg.amount_micros
            needs.may_overdraw.add(wallet)
            lots.declare_moved(needs, leg.detail.lots)

    def apply(self, books: Books) -> Confirmation:
        first = self.first
        books.check_unarchived(self.origin_key, "the transfer")
        if earlier := books.follow_ups.get(first.id):
            return confirm(earlier[0], replayed=True)
        if first.session_id and books[Session][first.session_id].state != SessionState.SETTLED:
            raise chains.broken(f"session {first.session_id}")

        legs = [erasure.as_copied(books, leg, first.time, self.owner_ids) for leg in self.legs]
        lines = [self._mirror(books, leg) for leg in legs]
        books.post(
            Kind.TRANSFER_REVERSAL,
            [
                Entry(AccountKind.WALLET, n.owner_id, None, n.currency, n.amount_micros)
                for n in lines
            ],
            AccountKind.REVENUE,
            lines=lines,
            key=ids.reversal_key(first.id),
            origin_id=first.id,
            memo=Memo(token_id=self.caller.token_id),
        )
        return confirm(books.follow_ups[first.id][0], replayed=False)

    def _mirror(self, books: Books, leg: Line) -> Line:
        detail = Detail(leg.detail.metadata, self.note, leg=leg.detail.leg)
        line = replace(
            leg,
            kind=Kind.TRANSFER_REVERSAL,
            amount_micros=-leg.amount_micros,
            token_id=self.caller.token_id,
            by_game_server=False,
            detail=detail if detail.leg else replace(detail, origin_id=self.first.id, step=1),
        )
        if line.amount_micros < 0:
            # What a transfer gives is plain money, so that goes first.
            return lots.with_seizure(books, line, [PLAIN])
        return lots.with_credit(books, line, lots.restore(books, leg.detail.lots))
