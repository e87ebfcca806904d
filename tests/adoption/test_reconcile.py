import json

import psycopg
import pytest

from ledger_core import Charge, LedgerError, Leg, Refund, TopUp, Transfer
from ledger_core.importing import reconciliation
from ledger_core.importing.old_ledger import OldQuery
from ledger_core.importing.opening_balances import import_balances
from ledger_core.importing.progress import Progress
from ledger_core.rules import purchases
from tests.adoption.conftest import UNIT, Game, csv_file
from tests.support.postgres import Cluster
from tests.support.replica import run_command
from tests.support.sales import sale_of

HEADER = "reference_id,owner_id,currency,amount\n"
ONE_ROW = "select 'pack' as reference_id, 'ada' as owner_id, 'GEM' as currency, {} as amount"


def findings(game, old, progress=None, **window):
    if isinstance(old, list):
        old = csv_file(HEADER + "\n".join(old))
    with reconciliation.reconcile(game.context, old, progress or Progress(), **window) as compared:
        return [
            (*found[:2], *(micros and micros / UNIT for micros in found[4:6]))
            for found in compared.discrepancies
        ]


def now(game):
    return game.sql("select fleetledger.micros(clock_timestamp())")[0][0]


def test_every_kind_of_movement_matches_and_opening_balances_are_left_out(game, monkeypatch):
    monkeypatch.setattr(reconciliation, "_PAGE_LINES", 2)
    opening = csv_file("owner_id,currency,amount\nada,GEM,50\n")
    import_balances(game.context, opening, False, Progress())
    game.switch(True)
    journal = game.journal()
    with psycopg.connect(game.url) as connection:
        journal.post(connection, TopUp("pack", "ada", "GEM", "1.0000004"))
        journal.post(connection, Charge("order", "ada", "GEM", 10))
        journal.post(connection, Refund("sorry", "ada", "order", 4))
        journal.post(connection, Transfer("gift", [Leg("ada", "GEM", -5), Leg("bob", "GEM", 5)]))
    sale = sale_of("recorded", "bob", "GEM", UNIT)
    game.context.run(purchases.RecordSales(game.context.caller, "match", [sale]))
    old = ["gift,bob,GEM,5", "gift,ada,GEM,-5", "sorry,ada,GEM,4", "order,ada,GEM,-10"]
    old += ["pack,ada,GEM,1.0000004", "dust,ada,GEM,0.0000001", "recorded,bob,GEM,-1"]
    assert findings(game, old) == []
    assert len(findings(game, [])) == 6


def test_each_discrepancy_is_listed_even_when_the_totals_agree(game):
    for reference_id in "abcd":
        game.top_up(reference_id, "ada", 5)
    old = ["a,ada,GEM,4", "b,ada,GEM,6", "c,ada,GEM,5", "c,ada,GEM,5", "e,ada,gems?,1"]
    assert findings(game, old) == [
        ("different", "a", 4, 5),
        ("different", "b", 6, 5),
        ("missing", "c", 5, None),
        ("extra", "d", None, 5),
        ("missing", "e", 1, None),
    ]


def test_a_window_leaves_out_the_past_and_excuses_the_future(game):
    game.top_up("before", "ada", 1)
    since = now(game)
    game.top_up("during", "ada", 1)
    until = now(game)
    for reference_id in ("caught-up", "caught-up-wrongly", "later"):
        game.top_up(reference_id, "ada", 1)
    old = ["caught-up,ada,GEM,1", "caught-up-wrongly,ada,GEM,2"]
    assert findings(game, old, since=since, until=until) == [
        ("different", "caught-up-wrongly", 2, 1),
        ("extra", "during", None, 1),
    ]


