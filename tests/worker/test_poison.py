"""What the worker cannot do is logged and counted, and blocks nothing else."""

from contextlib import contextmanager

import pytest

from ledger_core.jobs.expiry import ExpireSweep
from ledger_core.jobs.renewals import RenewSweep
from ledger_core.jobs.settlement import SettleSweep
from tests.api.calls import outlast
from tests.audit.tampering import tamper
from tests.faults.tools import holding_every_shard, holding_owner, sql
from tests.support.api import sale
from tests.support.replica import eventually

SECOND = {"seconds": 1}


@contextmanager
def damaged(url, table, column, value, where):
    """Puts the value back afterwards, for `verify`."""
    ((before,),) = sql(url, f"select {column}::text from {table} where {where}")
    tamper(url, table, f"update {table} set {column} = %s where {where}", value)
    try:
        yield
    finally:
        tamper(url, table, f"update {table} set {column} = %s where {where}", before)


def leave_work(studio, owner_id):
    """A session, a share, a hold and a renewal, all due within a second."""
    seller_id = f"{owner_id}'s maker"
    studio.top_up(owner_id, 40)
    studio.Record(scope=owner_id, sale=sale("hat", owner_id, 10, seller_id))
    studio.Charge(sale=sale("cape", owner_id, 10, seller_id))
    studio.Hold(sale=sale("boots", owner_id, 10), ttl=SECOND)
    studio.Subscribe(sale=sale("club", owner_id, 5), period=SECOND)


def is_done(studio, owner_id):
    wallet, seller = studio.balance(owner_id), studio.balance(f"{owner_id}'s maker")
    renewed = wallet.available_micros <= 10
    return (wallet.held_micros, seller.earned_micros) == (0, 18) and renewed


@pytest.fixture
def studios(new_studio):
    """The first one's work is the older, and so comes first in the worker's slices."""
    return [new_studio(session_max_age=SECOND, drain_interval=SECOND) for _ in range(2)]


@pytest.mark.parametrize(
    ("task", "table", "column", "value", "where"),
    [
        ("settle", "sessions", "head_hash", r"\x00", "scope = 'bad'"),
        ("settle", "sessions", "sales", '"not an object"', "scope = 'bad'"),
        ("drain", "accruals", "amounts", "{8}", "seller_id = 'bad''s maker'"),
        ("expire", "holds", "expire_time", "2000-01-01", "expire_time > now() + '1 min'"),
        ("renew", "subscriptions", "due_time", "2000-01-01", "true"),
    ],
    ids=["journal", "session row", "seller", "hold", "subscription"],
)
def test_one_poisoned_item_blocks_nothing_else(
    studios, database_url, start_worker, caplog, task, table, column, value, where
):
    studio = studios[0]
    leave_work(studio, "bad")
    studio.Hold(sale=sale("long", "bad", 1), ttl={"seconds": 3_600})
    key = {"sessions": "id", "accruals": "transaction_ids[1]"}.get(table, "line_id")
    found = f"select {key} from {table} where tenant_id = {studio.tenant_id} and {where}"
    ((item_id,),) = sql(database_url, found)
    with damaged(database_url, table, column, value, f"{key} = {item_id}"):
        leave_work(studio, "good")
        tally = start_worker()
        eventually(lambda: is_done(studio, "good") and tally.failures[task])
        assert tally.failures.keys() == {task}
        assert ("bad's maker" if task == "drain" else str(item_id)) in caplog.text


def test_one_poisoned_tenant_blocks_no_other(studios, database_url, start_worker, caplog):
    bad, good = studios
    for studio in studios:
        leave_work(studio, "ann")
    nonsense = '{"session_max_age": "soon", "drain_interval": []}'
    with damaged(database_url, "tenants", "settings", nonsense, f"tenant_id = {bad.tenant_id}"):
        tally = start_worker()
        eventually(lambda: is_done(good, "ann") and len(tally.failures) == 4)
    assert f"for tenant {bad.tenant_id}" in caplog.text


