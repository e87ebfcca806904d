"""The C# client and its example. No package is fetched, and no engine is involved."""

import json
import os
import shutil
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from tests.heavy.match import GEM, open_shop, play
from tests.support.tools import ROOT, require_tool

QUIET = {
    "DOTNET_CLI_TELEMETRY_OPTOUT": "1",
    "DOTNET_CLI_WORKLOAD_UPDATE_NOTIFY_DISABLE": "true",
    "DOTNET_GENERATE_ASPNET_CERTIFICATE": "false",
    "DOTNET_NOLOGO": "1",
    "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1",
}


@pytest.fixture(scope="module")
def dotnet(tmp_path_factory):
    """Runs the command, and gives the lines that it printed."""
    command = ["nice", require_tool("dotnet")]
    env = os.environ | QUIET | {"DOTNET_CLI_HOME": str(tmp_path_factory.mktemp("dotnet"))}

    def run(*arguments):
        options = {"env": env, "capture_output": True, "text": True, "timeout": 300}
        done = subprocess.run([*command, *arguments], **options)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout.splitlines()

    return run


def build(dotnet, folder, source):
    """The example's project with this for its program, built outside the clone."""
    for part in ("client/csharp", "examples/csharp"):
        shutil.copytree(ROOT / part, folder / part, ignore=shutil.ignore_patterns("bin", "obj"))
    project = folder / "examples/csharp"
    shutil.copy(ROOT / source, project / "GameServer.cs")
    dotnet("build", project, "--disable-build-servers", "-m:1", "-o", folder / "out")
    return folder / "out/GameServer.dll"


@pytest.fixture(scope="module")
def checks(dotnet, tmp_path_factory):
    program = build(dotnet, tmp_path_factory.mktemp("checks"), "tests/heavy/Checks.cs")
    return lambda *arguments: dotnet(program, *arguments)


class Scripted(BaseHTTPRequestHandler):
    """Each request takes the next step: a status with a body and headers, "cut" or "hang"."""

    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        self.server.requests.append((self.headers["x-request-id"], json.loads(body)))
        step = self.server.script.pop(0) if self.server.script else "hang"
        if step == "hang":
            self.server.ended.wait(60)
        elif step != "cut":
            self.send_response(step[0])
            for header in step[2:]:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(step[1].encode())


@pytest.fixture
def scripted():
    with ThreadingHTTPServer(("127.0.0.1", 0), Scripted) as server:
        server.requests, server.script, server.ended = [], [], threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.ended.set()
        server.shutdown()


def test_the_client_needs_only_csharp_9_and_net_standard(dotnet, tmp_path):
    version, _, folder = dotnet("--list-sdks")[-1].partition(" ")
    sdk, sources = Path(folder.strip("[]"), version), list(ROOT.glob("client/csharp/*.cs"))
    flags = ["-langversion:9", "-nostdlib", "-warnaserror", "-parallel-", "-target:library"]
    files = [f"-reference:{sdk}/ref/netstandard.dll", f"-out:{tmp_path}/FleetLedger.dll"]
    dotnet("exec", sdk / "Roslyn/bincore/csc.dll", *flags, *files, *sources)
    for source in sources:
        for word in ("Reflection", "typeof", "GetType", "Activator", "Enum.Parse", "dynamic "):
            assert word not in source.read_text()


def test_a_match_sells_offers_through_a_restart(dotnet, replica, studio, tmp_path):
    program = build(dotnet, tmp_path, "examples/csharp/GameServer.cs")
    command = [require_tool("dotnet"), program]
    play(command, replica, studio, lambda name: name.title().replace("_", ""), **QUIET)


def test_every_kind_of_field_reaches_the_real_server_and_comes_back(checks, replica, studio):
    open_shop(studio)
    studio.top_up("ada", 100 * GEM)
    game = studio.game_server("m", {"ada": 50 * GEM}, allow_transfers=True, allow_consume=True)
    assert checks("fields", f"http://{replica.http_address}", game.token) == [
        "Held for 90.5 s, True",
        "Paid 7 9007199254740993",
        "refunded 2, then 5",
        "Paid NoAllowance",
        "transfer False",
        "2 potions",
        "Settled 32",
        "refused InvalidRequest False",
        "refused InvalidRequest False",
    ]
    assert studio.balance("ada").available_micros == 95 * GEM - 3


def test_only_the_first_server_gets_a_token_for_a_matchs_code(checks, replica, studio):
    open_shop(studio)
    code = studio.StartMatch(request_id="start", scope="match-7").code
    ask = ("code", f"http://{replica.http_address}", code)
    assert checks(*ask) == ["match-7", "3"]
    assert checks(*ask) == ["refused BadToken False"]


def test_unknown_outcomes_are_sent_again_unchanged(checks, scripted):
    newer = {
        "later": [{"a": None, "b": -1.5e300}, '"}'],
        "confirmation": {"orderState": "ORDER_STATE_NEW", "availableMicros": str(2**63 - 1)},
    }
    scripted.script += ["cut", (503, "{}"), "hang", (502, "<html>"), (200, '{"confirm')]
    scripted.script += [(200, "[" * 100_000), (200, json.dumps(newer))]
    assert checks("record", scripted.url, "30") == ["returned", f"Unknown {2**63 - 1}"]
    request_id = scripted.requests[0][0]
    assert scripted.requests == [(request_id, {"sale": {"orderId": "first"}})] * 7


@pytest.mark.parametrize(
    ("script", "printed"),
    [
        ([(400, "{}", ("fleetledger-reason", "FROZEN"))], "refused Frozen False"),
        ([(429, "{}"), (400, "{}", ("fleetledger-reason", "NEWER"))], "refused Unknown True"),
        ([(500, "{}")], "unknown"),
        ([(307, "", ("location", "/elsewhere"))], "unknown"),
    ],
)
def test_an_answer_ends_the_retries(checks, scripted, script, printed):
    scripted.script += script
    lines = checks("record", scripted.url, "30")
    assert lines == ["returned", printed, scripted.requests[0][0]]
    assert len(scripted.requests) == len(script)


@pytest.mark.parametrize(("mode", "seconds"), [("record", "1"), ("dispose", "600")])
def test_a_call_that_is_never_answered_has_an_unknown_outcome(checks, scripted, mode, seconds):
    assert checks(mode, scripted.url, seconds)[:2] == ["returned", "unknown"]


def test_null_and_bad_settings_are_refused_before_anything_is_sent(checks, scripted):
    assert checks("nulls", scripted.url, "") == ["thrown"] * 6
    assert scripted.requests == []
