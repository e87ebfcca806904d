"""Compares what clients were told with what the ledger shows. It shares no code with the ledger."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

from tests.faults.load import BADGE_STOCK, OFFER_MICROS, STAR, Answer, Effect, seller_of, sku_of


class Event(NamedTuple):
    nanos: int
    line_id: int
    effect: Effect
    renewal: int
    place: str
    by_service: bool
    # ((top-up, whether it is the paid lot), micros). Plain money has no top-up.
    lots: tuple = ()


@dataclass
class Evidence:
    """One tenant's ledger once it has come to rest."""

    # As a reader got them, who followed the feed all through the faults.
    events: list[Event]
    stored_line_ids: list[int]
    # By owner: (available, unsettled, held, parked, earned less debt).
    balances: dict[str, tuple[int, int, int, int, int]]
    totals: dict[str, int]
    # By (owner, item), and by (owner, top-up, whether it is the paid lot).
    items: dict[tuple, int] = field(default_factory=dict)
    lots: dict[tuple, int] = field(default_factory=dict)
    badges_left: int = BADGE_STOCK
    outstanding_micros: int = 0


def check(tenant, evidence):
    """Gives the findings by kind, with a few examples of each. None is a pass."""
    findings = defaultdict(list)
    for rule in (_answers, _holds, _renewals, _wallets, _earnings, _totals, _items, _lots, _feed):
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


def _items(tenant, evidence):
    bought, badges = Counter(), 0
    for event in sorted(evidence.events):
        _, owner_id, order_id, micros = event.effect
        if sku := sku_of(order_id):
            bought[owner_id, sku] -= micros // OFFER_MICROS
            badges -= micros // OFFER_MICROS if sku == "badge" else 0
            if badges > BADGE_STOCK:
                yield "oversold", event
    if evidence.badges_left != BADGE_STOCK - badges:
        yield "wrong stock", (evidence.badges_left, badges)
    tries = Counter(((owner_id, "potion"), answer) for owner_id, answer in tenant.consumed)
    for key in bought.keys() | evidence.items.keys() | {key for key, _ in tries}:
        most = bought[key] - tries[key, Answer.CONFIRMED]
        if not most - tries[key, Answer.UNSURE] <= evidence.items.get(key, 0) <= most:
            yield "wrong items", (key, evidence.items.get(key, 0), most)


def _lots(_, evidence):
    left = Counter()
    for event in sorted(evidence.events):
        if event.lots and sum(micros for _, micros in event.lots) != event.effect.micros:
            yield "lots do not add up to their line", event
        for lot, micros in event.lots or [(("", False), event.effect.micros)]:
            left[event.effect.owner_id, *lot] += micros
            if left[event.effect.owner_id, *lot] < 0:
                yield "lot overdrawn", event
    for key in left.keys() | evidence.lots.keys():
        if left[key] != evidence.lots.get(key, 0):
            yield "wrong lot", (key, evidence.lots.get(key, 0), left[key])
    paid = sum(micros for (*_, is_paid), micros in left.items() if is_paid)
    if paid != evidence.outstanding_micros:
        yield "wrong outstanding", (evidence.outstanding_micros, paid)


def _feed(_, evidence):
    if sorted(event.line_id for event in evidence.events) != evidence.stored_line_ids:
        yield "feed not whole", (len(evidence.events), len(evidence.stored_line_ids))
