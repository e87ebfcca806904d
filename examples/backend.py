"""The trusted side of a game: it sets the prices, starts matches and admits players to them.

A matchmaker would call these as things happen. Each is safe to repeat. fleet.py shows them in use.
"""

from dataclasses import dataclass
from datetime import timedelta

from fleetledger import Allowance, Client, Grant, Item, ItemKind, NewToken, Offer, Role

CURRENCY = "GEM"
# The most that a game server can take from one player in one visit, even if it is compromised.
CAP = 50
# If this backend never hears that a match ended, its token and allowances still run out.
LONGEST_MATCH = timedelta(hours=2)

ITEMS = [Item("example/potion", ItemKind.CONSUMABLE), Item("example/hat", ItemKind.DURABLE)]
OFFERS = [
    Offer("example/potion", CURRENCY, 2, [Grant("example/potion", count=1)]),
    Offer("example/hat", CURRENCY, 10, [Grant("example/hat")], shares={"smith": 10_000}),
    Offer("example/potion-crate", CURRENCY, 25, [Grant("example/potion", count=15)]),
]


@dataclass(frozen=True)
class Backend:
    ledger: Client

    def stock_the_store(self) -> None:
        self.ledger.put_currency(CURRENCY)
        self.ledger.put_catalogue(items=ITEMS, offers=OFFERS)

    def start_match(self, match_id: str) -> NewToken:
        """Give `.token` to the match's game server, and to nothing else."""
        return self.ledger.create_token(Role.GAME_SERVER, scope=match_id, ttl=LONGEST_MATCH)

    def player_joined(self, match_id: str, player_id: str, visit_id: str) -> None:
        # With offers_only, the game server chooses no price and no seller.
        allowance = Allowance(
            visit_id, match_id, player_id, CURRENCY, CAP, ttl=LONGEST_MATCH, offers_only=True
        )
        self.ledger.grant_allowances([allowance])

    def player_left(self, match_id: str, player_id: str, visit_id: str) -> None:
        # Naming the visit keeps a late message from ending the player's next one.
        self.ledger.revoke_allowances(match_id, owner_id=player_id, grant_id=visit_id)

    def end_match(self, match_id: str) -> None:
        self.ledger.revoke_allowances(match_id)
        for token in self.ledger.tokens(scope=match_id):
            self.ledger.revoke_token(token.token_id)
        # Optional, since sessions also settle by age. It pays the creators sooner.
        self.ledger.settle(scope=match_id)
