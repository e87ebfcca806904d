"""The store's recipes under what their pages only mention: other orders, and dishonest hosts."""

from contextlib import ExitStack
from datetime import timedelta
from itertools import permutations

import pytest

import fleetledger as fl
from tests.recipes.test_recipes import INDEX
from tests.support.manual import Reader, blocks
from tests.support.replica import eventually


@pytest.fixture
def backend(replica, studio):
    with fl.Client(replica.address, studio.token) as client:
        yield client


@pytest.fixture
def host(replica, backend):
    with ExitStack() as clients:

        def host(scope):
            token = backend.create_token(fl.Role.GAME_SERVER, scope=scope).token
            return clients.enter_context(fl.Client(replica.address, token))

        yield host


@pytest.fixture
def follow(backend, host, tmp_path):
    """Runs a recipe's first blocks, or all of them, and gives the names that they set."""

    def follow(recipe, count=None):
        reader = Reader({}, tmp_path, {"backend": backend, "start_game_server": host})
        for block in blocks(INDEX.with_name(f"{recipe}.md"))[:count]:
            reader.run(block)
        return reader.names

    return follow


@pytest.mark.parametrize(
    ("percents", "gems", "dollars"),
    [((100,), 0, 0), ((25, 40), 450, 3.5), ((60, 40), 0, 0), ((25, 40, 100), 0, 0)],
)
def test_a_stores_notices_give_one_balance_in_every_order(follow, backend, percents, gems, dollars):
    names = follow("store-notices", 1)
    for number, order in enumerate(permutations(["purchase", *percents])):
        name = f"case-{number}"
        backend.top_up(f"other-{name}", name, "GEM", 7)
        for notice in order * 2:
            if notice == "purchase":
                names["on_purchase"](name, name, "gems-1000", fl.Price("USD", 10))
            else:
                names["on_refund"](name, f"refund-{notice}", notice)
        lots = list(backend.lots(name, "GEM"))
        assert sum(lot.amount for lot in lots) == gems + 7, order
        assert sum(lot.value.amount for lot in lots if lot.value) == dollars, order


def test_only_what_is_paid_at_the_offers_price_is_delivered(follow, backend, host):
    backend.top_up("loot", "mallory", "GEM", 100)
    backend.grant_allowances([fl.Allowance("visit", "den", "mallory", "GEM", 100)])
    den = host("den")
    den.record(fl.Sale("before-the-offer", "mallory", "GEM", 1, sku="pet"))
    names = follow("delivery")
    den.hold(names["pet"].sale("never-captured", "mallory"))
    with pytest.raises(fl.RefundWindowClosed):
        host("zoo-1").refund("undo", names["kept"].key)
    backend.refund("backend:part", names["kept"].key, 1)

    for cursor in (names["progress"]["cursor"], ""):
        names["progress"]["cursor"] = cursor
        names["deliver"]()
        assert names["inventory"] == {names["kept"].key: ("ada", "pet", 1)}


def test_a_lapse_does_not_stop_the_delivery(follow, backend, worker):
    names = follow("delivery")
    backend.top_up("once", "cy", "GEM", 40)
    rented = names["pet"].sale("backend:rented", "cy")
    backend.subscribe(rented, timedelta(seconds=1))
    eventually(lambda: backend.subscription(rented.key).state is fl.SubscriptionState.LAPSED)
    names["deliver"]()
    assert names["inventory"].keys() == {names["kept"].key, rented.key}


def test_a_host_cannot_swap_what_the_player_is_asked(follow, backend):
    names = follow("confirmed-purchase")
    backend.put_catalogue(
        offers=[
            fl.Offer("cheap", "GEM", 1),
            fl.Offer("dear", "GEM", 39),
            fl.Offer("elsewhere", "GEM", 1, scope_prefix="inn-"),
        ]
    )
    shown = names["ask"]("den-1", "prompt-2", "ada", "cheap")
    names["ask"]("den-1", "prompt-2", "ada", "dear")
    assert names["confirm"]("ada", shown.order_id).available == 39
    for scope, sku in [("den-2", "cheap"), ("den-1", "elsewhere")]:
        with pytest.raises(PermissionError):
            names["ask"](scope, "prompt-3", "ada", sku)


def test_a_host_cannot_end_a_bid_and_an_auction_has_one_winner(follow, backend, host):
    bids = follow("auction", 1)
    backend.grant_allowances([fl.Allowance("visit", "den", "bob", "GEM", 10)])
    den, highest = host("den"), fl.OrderKey("bob", "backend:auction-7/200")
    for meddle in (den.order, den.release, den.capture):
        with pytest.raises((fl.NotFound, fl.Forbidden)):
            meddle(highest)

    close = follow("auction")["close"]
    backend.refund("backend:ticket", highest)
    bids["bid"]("auction-7", "dora", "ada", 250)
    assert (close("auction-7").key, backend.balance("ada", "GEM").available) == (highest, 250)
    assert close("auction-8") is None
