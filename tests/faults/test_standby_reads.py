"""Heavy reads use a real streaming standby, but never get an answer that the primary would not."""

import os
import signal
from contextlib import ExitStack, contextmanager

import pytest

from ledger_core.archive.export import export
from ledger_core.archive.place import Place
from ledger_core.audit import verify
from ledger_core.errors import SetupError
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from ledger_core.observer import Observer
from ledger_core.postgres import standby
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Query
from ledger_core.postgres.rereading import read_rows, read_whole
from ledger_core.postgres.schema import migrate
from ledger_core.reports import books, period
from ledger_core.reports.supply import supply
from tests.faults.standby import Pair, url_with_hosts
from tests.faults.tools import new_tenant, sql, top_up
from tests.server.probes import Scrape
from tests.support.api import Studio
from tests.support.postgres import HOST, free_port
from tests.support.replica import Replica, eventually, run_command

WHERE_AND_HOW_MUCH = Query(
    "select json_build_array(pg_is_in_recovery(), (select sum(available) from balances))"
)
ON_STANDBY = ("standby", "caught_up")


class Reads(Observer):
    def __init__(self):
        self.went = []

    def report_read(self, source, reason):
        self.went.append((source, reason))


@pytest.fixture(scope="module")
def pair():
    with ExitStack() as exits:
        made = Pair(exits)
        made.primary.wait_for_standbys("")
        sql(made.standby.url, "alter system set max_standby_streaming_delay = 0")
        sql(made.standby.url, "select pg_reload_conf()")
        yield made


@pytest.fixture
def tenant_with(pair, monkeypatch):
    """Makes a tenant that has 7 micros, in a ledger with that standby."""
    # A busy machine must not pass for a lagging standby.
    monkeypatch.setattr(standby, "CATCH_UP_SECONDS", 20)
    monkeypatch.setattr(standby, "ANSWER_SECONDS", 20)
    with ExitStack() as exits:

        def make(standby_url=pair.standby.url, url=pair.primary.url):
            ledger = Ledger(url, standby_url=standby_url, observer=Reads())
            tenant = new_tenant(exits.enter_context(ledger))
            top_up(tenant, "ann", 7)
            return tenant

        yield make


@pytest.fixture
def impatient(tenant_with, monkeypatch):
    monkeypatch.setattr(standby, "CATCH_UP_SECONDS", 0.05)


def folder_of(member):
    return member.log_path.with_suffix("")


def look(tx):
    return tx.value(WHERE_AND_HOW_MUCH, tuple[bool, int])


def read(tenant, work=look):
    return read_whole(tenant.read, Mode.STANDBY_SCAN, work)


def went(tenant):
    return tenant.ledger.database.observer.went


@contextmanager
def paused(pair):
    sql(pair.standby.url, "select pg_wal_replay_pause()")
    eventually(
        lambda: sql(pair.standby.url, "select where pg_get_wal_replay_pause_state() = 'paused'")
    )
    try:
        yield
    finally:
        sql(pair.standby.url, "select pg_wal_replay_resume()")


def test_reports_charts_and_verify_use_the_standby(tenant_with):
    tenant = tenant_with()
    now = books.now(tenant)
    rows = [row for _, row in period.report(tenant, ["GEM"], 0, now)]
    assert sum(row.amount_micros for row in rows if row.section == "top_ups") == 7
    assert supply(tenant, "GEM", [now + 10**9])[0].issued == 7
    report = verify(tenant.ledger.database, tenant.caller.tenant_id)
    assert (report.finding_count, report.line_count) == (0, 1)
    assert went(tenant) == [ON_STANDBY] * 3


def test_an_export_uses_the_standby(tenant_with, tmp_path):
    tenant = tenant_with()
    name = tenant.ledger.tenants.config(tenant.caller.tenant_id).name
    (outcome,) = export(tenant.ledger.database, Place(str(tmp_path)), name)
    assert (outcome.line_count, outcome.error, set(went(tenant))) == (1, "", {ON_STANDBY})


