"""Any request gets an answer or a refusal. `Api` raises on INTERNAL and every other status."""

import base64
import json
import random
import re

import pytest
from google.protobuf.message_factory import GetMessageClass

from ledger_core.errors import Refusal
from ledger_core.model.callers import Caller
from ledger_core.rules.payouts import Payout
from ledger_core.rules.purchases import Charges
from ledger_core.rules.top_ups import TopUp
from tests.api.calls import changed, every, grant, leaves, payout, samples, top_up
from tests.support.api import RPCS, Refused, order, sale, transfer
from tests.support.sales import sale_of

ODD_IDS = [
    *("NULL", "null", " ", '"', "'; --", "\\", "\\\\n", "\\u0000", "{a,b}", '","', "%s %(now)s $1"),
    *("\U0010ffff" * 64, "🎲", "\u2028\u202e\ufeff", "e\u0301", "é", "\uffff", '["cy",'),
]
BAD_TEXTS = ["", "\x00", "a\nb", "\x1b[2J", "x" * 70_000, "9" * 30, "-1", "٣"]
ODD_NUMBERS = [0, -1, 2**31 - 1, 2**32 - 1, 2**63 - 1, -(2**63), 253_402_300_799]
LEAK = re.compile("Traceback|Error|psycopg|msgspec|SQLSTATE|\\.py")


def answered(api, name, payload):
    try:
        reply = api.send(name, payload)
    except Refused as refusal:
        messages = [refusal.message]
    else:
        messages = [result.refusal.message for result in getattr(reply, "results", ())]
    return all(
        len(text) < 1_000 and text.isprintable() and not LEAK.search(text) for text in messages
    )


def encoded(name, request):
    return GetMessageClass(RPCS[name].input_type)(**request).SerializeToString()


def test_odd_values_in_every_field_of_every_call(shop):
    for name, request in samples().items():
        assert answered(shop, name, encoded(name, request))
        for path, value in leaves(request):
            for odd in [*ODD_IDS[::3], *BAD_TEXTS] if isinstance(value, str) else ODD_NUMBERS:
                try:
                    payload = encoded(name, changed(request, path, odd))
                except ValueError:
                    continue  # The field's type cannot hold this number.
                assert answered(shop, name, payload), (name, path, odd)


def test_damaged_bytes(shop):
    chance = random.Random(7)
    for name, request in samples().items():
        for _ in range(25):
            payload = bytearray(encoded(name, request))
            for _ in range(chance.randint(1, 3)):
                start = chance.randint(0, len(payload))
                payload[start : start + chance.randint(0, 2)] = chance.randbytes(
                    chance.randint(0, 2)
                )
            assert answered(shop, name, bytes(payload)), (name, payload)


