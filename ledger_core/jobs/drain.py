"""The drain: moves parked shares to their sellers, a bounded slice at a time.

A pass goes through one tenant's sellers in order, for the rows that were pending when it began. One
slice serves the passes of many tenants with the same statements and commits.
"""

import threading
import time
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import NamedTuple

from ledger_core.errors import DeadlinePassed
from ledger_core.jobs.actors import Actor, AsCaller, is_transient
from ledger_core.jobs.base import REST_WHEN_PUT_OFF_SECONDS, Progress, QueueSweep, report_failure
from ledger_core.jobs.batches import cut
from ledger_core.jobs.claims import Item
from ledger_core.ledger import Context, Ledger
from ledger_core.limits import INT64_MAX, MAX_DRAIN_SHARES
from ledger_core.model import chains
from ledger_core.model.callers import Caller
from ledger_core.model.lines import line_decoder
from ledger_core.model.rows import Accrual
from ledger_core.postgres.failures import Blocked, Raced
from ledger_core.postgres.postings import Postings
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.accruals import DrainSeller, VerifiedSale, matches_sales

_SQL = named_queries(__package__, "drain")
# The shares in one slice, which its last seller may exceed. Larger slices reread fewer pages.
SLICE_SHARES = 10_000
# The worker cuts a backlog into about this many slices. A small backlog then has small slices,
# which hold up live calls less, and a large one has large slices, which cost less for each share.
_WORKER_SLICES = 40
_FEWEST_SLICE_SHARES = 100
# This many sales fit the CPU's cache, and checking them holds the GIL for a few milliseconds.
_PIECE_SHARES = 300
# A caller who waits for the drain gets this many slices at once. The worker does one at a time.
LANES = 3
_TURN_SECONDS = 1.0
# A turn that is stuck on a lock makes way for the next caller after this long.
_LONGEST_TURN_SECONDS = 5.0


class _Row(NamedTuple):
    """A row of `accruals`, by its place in the order of a pass."""

    tenant_id: int
    seller_id: str = ""
    currency: str = ""
    time: int = 0
    block: int = 0
    share_count: int = 0

    def account(self) -> tuple[int, str, str]:
        return self.tenant_id, self.seller_id, self.currency


@dataclass
class _Pass:
    after: _Row
    until: int
    interval_seconds: float
    share_count: int
    # More is pending than was parked, so some row was forged, or set back after its drain.
    has_surplus: bool
    slice_shares: int = 0
    failures: int = 0
    was_put_off: bool = False

    def skip_rest_of(self, row: _Row) -> None:
        if self.after.account() == row.account():
            self.after = row._replace(time=self.until, block=INT64_MAX)


class _Result(NamedTuple):
    """What one slice did."""

    # The tenants whose passes had rows left.
    served: set[int]
    posting_count: int
    # By the first row of each seller who was not drained.
    errors: dict[_Row, Exception]


class Drain:
    """A caller's pass. It needs no claim: a row that the worker drains first is left out."""

    def __init__(self, context: Context) -> None:
        self._lock = threading.Lock()
        self._passes = _start(AsCaller(context), [context.caller.tenant_id])
        self._passes[context.caller.tenant_id].slice_shares = SLICE_SHARES
        self.posting_count = 0
        self.failed_seller_ids: set[str] = set()

    def finish(self, context: Context) -> None:
        """Takes turns with this process's other callers, which bounds what all of them can use."""
        # As the service's own work: the lanes bound it, and must not use up the token's queue.
        service = Caller(context.caller.tenant_id)
        context = Context(context.ledger, service, context.deadline, context.waits_for_locks)

        def take_turn(end: float) -> bool:
            while (more := self.step(context)) and time.monotonic() < end:
                pass
            return more

        with ThreadPoolExecutor(LANES) as lanes:
            while time.monotonic() <= context.deadline:
                if not context.ledger.callers_turn.acquire(timeout=_TURN_SECONDS):
                    continue
                try:
                    context.ledger.draining_tenant_id = service.tenant_id
                    end = time.monotonic() + _TURN_SECONDS
                    turns = [lanes.submit(take_turn, end) for _ in range(LANES)]
                    wait(turns, _LONGEST_TURN_SECONDS)
                finally:
                    context.ledger.draining_tenant_id = None
                    context.ledger.callers_turn.release()
                # Every turn is waited for, so that any one's error is raised.
                have_more = [turn.result() for turn in turns]
                if not any(have_more):
                    return
                # Python's locks are not fair, so a caller who is waiting needs a moment to get it.
                time.sleep(0.001)
        raise DeadlinePassed("the deadline passed before the drain was done")

    def step(self, context: Context) -> bool:
        """Drains one slice, and says whether there may be more."""
        result = _drain_slice(AsCaller(context), self._passes, self._lock)
        with self._lock:
            self.posting_count += result.posting_count
        for row, error in result.errors.items():
            if not is_transient(error):
                report_failure(context.ledger, row.tenant_id, _describe(row), error)
            elif not isinstance(error, Blocked | Raced):
                # No seller is to blame, and the posting may have been made.
                raise error
            self.failed_seller_ids.add(row.seller_id)
        return bool(result.served)


