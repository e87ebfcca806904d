"""The manual's Go instructions, with Debian's Go libraries in place of downloaded modules."""

import shutil
import subprocess
from pathlib import Path

from tests.heavy.match import GEM, open_shop
from tests.support.manual import Reader, blocks
from tests.support.replica import environment
from tests.support.tools import ROOT, go_without, require_tool

LIBRARIES = Path("/usr/share/gocode")


def test_the_generated_stubs_compile_and_make_a_purchase(replica, studio, tmp_path):
    go = require_tool("go")
    require_tool("protoc-gen-go-grpc")
    if not (LIBRARIES / "src/google.golang.org/grpc").exists():
        go_without("golang-google-grpc-dev")
    shutil.copytree(ROOT / "protos", tmp_path / "protos")
    (generate,) = [each for each in blocks("docs/other-languages.md") if "--go_out" in each.code]
    Reader(environment(None), tmp_path).run(generate)
    module = tmp_path / "src/example.com/game"
    shutil.copytree(tmp_path / "gen/go", module)
    shutil.copy(ROOT / "tests/heavy/purchase.go", module)
    offline = {"GO111MODULE": "off", "GOPROXY": "off", "GOTOOLCHAIN": "local", "CGO_ENABLED": "0"}
    env = environment(None, GOPATH=f"{tmp_path}:{LIBRARIES}", no_proxy="127.0.0.1", **offline)
    subprocess.run(["nice", go, "build", "-p", "1"], cwd=module, env=env, check=True, timeout=900)

    open_shop(studio)
    studio.top_up("ada", 100 * GEM)
    command = [module / "game", replica.address, studio.game_server("m", {"ada": 50 * GEM}).token]
    assert subprocess.check_output(command, env=env, text=True, timeout=60).splitlines() == [
        "ORDER_STATE_PAID false",
        "ORDER_STATE_PAID true",
        "FailedPrecondition [ALREADY_OWNED]",
    ]
