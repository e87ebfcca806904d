"""However a top-up is charged back in parts, no writer can take more than it issued."""

from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
from psycopg import errors

from tests.database.writer import Writer, platform, violates, wallet
from tests.support.replica import eventually

NO_MIRROR = "chargeback_mirrors_top_up"
# Of a header and its entries in one statement, the header's trigger comes first.
AT_ONCE = """
    with legs as (
        insert into entries
            (transaction_id, leg, tenant_id, kind, owner_id, shard, currency, amount_micros)
        values (%(id)s, 0, %(tenant)s, 'wallet', 'ann', null, 'GEM', -60),
            (%(id)s, 1, %(tenant)s, 'issuance', null, 0, 'GEM', 60))
    insert into transactions (id, tenant_id, time, kind, leg_count, hash, origin_id)
    values (%(id)s, %(tenant)s, now(), 'chargeback', 2, '', %(origin)s)"""


def follow(writer, micros, kind=None):
    kind = kind or ("chargeback" if micros < 0 else "chargeback_reversal")
    legs = wallet("ann", micros), platform("issuance", -micros)
    return writer.post(*legs, kind=kind, origin_id=writer.top_up_line_id)


def test_the_parts_that_stand_are_between_nothing_and_the_whole(writer):
    with writer.transaction():
        writer.post(wallet("ann", -100), wallet("bob", 100))
    for micros, too_much in ((-60, -41), (-40, -1), (60, 41), (-60, -1)):
        with writer.transaction():
            follow(writer, micros)
        with violates(NO_MIRROR), writer.transaction():
            follow(writer, too_much)
    with violates(NO_MIRROR), writer.transaction():
        follow(writer, 500, "transfer")
        follow(writer, -500)
    with violates("not_overdrawn"), writer.transaction():
        follow(writer, -1, "transfer")
    assert writer.available("ann") == -100


def test_no_trick_gets_a_further_part_past_the_check(writer):
    with writer.transaction():
        first = follow(writer, -60)
    with violates("leg_count"), writer.transaction():
        writer.entries(first, wallet("ann", -60), platform("issuance", 60))
    with violates(NO_MIRROR, "balanced"), writer.transaction():
        follow(writer, -40)
        writer.execute("set constraints all immediate")
        follow(writer, -40)
    with violates(NO_MIRROR), writer.transaction():
        follow(writer, -60)
        for table in ("entries", "transactions", "balances"):
            writer.execute(f"create temp table {table} (like fleetledger.{table})")
    for tenant in (60_000, "all", ""):
        refusals = errors.CheckViolation, errors.InsufficientPrivilege
        with pytest.raises(refusals), writer.transaction():
            follow(writer, -60)
            writer.set_tenant(tenant)
    assert writer.available("ann") == 40


def test_two_writers_cannot_each_take_the_same_part(new_writer):
    first = new_writer("superuser")

    def take(second):
        with violates(NO_MIRROR), second.transaction():
            second.execute("set constraints all immediate")
            names = {"tenant": first.tenant_id, "origin": first.top_up_line_id}
            second.execute(AT_ONCE, names | {"id": second.new_id()})

    dsn, blocked = first.connection.info.dsn, "select pg_blocking_pids(%s) <> '{}'"
    with psycopg.connect(dsn, autocommit=True) as other, ThreadPoolExecutor() as threads:
        pid = other.info.backend_pid
        with first.transaction():
            follow(first, -60)
            taking = threads.submit(take, Writer(other, first.tenant_id))
            eventually(lambda: taking.done() or first.execute(blocked, [pid]).fetchone()[0])
        taking.result()
    assert first.available("ann") == 40
