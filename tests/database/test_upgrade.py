"""From the latest release to this one, under load."""

import json
import re
from pathlib import Path

import grpc
import psycopg
import pytest

from ledger_core.postgres import schema
from tests.audit.history import DAY, UNIT
from tests.audit.tampering import superuser
from tests.database.released import Release
from tests.database.writer import create_role, login, owned_database
from tests.support.api import Studio, sale
from tests.support.postgres import HOST, free_port
from tests.support.replica import Replica, eventually, run_command
from tests.support.tools import ROOT

CLIENT = Path(__file__).with_name("released_client.py")
PURSE = 100_000 * UNIT


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return Release(tmp_path_factory.mktemp("release"))


def output(done):
    assert done.returncode == 0, done.stderr
    return done.stdout


def leave_things_open(studio):
    """A hold, a session, a parked share and a subscription. Gives the game server."""
    studio.PutCurrency(currency={"code": "GEM", "fee_basis_points": 1_000})
    studio.UpdateSettings(settings={"co_write": True, "session_max_age": DAY})
    for owner_id in ("ada", "charged", "recorded", "still", "member"):
        studio.top_up(owner_id, PURSE)
    server = studio.game_server("arena", {"ada": PURSE, "recorded": PURSE})
    for order_id in ("cape", "boots"):
        server.Record(sale=sale(order_id, "ada", 10 * UNIT, "tailor"))
    studio.Hold(sale=sale("held", "ada", 5 * UNIT), ttl={"seconds": 3_600})
    studio.Charge(sale=sale("hat", "ada", 10 * UNIT, "hatter"))
    studio.Subscribe(sale=sale("pass", "member", UNIT), period={"seconds": 1})
    return server


def wait_for_sales(studio):
    for buyer_id in ("charged", "recorded"):
        goal = studio.balance(buyer_id).available_micros - 3 * UNIT
        eventually(lambda: studio.balance(buyer_id).available_micros <= goal, 60)  # noqa: B023


def check_shut_out(old, studio):
    for call in (lambda: studio.balance("ada"), lambda: studio.top_up("ada", 1)):
        with pytest.raises(grpc.RpcError) as caught:
            call()
        assert caught.value.code() is grpc.StatusCode.UNAVAILABLE
    eventually(lambda: not old.is_ready())


def follow(studio, cursor):
    line_ids = []
    while (page := studio.ListEvents(cursor=cursor, page_size=1_000)).lines:
        line_ids += [line.line_id for line in page.lines]
        cursor = page.cursor
    return line_ids


