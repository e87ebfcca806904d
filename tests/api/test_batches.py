"""A batch answers as its items would one by one, and its lines are found again by every route."""

import random

import pytest

from fleetledger.v1.types_pb2 import Reason
from tests.api.calls import events, every, figures
from tests.support.api import Refused, order, sale, transfer

# One id is the start of another, and one holds what a line of somebody else's looks like.
BUYERS = ("ann", "anna", 'x","ann","GEM', "zoë\u2028")


def prepared(studio):
    studio.PutCurrency(currency={"code": "GOLD", "step_micros": 10})
    for buyer in BUYERS:
        studio.top_up(buyer, 900)
        studio.top_up(buyer, 900, "GOLD")
    server = studio.game_server("arena", dict(zip(BUYERS, (400, 9_000, 9_000), strict=False)))
    first = studio.Record(scope="arena", sale=sale("first", "ann", 1)).confirmation
    studio.SetFrozen(owner_id=BUYERS[2], frozen=True)
    return server, first.session_id


def items(seed, method, session_id):
    rng, found = random.Random(seed), []
    for _ in range(12):
        place = {"scope": rng.choice(["arena", "arena", "lobby"])}
        if method == "Record":
            place["session_id"] = rng.choice(["", "", session_id, "404"])
        for _ in range(rng.choice([1, 3, 40])):
            currency = rng.choice(["GEM"] * 6 + ["GOLD", "LEAD"])
            micros = rng.choice([10] * 12 + [25, 400, 0])
            bought = sale(f"o{rng.randrange(40)}", rng.choice(BUYERS), micros, "cy")
            found.append(place | {"sale": bought | {"currency": currency}})
        if method == "Record":
            found.append(place | {"transfer": transfer(f"t{len(found)}", {"anna": -2, "ann": 1})})
    return found


def answer(confirmation):
    fields = "replayed", "sequence", "available_micros", "order_state"
    return [getattr(confirmation, name) for name in fields]


def alone(call, item):
    try:
        return answer(call(**item).confirmation)
    except Refused as refusal:
        return refusal.reason, refusal.message.split(" ")[0]


@pytest.mark.parametrize("as_server", [False, True])
@pytest.mark.parametrize("method", ["Record", "Charge"])
@pytest.mark.parametrize("seed", range(2))
def test_a_batch_equals_its_items_one_by_one(new_studio, seed, method, as_server):
    studios = [new_studio(session_max_movements=9, session_max_age={"seconds": 600}) for _ in "ab"]
    (server, session_id), (other_server, other_id) = map(prepared, studios)
    together, apart = (server, other_server) if as_server else studios

    results = getattr(together, f"Batch{method}")(requests=items(seed, method, session_id)).results
    batched = [
        (Reason.Name(r.refusal.reason).removeprefix("REASON_"), r.refusal.message.split(" ")[0])
        if r.HasField("refusal")
        else answer(r.confirmation)
        for r in results
    ]
    assert batched == [alone(getattr(apart, method), i) for i in items(seed, method, other_id)]
    assert len({str(each) for each in batched}) > 10

    def state(studio):
        used = [use.used_micros for use in studio.ListAllowances(scope="arena").allowances]
        return [figures(studio, owner) for owner in (*BUYERS, "cy")], used, studio.books()

    assert state(studios[0]) == state(studios[1])


@pytest.mark.parametrize("method", ["BatchRecord", "BatchCharge"])
def test_every_line_of_a_long_batch_is_found_by_wallet_scope_and_order(studio, method):
    prepared(studio)
    studio.SetFrozen(owner_id=BUYERS[2], frozen=False)
    _, cursor = events(studio)
    pick = random.Random(1).choice
    sold = [
        (pick(["lobby"] * 30 + ["plaza"]), f"o{n}", pick(BUYERS), pick(["GEM", "GOLD"]))
        for n in range(150)
    ]
    getattr(studio, method)(
        requests=[{"scope": s, "sale": sale(o, b, 10, currency=c)} for s, o, b, c in sold]
    )

    lines, _ = events(studio, cursor, page_size=7)
    assert [(n.scope, n.reference_id, n.owner_id, n.currency) for n in lines] == sold
    for wallet in {each[2:] for each in sold}:
        asked = {"owner_id": wallet[0], "currency": wallet[1], "start_time": lines[0].time}
        stated = every(studio.ListStatement, "lines", **asked, page_size=5)
        assert stated[::-1] == [n for n in lines if (n.owner_id, n.currency) == wallet]
    orders = every(studio.ListOrders, "orders", scope="lobby", page_size=11)
    assert [o.sale.order_id for o in orders[::-1]] == [o for s, o, *_ in sold if s == "lobby"]
    for _, order_id, buyer_id, _ in sold[::13]:
        assert studio.Refund(refund_id="r", order=order(order_id, buyer_id)).refunded_micros == 10


def test_the_legs_of_the_widest_transfer_share_one_sequence(shop):
    legs = {"ann": -255} | {f"guest-{n}": 1 for n in range(255)}
    hats = [{"scope": "arena", "sale": sale(name, "ann", 1)} for name in "ab"]
    party = {"scope": "arena", "transfer": transfer("party", legs, metadata={"k": "v"})}
    results = shop.BatchRecord(requests=[hats[0], party, hats[1]]).results
    assert [result.confirmation.sequence for result in results] == [1, 2, 3]
    (last,) = shop.ListStatement(owner_id="guest-254", currency="GEM").lines
    assert (last.reference_id, last.metadata) == ("party", {"k": "v"})
    assert shop.Record(**hats[1]).confirmation.sequence == 3
