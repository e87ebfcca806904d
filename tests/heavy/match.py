"""The match that each example game server plays, through a restart of the real server."""

import os
import queue
import signal
import subprocess
import threading
import time
from contextlib import contextmanager

from tests.support.replica import environment

GEM = 1_000_000


@contextmanager
def game_server(command, **env):
    """Gives the process, and a function that waits for its next line."""
    env = environment(None, no_proxy="127.0.0.1", **env)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "bufsize": 1}
    with subprocess.Popen(command, env=env, **pipes) as process:
        lines = queue.Queue()
        reader = threading.Thread(target=lambda: [lines.put(x.strip()) for x in process.stdout])
        reader.start()
        try:
            yield process, lambda: lines.get(timeout=60)
        finally:
            process.kill()
            reader.join()


def open_shop(studio):
    items = {"hat": "ITEM_KIND_DURABLE", "potion": "ITEM_KIND_CONSUMABLE"}
    terms = {"currency": "GEM", "shares": [{"seller_id": "smith", "basis_points": 10_000}]}
    offers = [
        {"sku": "hat", "price_micros": 10 * GEM, "grants": [{"item_id": "hat"}]},
        {"sku": "potions", "price_micros": 5 * GEM, "grants": [{"item_id": "potion", "count": 3}]},
        {"sku": "dragon", "price_micros": 90 * GEM},
    ]
    studio.PutCatalogue(
        items=[{"item_id": name, "kind": kind} for name, kind in items.items()],
        offers=[terms | offer for offer in offers],
    )


def play(command, replica, studio, spell=str, **env):
    """`spell` gives a reason's name as the game server prints it."""
    open_shop(studio)
    studio.top_up("zoë", 100 * GEM)
    token = studio.game_server("match", {"zoë": 50 * GEM}).token
    env |= {"LEDGER_ADDRESS": replica.address, "LEDGER_URL": f"http://{replica.http_address}"}
    with game_server(command, LEDGER_TOKEN=token, **env) as (game, next_line):

        def click(line):
            print(line, file=game.stdin)
            return next_line()

        assert next_line() == "3 offers"
        assert click("click-1 zoë hat") == "click-1: paid, 90000000 left"

        # The server freezes, so that it dies with this purchase on the wire.
        os.killpg(replica.process.pid, signal.SIGSTOP)
        try:
            print("click-2 zoë potions", file=game.stdin)
            assert click("the game goes on") == "not a click on an offer"
            time.sleep(0.5)
        finally:
            replica.kill()
            replica.start()
        assert next_line() == "click-2: paid, 85000000 left"

        assert click("click-1 zoë hat") == "click-1: paid, replayed, 85000000 left"
        assert click("click-3 zoë hat") == f"click-3: refused, {spell('ALREADY_OWNED')}"
        assert click("click-4 zoë dragon") == f"click-4: refused, {spell('ALLOWANCE_EXCEEDED')}"
        game.stdin.close()
        assert next_line() == "settled 2 sales"
        assert game.wait(60) == 0

    owned = studio.ListEntitlements(owner_id="zoë").entitlements
    assert {each.item_id: each.count for each in owned} == {"hat": 1, "potion": 3}
    assert studio.balance("zoë").available_micros == 85 * GEM
    assert studio.balance("smith").earned_micros == 13_500_000
