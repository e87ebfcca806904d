"""Checking tokens costs the database next to nothing, whoever calls."""

import secrets
import threading
import time

import psycopg
import pytest

from ledger_core.errors import Reason, Refusal, Unavailable
from ledger_core.model.callers import Role
from ledger_core.tenancy import token_cache
from tests.faults.tools import new_tenant, once_available, sql
from tests.support.replica import eventually


def is_refused(ledger, token):
    try:
        ledger.tokens.authenticate(token)
    except Refusal as refusal:
        return refusal.reason is Reason.BAD_TOKEN
    return False


@pytest.fixture
def token(ledger):
    return ledger.tokens.create(new_tenant(ledger).caller.tenant_id, Role.BACKEND)


@pytest.fixture
def asked(proxied, monkeypatch):
    """How many tokens each of the replica's statements about tokens has asked for."""
    counts, ask = Asked(), proxied.database.ask

    def counting(*args, **params):
        if "hashes" in params:
            counts.append(len(params["hashes"]))
            assert counts.may_run.wait(30)
        return ask(*args, **params)

    monkeypatch.setattr(proxied.database, "ask", counting)
    return counts


class Asked(list):
    def __init__(self):
        self.may_run = threading.Event()
        self.may_run.set()


def await_renewals(asked):
    count = len(asked)
    eventually(lambda: len(asked) >= count + 2)


def test_a_flood_of_bad_tokens_does_not_reach_the_database(proxied, proxy, token):
    good = token.token
    made_up = [f"flt_{secrets.token_hex(30)}" for _ in range(2_000)]
    near_misses = [f"{good[:n]}x{good[n + 1 :]}" for n in range(len(good))]
    before = proxy.message_count
    for bad in (*made_up, *near_misses, "", "\ud800" * 64, "\0", good * 1_000):
        assert is_refused(proxied, bad)
    assert proxy.message_count == before


def test_a_flood_with_a_revoked_token_is_looked_up_once(ledger, proxied, asked):
    tenant_id = new_tenant(ledger).caller.tenant_id
    revoked = ledger.tokens.create(tenant_id, Role.BACKEND)
    ledger.tokens.revoke(tenant_id, revoked.token_id)
    assert is_refused(proxied, revoked.token)
    assert all(is_refused(proxied, revoked.token) for _ in range(2_000))
    assert sum(asked) == 1


def test_a_remembered_token_is_not_trusted_once_revocations_cannot_be_read(proxied, proxy, token):
    assert not is_refused(proxied, token.token)
    proxy.is_down = True
    with pytest.raises(Unavailable):
        eventually(lambda: is_refused(proxied, token.token), 5)


def test_unknown_tokens_are_fetched_together_and_never_again(ledger, proxied, asked, background):
    tenant_id = new_tenant(ledger).caller.tenant_id
    first, *fleet = (ledger.tokens.create(tenant_id, Role.GAME_SERVER, f"w{n}") for n in range(31))
    asked.may_run.clear()
    background(proxied.tokens.authenticate, first.token)
    eventually(lambda: asked)
    calls = [background(proxied.tokens.authenticate, each.token) for each in fleet]
    eventually(lambda: len(proxied.tokens._cache._next.entries) == 30)
    asked.may_run.set()
    assert [call.result().scope for call in calls] == [f"w{n}" for n in range(1, 31)]
    await_renewals(asked)
    assert not any(is_refused(proxied, each.token) for each in fleet)
    assert [count for count in asked if count] == [1, 30]


def test_a_revocation_that_commits_slowly_is_not_missed(database_url, proxied, asked, token):
    assert not is_refused(proxied, token.token)
    revoke = "update fleetledger.tokens set revoke_time = now() - interval '1 h' where id = %s"
    with psycopg.connect(database_url) as slow:
        slow.execute(revoke, [token.token_id])
        # A later transaction commits first.
        sql(database_url, "select pg_current_xact_id()")
        await_renewals(asked)
        assert not is_refused(proxied, token.token)
    await_renewals(asked)
    assert is_refused(proxied, token.token)


def test_a_token_that_was_revoked_and_deleted_in_an_outage_is_refused(
    database_url, ledger, proxied, proxy, token
):
    tenant_id = proxied.tokens.authenticate(token.token).tenant_id
    proxy.is_down = True
    ledger.tokens.revoke(tenant_id, token.token_id)
    sql(database_url, "delete from tokens where id = %s", token.token_id)
    time.sleep(token_cache.TRUST_SECONDS)
    proxy.is_down = False
    other = ledger.tokens.create(tenant_id, Role.READER)
    assert not once_available(lambda: is_refused(proxied, other.token))
    assert is_refused(proxied, token.token)


def test_a_process_that_stood_still_checks_its_tokens_again(
    database_url, proxied, asked, token, monkeypatch
):
    assert not is_refused(proxied, token.token)
    sql(database_url, "delete from tokens where id = %s", token.token_id)
    monkeypatch.setattr(token_cache, "_LONGEST_GAP", 0)
    await_renewals(asked)
    assert is_refused(proxied, token.token)


def test_a_known_token_expires_without_a_query(ledger, proxied, asked):
    brief = ledger.tokens.create(new_tenant(ledger).caller.tenant_id, Role.READER, ttl=1_000_000)
    assert not is_refused(proxied, brief.token)
    eventually(lambda: is_refused(proxied, brief.token))
    assert sum(asked) == 1


def test_only_the_oldest_token_makes_way_for_a_new_one(ledger, proxied, asked, monkeypatch):
    monkeypatch.setattr(token_cache, "MOST_REMEMBERED", 3)
    tenant_id = new_tenant(ledger).caller.tenant_id
    tokens = [ledger.tokens.create(tenant_id, Role.READER).token for _ in range(4)]
    assert not any(is_refused(proxied, each) for each in tokens + tokens[1:])
    assert sum(asked) == 4
    assert not is_refused(proxied, tokens[0])
    assert sum(asked) == 5
