"""A small economy that keeps moving, for `fleetledger demo --console`."""

import math
import random
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from itertools import count

import fleetledger as fl

_GEM, _GOLD = "GEM", "GOLD"
_SCOPES = ["arena-eu-1", "arena-us-2", "island-7", "raceway-3"]
PLAYERS = [
    f"{word}-{number}"
    for number, word in enumerate(
        2 * ["otter", "comet", "pixel", "maple", "falcon", "ember", "nimbus", "quartz"], 11
    )
]
_WEEK = timedelta(days=7)
_ITEMS = {
    fl.ItemKind.CONSUMABLE: ["potion", "revive", "firework"],
    fl.ItemKind.DURABLE: ["top-hat", "jetpack", "gold-dragon"],
    fl.ItemKind.TIMED: ["season-pass"],
}
_SHARED = {"pixel-forge": 7_000, "sound-lab": 3_000}
_EVERYDAY = [
    fl.Offer("potion-5", _GEM, 12, [fl.Grant("potion", 5)], {"alchemy-shop": 10_000}),
    fl.Offer("revive", _GEM, 30, [fl.Grant("revive", 1)]),
    fl.Offer("firework-3", _GEM, 18, [fl.Grant("firework", 3)], _SHARED, stock=5_000),
]
_RARE = [
    fl.Offer("top-hat", _GEM, 80, [fl.Grant("top-hat")], {"pixel-forge": 10_000}),
    fl.Offer("jetpack", _GEM, 150, [fl.Grant("jetpack")], _SHARED, stock=25, per_buyer_limit=1),
    fl.Offer("gold-dragon", _GEM, 240, [fl.Grant("gold-dragon")], _SHARED, stock=3, paid_only=True),
]
_PASS = fl.Offer("season-pass", _GEM, 100, [fl.Grant("season-pass", duration=_WEEK)])
_TICKETS = ["the item did not arrive", "bought twice by mistake", "the match crashed"]


class SampleEconomy:
    """`connect` gives a client for a token. Each `step` is about a second of play."""

    def __init__(self, backend: fl.Client, connect: Callable[[str], fl.Client]) -> None:
        self._backend = backend
        self._random = random.Random(1)
        self._steps = 0
        self._serials = count(1_005)
        self._scope_of = {player: _SCOPES[n % len(_SCOPES)] for n, player in enumerate(PLAYERS)}
        self._open_shop()
        limits = {_GEM: 50_000, _GOLD: 50_000}
        made = backend.create_token(fl.Role.SUPPORT, label="agent-7", daily_limit=limits)
        self.support_token = made.token
        self._support = connect(made.token)
        self._fleet = {
            scope: connect(backend.create_token(fl.Role.GAME_SERVER, scope=scope).token)
            for scope in _SCOPES
        }
        for player in PLAYERS:
            self._admit(player)
        self._support.set_frozen(PLAYERS[-1], True, note="Ticket 1004: the account was stolen")

    def step(self) -> None:
        self._steps += 1
        crowd = 2 + 1.5 * math.sin(self._steps / 150) + self._random.random()
        for player in self._random.sample(PLAYERS, round(crowd)):
            # Players do run out of money, and offers do sell out.
            with suppress(fl.Refusal):
                self._play(player)

    def _open_shop(self) -> None:
        self._backend.put_currency(_GEM, step=1, fee_basis_points=3_000)
        self._backend.put_currency(_GOLD, step=1)
        items = [fl.Item(name, kind) for kind, names in _ITEMS.items() for name in names]
        self._backend.put_catalogue(items=items, offers=[*_EVERYDAY, *_RARE, _PASS])

    def _admit(self, player: str) -> None:
        backend, scope = self._backend, self._scope_of[player]
        self._buy_gems(player)
        ends = datetime.now(UTC) + _WEEK
        backend.top_up(f"welcome-{player}", player, _GEM, 150, source="promo", expire_time=ends)
        backend.top_up(f"quest-{player}", player, _GOLD, 2_500, source="quest")
        backend.set_spending_limit(player, _GEM, 50_000, fl.Period.MONTH)
        backend.grant_allowances([fl.Allowance("visit", scope, player, _GEM, 40_000)])
        backend.subscribe(fl.Sale("pass", player, _GEM, _PASS.price, sku=_PASS.sku), _WEEK)
        self._fleet[scope].hold(fl.Sale("cup-entry", player, _GEM, 25), ttl=timedelta(hours=6))

    def _buy_gems(self, player: str) -> None:
        receipt, price = f"receipt-{next(self._serials)}", fl.Price("USD", "4.99")
        self._backend.top_up(receipt, player, _GEM, 550, source="store", price=price, bonus=50)

    def _play(self, player: str) -> None:
        chance, game_server = self._random.random, self._fleet[self._scope_of[player]]
        offer = self._random.choice(_RARE if chance() < 0.06 else _EVERYDAY)
        sale = fl.Sale(f"order-{next(self._serials)}", player, _GEM, offer.price, sku=offer.sku)
        if (game_server.record if chance() < 0.8 else game_server.charge)(sale).available < 150:
            self._buy_gems(player)
        if chance() < 0.02:
            ticket, why = next(self._serials), self._random.choice(_TICKETS)
            self._support.refund(f"ticket-{ticket}", sale.key, note=f"Ticket {ticket}: {why}")
        if chance() < 0.1:
            self._backend.top_up(f"quest-{next(self._serials)}", player, _GOLD, 90, source="quest")
            self._backend.charge(
                fl.Sale(f"order-{next(self._serials)}", player, _GOLD, 75, sku="repair")
            )
