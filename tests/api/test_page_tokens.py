"""A page token works only in the list that gave it out, and a page fits a reply."""

import pytest

from ledger_core.reports import lines, paging
from tests.support.api import order, refused, sale

GEM, GOLD = {"currency": "GEM"}, {"currency": "GOLD"}
ANN = GEM | {"owner_id": "ann"}
SINCE, UNTIL = {"start_time": {"seconds": 1}}, {"end_time": {"seconds": 2**33}}
# A call, a request that has a second page, and requests that differ from it in one filter.
LISTS = [
    ("ListStatement", ANN | SINCE, [ANN, ANN | SINCE | GOLD, ANN | SINCE | {"owner_id": "bob"}]),
    ("ListStatement", ANN | UNTIL, [ANN]),
    ("ListOrders", {"scope": "a"}, [{"scope": "b"}]),
    ("ListEarnings", GEM | {"owner_id": "maker"}, [ANN, GOLD | {"owner_id": "maker"}]),
    ("ListPayable", GEM | {"minimum_micros": 2}, [GEM, GOLD | {"minimum_micros": 2}]),
    ("ListAllowances", {"scope": "a", "owner_id": "ann"}, [{"scope": "a"}]),
]


@pytest.fixture
def shop(new_studio):
    studio = new_studio(accrual_split=False)
    studio.PutCurrency(currency={"code": "GOLD", "step_micros": 1})
    studio.top_up("ann", 1_000)
    studio.game_server("a", {"ann": 1}, **GOLD)
    host = studio.game_server("a", {"ann": 1_000})
    for order_id in "123":
        host.Charge(sale=sale(order_id, "ann", 100, {"maker": 5_000, "smith": 5_000}))
    return studio


@pytest.mark.parametrize(("name", "asked", "others"), LISTS)
def test_a_token_needs_its_filter_and_takes_any_page_size(shop, name, asked, others):
    call = getattr(shop, name)
    token = call(**asked, page_size=1).next_page_token
    ((_, whole),) = call(**asked).ListFields()
    ((_, rest),) = call(**asked, page_size=50, page_token=token).ListFields()
    assert list(rest) == list(whole)[1:]
    for other in others:
        with refused("INVALID_REQUEST", "same filter"):
            call(**other, page_token=token)


def test_a_token_is_refused_by_another_call_token_or_tenant(shop, new_studio):
    idle, host = [str(token.token_id) for token in shop.ListTokens(scope="a").tokens]
    token = shop.ListTokenLines(token_id=host, page_size=1).next_page_token
    assert len(shop.ListTokenLines(token_id=host, page_token=token).lines) == 2
    with refused("INVALID_REQUEST", "same filter"):
        shop.ListTokenLines(token_id=idle, page_token=token)
    with refused("INVALID_REQUEST", "same filter"):
        shop.ListOrders(scope="a", page_token=token)
    token = shop.ListOrders(scope="a", page_size=1).next_page_token
    with refused("INVALID_REQUEST", "same filter"):
        new_studio().ListOrders(scope="a", page_token=token)


def test_a_page_leaves_room_for_the_shares_that_a_release_is_shown_with(
    studio, ledger, monkeypatch
):
    studio.top_up("ann", 10)
    for order_id in "ab":
        studio.Hold(sale=sale(order_id, "ann", 1), ttl={"seconds": 60})
    for order_id in "ab":
        studio.Release(order=order(order_id, "ann"))
    monkeypatch.setattr(paging, "MAX_PAGE_BYTES", 6_000)
    first = lines.statement(ledger.tenant(studio.name), "ann", "GEM")
    rest = lines.statement(ledger.tenant(studio.name), "ann", "GEM", page_token=first.next_token)
    assert (len(first.items), len(rest.items)) == (1, 4)
