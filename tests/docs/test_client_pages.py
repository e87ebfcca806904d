import asyncio
import json

from fleetledger import Client, Sale
from tests.support.manual import Reader, blocks
from tests.support.replica import environment, eventually
from tests.support.tools import ROOT, require_tool

GEM = 1_000_000


def test_the_sdk_pages_snippets_work(replica, studio, tmp_path):
    given, refused, delivered, cursors = [], [], [], [""]
    game = Client(replica.address, studio.game_server("match-7", {"ada": 50 * GEM}).token)
    names = {
        "backend_token": studio.token,
        "game": game,
        "give_item": lambda *item: given.append(item),
        "show_error": lambda _, error: refused.append(error.reason),
        "deliver": delivered.extend,
        "load_cursor": cursors.pop,
        "save_cursor": cursors.append,
    }
    addresses = ("127.0.0.1:50051", "ledger-a.internal:50051", "ledger-b.internal:50051")
    reader = Reader({}, tmp_path, names, dict.fromkeys(addresses, replica.address))
    # The page only reads these. tests/sdk/test_tls.py connects with real ones.
    for name in ("ca.pem", "client.pem", "client.key"):
        (tmp_path / name).write_text("unused")
    reader.follow("docs/python-sdk.md")
    assert (len(delivered), len(cursors)) == (79, 1)

    with game, reader.names["ledger"]:
        assert asyncio.run(reader.names["buy"](Sale("cape", "ada", "GEM", 1))).paid
        reader.names["on_buy"](Sale("boots", "ada", "GEM", 1, sku="boots"))
        reader.names["on_buy"](Sale("castle", "ada", "GEM", 60))
        eventually(lambda: reader.names["on_tick"]() or (given and refused))
    assert (given, refused) == ([("ada", "boots")], ["ALLOWANCE_EXCEEDED"])


def test_the_json_page_shows_a_real_call_and_a_real_refusal(replica, studio, tmp_path):
    require_tool("curl")
    studio.top_up("ada", 100 * GEM)
    env = environment(None, TOKEN=studio.token, no_proxy="127.0.0.1")
    reader = Reader(env, tmp_path, replace={"127.0.0.1:8080": replica.http_address})
    (call,) = blocks("docs/json-api.md")
    assert json.loads(reader.run(call))["confirmation"]["availableMicros"] == "87500000"

    call.code = call.code.replace("/Record", "/Refund").replace('"scope"', '"amountMicro"')
    page = (ROOT / "docs/json-api.md").read_text()
    shown, _ = json.JSONDecoder().raw_decode(page, page.index('{"code"'))
    assert json.loads(reader.run(call)) == shown


def test_the_grpcurl_command_reads_a_balance(replica, studio, tmp_path):
    studio.top_up("ada", 7)
    replace = {"grpcurl": require_tool("grpcurl"), "127.0.0.1:50051": replica.address}
    reader = Reader(environment(None, TOKEN=studio.token), tmp_path, replace=replace)
    (command,) = [each for each in blocks("docs/other-languages.md") if "grpcurl" in each.code]
    printed = reader.run(command)
    assert json.loads(printed)["balances"][0]["available_micros"] == "7"
