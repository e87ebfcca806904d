"""The contract's sentences on lots and chargebacks, through the API."""

import time
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from ledger_core.jobs import follow_ups
from ledger_core.limits import MAX_PAGE_BYTES
from ledger_core.reports import books
from ledger_core.rules.chargebacks import Chargeback
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.api.calls import every, pages, payout, top_up
from tests.support.api import order, refused, sale, transfer
from tests.support.replica import eventually

SOON, LATE = (datetime(year, 1, 1, tzinfo=UTC) for year in (2098, 2099))
WALLET = {"owner_id": "ann", "currency": "GEM"}


def usd(micros):
    return {"currency": "USD", "amount_micros": micros}


def give(studio, top_up_id, micros, **terms):
    return studio.TopUp(**top_up(top_up_id, "ann", micros, **terms)).confirmation


def lots(studio, owner_id="ann"):
    """In order: each one's top-up, with a $ if it is paid, and its amount."""
    found = every(studio.ListLots, "lots", owner_id=owner_id, currency="GEM", page_size=2)
    return [(lot.top_up_id + "$" * lot.HasField("value"), lot.amount_micros) for lot in found]


def latest(studio):
    return studio.ListStatement(**WALLET, page_size=1).lines[0]


def moves(listed):
    return [(move.top_up_id + "$" * move.paid, move.amount_micros) for move in listed]


def outstanding(studio, **when):
    found = studio.GetOutstanding(currency="GEM", **when).outstanding
    return [(n.source, n.price_currency, int(n.paid_micros), int(n.value_micros)) for n in found]


def test_spending_follows_the_order_and_a_refund_goes_back_along_it(studio):
    give(studio, "plain", 10)
    give(studio, "pack", 30, price=usd(1_000), bonus_micros=10)
    give(studio, "late", 10, expire_time=LATE)
    give(studio, "soon", 20, price=usd(7), bonus_micros=10, expire_time=SOON)
    give(studio, "psn", 10, platform="psn")
    expiring, free = [("soon", 10), ("late", 10)], [("pack", 10), ("psn", 10), ("", 10)]
    paid = [("pack$", 20), ("soon$", 10)]
    assert lots(studio) == expiring + free + paid

    with refused("INSUFFICIENT_FUNDS", "the 70 that"):
        studio.Charge(sale=sale("all", "ann", 71))
    studio.Record(scope="arena", sale=sale("hat", "ann", 47))
    taken = [("soon", -10), ("late", -10), ("pack", -10), ("", -10), ("pack$", -7)]
    assert moves(latest(studio).lots) == taken
    assert latest(studio).lots[-1].value.amount_micros == -350
    studio.Refund(refund_id="part", order=order("hat", "ann"), amount_micros=20)
    assert moves(latest(studio).lots) == [("pack$", 7), ("", 10), ("pack", 3)]
    studio.Refund(refund_id="rest", order=order("hat", "ann"))

    studio.PutCurrency(currency={"code": "GEM", "paid_first": True})
    assert lots(studio) == expiring + paid + free
    studio.Charge(sale=sale("boots", "ann", 65, platform="psn"))
    assert lots(studio) == [("psn", 5), ("", 10)]


def test_a_game_server_spends_by_its_allowances_platform(studio):
    give(studio, "psn", 10, platform="psn", price=usd(5))
    give(studio, "xbox", 10, platform="xbox")
    server = studio.game_server("arena", {"ann": 100}, platform="xbox")
    with refused("INSUFFICIENT_FUNDS"):
        server.Record(sale=sale("hat", "ann", 11))
    server.Record(sale=sale("hat", "ann", 10))
    assert lots(studio) == [("psn$", 10)]


def test_transfers_skip_what_expires_or_is_bound_and_give_plain_money_as_payouts_do(studio):
    give(studio, "gift", 10, expire_time=SOON)
    give(studio, "psn", 10, platform="psn")
    give(studio, "pack", 10, price=usd(100))
    for send, more in ((studio.PostTransfer, {}), (studio.Record, {"scope": "arena"})):
        with refused("INSUFFICIENT_FUNDS"):
            send(transfer=transfer("much", {"ann": -11, "bob": 11}), **more)
        send(transfer=transfer(f"t{len(more)}", {"ann": -4, "bob": 4}), **more)
    studio.Charge(sale=sale("hat", "ann", 10, "bob"))
    studio.DrainAccruals()
    studio.Payout(**payout("p", "bob", 9, "WALLET"))
    assert (lots(studio), lots(studio, "bob")) == ([("psn", 10), ("pack$", 2)], [("", 17)])
    assert outstanding(studio) == [("", "USD", 2, 20)]


