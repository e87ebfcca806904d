"""Kills, races, damaged rows and damaged files lose neither money nor history."""

import itertools
import json
import subprocess
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest

from ledger_core.archive import pruning, run
from ledger_core.archive.place import Place, PlaceError
from ledger_core.audit import checkpoints
from ledger_core.errors import Refusal, SetupError
from ledger_core.ledger import Ledger
from ledger_core.postgres.schema import CONFINED_ROLE, migrate
from tests.audit.history import create_studio, write_history
from tests.audit.tampering import disarm, superuser, tamper, trial
from tests.database.make_stored import STORED
from tests.database.test_stored_data import restore
from tests.database.writer import create_role, login, owned_database
from tests.support.api import Refused, order, refused, sale
from tests.support.archive import Shelf, now
from tests.support.replica import COMMAND, Replica, environment, eventually, run_command


def sell(studio, prefix, count=3, **more):
    """Charges and records so many each, and finishes them."""
    for method in ("BatchCharge", "BatchRecord"):
        sales = [sale(f"{prefix}-{method}-{n}", "ann", 10, "cy", **more) for n in range(count)]
        getattr(studio, method)(requests=[{"scope": "arena", "sale": each} for each in sales])
    studio.Settle(scope="arena")
    studio.DrainAccruals()


class Killed(BaseException):
    pass


def test_a_kill_at_any_step_loses_nothing(studio, shelf, monkeypatch):
    """It dies before and after each file, and before each commit. Each run has new history."""
    left = 0

    def step():
        nonlocal left
        if (left := left - 1) == 0:
            raise Killed

    write, transaction = Place.write, run._transaction

    def dying_write(*arguments):
        step()
        write(*arguments)
        step()

    @run.contextmanager
    def dying_transaction(*arguments):
        with transaction(*arguments) as tx:
            yield tx
            tx.flush()
            step()

    monkeypatch.setattr(Place, "write", dying_write)
    monkeypatch.setattr(run, "_transaction", dying_transaction)
    studio.top_up("ann", 100_000)
    for steps in itertools.count(1):
        sell(studio, steps)
        left, before = steps, now()
        try:
            shelf.archive(before)
            break
        except Killed:
            assert shelf.findings(files=False) == []
        shelf.archive(before)
        assert shelf.kinds() == {"top_up": 1}
    assert steps > 15
    assert studio.balance("ann").available_micros == 100_000 - 60 * steps
    assert shelf.findings() == []


def test_a_process_that_is_killed_amid_its_deletes_has_removed_nothing(studio, shelf, database_url):
    studio.top_up("ann", 1_000)
    sell(studio, "a")
    asked = "--tenant", studio.name, "--before", "0d", "--to", shelf.folder
    waiting = "select from pg_locks where relation = 'tallies'::regclass and not granted"
    with superuser(database_url) as blocker, blocker.transaction():
        blocker.execute("lock tallies in share mode")
        with subprocess.Popen(
            [*COMMAND, "archive", *asked], env=environment(database_url)
        ) as process:
            try:
                eventually(lambda: shelf.sql(waiting))
                with pytest.raises(SetupError, match="being archived already"):
                    shelf.archive()
            finally:
                process.kill()
    assert (shelf.count("archive_cuts"), shelf.kinds()["net"], shelf.findings()) == (1, 1, [])
    shelf.archive()
    assert (shelf.kinds(), shelf.findings()) == ({"top_up": 1}, [])


