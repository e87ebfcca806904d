"""Calls that act on earlier rows refuse to when those were altered."""

import pytest

from tests.audit.tampering import superuser, tamper, trial
from tests.support.api import order, refused, sale


@pytest.fixture(scope="module")
def database_url(new_database):
    """Unlike the usual one, this is not expected to verify."""
    return new_database()


@pytest.fixture
def alter(database_url, studio):
    """Runs an update or a delete on this test's tenant."""

    def run(statement):
        words = statement.split()
        table = words[1] if words[0] == "update" else words[2]
        tenant = "line_id >> 47" if table == "claims" else "tenant_id"
        tamper(database_url, table, f"{statement} and {tenant} = {studio.tenant_id}")

    studio.TopUp(top_up_id="first", owner_id="ann", currency="GEM", amount_micros=1_000)
    return run


def assert_moves_nothing(studio, call):
    before = studio.books(), studio.balance("ann"), studio.balance("maker")
    with refused("CHAIN_BROKEN"):
        call()
    assert (studio.books(), studio.balance("ann"), studio.balance("maker")) == before


JOURNAL = [
    "update segments set bodies = replace(bodies, 'maker', 'thief') where first_number = 1",
    "update segments set bodies = 'nonsense' where first_number = 1",
    "update segments set bodies = bodies || e'\\n' || bodies where first_number = 1",
    "update tallies set amount_micros = -1 where session_id is not null",
    "update tallies set owner_id = 'bob' where session_id is not null",
    "update segments set first_number = 5 - first_number where session_id is not null",
    "delete from segments where first_number = 2",
    "update segments set hash = sha256(hash) where first_number = 1",
    "update sessions set head_hash = sha256(head_hash) where true",
    "update sessions set sales = '[]' where true",
    "update sessions set open_time = 'infinity' where true",
    "update segments set time = 'infinity' where first_number = 1",
]


@pytest.mark.parametrize("statement", JOURNAL)
def test_an_altered_journal_is_neither_settled_nor_refunded(studio, alter, statement):
    for order_id in ("a", "b"):
        studio.Record(scope="arena", sale=sale(order_id, "ann", 100, "maker"))
    alter(statement)
    assert_moves_nothing(studio, lambda: studio.Settle(scope="arena"))
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("a", "ann")))


@pytest.mark.parametrize("change", ["tallies set amount_micros = -1", "segments set bodies = '['"])
def test_new_sales_do_not_join_a_session_that_could_not_settle(studio, alter, change):
    first = studio.Record(scope="arena", sale=sale("a", "ann", 100)).confirmation
    alter(f"update {change} where session_id is not null")
    assert_moves_nothing(studio, lambda: studio.Settle(scope="arena"))
    second = studio.Record(scope="arena", sale=sale("b", "ann", 100)).confirmation
    assert second.session_id != first.session_id


@pytest.mark.parametrize(
    "statement",
    [
        "update accruals set amounts = '{900}' where seller_id = 'maker'",
        "update accruals set amounts = '{90}' where seller_id = 'maker'",
        "update accruals set time = time - interval '1 s' where seller_id = 'maker'",
        "update accruals set block = block + 1 where seller_id = 'maker'",
        "update segments set bodies = replace(bodies, ',90]', ',99]') where true",
        "update segments set bodies = '{' where bodies like '%sale%maker%'",
        "update segments set bodies = replace(bodies, '_micros\":10', '_micros\":1') where true",
        "delete from segments where bodies like '%refund%'",
        "delete from segments where bodies like '%sale%maker%'",
        "delete from follow_ups where true",
        "update transactions set time = 'infinity' where id in "
        "(select transaction_id from shares where seller_id = 'maker')",
        "update entries set amount_micros = -1 where amount_micros = -100",
        "delete from transactions where id in (select transaction_id from shares "
        "where seller_id = 'maker')",
    ],
)
def test_an_altered_charge_is_neither_drained_nor_refunded(studio, alter, statement):
    studio.Charge(sale=sale("a", "ann", 100, "maker"))
    studio.Refund(refund_id="part", order=order("a", "ann"), amount_micros=10)
    studio.Charge(sale=sale("b", "ann", 50, "smith"))
    alter(statement)
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("a", "ann")))
    assert list(studio.DrainAccruals().failed_seller_ids) == ["maker"]
    assert studio.balance("maker").earned_micros == 0
    assert studio.balance("smith").earned_micros == 45


@pytest.mark.parametrize(
    "statement",
    [
        "update accruals set transaction_ids = transaction_ids || transaction_ids, "
        "amounts = amounts || amounts where true",
        "insert into accruals select block, time - interval '1 s', null, tenant_id, seller_id, "
        "currency, transaction_ids, amounts from accruals where true",
    ],
)
def test_a_share_that_is_stored_twice_is_not_paid_twice(studio, alter, statement):
    studio.Charge(sale=sale("a", "ann", 100, "maker"))
    alter(statement)
    assert list(studio.DrainAccruals().failed_seller_ids) == ["maker"]
    assert studio.balance("maker").earned_micros == 0


