import logging
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import psycopg
import pytest
from psycopg.pq import TransactionStatus
from psycopg.rows import dict_row

import ledger_core
from ledger_core import (
    Charge,
    CoWriter,
    KeyConflict,
    Leg,
    Posted,
    Receipt,
    Refund,
    TopUp,
    Transfer,
)
from ledger_core.rules import purchases
from tests.adoption.conftest import UNIT
from tests.support.sales import sale_of

POSTED, REPLAYED = Posted(replayed=False), Posted(replayed=True)
SALE = Charge("order", "ada", "GEM", 10)


@pytest.fixture
def game(game):
    game.switch(True)
    game.top_up("first", "ada", 100)
    return game


@pytest.fixture
def connection(game):
    """The caller's, with an old ledger of its own."""
    with psycopg.connect(game.url) as connection:
        connection.execute("drop table if exists old_rows; create table old_rows (note text)")
        connection.commit()
        yield connection


def old_write(connection):
    connection.execute("insert into public.old_rows values ('paid')")


def commits_without_the_journal(game, connection):
    old_write(connection)
    connection.commit()
    return bool(game.sql("select from old_rows")) and game.balances() == {"ada": 100}


def settings(connection):
    # Loading PL/pgSQL adds its settings to the list.
    connection.execute("do $$ begin end $$")
    names = "select current_user::text, current_setting('fleetledger.tenant', true)"
    found = connection.execute(f"select name, setting from pg_settings union all {names}")
    return {name: value or None for name, value in found}


def test_every_kind_of_posting_commits_with_the_old_row(game, connection):
    journal = game.journal()
    postings = [
        TopUp("pack", "bob", "GEM", "2.5"),
        Charge("order", "ada", "GEM", 10, shares={"maker": 10_000}, metadata={"item": "hat"}),
        Transfer("gift", [Leg("ada", "GEM", -5), Leg("bob", "GEM", 4), Leg("", "GEM", 1)]),
        Refund("sorry", "ada", "order", Decimal("0.5")),
    ]
    old_write(connection)
    assert [journal.post(connection, posting) for posting in postings] == [POSTED] * 4
    assert game.balances() == {"ada": 100}
    connection.commit()
    assert game.balances() == {"ada": Decimal("85.5"), "bob": Decimal("6.5")}

    assert [journal.post(connection, posting) for posting in postings] == [REPLAYED] * 4
    connection.commit()
    receipts = {journal.link_receipt(connection, posting, str) for posting in postings}
    assert len(receipts - {None}) == 4
    assert journal.counts() == {"posted": 4, "replayed": 4, "receipt_linked": 4}


def test_a_rollback_takes_the_posting_with_it(game, connection):
    journal = game.journal()
    assert journal.post(connection, SALE) == POSTED
    connection.rollback()
    assert game.balances() == {"ada": 100}
    assert journal.link_receipt(connection, SALE, pytest.fail) is None


@pytest.mark.parametrize("amount", [0.1 + 0.2, "0.3000005", Decimal("0.2999995")])
def test_amounts_round_to_the_nearest_micro(game, connection, amount):
    game.journal().post(connection, Charge("order", "ada", "GEM", amount))
    connection.commit()
    assert game.balances() == {"ada": Decimal("99.7")}


