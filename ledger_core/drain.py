"""The drain: moves parked shares to their sellers, a bounded slice at a time."""

import logging
import threading
import time
from concurrent.futures import ThreadPoolExecutor, wait
from itertools import chain, groupby
from operator import attrgetter

import msgspec

from ledger_core.errors import DeadlinePassed, Refusal, Unavailable
from ledger_core.leases import callers_lease
from ledger_core.ledger import Context
from ledger_core.limits import INT64_MAX, MAX_DRAIN_ROWS, MAX_ID_BYTES
from ledger_core.rules import chains
from ledger_core.rules.accruals import DrainSeller, matches_sale
from ledger_core.rules.callers import Caller
from ledger_core.rules.model import Accrual, Transaction, line_decoder
from ledger_core.store import evidence
from ledger_core.store.failures import Blocked, Raced
from ledger_core.store.postings import read_transactions
from ledger_core.store.queries import Tx, named_queries

log = logging.getLogger(__name__)

_SQL = named_queries("drain")
# One seller's rows may go past it.
SLICE_ROWS = 4_000
# Live calls wait less behind small slices, and large ones cost less. So a gentle pass has this many
# where it can, and a backlog that grows is worked off faster.
_GENTLE_SLICES = 40
_FEWEST_SLICE_ROWS = 100
# Checking this many sales holds the GIL for a few milliseconds.
_PIECE_ROWS = 1_000
# A caller who waits for the drain gets this many slices at once. The worker does one at a time.
LANES = 3
_TURN_SECONDS = 1.0
# A turn that is stuck goes on without its lease, just before the database would take that away.
_LONGEST_LEASE_SECONDS = 5.0

# No id is this long, so it sorts after all of them.
_AFTER_EVERY_ID = "\U0010ffff" * (MAX_ID_BYTES // 4 + 1)

_account = attrgetter("seller_id", "currency")


class Drain:
    """One pass over the sellers, in order, for the rows that were pending when it began."""

    def __init__(self, context: Context, gently: bool = False) -> None:
        self._next_account = ("", "")
        # Of that account's rows, those that a slice may still be working on.
        self._taken_ids: list[int] = []
        self._lock = threading.Lock()
        self.posting_count = 0
        self.failed_seller_ids: set[str] = set()
        self.met_stuck_lock = False
        with context.read() as tx:
            # A surplus means that some row was forged, or set back to pending after its drain.
            self._until, count, self._has_surplus = tx.value(_SQL["start"], tuple[int, int, bool])
        rows = max(count // _GENTLE_SLICES, _FEWEST_SLICE_ROWS) if gently else SLICE_ROWS
        self._slice_rows = min(rows, SLICE_ROWS)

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
        sellers = self._read(tx, self._slice_rows)
        if sum(map(len, sellers)) == self._slice_rows:
            # The last seller may have been cut short, and must get one posting, not two.
            sellers = sellers[:-1] or self._read(tx, MAX_DRAIN_ROWS, only=sellers[0][0])
        if sellers:
            seller_id, currency = _account(sellers[-1][0])
            if len(sellers[-1]) == MAX_DRAIN_ROWS:
                taken = [row.transaction_id for row in sellers[-1]]
                # Sellers who share a sale share its id, so one's ids must not hide the next's rows.
                if self._next_account == (seller_id, currency):
                    taken += self._taken_ids
                self._next_account = (seller_id, currency)
                self._taken_ids = taken[: LANES * MAX_DRAIN_ROWS]
            else:
                self._next_account, self._taken_ids = _after(seller_id, currency), []
        return sellers

    def _read(self, tx: Tx, limit: int, only: Accrual | None = None) -> list[list[Accrual]]:
        seller_id, currency = self._next_account
        rows = tx.documents(
            _SQL["pending"],
            Accrual,
            seller_id=seller_id,
            currency=currency,
            until=self._until,
            last_seller_id=only.seller_id if only else _AFTER_EVERY_ID,
            limit=limit,
            taken_ids=self._taken_ids,
        )
        sellers = [list(group) for _, group in groupby(rows, _account)]
        return sellers[:1] if only else sellers

    def _unsound_accounts(self, tx: Tx, sellers: list[list[Accrual]]) -> set[tuple[str, str]]:
        """Those with a row that disagrees with the hashed history."""
        # Sales that are next to each other share their pages.
        rows = sorted(chain(*sellers), key=attrgetter("transaction_id"))
        unsound = {_account(each[0]) for each in sellers if self._was_drained(tx, each)}
        for start in range(0, len(rows), _PIECE_ROWS):
            piece = rows[start : start + _PIECE_ROWS]
            stored = evidence.readable_part(tx, _read_sales, [row.transaction_id for row in piece])
            sales = {sale[0].header.id: sale for sale in stored}
            unsound |= {_account(row) for row in piece if not _agrees(row, sales)}
        return unsound

    def _was_drained(self, tx: Tx, rows: list[Accrual]) -> bool:
        if not self._has_surplus:
            return False
        seller_id, currency = _account(rows[0])
        ids = [row.transaction_id for row in rows]
        return tx.holds(_SQL["drained_before"], seller_id=seller_id, currency=currency, ids=ids)

    def _post(self, context: Context, sellers: list[list[Accrual]]) -> None:
        pieces = [piece for rows in sellers for piece in _within_int64(rows)]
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
            if self._next_account == (seller_id, currency):
                self._next_account, self._taken_ids = _after(seller_id, currency), []


def _is_outage(error: Exception) -> bool:
    """No seller is to blame, and the posting may have been made."""
    unknown = isinstance(error, Unavailable | DeadlinePassed)
    return unknown and not isinstance(error, Blocked | Raced)


def _after(seller_id: str, currency: str) -> tuple[str, str]:
    # No code has a space, and every character that one can have sorts after it.
    return seller_id, currency + " "


def _read_sales(tx: Tx, ids: list[int]) -> list[tuple[Transaction, str | None]]:
    """Each sale, with the body of its order's latest follow-up."""
    sales = read_transactions(tx, ids)
    orders = [sale.header.origin_id or sale.header.first_line_id or 0 for sale in sales]
    latest = dict(tx.documents(_SQL["latest_follow_ups"], tuple[int, str | None], ids=orders))
    return list(zip(sales, map(latest.get, orders), strict=True))


def _agrees(row: Accrual, sales: dict[int, tuple[Transaction, str | None]]) -> bool:
    if row.transaction_id not in sales:
        return False
    sale, latest = sales[row.transaction_id]
    try:
        refunded_micros = line_decoder.decode(latest).detail.refunded_micros if latest else 0
    except msgspec.DecodeError:
        return False
    return matches_sale(row, sale, refunded_micros)


def _within_int64(rows: list[Accrual]) -> list[list[Accrual]]:
    pieces: list[list[Accrual]] = [[]]
    total = 0
    for row in rows:
        total += row.amount_micros
        if total > INT64_MAX:
            pieces.append([])
            total = row.amount_micros
        pieces[-1].append(row)
    return pieces