def test_held_money_is_outstanding_and_a_past_figure_never_changes(studio, ledger):
    context, past = ledger.tenant(studio.name), []

    def note(paid, value):
        now = datetime.fromtimestamp(0, UTC) + timedelta(microseconds=books.now(context))
        past.append((now, [("steam", "USD", paid, value)] * (paid > 0)))
        assert outstanding(studio) == past[-1][1]

    note(0, 0)
    give(studio, "pack", 4, price=usd(100), bonus_micros=1, source="steam")
    studio.Hold(sale=sale("h", "ann", 4))
    note(3, 100)
    studio.Release(order=order("h", "ann"))
    assert moves(latest(studio).lots) == [("pack$", 3), ("pack", 1)]
    studio.Hold(sale=sale("i", "ann", 4))
    studio.Capture(order=order("i", "ann"), amount_micros=2)
    note(2, 67)
    studio.Record(scope="arena", sale=sale("hat", "ann", 1))
    note(1, 34)
    studio.Charge(sale=sale("cap", "ann", 1))
    note(0, 0)
    assert [(end, outstanding(studio, end_time=end)) for end, _ in past] == past


def test_what_has_run_out_is_not_spent_shown_revived_or_charged_back(studio, ledger):
    end = datetime.now(UTC) + timedelta(seconds=2)
    terms = {"price": usd(100), "bonus_micros": 40, "expire_time": end, "platform": "pc"}
    give(studio, "pack", 100, **terms)
    studio.Subscribe(sale=sale("club", "ann", 10, platform="pc"), period=timedelta(seconds=1))
    studio.Hold(sale=sale("bid", "ann", 10, platform="pc"))
    time.sleep(max(0, (end - datetime.now(UTC)).total_seconds()))
    eventually(lambda: studio.balance("ann").available_micros == 60)
    assert lots(studio) == [("pack$", 60)]
    assert give(studio, "pack", 100, **terms).replayed
    with refused("INVALID_REQUEST", "expire_time"):
        give(studio, "late", 100, **terms)

    assert studio.Release(order=order("bid", "ann")).confirmation.available_micros == 60
    studio.Refund(refund_id="r", order=order("club", "ann"), amount_micros=5)
    assert (latest(studio).reference_id, moves(latest(studio).lots)) == ("pack", [("pack", -5)])
    context = ledger.tenant(studio.name)
    follow_ups.run(context, Renew(context.caller, OrderKey("ann", "club")))
    assert moves(latest(studio).lots) == [("pack$", -10)]
    assert studio.Chargeback(top_up_id="pack").confirmation.available_micros == -15
    assert studio.books() == {"wallet": -15, "issuance": -35, "revenue": 15, "expired": 35}
    studio.Refund(refund_id="rest", order=order("club", "ann"))
    assert studio.books() == {"wallet": -15, "issuance": -35, "revenue": 10, "expired": 40}


def test_a_top_ups_money_is_all_of_its_terms_and_its_line_shows_them(studio):
    terms = {"price": usd(999), "bonus_micros": 10, "expire_time": SOON, "platform": "psn"}
    give(studio, "pack", 110, **terms)
    line = latest(studio)
    assert (line.price.currency, line.price.amount_micros, line.bonus_micros) == ("USD", 999, 10)
    assert (line.expire_time.ToDatetime(UTC), line.platform) == (SOON, "psn")
    assert moves(line.lots) == [("pack$", 100), ("pack", 10)]
    assert give(studio, "pack", 110, source="other", **terms).replayed
    others = {"price": usd(1), "bonus_micros": 9, "expire_time": LATE, "platform": ""}
    for name, other in others.items():
        with refused("KEY_CONFLICT"):
            give(studio, "pack", 110, **terms | {name: other})
    for wrong in ({"bonus_micros": 110}, {"price": None}, {"price": usd(0)}, {"price": {}}):
        with refused("INVALID_REQUEST"):
            give(studio, "wrong", 110, **terms | wrong)