@pytest.mark.parametrize(
    ("posting", "reason"),
    [
        (Charge("order", "ada", "GEM", "0.0000004"), "zero_amount"),
        (Charge("order", "ada", "gems!", 1), "malformed"),
        (Charge("order", "ada", "G\0", 1), "malformed"),
        (Charge("order", "ada", None, 1), "malformed"),
        (Charge("order", 7, "GEM", 1), "malformed"),
        (Charge("order", "ada", "GEM", -1), "malformed"),
        (Charge("order", "ada", "GEM", float("nan")), "malformed"),
        (Charge("order", "ada", "GEM", "1e999999999"), "malformed"),
        (TopUp("pack", "ada", "COIN", "0.5"), "malformed"),
        (Charge("order", "ada", "GOLD", 1), "unknown_currency"),
        (Charge("order", "newcomer", "GEM", 1), "unknown_balance"),
        (Refund("sorry", "ada", "from-last-year"), "unknown_order"),
    ],
)
def test_what_the_journal_cannot_express_is_skipped(game, connection, caplog, posting, reason):
    journal = game.journal()
    old_write(connection)
    assert journal.post(connection, posting).reason == reason
    assert commits_without_the_journal(game, connection)
    assert journal.counts() == {reason: 1}
    assert f"is skipped ({reason})" in caplog.text


def test_a_refund_waits_for_its_session_to_settle(game, connection):
    sale = sale_of("recorded", "ada", "GEM", UNIT)
    game.context.run(purchases.RecordSales(game.context.caller, "match", [sale]))
    outcome = game.journal().post(connection, Refund("sorry", "ada", "recorded"))
    assert outcome.reason == "unsettled_sale"


def test_a_key_conflict_is_loud_but_leaves_the_transaction_usable(game, connection, caplog):
    journal = game.journal()
    with pytest.raises(KeyConflict, match="TopUp 'first'"):
        journal.post(connection, TopUp("first", "ada", "GEM", 99))
    assert commits_without_the_journal(game, connection)
    assert journal.counts() == {"key_conflict": 1}
    assert [record.levelno for record in caplog.records] == [logging.ERROR]


def test_a_signal_handler_that_raises_costs_a_skip_and_not_the_connection(game, connection):
    def give_up(*_):
        raise TimeoutError

    former = signal.signal(signal.SIGUSR1, give_up)
    alarm = threading.Timer(0.3, signal.pthread_kill, [threading.get_ident(), signal.SIGUSR1])
    try:
        with psycopg.connect(game.url) as other:
            assert game.journal().post(other, Charge("slow", "ada", "GEM", 1)) == POSTED
            alarm.start()
            assert game.journal(lock_seconds=2).post(connection, SALE).reason == "fault"
            other.rollback()
    finally:
        alarm.cancel()
        signal.signal(signal.SIGUSR1, former)
    assert commits_without_the_journal(game, connection)


@pytest.mark.parametrize("limit", ["lock_seconds", "statement_seconds"])
def test_a_held_lock_costs_a_skip_and_not_the_charge(game, connection, limit):
    with psycopg.connect(game.url) as other:
        assert game.journal().post(other, Charge("slow", "ada", "GEM", 1)) == POSTED
        assert game.journal(**{limit: 0.05}).post(connection, SALE).reason == "timed_out"
        other.rollback()
    assert commits_without_the_journal(game, connection)


@pytest.mark.parametrize("posting", [SALE, Charge("order", "ada", "GEM", 101)])
def test_role_and_settings_are_left_as_they_were(game, connection, posting):
    connection.execute(
        "set search_path = public; set lock_timeout = '7s'; set local statement_timeout = '99s';"
        "set local fleetledger.tenant = '0'; set synchronous_commit = off; set row_security = off"
    )
    before = settings(connection)
    game.journal().post(connection, posting)
    assert settings(connection) == before
    connection.commit()
    after = settings(connection)
    assert (after["lock_timeout"], after["statement_timeout"]) == ("7000", "0")


def test_the_connections_encoding_and_row_factory_do_not_matter(game):
    with psycopg.connect(game.url, client_encoding="LATIN1", row_factory=dict_row) as connection:
        connection.execute('set search_path = "é"')
        assert game.journal().post(connection, TopUp("pack", "玩家é", "GEM", 1)) == POSTED
        assert connection.execute("show search_path").fetchone() == {"search_path": '"é"'}
        assert connection.info.encoding == "iso8859-1"
    assert game.balances()["玩家é"] == 1


