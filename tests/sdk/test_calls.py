import asyncio
import pickle
from datetime import UTC, datetime, timedelta
from decimal import Decimal
from enum import StrEnum
from itertools import islice
from typing import Any

import pytest
from google.protobuf import descriptor_pool
from grpc import StatusCode

import fleetledger as fl
from fleetledger.v1 import backend_pb2, ledger_pb2, report_pb2
from tests.sdk.scripted import METHODS, ScriptedServer, sale

NOON = datetime(2030, 1, 1, 12, tzinfo=UTC)
HOUR = timedelta(hours=1)
RESULTS = [
    name
    for name in fl.__all__
    if getattr(fl, name).__module__ in ("fleetledger.results", "fleetledger.catalogue")
]
RESPONSES = {
    "Capacity": "GetCapacityResponse",
    "Consumption": "ConsumeResponse",
    "ItemsChanged": "GrantItemsResponse",
    "ListedOffer": "Listing",
    "Drain": "DrainAccrualsResponse",
    "EventPage": "ListEventsResponse",
    "NewToken": "CreateTokenResponse",
    "Payout": "PayoutResponse",
    "Refund": "RefundResponse",
    "SpendingLimitUse": "GetSpendingLimitResponse",
    "Subscription": "GetSubscriptionResponse",
    "TrialBalance": "GetTrialBalanceResponse",
}


def test_every_method_of_the_api_has_a_call(server: ScriptedServer, client: fl.Client) -> None:
    item, key = sale("a"), sale("a").key
    transfer = fl.Transfer("t", [fl.Leg("ada", "GEM", -1), fl.Leg("bo", "GEM", 1)])
    calls: dict[str, tuple[Any, ...]] = {
        **dict.fromkeys(["settle", "orders", "update_settings", "drain_accruals"], ()),
        **dict.fromkeys(["events", "tokens", "capacity", "currencies", "actions"], ()),
        **dict.fromkeys(["session", "put_currency", "revoke_token", "revoke_allowances"], ("x",)),
        **dict.fromkeys(["chargeback", "reverse_chargeback", "reverse_payout", "payable"], ("x",)),
        **dict.fromkeys(["allowances", "token_lines", "transaction", "trial_balance"], ("x",)),
        "payouts": ("GEM",),
        **dict.fromkeys(["token", "holds", "subscriptions", "sessions"], ("x",)),
        **dict.fromkeys(["order_lines", "order_shares"], (key,)),
        "supply": ("GEM", []),
        **dict.fromkeys(["capture", "release", "order", "subscription"], (key,)),
        **dict.fromkeys(["statement", "earnings"], ("ada", "GEM")),
        **dict.fromkeys(["record", "post_transfer"], (transfer,)),
        **dict.fromkeys(["charge", "hold"], (item,)),
        **dict.fromkeys(["cancel_subscription", "resume_subscription"], (key,)),
        **dict.fromkeys(["put_catalogue", "offers"], ()),
        **dict.fromkeys(["entitlements", "outstanding"], ("x",)),
        **dict.fromkeys(["lots", "remove_spending_limit"], ("ada", "GEM")),
        **dict.fromkeys(["grant_items", "take_items"], ("g", "ada", [fl.Grant("hat")])),
        **dict.fromkeys(["owner_orders", "spending_limit"], ("ada", "GEM")),
        "item_history": ("ada",),
        "consume": ("c", "ada", "potion"),
        "refund": ("r", key),
        "balances": (["ada"], "GEM"),
        "create_token": (fl.Role.READER,),
        "grant_allowances": ([fl.Allowance("g", "match", "ada", "GEM", 5, HOUR)],),
        "set_frozen": ("ada", True),
        "start_match": ("m", "match"),
        "exchange_code": (),
        "undo_preview": (NOON, NOON),
        "top_up": ("t", "ada", "GEM", 5),
        "payout": ("p", "ada", "GEM", 5, fl.PayoutDestination.WALLET),
        "subscribe": (item, HOUR),
    }
    for name, arguments in calls.items():
        if isinstance(result := getattr(client, name)(*arguments), fl.Listing):
            list(result)
    client.undo(NOON, NOON, scope="match", note="leak")
    assert METHODS.keys() - {name for name, _ in server.calls} == {"Record", "Charge", "TopUp"}