def test_a_chargeback_takes_its_own_lots_then_the_rest_then_overdraws(studio):
    give(studio, "pack", 100, price=usd(800), bonus_micros=20, platform="pc")
    studio.Charge(sale=sale("hat", "ann", 15, platform="pc"))
    give(studio, "gift", 4, expire_time=SOON)
    give(studio, "psn", 3, platform="psn")
    give(studio, "plain", 2)
    before, part = lots(studio), {"top_up_id": "pack", "chargeback_id": "a"}
    studio.Chargeback(**part, amount_micros=70)
    assert (latest(studio).chargeback_id, moves(latest(studio).lots)) == ("a", [("pack$", -70)])
    assert studio.Chargeback(**part, amount_micros=70).confirmation.replayed
    with refused("KEY_CONFLICT"):
        studio.Chargeback(**part)
    with refused("AMOUNT_EXCEEDS_ORDER"):
        studio.Chargeback(top_up_id="pack", amount_micros=31)
    with refused("WRONG_STATE"):
        studio.ReverseChargeback(top_up_id="pack")
    assert studio.Chargeback(top_up_id="pack").confirmation.available_micros == -6
    taken = [("pack$", -10), ("pack", -5), ("gift", -4), ("psn", -3), ("", -2)]
    assert (moves(latest(studio).lots), lots(studio), outstanding(studio)) == (taken, [], [])
    with refused("ALREADY_REFUNDED"):
        studio.Chargeback(top_up_id="pack", chargeback_id="b")

    studio.ReverseChargeback(top_up_id="pack")
    assert [studio.ReverseChargeback(**part).confirmation.replayed for _ in "12"] == [False, True]
    assert (lots(studio), outstanding(studio)) == (before, [("", "USD", 80, 800)])
    studio.Chargeback(top_up_id="plain")
    assert lots(studio) == [lot for lot in before if lot[0]]


def test_credits_repay_a_debt_in_spending_order_whatever_their_platform(studio):
    give(studio, "plain", 50)
    give(studio, "gift", 70, expire_time=SOON)
    studio.Charge(sale=sale("hat", "ann", 120))
    studio.Chargeback(top_up_id="plain")
    give(studio, "pack", 10, price=usd(100), bonus_micros=4, platform="psn")
    assert (moves(latest(studio).repaid), lots(studio)) == ([("pack", -4), ("pack$", -6)], [])
    studio.Refund(refund_id="r", order=order("hat", "ann"))
    assert lots(studio) == [("gift", 30), ("", 50)]


def test_a_whole_chargeback_of_version_1_replays_and_can_be_reversed(studio, ledger):
    class OfVersion1(Chargeback):
        def line(self, *args):
            line = super().line(*args)
            line.detail = replace(line.detail, chargeback_id=None, refunded_micros=0)
            self.key = None
            return line

    give(studio, "old", 50)
    context = ledger.tenant(studio.name)
    follow_ups.run(context, OfVersion1(context.caller, "old"))
    assert studio.Chargeback(top_up_id="old").confirmation.replayed
    with refused("ALREADY_REFUNDED"):
        studio.Chargeback(top_up_id="old", chargeback_id="new")
    assert studio.ReverseChargeback(top_up_id="old").confirmation.available_micros == 50
    assert studio.ReverseChargeback(top_up_id="old").confirmation.replayed
    studio.Chargeback(top_up_id="old", chargeback_id="new", amount_micros=20)
    assert lots(studio) == [("", 30)]


def test_pages_of_lines_with_many_lots_stay_within_their_bytes(studio):
    packs = [top_up(f"{n:0256}", "ann", 1, price=usd(1)) for n in range(1_000)]
    studio.BatchTopUp(requests=packs)
    for n in range(8):
        studio.Hold(sale=sale(f"h{n}", "ann", 1_000))
        studio.Release(order=order(f"h{n}", "ann"))
    first = next(pages(studio.ListStatement, "lines", **WALLET, page_size=16))
    assert {len(line.lots) for line in first} == {1_000}
    assert MAX_PAGE_BYTES / 2 < sum(line.ByteSize() for line in first) <= MAX_PAGE_BYTES
