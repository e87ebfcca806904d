"""A seeded mix of every money call, from clients that retry, with a record of every answer."""

import itertools
import random
import time
from collections import Counter
from enum import Enum, auto
from typing import NamedTuple

import grpc
from google.protobuf.message_factory import GetMessageClass

from tests.support.api import RPCS, Api, Refused, order, sale, transfer

PLAYERS = [f"player-{n}" for n in range(200)]
SELLERS = [f"maker-{n}" for n in range(8)]
# Earns enough at the start for every payout, so that none depends on how far the drain has got.
STAR = "star"
# Never spends, so that no chargeback takes a wallet below zero.
DISPUTER = "disputer"
SCOPES = [f"world-{n}" for n in range(3)]
# Amounts are multiples of this, so the fee of a tenth is exact.
STEP = 1_000
TOO_MUCH = 10**15
# Each offer costs this, and grants one of the consumable of its own name. Only potions are used up,
# and only badges are refunded, so what an owner has does not depend on the order of the calls.
OFFER_MICROS, BADGE_STOCK = 3 * STEP, 20
_REFUSALS = ("INSUFFICIENT_FUNDS", "HOLD_EXPIRED", "NOT_FOUND", "SOLD_OUT", "NOT_ENOUGH_ITEMS")

_UNKNOWN = (
    grpc.StatusCode.UNAVAILABLE,
    grpc.StatusCode.DEADLINE_EXCEEDED,
    grpc.StatusCode.RESOURCE_EXHAUSTED,
)
_ATTEMPT_SECONDS = 3
_GIVE_UP_SECONDS = 120


class Answer(Enum):
    CONFIRMED = auto()
    REFUSED = auto()
    # Refused after an attempt of unknown outcome, which may still have committed later.
    UNSURE = auto()


class Effect(NamedTuple):
    """A statement line that a call must make if it is confirmed."""

    kind: str
    owner_id: str
    reference_id: str
    micros: int


class Tenant:
    def __init__(self, tenant_id, token):
        self.id, self.token = tenant_id, token
        self.game_tokens = {}
        # (effect, answer, the transaction or session that the confirmation named)
        self.answers = []
        # Signed amounts. These make no statement line.
        self.external_payouts = []
        # (owner, answer) for each try at using up one potion.
        self.consumed = []


def seller_of(order_id):
    return order_id.partition("/")[2]


def sku_of(order_id):
    return order_id.partition("/")[0].partition("+")[2]


