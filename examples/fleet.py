"""A simulated fleet: matches run side by side, each with its own token and game loop.

    LEDGER_TOKEN=<a backend token> [LEDGER_ADDRESS=host:port] python examples/fleet.py

It adds offers, and issues and spends GEM for made-up players, so use a tenant that you can spare.
"""

import os
import random
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

from backend import CURRENCY, Backend

from fleetledger import Client, Inbox, Refusal, Sale

ADDRESS = os.environ.get("LEDGER_ADDRESS", "127.0.0.1:50051")
MATCHES, PLAYERS_PER_MATCH, TICKS, TICK_SECONDS = 4, 5, 40, 1 / 60
FUNDS = 100


def game_server(token: str, match_id: str, players: list[str], dice: random.Random) -> Counter[str]:
    """The loop never waits for the ledger: answers come back through the inbox on a later tick."""
    tally: Counter[str] = Counter()
    inbox: Inbox[Sale] = Inbox()

    def handle_answers() -> None:
        for sale, future in inbox.drain():
            try:
                if future.result().paid:  # The player has the item, and a game now shows it.
                    tally["sales"] += 1
                    tally["gems spent"] += int(sale.amount)
            except Refusal as refusal:
                tally[f"refused, {refusal.reason}"] += 1

    with Client(ADDRESS, token) as ledger:
        shelf = list(ledger.offers(sku_prefix="example/"))
        for tick in range(TICKS):
            sale = dice.choice(shelf).sale(f"{match_id}/tick-{tick}", dice.choice(players))
            inbox.add(sale, ledger.record.future(sale))
            handle_answers()
            time.sleep(TICK_SECONDS)
    handle_answers()  # Closing the client waited for the last ones.
    return tally


def play_match(backend: Backend, seed: int) -> Counter[str]:
    match_id = f"match-{uuid4().hex}"
    players = [f"bot-{uuid4().hex}" for _ in range(PLAYERS_PER_MATCH)]
    token = backend.start_match(match_id).token
    for player in players:
        backend.ledger.top_up(f"welcome-{player}", player, CURRENCY, FUNDS, source="promo")
        backend.player_joined(match_id, player, "visit-1")
    # One leaves at once, but the game server goes on trying to charge them.
    backend.player_left(match_id, players[0], "visit-1")
    tally = game_server(token, match_id, players, random.Random(seed))
    backend.end_match(match_id)
    balances = backend.ledger.balances(players, CURRENCY)
    tally["gems gone from wallets"] = sum(FUNDS - int(balance.available) for balance in balances)
    return tally


def main() -> None:
    token = os.environ.get("LEDGER_TOKEN") or sys.exit("Set LEDGER_TOKEN to a backend token.")
    with Client(ADDRESS, token) as ledger, ThreadPoolExecutor(MATCHES) as fleet:
        backend = Backend(ledger)
        backend.stock_the_store()
        matches = [fleet.submit(play_match, backend, seed) for seed in range(MATCHES)]
        total = sum((match.result() for match in matches), Counter[str]())
    for name, count in sorted(total.items()):
        print(f"{name}: {count}")


if __name__ == "__main__":
    main()
