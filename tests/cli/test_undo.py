"""`fleetledger undo`."""

import pytest
from click.testing import CliRunner

from fleetledger_server.cli import main
from tests.support.api import sale, transfer

UNDO = ["undo", "--from", "2020-01-01", "--to", "now", "--note", "leak"]


@pytest.fixture
def thief(studio):
    studio.top_up("ann", 9_000_000)
    server = studio.game_server("arena", {"ann": 9_000_000}, allow_transfers=True)
    server.Record(sale=sale("o", "ann", 1_500_000, "mal"))
    server.Record(transfer=transfer("t", {"ann": -2_000_000, "mal": 2_000_000}))
    studio.Charge(sale=sale("spent", "mal", 1))
    return server


def test_it_shows_asks_and_then_undoes_once(run, studio, thief):
    plan = run.json(*UNDO, "--scope", "arena", "--dry-run")
    assert (plan["refunded"], plan["reversed"]) == ({"GEM": "1.5"}, {"GEM": "2"})
    assert (plan["lines"], plan["wallets"], plan["wallets_left_below_zero"]) == (3, 2, 1)
    for answer, code, left in [("", 1, 5_500_000), ("n\n", 1, 5_500_000), ("y\n", 0, 9_000_000)]:
        done = CliRunner().invoke(main, [*UNDO, "--scope", "arena"], answer, run.env)
        assert (done.exit_code, studio.balance("ann").available_micros) == (code, left)
    assert "Done. Refunds: 1, releases: 0, reversals: 1." in done.stdout
    again = run.json(*UNDO, "--scope", "arena", "--yes")
    assert (again["refunds"], again["reversals"], again["undone_before"]) == (0, 0, 2)


def test_a_sale_after_the_preview_is_not_undone(run, studio, thief, monkeypatch):
    monkeypatch.setattr("click.confirm", lambda *_, **__: thief.Record(sale=sale("late", "ann", 7)))
    run(*UNDO, "--scope", "arena")
    assert studio.balance("ann").available_micros == 9_000_000 - 7


def test_a_slip_widens_nothing_and_echoes_no_secret(run, studio, thief):
    for slip in (["--token", ""], ["--token", "0"], ["--scope", ""], ["--token", thief.token]):
        assert thief.token not in run(*UNDO, *slip, "--yes", expect=1).output
    for slip in (
        UNDO,
        [*UNDO, "--token", "", "--scope", "arena"],
        ["undo", *UNDO[3:], "--scope", "arena"],
    ):
        run(*slip, "--yes", expect=2)
    assert studio.balance("ann").available_micros == 5_500_000
