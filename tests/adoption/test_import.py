import json
import os
import pty
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from decimal import Decimal

import pytest

from ledger_core import LedgerError
from ledger_core.errors import Unavailable
from ledger_core.importing.opening_balances import import_balances
from ledger_core.importing.progress import Progress
from ledger_core.ledger import Context
from tests.adoption.conftest import UNIT, csv_file
from tests.support.replica import COMMAND, environment, run_command

HEADER = "owner_id,currency,amount\n"
MANY = [f"player-{n},{code},{n + 1}" for n in range(1_100) for code in ("GEM", "COIN")]


def load(game, *rows, dry_run=False, add_to_funded=False, header=HEADER, **options):
    file = csv_file(header + "\n".join(rows), **options)
    return import_balances(game.context, file, dry_run, Progress(), add_to_funded)


def has_all_of_many(game):
    expected = {f"player-{n}": n + 1 for n in range(1_100)}
    return game.balances() == game.balances("COIN") == expected


def test_balances_arrive_exactly_and_zeros_leave_no_trace(game):
    game.top_up("earlier", "bob", 1)
    long_id = "é" * 128
    summary = load(
        game,
        "ada,GEM,0.000001",
        "bob,GEM,2",
        "eve,GEM,0",
        f"{long_id},GEM,1000000000",
        add_to_funded=True,
    )
    assert game.balances() == {"ada": Decimal("0.000001"), "bob": 3, long_id: 10**9}
    assert (summary.credited, summary.zero, summary.already_funded) == (3, 1, 1)


def test_a_dry_run_counts_and_writes_nothing(game):
    assert load(game, "ada,GEM,5", "bob,GEM,6", dry_run=True).credited_micros == {"GEM": 11 * UNIT}
    assert game.balances() == {}


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("zed,GOLD,1", r"has no currency 'GOLD' \(it has COIN, GEM\)"),
        ("zed,COIN,1.5", "1.5 is not a multiple of 1, the step of COIN"),
        ("zed,GEM,-1", "-1 is negative"),
        ("zed,GEM,1000000000001", "which no wallet can hold"),
        ("z\x1bd,GEM,1", "owner_id must be"),
        ("Total,GEM,10", "'Total' with 10 looks like a total"),
        ("ada,gem,0", "the GEM wallet of 'ada' is also on line 2"),
    ],
)
def test_one_bad_row_stops_the_whole_file(game, row, cause):
    with pytest.raises(LedgerError, match=f"^old.csv, line 4: .*{cause}"):
        load(game, "ada,GEM,5", "bob,GEM,5", row)
    assert game.balances() == {}


@pytest.mark.parametrize("amount", ["6", "0"])
def test_a_changed_amount_is_found_before_anything_is_written(game, amount):
    load(game, "zed,GEM,5")
    with pytest.raises(LedgerError, match=f"line 3: .* was imported with 5, not {amount};"):
        load(game, "ada,GEM,1", f"zed,GEM,{amount}")
    assert game.balances() == {"zed": 5}


def test_an_import_that_failed_resumes_in_any_order(game, monkeypatch):
    run_all = Context.run_all

    def lose_the_last_batch(context, batch):
        if len(batch) < 1_000:
            raise Unavailable("the database cannot be reached")
        return run_all(context, batch)

    with monkeypatch.context() as patch, pytest.raises(LedgerError, match="after 2,000 of 2,200"):
        patch.setattr(Context, "run_all", lose_the_last_batch)
        load(game, *MANY)
    summary = load(game, *reversed(MANY))
    assert (summary.credited, summary.already_imported) == (200, 2_000)
    assert has_all_of_many(game)


def test_two_imports_at_once_credit_each_wallet_once(game):
    with ThreadPoolExecutor(2) as threads:
        summaries = list(threads.map(lambda _: load(game, *MANY), range(2)))
    assert sum(summary.credited for summary in summaries) == len(MANY)
    assert has_all_of_many(game)


def test_the_command_stops_at_an_ambiguous_amount_until_it_is_told(game, tmp_path):
    path = tmp_path / "wallets.csv"
    path.write_text("owner_id;currency;amount\nZoë;GEM;1.000\n", encoding="utf-16")
    command = ["import", path, "--tenant", game.name, "--encoding", "utf-16"]
    (line,) = run_command(game.url, *command, expect=1).stderr.splitlines()
    assert "wallets.csv, line 2: the amount '1.000' can be read in two ways" in line
    report = json.loads(run_command(game.url, *command, "--decimal", "comma", "--json").stdout)
    assert (report["credited"], report["total"]) == (1, {"GEM": "1000"})
    assert game.balances() == {"Zoë": 1_000}


def test_a_terminal_gets_a_progress_bar(game, tmp_path):
    path = tmp_path / "wallets.csv"
    path.write_text(HEADER + "ada,GEM,1\n")
    screen, terminal = pty.openpty()
    command = [*COMMAND, "import", path, "--tenant", game.name]
    shown = b""
    with subprocess.Popen(command, env=environment(game.url, TERM="xterm"), stderr=terminal):
        os.close(terminal)
        with suppress(OSError):
            while chunk := os.read(screen, 4_096):
                shown += chunk
    os.close(screen)
    assert b"Crediting" in shown
    assert game.balances() == {"ada": 1}
