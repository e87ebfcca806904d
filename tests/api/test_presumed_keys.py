"""A heavy commit presumes that orders are new. A replay must not be able to tell."""

import psycopg
import pytest

from ledger_core.commit import committer
from ledger_core.errors import Reason
from ledger_core.rules.purchases import Charges, RecordSales
from tests.support.api import sale
from tests.support.sales import sale_of


@pytest.fixture
def reruns(ledger, monkeypatch):
    causes = []
    monkeypatch.setattr(committer, "LIGHT_WEIGHT", 0)
    monkeypatch.setattr(ledger.database.observer, "commit_retried", causes.append)
    return causes


@pytest.fixture(params=[Charges, RecordSales])
def buy(request, shop, ledger):
    context = ledger.tenant(shop.name)

    def run(**prices):
        sales = [sale_of(order_id, "ann", "GEM", micros) for order_id, micros in prices.items()]
        outcomes = context.run(request.param(context.caller, "arena", sales))
        return [
            getattr(each, "reason", None) or (each.replayed, each.available_micros)
            for each in outcomes
        ]

    return run


@pytest.mark.parametrize(
    ("price", "again", "answers"),
    [
        pytest.param(100, {"hat": 100}, [(True, 900)], id="would pass as new"),
        pytest.param(600, {"hat": 600}, [(True, 400)], id="would be refused as new"),
        pytest.param(100, {"hat": 5_000}, [Reason.KEY_CONFLICT], id="conflicts"),
        pytest.param(
            400, {"hat": 400, "cape": 600}, [(True, 600), (False, 0)], id="would starve the next"
        ),
    ],
)
def test_a_replay_is_found_out_at_the_cost_of_one_rerun(buy, reruns, price, again, answers):
    assert buy(hat=price) == [(False, 1_000 - price)]
    assert buy(**again) == answers
    assert reruns == ["replay"]


def test_a_refusal_costs_no_rerun(buy, reruns):
    assert buy(hat=600, cape=600) == [(False, 400), Reason.INSUFFICIENT_FUNDS]
    assert reruns == []


def test_a_flood_of_replays_costs_one_rerun(buy, reruns, monkeypatch):
    buy(hat=100)
    monkeypatch.setattr(committer, "_CHECK_ALL_KEYS_SECONDS", 600)
    assert [buy(hat=100) for _ in range(20)] == [[(True, 900)]] * 20
    assert reruns == ["replay"]


def test_a_replay_does_not_wait_for_a_row_that_only_a_new_order_would_need(shop, database_url):
    shop.UpdateSettings(settings={"accrual_split": False})
    shop.Record(scope="arena", sale=sale("hat", "ann", 100, "maker"))
    with psycopg.connect(database_url) as unfinished:
        unfinished.execute("insert into fleetledger.owners values ('maker', %s)", [shop.tenant_id])
        assert shop.Charge(sale=sale("hat", "ann", 100, "maker")).confirmation.replayed
        unfinished.rollback()