def test_a_read_sees_the_commit_before_it_and_only_its_own_tenant(tenant_with):
    tenant, _other = tenant_with(), tenant_with()
    for total in range(8, 18):
        top_up(tenant, "ann", 1)
        assert read(tenant) == (True, total)


def test_each_login_is_confined_by_its_own_rights(pair, tenant_with):
    sql(pair.primary.url, "create role serving login")
    migrate(pair.primary.url, "serving")
    plain_primary, plain_standby = (m.url.replace("postgres@", "serving@") for m in pair.members)
    assert read(tenant_with()) == (True, 7)
    assert read(tenant_with(plain_standby, plain_primary)) == (True, 7)
    assert read(tenant_with(pair.standby.url, plain_primary)) == (True, 7)


def test_a_paused_standby_is_left_alone_until_it_has_caught_up(
    pair, tenant_with, impatient, monkeypatch
):
    tenant = tenant_with()
    marks = "select count(*) from standby_marks"
    with paused(pair):
        top_up(tenant, "ann", 1)
        ((before,),) = sql(pair.primary.url, marks)
        assert [read(tenant), read(tenant)] == [(False, 8)] * 2
        # The second read did not even ask.
        assert sql(pair.primary.url, marks) == [(before + 1,)]
        assert went(tenant) == [("primary", "behind")] * 2
    tenant.ledger.database._standby._rests_until = 0
    monkeypatch.setattr(standby, "CATCH_UP_SECONDS", 20)
    assert read(tenant) == (True, 8)


def test_old_marks_are_removed(pair, tenant_with):
    sql(pair.primary.url, "insert into standby_marks default values")
    sql(pair.primary.url, "update standby_marks set time = time - interval '2 minutes'")
    read(tenant_with())
    assert sql(pair.primary.url, "select count(*) from standby_marks") == [(1,)]


def test_a_url_that_leads_to_no_standby_of_the_ledger_is_not_used(
    pair, new_database, tenant_with, impatient
):
    nobody = f"postgresql://postgres@{HOST}:{free_port()}/postgres"
    for url in (nobody, pair.primary.url, pair.standby.url_for("template1")):
        tenant = tenant_with(url)
        assert (read(tenant), went(tenant)) == ((False, 7), [("primary", "unusable")]), url
    # A healthy standby, with the right schema, of another ledger.
    tenant = tenant_with(url=new_database())
    assert (read(tenant), went(tenant)) == ((False, 7), [("primary", "behind")])


def test_a_malformed_url_is_refused_without_its_password(pair):
    with pytest.raises(SetupError, match="for the standby") as caught:
        Ledger(pair.primary.url, standby_url="postgres:/ann:secret@db")
    assert "secret" not in str(caught.value)


def test_the_command_line_says_when_it_does_without_the_standby(pair, tenant_with):
    tenant_with()
    with paused(pair):
        done = run_command(
            pair.primary.url, "verify", env={"FLEETLEDGER_STANDBY_URL": pair.standby.url}
        )
    assert "not the standby: it lags" in done.stderr


def test_a_replica_counts_where_its_reads_went(pair, tenant_with):
    tenant = tenant_with()
    tenant_id = tenant.caller.tenant_id
    token = tenant.ledger.tokens.create(tenant_id, Role.BACKEND).token
    with Replica(pair.primary.url, "--no-worker", "--standby-url", pair.standby.url) as replica:
        studio = Studio(replica.channel, token, "", tenant_id)

        def count(**labels):
            (found,) = studio.GetSupply(currency="GEM", times=[{"seconds": 2**32}]).supplies
            assert found.issued_micros == "7"
            return Scrape(replica)("report_reads_total", **labels)

        eventually(lambda: count(source="standby", reason="caught_up"))
        with paused(pair):
            assert count(source="primary", reason="behind")


def conflict(pair, tx):
    """Replaying this lock makes the standby end the transaction, which has read the table."""
    if look(tx)[0]:
        sql(pair.primary.url, "begin; lock table balances; select pg_current_xact_id(); commit")
        sql(pair.primary.url, "insert into standby_marks default values")
        tx.run(Query("select pg_sleep(20)"))


