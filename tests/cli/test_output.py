import json
import os
import pty
import subprocess
import sys

import pytest

from fleetledger_server.cli.output import cell, print_table, progress, units
from fleetledger_server.cli.spreadsheet import destination
from fleetledger_server.report_file import text_cell
from fleetledger_server.telemetry.redaction import safe


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("\x1b[2Jgone", r"\x1b[2Jgone"),
        ("a\r\nb\x9b\x7f", r"a\r\nb\x9b\x7f"),
        ("abc\u202e\u2066\u2028", r"abc\u202e\u2066\u2028"),
        ("[bold]帽子[/] :smile:", "[bold]帽子[/] :smile:"),
    ],
)
def test_a_terminal_gets_only_text(text, shown):
    assert safe(text) == shown


@pytest.mark.parametrize(
    ("micros", "shown"),
    [(1, "0.000001"), (-1_500_000, "-1.5"), (0, "0"), (10**36 + 1, f"{10**30}.000001")],
)
def test_amounts_are_exact_and_plain(micros, shown):
    assert cell(units(micros)) == shown


def test_a_table_aligns_wide_characters_and_cuts_nothing(capsys):
    print_table([{"id": "帽子", "amount": units(1)}, {"id": "x" * 256, "amount": units(10**7)}])
    assert capsys.readouterr().out.splitlines()[1:] == [
        "帽子" + " " * 254 + "0.000001",
        "x" * 256 + " " * 8 + "10",
    ]


@pytest.mark.parametrize("count", [0, 2_500])
def test_a_listing_of_any_length_is_one_json_array(count, capsys):
    print_table(({"n": n} for n in range(count)), as_json=True)
    assert json.loads(capsys.readouterr().out) == [{"n": n} for n in range(count)]


def test_progress_is_silent_in_a_pipe(capsys):
    with progress("Counting", 2) as advance:
        advance()
    assert capsys.readouterr() == ("", "")


def test_progress_shows_on_a_terminal():
    code = f"from {progress.__module__} import *\nwith progress('[b]Counting', 2) as a: a()"
    screen, terminal = pty.openpty()
    try:
        subprocess.run([sys.executable, "-c", code], stderr=terminal, env={"TERM": "xterm"})
        assert b"[b]Counting" in os.read(screen, 4_096)
    finally:
        os.close(screen)
        os.close(terminal)


@pytest.mark.parametrize(
    "text", ["=1+1", "+1", "-1", "@A1", " =1", "\uff1d1", "007", "1e5", "TRUE", "MAR-1", "'a"]
)
def test_what_a_spreadsheet_would_interpret_is_marked_as_text(text):
    assert text_cell(text) == f"'{text}"


@pytest.mark.parametrize("text", ["", "hat", "帽子", "mary", "a=1"])
def test_plain_text_is_left_alone(text):
    assert text_cell(text) == text


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = tmp_path / "books.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), destination(path) as file:
        file.write("half")
        raise KeyboardInterrupt
    assert [(found, found.read_text()) for found in tmp_path.iterdir()] == [(path, "old")]
