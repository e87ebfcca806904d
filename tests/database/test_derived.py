"""The figures that triggers keep: right for any writer, and as cheap under an old snapshot."""

import random
from datetime import UTC, datetime, timedelta

import psycopg
import pytest

from tests.database.writer import platform

MAKER = "'maker', 'GEM'"
BUFFERS = """
    select sum(pg_stat_get_xact_blocks_fetched(oid)) from pg_class
    where relnamespace = 'fleetledger'::regnamespace and relname ~ %s
"""


@pytest.fixture
def writer(new_writer):
    writer = new_writer("serving")
    with writer.transaction():
        writer.insert("balances", {"owner_id": "maker", "currency": "GEM"})
        writer.post(*earning(10**6))
    return writer


def earning(micros):
    return ("earned", "maker", "GEM", micros), platform("revenue", -micros)


def value(writer, query, *params):
    return writer.execute(query, params).fetchone()[0]


def credit(writer, micros, mature_time):
    transaction_id, (earned, revenue) = writer.header(2), earning(micros)
    writer.entries(transaction_id, revenue)
    writer.entries(transaction_id, earned, time="now", mature_time=mature_time)


def park(writer, amounts, shard=0):
    first = writer.new_id() + (shard << 39)
    ids = {"block": first >> 10, "transaction_ids": [first + n for n in range(len(amounts))]}
    row = {"time": datetime.now(UTC), "seller_id": "maker", "currency": "GEM", "amounts": amounts}
    writer.insert("accruals", row | ids)
    return row["time"]


def test_what_is_waiting_is_the_plain_sum_at_any_time_and_in_any_order(writer):
    chance, start, credits = random.Random(7), datetime(2030, 1, 1, tzinfo=UTC), []
    tick = timedelta(microseconds=1)
    with writer.transaction():
        for _ in range(150):
            time = start + tick * chance.randrange(2 ** chance.randrange(1, 44))
            credits.append((chance.choice([-1, 1]) * chance.randrange(1, 1_000), time))
            credit(writer, *credits[-1])
        query = f"select waiting_micros({writer.tenant_id}, {MAKER}, %s)"
        for at in {time + tick * offset for _, time in credits for offset in (-1, 0, 1)}:
            assert value(writer, query, at) == sum(micros for micros, time in credits if time > at)


def test_what_is_parked_follows_every_insert_and_update(writer):
    chance, pending = random.Random(7), {}
    with writer.transaction():
        for _ in range(100):
            if not pending or chance.random() < 0.6:
                amounts = [chance.randrange(2, 100) for _ in range(3)]
                pending[park(writer, amounts, chance.randrange(5))] = amounts
            elif chance.random() < 0.5:
                time = chance.choice(list(pending))
                pending[time][1] //= 2
                refund = "update accruals set amounts = %s where time = %s"
                writer.execute(refund, [pending[time], time])
            else:
                del pending[time := chance.choice(list(pending))]
                writer.execute("update accruals set drain_id = 1 where time = %s", [time])
            parked = value(writer, f"select parked_micros({writer.tenant_id}, {MAKER})")
            assert parked == sum(map(sum, pending.values()))


def test_parking_locks_nothing_of_the_sellers(writer, new_writer):
    other = new_writer("serving")
    other.tenant_id = writer.tenant_id
    with writer.transaction():
        writer.insert("owners", {"owner_id": "maker"})
        time = park(writer, [5])
    with writer.transaction(), other.transaction():
        writer.execute("update accruals set drain_id = 1 where time = %s", [time])
        park(writer, [7])
        other.execute("set local lock_timeout = '1s'")
        park(other, [11], shard=1)
    with writer.transaction():
        assert value(writer, f"select parked_micros({writer.tenant_id}, {MAKER})") == 18


def test_a_total_has_a_row_for_each_minute_and_never_goes_back(writer):
    with writer.transaction():
        for time in ("00:00:10", "00:00:50", "00:02:00", "00:01:30", "00:03:59"):
            legs = platform("paid_out", 1, "GOLD"), platform("revenue", -1, "GOLD")
            writer.post(*legs, time=f"2030-01-01 {time}Z")
        rows = writer.execute(
            "select extract(minute from minute at time zone 'UTC'), last_id - first_id, "
            "amount_micros from totals where kind = 'paid_out' order by minute"
        )
        assert rows.fetchall() == [(0, 1, 2), (2, 1, 4), (3, 0, 5)]


def test_an_old_snapshot_does_not_make_the_totals_dearer(writer, owned_url):
    def buffers_after(commits):
        counts = []
        for _ in range(commits):
            with writer.transaction():
                writer.execute("set local enable_seqscan = off; set local synchronous_commit = off")
                before = value(writer, BUFFERS, "totals")
                writer.post(platform("paid_out", 1), platform("revenue", -1), time="2030-01-01")
                park(writer, [1])
                counts.append(value(writer, BUFFERS, "totals") - before)
        return int(sum(counts[-20:]))

    usual = buffers_after(30)
    with psycopg.connect(owned_url) as backup:
        backup.execute("set transaction isolation level repeatable read")
        backup.execute("select 1")
        assert buffers_after(500) <= 1.5 * usual


def test_the_functions_of_the_stored_format_are_inlined(new_writer):
    writer = new_writer("superuser")
    writer.execute("set track_functions = 'all'; set plan_cache_mode = force_generic_plan")
    with writer.transaction():
        writer.execute("set local role ledger_serving")
        writer.top_up("ann", 5)
        session_id = writer.session()
        writer.record(session_id, ann=-1)
        place = {"first_line_id": writer.new_id(), "first_number": 1, "item_count": 1}
        row = {"time": "now", "token_id": 0, "scope": "arena", "bodies": '["sale","ann","GEM",-1]'}
        writer.insert("segments", place | row | {"session_id": session_id})
        park(writer, [1])
        found = "select kind from lines where is_of_wallet(body, 'ann', 'GEM')"
        assert value(writer, found) == "sale"
        called = writer.execute(
            "select funcname, lanname from pg_stat_xact_user_functions join pg_proc p "
            "on p.oid = funcid join pg_language l on l.oid = prolang"
        ).fetchall()
    assert ("after_segments", "plpgsql") in called
    # The planner calls this one itself, to replace it with its value.
    assert {name for name, language in called if language == "sql"} <= {"oldest_served"}