def test_a_refund_that_commits_as_its_sale_goes_is_the_last(studio, shelf, monkeypatch):
    studio.top_up("ann", 1_000)
    sell(studio, "a")
    orders = [order(f"a-{method}-1", "ann") for method in ("BatchCharge", "BatchRecord")]
    cut, prune = now(), pruning.prune

    def prune_and_refund(*arguments):
        pruned = prune(*arguments)
        for each in orders:
            studio.Refund(refund_id="racing", order=each, amount_micros=6)
        return pruned

    with monkeypatch.context() as patch:
        patch.setattr(pruning, "prune", prune_and_refund)
        shelf.archive(cut)
    for each, refund_id in itertools.product(orders, ("racing", "again")):
        with refused("ARCHIVED"):
            studio.Refund(refund_id=refund_id, order=each, amount_micros=6)
    start = {"seconds": cut // 10**6, "nanos": cut % 10**6 * 1_000}
    assert [line.amount_micros for line in studio.ListEvents(start_time=start).lines] == [6, 6]
    assert studio.balance("ann").available_micros == 952
    assert shelf.findings() == []
    shelf.archive()
    assert (shelf.kinds(), shelf.findings()) == ({"top_up": 1}, [])


def test_it_runs_beside_sales_and_refunds(studio, shelf):
    studio.top_up("ann", 10**6)

    def trade(name):
        spent = 0
        for n in range(8):
            sell(studio, f"{name}{n}", 2)
            spent += 40
            for back, method in itertools.product((0, 1), ("BatchCharge", "BatchRecord")):
                try:
                    sold = order(f"{name}{max(n - back, 0)}-{method}-0", "ann")
                    refund = studio.Refund(refund_id=f"r{n}-{back}", order=sold, amount_micros=2)
                    spent -= refund.refunded_micros
                except Refused as refusal:
                    assert refusal.reason == "ARCHIVED"
        return spent

    with ThreadPoolExecutor(2) as threads:
        traders = [threads.submit(trade, name) for name in "ab"]
        while not all(each.done() for each in traders):
            shelf.archive()
    assert studio.balance("ann").available_micros == 10**6 - sum(t.result() for t in traders)
    assert shelf.findings() == []


def test_missing_and_altered_files_are_named(studio, shelf, database_url):
    studio.top_up("ann", 1_000)
    for prefix in "ab":
        sell(studio, prefix)
        shelf.archive()
    names = shelf.place.names()
    assert len(names) == 8
    for name in (names[0], names[1], names[-1]):
        path = shelf.folder / name
        content = path.read_bytes()
        path.write_bytes(content[:40] + bytes([content[40] ^ 1]) + content[41:])
        assert shelf.findings() == [f"file {name}: was altered"]
        path.write_bytes(content)
    path.unlink()
    asked = "verify", "--tenant", studio.name, "--archive", shelf.folder
    assert f"file {name}: is missing" in run_command(database_url, *asked, expect=1).stdout
    sell(studio, "c")
    with pytest.raises(PlaceError, match=f"{name} is missing"):
        shelf.archive()
    assert shelf.kinds()["sale"] == 3


def test_nothing_goes_unless_its_file_reads_back(studio, shelf, monkeypatch):
    studio.top_up("ann", 1_000)
    studio.Charge(sale=sale("parked", "ann", 10, "cy"))
    write = Place.write
    with monkeypatch.context() as patch, pytest.raises(PlaceError, match="was altered"):
        patch.setattr(Place, "write", lambda place, name, data: write(place, name, data[:-1]))
        shelf.archive()
    assert shelf.count("archive_cuts") == 0

    shelf.archive()
    studio.DrainAccruals()
    next(shelf.folder.rglob("*1-segments*")).write_bytes(b"rotten")
    with pytest.raises(PlaceError, match=r"segments.* was altered"):
        shelf.archive()
    assert shelf.kinds()["sale"] == 1


@pytest.mark.parametrize(
    ("table", "forgery", "undoing"),
    [
        ("entries", "amount_micros = -amount_micros", "amount_micros = -amount_micros"),
        # Each replacement has a character that no random salt or digest can hold.
        (
            "segments",
            "bodies = replace(bodies, 'Record-', 'Record*')",
            "bodies = replace(bodies, 'Record*', 'Record-')",
        ),
        (
            "segments",
            "texts = replace(texts, 'red', 'r*d')",
            "texts = replace(texts, 'r*d', 'red')",
        ),
    ],
)
def test_damaged_history_is_not_archived(studio, shelf, database_url, table, forgery, undoing):
    studio.top_up("ann", 1_000)
    sell(studio, "a", metadata={"colour": "red"})
    change = f"update {table} set {{}} where tenant_id = {shelf.tenant_id}".format
    tamper(database_url, table, change(forgery))
    with pytest.raises(run.Damaged, match="does not match its"):
        shelf.archive()
    assert (shelf.count("archive_cuts"), shelf.kinds()["sale"]) == (0, 3)
    tamper(database_url, table, change(undoing))


def test_checkpoints_from_before_and_after_a_cut(studio, shelf, ledger):
    studio.top_up("ann", 1_000)
    sell(studio, "a")
    studio.Record(scope="arena", sale=sale("open", "ann", 1))
    old = checkpoints.take(ledger.database, shelf.tenant_id)
    sell(studio, "b")
    shelf.archive()
    new = checkpoints.take(ledger.database, shelf.tenant_id)
    sell(studio, "c")
    assert shelf.findings(new, files=False) == []
    (finding,) = shelf.findings(old, files=False)
    assert "give --archive" in finding
    shelf.archive()
    assert shelf.findings(old) == shelf.findings(new) == []
    for shard in old.tenants[0].shards:
        shard.hash = shard.settled_hash = "0" * 64
    assert {"transaction", "shard"} <= {each.split()[0] for each in shelf.findings(old)}


FORGERIES = {
    "update balances set earned = earned + 1 where owner_id = 'smith'": "history in earned",
    "update archive_openings set state = '5' where name = 'total'": "opening figures were altered",
    "delete from archive_openings where name = 'HoldQueue'": "opening figures were altered",
    "update archive_cuts set document = document || ' '": "is not the one that an action logged",
    "delete from archive_cuts": "cut 1: is missing",
    "update archive_heads set last_line_id = last_line_id + 1": "differs from the latest cut",
    "update archived_hashes set hash = sha256(hash)": "does not match its hash",
    "delete from claims where line_body(line_id) is null": "the key of an id from before the cut",
    "delete from transactions where kind = 'payout_reversal'": "is gone or forged",
    "delete from follow_ups": "its row in follow_ups is missing",
    "delete from segments where bodies like '%\"held\"%'": "its hold or subscription needs it",
    "delete from sessions where state = 'open'": "was unsettled at the cut",
    "update latest_totals set amount_micros = 1": "differs from its opening figure",
}


def test_verify_finds_forgeries_of_what_stays(studio, shelf, database_url):
    write_history(studio)
    shelf.archive()
    with superuser(database_url) as connection, connection.transaction(force_rollback=True):
        disarm(connection)
        for forgery, finding in FORGERIES.items():
            with trial(connection) as findings:
                connection.execute(forgery)
                assert finding in findings(tenant_id=shelf.tenant_id), forgery


def test_only_the_owner_removes_rows_and_only_archived_ones(studio, shelf, database_url):
    studio.top_up("ann", 1_000)
    shelf.archive()
    sell(studio, "a")
    with superuser(database_url) as connection:
        connection.execute(f"set fleetledger.tenant = {shelf.tenant_id}")
        connection.execute("set fleetledger.removing = on; set fleetledger.pruning = on")
        tables = ["transactions", "entries", "segments", "tallies", "accruals", "sessions"]
        for table in tables:
            with pytest.raises(psycopg.IntegrityError, match="have not been archived"):
                connection.execute(f"delete from {table} where tenant_id = {shelf.tenant_id}")
        connection.execute(f"set role {CONFINED_ROLE}")
        for table in [*tables, "claims", "archive_cuts", "archive_openings", "archived_keys"]:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(f"delete from {table}")


def test_an_ordinary_owner_archives_and_the_serving_role_cannot(cluster, tmp_path):
    url = owned_database(cluster, "keeper")
    owner, serving = login(url, "keeper"), login(url, create_role(cluster, "server"))
    migrate(owner, "server")
    with Ledger(serving) as ledger, Replica(serving, "--no-worker") as replica:
        for name in ("north", "south"):
            studio = create_studio(ledger, replica, name)
            studio.PutCurrency(currency={"code": "GEM", "step_micros": 1})
            studio.top_up("ann", 1_000)
            sell(studio, "a")
        with pytest.raises(SetupError, match="only the schema's owner"):
            Shelf(serving, ledger, "north", tmp_path).archive()
        shelf = Shelf(owner, ledger, "north", tmp_path)
        with pytest.raises(Refusal, match="must not be in the future"):
            shelf.archive(now() + 10**7)
        assert (shelf.archive().line_count, shelf.findings()) == (7, [])
        kinds = [Shelf(url, ledger, name, tmp_path).kinds() for name in ("north", "south")]
        assert kinds == [{"top_up": 1}, {"top_up": 1, "sale": 3, "net": 1, "drain": 1}]


def test_a_ledger_that_the_release_wrote(cluster, tmp_path):
    dump = STORED / "version_1.gz"
    url = restore(cluster, dump, tmp_path)
    migrate(url)
    place = ("--to", tmp_path / "place")
    for name in json.loads(dump.with_suffix(".json").read_text()):
        done = run_command(url, "archive", "--tenant", name, "--before", "0d", *place, "--json")
        assert json.loads(done.stdout)["lines"] > 20
    signed = (
        "--checkpoint",
        dump.with_suffix(".checkpoint"),
        "--public-key",
        dump.with_suffix(".pub"),
    )
    assert "extends" in run_command(url, "verify", "--archive", place[1], *signed).stdout
    with superuser(url) as connection:
        left = connection.execute("select distinct reference_id from lines where kind = 'sale'")
        subscriptions, unsettled = {"club", "cancelled", "lapsed"}, {"open-1", "open-2", "sealed"}
        assert {name for (name,) in left} == {"parked", *subscriptions, *unsettled}


def test_ten_rounds_leave_only_the_keys(studio, shelf):
    studio.top_up("ann", 10**9)
    tables = [
        name
        for (name,) in shelf.sql("select tablename from pg_tables where schemaname = 'fleetledger'")
    ]
    counting = " union all ".join(f"select '{name}', count(*) from {name}" for name in tables)
    counts = []
    for n in range(10):
        sell(studio, n, 200)
        shelf.archive()
        counts.append(dict(shelf.sql(counting)))
    grown = {name: counts[-1][name] - counts[1][name] for name in tables}
    assert grown.pop("claims") == 8 * 400
    # Each cut has an action, and each of 16 shards has a few rows of its own.
    assert max(grown.values()) < 100 and grown["segments"] == grown["entries"] == 0
