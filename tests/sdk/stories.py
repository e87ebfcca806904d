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
    ledger.resume_subscription(HAT.key)
    assert ledger.subscription(HAT.key).state is fl.SubscriptionState.ACTIVE

    monthly = HAT.replace(order_id="monthly")
    assert ledger.subscribe(monthly, months=1, grace=HOUR).available == 75
    status = ledger.subscription(monthly.key)
    assert 28 <= (status.paid_until_time - ledger.order(monthly.key).create_time).days <= 31
    assert status.retry_time is None
    assert next(iter(ledger.statement("ada", "GEM"))).paid_until_time == status.paid_until_time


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


def selling_offers(ledger):
    items = [fl.Item("cape", "durable"), fl.Item("potion", "consumable"), fl.Item("vip", "timed")]
    cape = fl.Offer("cape", "GEM", 20, [fl.Grant("cape")], {"smith": 10_000}, stock=2)
    kit = fl.Offer(
        "kit",
        "GEM",
        "2.5",
        [fl.Grant("potion", 3), fl.Grant("vip", duration=HOUR)],
        per_buyer_limit=2,
    )
    ledger.put_catalogue(items=items, offers=[cape, kit])
    ledger.top_up("receipt", "ada", "GEM", 100)
    assert ledger.record(cape.sale("mine", "ada"), scope="match").available == 80
    gift = ledger.offer("cape").sale("gift", "ada", recipient_id="bo")
    ledger.charge.future(gift)  # The recipient's next call waits for it.
    assert ledger.entitlement("bo", "cape") == fl.Entitlement("bo", "cape", "durable", 1, None)
    assert ledger.charge(kit.sale("kits", "ada", quantity=2)).available == 55
    assert ledger.order(gift.key).recipient_id == "bo"
    assert ledger.order(fl.OrderKey("ada", "kits")).quantity == 2

    listed, _ = ledger.offers(page_size=1)
    assert (listed.stock_left, listed.to_proto()) == (0, cape.to_proto())
    for refusal, sale in [
        (fl.AlreadyOwned, cape.sale("again", "ada")),
        (fl.SoldOut, cape.sale("third", "ada", recipient_id="cy")),
        (fl.PurchaseLimit, kit.sale("more", "ada")),
        (fl.WrongPrice, kit.replace(price=1).sale("cheap", "ada")),
    ]:
        with pytest.raises(refusal):
            ledger.charge(sale)
    ledger.put_catalogue(offers=[listed.replace(withdrawn=True)])
    with pytest.raises(fl.NotForSale):
        ledger.charge(cape.sale("late", "ada"))
    with pytest.raises(fl.NotFound):
        ledger.offer("cap")

    assert ledger.consume("gulp", "ada", "potion") == fl.Consumption(False, 5)
    with pytest.raises(fl.NotEnoughItems):
        ledger.consume("binge", "ada", "potion", 6)
    reward = ("quest", "ada", [fl.Grant("potion", 10)])
    assert [ledger.grant_items(*reward).replayed for _ in range(2)] == [False, True]
    ledger.take_items("ban", "ada", [fl.Grant("cape")], note="cheated")
    potion, vip = ledger.entitlements("ada", page_size=1)
    assert potion.count == 15 and HOUR < vip.expire_time - datetime.now(UTC) <= 2 * HOUR
    assert list(ledger.entitlements("ada", item_ids=["cape", "vip"])) == [vip]
    assert ledger.entitlement("ada", "cape") is None

    history = list(ledger.item_history("ada", page_size=2))
    assert [event.kind for event in history] == ["take", "grant", "consume", "sale", "sale"]
    assert history[2].items == [fl.ItemChange("potion", "consumable", -1, 5, None, None)]
    assert (history[0].note, history[3].order) == ("cheated", fl.OrderKey("ada", "kits"))
    assert [o.order_id for o in ledger.owner_orders("ada", "GEM")] == ["kits", "gift", "mine"]
    kits, given, *_ = ledger.statement("ada", "GEM")
    assert (kits.quantity, kits.items[1].duration, given.recipient_id) == (2, 2 * HOUR, "bo")


