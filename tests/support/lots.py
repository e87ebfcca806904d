"""Lots for tests that need no server."""

from ledger_core.jobs import follow_ups
from ledger_core.reports import books
from ledger_core.rules.chargebacks import Chargeback, ReverseChargeback
from ledger_core.rules.holds import Capture, Hold
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.purchases import Charges, RecordSales, only
from ledger_core.rules.refunds import Refund
from ledger_core.rules.top_ups import Price, TopUp
from ledger_core.rules.transfers import Leg, PostTransfer, Transfer
from tests.support.replica import eventually
from tests.support.sales import sale_of


def give_gifts(context, owner_ids, micros=10, lasting=200_000):
    """One for each id. Returns once they have run out, and before any has its line of expiry."""
    end = books.now(context) + lasting
    gifts = [
        TopUp(context.caller, f"gift-{n}", owner_id, "GEM", micros, "promo", expire_time=end)
        for n, owner_id in enumerate(owner_ids)
    ]
    # They share a commit, so if that comes too late, all of them are refused.
    if isinstance(context.run_all(gifts)[0], Exception):
        assert lasting < 10**7
        give_gifts(context, owner_ids, micros, lasting * 3)
    eventually(lambda: books.now(context) > end)


def charge(context, order_id, buyer_id, micros, kind=Charges, **more):
    scope = "arena" if kind is RecordSales else ""
    sale = sale_of(order_id, buyer_id, "GEM", micros, **more)
    return only(context.run(kind(context.caller, scope, [sale])))


def write_lots(context):
    """Moves lots in every way. Gives the times before, between and after its steps."""
    caller, times, maker = context.caller, [books.now(context)], (("maker", 10_000),)

    def buy(top_up_id, micros, source, price, **more):
        context.run(TopUp(caller, top_up_id, "ann", "GEM", micros, source, price=price, **more))

    give_gifts(context, ["ann"])
    times.append(books.now(context))
    buy("pack", 1_100, "steam", Price("USD", 9_990_000), bonus_micros=100)
    buy("yen", 300, "apple", Price("JPY", 1_000_000))
    charge(context, "hat", "ann", 200, RecordSales, sku="hat", shares=maker)
    context.run(Hold(caller, "", sale_of("bid", "ann", "GEM", 400, sku="bid")))
    times.append(books.now(context))
    follow_ups.run(context, Capture(caller, OrderKey("ann", "bid"), 300))
    follow_ups.refund(context, Refund(caller, "half", OrderKey("ann", "hat"), 150))
    legs = [Leg("ann", "GEM", -100), Leg("bob", "GEM", 100)]
    context.run(PostTransfer(caller, Transfer("tip", legs)))
    times.append(books.now(context))
    follow_ups.run(context, Chargeback(caller, "yen", "", "part", 100))
    follow_ups.reverse_chargeback(context, ReverseChargeback(caller, "yen", "", "part"))
    follow_ups.run(context, Chargeback(caller, "pack"))
    buy("again", 1_000, "steam", Price("USD", 9_990_000))
    return [*times, books.now(context)]
