import shutil
import subprocess
import sys

from fleetledger import Offer
from tests.support.replica import environment
from tests.support.tools import ROOT, require_tool

GEM = 1_000_000


def output_of(command, replica, token, **options):
    env = environment(None, LEDGER_ADDRESS=replica.address, LEDGER_TOKEN=token)
    return subprocess.check_output(command, env=env, text=True, timeout=120, **options).splitlines()


def test_a_node_game_server_sells_settles_and_refunds(replica, studio, tmp_path):
    node, npm = require_tool("node"), require_tool("npm")
    for folder in ("examples/node", "protos"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True)
    example = tmp_path / "examples/node"
    install = [npm, "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=example, check=True, timeout=300)
    studio.top_up("ada", 100 * GEM)
    prices = {"hat": 10, "sword": 25, "wyvern": 40}
    offers = [Offer(sku, "GEM", price, shares={"smith": 10_000}) for sku, price in prices.items()]
    studio.PutCatalogue(offers=[offer.to_proto() for offer in offers])
    token = studio.game_server("match", {"ada": 50 * GEM}).token

    assert output_of([node, "game_server.js", "ada"], replica, token, cwd=example) == [
        "hat: ORDER_STATE_PAID, 90000000 left",
        "hat: ORDER_STATE_PAID, replayed, 90000000 left",
        "sword: ORDER_STATE_PAID, 65000000 left",
        "sword: ORDER_STATE_PAID, replayed, 65000000 left",
        *["wyvern: refused, ALLOWANCE_EXCEEDED"] * 2,
        "settled 2 sales",
        "refunded 10000000",
    ]
    assert studio.balance("smith").earned_micros == 22.5 * GEM


def test_the_simulated_fleet_spends_what_it_reports_and_leaves_no_access(replica, studio):
    lines = output_of([sys.executable, ROOT / "examples/fleet.py"], replica, studio.token)
    tally = {name: int(count) for name, count in (line.split(": ") for line in lines)}

    reasons = ("NO_ALLOWANCE", "ALLOWANCE_EXCEEDED", "ALREADY_OWNED")
    refusals = sum(tally[f"refused, {reason}"] for reason in reasons)
    assert tally["sales"] + refusals == 4 * 40
    books = studio.books()
    assert books["earned"] + books["revenue"] == tally["gems spent"] * GEM
    assert tally["gems gone from wallets"] == tally["gems spent"]
    of_matches = [token for token in studio.ListTokens(include_ended=True).tokens if token.scope]
    assert len(of_matches) == 4
    for token in of_matches:
        assert token.HasField("revoke_time")
        assert not studio.ListAllowances(scope=token.scope).allowances