class Client:
    """Used by one thread. It goes to any replica, and repeats a call until it has an answer."""

    def __init__(self, name, seed, tenant, replicas):
        self.tenant, self.replicas = tenant, replicas
        self.random = random.Random(f"{seed} {name}")
        # Apart, so that retries do not change what the seed asks for.
        self._routes = random.Random(f"{seed} {name} routes")
        self._ids = (f"{name}-{n}" for n in itertools.count())
        self._subscriptions = []
        self.confirmed = Counter()
        self.retry_count = 0

    def call(self, name, token=None, **fields):
        """Gives the reply or None, and what a refusal counts as."""
        payload = GetMessageClass(RPCS[name].input_type)(**fields).SerializeToString()
        refusal, give_up = Answer.REFUSED, time.monotonic() + _GIVE_UP_SECONDS
        while True:
            api = Api(self._routes.choice(self.replicas).channel, token or self.tenant.token)
            try:
                reply = api.send(name, payload, _ATTEMPT_SECONDS)
            except Refused as refused:
                assert refused.reason in _REFUSALS, refused
                return None, refusal
            except grpc.RpcError as error:
                if error.code() not in _UNKNOWN or time.monotonic() > give_up:
                    raise
                refusal = Answer.UNSURE
                self.retry_count += 1
                time.sleep(0.05)
            else:
                self.confirmed[name] += 1
                return reply, refusal

    def ask(self, name, **fields):
        reply, _ = self.call(name, **fields)
        assert reply is not None, f"{name} was refused"
        return reply

    def move(self, name, effects, **fields):
        reply, refusal = self.call(name, **fields)
        self._note(effects, reply and reply.confirmation, refusal)
        return reply is not None

    def move_all(self, name, items, token=None):
        reply, refusal = self.call(name, token, requests=[request for _, request in items])
        for (effects, _), result in zip(items, reply.results, strict=True):
            self._note(effects, result.HasField("confirmation") and result.confirmation, refusal)

    def _note(self, effects, confirmation, refusal):
        place = confirmation and (confirmation.transaction_id or confirmation.session_id)
        answer = Answer.CONFIRMED if confirmation else refusal
        self.tenant.answers.extend([(effect, answer, place) for effect in effects])

    def open_shop(self):
        currency = {"code": "GEM", "fee_basis_points": 1_000}
        second = {"seconds": 1}
        self.ask("PutCurrency", currency=currency)
        self.ask("UpdateSettings", settings={"drain_interval": second, "session_max_age": second})
        shares = [{"seller_id": SELLERS[0], "basis_points": 10_000}]
        terms = {"currency": "GEM", "price_micros": OFFER_MICROS, "shares": shares}
        stocks = {"potion": None, "badge": BADGE_STOCK}
        self.ask(
            "PutCatalogue",
            items=[{"item_id": sku, "kind": "ITEM_KIND_CONSUMABLE"} for sku in stocks],
            offers=[
                terms | {"sku": sku, "stock": stock, "grants": [{"item_id": sku, "count": 1}]}
                for sku, stock in stocks.items()
            ],
        )
        self.top_up_everyone(100 * STEP)
        self.top_up_everyone(10**12, ["patron"])
        order_id = f"{next(self._ids)}/{STAR}"
        bought = sale(order_id, "patron", 10**12, STAR)
        self.move("Charge", [Effect("SALE", "patron", order_id, -(10**12))], sale=bought)
        self.ask("DrainAccruals")
        grant = {"grant_id": "visit", "currency": "GEM", "cap_micros": 10**18}
        for scope in SCOPES:
            grants = [grant | {"scope": scope, "owner_id": player} for player in PLAYERS]
            self.ask("GrantAllowances", allowances=grants)
            token = self.ask("CreateToken", role="ROLE_GAME_SERVER", scope=scope).token
            self.tenant.game_tokens[scope] = token

    def top_up_everyone(self, micros=STEP, owners=PLAYERS):
        self.move_all("BatchTopUp", [self._top_up(owner_id, micros) for owner_id in owners])

    def close_shop(self):
        while self._subscriptions:
            self.call("CancelSubscription", order=self._subscriptions.pop())

    def play(self, batch_size):
        """One story of one to three calls. With no batch size it leaves the batches out."""
        stories = [self._buy, self._buy, self._hold, self._hold, self._trade, self._dispute]
        stories += [self._pay_out, self._subscribe, self._tidy, self._shop, self._shop]
        if batch_size and self.random.random() < 0.4:
            self._batch(self.random.randint(batch_size // 2, batch_size))
        else:
            self.random.choice(stories)()

    def _amount(self):
        return TOO_MUCH if self.random.random() < 0.05 else self.random.randint(2, 20) * STEP

    def _top_up(self, owner_id, micros):
        top_up_id = next(self._ids)
        request = {"top_up_id": top_up_id, "owner_id": owner_id, "amount_micros": micros}
        if self.random.random() < 0.5:
            request["price"] = {"currency": "USD", "amount_micros": 990_000}
            request["bonus_micros"] = self.random.choice([0, STEP // 4])
        return [Effect("TOP_UP", owner_id, top_up_id, micros)], request | {"currency": "GEM"}

    def _sale(self, kind="SALE"):
        buyer_id, seller_id = self.random.choice(PLAYERS), self.random.choice(SELLERS)
        order_id, micros = f"{next(self._ids)}/{seller_id}", self._amount()
        request = {"sale": sale(order_id, buyer_id, micros, seller_id)}
        return [Effect(kind, buyer_id, order_id, -micros)], request

    def _batch(self, size):
        name = self.random.choice(["BatchRecord", "BatchRecord", "BatchCharge", "BatchTopUp"])
        if name == "BatchTopUp":
            # A little less than is spent, so that wallets keep running dry.
            self.top_up_everyone(28 * STEP, self.random.choices(PLAYERS, k=size))
        else:
            token = self.tenant.game_tokens[self.random.choice(SCOPES)]
            self.move_all(name, [self._sale() for _ in range(size)], token)

    def _buy(self):
        (paid,), request = self._sale()
        name, scope = self.random.choice(["Charge", "Record"]), self.random.choice(SCOPES)
        if self.move(name, [paid], scope=scope, **request) and self.random.random() < 0.5:
            micros = self.random.choice([STEP, -paid.micros])
            key = order(paid.reference_id, paid.owner_id)
            back = paid._replace(kind="REFUND", micros=micros)
            self.move("Refund", [back], refund_id="ticket", order=key, amount_micros=micros)

    def _shop(self):
        buyer_id, sku = self.random.choice(PLAYERS), self.random.choice(["potion", "badge"])
        order_id, quantity = f"{next(self._ids)}+{sku}/{SELLERS[0]}", self.random.randint(1, 3)
        paid = Effect("SALE", buyer_id, order_id, -quantity * OFFER_MICROS)
        bought = sale(order_id, buyer_id, -paid.micros, sku=sku, quantity=quantity)
        name, scope = self.random.choice(["Charge", "Record"]), self.random.choice(SCOPES)
        is_bought = self.move(name, [paid], scope=scope, sale=bought)
        if sku == "potion":
            used = {"consume_id": next(self._ids), "owner_id": buyer_id, "item_id": sku}
            reply, refusal = self.call("Consume", count=1, **used)
            self.tenant.consumed.append((buyer_id, refusal if reply is None else Answer.CONFIRMED))
        elif is_bought and self.random.random() < 0.6:
            back = paid._replace(kind="REFUND", micros=-paid.micros)
            self.move("Refund", [back], refund_id="ticket", order=order(order_id, buyer_id))

    def _hold(self):
        (held,), request = self._sale("HOLD")
        if not self.move("Hold", [held], ttl={"seconds": 1}, **request):
            return
        key, ending = order(held.reference_id, held.owner_id), self.random.random()
        if ending < 0.5:
            rest = held._replace(kind="CAPTURE", micros=-held.micros - STEP)
            self.move("Capture", [rest], order=key, amount_micros=STEP)
        elif ending < 0.8:
            self.move("Release", [held._replace(kind="RELEASE", micros=-held.micros)], order=key)

    def _trade(self):
        transfer_id, micros = next(self._ids), self._amount()
        legs = dict(zip(self.random.sample(PLAYERS, 2), (-micros, micros), strict=True))
        effects = [Effect("TRANSFER", owner, transfer_id, leg) for owner, leg in legs.items()]
        if self.random.random() < 0.5:
            self.move("PostTransfer", effects, transfer=transfer(transfer_id, legs))
        else:
            self.move("Record", effects, scope=SCOPES[0], transfer=transfer(transfer_id, legs))

    def _dispute(self):
        (paid,), request = self._top_up(DISPUTER, STEP)
        self.move("TopUp", [paid], **request)
        taken = paid._replace(kind="CHARGEBACK", micros=-STEP)
        if self.move("Chargeback", [taken], top_up_id=paid.reference_id):
            won = paid._replace(kind="CHARGEBACK_REVERSAL")
            self.move("ReverseChargeback", [won], top_up_id=paid.reference_id)

    def _pay_out(self):
        payout_id, micros = next(self._ids), self._amount()
        request = {"payout_id": payout_id, "owner_id": STAR, "currency": "GEM"}
        request["amount_micros"] = micros
        if self.random.random() < 0.3:
            effects = [Effect("PAYOUT", STAR, payout_id, micros)]
            self.move("Payout", effects, destination="PAYOUT_DESTINATION_WALLET", **request)
        elif self.move("Payout", [], destination="PAYOUT_DESTINATION_EXTERNAL", **request):
            self.tenant.external_payouts.append(micros)
            if self.random.random() < 0.7 and self.move("ReversePayout", [], payout_id=payout_id):
                self.tenant.external_payouts.append(-micros)

    def _subscribe(self):
        (paid,), request = self._sale()
        self.move("Subscribe", [paid], period={"seconds": 1}, **request)
        self._subscriptions.insert(0, order(paid.reference_id, paid.owner_id))
        if len(self._subscriptions) > 3:
            self.call("CancelSubscription", order=self._subscriptions.pop())

    def _tidy(self):
        if self.random.random() < 0.5:
            self.ask("Settle", scope=self.random.choice(SCOPES))
        else:
            self.ask("DrainAccruals")
