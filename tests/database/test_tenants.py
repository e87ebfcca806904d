"""A tenant's settings beside other releases, and a currency's step beside its first use."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
import psycopg
import pytest

from ledger_core.tenancy.tenants import Tenants
from tests.audit.tampering import superuser
from tests.support.api import refused, sale
from tests.support.replica import eventually


def store_settings(url, studio, settings):
    with superuser(url) as connection:
        change = "settings = settings || %s, version = version + 1"
        query = f"update tenants set {change} where tenant_id = %s"
        connection.execute(query, [settings, studio.tenant_id])


def step_to(studio, micros):
    return studio.PutCurrency(currency={"code": "GEM", "step_micros": micros}).currency.step_micros


def test_a_later_releases_setting_is_ignored_and_kept(database_url, studio):
    store_settings(database_url, studio, '{"from_later": [1]}')
    studio.top_up("ada", 5)
    studio.UpdateSettings(settings={"session_max_movements": 7})
    with superuser(database_url) as connection:
        query = "select settings from tenants where tenant_id = %s"
        (settings,) = connection.execute(query, [studio.tenant_id]).fetchone()
    assert (settings["from_later"], settings["session_max_movements"]) == ([1], 7)


def test_unreadable_settings_fail_only_their_tenant(database_url, ledger, new_studio):
    sound, spoilt, tenants = new_studio(), new_studio(), Tenants(ledger.database)
    store_settings(database_url, spoilt, '{"co_write": "perhaps"}')
    try:
        found = tenants.configs([sound.tenant_id, spoilt.tenant_id, 60_000])
        assert {key: config.name for key, config in found.items()} == {sound.tenant_id: sound.name}
        with pytest.raises(msgspec.ValidationError, match="co_write"):
            tenants.config(spoilt.tenant_id)
    finally:
        store_settings(database_url, spoilt, '{"co_write": false}')


def test_a_step_changes_until_money_has_moved(studio):
    studio.PutCurrency(currency={"code": "GOLD"})
    studio.top_up("ada", 1, "GOLD")
    with refused("INSUFFICIENT_FUNDS"):
        studio.Charge(sale=sale("hat", "ada", 1))
    assert step_to(studio, 100) == 100
    with refused("INVALID_REQUEST", "multiple of 100"):
        studio.top_up("ada", 150)
    studio.top_up("ada", 200)
    with refused("INVALID_REQUEST", "is 100 and cannot change, since GEM has been used"):
        step_to(studio, 1)
    assert step_to(studio, 100) == 100


def test_a_new_step_must_fit_the_price_of_every_offer(studio):
    studio.PutCatalogue(offers=[{"sku": "hat", "currency": "GEM", "price_micros": 150}])
    with refused("INVALID_REQUEST", "must divide the price of the offer 'hat'"):
        step_to(studio, 100)
    assert step_to(studio, 50) == 50


def test_a_step_does_not_change_under_a_first_use_that_is_being_committed(database_url, studio):
    waiting = "select count(*) from pg_locks where not granted"
    # The top-up has checked its amount and written it, and waits at its very end.
    gate = """
        create function public.wait_at_gate() returns trigger language plpgsql
        set lock_timeout = 0 as 'begin perform pg_advisory_xact_lock(7); return null; end';
        create constraint trigger gate after insert on fleetledger.claims initially deferred
        for each row execute function public.wait_at_gate();
        select pg_advisory_lock(7)
    """
    with ThreadPoolExecutor(2) as threads, psycopg.connect(database_url, autocommit=True) as keeper:
        keeper.execute(gate)
        top_up = threads.submit(studio.top_up, "ada", 150)
        eventually(lambda: keeper.execute(waiting).fetchone() == (1,))
        change = threads.submit(step_to, studio, 100)
        eventually(lambda: change.done() or keeper.execute(waiting).fetchone() == (2,))
        keeper.execute("select pg_advisory_unlock(7)")
        top_up.result()
        keeper.execute("drop function public.wait_at_gate cascade")
        with refused("INVALID_REQUEST", "has been used"):
            change.result()
