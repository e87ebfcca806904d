"""Every suite at a tiny size. Nothing here depends on how fast it goes."""

import math

import psutil
import pytest
from click.testing import CliRunner

from benchmarks import __main__ as ours
from benchmarks import pinning
from benchmarks.calls import CASES, calls
from benchmarks.commands import COMMANDS
from fleetledger.testing import ThrowawayServer
from fleetledger_server.bench import suites
from fleetledger_server.bench.figures import BenchFailed, Figure, percentile, summarise
from fleetledger_server.bench.fleet import BATCH_CHARGE, open_fleet
from fleetledger_server.bench.load import METHODS
from fleetledger_server.bench.rig import find_pgbench
from fleetledger_server.cli import main
from fleetledger_server.cli.bench import measure

SUITES = {suite.__name__: suite for suite in suites.SUITES + ours.SUITES}
# Every transport is timed with the backend's token, which this call does not take.
TIMED = METHODS.keys() - {"ExchangeCode"}
# One figure that each must give. The rest have tests of their own.
EXPECTED = {
    "fleet": ("Charge, 1 a call, 64 callers", "sales/s"),
    "latency": ("Record at 50% of peak, p99", "ms"),
    "sdk": ("record, pipelined", "sales/s"),
    "drain": ("100 rows", "ms"),
    "storage": ("verify", "rows/s"),
    "hot_seller": ("Charge, one seller, split off", "of spread out"),
    "scopes": ("BatchCharge, 2 scopes, largest process", "MB"),
    "replicas": ("Charge, 2 replicas", "sales/s"),
    "overload": ("largest process, during", "MB"),
    "limited": ("other sales, during the race", "of without"),
    "co_write": ("a charge, median", "ms"),
    "importing": ("1,000 wallets", "s"),
    "undo": ("100 lines", "s"),
    "console": ("a player", "ms"),
    "large": ("BatchRecord, 5,000 sales stored", "of fresh"),
    "export": ("BatchCharge, 5,000 sales", "lines/s"),
    "lots": ("a charge, veteran's wallet", "of plain"),
}


def test_no_rpc_and_no_suite_is_left_out():
    assert sorted(case.method for case in CASES) == sorted(TIMED)
    assert {*EXPECTED, "archive", "calls", "live", "pinning", "settle"} == set(SUITES)


def test_every_call_is_made_through_every_transport(rig, monkeypatch):
    def run_in_this_process(server, *words):
        result = CliRunner().invoke(main, words, env=server._environment)
        assert result.exit_code == 0, result.output

    monkeypatch.setattr(ThrowawayServer, "run", run_in_this_process)
    made = {(f["name"].partition(",")[0], f["through"]) for f in measure(rig, calls, None)}
    rpcs = {(rpc, way) for rpc in TIMED for way in ("gRPC", "JSON", "SDK", "library")}
    assert made == rpcs | {(name.partition(",")[0], "command") for name in COMMANDS}


@pytest.mark.parametrize("suite", EXPECTED)
def test_a_suite_gives_its_figures(rig, suite):
    figures = {(f["name"], f["unit"]): f for f in measure(rig, SUITES[suite], b=1_000)}
    assert figures[EXPECTED[suite]]["median"] > 0
    for (_, unit), figure in figures.items():
        assert math.isfinite(figure["median"])
        assert figure["times_b"] == (figure["median"] / 1_000 if unit == "sales/s" else None)


def test_pinning_is_compared_and_a_missing_quota_is_owned_up_to(rig, monkeypatch, tmp_path, capsys):
    monkeypatch.setattr(pinning, "CGROUPS", tmp_path / "none")
    children = set(psutil.Process().children())
    figures = {(f["name"], f["through"]): f["median"] for f in measure(rig, pinning.pinning, None)}
    assert {name.partition(":")[0] for name, _ in figures} == {"alone", "busy neighbours"}
    rate, p99 = "alone: Record, callers: 64", "alone: Record, callers: 64, p99"
    assert figures[rate, "ratio"] == figures[rate, "pinned"] / figures[rate, "unpinned"]
    assert figures[p99, "ratio"] == figures[p99, "unpinned"] / figures[p99, "pinned"]
    assert "Not measured under a quota of 1 core: no cgroup can be made" in capsys.readouterr().err
    assert set(psutil.Process().children()) == children


def test_a_call_that_fails_ends_a_closed_loop(rig):
    with open_fleet(rig) as worlds:
        worlds.backend.set_frozen("player-0", True)
        with pytest.raises(BenchFailed, match=r"Record got FAILED_PRECONDITION: .*frozen"):
            worlds.send(worlds.plan("Record", [1] * 9, world=0, buyer="player-0"), callers=2)


def test_sales_that_were_refused_give_no_rate(rig):
    with open_fleet(rig) as worlds:
        worlds.backend.set_frozen("player-0", True)
        with pytest.raises(BenchFailed, match="were spent, but"):
            worlds.run(worlds.plan(BATCH_CHARGE.method, [1_000], world=0), callers=1)


def test_b_comes_from_pgbench(rig):
    if not (pgbench := find_pgbench()):
        pytest.skip("pgbench is not installed")
    (rate,) = rig.tpcb_rates(pgbench, scale=1, seconds=1)
    assert rate > 0


def test_repeats_give_their_median():
    figures = [Figure("a", value, "ms") for value in (9, 1, 2)] + [Figure("a", 7, "MB")]
    assert [(s.median, s.unit) for s in summarise(figures)] == [(2, "ms"), (7, "MB")]


def test_a_percentile_is_one_of_the_values():
    assert percentile(range(200, 0, -1), 99) == 198
    assert percentile([3, 8], 99) == 8