def test_stuck_locks_keep_no_other_hold_past_two_seconds(
    studios, database_url, start_worker, caplog
):
    caplog.set_level("INFO", "ledger_core.jobs")
    stuck, other = studios
    for studio in studios:
        leave_work(studio, "stuck")
    with (
        holding_every_shard(database_url, stuck.tenant_id),
        holding_owner(database_url, other.tenant_id, "stuck"),
    ):
        tally = start_worker()
        eventually(lambda: "expire: 2 put off" in caplog.text)
        leave_work(other, "free")
        eventually(lambda: is_done(other, "free"))
        lines = other.ListStatement(owner_id="free", currency="GEM").lines
        released, held = (n.time.ToMilliseconds() for n in lines if n.reference_id == "boots")
        assert released - held <= 3_000
    eventually(lambda: all(is_done(studio, "stuck") for studio in studios))
    assert not tally.failures
    assert not [record for record in caplog.records if record.levelname == "ERROR"]


def test_an_unreadable_hold_keeps_no_other_from_expiring(studio, ledger, database_url):
    studio.top_up("ann", 7)
    for order_id, micros in (("a", 1), ("bad", 2), ("c", 4)):
        studio.Hold(sale=sale(order_id, "ann", micros), ttl=SECOND)
    outlast(1)
    bad = f"tenant_id = {studio.tenant_id} and strpos(bodies, 'bad') > 0"
    with damaged(database_url, "segments", "time", "infinity", bad):
        assert ExpireSweep(ledger).step().failures == 1
    assert studio.balance("ann").held_micros == 2


@pytest.mark.parametrize(("column", "value"), [("renewal_count", "5"), ("key", "0" * 32)])
def test_an_altered_subscription_raises_the_alarm(
    studio, ledger, database_url, monkeypatch, column, value
):
    alarms = []
    monkeypatch.setattr(ledger.database.observer, "chain_broken", alarms.append)
    studio.top_up("ann", 10)
    studio.Subscribe(sale=sale("club", "ann", 5), period=SECOND)
    outlast(1)
    with damaged(database_url, "subscriptions", column, value, f"tenant_id = {studio.tenant_id}"):
        assert RenewSweep(ledger).step().failures == 1
    assert (len(alarms), studio.balance("ann").available_micros) == (1, 5)


@pytest.mark.parametrize(("time", "failures"), [("infinity", 0), ("-infinity", 1)])
def test_a_session_with_an_infinite_age_keeps_no_other_from_settling(
    new_studio, ledger, database_url, time, failures
):
    studio = new_studio(session_max_age=SECOND)
    studio.top_up("ann", 3)
    for scope, micros in (("bad", 1), ("good", 2)):
        studio.Record(scope=scope, sale=sale(scope, "ann", micros))
    outlast(1)
    bad = f"tenant_id = {studio.tenant_id} and scope = 'bad'"
    with damaged(database_url, "sessions", "open_time", time, bad):
        assert SettleSweep(ledger).step().failures == failures
    assert studio.balance("ann").unsettled_micros == -1


def test_a_session_whose_journal_cannot_be_read_is_sealed(new_studio, ledger, database_url):
    studio = new_studio(session_max_age=SECOND)
    studio.top_up("ann", 3)
    first, _ = (studio.Record(scope=s, sale=sale(s, "ann", 1)) for s in ("bad", "good"))
    outlast(1)
    bad = f"tenant_id = {studio.tenant_id} and scope = 'bad'"
    with damaged(database_url, "segments", "time", "infinity", bad):
        assert SettleSweep(ledger).step().failures == 1
    assert studio.balance("ann").unsettled_micros == -1
    second = studio.Record(scope="bad", sale=sale("next", "ann", 1))
    assert second.confirmation.session_id != first.confirmation.session_id
