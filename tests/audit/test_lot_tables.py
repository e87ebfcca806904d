"""With every trigger and check off, a superuser alters lots or their sums, and verify names it."""

import pytest

from ledger_core.ledger import Ledger
from tests.audit.tampering import disarm, superuser, trial
from tests.audit.test_tampering import OTHER_VALUE, columns_of
from tests.faults.tools import new_tenant
from tests.support.lots import write_lots

# A row of each table, and what a finding has to say.
ROWS = [
    ("lots", "is_paid and top_up_id = 'pack'", "lot of line"),
    ("lots", "expired_micros > 0", "lot of line"),
    ("outstanding", "paid_change < 0", "outstanding GEM"),
]


@pytest.fixture(scope="module")
def disarmed(new_database):
    with Ledger(url := new_database()) as ledger:
        write_lots(new_tenant(ledger))
    with superuser(url) as connection:
        disarm(connection)
        yield connection


def test_untouched_lots_have_no_findings(disarmed):
    with trial(disarmed) as findings:
        assert findings() == findings(tenant_id=1) == ""


@pytest.mark.parametrize(("table", "condition", "expected"), ROWS)
def test_a_changed_column_or_a_lost_row_is_named(disarmed, table, condition, expected):
    row = f"ctid = (select min(ctid) from {table} where {condition})"
    statements = [f"delete from {table} where {row}"] + [
        f"update {table} set {column} = {OTHER_VALUE[kind].format(column)} where {row}"
        for column, kind in columns_of(disarmed, table)
        # The top-up's other lot has the key that this would give.
        if column != "is_paid"
    ]
    for statement in statements:
        with trial(disarmed) as findings:
            assert disarmed.execute(statement).rowcount == 1
            assert expected in findings(), statement


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("update balances set lot_totals = '{}'", "'ann' in GEM: differs from its history in lot_"),
        (
            "update balances set lot_totals = '[1]'",
            "'bob' in GEM: differs from its history in lot_",
        ),
        ("update lots set line_id = line_id + 500", "has no top-up"),
        ("update segments set bodies = replace(bodies, ',true,-', ',true,-1')", "is moved wrongly"),
    ],
)
def test_forged_sums_and_values_are_named(disarmed, statement, expected):
    with trial(disarmed) as findings:
        disarmed.execute(statement)
        assert expected in findings()
