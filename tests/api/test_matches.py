"""Starting a match, exchanging its code, and asking for a token again."""

import secrets

import grpc
import psycopg
import pytest

from fleetledger_server.admission.exchanges import Exchanges
from ledger_core.errors import Overloaded, Refusal
from tests.api.calls import grant, seconds
from tests.support.api import Api, at_once, refused, sale

NONCE = "n" * 32


def start(studio, **more):
    asked = {"request_id": "m1", "scope": "arena", "allowances": [grant("ann", 10)]}
    return studio.StartMatch(**asked | more)


def exchange(studio, code, nonce=NONCE):
    while True:
        try:
            return Api(studio.channel, code).ExchangeCode(nonce=nonce)
        except grpc.RpcError as error:
            assert error.code() is grpc.StatusCode.RESOURCE_EXHAUSTED


def test_a_match_starts_in_one_call_however_often_it_is_sent(studio):
    studio.top_up("ann", 100)
    tries = at_once([lambda: start(studio)] * 4)
    (token,) = studio.ListTokens(scope="arena").tokens
    assert {each.token_id for each in tries} == {token.token_id}
    got = exchange(studio, tries[2].code)
    assert (got.token_id, got.scope, got.expire_time) == (
        token.token_id,
        "arena",
        token.expire_time,
    )
    server = Api(studio.channel, got.token)
    server.Record(sale=sale("o", "ann", 10))

    assert (start(studio).token_id, start(studio).code) == (token.token_id, "")
    with refused("ALLOWANCE_EXCEEDED"):
        server.Record(sale=sale("more", "ann", 1))
    with refused("BAD_TOKEN"):
        exchange(studio, tries[0].code)
    with refused("KEY_CONFLICT"):
        start(studio, scope="lobby", allowances=[])


def test_one_of_many_servers_gets_the_token_and_may_ask_again(studio):
    code, nonces = start(studio).code, [secrets.token_hex(16) for _ in range(6)]
    tries = at_once([lambda n=n: exchange(studio, code, n) for n in nonces])
    ((nonce, won),) = [(n, t) for n, t in zip(nonces, tries, strict=True) if hasattr(t, "token")]
    assert {each.reason for each in tries if each is not won} == {"BAD_TOKEN"}
    assert exchange(studio, code, nonce) == won
    studio.RevokeToken(token_id=won.token_id)
    with refused("BAD_TOKEN"):
        exchange(studio, code, nonce)


def test_an_expired_code_serves_only_the_server_that_had_exchanged_it(studio, database_url):
    used, unused = start(studio), start(studio, request_id="m2")
    won = exchange(studio, used.code)
    with psycopg.connect(database_url) as connection:
        connection.execute("update fleetledger.token_codes set expire_time = now()")
    assert exchange(studio, used.code) == won
    with refused("BAD_TOKEN"):
        exchange(studio, unused.code)
    assert exchange(studio, start(studio, request_id="m2").code).token_id == unused.token_id


def test_a_code_is_no_token_and_cannot_be_made_with_the_seal(studio, ledger):
    code = start(studio).code
    with refused("BAD_TOKEN"):
        Api(studio.channel, code).GetBalances(owner_ids=["ann"], currency="GEM")
    forged = ledger.tokens._seal.tagged(code[:24] + "0" * 32)
    for wrong in ("", studio.token, code[:-1], forged):
        with refused("BAD_TOKEN"):
            exchange(studio, wrong)
    with refused("INVALID_REQUEST", "nonce"):
        exchange(studio, code, "short")
    assert exchange(studio, code).scope == "arena"


def test_a_guess_costs_no_query_and_a_known_code_one_at_a_time(studio, ledger):
    code = start(studio).code
    with pytest.raises(Refusal):
        ledger.tokens.codes.parse(code[:30] + "0" * 8 + code[38:])
    exchanges = Exchanges()
    with exchanges.turn(1), pytest.raises(Overloaded), exchanges.turn(1):
        pass
    with exchanges.turn(1):
        pass


@pytest.mark.parametrize(
    "wrong",
    [{"request_id": ""}, {"scope": "lobby"}, {"code_ttl": seconds(0)}, {"ttl": seconds(-1)}],
)
def test_a_bad_start_leaves_nothing(studio, wrong):
    with refused("INVALID_REQUEST"):
        start(studio, **wrong)
    assert not studio.ListTokens().tokens[1:]
    assert not studio.ListAllowances(scope="arena").allowances


@pytest.mark.parametrize("terms", [{"role": 1, "scope": "arena"}, {"role": 2}])
def test_a_token_with_an_id_is_made_once_and_shown_only_to_its_maker(studio, terms):
    other = Api(studio.channel, studio.CreateToken(role="ROLE_BACKEND").token)
    first, *others = at_once([lambda: studio.CreateToken(request_id="t", **terms)] * 3)
    assert others == [first] * 2
    assert len(studio.ListTokens().tokens) == 3
    Api(studio.channel, first.token).ListOrders(scope="arena")
    with refused("KEY_CONFLICT"):
        studio.CreateToken(request_id="t", label="other", **terms)
    with refused("KEY_CONFLICT"):
        other.CreateToken(request_id="t", **terms)
