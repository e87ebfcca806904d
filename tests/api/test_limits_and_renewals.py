"""Spending limits and subscriptions, on a ledger whose clock the tests move forward."""

from datetime import datetime

import pytest

from ledger_core.importing.progress import Progress
from ledger_core.importing.reconciliation import reconcile
from ledger_core.jobs import follow_ups
from ledger_core.model import calendar
from ledger_core.model.rows import Period
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.adoption.conftest import csv_file
from tests.api.calls import events, outcome, seconds
from tests.api.store import DAY, buying, changes, offer, potions, put, stock_left
from tests.audit.tampering import tamper
from tests.support.api import order, sale, transfer

WALLET, CLUB = {"owner_id": "ann", "currency": "GEM"}, {"order": order("club", "ann")}
ACTIVE, CANCELLED, LAPSED = 1, 2, 3
LAPSE = 12


def micros(text):
    return int(datetime.fromisoformat(text).timestamp()) * 10**6


@pytest.fixture
def studio(new_studio):
    """With one shard, the top-up after each move of the clock leaves `verify` nothing to find."""
    return new_studio(shards=1)


@pytest.fixture
def at(shop, database_url):
    """A commit takes a time after that of its tenant's last, so this sets the tenant's clock."""
    move = (
        "update shards set last_time = %s where ctid = "
        "(select ctid from shards where tenant_id = %s order by last_time desc limit 1)"
    )

    def set_clock(text):
        tamper(database_url, "shards", move, text, shop.tenant_id)
        shop.top_up("clock", 1)

    return set_clock


@pytest.fixture
def renew_at(shop, ledger, at):
    """Does what the worker would at that time, and gives the subscription."""

    def renew(text):
        at(text)
        context, count = ledger.tenant(shop.name), shop.GetSubscription(**CLUB).renewal_count
        follow_ups.run(context, Renew(context.caller, OrderKey("ann", "club", count)))
        return shop.GetSubscription(**CLUB)

    return renew


def limit(shop, cap, period="MONTH", time_zone=""):
    terms = {"cap_micros": cap, "period": f"PERIOD_{period}", "time_zone": time_zone}
    shop.SetSpendingLimit(**WALLET, limit=terms)


@pytest.mark.parametrize(
    ("now", "period", "zone", "end"),
    [
        ("2026-03-29T00:00+01:00", Period.DAY, "Europe/Berlin", "2026-03-30T00:00+02:00"),
        ("2026-10-25T23:59+01:00", Period.DAY, "Europe/Berlin", "2026-10-26T00:00+01:00"),
        ("2026-10-25T00:00+02:00", Period.WEEK, "Europe/Berlin", "2026-10-26T00:00+01:00"),
        ("2026-10-26T00:00+01:00", Period.WEEK, "Europe/Berlin", "2026-11-02T00:00+01:00"),
        # Havana skips one midnight each year, and has another twice.
        ("2024-03-09T12:00-05:00", Period.DAY, "America/Havana", "2024-03-10T01:00-04:00"),
        ("2024-11-02T12:00-04:00", Period.DAY, "America/Havana", "2024-11-03T00:00-04:00"),
        ("2024-11-03T00:00-05:00", Period.DAY, "America/Havana", "2024-11-04T00:00-05:00"),
        ("2026-12-31T15:00Z", Period.MONTH, "Asia/Tokyo", "2027-02-01T00:00+09:00"),
        ("2028-02-29T23:59Z", Period.MONTH, "", "2028-03-01T00:00Z"),
    ],
)
def test_a_period_ends_at_the_owners_own_midnight(now, period, zone, end):
    assert calendar.period_end(micros(now), period, zone) == micros(end)


