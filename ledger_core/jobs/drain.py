"""The drain: moves parked shares to their sellers, a bounded slice at a time."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, groupby
from operator import attrgetter
from typing import NamedTuple

from ledger_core.commit import evidence
from ledger_core.errors import DeadlinePassed, Refusal, Unavailable
from ledger_core.jobs.leases import callers_lease
from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX, MAX_DRAIN_SHARES
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.model.rows import Accrual, line_decoder
from ledger_core.postgres.failures import Blocked, Raced
from ledger_core.postgres.postings import read_transactions
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.accruals import DrainSeller, VerifiedSale, matches_sales

log = logging.getLogger(__name__)

_SQL = named_queries(__package__, "drain")
# A slice's last seller may go past it. The more it has, the more of its sales share a page.
SLICE_SHARES = 10_000
# Live calls wait less behind small slices, and large ones cost less. So a gentle pass has this many
# where it can, and a backlog that grows is worked off faster.
_GENTLE_SLICES = 40
_FEWEST_SLICE_SHARES = 100
# This many sales fit the CPU's cache, and checking them holds the GIL for a few milliseconds.
_PIECE_SHARES = 300
# A caller who waits for the drain gets this many slices at once. The worker does one at a time.
LANES = 3
_TURN_SECONDS = 1.0
# A turn that is stuck goes on without its lease, just before the database would take that away.
_LONGEST_LEASE_SECONDS = 5.0

_account = attrgetter("seller_id", "currency")


class _Place(NamedTuple):
    """A row's place in the order of a pass."""

    seller_id: str = ""
    currency: str = ""
    time: int = 0
    block: int = 0


