"""The README and the getting-started page, followed as a newcomer would."""

import shlex
import subprocess

import pytest

from tests.support.manual import Reader, blocks
from tests.support.replica import Replica, environment
from tests.support.tools import ROOT, require_tool


@pytest.fixture
def reader(tmp_path):
    """Somebody with a new home folder, who has typed `make run` and pasted what it printed."""
    home = {"HOME": str(tmp_path), "XDG_DATA_HOME": "", "MAKEFLAGS": "", "no_proxy": "127.0.0.1"}
    # The environment that runs these tests must not be reinstalled under them.
    make = [require_tool("make"), "-C", str(ROOT), "--old-file=.venv/.installed", "run", "ARGS="]
    with Replica(None, env=home, command=["sh", "-c", f"exec {shlex.join(make)}"]) as served:
        ports = {"127.0.0.1:50051": served.address, "127.0.0.1:8080": served.http_address}
        env = environment(None, LEDGER_ADDRESS=served.address, **home)
        printed = [line for line in served.output().splitlines() if line.startswith("  ")]
        replies = subprocess.check_output(["sh", "-ec", "\n".join(printed)], env=env, text=True)
        assert "ORDER_STATE_PAID" in replies
        yield Reader(env, ROOT, replace=ports)


def test_the_readme_leads_to_a_first_purchase(reader):
    start, token, purchase, demo, tests = blocks("README.md")
    assert (start.code, tests.code) == ("make run\n", "make test\n")
    reader.run(token)
    for _ in range(2):
        reader.run(purchase)
        for client in ("backend", "game"):
            reader.names[client].close()
    assert "bo gets 25 back" in reader.run(demo)
    # This test is a part of `make test`, so it can only ask what that would do.
    assert "pytest" in subprocess.check_output(["make", "--dry-run", "test"], cwd=ROOT, text=True)


def test_getting_started_does_what_it_says(reader):
    start, *steps = blocks("docs/getting-started.md")
    assert start.code == "make run\n"
    *_, commands, fleet = [reader.run(step) for step in steps]
    assert "match-1/click-1" in commands
    assert "gems spent" in fleet
    for client in ("backend", "game"):
        reader.names[client].close()
