"""Tokens, roles, allowances, and how a refusal looks on the wire."""

import grpc
import pytest
from google.rpc import error_details_pb2, status_pb2
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from grpc_reflection.v1alpha import reflection_pb2, reflection_pb2_grpc

from fleetledger.v1 import ledger_pb2, ledger_pb2_grpc
from tests.api.calls import every, figures, grant, outcome, outlast, samples, seconds
from tests.support.api import RPCS, Api, order, refused, sale, transfer
from tests.support.replica import eventually

SERVICES = {rpc.containing_service.full_name for rpc in RPCS.values()}


def with_token(studio, **request):
    created = studio.CreateToken(**request)
    return Api(studio.channel, created.token), created.token_id


def forbidden(api):
    outcomes = {name: outcome(getattr(api, name), **asked) for name, asked in samples().items()}
    return {name for name, reason in outcomes.items() if reason == "FORBIDDEN"}


def test_each_role_may_make_only_its_calls(shop):
    assert samples().keys() == RPCS.keys()
    reader, _ = with_token(shop, role="ROLE_READER")
    # ExchangeCode takes no token at all.
    allowed = ("Get", "List", "ExchangeCode")
    assert forbidden(reader) == {name for name in RPCS if not name.startswith(allowed)}
    assert forbidden(shop.game_server("arena")) == {
        name for name, rpc in RPCS.items() if rpc.containing_service.name != "LedgerService"
    }
    assert forbidden(shop) == set()


def test_no_call_works_without_a_good_token(shop):
    for token in ("", "x", shop.token[:-1], shop.token + "0"):
        api = Api(shop.channel, token)
        assert {outcome(getattr(api, name)) for name in RPCS} == {"BAD_TOKEN"}


def test_a_revoked_token_ends_at_once_here_and_soon_elsewhere(shop, second_replica):
    here, token_id = with_token(shop, role="ROLE_READER")
    there = Api(second_replica.channel, here.token)
    assert outcome(here.GetCapacity) == outcome(there.GetCapacity) == "OK"
    shop.RevokeToken(token_id=token_id)
    assert outcome(here.GetCapacity) == "BAD_TOKEN"
    outlast(2)
    assert outcome(there.GetCapacity) == "BAD_TOKEN"


def test_tokens_and_allowances_expire(shop):
    reader, _ = with_token(shop, role="ROLE_READER", ttl=seconds(1))
    server = shop.game_server("arena", {"ann": 100}, ttl=seconds(1))
    eventually(lambda: outcome(reader.GetCapacity) == "BAD_TOKEN")
    eventually(lambda: not shop.ListAllowances(scope="arena").allowances)
    with refused("NO_ALLOWANCE"):
        server.Charge(sale=sale("o", "ann", 1))


def test_tokens_are_listed_oldest_first_with_their_default_lives(shop):
    _, ended = with_token(shop, role="ROLE_GAME_SERVER", scope="arena", label="old")
    _, live = with_token(shop, role="ROLE_GAME_SERVER", scope="arena", label="new")
    shop.RevokeToken(token_id=ended)
    backend, server = every(shop.ListTokens, "tokens", page_size=1)
    assert not backend.HasField("expire_time")
    assert server.expire_time.seconds - server.create_time.seconds in (86_399, 86_400)
    listed = every(shop.ListTokens, "tokens", scope="arena", include_ended=True, page_size=1)
    assert [(t.token_id, t.label, t.HasField("revoke_time")) for t in listed] == [
        (ended, "old", True),
        (live, "new", False),
    ]


