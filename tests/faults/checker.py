"""Compares what clients were told with what the ledger shows. It shares no code with the ledger."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from tests.faults.load import STAR, Answer, Effect, seller_of


class Event(NamedTuple):
    nanos: int
    line_id: int
    effect: Effect
    renewal: int
    place: str
    by_service: bool


@dataclass
class Evidence:
    """One tenant's ledger once it has come to rest."""

    # As a reader got them, who followed the feed all through the faults.
    events: list[Event]
    stored_line_ids: list[int]
    # By owner: (available, unsettled, held, parked, earned less debt).
    balances: dict[str, tuple[int, int, int, int, int]]
    totals: dict[str, int]


def check(tenant, evidence):
    """Gives the findings by kind, with a few examples of each. None is a pass."""
    findings = defaultdict(list)
    for rule in (_answers, _holds, _renewals, _wallets, _earnings, _totals, _feed):
        for kind, example in rule(tenant, evidence):
            if len(findings[kind]) < 5:
                findings[kind].append(example)
    return dict(findings)


def _answers(tenant, evidence):
    places = defaultdict(list)
    for event in evidence.events:
        if not event.renewal:
            places[event.effect].append(event.place)
    expired = {e.effect for e in evidence.events if e.by_service and e.effect.kind == "RELEASE"}
    for effect, answer, place in tenant.answers:
        found = places.pop(effect, [])
        if len(found) > 1:
            yield "applied twice", effect
        elif answer is Answer.CONFIRMED and found != [place]:
            yield "confirmed and lost", effect
        elif answer is Answer.REFUSED and found:
            yield "refused and applied", effect
    for effect in places.keys() - expired:
        yield "never asked for", effect


def _holds(_, evidence):
    ends = Counter()
    for event in evidence.events:
        step = {"HOLD": -1, "CAPTURE": 1, "RELEASE": 1}.get(event.effect.kind)
        if step:
            ends[event.effect.reference_id] += step
    return [("hold not ended once", order_id) for order_id, count in ends.items() if count]


def _renewals(_, evidence):
    """A subscription's periods are billed one after another, and nothing follows a lapse."""
    periods = defaultdict(list)
    for event in sorted(evidence.events):
        if event.renewal:
            periods[event.effect.reference_id].append((event.renewal, event.effect.kind))
    for order_id, found in periods.items():
        billed = [(renewal, "SALE") for renewal in range(1, len(found) + 1)]
        if found not in (billed, [*billed[:-1], (len(found), "LAPSE")]):
            yield "period not billed once", (order_id, found)


def _wallets(_, evidence):
    running = Counter()
    for event in sorted(evidence.events):
        running[event.effect.owner_id] += event.effect.micros
        if running[event.effect.owner_id] < 0:
            yield "overdrawn", event
    for owner_id, (*figures, _) in evidence.balances.items():
        if figures != [running[owner_id], 0, 0, 0]:
            yield "wrong balance", (owner_id, figures, running[owner_id])


def _earnings(tenant, evidence):
    """Holds only if every settlement and drain paid each share exactly once."""
    captured = {e.effect.reference_id for e in evidence.events if e.effect.kind == "CAPTURE"}
    owed = Counter({STAR: -sum(tenant.external_payouts)})
    for event in evidence.events:
        kind, owner_id, reference_id, micros = event.effect
        if kind in ("SALE", "REFUND") or reference_id in captured:
            owed[seller_of(reference_id)] -= micros * 9 // 10
        elif kind == "PAYOUT":
            owed[owner_id] -= micros
    for owner_id, (*_, earned) in evidence.balances.items():
        if earned != owed[owner_id]:
            yield "wrong earnings", (owner_id, earned, owed[owner_id])


def _totals(tenant, evidence):
    issuing = ("TOP_UP", "CHARGEBACK", "CHARGEBACK_REVERSAL")
    expected = {
        "issuance": -sum(e.effect.micros for e in evidence.events if e.effect.kind in issuing),
        "paid_out": sum(tenant.external_payouts),
        "netting_clearing": 0,
        "settlement_accrual": 0,
        "held": 0,
    }
    for kind, micros in expected.items():
        if evidence.totals.get(kind, 0) != micros:
            yield f"wrong {kind}", (evidence.totals.get(kind, 0), micros)
    if sum(evidence.totals.values()):
        yield "unbalanced", evidence.totals


def _feed(_, evidence):
    if sorted(event.line_id for event in evidence.events) != evidence.stored_line_ids:
        yield "feed not whole", (len(evidence.events), len(evidence.stored_line_ids))
