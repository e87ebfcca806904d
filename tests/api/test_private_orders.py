"""What a game server learns of orders that it did not make."""

import pytest

from tests.support.api import order, refused, sale

SECRET = {"email": "ann@example.com"}


@pytest.fixture
def host(studio):
    studio.top_up("ann", 100)
    return studio.game_server("match", {"ann": 50})


@pytest.mark.parametrize("scope", ["", "other-match"])
def test_a_buyers_order_from_elsewhere_comes_without_its_metadata(studio, host, scope):
    studio.Charge(scope=scope, sale=sale("web", "ann", 10, sku="hat", metadata=SECRET))
    studio.Refund(refund_id="part", order=order("web", "ann"), amount_micros=3)
    whole = studio.GetOrder(order=order("web", "ann")).order
    assert whole.sale.metadata == SECRET
    whole.sale.ClearField("metadata")
    assert host.GetOrder(order=order("web", "ann")).order == whole
    assert not host.ListOrders().orders
    with refused("NOT_FOUND"):
        studio.game_server("stranger").GetOrder(order=order("web", "ann"))


@pytest.mark.parametrize("order_id", ["backend:web", "backend:never-made"])
def test_no_call_tells_whether_a_backends_own_id_was_used(studio, host, order_id):
    studio.Hold(sale=sale("backend:web", "ann", 10, metadata=SECRET), ttl={"seconds": 60})
    key, same = order(order_id, "ann"), sale(order_id, "ann", 10)
    for call, more in [
        (host.GetOrder, {}),
        (host.Capture, {}),
        (host.Release, {}),
        (host.Refund, {"refund_id": "r"}),
    ]:
        with refused("NOT_FOUND", "the order was not found"):
            call(order=key, **more)
    for call in (host.Record, host.Charge, host.Hold):
        with refused("FORBIDDEN"):
            call(sale=same)


def test_an_order_that_a_backend_puts_in_the_scope_is_shown_and_cannot_be_touched(studio, host):
    studio.Charge(scope="match", sale=sale("gift", "ann", 10, metadata={"colour": "red"}))
    shown = host.GetOrder(order=order("gift", "ann")).order
    assert (shown.sale.metadata, list(host.ListOrders().orders)) == ({"colour": "red"}, [shown])
    with refused("NOT_FOUND"):
        host.Refund(refund_id="r", order=order("gift", "ann"))
