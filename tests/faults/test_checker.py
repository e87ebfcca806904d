"""The fault run's checker fails when the server is wrong."""

from dataclasses import replace

import pytest

from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from tests.faults import planted
from tests.faults.checker import Event, Evidence, check
from tests.faults.load import Answer, Effect, Tenant
from tests.faults.proxy import Break, Proxy, is_commit
from tests.faults.run import Run
from tests.support.replica import Replica


@pytest.mark.parametrize(
    ("fault", "cut", "finding"),
    [
        ("confirm_before_commit", Break.CUT_BEFORE, "confirmed and lost"),
        ("forget_order_ids", Break.CUT_AFTER, "applied twice"),
        ("refuse_after_commit", None, "refused and applied"),
        ("skip_an_event", None, "feed not whole"),
    ],
)
def test_a_planted_fault_is_found(new_database, fault, cut, finding):
    url = new_database()
    with Ledger(url) as ledger:
        tenant_id = ledger.tenants.create("planted")
        tokens = {tenant_id: ledger.tokens.create(tenant_id, Role.BACKEND).token}
    with Proxy(url) as proxy, Replica(proxy.url, command=planted.command(fault)) as faulty:
        with Run(tokens, [faulty], seed=1, batch_size=8) as run:
            run.quota = float("inf")
            # Only the commits of sales, which are the ones that these faults spoil.
            proxy.plan(*[cut, None] * 6, when=lambda m: is_commit(m) and b"/maker-" in m)
            run.wait_for(lambda: proxy.has_struck() and run.confirmed()["BatchCharge"] > 2)
        (tenant,) = run.tenants
        # A hold that lost its key can never be ended.
        evidence = run.evidence(tenant, url, at_rest=fault != "forget_order_ids")
    assert finding in check(tenant, evidence)


def history(*effects):
    """A tenant that was told of each effect, and evidence that agrees with it."""
    tenant = Tenant(1, "")
    tenant.answers = [(effect, Answer.CONFIRMED, "1") for effect in effects]
    events = [Event(n, n, effect, 0, "1", False) for n, effect in enumerate(effects)]
    balances = {"ann": (10, 0, 0, 0, 0), "maker": (0, 0, 0, 0, 81)}
    totals = {"issuance": -100, "wallet": 10, "earned": 81, "revenue": 9}
    lots = {("ann", "", False): 10}
    return tenant, Evidence(events, list(range(len(events))), balances, totals, lots=lots)


def test_wrong_figures_are_found():
    top_up, bought = Effect("TOP_UP", "ann", "t", 100), Effect("SALE", "ann", "o/maker", -90)
    tenant, sound = history(top_up, bought)
    assert check(tenant, sound) == {}
    assert check(*history(bought, top_up)).keys() == {"overdrawn", "lot overdrawn"}
    stranded = replace(sound, totals=sound.totals | {"revenue": 0, "netting_clearing": 9})
    assert check(tenant, stranded).keys() == {"wrong netting_clearing"}
    paid_twice = replace(sound, balances=sound.balances | {"maker": (0, 0, 0, 0, 162)})
    assert check(tenant, paid_twice).keys() == {"wrong earnings"}
    assert check(tenant, replace(sound, items={("ann", "potion"): 1})).keys() == {"wrong items"}
    assert check(tenant, replace(sound, badges_left=0)).keys() == {"wrong stock"}
    assert check(tenant, replace(sound, lots={("ann", "t", True): 10})).keys() == {"wrong lot"}
    assert "hold not ended once" in check(*history(top_up, bought._replace(kind="HOLD")))
