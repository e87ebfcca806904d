"""An export loses and doubles nothing, however its runs end or overlap."""

import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest

from ledger_core.archive import export
from ledger_core.archive.place import Place
from ledger_core.errors import Unavailable
from ledger_core.ledger import Ledger
from ledger_core.postgres.database import Database
from ledger_core.rules.purchases import RecordSales
from tests.archive import exported
from tests.audit.tampering import tamper
from tests.cli.conftest import Commands
from tests.faults.tools import holding_every_shard, new_tenant, sql, top_up
from tests.support.lots import charge
from tests.support.replica import eventually

_serials = count()
WAITING = "select count(*) from pg_locks where locktype = 'advisory' and not granted"


class Killed(BaseException):
    pass


class Watched(Place):
    """Calls a function before each write, with the file's name."""

    def __init__(self, folder, before_write):
        super().__init__(str(folder))
        self._before_write = before_write

    def write(self, name, data):
        self._before_write(name)
        super().write(name, data)


def dying_at(folder, step):
    steps = count()

    def die(_):
        if next(steps) == step:
            raise Killed

    return Watched(folder, die)


def sell(context, times=1):
    top_up(context, "ann", 20 * times)
    for _ in range(times):
        charge(context, f"o{next(_serials)}", "ann", 10, shares=(("cy", 10_000),))
        charge(context, f"o{next(_serials)}", "ann", 10, RecordSales)


def name_of(context):
    return context.ledger.tenants.fresh_config(context.caller.tenant_id).name


def run(context, place, database=None):
    place = place if isinstance(place, Place) else Place(str(place))
    (outcome,) = export.export(database or context.ledger.database, place, name_of(context))
    return outcome


def copy_of(cluster, url):
    sessions = "select count(*) from pg_stat_activity where datname = current_database()"
    eventually(lambda: sql(url, sessions) == [(1,)])
    return cluster.create_database(url)


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*.parquet")}


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(export, "STEP_IDS", 2)
    monkeypatch.setattr(export, "PART_STEPS", 3)


@pytest.fixture
def context(ledger):
    return new_tenant(ledger)


def test_a_run_adds_only_what_is_new(context, database_url, tmp_path):
    assert run(context, tmp_path)[1::2] == (0, "")
    sell(context)
    first, before = run(context, tmp_path), contents(tmp_path)
    idle = run(context, tmp_path)
    assert (first.line_count, idle.line_count, contents(tmp_path)) == (3, 0, before)
    assert idle.until_time > first.until_time
    sell(context, 2)
    progress = []
    place, name = Place(str(tmp_path)), name_of(context)
    list(export.export(context.ledger.database, place, name, lambda *step: progress.append(step)))
    assert progress[0] == (0, 5)
    assert sum(step[0] for step in progress) == 5
    assert contents(tmp_path).items() > before.items()
    exported.check_rows(tmp_path, database_url, name)


def test_a_kill_at_any_write_loses_and_changes_nothing(ledger, database_url, tmp_path):
    for step in count():
        context, folder = new_tenant(ledger), tmp_path / str(step)
        sell(context, 4)
        try:
            run(context, dying_at(folder, step))
            break
        except Killed:
            left = contents(folder)
        sell(context)
        assert not run(context, folder).error
        assert contents(folder).items() >= left.items()
        exported.check_rows(folder, database_url, name_of(context))
    assert step >= 8


def test_two_runs_at_once_take_turns(context, database_url, tmp_path):
    sell(context, 4)
    others = []

    def start_another(_):
        if not others:
            sell(context, 2)
            others.append(threads.submit(run, context, tmp_path))
            eventually(lambda: sql(database_url, WAITING) == [(1,)])

    with ThreadPoolExecutor(1) as threads:
        first = run(context, Watched(tmp_path, start_another))
    assert first.line_count + others[0].result().line_count == 14
    exported.check_rows(tmp_path, database_url, name_of(context))


@pytest.mark.parametrize("paused_at", ["plans", "lines/", "position"])
def test_a_run_that_lost_its_turn_does_no_harm(context, database_url, tmp_path, paused_at):
    sell(context)
    overtaken = threading.Event()

    def overtake(name):
        if paused_at in name and not overtaken.is_set():
            overtaken.set()
            holders = "from pg_locks where locktype = 'advisory' and classid = x'666c6578'::integer"
            assert sql(database_url, f"select pg_terminate_backend(pid) {holders}") == [(True,)]
            sell(context, 4)
            run(context, tmp_path)

    with Database(database_url) as database, pytest.raises(Unavailable):
        run(context, Watched(tmp_path, overtake), database)
    sell(context)
    assert not run(context, tmp_path).error
    exported.check_rows(tmp_path, database_url, name_of(context))


