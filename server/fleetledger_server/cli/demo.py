"""`fleetledger demo`."""

import signal
import time
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from decimal import Decimal

import click

import fleetledger as fl
from fleetledger.testing import TENANT, ThrowawayServer
from fleetledger_server.cli.sample_economy import PLAYERS, SampleEconomy

_GEM = "GEM"
_MATCHES = {"match-1": ("ada", "bo"), "match-2": ("cy", "di"), "match-3": ("ed", "flo")}
_PLAYERS = [player for players in _MATCHES.values() for player in players]
_FUNDS, _BONUS, _CAP, _FEE_PERCENT = 100, 20, 50, 30
_PACK_PRICE = fl.Price("USD", 8)
_CREATORS = ["hatter", "smith"]
_OFFERS = {
    sku: fl.Offer(sku, _GEM, price, [fl.Grant(sku)], {creator: 10_000}, stock=stock)
    for sku, price, creator, stock in [
        ("hat", 10, "hatter", None),
        ("sword", 25, "smith", 3),
        ("dragon", 40, "smith", None),
    ]
}


@click.command()
@click.option(
    "--console", is_flag=True, help="Then keep the web console open on a lively sample economy."
)
def demo(console: bool) -> None:
    """Play a small fleet against a throwaway server.

    It starts a PostgreSQL of its own, ignores your settings, and deletes everything at the end.
    """
    click.echo("Starting a throwaway PostgreSQL and server...")
    try:
        with ThrowawayServer() as server, ExitStack() as clients:
            backend = clients.enter_context(fl.Client(server.address, server.token))
            fleet = {
                scope: clients.enter_context(fl.Client(server.address, token))
                for scope, token in _admit_players(backend).items()
            }
            _play(backend, fleet)
            _print_books(backend)
            _heading("fleetledger verify")
            for line in server.run("verify", "--tenant", TENANT).splitlines():
                _say(line)
            if console:
                _keep_console_open(server, clients)
    except fl.LedgerError as error:
        raise click.ClickException(str(error)) from None
    click.echo(
        "\nThe server and its data are gone. `fleetledger serve` starts one that keeps them."
    )


def _keep_console_open(server: ThrowawayServer, clients: ExitStack) -> None:
    def connect(token: str) -> fl.Client:
        return clients.enter_context(fl.Client(server.address, token))

    backend_token = server.create_tenant("sample-game")
    economy = SampleEconomy(connect(backend_token), connect)
    # As for `serve`, also where a script's background job starts with SIGINT ignored.
    for stop in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        _heading(f"The console is open at http://{server.console_address}/")
        _say(f"Sign in as support:                {economy.support_token}")
        _say(f"Or as the backend, which may undo: {backend_token}")
        _say(f"Players such as {PLAYERS[0]} go on buying, and the charts fill, until Ctrl-C.")
        while True:
            economy.step()
            time.sleep(1)


def _admit_players(backend: fl.Client) -> dict[str, str]:
    """Returns each scope's game-server token."""
    _heading(f"The backend stocks the store and admits {len(_PLAYERS)} players")
    backend.put_currency(_GEM, fee_basis_points=_FEE_PERCENT * 100)
    items = [fl.Item(sku, fl.ItemKind.DURABLE) for sku in _OFFERS]
    backend.put_catalogue(items=items, offers=_OFFERS.values())
    for offer in _OFFERS.values():
        edition = f", and only {offer.stock} exist" if offer.stock else ""
        _say(f"A {offer.sku} costs {offer.price} {_GEM}{edition}.")
    tokens = {}
    for scope, players in _MATCHES.items():
        for player in players:
            backend.top_up(
                f"receipt-{player}",
                player,
                _GEM,
                _FUNDS,
                source="store",
                price=_PACK_PRICE,
                bonus=_BONUS,
            )
        backend.grant_allowances(
            fl.Allowance("visit", scope, player, _GEM, _CAP, offers_only=True) for player in players
        )
        tokens[scope] = backend.create_token(fl.Role.GAME_SERVER, scope=scope).token
    _say(f"The platform keeps {_FEE_PERCENT}% of a sale, and the item's creator earns the rest.")
    _say(
        f"Each player has paid ${_PACK_PRICE.amount} for {_FUNDS} {_GEM}, {_BONUS} of them a bonus."
    )
    _say(f"Their match's game server may spend {_CAP}, on offers only.")
    return tokens


def _play(backend: fl.Client, fleet: Mapping[str, fl.Client]) -> None:
    _heading("Game servers sell offers")
    for scope, (first, second) in _MATCHES.items():
        _buy(fleet[scope], scope, _sale(scope, first, "hat"))
        _buy(fleet[scope], scope, _sale(scope, second, "sword"))

    scope = "match-1"
    _heading(
        "A game server sends a purchase again, as after a lost reply, and asks for a 4th sword"
    )
    for sku in ("hat", "sword"):
        _buy(fleet[scope], scope, _sale(scope, "ada", sku))

    _heading("It oversteps: at its own price, past an allowance, and into another match's wallet")
    _buy(fleet[scope], scope, _sale(scope, "ada", "dragon").replace(amount=1))
    for player in ("bo", "cy"):
        _buy(fleet[scope], scope, _sale(scope, player, "dragon"))

    _heading("The matches end and settle")
    for scope, game_server in fleet.items():
        for session in game_server.settle():
            postings = len(session.transaction_ids)
            _say(f"{scope}: {session.movement_count} sales became {postings} net posting")
        backend.revoke_allowances(scope)

    _heading("Support refunds a purchase")
    refund = backend.refund("ticket-1", _sale("match-1", "bo", "sword").key)
    _say(f"bo gets {refund.refunded} back, has {refund.available}, and no longer owns the sword")


def _sale(scope: str, player: str, sku: str) -> fl.Sale:
    return _OFFERS[sku].sale(f"{scope}/{sku}", player)


def _buy(game_server: fl.Client, scope: str, sale: fl.Sale) -> None:
    try:
        confirmation = game_server.record(sale)
    except fl.Refusal as refusal:
        outcome = f"refused, {refusal.reason}"
    else:
        verdict = "a replay, not charged again" if confirmation.replayed else "paid"
        outcome = f"{verdict}, {confirmation.available} left"
    _say(f"{scope}: {sale.buyer_id} buys a {sale.sku} for {sale.amount}: {outcome}")


def _print_books(backend: fl.Client) -> None:
    _heading(f"Players' wallets and items, and creators' earnings, in {_GEM}")
    for balance in backend.balances(_PLAYERS, _GEM):
        items = [owned.item_id for owned in backend.entitlements(balance.owner_id)]
        _row(balance.owner_id, balance.available, *items)
    for balance in backend.balances(_CREATORS, _GEM):
        _row(balance.owner_id, balance.earned)

    _heading(f"The books, in {_GEM}")
    totals = backend.trial_balance(_GEM).totals
    for total in totals:
        if total.amount:
            _row(total.kind, total.amount)
    _row("sum", sum((total.amount for total in totals), Decimal()))
    for unspent in backend.outstanding(_GEM):
        _say(
            f"Players still have {unspent.paid} paid {_GEM}, which cost them ${unspent.value:.2f}."
        )


def _heading(text: str) -> None:
    click.secho(f"\n{text}", bold=True)


def _say(text: str) -> None:
    click.echo(f"  {text}")


def _row(name: str, amount: Decimal, *remarks: str) -> None:
    _say("  ".join([f"{name:<10}{amount:>9.2f}", *remarks]))