def test_a_tenant_sees_nothing_of_another(shop, new_studio):
    posted = shop.Charge(sale=sale("o", "ann", 10)).confirmation.transaction_id
    session = shop.Record(scope="arena", sale=sale("p", "ann", 10)).confirmation.session_id
    _, token_id = with_token(shop, role="ROLE_GAME_SERVER", scope="arena")
    other = new_studio()
    assert {
        outcome(other.GetOrder, order=order("o", "ann")),
        outcome(other.GetTransaction, transaction_id=posted),
        outcome(other.GetSession, session_id=session),
        outcome(other.Settle, session_id=session),
        outcome(other.Record, scope="arena", session_id=session, sale=sale("q", "ann", 1)),
        outcome(other.RevokeToken, token_id=token_id),
        outcome(other.ListTokenLines, token_id=token_id),
        outcome(other.Chargeback, top_up_id="receipt"),
    } == {"NOT_FOUND"}
    assert (figures(other, "ann"), other.books(), other.ListEvents().lines) == ({}, {}, [])
    with refused("INVALID_REQUEST", "cursor"):
        other.ListEvents(cursor=shop.ListEvents().cursor)


def test_a_stolen_token_is_contained(shop):
    shop.top_up("bob", 500)
    shop.Charge(scope="arena", sale=sale("by-backend", "bob", 10))
    rival = shop.game_server("lobby", {"bob": 100})
    rival.Hold(sale=sale("held", "bob", 10))
    session = rival.Record(sale=sale("elsewhere", "bob", 10)).confirmation.session_id
    thief = shop.game_server("arena", {"ann": 100})
    attempts = [
        ("FORBIDDEN", thief.Charge, {"scope": "lobby", "sale": sale("x", "bob", 1)}),
        ("FORBIDDEN", thief.Hold, {"scope": "lobby", "ttl": {"seconds": 1, "nanos": -1}}),
        ("FORBIDDEN", thief.Charge, {"sale": sale("backend:x", "ann", 1)}),
        ("FORBIDDEN", thief.Settle, {"scope": "lobby"}),
        ("FORBIDDEN", thief.ListOrders, {"scope": "lobby"}),
        ("NOT_FOUND", thief.Settle, {"session_id": session}),
        ("NOT_FOUND", thief.GetSession, {"session_id": session}),
        ("NOT_FOUND", thief.GetOrder, {"order": order("elsewhere", "bob")}),
        ("NOT_FOUND", thief.Refund, {"refund_id": "r", "order": order("by-backend", "bob")}),
        ("NOT_FOUND", thief.Refund, {"refund_id": "r", "order": order("elsewhere", "bob")}),
        ("NOT_FOUND", thief.Release, {"order": order("held", "bob")}),
        ("NOT_FOUND", thief.Capture, {"order": order("held", "bob")}),
        ("NO_ALLOWANCE", thief.Charge, {"sale": sale("by-backend", "bob", 10)}),
        ("NO_ALLOWANCE", thief.GetBalances, {"owner_ids": ["ann", "bob"], "currency": "GEM"}),
        ("NO_ALLOWANCE", thief.Record, {"transfer": transfer("t", {"ann": -1, "eve": 1})}),
        ("ALLOWANCE_EXCEEDED", thief.Charge, {"sale": sale("x", "ann", 101)}),
    ]
    assert [outcome(call, **asked) for _, call, asked in attempts] == [a[0] for a in attempts]
    thief.Charge(sale=sale("x", "ann", 100, "eve"))
    thief.Refund(refund_id="r", order=order("x", "ann"))
    with refused("ALLOWANCE_EXCEEDED"):
        thief.Charge(sale=sale("y", "ann", 1))


def test_a_game_server_sees_only_the_wallet_and_only_while_it_is_allowed(shop):
    shop.top_up("bob", 100)
    shop.Charge(sale=sale("o", "bob", 100, "ann"))
    server = shop.game_server("arena", {"ann": 10})
    server.Charge(sale=sale("p", "ann", 10))
    shop.SetFrozen(owner_id="ann", frozen=True)
    assert server.GetBalances(owner_ids=["ann"], currency="GEM").balances == [
        ledger_pb2.Balance(
            owner_id="ann", currency="GEM", available_micros=990, spendable_micros=990
        )
    ]
    shop.RevokeAllowances(scope="arena")
    replay = server.Charge(sale=sale("p", "ann", 10)).confirmation
    assert (replay.replayed, replay.available_micros) == (True, 0)