def test_a_limit_counts_every_debit_but_a_posted_transfer_and_nothing_restores_it(shop):
    shop.Charge(sale=sale("before", "ann", 500))
    assert not shop.GetSpendingLimit(**WALLET).HasField("limit")
    limit(shop, 32)
    shop.Charge(sale=sale("a", "ann", 1))
    shop.game_server("arena", {"ann": 9}).Record(sale=sale("b", "ann", 2))
    shop.Hold(sale=sale("c", "ann", 4))
    shop.Subscribe(sale=sale("d", "ann", 8), months=1)
    shop.Record(scope="lobby", transfer=transfer("e", {"ann": -16, "bob": 16}))
    shop.PostTransfer(transfer=transfer("f", {"ann": -64, "bob": 64}))
    shop.Refund(refund_id="r", order=order("a", "ann"))
    shop.Release(order=order("c", "ann"))
    assert outcome(shop.Charge, sale=sale("g", "ann", 2)) == "SPENDING_LIMIT"
    limit(shop, 33, "WEEK", "Asia/Tokyo")
    found = shop.GetSpendingLimit(**WALLET)
    assert (found.limit.cap_micros, found.used_micros) == (33, 31)
    assert found.period_end_time.seconds % DAY == 15 * 3_600
    assert outcome(shop.Charge, sale=sale("g", "ann", 2)) == "OK"


def test_a_limit_starts_afresh_in_each_period(shop, at):
    at("2101-01-31T14:59:00Z")
    limit(shop, 10, "MONTH", "Asia/Tokyo")
    shop.Charge(sale=sale("a", "ann", 10))
    assert outcome(shop.Charge, sale=sale("b", "ann", 1)) == "SPENDING_LIMIT"
    at("2101-01-31T15:00:00Z")
    limit(shop, 10, "MONTH", "Asia/Tokyo")
    shop.Charge(sale=sale("b", "ann", 7))
    found = shop.GetSpendingLimit(**WALLET)
    assert found.used_micros == 7
    assert found.period_end_time.ToMicroseconds() == micros("2101-02-28T15:00Z")


def test_a_bad_limit_is_refused_and_the_old_one_stays(shop):
    limit(shop, 5)
    zones = ("Mars/Olympus", "localtime", "Asia", "../zone", "asia/tokyo", "+09:00", "x" * 999)
    bad = [{"period": 1, "time_zone": zone} for zone in zones]
    bad += [{}, {"period": 4}, {"period": 1, "cap_micros": -1}]
    requests = [{}, {"remove": False}, *[{"limit": each} for each in bad]]
    assert {outcome(shop.SetSpendingLimit, **WALLET, **r) for r in requests} == {"INVALID_REQUEST"}
    assert shop.GetSpendingLimit(**WALLET).limit.cap_micros == 5


def test_months_keep_their_day_and_renewals_keep_the_first_terms(shop, at, renew_at):
    put(shop, offer("crate", potions(2), stock=1, per_buyer_limit=1, fee_basis_points=5_000))
    at("2104-01-31T12:00Z")
    shop.Subscribe(sale=buying("club", "crate"), months=1)
    put(shop, offer("crate", price_micros=900, stock=1, withdrawn=True))
    ends = [
        renew_at(f"2104-{day}Z").paid_until_time.ToDatetime().strftime("%m-%d")
        for day in ("02-29T11:59", "02-29T12:01", "03-31T12:01", "04-30T12:01", "09-15T00:00")
    ]
    assert ends == ["02-29", "03-31", "04-30", "05-31", "10-15"]
    last = shop.GetOrder(order=order("club", "ann", 4)).order
    assert (last.paid_micros, last.platform_micros) == (100, 50)
    shop.Refund(refund_id="r", order=order("club", "ann", 4))
    newest = shop.ListStatement(**WALLET).lines[:2]
    assert [changes(line.items) for line in newest] == [{"potion": -2}, {"potion": 2}]
    assert stock_left(shop, "crate") == 0


