"""What staff look up: holds, subscriptions, an order's way, sessions, supply and balances."""

import time
from itertools import accumulate

import pytest

from fleetledger.v1 import report_pb2 as pb
from ledger_core.ledger import Ledger
from ledger_core.limits import MINUTE
from ledger_core.reports import books, supply
from ledger_core.rules.top_ups import TopUp
from tests.api.calls import every, seconds
from tests.faults.tools import sql
from tests.support.api import Api, order, refused, sale, transfer


def test_a_token_is_found_by_its_id_or_by_being_the_callers(studio, new_studio):
    made = studio.CreateToken(role="ROLE_READER", label="finance")
    own = Api(studio.channel, made.token).GetToken()
    assert (own.token.token_id, own.token.label) == (made.token_id, "finance")
    assert own.tenant == studio.name
    studio.RevokeToken(token_id=made.token_id)
    assert studio.GetToken(token_id=made.token_id).token.HasField("revoke_time")
    other = new_studio()
    for token_id in (made.token_id, "nonsense"):
        with refused("NOT_FOUND"):
            other.GetToken(token_id=token_id)


@pytest.mark.parametrize("size", [1, 3, 100])
def test_each_line_shows_the_balance_that_it_left(studio, size):
    studio.top_up("ann", 100)
    mixed = [{"scope": "ab"[n % 2], "sale": sale(f"r{n}", "ann", n + 1)} for n in range(5)]
    studio.BatchRecord(requests=mixed)
    studio.PostTransfer(transfer=transfer("t", {"ann": -7, "bob": 7}))
    studio.Hold(sale=sale("h", "ann", 9))
    wallet = {"owner_id": "ann", "currency": "GEM", "with_balances": True, "page_size": size}
    lines = every(studio.ListStatement, "lines", **wallet)[::-1]
    assert [line.balance_micros for line in lines] == list(
        accumulate(line.amount_micros for line in lines)
    )
    assert lines[-1].balance_micros == 69
    earlier = every(studio.ListStatement, "lines", **wallet, end_time=lines[-2].time)
    assert earlier[::-1] == lines[:-2]


def test_only_an_owners_open_holds_are_listed(studio, database_url):
    for owner_id in ("ann", "bob"):
        studio.top_up(owner_id, 100)
        for name, ttl in (("late", 900), ("old", 600), ("soon", 300), ("ended", 60)):
            studio.Hold(sale=sale(name, owner_id, 5), ttl=seconds(ttl))
    studio.Release(order=order("ended", "ann"))
    # As schema version 1 left them.
    sql(
        database_url,
        f"update holds set owner_id = '' where tenant_id = {studio.tenant_id} "
        "and expire_time between now() + '400 s' and now() + '700 s'",
    )
    found = every(studio.ListHolds, "orders", owner_id="ann", page_size=1)
    assert found == [studio.GetOrder(order=order(n, "ann")).order for n in ("soon", "old", "late")]


def test_an_owners_subscriptions_are_listed(studio):
    for owner_id in ("ann", "bob"):
        studio.top_up(owner_id, 100)
        for name in ("club", "pass"):
            studio.Subscribe(sale=sale(name, owner_id, 5, sku=name), period=seconds(3_600))
    studio.CancelSubscription(order=order("club", "ann"))
    found = every(studio.ListSubscriptions, "subscriptions", owner_id="ann", page_size=1)
    assert sorted((s.order.buyer_id, s.sku, s.amount_micros, s.state) for s in found) == [
        ("ann", "club", 5, pb.SUBSCRIPTION_STATE_CANCELLED),
        ("ann", "pass", 5, pb.SUBSCRIPTION_STATE_ACTIVE),
    ]


def test_an_orders_lines_come_oldest_first(studio):
    studio.top_up("ann", 100)
    key = order("o", "ann")
    studio.Hold(sale=sale("o", "ann", 50))
    studio.Capture(order=key, amount_micros=40)
    for refund_id in "ab":
        studio.Refund(refund_id=refund_id, order=key, amount_micros=3)
    found = every(studio.ListOrderLines, "lines", order=key, page_size=1)
    told = [(line.amount_micros, line.refund_id) for line in found]
    assert told == [(-50, ""), (10, ""), (3, "a"), (3, "b")]


