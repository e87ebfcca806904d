"""The check that the protos still suit the latest release's clients can fail."""

import shutil
import subprocess

from tests.database.released import check_out
from tests.support.tools import ROOT


def test_a_third_change_of_presence_is_refused(tmp_path):
    # This skips the test where there is no history to compare with.
    check_out(tmp_path / "released", "protos")
    protos = shutil.copytree(ROOT / "protos", tmp_path / "protos")
    types = protos / "fleetledger" / "v1" / "types.proto"
    before, leg, after = types.read_text().partition("message Leg {")
    types.write_text(before + leg + after.replace("string currency", "optional string currency", 1))
    script = ROOT / "scripts" / "check_breaking.sh"
    done = subprocess.run([script, protos], capture_output=True, text=True)
    (finding,) = done.stdout.splitlines()
    assert done.returncode != 0
    assert '"currency" on message "Leg"' in finding
