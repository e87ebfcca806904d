"""Each limit in docs/limits.md at and past its edge, on a server whose memory is capped."""

import resource

import grpc
import pytest

from fleetledger.v1 import ledger_pb2
from tests.api.calls import changed, events, every, figures, grant, reasons, samples, top_up
from tests.support.api import Refused, at_once, refused, sale, transfer
from tests.support.replica import Replica

MOST, DAY, MIB = 10**15, 86_400, 2**20
MEMORY_CAP = 1_536 * MIB


@pytest.fixture(scope="module")
def replica(database_url):
    """The cap counts thread stacks and every other writable mapping, touched or not."""
    with Replica(database_url, "--no-worker") as running:
        if hasattr(resource, "prlimit"):
            resource.prlimit(running.process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))
        yield running


def shares(count):
    points = [10_000 - count + 1, *[1] * (count - 1)]
    return [{"seller_id": f"s{n}", "basis_points": part} for n, part in enumerate(points)]


def legs(count):
    return transfer("", {"ann": 1 - count} | {f"p{n}": 1 for n in range(count - 1)})["legs"]


def lasting(shortest, longest):
    good = [{"seconds": shortest}, {"seconds": longest}]
    short = {"seconds": shortest - 1, "nanos": 999_999_999} if shortest else {"nanos": -1}
    return good, [short, {"seconds": longest, "nanos": 1}, {"seconds": 5, "nanos": -1}]


def many(item):
    return [[item(n) for n in range(1_000)]], [[], [item(n) for n in range(1_001)]]


ID = ["x", "é" * 128], ["", "é" * 128 + "x", "a\nb", "\x00", "\x7f", "\x85"]
OPTIONAL_ID = ["", *ID[0]], ID[1][1:]
NOTE = ["", "é" * 512, "a\nb"], ["é" * 512 + "x", "\x00"]
AMOUNT = [1, MOST], [0, -1, MOST + 1, -(2**63)]
CODE = ["A", "A" * 16], ["", "a", "1A", "A" * 17, "GEM\n", "G" * MIB]
PAGE = [0, 1_000], [1_001]
METADATA = (
    [dict.fromkeys("abcdefghijklmnop", ""), {"k": "v" * 2_047}],
    [dict.fromkeys("abcdefghijklmnopq", ""), {"k": "é" * 1_024}, {"\t": ""}],
)
EDGES = {
    **{f"Charge sale.{name}": ID for name in ("order_id", "buyer_id")},
    **{f"{call} note": NOTE for call in ("Refund", "Chargeback", "ReverseChargeback")},
    **{f"{call} note": NOTE for call in ("SetFrozen", "ReversePayout")},
    **{f"{call} amount_micros": AMOUNT for call in ("TopUp", "Refund", "Capture", "Payout")},
    **{f"{call} currency": CODE for call in ("TopUp", "Payout", "GetBalances", "ListPayable")},
    **{f"{call} page_size": PAGE for call, fields in samples().items() if "page_size" in fields},
    "Charge scope": OPTIONAL_ID,
    "Charge sale.sku": OPTIONAL_ID,
    "Charge sale.currency": CODE,
    "Charge sale.amount_micros": AMOUNT,
    "Charge sale.metadata": METADATA,
    "Charge sale.shares": (
        [[], shares(16)],
        [shares(17), shares(2)[:1], shares(1) * 2, [*shares(1), {"seller_id": "z"}]],
    ),
    "Record scope": ID,
    "Refund refund_id": ID,
    "TopUp top_up_id": ID,
    "TopUp source": OPTIONAL_ID,
    "TopUp metadata": METADATA,
    "Payout payout_id": ID,
    "Payout destination": ([1, 2], [0, 3]),
    "PostTransfer transfer.transfer_id": ID,
    "PostTransfer transfer.metadata": METADATA,
    "PostTransfer transfer.legs": (
        [legs(2), legs(256)],
        [[], legs(257), legs(3)[:2], legs(2) * 2, transfer("", {"": -1, "ann": 1})["legs"]],
    ),
    "Hold ttl": lasting(1, 30 * DAY),
    "Subscribe period": lasting(1, 366 * DAY),
    "GetBalances owner_ids": many(str),
    "BatchTopUp requests": many(lambda n: top_up(str(n), "ann", 1)),
    "BatchCharge requests": many(lambda n: {"sale": sale(str(n), "ann", 1)}),
    "BatchRecord requests": many(lambda n: {"scope": "arena", "sale": sale(str(n), "ann", 1)}),
    "GrantAllowances allowances": many(lambda n: grant(str(n), 1)),
    "GrantAllowances allowances.0.cap_micros": ([0, 10**18], [-1, 10**18 + 1]),
    "GrantAllowances allowances.0.ttl": lasting(1, 30 * DAY),
    "CreateToken label": NOTE,
    "CreateToken role": ([1], [0, 99]),
    "CreateToken ttl": ([{"seconds": 36_500 * DAY}], [{}, {"seconds": 36_500 * DAY + 1}]),
    "PutCurrency currency.code": CODE,
    "PutCurrency currency.step_micros": ([MOST], [0, MOST + 1]),
    "PutCurrency currency.fee_basis_points": ([0, 10_000], [10_001]),
    "PutCurrency currency.earnings_wait": lasting(0, 36_500 * DAY),
    "UpdateSettings settings.drain_interval": lasting(1, DAY),
    "UpdateSettings settings.session_max_age": lasting(1, DAY),
    "UpdateSettings settings.refund_window": lasting(0, 36_500 * DAY),
    "UpdateSettings settings.session_max_movements": ([1, 8_192], [0, 8_193]),
}


