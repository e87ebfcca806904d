"""What owners have, what offers have sold and what limits have used all follow from history."""

import pytest

from ledger_core.ledger import Ledger
from tests.api.store import SKIN, buying, days, offer, potions, put
from tests.audit.history import create_studio
from tests.audit.tampering import disarm, superuser, trial
from tests.support.api import order, transfer
from tests.support.replica import Replica


@pytest.fixture(scope="module")
def store_url(new_database):
    url = new_database()
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        studio = create_studio(ledger, replica, "north")
        studio.PutCurrency(currency={"code": "GEM", "step_micros": 1})
        studio.top_up("ann", 9_000)
        put(studio, offer("kit", potions(5), days(1), stock=9, per_buyer_limit=9))
        put(studio, offer("unsold", stock=1))
        studio.Charge(sale=buying("before", "kit"))
        limit = {"cap_micros": 5_000, "period": "PERIOD_MONTH", "time_zone": "Asia/Tokyo"}
        studio.SetSpendingLimit(owner_id="ann", currency="GEM", limit=limit)
        studio.Record(scope="arena", sale=buying("gift", "kit", quantity=2, recipient_id="bob"))
        studio.Consume(consume_id="c", owner_id="bob", item_id="potion", count=3)
        studio.TakeItems(take_id="t", owner_id="bob", grants=[SKIN])
        studio.Refund(refund_id="r", order=order("before", "ann"))
        studio.SetSpendingLimit(owner_id="ann", currency="GEM", limit=limit | {"period": 1})
        for order_id in ("released", "held"):
            studio.Hold(sale=buying(order_id, "kit"))
        studio.Release(order=order("released", "ann"))
        studio.Record(scope="arena", transfer=transfer("counts", {"ann": -7, "bob": 7}))
        studio.PostTransfer(transfer=transfer("does-not", {"ann": -9, "bob": 9}))
    return url


@pytest.fixture(scope="module")
def connection(store_url):
    with superuser(store_url) as opened:
        disarm(opened)
        yield opened


LIMIT = "update balances set spending_limit = {} where owner_id = 'ann'".format
FORGERIES = {
    "update entitlements set figure = figure + 1": "item 'pass' of 'bob': differs",
    "update entitlements set figure = 'NaN'": "item 'potion' of 'ann': differs",
    "update entitlements set kind = 1": "item 'potion' of 'bob': differs",
    "delete from entitlements": "item 'potion' of 'bob': is missing",
    "insert into entitlements values (1, 1, 'bob', 'skin', 1)": "item 'skin' of 'bob': differs",
    "update stocks set sold = 0": "stock of 'kit': differs from its history, which has 3",
    "delete from stocks": "stock of 'unsold': differs",
    "update offers set counts_stock = false": "stock of 'kit': differs",
    "delete from buyer_counts": "count of 'kit' bought by 'ann': differs from its history",
    "update buyer_counts set owner_id = 'bob'": "count of 'kit' bought by 'bob': differs",
    "update item_history set transaction_ids = '{}'": "item history of 'bob'",
    "update item_history set line_ids = '{null}'": "item history of 'ann'",
    "delete from item_history": "item history of 'ann'",
    LIMIT("null"): "balance of 'ann' in GEM: its spending limit differs",
    LIMIT("""spending_limit || '{"used_micros": 0}'"""): "its spending limit differs",
    LIMIT("""spending_limit || '{"end_time": 1}'"""): "its spending limit differs",
    "update transactions set memo = replace(memo, 'Tokyo', 'Nowhere')": "cannot be followed",
    "update transactions set memo = replace(memo, '-3,10,7', '-3,9,6')": "does not follow from",
}


def test_an_untouched_store_has_no_findings(connection):
    with trial(connection) as findings:
        assert findings() == findings(tenant_id=1) == ""


@pytest.mark.parametrize("statement", FORGERIES)
def test_a_forged_row_is_named(connection, statement):
    with trial(connection) as findings:
        connection.execute(statement)
        assert FORGERIES[statement] in findings(tenant_id=1)