def test_forged_page_tokens_and_cursors(shop):
    for name in "abc":
        shop.Charge(scope="arena", sale=sale(name, "ann", 10, "cy"))
        shop.Record(scope="arena", sale=sale(name * 2, "ann", 10, name))
        server = shop.game_server("arena", {name: 1, "ann": 9})
        server.Charge(sale=sale(name * 3, "ann", 1))
    server.Charge(sale=sale("last", "ann", 1))
    shop.Settle(scope="arena")
    shop.DrainAccruals()
    for name in "ab":
        shop.Payout(**payout(name, "cy", 1))
        offer = {"sku": f"f{name}", "currency": "GEM", "price_micros": 1}
        shop.PutCatalogue(items=[{"item_id": name, "kind": "ITEM_KIND_DURABLE"}], offers=[offer])
        shop.GrantItems(grant_id=name, owner_id="ann", grants=[{"item_id": name}])
        shop.Hold(sale=sale(f"hold-{name}", "ann", 1))
        shop.Subscribe(sale=sale(f"club-{name}", "ann", 1), months=1)
        shop.TopUp(top_up_id=name, owner_id="ann", currency="GEM", amount_micros=9, platform=name)
    shop.Record(scope="arena", sale=sale("o", "ann", 2))
    shop.Refund(refund_id="r", order={"buyer_id": "ann", "order_id": "o"})
    wild = [
        *ODD_NUMBERS,
        2**64,
        253_402_300_799_999_999,
        1.5,
        None,
        True,
        [],
        "\x00",
        "\n",
        "\ud800",
    ]
    filters = {"ListAllowances": {"owner_id": ""}}
    filters["ListEntitlements"] = {"item_ids": []}
    filters["ListActions"] = {"owner_id": "", "token_id": ""}
    filters["ListTokenLines"] = {"token_id": shop.ListTokens().tokens[-1].token_id}
    for name, request in samples().items():
        if "page_size" not in request:
            continue
        request = request | filters.get(name, {}) | {"page_size": 1}
        field = "cursor" if name == "ListEvents" else "page_token"
        reply = getattr(shop, name)(**request)
        place = json.loads(
            base64.urlsafe_b64decode(getattr(reply, field, "") or reply.next_page_token)
        )
        forged = [
            json.dumps(changed(place, path, odd)) for path, _ in leaves(place) for odd in wild
        ]
        for text in [*forged, "[" * 100_000, "{}", "9" * 5_000]:
            token = base64.urlsafe_b64encode(text.encode()).decode()
            assert answered(shop, name, encoded(name, request | {field: token})), (name, text)


@pytest.mark.parametrize("text", ODD_IDS, ids=ascii)
def test_odd_text_comes_back_byte_for_byte(studio, text):
    pairs, note = {text: text}, text + "\n\t"
    studio.TopUp(**top_up(text, text, 100, source=text, metadata=pairs))
    studio.top_up("ann", 100)
    studio.GrantAllowances(allowances=[grant(text, 50, text, text, allow_transfers=True)])
    server = studio.game_server(text)
    server.Record(sale=sale(text, text, 10, "cy", sku=text, metadata=pairs))
    server.Record(transfer=transfer(text, {text: -1, "bob": 1}))
    studio.Record(scope=text, sale=sale("recorded", "ann", 10, text))
    studio.Charge(sale=sale("charged", "ann", 10, text))
    server.Refund(refund_id=text, order=order(text, text), note=note)
    assert studio.DrainAccruals().posting_count == 1
    studio.Payout(**payout(text, text, 18))
    studio.ReversePayout(payout_id=text, note=note)
    studio.SetFrozen(owner_id=text, frozen=True, note=note)

    wallet = {"owner_id": text, "currency": "GEM", "page_size": 1}
    refund, *_, receipt = every(studio.ListStatement, "lines", **wallet)
    assert {refund.owner_id, refund.reference_id, refund.sku, refund.scope, receipt.source} == {
        text
    }
    assert (refund.note, refund.metadata) == (note, pairs)
    earnings = every(studio.ListEarnings, "lines", **wallet)
    assert [line.amount_micros for line in earnings] == [18, -18, 9, 9]
    (use,) = studio.ListAllowances(scope=text).allowances
    assert (use.allowance.owner_id, use.allowance.grant_id, use.used_micros) == (text, text, 11)
    assert studio.balance(text).frozen
    studio.RevokeAllowances(scope=text, owner_id=text, grant_id=text)
    assert studio.ListAllowances(scope=text).allowances == []


@pytest.mark.parametrize("code", ["\x00", "G\ud800", "G" * 100])
def test_a_malformed_currency_never_reaches_a_shared_commit(code):
    with pytest.raises(Refusal, match="currency"):
        Charges(Caller(1), "", [sale_of("o", "ann", code, 1)])
    with pytest.raises(Refusal, match="currency"):
        TopUp(Caller(1), "t", "ann", code, 1)
    with pytest.raises(Refusal, match="currency"):
        Payout(Caller(1), "p", "ann", code, 1, to_wallet=True)
