"""Each lot is what its top-up made and later lines moved, and each move was of the right value."""

from collections import defaultdict
from collections.abc import Iterator
from copy import copy
from typing import NamedTuple

from msgspec.structs import asdict

from ledger_core.audit import lot_sums
from ledger_core.audit.edge import Edge
from ledger_core.audit.findings import Finding
from ledger_core.audit.replay import Key, Openings, Replay, Step
from ledger_core.model import ids
from ledger_core.model.lines import Kind, Line, LotMove
from ledger_core.model.lots import Lot, lots_of
from ledger_core.postgres.queries import Tx
from ledger_core.spool import Spool


class Moved(NamedTuple):
    """What one line did to one lot."""

    kind: Kind
    wallet: tuple[str, str]
    moves: list[LotMove]
    # Only a top-up's: the lot, still empty.
    made: Lot | None


class Lots(Replay[Lot, Moved, Lot | None]):
    query = """
        select tenant_id,
            json_build_array(case when is_paid then 'paid' else 'free' end, line_id::text),
            json_build_array(
                line_id, is_paid, owner_id, currency, top_up_id, source, queue, micros(time),
                micros(expire_time), size_micros, price_currency, price_micros, amount_micros,
                held_micros, expired_micros, is_live)
        from lots"""
    row_type = Lot
    fact_type = Moved
    start = None

    def __init__(self, spool: Spool) -> None:
        super().__init__(spool)
        self._totals, self._outstanding = lot_sums.LotTotals(spool), lot_sums.Outstanding(spool)
        self._outstanding_totals = lot_sums.OutstandingTotals(spool)

    def begin(self, tx: Tx, edge: Edge) -> None:
        super().begin(tx, edge)
        self._outstanding_totals.begin(tx, edge)

    def facts_of_line(self, line_id: int, time: int, line: Line) -> Iterator[tuple[Key, Moved]]:
        if not line.detail.lots:
            return
        moves: defaultdict[tuple[int, bool], list[LotMove]] = defaultdict(list)
        for move in (*line.detail.lots, *(line.detail.repaid or ())):
            if move.line_id:
                moves[move.line_id, move.is_paid].append(move)
        new = lots_of(line, line_id, time) if line.kind is Kind.TOP_UP else []
        made, wallet = {(line_id, lot.is_paid): lot for lot in new}, (line.owner_id, line.currency)
        for (top_up, is_paid), its_moves in moves.items():
            fact = Moved(line.kind, wallet, its_moves, made.get((top_up, is_paid)))
            yield ("paid" if is_paid else "free", str(top_up)), fact

    def step(self, state: Lot | None, step: Step[Moved]) -> tuple[Lot | None, str]:
        if (lot := copy(state) or step.fact.made) is None:
            return None, ""
        is_sound = step.fact.wallet == (lot.owner_id, lot.currency)
        is_expiry, has_run_out = step.fact.kind is Kind.EXPIRY, lot.has_run_out(step.time)
        for move in step.fact.moves:
            value_before = lot.value_micros
            lot.amount_micros += move.micros
            lot.held_micros += move.held_micros
            lot.expired_micros -= move.micros if is_expiry else 0
            lot.is_live = lot.amount_micros > 0
            parts = lot.amount_micros, lot.held_micros, lot.expired_micros
            is_sound &= (
                min(parts) >= 0
                and sum(parts) <= lot.size_micros
                and move.value_micros == lot.value_micros - value_before
                and (move.micros >= 0 or is_expiry == has_run_out)
            )
            if lot.is_paid and (paid := move.micros + move.held_micros):
                commit = str(ids.shard_of(step.line_id)), str(step.time)
                key = lot.currency, lot.source, lot.price_currency, *commit
                change = lot_sums.Change(paid, move.value_micros)
                self._outstanding.add(ids.tenant_of(lot.line_id), key, change)
                self._outstanding_totals.add(ids.tenant_of(lot.line_id), key[:-1], change)
        return lot, "" if is_sound else f"is moved wrongly by {step.place}"

    def compare(self, row: Lot | None, state: Lot | None) -> str:
        if state is None:
            return "has no top-up"
        if state.amount_micros:
            wallet, left = (state.owner_id, state.currency), (state.queue, state.amount_micros)
            self._totals.add(ids.tenant_of(state.line_id), wallet, left)
        if row is None:
            return "is missing"
        wrong = [name for name, value in asdict(state).items() if value != getattr(row, name)]
        return f"differs from its lines in {', '.join(wrong)}" if wrong else ""

    def place(self, key: Key, row: Lot | None, state: Lot | None) -> str:
        return "{} lot of line {}".format(*key)

    def finish(self, tx: Tx) -> Iterator[Finding]:
        yield from super().finish(tx)
        yield from self._totals.finish(tx)
        yield from self._outstanding.finish(tx)
        yield from self._outstanding_totals.finish(tx)

    def carry(self, tenant_id: int, openings: Openings) -> Iterator[Finding]:
        yield from super().carry(tenant_id, openings)
        yield from self._outstanding_totals.carry(tenant_id, openings)