def test_an_accrual_that_is_set_back_to_pending_is_not_paid_twice(studio, alter):
    studio.Charge(sale=sale("a", "ann", 100, "maker"))
    studio.DrainAccruals()
    alter("update accruals set drain_id = null where true")
    assert list(studio.DrainAccruals().failed_seller_ids) == ["maker"]
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("a", "ann")))
    assert studio.balance("maker").earned_micros == 90


@pytest.mark.parametrize(
    "statement",
    [
        "update accruals set drain_id = transaction_ids[1] where true",
        "delete from accruals where true",
    ],
)
def test_a_share_that_only_seems_drained_puts_no_seller_in_debt(studio, alter, statement):
    studio.Charge(sale=sale("a", "ann", 100, "maker"))
    alter(statement)
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("a", "ann")))


@pytest.mark.parametrize(
    "rows",
    [
        "follow_ups where true",
        "transactions where kind = 'refund'",
        "segments where bodies like '%refund%'",
    ],
)
def test_an_order_is_not_refunded_twice_by_deleting_its_refund(studio, alter, rows):
    studio.Charge(sale=sale("a", "ann", 100))
    studio.Refund(refund_id="first", order=order("a", "ann"))
    alter(f"delete from {rows}")
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("a", "ann")))


@pytest.mark.parametrize(
    "change",
    [
        "first_number = first_number + 1",
        "bodies = replace(bodies, 'ann', 'bob')",
        "bodies = replace(bodies, '00,', '01,')",
        "time = 'infinity'",
    ],
)
def test_altered_holds_and_top_ups_are_not_followed_up(studio, alter, change):
    studio.Hold(sale=sale("a", "ann", 100, "maker"))
    alter(f"update segments set {change} where true")
    assert_moves_nothing(studio, lambda: studio.Capture(order=order("a", "ann")))
    assert_moves_nothing(studio, lambda: studio.Release(order=order("a", "ann")))
    assert_moves_nothing(studio, lambda: studio.Chargeback(top_up_id="first"))


@pytest.mark.parametrize("target", ["id", "id + 1000"])
def test_a_claim_that_leads_to_another_line_refunds_nothing(studio, alter, target):
    for order_id, amount in (("large", 500), ("small", 1)):
        studio.Charge(sale=sale(order_id, "ann", amount))
    large = f"from lines where reference_id = 'large' and tenant_id = {studio.tenant_id}"
    alter(f"update claims set line_id = (select {target} {large}) where true")
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("small", "ann")))


def test_an_order_whose_line_is_gone_is_not_charged_again(studio, alter):
    studio.Charge(sale=sale("a", "ann", 100))
    alter("delete from segments where bodies like '%sale%'")
    assert_moves_nothing(studio, lambda: studio.Charge(sale=sale("a", "ann", 100)))


def test_an_altered_payout_is_not_reversed(studio, alter):
    studio.Charge(sale=sale("a", "ann", 100, "maker"))
    studio.DrainAccruals()
    payout = {"payout_id": "p", "owner_id": "maker", "currency": "GEM", "amount_micros": 7}
    studio.Payout(**payout, destination="PAYOUT_DESTINATION_EXTERNAL")
    alter("update entries set amount_micros = amount_micros * 100 where abs(amount_micros) = 7")
    assert_moves_nothing(studio, lambda: studio.ReversePayout(payout_id="p"))


@pytest.mark.parametrize(
    "change",
    [
        "amounts = amounts[1:1]",
        "amounts = amounts || 5::bigint",
        "amounts[2] = null",
        "transaction_ids[1] = null",
        "amounts = array[amounts], transaction_ids = array[transaction_ids]",
        "amounts = ('[0:1]=' || amounts::text)::bigint[], "
        "transaction_ids = ('[0:1]=' || transaction_ids::text)::bigint[]",
    ],
)
def test_a_misshapen_accrual_is_reported_and_stops_only_its_seller(
    studio, alter, database_url, change
):
    sellers = {"a": "maker", "b": "maker", "c": "smith"}
    studio.BatchCharge(requests=[{"sale": sale(o, "ann", 100, s)} for o, s in sellers.items()])
    with superuser(database_url) as connection:
        connection.execute("alter table accruals drop constraint if exists one_amount_each")
        alter(f"update accruals set {change} where seller_id = 'maker'")
        with trial(connection) as findings:
            assert "one amount for each sale" in findings(tenant_id=studio.tenant_id)
    assert_moves_nothing(studio, lambda: studio.Refund(refund_id="r", order=order("b", "ann")))
    assert list(studio.DrainAccruals().failed_seller_ids) == ["maker"]
    assert [studio.balance(each).earned_micros for each in ("maker", "smith")] == [0, 90]
