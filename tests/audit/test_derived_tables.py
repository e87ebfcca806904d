"""Derived tables are proved by verify, and give right answers beside the rows of version 1."""

import pytest

from tests.audit.tampering import disarm, superuser, trial
from tests.support.api import order, sale, transfer

FORGET = """
    insert into version_1_ends (
        shard_id, tenant_id, last_transaction_id, last_line_id, last_time)
    select id, tenant_id, last_transaction_id, last_line_id, last_time
    from shards where tenant_id = {0};
    alter table past_totals disable trigger user;
    insert into past_totals select * from latest_totals where tenant_id = {0};
    alter table past_totals enable always trigger by_triggers_only;
    alter table balances disable trigger by_triggers_only;
    update balances set has_earned = true where earned > 0 and tenant_id = {0};
    alter table balances enable always trigger by_triggers_only;
"""
EMPTY = """
    alter table {1} disable trigger user;
    delete from {1} where tenant_id = {0};
    alter table {1} enable always trigger by_triggers_only;
"""
DERIVED = ("latest_totals", "parked_totals", "maturities", "late_maturities", "waiting_sellers")


def trade(studio, host, name):
    """Leaves 10 more micros parked and 27 more waiting."""
    host.Charge(sale=sale(f"{name}-drained", "ann", 20, "maker"))
    studio.DrainAccruals()
    host.Record(sale=sale(f"{name}-settled", "ann", 10, "maker"))
    host.Settle()
    studio.Refund(refund_id="r", order=order(f"{name}-drained", "ann"), amount_micros=3)
    host.Record(transfer=transfer(name, {"ann": -1, "bob": 1}))
    host.Charge(sale=sale(f"{name}-parked", "ann", 10, "maker"))


@pytest.fixture
def shop(new_studio):
    studio = new_studio(fee=0)
    studio.PutCurrency(currency={"code": "GEM", "earnings_wait": {"seconds": 3_600}})
    studio.top_up("ann", 1_000)
    host = studio.game_server("a", {"ann": 1_000}, allow_transfers=True)
    trade(studio, host, "old")
    return studio, host


def one_by_one(call, field, **asked):
    items, token = [], ""
    while True:
        page = call(**asked, page_size=1, page_token=token)
        items += getattr(page, field)
        if not (token := page.next_page_token):
            return items


def test_rows_that_no_trigger_saw_count_together_with_later_ones(shop, database_url):
    studio, host = shop
    with superuser(database_url) as connection, connection.transaction():
        connection.execute(FORGET.format(studio.tenant_id))
        for table in (*DERIVED, "scope_segments"):
            connection.execute(EMPTY.format(studio.tenant_id, table))

    def figures():
        maker = studio.balance("maker")
        return maker.parked_micros, maker.earned_micros - maker.debt_micros, maker.payable_micros

    assert figures() == (10, 27, 0)
    host.Charge(sale=sale("between", "ann", 5, "maker"))
    studio.Refund(refund_id="r", order=order("old-parked", "ann"), amount_micros=5)
    assert figures() == (10, 27, 0)
    trade(studio, host, "new")
    studio.Refund(refund_id="later", order=order("old-drained", "ann"), amount_micros=4)
    assert figures() == (10, 60, 0)
    with superuser(database_url) as connection:
        query = "select waiting_micros(%s, 'maker', 'GEM', now())"
        assert connection.execute(query, [studio.tenant_id]).fetchone() == (60,)
    assert studio.books()["settlement_accrual"] == 10

    old, new = ([f"{age}-{n}" for n in ("parked", "settled", "drained")] for age in ("old", "new"))
    listed = [each.sale.order_id for each in one_by_one(host.ListOrders, "orders")]
    assert listed == [*new, "between", *old]
    token_id = str(studio.ListTokens(scope="a").tokens[0].token_id)
    lines = one_by_one(studio.ListTokenLines, "lines", token_id=token_id)
    assert (len(lines), lines) == (11, list(studio.ListTokenLines(token_id=token_id).lines))


def test_verify_names_a_derived_row_that_would_change_an_answer(shop, database_url):
    tenant_id, parked, waiting = shop[0].tenant_id, "parked total of", "waiting earnings of"
    copy = "insert into {0} select {1} from {0} where true".format
    changes = {
        "update parked_totals set amount_micros = amount_micros + 1 where shard_id < 0": parked,
        "delete from parked_totals where true": parked,
        copy("parked_totals", "seller_id, currency, tenant_id, shard_id, 99, 0"): parked,
        "update maturities set running_micros = 1 where running_micros = 0": waiting,
        "update maturities set mature_time = mature_time - interval '1 s' where true": waiting,
        "delete from maturities where running_micros = 30": waiting,
        "delete from maturities where true": waiting,
        "update late_maturities set slot = slot + 1 where slot_bits = 31": waiting,
        "delete from late_maturities where true": waiting,
        "delete from waiting_sellers where true": "missed by ListPayable",
        "update waiting_sellers set mature_time = 'infinity' where true": "missed by ListPayable",
        "update scope_segments set has_orders = false where true": "row in scope_segments",
        "delete from scope_segments where not has_orders": "row in scope_segments",
        "insert into past_totals select * from latest_totals where true": "its latest minute",
    }
    with superuser(database_url) as connection, trial(connection) as untouched:
        disarm(connection)
        assert untouched(tenant_id=tenant_id) == ""
        for change, expected in changes.items():
            with trial(connection) as findings:
                assert connection.execute(f"{change} and tenant_id = {tenant_id}").rowcount, change
                assert expected in findings(tenant_id=tenant_id), change
