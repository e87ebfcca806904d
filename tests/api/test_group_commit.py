"""Operations that meet in one commit must behave as if each had its own."""

import random

import pytest

from ledger_core.commit import evidence
from ledger_core.errors import Refusal
from ledger_core.jobs import follow_ups, settlement
from ledger_core.model.callers import Caller, Role
from ledger_core.model.ids import BLOCK_BITS
from ledger_core.model.rows import Accrual
from ledger_core.reports.orders import receipt
from ledger_core.rules import access, chargebacks, holds, netting, payouts, subscriptions, top_ups
from ledger_core.rules.accruals import DrainSeller
from ledger_core.rules.actions import Logged
from ledger_core.rules.entitlements import Consume, Grant, GrantItems, TakeItems
from ledger_core.rules.operation import Confirmation
from ledger_core.rules.orders import FollowUp, OrderKey
from ledger_core.rules.purchases import Charges, RecordSales
from ledger_core.rules.refunds import Refund
from ledger_core.rules.spending_limits import SetSpendingLimit, new_limit
from ledger_core.rules.transfers import Leg, PostTransfer, RecordTransfer, Transfer
from tests.api.calls import figures, grant, payout, seconds
from tests.faults.tools import sql
from tests.support.api import order, sale
from tests.support.sales import sale_of

OWNERS = ("ann", "cy", "new")
SKUS = ("cape", "edition", "potions")
DAY = 86_400 * 10**6


def prepare(studio, split):
    """Leaves an order of every kind to follow up on."""
    studio.TopUp(top_up_id="receipt", owner_id="ann", currency="GEM", amount_micros=600)
    studio.top_up("ann", 900)
    studio.GrantAllowances(allowances=[grant("ann", 150, allow_transfers=True)])
    studio.Charge(sale=sale("drained", "ann", 200, "cy"))
    studio.DrainAccruals()
    studio.Payout(**payout("paid", "cy", 50))
    studio.PutCurrency(currency={"code": "GEM", "earnings_wait": seconds(3_600)})
    studio.Charge(sale=sale("parked", "ann", 100, "cy"))
    studio.Hold(sale=sale("held", "ann", 100, "cy"))
    studio.Record(scope="lobby", sale=sale("recorded", "ann", 100, "cy"))
    studio.Record(scope="arena", sale=sale("open", "ann", 10))
    studio.UpdateSettings(settings={"accrual_split": split, "session_max_movements": 3})
    return studio


def mixed_operations(context, seed):
    backend, pick = context.caller, random.Random(seed).choice
    server = Caller(backend.tenant_id, Role.GAME_SERVER, "arena")
    parked = receipt(context, OrderKey("ann", "parked")).order.row
    block = parked.number >> BLOCK_BITS
    session, _ = context.run(netting.Seal(settlement.unsettled_sessions(context, "lobby")[0]))
    with context.read() as tx:
        journal = evidence.read_journals(tx, [session.id])[session.id]
    chunks = netting.chunk(netting.net_journal(journal.verified_lines()))

    def a_sale():
        buyer, seller = pick([("ann", "cy"), ("ann", "new"), ("new", "cy"), ("cy", "ann")])
        return sale_of(pick("abcdef"), buyer, "GEM", pick([20, 70]), ((seller, 10_000),))

    def a_transfer():
        payer, payee = pick([("ann", "new"), ("new", "cy"), ("ann", "")])
        return Transfer(pick("abcd"), [Leg(payer, "GEM", -30), Leg(payee, "GEM", 30)])

    def a_refund():
        key = OrderKey("ann", pick(["drained", "parked", "recorded"]))
        return Refund(backend, pick("abc"), key, pick([None, 7, 33]))

    makers = [
        *[a_refund] * 3,
        lambda: Charges(pick([backend, server]), "arena", [a_sale()]),
        lambda: RecordSales(pick([backend, server]), "arena", [a_sale()]),
        lambda: holds.Hold(pick([backend, server]), "arena", a_sale()),
        lambda: RecordTransfer(pick([backend, server]), "arena", a_transfer()),
        lambda: PostTransfer(backend, a_transfer()),
        lambda: subscriptions.Subscribe(backend, a_sale(), DAY),
        lambda: subscriptions.CancelSubscription(backend, OrderKey("ann", pick("abcdef"))),
        lambda: holds.Capture(backend, OrderKey("ann", "held"), pick([None, 40])),
        lambda: holds.Release(backend, OrderKey("ann", "held")),
        lambda: top_ups.TopUp(backend, pick("abc"), pick(OWNERS), "GEM", 100),
        lambda: chargebacks.Chargeback(backend, "receipt", "", pick("ab"), pick([None, 50])),
        lambda: payouts.Payout(backend, pick("abc"), "cy", "GEM", 60, pick([True, False])),
        lambda: payouts.ReversePayout(backend, "paid"),
        lambda: access.SetFrozen(pick(OWNERS), pick([True, False, False])),
        lambda: access.GrantAllowances(
            [access.Grant(pick(["visit", "x", "y"]), "arena", pick(OWNERS), "GEM", 90, None, True)]
        ),
        lambda: access.RevokeAllowances("arena", pick(["", *OWNERS]), pick(["", "x"])),
        lambda: DrainSeller([Accrual(block, parked.time, "cy", "GEM", [parked.number], [90])]),
        lambda: netting.PostNets(backend.tenant_id, session, chunks, range(len(chunks))),
    ]
    operations = [pick(makers)() for _ in range(70)]
    with context.read() as tx:
        follow_ups.show_origins(tx, [op for op in operations if isinstance(op, FollowUp)])
        for operation in operations:
            if isinstance(operation, payouts.ReversePayout):
                operation.see(evidence.verified_posting(tx, operation.origin_key))
    return operations