def test_a_conflict_with_recovery_moves_the_read_to_the_primary(pair, tenant_with):
    tenant = tenant_with()
    assert read(tenant, lambda tx: conflict(pair, tx) or look(tx)) == (False, 7)
    assert went(tenant) == [ON_STANDBY, ("primary", "interrupted")]


def test_rows_go_on_from_the_primary_only_if_it_agrees_so_far(pair, tenant_with):
    def rows(tx, first):
        yield first
        conflict(pair, tx)
        yield look(tx)

    agreeing = read_rows(tenant_with().read, Mode.STANDBY_SCAN, lambda tx: rows(tx, "same"))
    assert list(agreeing) == ["same", (False, 7)]
    differing = read_rows(tenant_with().read, Mode.STANDBY_SCAN, lambda tx: rows(tx, look(tx)))
    with pytest.raises(standby.StandbyLost):
        list(differing)


def test_a_standby_that_freezes_in_a_read_is_given_up(pair, tenant_with, monkeypatch):
    monkeypatch.setattr(standby, "WATCH_SECONDS", 0.05)
    # That the URL's other host answers says nothing about this one.
    tenant = tenant_with(url_with_hosts([pair.standby.port, pair.primary.port]))
    pid_file = folder_of(pair.standby) / "postmaster.pid"
    with ExitStack() as thaw:

        def freeze_and_look(tx):
            if look(tx)[0]:
                for pid in (int(pid_file.read_text().split()[0]), tx.connection.info.backend_pid):
                    thaw.callback(os.kill, pid, signal.SIGCONT)
                    os.kill(pid, signal.SIGSTOP)
            return look(tx)

        assert read(tenant, freeze_and_look) == (False, 7)


def test_a_standby_that_is_stuck_before_a_read_is_given_up(pair, tenant_with, monkeypatch):
    monkeypatch.setattr(standby, "ANSWER_SECONDS", 0.2)
    tenant = tenant_with()
    tenant.ledger.database._standby._caught_up = lambda begin: begin().run(
        Query("select pg_sleep(20)")
    )
    assert (read(tenant), went(tenant)) == ((False, 7), [("primary", "unusable")])


def test_a_read_only_primary_answers_by_itself(pair, tenant_with):
    name = tenant_with().ledger.tenants.all()[-1].name
    url = f"{pair.primary.url}?options=-cdefault_transaction_read_only%3Don"
    with Ledger(url, standby_url=pair.standby.url) as ledger:
        assert read(ledger.tenant(name)) == (False, 7)


def test_a_promoted_or_diverged_standby_is_not_used(pair, tenant_with, monkeypatch):
    """This one is last, since it parts the pair."""
    tenant, other = tenant_with(), tenant_with()
    assert read(tenant) == (True, 7)
    sql(pair.standby.url, "alter system reset primary_conninfo")
    sql(pair.standby.url, "select pg_promote(true, 120)")
    top_up(tenant, "ann", 1)
    assert (read(tenant), went(tenant)[-1]) == ((False, 8), ("primary", "unusable"))

    # It becomes a standby again: of the same cluster, further on in its log, and out of date.
    top_up(other, "ann", 1)
    sql(pair.standby.url, "select pg_switch_wal()")
    pair.standby.stop()
    (folder_of(pair.standby) / "standby.signal").touch()
    pair.standby.start()
    ((replayed,),) = sql(pair.standby.url, "select pg_last_wal_replay_lsn()::text")
    assert sql(pair.primary.url, "select pg_current_wal_lsn() < %s::pg_lsn", replayed) == [(True,)]
    # Nor does the read wait for a synchronous standby, of which there is none now.
    pair.primary.wait_for_standbys("*")
    monkeypatch.setattr(standby, "CATCH_UP_SECONDS", 0.05)
    assert (read(other), went(other)) == ((False, 8), [("primary", "behind")])
