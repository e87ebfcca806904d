"""Opening balances with a price, a bonus, an expiry or a platform."""

import json

import pytest

from ledger_core.reports import lots
from tests.adoption.conftest import UNIT
from tests.cli.conftest import Commands

HEADER = "owner_id,currency,amount,price,price_currency,bonus,expire_time,platform"
ROWS = [
    "ada,GEM,1100,9.99,usd,100,2099-01-01,",
    "bob,GEM,7,,,,,",
    "ada,GEM,30,,,,,psn",
    "ada,GEM,5,0,USD,0,,",
]
NEW_YEAR_IN_TOKYO = (4_070_908_800 - 9 * 3_600) * UNIT


@pytest.fixture
def load(game, tmp_path):
    def run(rows, *options, expect=0, header=HEADER):
        (path := tmp_path / "old.csv").write_text("\n".join([header, *rows]))
        commands = Commands(game.url, game.name)
        return commands("import", path, "--time-zone=Asia/Tokyo", *options, expect=expect)

    return run


def held(game, owner_id):
    found = lots.lots(game.context, owner_id, "GEM").items
    return [(n.queue, n.amount_micros // UNIT, n.value_micros, n.expire_time) for n in found]


def test_a_wallets_rows_become_its_lots_once_in_any_order_and_notation(game, load):
    sample = json.loads(load(ROWS, "--dry-run", "--json").stdout)["sample"]
    assert (sample[0]["price"], sample[2]["platform"]) == ("9.99", "psn")
    assert json.loads(load(ROWS, "--json").stdout)["credited"] == 2
    german = [row.replace(",", ";").replace(".", ",") for row in reversed(ROWS)]
    again = load(german, "--json", header=HEADER.replace(",", ";").replace("expire_time", "Expiry"))
    assert json.loads(again.stdout)["already_imported"] == 2
    assert held(game, "ada") == [
        ("expiring:", 100, 0, NEW_YEAR_IN_TOKYO),
        ("free:psn", 30, 0, 0),
        ("free:", 5, 0, 0),
        ("paid:", 1_000, 9_990_000, 0),
    ]
    assert held(game, "bob") == [("free:", 7, 0, 0)]
    for other in (["ada,GEM,1135,,,,,"], [row.replace("psn", "xbox") for row in ROWS]):
        assert "was imported with other lots" in load(other, expect=1).stderr


def test_a_row_that_cannot_be_a_lot_stops_the_import_before_anything_is_written(game, load):
    for row, cause in {
        "cy,GEM,10,1.5,,,,": "needs its price_currency",
        "cy,GEM,10,,USD,,,": "price is empty",
        "cy,GEM,10,1.5,dollars,,,": "ISO 4217",
        "cy,GEM,10,-1.5,USD,,,": "negative",
        "cy,GEM,10,1.5,USD,10,,": "must be less",
        "cy,COIN,10,1.5,USD,0.5,,": "not a multiple of 1",
        "cy,GEM,10,1.5,USD,,2099-01-01,": "paid money never expires",
        "cy,GEM,10,,,,01/02/2099,": "is not a time",
        "cy,GEM,10,,,,2020-01-01,": "expiry has passed",
        "cy,GEM,10,9,99,USD,,,": "more cells",
        "ada,GEM,30,,,,,psn": "also on line 4",
    }.items():
        error = load([*ROWS, row], expect=1).stderr
        assert "line 6" in error, error
        assert cause in error
    assert game.balances() == {}