def prepare_a_store(studio, paid_first):
    """Leaves many small lots, so that a commit reads only some of them, and orders of offers."""
    studio.PutCurrency(currency={"code": "GEM", "paid_first": paid_first})
    offer = {"currency": "GEM", "price_micros": 25}
    potions = [{"item_id": "potion", "count": 2}]
    studio.PutCatalogue(
        items=[
            {"item_id": "cape", "kind": "ITEM_KIND_DURABLE"},
            {"item_id": "potion", "kind": "ITEM_KIND_CONSUMABLE"},
        ],
        offers=[
            offer | {"sku": "cape", "grants": [{"item_id": "cape"}], "paid_only": True},
            offer | {"sku": "edition", "grants": potions, "stock": 5, "per_buyer_limit": 4},
            offer | {"sku": "potions", "grants": potions},
        ],
    )
    price = {"currency": "USD", "amount_micros": 999}
    kinds = [
        {"price": price},
        {"price": price, "bonus_micros": 4, "expire_time": {"seconds": 2**32}},
        {"price": price, "bonus_micros": 4, "platform": "xbox"},
        {"price": price, "bonus_micros": 4},
    ]
    pack = {"owner_id": "ann", "currency": "GEM", "amount_micros": 10}
    studio.BatchTopUp(requests=[pack | kinds[n % 4] | {"top_up_id": f"p{n}"} for n in range(60)])
    for sku in SKUS:
        studio.Charge(sale=sale(sku, "ann", 25, sku=sku))
    studio.Hold(sale=sale("held", "ann", 25, sku="edition"))
    studio.Chargeback(top_up_id="p1", chargeback_id="won")
    return studio


def store_operations(context, seed):
    """A change to the catalogue never shares a commit with a sale, so none is among them."""
    backend, pick = context.caller, random.Random(seed).choice
    ids = [f"o{n}" for n in range(40)]

    def a_sale():
        buyer, terms = pick(["ann", "ann", "cy"]), {"platform": pick(["", "xbox"])}
        if sku := pick([*SKUS, ""]):
            terms["recipient_id"] = pick(["", "", "new"])
        return sale_of(pick(ids), buyer, "GEM", 25, sku=sku, **terms)

    def a_top_up():
        terms = {"price": top_ups.Price("USD", 7), "bonus_micros": pick([0, 5])}
        terms = pick([terms, terms, {}, {"expire_time": 2**31 * 10**6}, {"platform": "xbox"}])
        return top_ups.TopUp(backend, pick(ids), pick(["ann", "cy"]), "GEM", 30, **terms)

    def a_change_of_items():
        change, owner = pick([Consume, GrantItems, TakeItems]), pick(OWNERS)
        grant = (
            Grant("potion", 2) if change is Consume else pick([Grant("cape"), Grant("potion", 1)])
        )
        return change(backend, pick(ids), owner, [grant])

    def a_limit():
        """Logged by itself, as a call's is, since its action says which debits came before it."""
        return Logged(backend, [SetSpendingLimit("cy", "GEM", pick([None, new_limit(30, 3)]))])

    def a_reversal():
        reversal = chargebacks.ReverseChargeback(backend, "p1", "", "won")
        with context.read() as tx:
            claims = evidence.verified_claims(tx, [reversal.chargeback_key])
            follow_ups.show_origins(tx, [reversal])
        reversal.see_chargeback(claims[reversal.chargeback_key][0])
        return reversal

    def a_chargeback():
        top_up_id = f"p{pick([0, 1, 2, 3, 9, 22, 40, 59])}"
        return chargebacks.Chargeback(backend, top_up_id, "", pick("ab"), pick([None, 3]))

    legs = [Leg("ann", "GEM", -35), Leg("cy", "GEM", 35)]
    makers = [
        *[a_top_up, a_change_of_items, a_chargeback] * 2,
        *[lambda: pick([Charges, RecordSales])(backend, "arena", [a_sale()])] * 5,
        *[lambda: Refund(backend, pick("ab"), OrderKey("ann", pick(SKUS)), pick([None, 7]))] * 2,
        a_reversal,
        lambda: holds.Hold(backend, "arena", a_sale()),
        lambda: pick([holds.Capture, holds.Release])(backend, OrderKey("ann", "held")),
        lambda: PostTransfer(backend, Transfer(pick(ids), legs)),
        a_limit,
    ]
    # Few debits reach only the front of the queues, and many empty the wallet.
    operations = [pick(makers)() for _ in range(pick([12, 30, 80]))]
    unshown = [op for op in operations if not isinstance(op, chargebacks.ReverseChargeback)]
    with context.read() as tx:
        follow_ups.show_origins(tx, [op for op in unshown if isinstance(op, FollowUp)])
    return operations