def check_the_load(studio, report):
    for buyer_id in ("charged", "recorded"):
        assert studio.balance(buyer_id).available_micros == PURSE - report[buyer_id] * UNIT
    assert report["figures"] == [PURSE // UNIT]
    assert (report["captured"], report["statement"]) == (True, [1])
    co_writes = report["co_writes"]
    assert studio.balance("mirrored").available_micros == co_writes.count([1, "posted"]) * UNIT
    later = {outcome for version, outcome in co_writes if version > 1}
    assert later and later <= {"timed_out", "not_set_up"}


def finish_what_was_open(url, studio):
    assert studio.Charge(sale=sale("hat", "ada", 10 * UNIT, "hatter")).confirmation.replayed
    assert studio.balance("hatter").parked_micros == 9 * UNIT
    studio.Settle(scope="arena")
    studio.DrainAccruals()
    earned = [studio.balance(seller_id).earned_micros for seller_id in ("hatter", "tailor")]
    assert earned == [9 * UNIT, 18 * UNIT]
    ada = studio.balance("ada")
    assert (ada.available_micros, ada.held_micros) == (PURSE - 36 * UNIT, 0)
    with Replica(url):
        eventually(lambda: studio.balance("member").available_micros < PURSE - UNIT)


def test_an_upgrade_under_load_loses_nothing(cluster, release, tmp_path):
    admin_url = owned_database(cluster, "ledger_owner")
    owner_url = login(admin_url, "ledger_owner")
    url = login(admin_url, create_role(cluster, "ledger_serving"))
    output(release.run(owner_url, "migrate", "--serving-role", "ledger_serving"))
    token = output(release.run(url, "tenant", "create", "studio")).strip()
    key, checkpoint = tmp_path / "key", tmp_path / "checkpoint"
    output(release.run(url, "checkpoint", "--new-key", key))
    new_address = f"{HOST}:{free_port()}"

    with release.serve(url, "--no-worker") as old:
        studio = Studio(old.channel, token, "studio", 1)
        server = leave_things_open(studio)
        checkpoint.write_text(output(release.run(url, "checkpoint", "--private-key", key)))
        early = studio.ListEvents(page_size=3)
        client = release.start(CLIENT, url, token, server.token, old.address, new_address)
        try:
            wait_for_sales(studio)
            eventually(lambda: studio.balance("mirrored").available_micros)
            # With no --serving-role: the role that serves already gets the new tables' rights.
            assert "Replicas of 0.1 now refuse" in run_command(owner_url, "migrate").stdout
            check_shut_out(old, studio)
            with Replica(url, "--no-worker", env={"FLEETLEDGER_LISTEN": new_address}) as new:
                new.address = new_address
                studio = Studio(new.new_channel(), token, "studio", 1)
                wait_for_sales(studio)
                check_the_load(studio, json.loads(client.communicate("\n", timeout=120)[0]))
                seen = [line.line_id for line in early.lines] + follow(studio, early.cursor)
                assert sorted(seen) == sorted(follow(studio, ""))
                finish_what_was_open(url, studio)
                assert not old.is_ready()
                assert not re.search("Traceback|INTERNAL", old.output() + old.fetch("/metrics"))
        finally:
            client.kill()
            client.wait()

    assert "upgrade fleetledger" in release.run(url, "serve").stderr
    run_command(url, "verify", "--checkpoint", checkpoint, "--public-key", f"{key}.pub")


def test_people_query_on_while_the_release_is_shut_out(cluster, release):
    url = cluster.create_database()
    output(release.run(url, "migrate"))
    output(release.run(url, "tenant", "create", "studio"))
    confined = f"set role {schema.CONFINED_ROLE}; set fleetledger.tenant = 'all'"
    read_only = "select current_setting('transaction_read_only')"
    with superuser(url) as person:
        person.execute(confined)
        with psycopg.connect(url, autocommit=True, application_name="fleetledger") as replica:
            replica.execute(confined)
            assert schema.migrate(url).has_fenced_replicas
            assert schema.migrate(url).has_fenced_replicas
            assert person.execute("select name from tenants").fetchall() == [("studio",)]
            assert person.execute("select count(*) from lines").fetchone() == (0,)
            with pytest.raises(psycopg.errors.QueryCanceled, match="use SHOW"):
                person.execute(read_only)
            with pytest.raises(psycopg.errors.QueryCanceled, match="needs a newer release"):
                replica.execute("select name from fleetledger.tenants")
        eventually(lambda: not schema.migrate(url).has_fenced_replicas)
        assert person.execute(read_only).fetchone() == ("off",)


def test_what_the_releases_commit_prepares_still_parses(cluster, release, tmp_path):
    """It prepares its reads before it meets the fence, and would answer INTERNAL if one failed."""
    url = cluster.create_database()
    output(release.run(url, "migrate"))
    schema.migrate(url)
    script = tmp_path / "queries.py"
    script.write_text(
        "import json\nfrom ledger_core.store.queries import named_queries\n"
        "print(json.dumps([query.sql.decode() for query in named_queries('read').values()]))"
    )
    queries = json.loads(release.start(script).communicate(timeout=60)[0])
    with superuser(url) as connection:
        prepared = [connection.pgconn.prepare(b"", query.encode()) for query in queries]
        assert {result.error_message for result in prepared} == {b""}


def test_no_query_of_ours_is_caught_by_the_fence_for_probes():
    caught = re.compile(r"(?<!pg_catalog\.)current_setting\('[\w.]+'\)")
    paths = [path for top in ("ledger_core", "server") for path in (ROOT / top).rglob("*")]
    sources = [path for path in paths if path.suffix in (".py", ".sql")]
    code = {path: re.sub(r"(?m)^\s*--.*", "", path.read_text()) for path in sources}
    assert [name for name, text in code.items() if caught.search(text)] == []