@pytest.mark.parametrize("place", EDGES)
def test_the_edge_is_accepted_and_past_it_is_refused_by_name(shop, place):
    name, field = place.split()
    path = [int(step) if step.isdigit() else step for step in field.split(".")]
    call, request, (good, bad) = getattr(shop, name), samples()[name], EDGES[place]
    if name == "Subscribe":
        # Its sample is a gift, which needs an offer.
        shop.PutCatalogue(**samples()["PutCatalogue"])
    cursor = shop.ListEvents().cursor
    for value in bad:
        with refused("INVALID_REQUEST", path[-1]):
            call(**changed(request, path, value))
    assert shop.ListEvents(cursor=cursor).lines == []
    for value in good:
        try:
            call(**changed(request, path, value))
        except Refused as refusal:
            assert refusal.reason != "INVALID_REQUEST", refusal


def test_a_request_may_fill_4_mib_and_every_page_of_it_fits_a_default_client(shop):
    def item(number):
        sellers = {f"{n}".ljust(256, "s"): 2_000 for n in range(5)}
        more = {"sku": "k" * 256, "metadata": {"k": "v" * 2_047}}
        return {
            "scope": "arena",
            "sale": sale(f"{number}".ljust(256, "o"), "ann", 1, sellers, **more),
        }

    def padded(size):
        """With a field that the server does not know, whose length takes three bytes."""
        room = size - len(payload) - 4
        return (
            payload
            + bytes([0x7A, room & 127 | 128, room >> 7 & 127 | 128, room >> 14])
            + bytes(room)
        )

    payload = ledger_pb2.BatchRecordRequest(requests=map(item, range(1_000))).SerializeToString()
    with pytest.raises((grpc.RpcError, Refused), match=r"RESOURCE_EXHAUSTED|INVALID_REQUEST"):
        shop.send("BatchRecord", padded(4 * MIB + 1))
    assert reasons(shop.send("BatchRecord", padded(4 * MIB))) == ["OK"] * 1_000
    first = shop.ListOrders(scope="arena", page_size=1_000)
    assert first.next_page_token and first.ByteSize() < 4 * MIB
    assert len(every(shop.ListOrders, "orders", scope="arena", page_size=1_000)) == 1_000
    lines, _ = events(shop, page_size=1_000)
    assert len(lines) == len({line.line_id for line in lines}) == 1_001