@pytest.mark.parametrize("name", RESULTS)
def test_results_keep_up_with_the_protos(name: str) -> None:
    result, pool = getattr(fl, name), descriptor_pool.Default()
    if issubclass(result, StrEnum):
        assert len(result) == len(pool.FindEnumTypeByName(f"fleetledger.v1.{name}").values)
        return
    message = pool.FindMessageTypeByName(f"fleetledger.v1.{RESPONSES.get(name, name)}")
    fields = {field.name.removesuffix("_micros") for field in message.fields}
    assert fields - set(result.__struct_fields__) <= {
        "sale",
        "allowance",
        "confirmation",
        "offer",
        "limit",
    }


def test_a_sale_is_sent_as_it_was_given(server: ScriptedServer, client: fl.Client) -> None:
    client.record(sale("a", shares={"bo": 10_000}, sku="hat", metadata={"k": "v"}), scope="match")
    assert server.calls[0][1].requests[0] == ledger_pb2.RecordRequest(
        scope="match",
        sale={
            "order_id": "a",
            "buyer_id": "ada",
            "currency": "GEM",
            "amount_micros": 1_500_000,
            "shares": [{"seller_id": "bo", "basis_points": 10_000}],
            "sku": "hat",
            "metadata": {"k": "v"},
        },
    )


def test_zero_is_not_taken_for_unset(server: ScriptedServer, client: fl.Client) -> None:
    client.refund("r", sale("a").key, 0)
    client.refund("r", sale("a").key)
    client.update_settings(refund_window=timedelta(0), accrual_split=False)
    zero, unset, update = (request for _, request in server.calls)
    assert zero.HasField("amount_micros") and not unset.HasField("amount_micros")
    assert [f.name for f, _ in update.settings.ListFields()] == ["accrual_split", "refund_window"]


def test_results_come_in_pythons_own_types(server: ScriptedServer, client: fl.Client) -> None:
    server.script += [
        ledger_pb2.GetOrderResponse(
            order={
                "sale": {"order_id": "a", "buyer_id": "ada", "amount_micros": 1_500_000},
                "state": 99,
                "seller_micros": [1],
                "create_time": NOON,
            }
        ),
        report_pb2.GetTrialBalanceResponse(totals=[{"kind": 1, "amount_micros": f"{10**40 + 1}"}]),
        report_pb2.GetCapacityResponse(
            accruals={"oldest_age": HOUR, "amount_micros": {"GEM": "5"}}
        ),
        backend_pb2.CreateTokenResponse(token="hush"),
    ]
    order = client.order(sale("a").key)
    assert (order.key, order.amount, order.create_time) == (sale("a").key, Decimal("1.5"), NOON)
    assert (order.state, order.seller) == ("unknown_99", [Decimal("0.000001")])
    total = fl.Total(fl.AccountKind.WALLET, Decimal(f"{10**34}.000001"))
    assert client.trial_balance("GEM").totals == [total]
    assert client.capacity().accruals == fl.Backlog(0, HOUR, {"GEM": Decimal("0.000005")})
    token = client.create_token(fl.Role.READER)
    assert (token.token, token.expire_time) == ("hush", None)
    assert "hush" not in repr(token)


def test_a_statement_is_read_page_by_page(server: ScriptedServer, client: fl.Client) -> None:
    server.script += [
        report_pb2.ListStatementResponse(lines=[{"line_id": "1"}], next_page_token="more"),
        report_pb2.ListStatementResponse(lines=[{"line_id": "2"}]),
    ] * 2
    statement = client.statement("ada", "GEM", end_time=NOON)

    async def read() -> list[str]:
        return [line.line_id async for line in statement]

    assert [line.line_id for line in statement] == asyncio.run(read()) == ["1", "2"]
    assert [request.page_token for _, request in server.calls] == ["", "more"] * 2


