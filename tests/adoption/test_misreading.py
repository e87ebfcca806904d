"""Files that an import could take for something else, and honest ones that resemble them."""

import json

import pytest

from ledger_core import LedgerError
from ledger_core.ledger import Context
from ledger_core.model import ids
from ledger_core.rules.top_ups import TopUp
from tests.adoption.conftest import UNIT, Game
from tests.adoption.test_import import HEADER, load
from tests.adoption.test_reconcile import findings
from tests.support.replica import run_command

SPARE = "owner_id,currency,amount,note\n"
UUID = "0f8fad5b-d9cb-469f-a165-70867728950e"
STEAM_ID = "76561190000001237"


@pytest.fixture(scope="module")
def unused(ledger, database_url):
    """For files that write nothing."""
    return Game(ledger, database_url)


def as_rows(text):
    """`ada=5` is a row of GEM."""
    return [cell.replace("=", ",GEM,") for cell in text.split()]


@pytest.mark.parametrize(
    ("header", "rows", "line"),
    [
        (SPARE, "ada,GEM,1,250", 2),
        (SPARE, "bob,GEM,7,vip ada,GEM,1,250", 3),
        (SPARE, "bob,GEM,7.5 ada,GEM,1,250.50", 3),
        (SPARE, "bob,GEM,12,000 ada,GEM,1,250", 2),
        (SPARE, "bob,GEM,7, ada,GEM,0,5", 3),
        (SPARE, "bob,GEM,7,00 ada,GEM,12,50", 2),
        ("currency,amount,owner_id,note\n", "GEM,7,bob GEM,1,250,ada", 3),
    ],
)
def test_an_amount_that_its_comma_may_have_split_stops(unused, header, rows, line):
    with pytest.raises(LedgerError, match=f"line {line}: '[0-9.,]+' may be one amount or two"):
        load(unused, *rows.split(), header=header)
    assert load(unused, *rows.split(), header=header, dry_run=True, accepts_columns=True).sample


@pytest.mark.parametrize(
    ("rows", "units"),
    [
        ("ada,GEM,1,250 bob,GEM,1500,7", 1_501),
        ("ada,GEM,1,250 bob,GEM,2.5,7", 3.5),
        ('"ada","GEM","1","250"', 1),
        ('ada,GEM,"1,250.0",', 1_250),
        ("ada,GEM,1,1767225600", 1),
    ],
)
def test_a_column_of_numbers_after_the_amount_is_no_split(unused, rows, units):
    summary = load(unused, *rows.split(), header=SPARE, dry_run=True)
    assert summary.credited_micros == {"GEM": units * UNIT}


@pytest.mark.parametrize(
    ("rows", "line"),
    [
        ("ada=5 bob=7 Summe=12", 4),
        ("ada=5 bob=7 合計=12", 4),
        ("ada=5 bob=7 Samtals=12", 4),
        ("Samtals=12 ada=5 bob=7", 2),
        ("ada=5 Samtals=12 zed=7", 3),
        ("ada=5 bob,COIN,7 Samtals=12", 4),
        ("ada=5 eve,COIN,1 bob=7 Samtals=12 zed=1", 5),
        ("ada=100.33 bob=200.33 Samtals=300.67", 4),
        ("ada=5 Summe=5", 3),
        ("ada=5 bob=7 Total:=11", 4),
        (" ".join(f"p{n}=3" for n in range(9)) + " 9=27", 11),
    ],
)
def test_a_total_stops_whatever_it_is_called_until_its_line_is_accepted(unused, rows, line):
    with pytest.raises(LedgerError, match=f"line {line}: .* like a total.* --accept-line {line} "):
        load(unused, *as_rows(rows))
    summary = load(unused, *as_rows(rows), dry_run=True, accepted_lines={line})
    assert summary.credited == len(rows.split())


def test_every_subtotal_is_named_at_once(unused):
    with pytest.raises(LedgerError, match=r"line 4: .* Also in doubt: lines 6, 9, 10$"):
        load(unused, *as_rows("a=1 b=2 Norður=3 c=9 Suður=9 d=4 e=6 Vestur=10 Alls=22"))


@pytest.mark.parametrize(
    "rows",
    [
        "ada=5 bob=5",
        "player-1=1 player-2=2 player-3=3",
        "ada=5 Total=2 bob=9",
        f"{STEAM_ID}=1 76561190000001200=4",
        "#PYLQ=1 Nancy=3 3e45=5 NULL=0",
    ],
)
def test_a_coincidence_stops_nothing(unused, rows):
    summary = load(unused, *as_rows(rows), dry_run=True)
    assert summary.credited + summary.zero == len(rows.split())