def test_the_callers_deferred_constraints_go_on_waiting(game, connection):
    connection.execute("alter table old_rows add unique (note) deferrable initially deferred")
    old_write(connection)
    old_write(connection)
    assert game.journal().post(connection, SALE) == POSTED
    with pytest.raises(psycopg.errors.UniqueViolation):
        connection.commit()
    assert game.balances() == {"ada": 100}


def test_a_check_that_was_left_for_the_commit_is_decided_before_the_tenant_goes(game, connection):
    connection.execute(
        """create function pg_temp.doubt() returns trigger language plpgsql security definer as $$
           begin
               insert into fleetledger.open_checks (tenant_id, transaction_id)
               values (new.tenant_id, new.id);
               return null;
           end $$;
           create trigger doubt after insert on fleetledger.transactions
           for each row execute function pg_temp.doubt()"""
    )
    assert game.journal().post(connection, SALE) == POSTED
    assert connection.execute("select from fleetledger.open_checks").rowcount == 0
    connection.rollback()


def test_one_transaction_keeps_to_one_shard(game, connection):
    journal = game.journal()
    for n in range(20):
        assert journal.post(connection, TopUp(f"pack-{n}", f"player-{n}", "GEM", 1)) == POSTED
    held = "select from pg_locks where locktype = 'advisory' and pid = pg_backend_pid()"
    assert connection.execute(held).rowcount == 1


@pytest.mark.parametrize(
    "mode", ["isolation level repeatable read", "isolation level serializable", "read only"]
)
def test_other_kinds_of_transaction_are_skipped(game, connection, mode):
    connection.execute(f"set transaction {mode}")
    assert game.journal().post(connection, SALE).reason == "unsuitable_transaction"
    connection.commit()
    assert commits_without_the_journal(game, connection)


def test_autocommit_needs_a_transaction_block(game, connection):
    connection.autocommit = True
    assert game.journal().post(connection, SALE).reason == "no_transaction"
    with connection.transaction():
        assert game.journal().post(connection, SALE) == POSTED
    assert game.balances() == {"ada": 90}


def test_a_connection_that_cannot_take_a_statement_is_left_alone(game, connection):
    journal = game.journal()
    with connection.pipeline():
        old_write(connection)
        assert journal.post(connection, SALE).reason == "unsuitable_connection"
    streamed = connection.cursor().stream("select generate_series(1, 2)")
    assert [journal.post(connection, SALE).reason for _ in streamed] == [
        "unsuitable_connection"
    ] * 2
    assert commits_without_the_journal(game, connection)
    with pytest.raises(psycopg.errors.DivisionByZero):
        connection.execute("select 1 / 0")
    assert journal.post(connection, SALE).reason == "unsuitable_transaction"
    connection.rollback()


def test_a_lost_connection_does_not_pass_for_a_commit(game, connection):
    with pytest.raises(psycopg.OperationalError), connection.transaction():
        old_write(connection)
        game.sql("select pg_terminate_backend(%s, 30000)", connection.info.backend_pid)
        game.journal().post(connection, SALE)


def test_while_off_it_writes_nothing_says_nothing_and_begins_nothing(game, connection, caplog):
    game.switch(False)
    journal, before = game.journal(), settings(connection)
    connection.commit()
    for posting in (SALE, Charge("order", "ada", None, 0), TopUp("first", "ada", "GEM", 99)):
        assert journal.post(connection, posting).reason == "off"
        assert journal.link_receipt(connection, posting, pytest.fail) is None
        assert connection.info.transaction_status == TransactionStatus.IDLE
    assert settings(connection) == before
    journal.post(connection, SALE)
    assert connection.execute("select pg_current_xact_id_if_assigned()").fetchone() == (None,)
    assert commits_without_the_journal(game, connection)
    assert not caplog.records