def test_a_failed_renewal_is_tried_through_its_grace_and_then_lapses(shop, at, renew_at):
    put(shop, offer("crate", potions(2)))
    at("2101-01-01T00:00Z")
    gift = buying("club", "crate", quantity=6, recipient_id="bob")
    shop.Subscribe(sale=gift, months=1, grace=seconds(3 * DAY))
    waiting = renew_at("2101-02-01T00:01Z")
    assert (waiting.state, waiting.retry_time.seconds * 10**6) == (
        ACTIVE,
        micros("2101-02-01T01:01Z"),
    )
    shop.top_up("ann", 200)
    paid = renew_at("2101-02-02T00:00Z")
    assert (paid.renewal_count, paid.HasField("retry_time")) == (1, False)
    assert paid.paid_until_time.seconds * 10**6 == micros("2101-03-01T00:00Z")
    assert renew_at("2101-03-03T23:59Z").state == ACTIVE
    assert renew_at("2101-03-04T00:01Z").state == LAPSED

    (lapse,) = [line for line in events(shop)[0] if line.kind == LAPSE]
    assert (lapse.note, lapse.renewal, lapse.amount_micros) == ("INSUFFICIENT_FUNDS", 2, 0)
    assert (lapse.sku, lapse.quantity, lapse.recipient_id) == ("crate", 6, "bob")
    assert (lapse.paid_until_time, list(lapse.items)) == (paid.paid_until_time, [])
    assert shop.ListStatement(**WALLET).lines[0] == lapse
    assert not shop.GetTransaction(transaction_id=lapse.transaction_id).transaction.entries
    assert len(shop.ListOwnerOrders(**WALLET).orders) == 2
    assert (
        sum(e.amount_micros for e in shop.ListEarnings(owner_id="cy", currency="GEM").lines)
        == 1_080
    )
    assert outcome(shop.ResumeSubscription, **CLUB) == "WRONG_STATE"


def test_a_frozen_subscriber_waits_and_one_past_their_limit_lapses(shop, at, renew_at):
    at("2101-01-01T00:00Z")
    shop.Subscribe(sale=sale("club", "ann", 100), period=seconds(DAY))
    shop.SetFrozen(owner_id="ann", frozen=True)
    assert renew_at("2101-02-01T00:00Z").state == ACTIVE
    shop.SetFrozen(owner_id="ann", frozen=False)
    limit(shop, 199)
    assert renew_at("2101-02-01T01:01Z").renewal_count == 1
    assert renew_at("2101-02-02T01:02Z").state == LAPSED
    assert shop.ListStatement(**WALLET).lines[0].note == "SPENDING_LIMIT"
    assert shop.balance("ann").available_micros == 800


def test_reconcile_expects_a_renewal_and_no_lapse_of_the_old_ledger(shop, ledger, at, renew_at):
    at("2101-01-01T00:00Z")
    shop.Subscribe(sale=sale("club", "ann", 400), period=seconds(DAY))
    assert [renew_at(f"2101-01-0{day}T00:01Z").state for day in "23"] == [ACTIVE, LAPSED]
    old = csv_file("reference_id,owner_id,currency,amount\nclub,ann,GEM,-0.0004\n")
    with reconcile(ledger.tenant(shop.name), old, Progress()) as compared:
        found = [each for each in compared.discrepancies if each.reference_id == "club"]
    assert [(each.finding, each.journal_micros) for each in found] == [("extra", -400)]


def test_resuming_charges_nothing_and_needs_paid_time(shop, at, renew_at):
    at("2101-01-01T00:00Z")
    shop.Subscribe(sale=sale("club", "ann", 100), months=1)
    shop.CancelSubscription(**CLUB)
    for _ in range(2):
        shop.ResumeSubscription(**CLUB)
    assert shop.balance("ann").available_micros == 900
    assert renew_at("2101-02-01T00:01Z").renewal_count == 1
    shop.CancelSubscription(**CLUB)
    assert renew_at("2101-03-01T00:01Z").state == CANCELLED
    assert outcome(shop.ResumeSubscription, **CLUB) == "WRONG_STATE"
    assert outcome(shop.ResumeSubscription, order=order("other", "ann")) == "NOT_FOUND"
    terms = [{"months": 2}, {"months": 1, "grace": seconds(1)}, {"months": 13}, {}]
    terms.append({"months": 1, "period": seconds(1)})
    found = [outcome(shop.Subscribe, sale=sale("club", "ann", 100), **each) for each in terms]
    assert found == ["KEY_CONFLICT"] * 2 + ["INVALID_REQUEST"] * 3
