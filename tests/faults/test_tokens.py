"""Checking tokens costs the database next to nothing, whoever calls."""

import secrets

import pytest

from ledger_core.errors import Reason, Refusal, Unavailable
from ledger_core.model.callers import Role
from tests.faults.tools import new_tenant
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


def test_a_flood_of_bad_tokens_does_not_reach_the_database(proxied, proxy, token):
    good = token.token
    made_up = [f"flt_{secrets.token_hex(30)}" for _ in range(2_000)]
    near_misses = [f"{good[:n]}x{good[n + 1 :]}" for n in range(len(good))]
    before = proxy.message_count
    for bad in (*made_up, *near_misses, "", "\ud800" * 64, "\0", good * 1_000):
        assert is_refused(proxied, bad)
    assert proxy.message_count == before


def test_a_flood_with_a_revoked_token_is_looked_up_once(ledger, proxied, proxy):
    tenant_id = new_tenant(ledger).caller.tenant_id
    revoked = ledger.tokens.create(tenant_id, Role.BACKEND)
    ledger.tokens.revoke(tenant_id, revoked.token_id)
    assert is_refused(proxied, revoked.token)
    before = proxy.message_count
    assert all(is_refused(proxied, revoked.token) for _ in range(2_000))
    assert proxy.message_count == before


def test_a_remembered_token_is_not_trusted_once_revocations_cannot_be_read(proxied, proxy, token):
    assert not is_refused(proxied, token.token)
    proxy.is_down = True
    with pytest.raises(Unavailable):
        eventually(lambda: is_refused(proxied, token.token), 5)