def test_a_grant_keeps_what_was_used_until_it_is_replaced_and_then_stays_dead(shop):
    def after(*grants):
        for asked in grants:
            shop.GrantAllowances(allowances=[asked])
        listed = shop.ListAllowances(scope="arena", owner_id="ann").allowances
        return [(a.allowance.grant_id, a.allowance.cap_micros, a.used_micros) for a in listed]

    shop.game_server("arena", {"ann": 50, "bob": 5}).Charge(sale=sale("o", "ann", 30))
    assert after(grant("ann", 70)) == [("visit", 70, 30)]
    assert after(grant("ann", 9, "next"), grant("ann", 70)) == [("next", 9, 0)]
    shop.RevokeAllowances(scope="arena", owner_id="ann", grant_id="visit")
    assert after() == [("next", 9, 0)]
    shop.RevokeAllowances(scope="arena", owner_id="ann")
    shop.RevokeAllowances(scope="arena", owner_id="ann", grant_id="overtaken")
    assert after(grant("ann", 9, "next"), grant("ann", 9, "overtaken")) == []


def test_grants_are_all_or_nothing_and_list_in_pages(shop):
    with refused("UNKNOWN_CURRENCY"):
        shop.GrantAllowances(allowances=[grant("dee", 1), grant("bob", 1, currency="ORE")])
    shop.PutCurrency(currency={"code": "ORE"})
    wallets = [(owner, code) for owner in ("Zoe", "ann", "é") for code in ("GEM", "ORE")]
    shop.GrantAllowances(allowances=[grant(owner, 1, currency=code) for owner, code in wallets])
    listed = every(shop.ListAllowances, "allowances", scope="arena", page_size=1)
    assert [(a.allowance.owner_id, a.allowance.currency) for a in listed] == wallets


@pytest.mark.parametrize(
    ("reason", "status", "item"),
    [
        ("FORBIDDEN", StatusCode.PERMISSION_DENIED, sale("backend:o", "ann", 1)),
        ("INVALID_REQUEST", StatusCode.INVALID_ARGUMENT, sale("p", "ann", 0)),
        ("UNKNOWN_CURRENCY", StatusCode.FAILED_PRECONDITION, sale("p", "ann", 1, currency="X")),
        ("NO_ALLOWANCE", StatusCode.PERMISSION_DENIED, sale("p", "🎲\u200b" * 36, 1)),
        ("KEY_CONFLICT", StatusCode.ALREADY_EXISTS, sale("o", "ann", 2)),
        ("INSUFFICIENT_FUNDS", StatusCode.FAILED_PRECONDITION, sale("p", "ann", 5_000)),
    ],
)
def test_a_refusal_has_its_status_and_an_error_info(shop, reason, status, item):
    server = shop.game_server("arena", {"ann": 9_000})
    server.Charge(sale=sale("o", "ann", 1))
    with pytest.raises(grpc.RpcError) as raised:
        ledger_pb2_grpc.LedgerServiceStub(shop.channel).Charge(
            ledger_pb2.ChargeRequest(sale=item),
            metadata=[("authorization", f"Bearer {server.token}")],
        )
    trailers = dict(raised.value.trailing_metadata())
    rich = status_pb2.Status.FromString(trailers["grpc-status-details-bin"])
    info = error_details_pb2.ErrorInfo.FromString(rich.details[0].value)
    assert (raised.value.code(), rich.code) == (status, status.value[0])
    assert info.reason == trailers["fleetledger-reason"] == reason
    assert rich.message == raised.value.details()


def test_health_and_reflection_need_no_token(replica):
    health = health_pb2_grpc.HealthStub(replica.channel)
    for name in ("", *SERVICES):
        reply = health.Check(health_pb2.HealthCheckRequest(service=name))
        assert reply.status == health_pb2.HealthCheckResponse.SERVING
    reflection = reflection_pb2_grpc.ServerReflectionStub(replica.channel)
    asked = reflection_pb2.ServerReflectionRequest(list_services="")
    (reply,) = reflection.ServerReflectionInfo(iter([asked]))
    assert {service.name for service in reply.list_services_response.service} >= SERVICES
