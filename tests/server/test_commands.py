"""`tenant`, `token` and `health`."""

import json
import subprocess
import sys

import pytest
from click.testing import CliRunner

from fleetledger_server.cli import main
from tests.support.api import Api, Refused, refused
from tests.support.postgres import free_port
from tests.support.replica import eventually


@pytest.fixture
def run(database_url):
    """In this process, which is quicker. A failure must be one line."""

    def invoke(*args, expect=0):
        env = {"FLEETLEDGER_DATABASE_URL": database_url}
        result = CliRunner().invoke(main, args, env=env, catch_exceptions=False)
        assert result.exit_code == expect, result.output
        assert expect == 0 or len(result.output.splitlines()) == 1
        return result.output.strip()

    return invoke


def test_a_tenant_is_listed_and_can_only_grow(run, new_studio):
    studio = new_studio(shards=2)
    studio.top_up("ada", 1)
    run("tenant", "grow", studio.name, "--shards=4")
    listed = json.loads(run("tenant", "list", "--json"))
    assert {"name": studio.name, "shards": 4, "currencies": ["GEM"]} in listed
    assert studio.name in run("tenant", "list")
    assert "shards" in run("tenant", "grow", studio.name, "--shards=3", expect=1)
    assert "no tenant named" in run("tenant", "grow", "nobody", "--shards=4", expect=1)
    studio.top_up("ada", 1)


def test_a_lost_token_is_replaced_and_revoked(run, studio):
    tenant = f"--tenant={studio.name}"
    new = run("token", "create", tenant, "--label=new\x1b[2J")
    first, second = json.loads(run("token", "list", tenant, "--json"))
    assert (second["role"], second["label"], second["expires"]) == ("backend", "new\x1b[2J", None)
    table = run("token", "list", tenant)
    assert new not in table
    assert "\x1b" not in table

    run("token", "revoke", tenant, first["id"])

    def is_refused():
        try:
            studio.GetCapacity()
        except Refused as refusal:
            return refusal.reason == "BAD_TOKEN"

    eventually(is_refused)
    Api(studio.channel, new).GetCapacity()
    assert json.loads(run("token", "list", tenant, "--json")) == [second]
    assert json.loads(run("token", "list", tenant, "--json", "--all"))[0]["revoked"]


def test_a_game_servers_token_is_confined(run, studio):
    flags = ["--role=game-server", "--scope=arena", "--ttl-seconds=600", "--json"]
    made = json.loads(run("token", "create", f"--tenant={studio.name}", *flags))
    assert made["expires"]
    with refused("FORBIDDEN"):
        Api(studio.channel, made["token"]).GetCapacity()


def test_bad_token_commands_get_one_line(run, new_studio):
    studio, other = new_studio(), new_studio()
    tenant = f"--tenant={studio.name}"
    (theirs,) = other.ListTokens().tokens
    run("token", "revoke", tenant, theirs.token_id, expect=1)
    assert studio.token not in run("token", "revoke", tenant, studio.token, expect=1)
    assert "scope" in run("token", "create", tenant, "--role=game-server", expect=1)
    assert "label" in run("token", "create", tenant, "--label=\udcff", expect=1)
    assert "--tenant" in run("token", "list", expect=1)


def test_health_tells_a_ready_replica_from_anything_else(run, replica):
    assert run("health", replica.ops_address) == "ready"
    assert "does not answer" in run("health", f"127.0.0.1:{free_port()}", expect=1)
    assert "not an ops port" in run("health", replica.http_address, expect=1)
    run("health", replica.address, expect=1)
    assert "HOST:PORT" in run("health", "http://127.0.0.1/readyz", expect=1)


@pytest.mark.parametrize("command", ["verify", "balance ada", "tenant list", "token list"])
def test_a_misspelt_data_folder_is_refused_and_not_made(command, tmp_path):
    env = {"FLEETLEDGER_DATABASE_URL": None, "FLEETLEDGER_DATA_DIR": str(tmp_path / "typo")}
    result = CliRunner().invoke(main, command, env=env, catch_exceptions=False)
    assert result.exit_code == 1
    assert f"no ledger in {tmp_path / 'typo'}" in result.output
    assert not any(tmp_path.iterdir())


def test_migrate_makes_a_private_database_that_later_commands_find(tmp_path):
    env = {"FLEETLEDGER_DATABASE_URL": None, "FLEETLEDGER_DATA_DIR": str(tmp_path / "data")}
    assert CliRunner().invoke(main, "migrate", env=env).exit_code == 0
    assert "there are no tenants" in CliRunner().invoke(main, "balance ada", env=env).output


def test_printing_an_amount_does_not_wait_for_grpc_to_load():
    program = """import sys
from fleetledger_server.cli import finance, output, support
print(*map(output.units, (0, 10**7, -1, 1_500_000)), "grpc" in sys.modules)"""
    printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed == "0 10 -0.000001 1.5 False\n"
