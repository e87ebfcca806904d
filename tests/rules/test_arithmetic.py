"""Properties of the split, refund rounding, netting and chunking."""

from collections import Counter
from fractions import Fraction
from itertools import pairwise
from math import ceil

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from ledger_core.limits import INT64_MAX, MAX_AMOUNT_MICROS, MAX_SESSION_MOVEMENTS
from ledger_core.model.history import AccountKind
from ledger_core.model.lines import Kind, Line
from ledger_core.rules.earnings import given_back, split
from ledger_core.rules.netting import Net, chunk, net_journal

seeded = settings(
    derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
amounts = st.integers(1, 200) | st.integers(1, MAX_AMOUNT_MICROS)
fees = st.integers(0, 10_000)
currencies = st.sampled_from(["GEM", "ORE"])
shares = st.sets(st.integers(1, 9_999), max_size=15).map(
    lambda cuts: [(f"s{n}", b - a) for n, (a, b) in enumerate(pairwise([0, *sorted(cuts), 10_000]))]
)


@seeded
@given(amounts, fees, shares)
def test_the_fee_rounds_up_and_each_share_down(amount, fee, sellers):
    rest = amount - ceil(Fraction(amount * fee, 10_000))
    parts = split(amount, fee, sellers)
    assert [part[:2] for part in parts] == sellers
    assert all(0 <= Fraction(rest * points, 10_000) - micros < 1 for _, points, micros in parts)
    assert 0 <= rest - sum(micros for _, _, micros in parts) < len(sellers)
    assert split(amount, fee, sellers[::-1]) == parts[::-1]


@seeded
@given(st.lists(amounts, min_size=1, max_size=8), fees)
def test_a_seller_gives_back_in_proportion_and_in_the_end_exactly_their_part(refunds, fee):
    paid, refunded, returned = sum(refunds), 0, 0
    ((_, _, part),) = split(paid, fee, [("cy", 10_000)])
    for micros in refunds:
        refunded += micros
        total = given_back(part, refunded, paid)
        assert 0 <= total - Fraction(part * refunded, paid) < 1
        assert 0 <= total - returned <= micros
        returned = total
    assert returned == part


@seeded
@given(st.lists(st.tuples(st.sampled_from("abc"), currencies, amounts, fees, shares), max_size=8))
def test_a_journal_nets_to_zero_whatever_its_order(sales):
    lines = [
        Line(Kind.SALE, buyer, code, -amount, "o", parts=split(amount, fee, sellers))
        for buyer, code, amount, fee, sellers in sales
    ]
    nets = net_journal(lines)
    assert nets == net_journal(lines[::-1])
    assert all(net.amount_micros for net in nets)
    for code in ("GEM", "ORE"):
        assert sum(net.amount_micros for net in nets if net.currency == code) == 0
    wallets = [net.amount_micros for net in nets if net.kind is AccountKind.WALLET]
    assert sum(wallets) == sum(line.amount_micros for line in lines)


LARGEST_NET = MAX_SESSION_MOVEMENTS * MAX_AMOUNT_MICROS
runs = st.tuples(
    st.sampled_from([AccountKind.WALLET, AccountKind.EARNED]),
    currencies,
    st.sampled_from([1, -1, 10**17, LARGEST_NET, -LARGEST_NET]),
    st.integers(1, 300),
)


@seeded
@given(st.lists(runs, max_size=5))
def test_chunks_keep_every_net_and_stay_narrow_and_within_int64(alike):
    nets = [Net(kind, str(n), code, m) for kind, code, m, count in alike for n in range(count)]
    chunks = chunk(nets)
    assert [net for piece in chunks for net in piece] == nets
    for piece in chunks:
        assert 1 <= sum(2 if net.kind is AccountKind.EARNED else 1 for net in piece) <= 256
        clearing = Counter()
        for net in piece:
            clearing[net.currency] += net.amount_micros
        assert max(map(abs, clearing.values())) <= INT64_MAX