class DrainSweep(QueueSweep):
    """The worker's drain. Each item in its queue is a tenant whose drain is due."""

    task = "drain"
    due = _SQL["due"]
    slice_weight = 100

    def __init__(self, ledger: Ledger) -> None:
        super().__init__(ledger)
        self._passes: dict[int, _Pass] = {}

    def due_params(self) -> dict[str, object]:
        return {"under_way": list(self._passes)}

    def _skipped(self) -> list[int]:
        # A caller's pass goes through the same sellers, so both would verify the same sales.
        return [*super()._skipped(), *filter(None, [self._ledger.draining_tenant_id])]

    def _work(self, items: list[Item]) -> Progress:
        # Taken out until the slice is done, so that an error restarts them and no row is missed.
        passes = {each.id: self._passes.pop(each.id) for each in items if each.id in self._passes}
        passes |= _start(self._actor, [each.id for each in items if each.id not in passes])
        for each in passes.values():
            gentle = max(each.share_count // _WORKER_SLICES, _FEWEST_SLICE_SHARES)
            each.slice_shares = min(gentle, SLICE_SHARES // len(passes))
        result = _drain_slice(self._actor, passes, nullcontext())

        failures = 0
        for row, error in result.errors.items():
            if is_transient(error):
                passes[row.tenant_id].was_put_off = True
            else:
                report_failure(self._ledger, row.tenant_id, _describe(row), error)
                passes[row.tenant_id].failures += 1
                failures += 1
        for tenant_id, each in passes.items():
            if tenant_id in result.served:
                self._passes[tenant_id] = each
            # Rows that were left keep the tenant due, which must not make it run without pause.
            elif each.was_put_off:
                self._rest(tenant_id, REST_WHEN_PUT_OFF_SECONDS)
            elif each.failures:
                self._rest(tenant_id, max(each.interval_seconds, REST_WHEN_PUT_OFF_SECONDS))
        return Progress(bool(result.served), failures)


def _describe(row: _Row) -> str:
    return f"drain seller {row.seller_id!r}"


def _start(actor: Actor, tenant_ids: list[int]) -> dict[int, _Pass]:
    if not tenant_ids:
        return {}
    with actor.read() as tx:
        found = tx.documents(
            _SQL["start"], tuple[int, int, float, int, bool], tenant_ids=tenant_ids
        )
    return {each[0]: _Pass(_Row(each[0]), *each[1:]) for each in found}


def _drain_slice(
    actor: Actor, passes: Mapping[int, _Pass], lock: AbstractContextManager[object]
) -> _Result:
    """`lock` guards the passes' places, where several threads share them."""
    with lock:
        rows = _take_rows(actor, passes)
    verified: dict[_Row, Accrual | None] = {}
    # Sales that are next to each other share their pages.
    by_sale = sorted(rows, key=lambda row: (row.block, row.time))
    for piece in cut(by_sale, lambda row: row.share_count, _PIECE_SHARES):
        verified |= actor.read_readable(partial(_verify, passes), piece)

    errors: dict[_Row, Exception] = {}
    postings: list[tuple[_Row, DrainSeller]] = []
    for _, group in groupby(rows, _Row.account):
        first, *_ = of_seller = list(group)
        if all(row in verified for row in of_seller):
            pending = [accrual for row in of_seller if (accrual := verified[row])]
            runs = cut(pending, lambda accrual: sum(accrual.amounts), INT64_MAX)
            postings += [(first, DrainSeller(run)) for run in runs]
        else:
            errors[first] = chains.broken(f"an accrual of seller {first.seller_id!r}")

    outcomes = actor.run([(row.tenant_id, posting) for row, posting in postings])
    for (row, _), outcome in zip(postings, outcomes, strict=True):
        if isinstance(outcome, Exception):
            errors[row] = outcome
    with lock:
        for row in errors:
            passes[row.tenant_id].skip_rest_of(row)
    return _Result({row.tenant_id for row in rows}, outcomes.count(True), errors)


def _take_rows(actor: Actor, passes: Mapping[int, _Pass]) -> list[_Row]:
    """Gives each pass's next rows, and moves it past them."""
    places = [each.after for each in passes.values()]
    with actor.read() as tx:
        rows = tx.documents(
            _SQL["next_rows"],
            _Row,
            tenant_ids=list(passes),
            untils=[each.until for each in passes.values()],
            wanted=[each.slice_shares for each in passes.values()],
            most=MAX_DRAIN_SHARES // len(passes),
            **_columns(places),
        )
    for row in rows:
        passes[row.tenant_id].after = row
    return rows


def _verify(passes: Mapping[int, _Pass], tx: Tx, rows: list[_Row]) -> dict[_Row, Accrual | None]:
    """Leaves out rows that disagree with the hashed history. A row already drained gives None."""
    found, postings, follow_ups = tx.value(
        _SQL["evidence"],
        tuple[list[tuple[int, Accrual, bool]], Postings | None, list[tuple[int, str]]],
        have_surplus=[passes[row.tenant_id].has_surplus for row in rows],
        **_columns(rows),
    )
    latest = {order: line_decoder.decode(body) for order, body in follow_ups}
    sales = {
        sale.header.id: VerifiedSale(
            sale.header.time,
            line_decoder.decode(sale.line_bodies[0]),
            latest.get(sale.header.origin_id or sale.header.first_line_id),
        )
        for sale in (postings.transactions() if postings else [])
        if sale.line_bodies and chains.is_intact(sale)
    }
    verified: dict[_Row, Accrual | None] = {}
    for place, accrual, was_drained in found:
        if accrual.drain_id is not None:
            verified[rows[place]] = None
        elif not was_drained and matches_sales(accrual, sales):
            verified[rows[place]] = accrual
    return verified


def _columns(rows: list[_Row]) -> dict[str, tuple[object, ...]]:
    _, seller_ids, currencies, times, blocks, _ = zip(*rows, strict=True)
    return {"seller_ids": seller_ids, "currencies": currencies, "times": times, "blocks": blocks}