@pytest.mark.parametrize(
    ("name", "outer", "inner", "field"),
    [
        ("Charge", b"\x12", b"\x2a", "shares"),
        ("Record", b"\x1a", b"\x12", "legs"),
        ("BatchRecord", b"", b"\x0a", "requests"),
        ("GrantAllowances", b"", b"\x0a", "allowances"),
    ],
)
def test_two_million_empty_items_are_refused(shop, name, outer, inner, field):
    items = (inner + b"\x00") * 2_000_000
    head = {"Charge": {"sale": sale("o", "ann", 1)}, "Record": {"transfer": {"transfer_id": "t"}}}
    if outer:
        # A message's fields merge, so the items join those of a request that is otherwise good.
        good = getattr(ledger_pb2, f"{name}Request")(scope="arena", **head[name])
        items = good.SerializeToString() + outer + b"\x80\x92\xf4\x01" + items
    with refused("INVALID_REQUEST", field):
        shop.send(name, items)


def test_a_flood_of_them_stays_under_the_memory_cap(shop):
    server = shop.game_server("arena")

    def flood():
        try:
            server.send("BatchRecord", b"\x0a\x00" * 2_000_000)
        except grpc.RpcError as error:
            assert error.code().name in ("RESOURCE_EXHAUSTED", "UNAVAILABLE")

    refusals = filter(None, at_once([flood] * 16))
    assert {refusal.reason for refusal in refusals} == {"INVALID_REQUEST"}
    assert figures(shop, "ann") == {"available": 1_000}


def test_a_batch_of_the_widest_transfers_commits_and_settles(studio, request):
    count = 1_000 if request.config.getoption("--soak") else 40
    studio.top_up("ann", MOST)
    moves = [{"transfer_id": str(number), "legs": legs(256)} for number in range(count)]
    reply = studio.BatchRecord(requests=[{"scope": "a", "transfer": move} for move in moves])
    assert reasons(reply) == ["OK"] * count
    studio.Record(scope="a", transfer=transfer("more", {"ann": -2, "bob": 1, "cy": 1}))
    for session in studio.Settle(scope="a").sessions:
        for posted in session.transaction_ids:
            entries = studio.GetTransaction(transaction_id=posted).transaction.entries
            assert sum(bool(entry.owner_id) for entry in entries) <= 256
    assert figures(studio, "p254") == {"available": count}
    assert studio.books() == {"wallet": MOST, "issuance": -MOST}


def test_a_wallet_holds_at_most_10_to_the_18_with_its_holds(shop):
    fill = [top_up(str(number), "bob", MOST) for number in range(1_000)]
    assert reasons(shop.BatchTopUp(requests=fill)) == ["OK"] * 1_000
    shop.Hold(sale=sale("o", "bob", 5))
    with refused("BALANCE_LIMIT"):
        shop.top_up("bob", 1)
    with refused("BALANCE_LIMIT"):
        shop.Record(scope="arena", transfer=transfer("t", {"ann": -1, "bob": 1}))


def test_sums_beyond_int64_jam_no_top_up_settlement_or_drain(new_studio):
    studio = new_studio(fee=0, shards=1, session_max_movements=8_192)

    def each(call, item):
        for buyer in "abcdefghij":
            requests = [item(f"{buyer}{number}", buyer) for number in range(1_000)]
            assert set(reasons(call(requests=requests))) == {"OK"}

    each(studio.BatchTopUp, lambda name, buyer: top_up(name, buyer, MOST))
    assert studio.books() == {"wallet": 10**19, "issuance": -(10**19)}
    each(studio.BatchRecord, lambda n, b: {"scope": "s", "sale": sale(n, b, MOST, "cy")})
    assert [s.movement_count for s in studio.Settle(scope="s").sessions] == [8_192, 1_808]
    each(studio.BatchTopUp, lambda name, buyer: top_up(name + "+", buyer, MOST))
    each(studio.BatchCharge, lambda n, b: {"sale": sale(n + "+", b, MOST, "cy")})
    assert studio.balance("cy").parked_micros == 2**63 - 1
    assert studio.DrainAccruals().posting_count == 2
    assert figures(studio, "cy") == {"earned": 2**63 - 1, "payable": 2**63 - 1}
    assert studio.books() == {"earned": 2 * 10**19, "issuance": -2 * 10**19}