class Drain:
    """One pass over the sellers, in order, for the rows that were pending when it began."""

    def __init__(self, context: Context, gently: bool = False) -> None:
        self._after = _Place()
        self._lock = threading.Lock()
        self.posting_count = 0
        self.failed_seller_ids: set[str] = set()
        self.met_stuck_lock = False
        with context.read() as tx:
            # A surplus means that some row was forged, or set back to pending after its drain.
            self._until, count, self._has_surplus = tx.value(_SQL["start"], tuple[int, int, bool])
        shares = max(count // _GENTLE_SLICES, _FEWEST_SLICE_SHARES) if gently else SLICE_SHARES
        self._slice_shares = min(shares, SLICE_SHARES)

    def finish(self, context: Context) -> None:
        """Takes turns with any worker that is draining too, and with other tenants' callers."""
        # As the service's own work: the lanes bound it, and must not use up the token's queue.
        service = Caller(context.caller.tenant_id)
        context = Context(context.ledger, service, context.deadline, context.patient)

        def take_turn(end: float) -> bool:
            while (more := self.step(context)) and time.monotonic() < end:
                pass
            return more

        with ThreadPoolExecutor(LANES) as lanes:
            while time.monotonic() <= context.deadline:
                with callers_lease(context, "drain") as held:
                    end = time.monotonic() + _TURN_SECONDS
                    turns = [lanes.submit(take_turn, end) for _ in range(LANES if held else 0)]
                    wait(turns, _LONGEST_LEASE_SECONDS)
                if not held:
                    time.sleep(0.02)
                elif True not in [turn.result() for turn in turns]:
                    return
        raise DeadlinePassed("the deadline passed before the drain was done")

    def step(self, context: Context) -> bool:
        """Drains one slice, and says whether there may be more."""
        with context.read() as tx:
            with self._lock:
                sellers = self._next_sellers(tx)
            unsound = self._unsound_accounts(tx, sellers)
        for rows in sellers:
            if _account(rows[0]) in unsound:
                self._fail(
                    context, rows, chains.broken(f"an accrual of seller {rows[0].seller_id!r}")
                )
        self._post(context, [rows for rows in sellers if _account(rows[0]) not in unsound])
        return bool(sellers)

    def _next_sellers(self, tx: Tx) -> list[list[Accrual]]:
        rows = tx.documents(
            _SQL["slice"],
            Accrual,
            **self._after._asdict(),
            until=self._until,
            wanted=self._slice_shares,
            most=MAX_DRAIN_SHARES,
        )
        if rows:
            self._after = _Place(*_account(rows[-1]), rows[-1].time, rows[-1].block)
        return [list(group) for _, group in groupby(rows, _account)]

    def _unsound_accounts(self, tx: Tx, sellers: list[list[Accrual]]) -> set[tuple[str, str]]:
        """Those with a row that disagrees with the hashed history."""
        unsound = {_account(each[0]) for each in sellers if self._was_drained(tx, each)}
        # Sales that are next to each other share their pages.
        rows = sorted(chain(*sellers), key=Accrual.key)
        for piece in _cut(rows, lambda row: len(row.amounts), _PIECE_SHARES):
            sale_ids = list({each for row in piece for each in row.transaction_ids})
            sales = dict(evidence.readable_part(tx, _read_sales, sale_ids))
            unsound |= {_account(row) for row in piece if not matches_sales(row, sales)}
        return unsound

    def _was_drained(self, tx: Tx, rows: list[Accrual]) -> bool:
        if not self._has_surplus:
            return False
        seller_id, currency = _account(rows[0])
        ids = [each for row in rows for each in row.transaction_ids]
        return tx.holds(_SQL["drained_before"], seller_id=seller_id, currency=currency, ids=ids)

    def _post(self, context: Context, sellers: list[list[Accrual]]) -> None:
        pieces = [piece for rows in sellers for piece in _cut(rows, _micros, INT64_MAX)]
        outcomes = context.run_apart([DrainSeller(piece) for piece in pieces])
        for piece, outcome in zip(pieces, outcomes, strict=True):
            if isinstance(outcome, Exception) and _is_outage(outcome):
                raise outcome
            if isinstance(outcome, Exception):
                self._fail(context, piece, outcome)
            else:
                with self._lock:
                    self.posting_count += outcome

    def _fail(self, context: Context, rows: list[Accrual], cause: Exception) -> None:
        seller_id, currency = _account(rows[0])
        log.error("seller %r was not drained: %s", seller_id, cause)
        if isinstance(cause, Refusal):
            context.raise_alarm_if_broken(cause)
        with self._lock:
            self.met_stuck_lock |= isinstance(cause, Blocked)
            self.failed_seller_ids.add(seller_id)
            if self._after[:2] == (seller_id, currency):
                self._after = _Place(seller_id, currency, self._until, INT64_MAX)


def _is_outage(error: Exception) -> bool:
    """No seller is to blame, and the posting may have been made."""
    unknown = isinstance(error, Unavailable | DeadlinePassed)
    return unknown and not isinstance(error, Blocked | Raced)


def _read_sales(tx: Tx, ids: list[int]) -> list[tuple[int, VerifiedSale]]:
    """By their ids. Those that do not match their hash are left out."""
    intact = [
        sale for sale in read_transactions(tx, ids) if sale.line_bodies and chains.is_intact(sale)
    ]
    orders = [sale.header.origin_id or sale.header.first_line_id or 0 for sale in intact]
    bodies = tx.documents(_SQL["latest_follow_ups"], tuple[int, str], ids=orders)
    decode = line_decoder.decode
    latest = {order: decode(body) for order, body in bodies}
    return [
        (
            sale.header.id,
            VerifiedSale(sale.header.time, decode(sale.line_bodies[0]), latest.get(order)),
        )
        for sale, order in zip(intact, orders, strict=True)
    ]


def _micros(row: Accrual) -> int:
    return sum(row.amounts)


def _cut(rows: list[Accrual], size: Callable[[Accrual], int], most: int) -> list[list[Accrual]]:
    """Into runs whose sizes add up to no more than `most`, unless one row does by itself."""
    pieces: list[list[Accrual]] = []
    total = 0
    for row in rows:
        total += size(row)
        if total > most or not pieces:
            pieces.append([])
            total = size(row)
        pieces[-1].append(row)
    return pieces