def test_off_is_believed_for_a_while_but_on_is_not(game, connection):
    journal = game.journal(recheck_seconds=3_600)
    assert journal.post(connection, SALE) == POSTED
    connection.commit()
    game.switch(False)
    assert journal.post(connection, Charge("next", "ada", "GEM", 1)).reason == "off"
    connection.close()
    assert journal.post(connection, SALE).reason == "off"


def test_a_new_currency_is_seen_at_once(game, connection):
    journal = game.journal(recheck_seconds=3_600)
    journal.post(connection, SALE)
    game.ledger.tenants.put_currency(game.tenant_id, "GOLD")
    assert journal.post(connection, TopUp("pack", "ada", "GOLD", 1)) == POSTED


def test_a_missing_schema_or_tenant_is_logged_once(cluster, game, caplog):
    for url, cause in ((cluster.url, "fleetledger migrate"), (game.url, "no tenant named")):
        journal = CoWriter("nobody", recheck_seconds=0, statement_seconds=30)
        with psycopg.connect(url) as connection:
            connection.execute("select")
            assert {journal.post(connection, SALE).reason for _ in range(3)} == {"not_set_up"}
            connection.execute("select")
        assert caplog.text.count(cause) == 1


def test_an_ordinary_role_needs_the_serving_rights(game, connection):
    role = f"game_login_{game.tenant_id}"
    connection.execute(f"create role {role}; set local role {role}")
    assert game.journal().post(connection, SALE).reason == "not_set_up"
    connection.execute(f"reset role; grant fleetledger_app to {role}; set local role {role}")
    assert game.journal().post(connection, SALE) == POSTED
    assert connection.execute("select current_user").fetchone() == (role,)
    connection.rollback()


def test_co_writers_and_the_committer_never_overspend_one_wallet(game):
    journal, caller = game.journal(), game.context.caller

    def co_write(thread):
        with psycopg.connect(game.url, autocommit=True) as connection:
            for n in range(20):
                with connection.transaction():
                    journal.post(connection, Charge(f"old-{thread}-{n}", "ada", "GEM", 2))

    with ThreadPoolExecutor(3) as threads:
        running = threads.map(co_write, range(3))
        asked = [sale_of(f"new-{n}", "ada", "GEM", 2 * UNIT) for n in range(20)]
        outcomes = [game.context.run(purchases.Charges(caller, "", [sale]))[0] for sale in asked]
        list(running)
    paid = sum(not isinstance(outcome, Exception) for outcome in outcomes)
    assert paid + journal.counts()["posted"] == 50
    assert game.balances() == {"ada": 0}


def test_a_receipt_that_fails_to_save_harms_nothing_and_converges(game, connection):
    game.journal().post(connection, SALE)
    assert game.journal().link_receipt(connection, SALE, pytest.fail) is None
    connection.commit()

    def fail(receipt):
        old_write(connection)
        connection.execute("select 1 / 0")

    journal, saved = game.journal(), []
    assert journal.link_receipt(connection, SALE, fail) is None
    assert connection.info.transaction_status == TransactionStatus.IDLE
    assert not game.sql("select from old_rows")
    journal.link_receipt(connection, SALE, saved.append)
    game.journal().link_receipt(connection, SALE, saved.append)
    (stored,) = game.sql(
        "select id, encode(hash, 'hex') from fleetledger.transactions"
        " where tenant_id = %s and kind = 'sale'",
        game.tenant_id,
    )
    assert saved == [Receipt(*stored)] * 2
    assert journal.counts() == {"receipt_failed": 1, "receipt_linked": 1}


def test_no_receipt_is_given_for_other_money(game, connection):
    other = TopUp("first", "ada", "GEM", 99)
    assert game.journal().link_receipt(connection, other, pytest.fail) is None


def test_the_package_loads_its_names_only_when_they_are_used():
    script = "import sys, ledger_core; assert 'psycopg' not in sys.modules"
    subprocess.run([sys.executable, "-c", script], check=True)
    assert all(getattr(ledger_core, name) for name in ledger_core.__all__)
