"""A batch that is read all at once gives the sales that its items give one by one."""

from operator import attrgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import to_builtins

from fleetledger.v1 import ledger_pb2 as pb
from fleetledger.v1 import types_pb2
from fleetledger_server.api import requests, sale_batches
from fleetledger_server.api.sale_batches import SaleBatches
from tests.rules.test_arithmetic import seeded


def scope_of_sale(item):
    return item.scope if item.HasField("sale") else None


READERS = {
    pb.BatchRecordRequest: (SaleBatches(pb.BatchRecordRequest, scope_of_sale), scope_of_sale),
    pb.BatchChargeRequest: (SaleBatches(pb.BatchChargeRequest, attrgetter("scope")), lambda _: ""),
}
TEXTS = st.sampled_from(["a", "b", "zoë"])
SHARES = st.lists(st.fixed_dictionaries({"seller_id": TEXTS, "basis_points": st.integers(0, 2)}))
SALES = st.fixed_dictionaries(
    {"order_id": TEXTS, "buyer_id": TEXTS, "amount_micros": st.sampled_from([1, -1, 2**63 - 1])},
    optional={
        "currency": TEXTS,
        "shares": SHARES,
        "sku": TEXTS,
        "metadata": st.dictionaries(TEXTS, st.sampled_from(["", "v", "long" * 70])),
        "quantity": st.integers(0, 2),
        "recipient_id": TEXTS,
        "fee_basis_points": st.integers(0, 1),
        "platform": TEXTS,
    },
)
# Bytes that may follow a sale's own: a second order id, an empty buyer, an amount of nothing, a
# field from the future, and the amount's number holding no numbers, one and two.
ENDINGS = [b"\x0a\x01z", b"\x12\x00", b"\x20\x00", b"\x78\x01"]
ENDINGS += [b"\x22\x00", b"\x20\x00\x22\x01\x07", b"\x22\x02\x07\x08"]


def within(number, content):
    size = len(content)
    length = [size & 127 | 128, size >> 7] if size > 127 else [size]
    return bytes([number << 3 | 2, *length]) + content


def encoded_sale(fields, ending=b""):
    return within(2, types_pb2.Sale(**fields).SerializeToString() + ending)


ITEMS = st.tuples(
    st.sampled_from([b"", b"", within(1, b"arena")]),
    st.one_of(
        *[st.builds(encoded_sale, SALES)] * 3,
        st.builds(encoded_sale, SALES, st.sampled_from(ENDINGS)),
        st.sampled_from([b"", within(3, b"\x0a\x01t")]),
    ),
).map(b"".join)


def batch_of(batch_class, items):
    return batch_class.FromString(b"".join([within(1, item) for item in items]))


def check_reading(batch):
    (reader, group_of), sent = READERS[type(batch)], batch.SerializeToString()
    read = [(item.scope, sale) for item, sales in reader.groups(batch) for sale in sales or [None]]
    assert batch.SerializeToString() == sent
    expected = [
        (item.scope, None if group_of(item) is None else requests.sale(item.sale))
        for item in batch.requests
    ]
    assert to_builtins(read) == to_builtins(expected)


@seeded
@given(st.sampled_from(list(READERS)), st.lists(ITEMS, min_size=1, max_size=6))
def test_any_batch_reads_as_its_items_do(batch_class, items):
    check_reading(batch_of(batch_class, items))


@pytest.mark.parametrize("batch_class", READERS)
@pytest.mark.parametrize(
    ("first", "last"),
    [(b"\x22\x01\x07", b"\x20\x00"), (b"\x0a\x01z", b"\x0a\x00"), (b"\x12\x01z", b"\x12\x00")],
)
def test_one_sale_too_full_and_one_too_empty_shift_nothing_between_them(batch_class, first, last):
    sales = [{"order_id": f"o{n}", "buyer_id": f"b{n}", "amount_micros": n} for n in (1, 2, 3)]
    check_reading(batch_of(batch_class, map(encoded_sale, sales, [first, b"", last])))


def test_sales_share_their_terms_of_which_only_so_many_short_ones_are_kept(monkeypatch):
    monkeypatch.setattr(sale_batches, "_MOST_KEPT", 3)
    reader = SaleBatches(pb.BatchChargeRequest, attrgetter("scope"))

    def is_shared(*skus):
        """Whether the first sale and the last have one object for their terms."""
        sold = [{"order_id": "o", "buyer_id": "b", "amount_micros": 1, "sku": sku} for sku in skus]
        ((_, sales),) = reader.groups(batch_of(pb.BatchChargeRequest, map(encoded_sale, sold)))
        return sales[0].terms is sales[-1].terms

    assert is_shared("hat", "cap", "hat")
    assert not is_shared("x" * 300, "hat", "hat", "x" * 300)
    assert not is_shared("hat", "a", "b", "c", "hat")
