"""What the worker does by itself, and that two of them do it once."""

from fleetledger.v1.types_pb2 import SESSION_STATE_OPEN, SESSION_STATE_SETTLED
from ledger_core.commit import evidence
from ledger_core.commit.committer import Committer
from ledger_core.jobs import settlement
from ledger_core.rules import netting
from tests.faults.tools import sql
from tests.support.api import order, sale
from tests.support.replica import eventually

SECOND = {"seconds": 1}


def record(studio, order_id, scope="arena"):
    reply = studio.Record(scope=scope, sale=sale(order_id, "ann", 100, "maker"))
    return reply.confirmation.session_id


def state(studio, session_id):
    return studio.GetSession(session_id=session_id).session.state


def test_a_session_settles_at_its_age_and_not_before(new_studio, start_worker):
    hasty, slow = new_studio(session_max_age=SECOND), new_studio()
    for studio in (hasty, slow):
        studio.top_up("ann", 100)
    young, old = record(slow, "hat"), record(hasty, "hat")
    start_worker()
    eventually(lambda: state(hasty, old) == SESSION_STATE_SETTLED)
    session = hasty.GetSession(session_id=old).session
    assert session.settle_time.ToMilliseconds() - session.open_time.ToMilliseconds() >= 1_000
    assert hasty.balance("maker").earned_micros == 90
    assert state(slow, young) == SESSION_STATE_OPEN


def test_a_session_settles_at_its_size(new_studio, start_worker):
    studio = new_studio(session_max_movements=3)
    studio.top_up("ann", 400)
    full, _, _, following = (record(studio, f"hat-{n}") for n in range(4))
    start_worker()
    eventually(lambda: state(studio, full) == SESSION_STATE_SETTLED)
    assert state(studio, following) == SESSION_STATE_OPEN
    assert studio.balance("maker").earned_micros == 270


def test_a_half_settled_session_is_finished(studio, ledger, start_worker):
    buyers = [f"buyer-{n}" for n in range(300)]
    funds = {"currency": "GEM", "amount_micros": 10}
    studio.BatchTopUp(requests=[funds | {"top_up_id": b, "owner_id": b} for b in buyers])
    studio.BatchRecord(requests=[{"scope": "arena", "sale": sale("hat", b, 10)} for b in buyers])
    context = ledger.tenant(studio.name)
    session, _ = context.run(netting.Seal(*settlement.unsettled_sessions(context, "arena")))
    with context.read() as tx:
        journal = evidence.read_journals(tx, [session.id])[session.id]
    chunks = netting.chunk(netting.net_journal(journal.verified_lines()))
    context.run(netting.PostNets(studio.tenant_id, session, chunks, range(1)))
    assert studio.books()["netting_clearing"]

    start_worker()
    eventually(lambda: state(studio, str(session.id)) == SESSION_STATE_SETTLED)
    assert studio.books() == {"issuance": -3_000, "revenue": 3_000}


def test_shares_drain_at_the_interval_and_not_before(new_studio, start_worker):
    hasty, slow = new_studio(drain_interval=SECOND), new_studio(drain_interval={"seconds": 3_600})
    for studio in (slow, hasty):
        studio.top_up("ann", 100)
        studio.Charge(sale=sale("hat", "ann", 100, "maker"))
    start_worker()
    eventually(lambda: hasty.balance("maker").earned_micros == 90)
    assert slow.balance("maker").parked_micros == 90


def test_a_hold_expires_within_two_seconds(studio, start_worker):
    start_worker().wait_for_rounds(1)
    studio.top_up("ann", 100)
    studio.Hold(sale=sale("hat", "ann", 100), ttl=SECOND)
    eventually(lambda: studio.balance("ann").available_micros == 100)
    released, held, _ = studio.ListStatement(owner_id="ann", currency="GEM").lines
    assert 1_000 <= released.time.ToMilliseconds() - held.time.ToMilliseconds() <= 3_000


def test_two_workers_bill_each_period_once(studio, start_worker):
    buyers = [f"buyer-{n}" for n in range(10)]
    start_worker(), start_worker()
    for buyer in buyers:
        studio.top_up(buyer, 30)
        studio.Subscribe(sale=sale("club", buyer, 10), period=SECOND)
    for buyer in buyers:
        eventually(lambda buyer=buyer: studio.balance(buyer).available_micros == 0)
        *charges, _ = studio.ListStatement(owner_id=buyer, currency="GEM").lines
        assert [line.renewal for line in charges] == [2, 1, 0]
        began = charges[-1].time.ToMilliseconds()
        assert all(c.time.ToMilliseconds() >= began + 1_000 * c.renewal for c in charges)


def test_after_downtime_one_renewal_is_billed(studio, database_url, start_worker):
    studio.top_up("ann", 1_000)
    studio.Subscribe(sale=sale("club", "ann", 10), period=SECOND)
    missed = """
        select from subscriptions where tenant_id = %s and due_time < now() - interval '2 s'
    """
    eventually(lambda: sql(database_url, missed, studio.tenant_id))
    start_worker(), start_worker()
    eventually(lambda: studio.GetSubscription(order=order("club", "ann")).renewal_count >= 2)
    studio.CancelSubscription(order=order("club", "ann"))
    *_, second, first, _, _ = studio.ListStatement(owner_id="ann", currency="GEM").lines
    assert second.time.ToMilliseconds() - first.time.ToMilliseconds() >= 1_000


def test_two_workers_do_no_work_twice(new_studio, start_worker, monkeypatch):
    studio = new_studio(session_max_movements=1, drain_interval=SECOND)
    studio.top_up("ann", 10**6)
    for n in range(40):
        record(studio, f"hat-{n}", f"arena-{n}")
        studio.Charge(sale=sale(f"cape-{n}", "ann", 100, f"tailor-{n}"))
        studio.Hold(sale=sale(f"boots-{n}", "ann", 100), ttl=SECOND)
    attempts = []

    def counting(committer, work, *more, submit=Committer.submit_apart):
        attempts.extend(each for caller, each in work if caller.tenant_id == studio.tenant_id)
        return submit(committer, work, *more)

    monkeypatch.setattr(Committer, "submit_apart", counting)
    tallies = [start_worker(), start_worker()]
    done = {"issuance": -(10**6), "wallet": 10**6 - 8_000, "earned": 7_200, "revenue": 800}
    eventually(lambda: studio.books() == done)
    for tally in tallies:
        tally.wait_for_rounds(2)
    # One for each net, seller and hold: not even an attempt that found nothing left to do.
    assert len(attempts) == 120
    assert not any(tally.failures for tally in tallies)
