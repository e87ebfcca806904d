"""`serve` with no database URL."""

import json
import os
import signal
import subprocess

from fleetledger_server.runtime import first_start
from ledger_core.ledger import Ledger
from tests.server.probes import complaint, is_alive
from tests.support.api import Studio
from tests.support.replica import Replica, eventually
from tests.support.tools import require_tool


def test_the_printed_call_buys_and_a_restart_finds_the_purchase(tmp_path):
    require_tool("curl")
    data_dir = tmp_path / "ada's data"
    token_file, pid_file = data_dir / "backend-token", data_dir / "postgres" / "postmaster.pid"
    with Replica(None, "--data-dir", data_dir) as replica:
        token, printed = token_file.read_text().strip(), replica.output()
        assert token_file.stat().st_mode & 0o777 == 0o600
        assert token not in printed
        assert f"{replica.console_address}/ (sign in with the token in {token_file})" in printed
        pasted = "\n".join(line for line in printed.splitlines() if line.startswith("  "))
        replies = subprocess.check_output(["sh", "-ec", pasted], env=os.environ | {"no_proxy": "*"})
        assert json.loads(replies.splitlines()[-1])["confirmation"]["availableMicros"] == "70000000"
        assert "in use by another fleetledger" in complaint(None, "serve", "--data-dir", data_dir)

        postmaster = int(pid_file.read_text().split()[0])
        os.killpg(replica.process.pid, signal.SIGINT)
        assert replica.process.wait(60) == 0
        assert not is_alive(postmaster)
        assert "warning" not in replica.output()

        replica.start()
        assert (
            Studio(replica.channel, token, "my-game", None).balance("zoe").available_micros
            == 70_000_000
        )
        assert replica.output().count("Created the tenant") == 1

        postmaster = int(pid_file.read_text().split()[0])
        os.kill(postmaster, signal.SIGQUIT)
        assert replica.process.wait(60) == 1
        assert "the private PostgreSQL has stopped" in replica.output().splitlines()[-1]
        assert "Traceback" not in replica.output()
        eventually(lambda: not is_alive(postmaster))


def test_an_interrupted_first_start_is_finished_by_the_next(new_database, tmp_path):
    with Ledger(new_database()) as ledger:
        (tmp_path / "backend-token.new").touch(0o600)
        tenant_id = ledger.tenants.create(first_start.TENANT)
        token = first_start.set_up(ledger, tmp_path).read_text().strip()
        assert ledger.tokens.authenticate(token).tenant_id == tenant_id
        assert list(ledger.tenants.fresh_config(tenant_id).currencies) == ["GEM"]
        assert first_start.set_up(ledger, tmp_path) is None
