"""The recipes under crashes and beside a dishonest game server, judged by the money at the end."""

from contextlib import suppress

import pytest

from fleetledger import Allowance, KeyConflict, Leg, Refusal, Transfer
from ledger_core.model.callers import Role
from tests.recipes.crashing import CrashingReader
from tests.recipes.test_recipes import INDEX, RECIPES
from tests.support.manual import blocks
from tests.support.replica import environment

# Every figure that is not zero: an owner's in GEM, and the platform's accounts under "".
MONEY = {
    "auction": {
        "ada": {"available": 250},
        "bob": {"available": 50},
        "cy": {"available": 250},
        "dora": {"earned": 190},
        "": {"issuance": -750, "revenue": 10},
    },
    "chargeback": {"ada": {"available": 70}, "": {"issuance": -150, "revenue": 80}},
    "confirmed-purchase": {"ada": {"available": 40}, "": {"issuance": -100, "revenue": 60}},
    "creator-marketplace": {
        "ada": {"available": 425},
        "hatter": {"available": 40, "earned": 2},
        "dyer": {"earned": 10.5},
        "": {"issuance": -500, "revenue": 22.5},
    },
    "delivery": {"ada": {"available": 160}, "": {"issuance": -200, "revenue": 40}},
    "leaked-token": {
        "ada": {"available": 1_000},
        "mallory": {},
        "": {"issuance": -1_000},
    },
    "match-token": {"ada": {"available": 70}, "": {"issuance": -200, "revenue": 30}},
    "month-end": {
        "ada": {"available": 230},
        "hatter": {},
        "closed-account": {"earned": 70},
        "": {"issuance": -500, "revenue": 137, "paid_out": 63},
    },
    "paid-and-bonus": {"ada": {"available": 1_650}, "": {"issuance": -1_650}},
    "quest-reward": {
        "ada": {"available": 550},
        "bob": {},
        "treasury:quests": {"available": 9_450},
        "": {"issuance": -10_000},
    },
    "season-pass": {"ada": {"available": 85}, "": {"issuance": -100, "revenue": 15}},
    "shop": {
        "ada": {"available": 120},
        "bob": {"available": 160},
        "": {"issuance": -400, "revenue": 120},
    },
    "spending-limit": {"kim": {"available": 440}, "": {"issuance": -500, "revenue": 60}},
    "store-notices": {"ada": {"available": 550}, "": {"issuance": -550}},
    "tournament": {
        "ada": {"available": 150},
        "bob": {"available": 150},
        "cy": {"available": 420},
        "": {"issuance": -750, "revenue": 30},
    },
    "trade": {"ada": {"available": 15}, "bob": {"available": 10}, "": {"issuance": -25}},
}


@pytest.fixture
def reader(ledger, database_url, replica, tmp_path):
    """One who has connected to a new tenant, as the index says."""
    name = f"tenant-{len(ledger.tenants.all())}"
    token = ledger.tokens.create(ledger.tenants.create(name), Role.BACKEND).token
    env = environment(database_url, FLEETLEDGER_TENANT=name, BACKEND_TOKEN=token)
    found = CrashingReader(env, tmp_path, replace={"127.0.0.1:50051": replica.address})
    found.run(blocks(INDEX)[-1])
    with found.names["backend"]:
        yield found


def money(reader, owner_ids):
    backend = reader.names["backend"].real
    for scope in {line.scope for page in backend.events() for line in page.lines} - {""}:
        backend.settle(scope=scope)
    backend.drain_accruals()
    found = {
        balance.owner_id: {
            name: figure
            for name in ("available", "held", "earned", "debt")
            if (figure := getattr(balance, name))
        }
        for balance in backend.balances(filter(None, owner_ids), "GEM")
    }
    totals = {total.kind: total.amount for total in backend.trial_balance("GEM").totals}
    platform = ("issuance", "revenue", "paid_out")
    return found | {"": {kind: totals[kind] for kind in platform if totals[kind]}}


def test_every_recipe_has_its_money_checked():
    assert {page.stem for page in RECIPES} == MONEY.keys()


@pytest.mark.parametrize("recipe", MONEY)
def test_a_crash_after_every_call_loses_no_money(reader, recipe):
    reader.follow(INDEX.with_name(f"{recipe}.md"))
    assert reader.crashes > 3
    assert money(reader, MONEY[recipe]) == MONEY[recipe]
    if recipe == "month-end":
        assert reader.names["sent"] == {"2026-01/hatter": 63}
    if recipe == "delivery":
        assert list(reader.names["inventory"].values()) == [("ada", "pet", 1)]
    if recipe == "shop":
        owned = reader.names["backend"].real.entitlements("ada")
        assert {e.item_id: e.count for e in owned} == {"pass": 1, "potion": 7, "red-cape": 1}


def test_the_crashes_find_a_payment_run_that_drops_a_creator(reader, tmp_path):
    (tmp_path / "page.md").write_text("""
```python
from fleetledger import Sale
backend.top_up("t", "ada", "GEM", 10)
backend.charge(Sale("o", "ada", "GEM", 10, shares={"hatter": 10_000}))
backend.drain_accruals()
sent = []
```
```python
for creator in backend.payable("GEM"):
    backend.payout("p", creator.owner_id, "GEM", creator.payable, "external")
    sent.append(creator.payable)
```
""")
    reader.follow(tmp_path / "page.md")
    assert (money(reader, ["hatter"])[""]["paid_out"], reader.names["sent"]) == (7, [])


@pytest.mark.parametrize(
    ("recipe", "transfer_ids"),
    [
        ("quest-reward", ["quest/dragon/ada"]),
        ("trade", ["trade-1"]),
        ("tournament", ["cup-1/entry/ada", "cup-1/end", "cup-1/prize", "cup-2/entry/bob"]),
    ],
)
def test_a_host_cannot_take_a_recipes_ids(reader, recipe, transfer_ids):
    backend = reader.names["backend"].real
    backend.top_up("host", "host", "GEM", 10)
    backend.grant_allowances([Allowance("a", "den", "host", "GEM", 10, allow_transfers=True)])
    token = backend.create_token("game_server", scope="den").token
    with type(backend)(reader.names["ADDRESS"], token) as host:
        for taken in [*transfer_ids, *(f"backend:{each}" for each in transfer_ids)]:
            with suppress(Refusal):
                host.record(Transfer(taken, [Leg("host", "GEM", -1), Leg("pool:cup-2", "GEM", 1)]))
    assert backend.balance("pool:cup-2", "GEM").available == len(transfer_ids)

    reader.follow(INDEX.with_name(f"{recipe}.md"))
    players = {owner_id: figures for owner_id, figures in MONEY[recipe].items() if owner_id}
    assert money(reader, players).items() >= players.items()


def test_a_tournament_has_one_ending(reader):
    reader.follow(INDEX.with_name("tournament.md"))
    names = reader.names
    names["backend"]._called = lambda _: None
    for other_ending in (
        lambda: names["pay_prize"]("cup-1", "ada"),
        lambda: names["pay_prize"]("cup-2", "ada"),
        lambda: names["end"]("cup-1", names["fees_paid"]("cup-1")),
    ):
        with pytest.raises(KeyConflict):
            other_ending()