def test_a_query_shares_the_journals_snapshot(game):
    game.switch(True)
    with psycopg.connect(game.url, autocommit=True) as connection:
        connection.execute(f"create table old_rows as {ONE_ROW.format(1)} limit 0")

        class CoWritesMeanwhile(Progress):
            def begin(self, stage, total):
                with connection.transaction():
                    connection.execute("insert into old_rows values (%s, 'ada', 'GEM', 1)", [stage])
                    game.journal().post(connection, TopUp(stage, "ada", "GEM", 1))

        query = OldQuery("select * from old_rows where reference_id like '%';")
        assert findings(game, query, CoWritesMeanwhile()) == []
    assert game.balances()["ada"] > 1
    assert findings(game, query) == []


def test_a_query_can_run_in_another_database(game, cluster):
    game.top_up("pack", "ada", 5)
    query = ONE_ROW.format("5.5::float8") + " where current_database() = 'postgres'"
    assert findings(game, OldQuery(query, cluster.url)) == [("different", "pack", 5.5, 5)]


@pytest.mark.parametrize("elsewhere", [False, True])
@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("select * from nowhere", 'the query failed: relation "nowhere" does not exist$'),
        ("select 1 as amount, 2 as owner_id", "named reference_id and one named currency"),
        (ONE_ROW.format("null"), "row 1 of the query: amount is null"),
        (ONE_ROW.format("'NaN'::numeric"), "row 1 of the query: .* is not a number"),
        (ONE_ROW.format("nextval('fleetledger.tenants_tenant_id_seq')"), "read-only transaction"),
    ],
)
def test_a_bad_query_gets_one_line(game, query, message, elsewhere):
    with pytest.raises(LedgerError, match=message):
        findings(game, OldQuery(query, game.url if elsewhere else None))


def test_the_command_reads_a_pipe_and_exits_1_on_a_finding(game):
    command = ["reconcile", "-", "--tenant", game.name, "--json"]
    done = run_command(game.url, *command, input=HEADER + "\npack,ada,GEM,-0.5\n", expect=1)
    assert json.loads(done.stdout) == [
        {
            "finding": "missing",
            "reference_id": "pack",
            "owner_id": "ada",
            "currency": "GEM",
            "old_amount": "-0.5",
            "journal_amount": None,
            "old_line": 3,
            "journal_line_id": None,
        }
    ]
    assert "1 missing, 0 extra, 0 different" in done.stderr


def test_balances_are_compared_wallet_by_wallet(game, ledger, monkeypatch):
    monkeypatch.setattr(reconciliation, "_PAGE_LINES", 2)
    Game(ledger, game.url).top_up("another-tenants", "zed", 1)
    for owner_id in ("ada", "bob", "cid", "dan", "fay"):
        game.top_up(owner_id, owner_id, 5)
    for owner_id, units in (("ada", 2), ("fay", 5)):
        sale = sale_of("unsettled", owner_id, "GEM", units * UNIT)
        game.context.run(purchases.RecordSales(game.context.caller, "match", [sale]))
    rows = "ada,GEM,3 bob,GEM,6 cid,GEM,0 dan,GEM,5 dan,GEM,5 eve,GEM,1 gus,GEM,0"
    old = csv_file("owner_id,currency,amount\n" + "\n".join(rows.split()))
    with reconciliation.reconcile_balances(game.context, old, Progress()) as compared:
        found = [
            (d.finding, d.owner_id, d.old_micros, d.journal_micros) for d in compared.discrepancies
        ]
    assert found == [
        ("different", "bob", 6 * UNIT, 5 * UNIT),
        ("extra", "cid", None, 5 * UNIT),
        ("missing", "dan", 5 * UNIT, None),
        ("missing", "eve", UNIT, None),
    ]


def test_a_row_in_doubt_stops_a_comparison(game):
    with pytest.raises(LedgerError, match=r"line 2: reference_id .* spreadsheet has rounded"):
        findings(game, ["7.65612E+16,ada,GEM,1"])


def test_an_old_ledger_on_a_standby_is_refused(game):
    with Cluster() as old:
        old.stop()
        (old.log_path.with_suffix("") / "standby.signal").touch()
        old.start()
        with pytest.raises(LedgerError, match="is a standby"):
            findings(game, OldQuery(ONE_ROW.format(1), old.url))
