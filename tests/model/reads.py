"""Compares what the service's reads show with the model."""

from collections import Counter
from datetime import UTC

from fleetledger.v1.report_pb2 import LineKind
from fleetledger.v1.types_pb2 import OrderState
from tests.model.lots import usable_on
from tests.model.store import TIMED
from tests.support.api import order


def _time(message):
    """The model's time moves in whole hours, and the service's runs on a little meanwhile."""
    if message.HasField("expire_time"):
        return message.expire_time.ToDatetime(UTC).replace(minute=0, second=0, microsecond=0)
    return None


def _expired(wallet):
    return sum(lot.expired for lot in wallet.lots)


def _held(model):
    held = Counter()
    for each in model.orders.values():
        for lot, micros in each.taken if each.state == "HELD" else ():
            held[lot] += micros
    return held


def check_balances(studio, model, currency, platform):
    request = {"owner_ids": model.owners, "currency": currency, "platform": platform}
    for found in studio.GetBalances(**request).balances:
        key = found.owner_id, currency
        wallet, moved = model.wallets[key], sum(micros for _, micros, _ in model.lines[key])
        expected = {
            "available": wallet.available,
            "paid": wallet.total(lambda lot: lot.price),
            "spendable": wallet.total(usable_on(platform)) - wallet.below_zero,
            "unsettled": moved - model.accounts["wallet", *key],
            "held": model.accounts["held", *key],
            "earned": model.accounts["earned", *key],
            "parked": model.parked(*key),
            "debt": model.debt(*key),
            "payable": model.payable(*key),
        }
        assert {name: getattr(found, f"{name}_micros") for name in expected} == expected, key


def check_lots(studio, model, owner, currency):
    held = _held(model)
    found = [
        (lot.top_up_id, lot.amount_micros, lot.value.amount_micros, _time(lot), lot.platform)
        for lot in studio.ListLots(owner_id=owner, currency=currency).lots
    ]
    assert found == [
        (
            lot.top_up_id,
            lot.left,
            lot.value_of(lot.left + held[lot]) if lot.price else 0,
            lot.expire_time,
            lot.platform,
        )
        for lot in model.wallets[owner, currency].in_order()
    ]


def check_outstanding(studio, model, currency):
    held, paid, value = _held(model), Counter(), Counter()
    for lot in (lot for owner in model.owners for lot in model.wallets[owner, currency].lots):
        if lot.price and (micros := lot.left + held[lot]):
            paid[lot.source, lot.price["currency"]] += micros
            value[lot.source, lot.price["currency"]] += lot.value_of(micros)
    assert {
        (each.source, each.price_currency): (int(each.paid_micros), int(each.value_micros))
        for each in studio.GetOutstanding(currency=currency).outstanding
    } == {key: (paid[key], value[key]) for key in paid}


def check_books(studio, model, currency, is_swept=False):
    """Expiry is posted "soon", so until a sweep some of it may still stand in the wallets."""
    totals, found = Counter(), studio.books(currency)
    for (kind, _, code), micros in model.accounts.items():
        totals[kind] += micros * (code == currency)
    expired = sum(_expired(model.wallets[owner, currency]) for owner in model.owners)
    totals["expired"] = expired if is_swept else min(expired, found.get("expired", 0))
    totals["wallet"] -= totals["expired"]
    assert found == {kind: micros for kind, micros in totals.items() if micros}


def check_entitlements(studio, model, owner):
    found = studio.ListEntitlements(owner_id=owner).entitlements
    assert [(each.item_id, each.count, _time(each)) for each in found] == [
        (item, 1, model.now + has) if model.kinds[item] == TIMED else (item, has, None)
        for item in sorted(model.kinds)
        if (has := model.has(owner, item))
    ]


def check_limit(studio, model, owner, currency):
    if limit := model.limits.get((owner, currency)):
        found = studio.GetSpendingLimit(owner_id=owner, currency=currency)
        assert found.used_micros == limit.used(model.now)


def check_offers(api, model, caller):
    assert [
        (each.offer.sku, each.stock_left if each.HasField("stock_left") else None)
        for each in api.ListOffers().listings
    ] == [
        (sku, model.stock_left(offer))
        for sku, offer in sorted(model.offers.items())
        if not caller or model.is_on_sale(offer, caller)
    ]


def check_payable(studio, model, currency):
    owners = [owner for owner in model.owners if owner not in model.frozen]
    assert [balance.owner_id for balance in studio.ListPayable(currency=currency).balances] == [
        owner for owner in owners if model.payable(owner, currency) >= model.steps[currency]
    ]


def check_histories(studio, model, owner, currency):
    """After a sweep. Returns the ids of the wallet's lines."""
    page = {"owner_id": owner, "currency": currency, "page_size": 1_000}
    lines, expired, others = studio.ListStatement(**page).lines, Counter(), []
    for line in lines:
        kind = LineKind.Name(line.kind).removeprefix("LINE_KIND_")
        if kind == "EXPIRY":
            expired[line.reference_id] -= line.amount_micros
        else:
            others.append((kind, line.amount_micros, line.reference_id))
    assert others[::-1] == model.lines[owner, currency]
    lots = model.wallets[owner, currency].lots
    assert expired == {lot.top_up_id: lot.expired for lot in lots if lot.expired}
    earnings = studio.ListEarnings(**page).lines
    assert sum(line.amount_micros for line in earnings) == model.owed(owner, currency)
    return [line.line_id for line in lines]


def check_orders(studio, model):
    for (buyer, order_id), expected in model.orders.items():
        found = studio.GetOrder(order=order(order_id, buyer)).order
        assert OrderState.Name(found.state) == f"ORDER_STATE_{expected.state}"
        assert (found.paid_micros, found.refunded_micros) == (expected.paid, expected.refunded)
        assert found.scope == expected.scope
        assert found.platform_micros == expected.paid - sum(expected.parts.values())
        sellers = [share.seller_id for share in found.sale.shares]
        parts = {seller: expected.parts.get(seller, 0) for seller in expected.sellers}
        assert dict(zip(sellers, found.seller_micros, strict=True)) == parts
