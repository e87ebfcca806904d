"""Shorthands for the API's tests, and a well-formed request for every call."""

import time
from contextlib import contextmanager

from fleetledger.v1.types_pb2 import Reason
from ledger_core.ledger import Context
from ledger_core.postgres.database import Mode
from ledger_core.postgres.queries import Query
from tests.support.api import Refused, order, sale, transfer


def seconds(count):
    return {"seconds": count}


def outlast(count):
    """For a ttl that has to pass. Waiting too long changes no outcome."""
    time.sleep(count + 0.05)


def pages(call, field, **request):
    token = ""
    while True:
        reply = call(page_token=token, **request)
        yield list(getattr(reply, field))
        if not (token := reply.next_page_token):
            return


def every(call, field, **request):
    return [item for page in pages(call, field, **request) for item in page]


def events(api, cursor="", **request):
    """The lines from the cursor to the end of the feed, and the cursor after them."""
    lines = []
    while (reply := api.ListEvents(cursor=cursor, **request)).lines:
        lines += reply.lines
        cursor = reply.cursor
    return lines, reply.cursor


_FETCHED = Query(
    "select sum(seq_tup_read + idx_tup_fetch) from pg_stat_xact_user_tables "
    "where relname = any (%(tables)s::text[])"
)


class Counting(Context):
    """A tenant's context whose reads add up how many rows they take from some tables."""

    def __init__(self, context, *tables):
        super().__init__(context.ledger, context.caller)
        self.tables, self.rows_read = tables, 0

    @contextmanager
    def read(self, mode=Mode.READ):
        # The counts are a transaction's, so it has to outlast a lookup.
        with super().read(Mode.READ if mode is Mode.LOOKUP else mode) as tx:
            before = tx.value(_FETCHED, int, tables=self.tables)
            yield tx
            self.rows_read += tx.value(_FETCHED, int, tables=self.tables) - before


def reasons(reply):
    """Of a batch's items, with "OK" for a confirmation."""
    return [
        Reason.Name(result.refusal.reason).removeprefix("REASON_")
        if result.HasField("refusal")
        else "OK"
        for result in reply.results
    ]


def outcome(call, **request):
    try:
        call(**request)
    except Refused as refusal:
        return refusal.reason
    return "OK"


def figures(studio, owner_id):
    """The accounts of a balance that are not zero, as {"earned": 5}."""
    return {
        field.name.removesuffix("_micros"): value
        for field, value in studio.balance(owner_id).ListFields()
        if field.name.endswith("_micros") and field.name != "spendable_micros"
    }


def top_up(top_up_id, owner_id, micros, **more):
    money = {"owner_id": owner_id, "currency": "GEM", "amount_micros": micros}
    return {"top_up_id": top_up_id} | money | more


def payout(payout_id, owner_id, micros, to="EXTERNAL"):
    money = {"owner_id": owner_id, "currency": "GEM", "amount_micros": micros}
    return {"payout_id": payout_id, "destination": f"PAYOUT_DESTINATION_{to}"} | money


def grant(owner_id, cap, grant_id="visit", scope="arena", **more):
    names = {"grant_id": grant_id, "scope": scope, "owner_id": owner_id, "currency": "GEM"}
    return names | {"cap_micros": cap} | more


