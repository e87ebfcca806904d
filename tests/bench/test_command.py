import json
import subprocess
import sys
from xml.etree import ElementTree

import psycopg
import pytest
from click.testing import CliRunner

from fleetledger_server.cli.bench import _rows, bench
from tests.support.postgres import HOST, free_port
from tests.support.replica import environment, eventually, run_command
from tests.support.tools import ROOT

TINY = ("--scale", "0.001", "--no-baseline")
PLOT = ROOT / "benchmarks" / "plot.py"


def column(url, query):
    with psycopg.connect(url) as connection:
        return [value for (value,) in connection.execute(query)]


def databases(cluster):
    return set(column(cluster.url, "select datname from pg_database"))


def has_a_ledger(url):
    return bool(column(url, "select 1 from pg_namespace where nspname = 'fleetledger'"))


def test_a_database_in_the_environment_is_left_alone(cluster, tmp_path):
    real, before = cluster.create_database(), databases(cluster)
    env = {"FLEETLEDGER_DATA_DIR": str(tmp_path), "PGHOSTADDR": HOST, "PGPORT": str(cluster.port)}
    done = run_command(real, "bench", "live", *TINY, "--worlds", "3", "--json", env=env)
    figures = {figure["name"]: figure["median"] for figure in json.loads(done.stdout)["figures"]}
    assert (figures["game servers"], figures["added round trip"], figures["failed"]) == (3, 2, 0)
    assert not has_a_ledger(real)
    assert databases(cluster) == before
    assert list(tmp_path.iterdir()) == []


def test_a_scratch_database_is_dropped_even_when_the_run_is_stopped(cluster):
    named, before = cluster.create_database(), databases(cluster)
    command = [
        sys.executable,
        "-m",
        "benchmarks",
        "settle",
        "large",
        "--scale",
        "0.01",
        "--no-baseline",
    ]
    command += ["--scratch-on", named]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment(None), stdout=subprocess.PIPE, text=True
    ) as run:
        try:
            assert any(line.startswith("40 movements") for line in run.stdout)
            (scratch,) = eventually(lambda: databases(cluster) - before)
            eventually(lambda: has_a_ledger(cluster.url_for(scratch)))
        finally:
            run.terminate()
    assert run.returncode == 1
    assert databases(cluster) == before
    assert not has_a_ledger(named)


def test_a_database_that_does_not_answer_gets_one_line():
    nowhere = f"postgresql://someone:secret@{HOST}:{free_port()}/real"
    (line,) = run_command(None, "bench", "--scratch-on", nowhere, expect=1).stderr.splitlines()
    assert "cannot connect" in line
    assert "secret" not in line


@pytest.mark.parametrize(("words", "added"), [([], 0), (["--round-trip-ms", "5"], 5)])
def test_a_named_database_is_delayed_only_on_request(cluster, monkeypatch, words, added):
    rigs = []
    monkeypatch.setattr("fleetledger_server.cli.bench._prepare_process", lambda: None)
    monkeypatch.setattr("fleetledger_server.cli.bench.measure", lambda r, *_: rigs.append(r) or [])
    CliRunner().invoke(bench, ["live", *TINY, "--json", "--scratch-on", cluster.url, *words])
    assert [rig.round_trip_ms for rig in rigs] == [added]


@pytest.mark.parametrize(
    "words",
    [
        ["nothing"],
        ["--scale", "nan"],
        ["--scratch-on", ""],
        ["--round-trip-ms", "nan"],
        ["--rate", "0"],
    ],
)
def test_bad_options_are_refused_before_anything_starts(words):
    assert CliRunner().invoke(bench, words).exit_code == 2


def test_the_plot_has_a_bar_for_each_rate_and_peer(tmp_path):
    names = {"Charge, 1 a call": 2.0, "Charge, 1 a call, until confirmed": 3.0}
    figures = [{"suite": "fleet", "name": name, "times_b": b} for name, b in names.items()]
    setup = {"B": 1_000, "cores": 2, "postgres": "15"}
    peers = [{"name": "a <ledger>", "method": "Charge", "times_b": 0.5}]
    (tmp_path / "figures").write_text(json.dumps({"setup": setup, "figures": figures}))
    (tmp_path / "peers").write_text(json.dumps(peers))
    command = [sys.executable, PLOT, "figures", "plot.svg", "--peers", "peers"]
    subprocess.run(command, cwd=tmp_path, check=True)
    picture = ElementTree.parse(tmp_path / "plot.svg").getroot()
    ours, theirs = (float(bar.get("width")) for bar in picture.findall("{*}rect[@x]"))
    assert ours == 4 * theirs
    assert "a <ledger>" in picture.itertext()


def test_a_figure_that_was_not_measured_in_some_way_has_an_empty_cell():
    figure = {"suite": "calls", "unit": "ms", "median": 1, "times_b": None}
    ways = [{"name": "Record", "through": "gRPC"}, {"name": "verify", "through": "command"}]
    assert _rows([figure | way for way in ways]) == [
        {"calls": "Record", "gRPC": 1, "command": None, "unit": "ms"},
        {"calls": "verify", "gRPC": None, "command": 1, "unit": "ms"},
    ]