def test_a_share_is_followed_to_the_posting_that_credited_it(studio):
    def way(order_id):
        (share,) = studio.GetOrderShares(order=order(order_id, "ann")).shares
        if share.transaction_id:
            entries = studio.GetTransaction(transaction_id=share.transaction_id).transaction.entries
            assert "cy" in [entry.owner_id for entry in entries]
        return share.kind, share.amount_micros, bool(share.transaction_id)

    studio.top_up("ann", 1_000)
    studio.Record(scope="a", sale=sale("recorded", "ann", 100, "cy"))
    studio.BatchCharge(requests=[{"sale": sale(o, "ann", 100, "cy")} for o in ("kept", "undone")])
    studio.Refund(refund_id="r", order=order("undone", "ann"))
    assert way("recorded") == (pb.EARNINGS_KIND_UNSPECIFIED, 90, False)
    assert way("kept") == (pb.EARNINGS_KIND_PARKED, 90, False)
    studio.Settle(scope="a")
    studio.DrainAccruals()
    studio.UpdateSettings(settings={"accrual_split": False})
    studio.Charge(sale=sale("direct", "ann", 100, "cy"))
    assert way("recorded") == (pb.EARNINGS_KIND_SETTLED, 90, True)
    assert way("kept") == (pb.EARNINGS_KIND_DRAINED, 90, True)
    assert way("undone") == (pb.EARNINGS_KIND_PARKED, 0, False)
    assert way("direct") == (pb.EARNINGS_KIND_DIRECT, 90, True)


def test_a_scopes_sessions_come_newest_first(studio):
    studio.top_up("ann", 100)
    settled = []
    for n, scope in enumerate("aba"):
        studio.Record(scope=scope, sale=sale(str(n), "ann", 1))
        settled += studio.Settle(scope=scope).sessions
    assert every(studio.ListSessions, "sessions", scope="a", page_size=1) == settled[::-2]


def test_supply_counts_a_sale_from_when_it_is_recorded(studio):
    studio.top_up("ann", 100)
    studio.Record(scope="a", sale=sale("r", "ann", 10, "cy"))
    studio.Charge(sale=sale("c", "ann", 20))
    studio.Refund(refund_id="r", order=order("c", "ann"), amount_micros=5)
    studio.Hold(sale=sale("h", "ann", 30))
    now = int(time.time())
    times = [seconds(now - 600), seconds(now + 600)]
    found = studio.GetSupply(currency="GEM", times=times).supplies
    figures = [(s.issued_micros, s.spent_micros, s.outstanding_micros) for s in found]
    assert figures == [("0", "0", "0"), ("100", "25", "75")]
    with refused("INVALID_REQUEST", "times"):
        studio.GetSupply(currency="GEM", times=times * 51)


def test_supply_goes_back_through_the_minutes(new_database):
    url = new_database()
    with Ledger(url) as ledger:
        ledger.tenants.put_currency(ledger.tenants.create("game", 2), "GEM")
        context = ledger.tenant("game")
        for micros in (1, 20, 300):
            context.run(TopUp(context.caller, str(micros), "ann", "GEM", micros))
            # Ten minutes pass, as far as the totals can tell.
            for table in ("past_totals", "latest_totals"):
                sql(
                    url,
                    f"alter table {table} disable trigger all; "
                    f"update {table} set minute = minute - interval '1000 days'; "
                    f"update {table} set minute = minute + interval '1000 days -10 minutes'",
                )
        times = [books.now(context) - ago * MINUTE for ago in (35, 25, 15, 5)]
        found = supply.supply(context, "GEM", times)
    assert [(each.issued, each.outstanding) for each in found] == [(n, n) for n in (0, 1, 21, 321)]