@pytest.mark.parametrize(
    ("owner_id", "cause"),
    [
        *[(o, "missing value") for o in ("NULL", r"\N", "#N/A", "#WERT!", "None", "nan", "-")],
        *[(o, "rounded") for o in ("7.65612E+16", "7.6e16", "76561190000001200", "1234.0")],
        ("\ufeffbob", "invisible"),
        (UUID.upper(), "another spelling"),
        (UUID.replace("-", ""), "another spelling"),
    ],
)
def test_an_owner_that_is_no_real_id_stops(unused, owner_id, cause):
    with pytest.raises(LedgerError, match=f"line [23]: .*{cause}.* --accept-line"):
        load(unused, f"{UUID},COIN,1", f"{owner_id},GEM,5")
    assert unused.balances() == unused.balances("COIN") == {}


def test_a_uuid_that_the_ledger_has_in_another_case_stops(game):
    load(game, f"{UUID},GEM,5")
    with pytest.raises(LedgerError, match=f"line 2: .* another spelling of '{UUID}' in the ledger"):
        load(game, f"{UUID.upper()},GEM,5")


def test_a_name_whose_accents_are_stored_in_two_ways_stops(unused):
    with pytest.raises(LedgerError, match=r"line [23]: .* another spelling"):
        load(unused, "Zo\u00eb,GEM,5", "Zoe\u0308,GEM,5")


def test_ids_that_were_kept_from_a_spreadsheet_are_read_as_the_ids(game):
    load(game, f'="{STEAM_ID}",GEM,1', "'76561190000001200,GEM,3", '"=""007""",GEM,5', "'tis,GEM,7")
    assert game.balances() == {STEAM_ID: 1, "76561190000001200": 3, "007": 5, "'tis": 7}


def test_a_wallet_that_has_money_stops(game):
    game.top_up("earlier", "bob", 4)
    with pytest.raises(LedgerError, match=r"line 3: .* 'bob' already holds 4; .* --add-to-funded"):
        load(game, "ada,GEM,1", "bob,GEM,4")
    assert game.balances() == {"bob": 4}


def test_what_version_1_imported_still_counts_as_imported(game):
    """It made one top-up for each row, and took every owner as it was written."""
    before = {f"'{STEAM_ID}": 1, "NULL": 2, "Summe": 3, UUID: 7, UUID.upper(): 8, "rich": 10**9}
    for owner_id, units in before.items():
        top_up_id = "import:" + ids.digest(f"{owner_id}\nGEM")
        caller = game.context.caller
        game.context.run(TopUp(caller, top_up_id, owner_id, "GEM", units * UNIT, "import"))
    summary = load(game, *(f"{owner_id},GEM,{units}" for owner_id, units in before.items()))
    assert (summary.credited, summary.already_imported) == (0, len(before))
    with pytest.raises(LedgerError, match="was imported with 1000000000, not 2000000000"):
        load(game, "rich,GEM,2000000000")
    assert game.balances() == before


def test_any_balance_that_a_wallet_can_hold_is_imported_once(game):
    game.ledger.tenants.put_currency(game.tenant_id, "TRIO", step_micros=3 * UNIT)
    rows = ["ada,GEM,2147483647", "bob,GEM,1000000000000", "eve,TRIO,3000000000"]
    assert (load(game, *rows).credited, load(game, *rows).already_imported) == (3, 3)
    for other in (1_000_000_000, 2_000_000_000, 3_147_483_647):
        with pytest.raises(LedgerError, match=f"was imported with 2147483647, not {other}"):
            load(game, f"ada,GEM,{other}")
    assert game.balances() == {"ada": 2_147_483_647, "bob": 10**12}
    assert game.balances("TRIO") == {"eve": 3 * 10**9}
    assert findings(game, []) == []


def test_a_large_balance_that_was_credited_in_part_is_finished(game, monkeypatch):
    run_all = Context.run_all

    def stop_after_one(context, top_ups):
        run_all(context, top_ups[:1])
        raise LedgerError("the rest were refused")

    with monkeypatch.context() as patch, pytest.raises(LedgerError, match="run it again"):
        patch.setattr(Context, "run_all", stop_after_one)
        load(game, "ada,GEM,2147483647")
    assert load(game, "ada,GEM,2147483647").credited_micros == {"GEM": 1_147_483_647 * UNIT}
    assert game.balances() == {"ada": 2_147_483_647}


def test_a_dry_run_shows_the_first_last_and_largest_rows_as_they_were_read(unused):
    rows = [f"'{n:03},gem,{'1.0E7' if n == 10 else '19.999999999999996'}" for n in range(20)]
    command = ["import", "-", "--tenant", unused.name, "--dry-run", "--accept-line", "2"]
    text = HEADER + "\n".join(rows)
    sample = json.loads(run_command(unused.url, *command, "--json", input=text).stdout)["sample"]
    assert [row["line"] for row in sample] == [2, 3, 4, 5, 12, 18, 19, 20, 21]
    assert sample[4] == {"line": 12, "owner_id": "010", "currency": "GEM", "amount": "10000000"}
    shown = run_command(unused.url, *command, input=text).stdout.splitlines()
    assert shown[1].split() == ["2", "000", "GEM", "20"]