def test_a_time_without_a_zone_is_refused(client: fl.Client) -> None:
    with pytest.raises(ValueError, match="time zone"):
        client.statement("ada", "GEM", start_time=datetime(2030, 1, 1))


@pytest.mark.parametrize(("follow", "cursors"), [(False, ["1"]), (True, ["1", "3"])])
def test_events_end_when_caught_up_unless_followed(
    server: ScriptedServer, client: fl.Client, follow: bool, cursors: list[str]
) -> None:
    server.script += [
        report_pb2.ListEventsResponse(lines=[{}], cursor="1"),
        report_pb2.ListEventsResponse(cursor="2"),
        report_pb2.ListEventsResponse(lines=[{}], cursor="3"),
    ]
    pages = islice(client.events("0", follow=follow, poll_seconds=0), 2)
    assert [page.cursor for page in pages] == cursors
    assert [request.cursor for _, request in server.calls] == ["0", "1", "2"][: len(cursors) + 1]


def test_events_start_at_a_time_only_without_a_cursor(server, client):
    server.script.append(report_pb2.ListEventsResponse(lines=[{}], cursor="1"))
    list(client.events(start_time=NOON))
    assert [request for _, request in server.calls] == [
        report_pb2.ListEventsRequest(start_time=NOON),
        report_pb2.ListEventsRequest(cursor="1"),
    ]


def test_a_tokens_storage_budget_is_sent_only_if_it_is_given(server, client):
    for budget in ({}, {"stored_bytes_per_hour": 0}):
        client.create_token(fl.Role.GAME_SERVER, scope="match", **budget)
    assert [r.HasField("stored_bytes_per_hour") for _, r in server.calls] == [False, True]


@pytest.mark.parametrize(
    ("state", "replayed", "paid"),
    [(1, True, True), (2, True, False), (99, False, False), (0, False, True), (0, True, False)],
    ids=["paid", "reversed", "newer server", "older server", "older server's replay"],
)
def test_a_payout_is_paid_only_if_it_is_known_to_stand(server, client, state, replayed, paid):
    confirmation = {"replayed": replayed}
    server.script.append(backend_pb2.PayoutResponse(confirmation=confirmation, state=state))
    assert client.payout("p", "ada", "GEM", 1, fl.PayoutDestination.EXTERNAL).paid is paid


def test_a_newer_servers_enum_values_stay_apart(server, client):
    totals = [{"kind": kind, "amount_micros": f"{kind}000000"} for kind in (0, 98, 99)]
    server.script.append(report_pb2.GetTrialBalanceResponse(totals=totals))
    books = client.trial_balance("GEM")
    by_kind = {total.kind: total.amount for total in books.totals}
    assert by_kind == {"unspecified": 0, "unknown_98": 98, "unknown_99": 99}
    assert books.to_dict()["totals"][2] == {"kind": "unknown_99", "amount": "99"}
    assert pickle.loads(pickle.dumps(books)) == books
    with pytest.raises(ValueError, match="not a valid"):
        fl.AccountKind("walet")


def test_a_newer_servers_item_is_neither_paid_nor_mistaken_for_another_refusal(server, client):
    server.script += [
        ledger_pb2.BatchRecordResponse(results=[{"confirmation": {"order_state": 99}}]),
        ledger_pb2.BatchRecordResponse(results=[{"refusal": {"reason": 999}}]),
    ]
    assert not client.record(sale("a")).paid
    error = client.record.future(sale("b")).exception()
    assert (type(error), error.reason) == (fl.Refusal, "UNKNOWN_999")


def test_a_reason_does_not_turn_an_unknown_outcome_into_a_refusal(server, client):
    server.script.append((StatusCode.UNAVAILABLE, "NOVEL"))
    assert client.record(sale("a")).paid
    server.script.append((StatusCode.INTERNAL, "NOVEL"))
    with pytest.raises(fl.ServerFault):
        client.settle()