def test_commits_in_flight_are_waited_for(context, database_url, tmp_path):
    with ThreadPoolExecutor(1) as threads:
        with holding_every_shard(database_url, context.caller.tenant_id):
            running = threads.submit(run, context, tmp_path)
            eventually(lambda: sql(database_url, WAITING) == [(1,)])
            assert not list(tmp_path.iterdir())
        assert not running.result().error


def test_a_stuck_commit_holds_up_only_its_own_tenant(new_database, tmp_path):
    url = new_database()
    with Ledger(url) as ledger:
        stuck, other = sorted((new_tenant(ledger) for _ in range(2)), key=name_of)
        sell(other)
        with holding_every_shard(url, stuck.caller.tenant_id):
            outcomes = list(export.export(ledger.database, Place(str(tmp_path))))
    assert [(bool(each.error), each.line_count) for each in outcomes] == [(True, 0), (False, 3)]


def test_each_day_has_its_own_files(new_database, tmp_path):
    url = new_database()
    with Ledger(url) as ledger:
        context = new_tenant(ledger)
        for _ in range(3):
            sell(context)
            for table in ("segments", "transactions"):
                tamper(url, table, f"update {table} set time = time - interval '24 hours'")
        run(context, tmp_path)
        exported.check_rows(tmp_path, url, name_of(context))
    assert len(list(tmp_path.glob("lines/*/day=*"))) >= 3


@pytest.mark.parametrize("killed", [False, True])
def test_a_restored_database_goes_on_only_if_it_lost_nothing(
    cluster, new_database, tmp_path, killed
):
    url, early, late = new_database(), tmp_path / "early", tmp_path / "late"
    with Ledger(url) as ledger:
        sell(context := new_tenant(ledger))
        name = run(context, early).tenant
    restored = copy_of(cluster, url)
    shutil.copytree(early, late)
    with Ledger(url) as ledger:
        top_up(context := ledger.tenant(name), "ann", 5, "twice")
        try:
            run(context, dying_at(late, 2 if killed else None))
        except Killed:
            assert killed
    left = contents(late)
    with Ledger(restored) as ledger:
        context = ledger.tenant(name)
        assert "history that this database lacks" in run(context, late).error
        # The same ids again, for other money.
        top_up(context, "ann", 6, "twice")
        assert "history that this database lacks" in run(context, late).error
        assert run(context, early).line_count == 1
    assert contents(late) == left
    exported.check_rows(early, restored, name)


def test_files_that_are_not_this_tenants_are_left_alone(ledger, cluster, database_url, tmp_path):
    ours, spoiled, sound = (new_tenant(ledger) for _ in range(3))
    for context in (ours, spoiled, sound):
        sell(context)
    run(spoiled, tmp_path)
    shutil.rmtree(tmp_path / "_export")
    other_url = cluster.create_database()
    Commands(other_url, "")("migrate")
    with Ledger(other_url) as other:
        other.tenants.put_currency(other.tenants.create(name_of(ours)), "GEM")
        sell(theirs := other.tenant(name_of(ours)))
        run(theirs, tmp_path)
    left = contents(tmp_path)
    # The tenant in the environment does not narrow it.
    done = Commands(database_url, name_of(ours))("export", "--to", tmp_path, expect=1)
    assert f"tenant {name_of(ours)}: {tmp_path} has the export of another ledger" in done.stderr
    assert f"tenant {name_of(spoiled)}: {tmp_path} has files of this tenant" in done.stderr
    assert contents(tmp_path).items() > left.items()
    exported.check_rows(tmp_path, other_url, name_of(ours))
    exported.check_rows(tmp_path, database_url, name_of(sound))


@pytest.mark.parametrize(
    ("table", "key"),
    [("segments", "first_line_id"), ("transactions", "id"), ("entries", "transaction_id")],
)
def test_a_missing_row_is_never_passed_over(new_database, tmp_path, table, key):
    url = new_database()
    with Ledger(url) as ledger:
        sell(context := new_tenant(ledger))
        tamper(url, table, f"delete from {table} where {key} = (select min({key}) from {table})")
        assert "run `fleetledger verify`" in run(context, tmp_path).error
    assert not contents(tmp_path)


def test_bad_arguments_get_a_plain_error(database_url, tmp_path):
    run = Commands(database_url, "")
    assert "no tenant named ''" in run("export", "--to", tmp_path, "--tenant", "", expect=1).stderr
    assert "the place is empty" in run("export", "--to", "", expect=1).stderr
    assert not list(tmp_path.iterdir())
