"""What was set through the ledger cannot be changed in SQL without a finding."""

import pytest

from ledger_core.audit import checkpoints
from ledger_core.jobs import upgrade
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.model.catalogue import Terms
from ledger_core.postgres import schema
from ledger_core.reports import balances
from ledger_core.reports.actions import actions
from ledger_core.rules.access import RevokeAllowances, SetFrozen
from ledger_core.rules.catalogue import NewOffer, PutCatalogue
from ledger_core.rules.spending_limits import SetSpendingLimit, new_limit
from tests.audit.tampering import disarm, superuser, tamper, trial
from tests.database.make_stored import STORED
from tests.database.test_stored_data import restore


def configure(ledger):
    tenant_id = ledger.tenants.create("north")
    ledger.tenants.put_currency(tenant_id, "GEM", fee_basis_points=1_000)
    ledger.tenants.update_settings(tenant_id, refund_window=0)
    ledger.tokens.create(tenant_id, Role.SUPPORT, label="kim", daily_limits={"GEM": 5})
    ledger.tokens.revoke(tenant_id, ledger.tokens.create(tenant_id, Role.BACKEND).token_id)
    tenant = ledger.tenant("north")
    for operation in (
        SetFrozen("ann", True, "stolen card"),
        SetFrozen("bob", True),
        SetFrozen("bob", False),
        SetSpendingLimit("ann", "GEM", new_limit(10, 1)),
        SetSpendingLimit("bob", "GEM", new_limit(10, 1)),
        SetSpendingLimit("bob", "GEM", None),
        PutCatalogue([("hat", 1)], [NewOffer("hat", Terms("GEM", 9, (("cy", 10_000),)))]),
        PutCatalogue([], [NewOffer("hat", Terms("GEM", 7))]),
    ):
        tenant.run(operation)
    return tenant


@pytest.fixture(scope="module")
def configured(new_database):
    with Ledger(url := new_database()) as ledger, superuser(url) as connection:
        configure(ledger)
        disarm(connection)
        yield connection, checkpoints.take(ledger.database)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("select", ""),
        ("update owners set frozen = false", "freeze of 'ann': is gone"),
        ("delete from owners where frozen", "freeze of 'ann': is gone"),
        ("update owners set frozen = true", "freeze of 'bob': no action set it"),
        ("update currencies set fee_basis_points = 0", "points is 0, but the actions say 1000"),
        ("insert into currencies values ('ORE', 1, 1, 0, 0)", "currency ORE: no action set it"),
        ("update tenants set settings = settings - 'refund_window'", "settings: refund_window is"),
        ("update balances set spending_limit = null", "'ann' in GEM: its spending limit"),
        (
            "update balances set spending_limit = spending_limit || '{\"cap_micros\": 99}'",
            "'ann' in GEM: its spending limit",
        ),
        ("update offers set terms = terms || '{\"price_micros\": 9}'", "offer 'hat': terms is"),
        ("update items set kind = 2", "item 'hat': kind is 2, but the actions say 1"),
        ("update tokens set daily_limits = '{\"GEM\": 6}' where role = 4", "token 1: limits is"),
        ("update tokens set revoke_time = null", "token 2: is in force, but an action ended it"),
        ("delete from action_index where owner_id = 'ann'", "its rows in action_index"),
        ("update action_index set token_id = 1", "its rows in action_index"),
        ("update transactions set note = replace(note, 'stolen', 'lost')", "match its hash"),
        ("update transactions set memo = '[' where note like '%stolen%'", "cannot be read"),
        ("delete from transactions where memo like '%RevokeToken%'", "head was cut off"),
    ],
)
def test_a_change_in_sql_is_a_finding(configured, statement, expected):
    connection, checkpoint = configured
    with trial(connection) as findings:
        connection.execute(statement)
        found = findings(checkpoint)
    assert expected in found and bool(found) == bool(expected)


def catch_up(ledger):
    sweep = upgrade.UpgradeSweep(ledger)
    while sweep.step().has_more:
        pass


def test_only_setting_the_field_itself_ends_a_finding(new_database):
    with Ledger(url := new_database()) as ledger, superuser(url) as connection:
        tenant_id = configure(ledger).caller.tenant_id
        tamper(url, "currencies", "update currencies set fee_basis_points = 0")
        ledger.tenants.put_currency(tenant_id, "GEM", earnings_wait=5)
        connection.execute("insert into upgrade_walks values ('settings')")
        catch_up(ledger)
        with trial(connection) as findings:
            assert "fee_basis_points is 0" in findings()
        ledger.tenants.put_currency(tenant_id, "GEM", fee_basis_points=1_000)
        with trial(connection) as findings:
            assert findings() == ""


def test_a_ledger_of_version_1_gets_a_baseline_and_its_allowances_are_found(
    cluster, tmp_path, monkeypatch
):
    url = restore(cluster, STORED / "version_1.gz", tmp_path)
    with superuser(url) as connection:
        connection.execute("""
            update owners set frozen = true, note = 'old reason' where owner_id = 'ann';
            insert into scopes select 'old-' || n, 1 from generate_series(1, 5) n;
            insert into allowances
            select 'old-' || n, owner, 'GEM', 1, 'visit', 9, 0, now() + interval '1 day', false
            from generate_series(1, 5) n, unnest(array['dee', 'eve']) owner""")
        schema.migrate(url)
        monkeypatch.setattr(upgrade, "SLICE_ROWS", 3)
        with Ledger(url) as ledger:
            tenant, sweep = ledger.tenant("north"), upgrade.UpgradeSweep(ledger)
            ledger.tenants.put_currency(1, "GEM", earnings_wait=5)
            with trial(connection) as findings:
                assert findings() == ""
            assert tenant.run(RevokeAllowances("", "eve", every_scope=True)) == 5
            has_more = True
            while has_more:
                has_more = sweep.step().has_more
                assert len(balances.allowances(tenant, "", "dee", every_scope=True).items) == 5
            assert not connection.execute("select from upgrade_walks").rowcount
            assert [each.method for each in actions(tenant).items] == ["PutCurrency"]
            (baseline,) = actions(tenant, "ann").items
            assert baseline.summary == "ann was frozen before the log began: old reason"

        with trial(connection) as findings:
            assert findings() == ""
            connection.execute("update owners set frozen = owner_id = 'bob'")
            connection.execute("update currencies set fee_basis_points = 1")
            found = findings()
        for expected in ("'ann': is gone", "'bob': no action set it", "fee_basis_points is 1"):
            assert expected in found
