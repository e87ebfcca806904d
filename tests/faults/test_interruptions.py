"""Settlement and the drain, stopped before and after each of their commits in turn."""

import itertools
from functools import partial

import pytest

from ledger_core.errors import Unavailable
from ledger_core.jobs import drain, settlement
from ledger_core.ledger import Context
from ledger_core.model.callers import Caller
from ledger_core.rules import netting
from ledger_core.rules.access import SetFrozen
from tests.faults.proxy import Break
from tests.faults.tools import once_available, sql
from tests.support.api import sale

SELLERS = [f"maker-{n}" for n in range(4)]
cuts = pytest.mark.parametrize("cut", [Break.CUT_BEFORE, Break.CUT_AFTER])


def ran_to_the_end(proxy, cut, commits_let_through, work):
    """The replica loses the database at that commit, and does not get it back in time."""
    proxy.plan(*[None] * commits_let_through, cut, then_down=True)
    try:
        work()
    except Unavailable:
        assert proxy.has_struck()
    finished = not proxy.has_struck()
    proxy.plan()
    proxy.is_down = False
    return finished


@cuts
def test_another_replica_finishes_a_settlement_stopped_at_any_step(
    studio, proxied, proxy, monkeypatch, cut
):
    monkeypatch.setattr(settlement, "CHUNKS_PER_COMMIT", 1)
    # Enough accounts for three chunks.
    buyers = [f"buyer-{n}" for n in range(2 * netting.MAX_CHUNK_ACCOUNTS)]
    funds = {"currency": "GEM", "amount_micros": 10_000}
    studio.BatchTopUp(requests=[funds | {"top_up_id": b, "owner_id": b} for b in buyers])
    dying, half_posted = Context(proxied, Caller(studio.tenant_id)), 0
    for step in itertools.count():
        sales = [{"scope": "arena", "sale": sale(f"hat-{step}", b, 10, "maker")} for b in buyers]
        studio.BatchRecord(requests=sales)
        once_available(lambda: dying.run(SetFrozen("nobody", False, "")))
        (session,) = once_available(lambda: settlement.unsettled_sessions(dying, "arena"))

        finished = ran_to_the_end(proxy, cut, step, partial(settlement.settle, dying, session))
        half_posted += "netting_clearing" in studio.books()
        (settled,) = studio.Settle(session_id=str(session.id)).sessions

        assert len(settled.transaction_ids) == 3
        sold = len(buyers) * (step + 1)
        issued = len(buyers) * 10_000
        books = {"issuance": -issued, "wallet": issued - 10 * sold}
        assert studio.books() == books | {"earned": 9 * sold, "revenue": sold}
        if finished:
            break
    assert half_posted == 2


@cuts
def test_another_replica_finishes_a_drain_stopped_at_any_step(
    studio, database_url, proxied, proxy, monkeypatch, cut
):
    monkeypatch.setattr(drain, "SLICE_SHARES", 4)
    monkeypatch.setattr(drain, "LANES", 1)
    studio.top_up("ann", 10_000)
    dying, left_over = Context(proxied, Caller(studio.tenant_id)), set()
    for step in itertools.count():
        sales = [sale(f"hat-{step}-{n}", "ann", 10, s) for n, s in enumerate(SELLERS * 2)]
        studio.BatchCharge(requests=[{"sale": each} for each in sales])
        once_available(lambda: dying.run(SetFrozen("nobody", False, "")))
        work = once_available(lambda: drain.Drain(dying))

        finished = ran_to_the_end(proxy, cut, step, partial(work.finish, dying))
        assert not work.failed_seller_ids
        left_over.add(studio.DrainAccruals().posting_count)

        assert [studio.balance(s).earned_micros for s in SELLERS] == [18 * (step + 1)] * 4
        assert "settlement_accrual" not in studio.books()
        if finished:
            break
    assert left_over == ({0, 2, 4} if cut is Break.CUT_BEFORE else {0, 2})
    postings = "select count(*) from transactions where kind = 'drain' and tenant_id = %s"
    assert sql(database_url, postings, studio.tenant_id) == [(len(SELLERS) * (step + 1),)]