def store_state(studio):
    return (
        studio.books(),
        studio.GetBalances(owner_ids=OWNERS, currency="GEM"),
        [studio.ListLots(owner_id=o, currency="GEM", page_size=1_000).lots for o in OWNERS],
        [studio.ListEntitlements(owner_id=owner) for owner in OWNERS],
        studio.ListOffers(),
        studio.GetOutstanding(currency="GEM"),
    )


def without_ids(outcome):
    if isinstance(outcome, list):
        return list(map(without_ids, outcome))
    if isinstance(outcome, Confirmation):
        money = outcome.available_micros, outcome.refunded_micros
        return outcome.replayed, outcome.sequence, outcome.order_state, money
    if isinstance(outcome, Refusal):
        return outcome.reason, str(outcome)
    return outcome if isinstance(outcome, bool) else type(outcome)


def state(studio):
    allowances = studio.ListAllowances(scope="arena").allowances
    return (
        studio.books(),
        [(figures(studio, owner), studio.balance(owner).frozen) for owner in OWNERS],
        [(use.allowance, use.used_micros) for use in allowances],
        studio.GetOrder(order=order("held", "ann")).order.state,
        [session.movement_count for session in studio.Settle(scope="arena").sessions],
        studio.DrainAccruals(),
        studio.books(),
    )


@pytest.fixture(params=range(8))
def seed(request, monkeypatch):
    """Half of the runs read by column, as a commit of many owners does."""
    if request.param >= 4:
        monkeypatch.setattr("ledger_core.commit.reader._MANY_OWNERS", 0)
    return request.param


def test_one_commit_equals_one_commit_each(new_studio, ledger, seed):
    studios = [prepare(new_studio(), split=seed % 2 == 0) for _ in range(2)]
    together, apart = (ledger.tenant(studio.name) for studio in studios)
    grouped = together.run_all(mixed_operations(together, seed))
    single = [apart.run_all([operation])[0] for operation in mixed_operations(apart, seed)]
    assert list(map(without_ids, grouped)) == list(map(without_ids, single))
    assert state(studios[0]) == state(studios[1])


def test_one_commit_of_offers_and_lots_equals_one_commit_each(new_studio, ledger, seed):
    studios = [prepare_a_store(new_studio(), paid_first=seed % 2 == 0) for _ in range(2)]
    together, apart = (ledger.tenant(studio.name) for studio in studios)
    grouped = together.run_all(store_operations(together, seed))
    single = [apart.run_all([operation])[0] for operation in store_operations(apart, seed)]
    assert list(map(without_ids, grouped)) == list(map(without_ids, single))
    assert store_state(studios[0]) == store_state(studios[1])


def test_nets_are_not_posted_for_a_journal_that_grew_in_the_same_commit(shop, ledger):
    shop.Record(scope="arena", sale=sale("early", "ann", 100))
    context = ledger.tenant(shop.name)
    (session,) = settlement.unsettled_sessions(context, "arena")
    with context.read() as tx:
        journal = evidence.read_journals(tx, [session.id])[session.id]
    chunks = netting.chunk(netting.net_journal(journal.verified_lines()))
    late = RecordSales(context.caller, "arena", [sale_of("late", "cy", "GEM", 5)])
    shop.top_up("cy", 5)
    nets = netting.PostNets(shop.tenant_id, session, chunks, range(1))
    _, (sealed, posted) = context.run_all([late, nets])
    assert (sealed.state, sealed.movement_count, posted) == ("sealed", 2, [])
    shop.Settle(scope="arena")
    assert shop.books()["revenue"] == 105


def test_a_refused_sale_stores_no_row_for_its_scope_or_its_buyer(shop, ledger, database_url):
    context = ledger.tenant(shop.name)
    refused = RecordSales(context.caller, "nowhere", [sale_of("o", "nobody", "GEM", 1)])
    accepted = RecordSales(context.caller, "somewhere", [sale_of("o", "ann", "GEM", 1)])
    (refusal,), (confirmation,) = context.run_all([refused, accepted])
    assert isinstance(refusal, Refusal) and confirmation.sequence == 1
    names = "select scope from scopes union select owner_id from owners"
    stored = {name for (name,) in sql(database_url, names)}
    assert stored & {"nowhere", "nobody", "somewhere"} == {"somewhere"}
