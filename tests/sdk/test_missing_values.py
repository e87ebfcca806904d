"""None, which is what a missing value looks like, never means "all", "everyone" or "no"."""

import inspect
from decimal import Decimal

import pytest

import fleetledger as fl
from fleetledger.v1 import backend_pb2, types_pb2
from tests.sdk.scripted import sale

KEY = sale("a").key
HAT = fl.Offer("hat", "GEM", 10)
CALLS = sorted({name for name in dir(fl.Client) if name[0] != "_"} - {"close", "set_token"})


def paying(owner_id, amount=1):
    return fl.Transfer("t", [fl.Leg("ada", "GEM", -1), fl.Leg(owner_id, "GEM", amount)])


def allowing(*caps):
    return [fl.Allowance("g", "match", "ada", "GEM", cap) for cap in caps]


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda c: c.post_transfer(paying(None)), r"legs\[1\]: owner_id is None"),
        (lambda c: c.record(paying(None)), r"legs\[1\]: owner_id is None"),
        (lambda c: c.set_frozen("ada", None), "frozen is None"),
        (lambda c: c.revoke_allowances("match", owner_id=None), "owner_id is None"),
        (lambda c: c.revoke_allowances("match", grant_id=None), "grant_id is None"),
        (lambda c: c.refund("r", KEY, None), "amount is None"),
        (lambda c: c.capture.future(KEY, amount=None), "amount is None"),
        (lambda c: c.refund("r", fl.OrderKey("ada", "pass", None)), "renewal is None"),
        (lambda c: list(c.tokens(scope=None)), "scope is None"),
        (lambda c: list(c.events(None)), "cursor is None"),
        (lambda c: c.chargeback("receipt", None), "amount is None"),
        (lambda c: c.set_spending_limit("ada", "GEM", None, "month"), "cap is None"),
        (lambda c: c.charge(sale("a").replace(recipient_id=None)), "recipient_id is None"),
        (lambda c: c.charge(HAT.sale("a", "ada", quantity=None)), "quantity is None"),
        (lambda c: c.put_catalogue(offers=[HAT.replace(shares=None)]), r"offers\[0\]: shares is"),
        (lambda c: c.put_catalogue(offers=[HAT.replace(scope_prefix=None)]), "scope_prefix is"),
        (lambda c: c.grant_allowances([allowing(1)[0].replace(offers_only=None)]), "offers_only"),
        (lambda c: c.charge(sale("a", shares=None)), "shares is None"),
        (lambda c: c.charge(sale("a", shares={None: 10_000})), r"shares\[None\]"),
    ],
)
def test_none_is_refused_before_anything_is_sent(server, client, mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(client)
    assert server.calls == []


@pytest.mark.parametrize("name", CALLS)
def test_every_call_refuses_none_unless_its_type_allows_it(client, name):
    method = getattr(client, name)
    parameters = inspect.signature(method).parameters
    required = {key: "x" for key, each in parameters.items() if each.default is each.empty}
    for key, parameter in parameters.items():
        if "None" not in str(parameter.annotation):
            with pytest.raises(TypeError, match=f"{key} is None"):
                method(**{**required, key: None})


def test_a_quantity_of_zero_is_not_taken_for_one(client):
    with pytest.raises(ValueError, match="quantity is 0"):
        client.charge(sale("a").replace(quantity=0))


def test_all_and_a_missing_note_are_accepted(server, client):
    client.refund("r", KEY, fl.ALL, note=None)
    assert [field.name for field, _ in server.calls[0][1].ListFields()] == ["refund_id", "order"]


def test_the_platform_and_an_unfreeze_are_sent_outright(server, client):
    client.post_transfer(paying(""))
    client.set_frozen("ada", False)
    (_, transfer), (_, thaw) = server.calls
    # An empty field 1 and a zero field 2, which a server that expects neither reads the same.
    assert transfer.transfer.legs[1] == types_pb2.Leg.FromString(b"\n\0\x12\3GEM\x18\xc0\x84=")
    assert thaw == backend_pb2.SetFrozenRequest.FromString(b"\n\3ada\x10\0")
    assert transfer.transfer.legs[1].HasField("owner_id") and thaw.HasField("frozen")


def test_a_bad_amount_among_several_is_given_with_its_place(client):
    with pytest.raises(TypeError, match=r"legs\[1\]: .* not float \(0\.1\)"):
        client.post_transfer(paying("bo", 0.1))
    with pytest.raises(ValueError, match=r"allowances\[2\]: the amount 1E\+13 .* to 9223372036854"):
        client.grant_allowances(allowing(1, 2, Decimal("1E13")))
