"""Every call of the SDK, with what a real server must answer.

Each story gets a new tenant's backend. The currency is GEM, with a fee of 10%.
"""

from datetime import UTC, datetime, timedelta
from decimal import Decimal

import pytest

import fleetledger as fl

HAT = fl.Sale("hat", "ada", "GEM", "12.5", {"smith": 10_000}, "hat", {"colour": "grün"})
HOUR = timedelta(hours=1)


def configuring(ledger):
    gold = ledger.put_currency("GOLD", step="0.01", fee_basis_points=250, earnings_wait=HOUR)
    assert gold == fl.Currency("GOLD", Decimal("0.01"), 250, HOUR)
    assert ledger.currencies() == [fl.Currency("GEM", Decimal("1E-6"), 1_000, timedelta()), gold]
    settings = ledger.update_settings(accrual_split=False, refund_window=timedelta())
    assert (settings.accrual_split, settings.refund_window) == (False, timedelta())
    assert settings.session_max_age == timedelta(minutes=1)


def recording_and_settling(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    first, again = (ledger.record(HAT, scope="match") for _ in range(2))
    assert (first.paid, first.replayed, first.available) == (True, False, Decimal("87.5"))
    assert (again.replayed, again.session_id, again.sequence) == (True, first.session_id, 1)
    gift = fl.Transfer("gift", [fl.Leg("ada", "GEM", -2), fl.Leg("bo", "GEM", 2)])
    assert ledger.record(gift, scope="match", session_id=first.session_id).sequence == 2
    assert ledger.session(first.session_id).settle_time is None
    assert ledger.capacity().sessions.amount == {"GEM": Decimal("12.5")}
    assert ledger.trial_balance("GEM").unsettled_wallet == Decimal("-12.5")

    (session,) = ledger.settle(scope="match")
    assert ledger.settle(session_id=session.session_id) == [session]
    net = ledger.transaction(session.transaction_ids[0])
    assert net.journal_head_hash == session.head_hash
    assert fl.Entry(fl.AccountKind.EARNED, "smith", "GEM", Decimal("11.25")) in net.entries
    assert [b.available for b in ledger.balances(["bo", "ada"], "GEM")] == [2, Decimal("85.5")]
    with pytest.raises(fl.SessionSettled):
        ledger.record(fl.Sale("late", "ada", "GEM", 1), scope="match", session_id=first.session_id)


def charging_and_refunding(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.charge(HAT, scope="shop")
    assert ledger.refund("part", HAT.key, "2.5").refunded == Decimal("2.5")
    order = ledger.order(HAT.key)
    assert (order.key, order.metadata, order.seller) == (HAT.key, HAT.metadata, [Decimal("11.25")])
    assert list(ledger.orders(scope="shop")) == [order] and order.expire_time is None
    rest = ledger.refund("rest", HAT.key, note="sorry")
    assert (rest.refunded, rest.available, rest.paid) == (10, 100, False)
    with pytest.raises(fl.AlreadyRefunded):
        ledger.refund("more", HAT.key)
    with pytest.raises(fl.KeyConflict):
        ledger.charge(fl.Sale("hat", "ada", "GEM", 1))

    lines = list(ledger.statement("ada", "GEM", page_size=3))
    assert [line.amount for line in lines] == [10, Decimal("2.5"), Decimal("-12.5"), 100]
    assert (lines[0].kind, lines[0].note) == (fl.LineKind.REFUND, "sorry")
    assert list(ledger.statement("ada", "GEM", start_time=datetime.now(UTC) + HOUR)) == []
    pages = list(ledger.events(page_size=3))
    assert sorted(n.line_id for p in pages for n in p.lines) == sorted(n.line_id for n in lines)
    assert list(ledger.events(pages[-1].cursor)) == []
    assert list(ledger.events(start_time=datetime.now(UTC) + HOUR)) == []


def holding(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    bid = fl.Sale("bid", "ada", "GEM", 30)
    assert ledger.hold(HAT, ttl=HOUR).order_state is fl.OrderState.HELD
    held = ledger.order(HAT.key)
    assert abs(held.expire_time - held.create_time - HOUR) < timedelta(seconds=1)
    ledger.hold(bid)
    assert ledger.balance("ada", "GEM").held == Decimal("42.5")
    assert ledger.capture(HAT.key, 10).paid
    assert ledger.release(bid.key).available == 90
    with pytest.raises(fl.WrongState):
        ledger.release(HAT.key)


def paying_creators(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.charge(HAT)
    assert ledger.drain_accruals() == fl.Drain(1, [])
    assert [(b.owner_id, b.payable) for b in ledger.payable("GEM")] == [("smith", Decimal("11.25"))]
    assert list(ledger.payable("GEM", minimum=12)) == []
    wire = ("wire", "smith", "GEM", 10, fl.PayoutDestination.EXTERNAL)
    assert ledger.payout(*wire).paid
    ledger.reverse_payout("wire")
    assert not ledger.payout(*wire).paid
    assert [(p.payout_id, p.amount, p.state) for p in ledger.payouts("GEM")] == [
        ("wire", 10, fl.PayoutState.REVERSED)
    ]
    assert ledger.payout("spend", "smith", "GEM", 11, fl.PayoutDestination.WALLET).available == 11
    assert [(line.kind, line.order) for line in ledger.earnings("smith", "GEM")] == [
        ("payout", None),
        ("payout_reversal", None),
        ("payout", None),
        ("drained", HAT.key),
    ]


def subscribing(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    assert ledger.subscribe(HAT, HOUR).paid
    paid_for = ledger.subscription(HAT.key).paid_until_time - ledger.order(HAT.key).create_time
    assert paid_for == HOUR
    ledger.cancel_subscription(HAT.key)
    assert ledger.subscription(HAT.key).state is fl.SubscriptionState.CANCELLED


def disputing(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100, source="steam")
    ledger.post_transfer(fl.Transfer("rake", [fl.Leg("ada", "GEM", -5), fl.Leg("", "GEM", 5)]))
    assert ledger.chargeback("receipt").available == -5
    assert ledger.reverse_chargeback("receipt").available == 95
    ledger.set_frozen("ada", True, note="fraud review")
    with pytest.raises(fl.Frozen):
        ledger.charge(HAT)
    totals = {t.kind: t.amount for t in ledger.trial_balance("GEM").totals if t.amount}
    assert totals == {"issuance": -100, "wallet": 95, "revenue": 5}


def admitting_a_game_server(ledger):
    backend_token = ledger.create_token(fl.Role.BACKEND)
    assert backend_token.expire_time is None
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.grant_allowances([fl.Allowance("visit", "match", "ada", "GEM", 20, HOUR)])
    game_token = ledger.create_token(fl.Role.GAME_SERVER, scope="match", label="eu-1")

    ledger.set_token(game_token.token)
    assert ledger.record(HAT).paid
    with pytest.raises(fl.AllowanceExceeded):
        ledger.record(fl.Sale("cape", "ada", "GEM", 8))
    with pytest.raises(fl.Forbidden):
        ledger.top_up("theft", "ada", "GEM", 1)
    assert [session.scope for session in ledger.settle()] == ["match"]

    ledger.set_token(backend_token.token)
    assert [(a.cap, a.used) for a in ledger.allowances("match")] == [(20, Decimal("12.5"))]
    assert [line.reference_id for line in ledger.token_lines(game_token.token_id)] == ["hat"]
    ledger.revoke_allowances("match", owner_id="ada")
    ledger.revoke_token(game_token.token_id)
    assert list(ledger.allowances("match")) == list(ledger.tokens(scope="match")) == []
    (ended,) = ledger.tokens(scope="match", include_ended=True)
    assert ended.label == "eu-1" and ended.revoke_time > ended.create_time


STORIES = [
    configuring,
    recording_and_settling,
    charging_and_refunding,
    holding,
    paying_creators,
    subscribing,
    disputing,
    admitting_a_game_server,
]