def limiting_what_is_spent(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.set_spending_limit("ada", "GEM", 12, fl.Period.MONTH, time_zone="Asia/Tokyo")
    with pytest.raises(fl.SpendingLimit):
        ledger.charge(HAT)
    ledger.charge(fl.Sale("gum", "ada", "GEM", "0.5"))
    limit = ledger.spending_limit("ada", "GEM")
    assert limit == fl.SpendingLimitUse(
        12, "month", "Asia/Tokyo", Decimal("0.5"), limit.period_end_time
    )
    assert (limit.period_end_time + 9 * HOUR).strftime("%d %H:%M") == "01 00:00"
    ledger.remove_spending_limit("ada", "GEM")
    assert ledger.spending_limit("ada", "GEM") is None
    assert ledger.charge(HAT.replace(fee_basis_points=0)).paid
    order = ledger.order(HAT.key)
    assert (order.fee_basis_points, order.platform) == (0, 0)

    terms = {"offers_only": True, "allow_consume": True, "platform": "psn"}
    ledger.grant_allowances([fl.Allowance("visit", "match", "ada", "GEM", 20, **terms)])
    (allowance,) = ledger.allowances("match")
    assert allowance.to_dict().items() >= terms.items()


def keeping_lots(ledger):
    assert ledger.put_currency("GEM", paid_first=True).paid_first
    ends = datetime.now(UTC) + HOUR
    pack = {"price": fl.Price("USD", "9.99"), "bonus": 10, "source": "psn", "platform": "psn"}
    ledger.top_up("pack", "ada", "GEM", 110, **pack)
    ledger.top_up("gift", "ada", "GEM", 5, expire_time=ends)
    assert list(ledger.lots("ada", "GEM", page_size=2)) == [
        fl.Lot("gift", 5, None, ends, ""),
        fl.Lot("pack", 100, fl.Price("USD", Decimal("9.99")), None, "psn"),
        fl.Lot("pack", 10, None, None, "psn"),
    ]
    wallet = ledger.balance("ada", "GEM")
    assert (wallet.available, wallet.paid, wallet.spendable) == (115, 100, 5)
    assert ledger.balances(["ada"], "GEM", platform="psn")[0].spendable == 115
    ledger.charge(fl.Sale("skin", "ada", "GEM", 55, platform="psn"))
    assert ledger.outstanding("GEM") == [fl.Outstanding("psn", "USD", 50, Decimal("4.995"))]
    assert ledger.outstanding("GEM", end_time=ends - 2 * HOUR) == []
    assert ledger.chargeback("pack", 20, chargeback_id="part").available == 40
    assert ledger.reverse_chargeback("pack", chargeback_id="part").available == 60

    _, taken, skin, gift, bought = ledger.statement("ada", "GEM")
    assert (taken.chargeback_id, gift.expire_time) == ("part", ends)
    assert (bought.price.amount, bought.bonus, bought.platform) == (Decimal("9.99"), 10, "psn")
    assert skin.lots == [
        fl.LotMove("gift", False, -5, 0, None),
        fl.LotMove("pack", True, -50, 0, fl.Price("USD", Decimal("-4.995"))),
    ]


def looking_up(ledger):
    assert ledger.token().token.role is fl.Role.BACKEND
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.record(HAT, scope="match")
    ledger.hold(fl.Sale("entry", "ada", "GEM", 5))
    ledger.subscribe(fl.Sale("club", "ada", "GEM", "2.5"), HOUR)
    assert [line.balance for line in ledger.statement("ada", "GEM", with_balances=True)][-1] == 100
    assert [held.order_id for held in ledger.holds("ada")] == ["entry"]
    assert [each.amount for each in ledger.subscriptions("ada")] == [Decimal("2.5")]
    assert [line.kind for line in ledger.order_lines(HAT.key)] == [fl.LineKind.SALE]
    assert [share.amount for share in ledger.order_shares(HAT.key)] == [Decimal("11.25")]
    assert [session.epoch for session in ledger.sessions("match")] == [1]
    (now,) = ledger.supply("GEM", [datetime.now(UTC) + HOUR])
    assert (now.issued, now.spent, now.outstanding) == (100, 15, 85)


def starting_a_match_and_undoing_it(ledger):
    backend_token = ledger.create_token(fl.Role.BACKEND, request_id="ci")
    assert ledger.create_token(fl.Role.BACKEND, request_id="ci") == backend_token
    ledger.top_up("receipt", "ada", "GEM", 100)
    visit = fl.Allowance("visit", "match", "ada", "GEM", 20, allow_transfers=True)
    match = ledger.start_match("first", "match", [visit], code_ttl=HOUR)
    ledger.set_token(match.code)
    token = ledger.exchange_code()
    assert (token.token_id, token.scope) == (match.token_id, "match")
    assert token.token not in repr(token) and match.code not in repr(match)
    ledger.record(HAT)
    ledger.record(fl.Transfer("gift", [fl.Leg("ada", "GEM", -2), fl.Leg("bo", "GEM", 2)]))

    ledger.set_token(backend_token.token)
    period = datetime.now(UTC) - HOUR, datetime.now(UTC) + HOUR
    plan = ledger.undo_preview(*period, token_id=match.token_id)
    assert plan.amounts == [fl.UndoAmounts("GEM", Decimal("12.5"), 0, 2)]
    assert ledger.undo(*period, scope="match", note="leak").wallets == plan.wallets
    assert next(iter(ledger.statement("bo", "GEM"))).kind is fl.LineKind.TRANSFER_REVERSAL


def supporting_a_player(ledger):
    ledger.top_up("receipt", "ada", "GEM", 100)
    ledger.hold(HAT)
    ledger.grant_allowances([fl.Allowance("visit", scope, "ada", "GEM", 9) for scope in "ab"])
    kim = ledger.create_token(fl.Role.SUPPORT, label="kim", daily_limit={"GEM": "2.5"})
    maker, made = ledger.tokens()
    assert (made.daily_limit, made.creator_token_id) == ({"GEM": Decimal("2.5")}, maker.token_id)

    ledger.set_token(kim.token)
    ledger.release(HAT.key, note="stuck")
    assert ledger.top_up("ticket-1", "ada", "GEM", 2, note="sorry").available == 102
    with pytest.raises(fl.Refusal, match="only 500,000 more"):
        ledger.top_up("ticket-2", "ada", "GEM", 1)
    assert [each.scope for each in ledger.allowances(owner_id="ada", every_scope=True)] == [
        "a",
        "b",
    ]
    ledger.revoke_allowances(owner_id="ada", every_scope=True, note="stolen")
    logged = [(each.actor, each.summary.split(": ")[1]) for each in ledger.actions(owner_id="ada")]
    assert logged == [("kim", "stolen"), ("kim", "sorry"), ("kim", "stuck")]


STORIES = [
    supporting_a_player,
    starting_a_match_and_undoing_it,
    looking_up,
    selling_offers,
    limiting_what_is_spent,
    keeping_lots,
    configuring,
    recording_and_settling,
    charging_and_refunding,
    holding,
    paying_creators,
    subscribing,
    disputing,
    admitting_a_game_server,
]
