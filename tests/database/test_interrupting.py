"""Ctrl-C in a command that scans."""

import signal
import threading

import pytest

from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Query
from tests.faults.tools import holding, sql
from tests.support.replica import eventually

WAITING = """select count(*) from pg_stat_activity
    where datname = current_database() and wait_event = 'advisory'"""


def test_ctrl_c_cancels_a_scans_statement(ledger, database_url):
    cancelled = threading.Event()
    outcomes = []

    def press_ctrl_c():
        with holding(database_url, "select pg_advisory_xact_lock(%s)", 1):
            locked.set()
            eventually(lambda: sql(database_url, WAITING) == [(1,)])
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            outcomes.append(cancelled.wait(20))

    locked, presser = threading.Event(), threading.Thread(target=press_ctrl_c)
    former = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        presser.start()
        assert locked.wait(20)
        with pytest.raises(KeyboardInterrupt), ledger.database.transaction(None, Mode.SCAN) as tx:
            tx.run(Query("select pg_advisory_xact_lock(1)"))
        assert sql(database_url, WAITING) == [(0,)]
    finally:
        cancelled.set()
        presser.join()
        signal.signal(signal.SIGINT, former)
    assert outcomes == [True]
