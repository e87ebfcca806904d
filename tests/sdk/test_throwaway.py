"""The throwaway server, and its two users: the pytest fixtures and `fleetledger demo`."""

import socket
import subprocess
import sys

import pytest

from fleetledger.testing import ThrowawayFailed, ThrowawayServer
from tests.support.replica import environment, eventually, run_command


def loaded_by(module):
    program = f"import sys, {module}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", program], text=True).split())


def test_the_sdk_loads_nothing_of_the_server():
    assert not loaded_by("fleetledger.testing") & {"ledger_core", "fleetledger_server", "psycopg"}


def test_the_pytest_plugin_loads_nothing_until_it_is_used():
    assert loaded_by("pytest_fleetledger") - loaded_by("pytest") == {"pytest_fleetledger"}


def test_a_server_that_cannot_start_says_why_and_leaves_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(ThrowawayFailed, match="did not start: FLEETLEDGER_PG_BINDIR is"):
        ThrowawayServer({"FLEETLEDGER_PG_BINDIR": str(tmp_path)})
    assert list(tmp_path.iterdir()) == []


def test_the_server_and_its_data_end_with_a_killed_owner(tmp_path):
    program = (
        "from fleetledger.testing import ThrowawayServer\n"
        "server = ThrowawayServer(); print(server.address, flush=True); input()"
    )
    with subprocess.Popen(
        [sys.executable, "-c", program],
        env=environment(None, TMPDIR=str(tmp_path)),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as owner:
        host, port = owner.stdout.readline().split(":")
        assert list(tmp_path.iterdir())
        owner.kill()
    eventually(lambda: not list(tmp_path.iterdir()), 90)
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((host, int(port)))


def test_the_demo_plays_its_story_whatever_is_configured_and_leaves_nothing(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as database:
        host, port = database.getsockname()
        settings = {
            "FLEETLEDGER_DATA_DIR": str(tmp_path / "data"),
            "FLEETLEDGER_LISTEN": f"{host}:{port}",
            "FLEETLEDGER_TENANT": "production",
            "PGHOSTADDR": host,
            "PGPORT": str(port),
            "HOME": str(tmp_path),
            "TMPDIR": str(tmp_path),
        }
        done = run_command(f"postgresql://{host}:{port}/real", "demo", env=settings, cwd=tmp_path)
        database.setblocking(False)
        with pytest.raises(BlockingIOError):
            database.accept()

    assert (done.stderr, list(tmp_path.iterdir())) == ("", [])
    words = " ".join(done.stdout.split())
    assert "a replay, not charged again, 90 left" in words
    for reason in ("SOLD_OUT", "WRONG_PRICE", "ALLOWANCE_EXCEEDED", "NO_ALLOWANCE"):
        assert f"refused, {reason}" in words
    assert "ada 90.00 hat bo 100.00 cy 90.00 hat di 75.00 sword" in words
    assert "470 paid GEM, which cost them $47.00" in words
    assert "3 sessions and 13 lines: no findings" in words
    assert "bo gets 25 back" in words
    assert "wallet 520.00 earned 56.00 issuance -600.00 revenue 24.00 sum 0.00" in words