def samples():
    """One request for each call, with every field set that can be."""
    item = sale("o", "ann", 10, "cy", sku="hat", metadata={"k": "v"})
    move = transfer("t", {"ann": -5, "bob": 5}, metadata={"k": "v"})
    scoped, key = {"scope": "arena", "sale": item}, {"order": order("o", "ann")}
    receipt = top_up("receipt-2", "ann", 10, source="steam", metadata={"k": "v"})
    wallet, minute = {"owner_id": "ann", "currency": "GEM"}, seconds(60)
    undone = {"selection": {"scope": "arena", "start_time": seconds(1), "end_time": minute}}
    page = {"page_size": 5, "page_token": ""}
    durations = ("drain_interval", "session_max_age", "refund_window", "backlog_advisory_age")
    currency = {"code": "ORE", "step_micros": 1, "fee_basis_points": 1, "earnings_wait": minute}
    potions = [{"item_id": "potion", "count": 2}]
    items = {"owner_id": "ann", "grants": [*potions, {"item_id": "pass", "duration": minute}]}
    offer = {
        "sku": "flask",
        "currency": "GEM",
        "price_micros": 5,
        "shares": item["shares"],
        "fee_basis_points": 1,
        "grants": items["grants"],
        "start_time": minute,
        "end_time": seconds(2**33),
        "stock": 9,
        "per_buyer_limit": 9,
        "scope_prefix": "a",
    }
    gift = item | {"order_id": "s", "sku": "flask", "quantity": 2, "recipient_id": "bob"}
    gift |= {"fee_basis_points": 1, "platform": "pc"}
    kinds = [{"item_id": "potion", "kind": 2}, {"item_id": "pass", "kind": 3}]
    limit = {"cap_micros": 10**9, "period": 1, "time_zone": "Asia/Tokyo"}
    return {
        "PutCatalogue": {"items": kinds, "offers": [offer]},
        "GrantItems": items | {"grant_id": "g", "note": "n"},
        "Consume": potions[0] | {"consume_id": "c", "owner_id": "ann"},
        "TakeItems": items | {"take_id": "t", "note": "n"},
        "ListOffers": {"sku_prefix": "f"} | page,
        "ListEntitlements": {"owner_id": "ann", "item_ids": ["potion"]} | page,
        "ListItemHistory": {"owner_id": "ann"} | page,
        "ListOwnerOrders": wallet | page,
        "SetSpendingLimit": wallet | {"limit": limit},
        "GetSpendingLimit": wallet,
        "ResumeSubscription": key,
        "ListLots": wallet | page,
        "GetOutstanding": {"currency": "GEM", "end_time": minute},
        "Record": scoped | {"session_id": ""},
        "BatchRecord": {"requests": [{"scope": "arena", "transfer": move}]},
        "Settle": {"scope": "arena"},
        "Charge": scoped,
        "BatchCharge": {"requests": [scoped]},
        "Refund": key | {"refund_id": "r", "amount_micros": 1, "note": "n"},
        "Hold": scoped | {"ttl": minute},
        "Capture": key | {"amount_micros": 1},
        "Release": key | {"note": "n"},
        "GetBalances": {"owner_ids": ["ann"], "currency": "GEM"},
        "GetOrder": key,
        "GetSession": {"session_id": "1"},
        "ListOrders": {"scope": "arena"} | page,
        "PutCurrency": {"currency": currency},
        "UpdateSettings": {
            "settings": dict.fromkeys(durations, minute) | {"session_max_movements": 9}
        },
        "CreateToken": {"role": 1, "scope": "arena", "ttl": minute, "label": "l"},
        "StartMatch": {
            "request_id": "m",
            "scope": "arena",
            "allowances": [grant("ann", 100, ttl=minute)],
            "ttl": minute,
            "code_ttl": minute,
            "label": "l",
        },
        "ExchangeCode": {"nonce": "n" * 32},
        "GetUndoPreview": undone,
        "Undo": undone | {"note": "n"},
        "RevokeToken": {"token_id": "999999"},
        "GrantAllowances": {"allowances": [grant("ann", 100, ttl=minute)]},
        "RevokeAllowances": {"scope": "lobby", "owner_id": "ann", "grant_id": "visit"},
        "SetFrozen": {"owner_id": "zed", "frozen": True, "note": "n"},
        "TopUp": receipt,
        "BatchTopUp": {"requests": [receipt]},
        "Chargeback": {"top_up_id": "receipt-2", "note": "n"},
        "ReverseChargeback": {"top_up_id": "receipt-2", "note": "n"},
        "PostTransfer": {"transfer": move},
        "Payout": payout("p", "cy", 1) | {"destination": 1},
        "ReversePayout": {"payout_id": "p", "note": "n"},
        "Subscribe": {"sale": gift, "period": minute, "months": 0, "grace": minute},
        "CancelSubscription": key | {"note": "n"},
        "DrainAccruals": {},
        "ListStatement": wallet | page | {"start_time": minute, "end_time": seconds(2**33)},
        "ListEvents": {"cursor": "", "page_size": 5, "start_time": minute, "wait": seconds(0)},
        "GetTransaction": {"transaction_id": "1"},
        "GetSubscription": key,
        "GetTrialBalance": {"currency": "GEM", "end_time": minute},
        "GetCapacity": {},
        "ListEarnings": wallet | page | {"owner_id": "cy"},
        "ListPayable": {"currency": "GEM", "minimum_micros": 1} | page,
        "ListPayouts": {"currency": "GEM", "start_time": minute, "end_time": seconds(2**33)} | page,
        "ListCurrencies": {},
        "GetToken": {"token_id": ""},
        "ListHolds": {"owner_id": "ann"} | page,
        "ListSubscriptions": {"owner_id": "ann"} | page,
        "ListOrderLines": key | page,
        "GetOrderShares": key,
        "ListSessions": {"scope": "arena"} | page,
        "GetSupply": {"currency": "GEM", "times": [minute]},
        "ListTokens": {"scope": "arena"} | page,
        "ListAllowances": {"scope": "arena", "owner_id": "ann"} | page,
        "ListActions": {"owner_id": "ann", "token_id": "999999"} | page,
        "ListTokenLines": {"token_id": "999999"} | page,
    }


def leaves(value, path=()):
    """Each scalar of a request, with its path."""
    if isinstance(value, dict | list):
        for step, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(inner, (*path, step))
    else:
        yield path, value


def changed(value, path, new):
    if not path:
        return new
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], new)
    return copy
