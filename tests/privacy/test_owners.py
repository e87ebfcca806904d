"""Exporting an owner, and erasing their notes and metadata."""

import json
from datetime import UTC, datetime
from itertools import count

import psycopg
import pytest

from ledger_core import audit
from ledger_core.jobs import follow_ups
from ledger_core.ledger import Context, Ledger
from ledger_core.postgres import schema
from ledger_core.privacy import erasing, owners
from ledger_core.reports import orders
from ledger_core.rules.erasure import EraseOwner
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.api import store
from tests.api.calls import seconds
from tests.audit.tampering import superuser, tamper, trial
from tests.cli.conftest import Commands
from tests.database.make_stored import STORED
from tests.database.test_stored_data import restore
from tests.privacy.conftest import kill_at_lock, rows_where
from tests.support.api import order, refused, sale, transfer
from tests.support.replica import eventually

ALWAYS = {"start_time": seconds(0), "end_time": seconds(2**33)}
# It has to survive JSON, arrays and the separators of lines and segments.
AWKWARD = '\n\f"\\é'


@pytest.fixture
def secret(studio):
    return f"<{studio.name}>"


@pytest.fixture
def writes(studio, secret):
    """Gives ann text of every kind. Returns calls that must replay for ever."""

    def about(what):
        return {"metadata": {"about": f"{secret}{what}"}}

    def why(what):
        return {"note": f"{secret}{what}{AWKWARD}"}

    store.put(studio, store.offer("kit", store.potions(3)))
    studio.top_up("bob", 1_000)
    money = {"owner_id": "ann", "currency": "GEM", "amount_micros": 10}
    studio.TopUp(top_up_id="big", **money | {"amount_micros": 10_000}, **about("top-up"))
    server = studio.game_server("arena", {"ann": 1_000, "bob": 1_000}, allow_transfers=True)
    mixed = [
        {"sale": sale("plain", "bob", 5)},
        {"sale": sale("recorded", "ann", 5, **about("recorded"))},
        {"sale": sale("his", "bob", 500, "ann", metadata={"about": "bob's"})},
    ]
    gift = transfer("gift", {"bob": -2, "ann": 2}, **about("transfer"))
    calls = [
        lambda: server.BatchRecord(requests=mixed),
        lambda: studio.Charge(sale=store.buying("charged", "kit", **about("charged"))),
        lambda: studio.Refund(
            refund_id="r", order=order("charged", "ann"), amount_micros=1, **why("refund")
        ),
        lambda: studio.Hold(sale=sale("held", "ann", 7, **about("hold")), ttl=seconds(999)),
        lambda: studio.Subscribe(sale=sale("club", "ann", 2, **about("club")), period=seconds(1)),
        lambda: studio.PostTransfer(transfer=gift),
        lambda: studio.TopUp(top_up_id="disputed", **money),
        lambda: studio.Chargeback(top_up_id="disputed", **why("chargeback")),
        lambda: studio.GrantItems(
            grant_id="g", owner_id="ann", grants=[store.SKIN], **why("grant")
        ),
    ]
    for call in calls:
        call()
    server.Settle(scope="arena")
    studio.Payout(payout_id="p", **money, destination="PAYOUT_DESTINATION_EXTERNAL")
    studio.ReversePayout(payout_id="p", **why("payout"))
    thief = studio.game_server("den", {"ann": 9}, allow_transfers=True)
    thief.Record(transfer=transfer("theft", {"ann": -9, "mal": 9}, **about("theft")))
    studio.Undo(selection=ALWAYS | {"scope": "den"}, **why("undo"))
    studio.SetFrozen(owner_id="ann", frozen=True, **why("freeze"))
    studio.SetFrozen(owner_id="ann", frozen=False)
    return calls


def traces(url, secret):
    return rows_where(url, f"strpos(t::text, '{secret}') > 0")


def findings(ledger, studio):
    report = audit.verify(ledger.database, studio.tenant_id)
    return list(map(report.describe, report.findings))


def exported(run, owner_id="ann"):
    return json.loads(run("owner", "export", owner_id).stdout)


def test_the_export_has_everything_and_erasure_takes_only_the_text(
    run, studio, writes, secret, database_url, ledger, monkeypatch
):
    monkeypatch.setattr(owners, "PAGE_ROWS", 2)
    monkeypatch.setattr("fleetledger_server.cli.listing.MAX_PAGE_SIZE", 2)
    run("spending-limit", "set", "ann", "5", "GEM", "--per", "day")
    before = exported(run)
    assert [name for name, section in before.items() if not section] == [
        "erase_time",
        "archived_before",
    ]
    bought = [each["order_id"] for each in before["orders"]]
    assert bought == ["club", "held", "charged", "recorded"]
    assert [each["note"] for each in before["payouts"]] == ["", f"{secret}payout{AWKWARD}"]
    kinds = "top-up recorded charged refund hold club transfer chargeback grant theft undo freeze"
    assert [k for k in kinds.split() if secret + k not in json.dumps(before)] == []
    assert traces(database_url, secret).keys() == {"segments", "transactions", "owners"}

    run("owner", "erase", "ann", expect=1)
    run("owner", "erase", "anne", "--yes", expect=1)
    assert exported(run) == before
    done = run.json("owner", "erase", "ann", "--yes")
    assert done["erased"]["lines"] == 10 and done["out_of_reach"]["lines"] == 0
    assert traces(database_url, secret) == {}
    assert findings(ledger, studio) == []
    after = exported(run)
    assert after["lines"] == [each | {"note": "", "metadata": {}} for each in before["lines"]]
    assert after["actions"][0]["summary"] == "erased the notes and metadata of ann"
    assert after["erase_time"] == done["time"]
    assert exported(run, "bob")["orders"][0]["metadata"] == {"about": "bob's"}

    for call in writes:
        call()
    assert exported(run) == after
    studio.Capture(order=order("held", "ann"))
    studio.Refund(refund_id="again", order=order("recorded", "ann"))
    assert run.json("owner", "erase", "ann", "--yes")["erased"] == {"lines": 0, "memos": 0}
    studio.Charge(sale=sale("new", "ann", 1, metadata={"about": "later"}))
    assert exported(run)["lines"][0]["metadata"] == {"about": "later"}


def test_nothing_copies_text_that_an_unfinished_erasure_covers(
    studio, writes, secret, database_url, ledger
):
    context = ledger.tenant(studio.name)
    studio.Record(scope="s", transfer=transfer("t", {"bob": -1, "ann": 1}, metadata={"a": secret}))
    context.run(EraseOwner("ann"))
    before = traces(database_url, secret)
    studio.Capture(order=order("held", "ann"))
    studio.Refund(refund_id="again", order=order("recorded", "ann"))
    studio.Chargeback(top_up_id="big", chargeback_id="c", amount_micros=1)
    studio.Undo(selection=ALWAYS | {"scope": "s"}, note="late")

    def is_renewed():
        follow_ups.run(context, Renew(context.caller, OrderKey("ann", "club")))
        return orders.subscription(context, OrderKey("ann", "club")).renewal_count

    eventually(is_renewed)
    assert traces(database_url, secret) == before


def test_an_erasure_may_be_killed_at_any_step(
    studio, writes, secret, database_url, ledger, monkeypatch
):
    lock = f"select from transactions where tenant_id = {studio.tenant_id} for update"
    kill_at_lock(database_url, lock, "owner", "erase", "ann", "--yes", "--tenant", studio.name)
    assert traces(database_url, secret).keys() == {"transactions"}
    assert findings(ledger, studio) == []

    studio.Charge(sale=sale("more", "ann", 1, metadata={"about": secret}))
    read = Context.read
    for last_step in count():
        steps = iter(range(last_step))
        monkeypatch.setattr(Context, "read", lambda *a, s=steps: (next(s), read(*a))[1])
        try:
            erasing.erase(ledger.tenant(studio.name), "ann")
            break
        except (StopIteration, RuntimeError):
            assert findings(ledger, studio) == []
    assert last_step > 10 and traces(database_url, secret) == {}


def test_verify_tells_an_erasure_from_tampering(studio, ledger, request, database_url):
    cases = {
        "update segments set texts = replace(texts, 'charged', 'x')": "not match its digest",
        "update segments set texts = '{\"salt\":\"\"}' where texts = ''": "not match its digest",
        "update segments set texts = ''": "its text is gone, but no erasure covers it",
        "update transactions set note = replace(note, 'grant', 'x')": "not match its hash",
        "update transactions set note = null": "its text is gone, but no erasure covers it",
        "update erasures set time = now()": "erasure of 'ann': time is",
        "update erasures set owner_id = 'bob'": "erasure of 'bob': no action set it",
    }
    erasing.erase(ledger.tenant(studio.name), "ann")
    request.getfixturevalue("writes")
    with superuser(database_url) as connection:
        for statement, problem in cases.items():
            with trial(connection) as found:
                connection.execute("set local fleetledger.removing = on")
                connection.execute(statement)
                assert problem in found(tenant_id=studio.tenant_id), statement


def test_no_money_moves_on_altered_text(studio, database_url):
    studio.top_up("ann", 9)
    studio.Charge(sale=sale("charged", "ann", 1, metadata={"a": "true"}))
    studio.Record(scope="s", sale=sale("recorded", "ann", 1, metadata={"a": "true"}))
    swap = "update segments set texts = replace(texts, %s, %s) where tenant_id = %s"
    tamper(database_url, "segments", swap, '"true"', '"false"', studio.tenant_id)
    with refused("CHAIN_BROKEN"):
        studio.Refund(refund_id="r", order=order("charged", "ann"))
    with refused("CHAIN_BROKEN"):
        studio.Settle(scope="s")
    tamper(database_url, "segments", swap, '"false"', '"true"', studio.tenant_id)


def test_sql_reads_text_and_the_serving_role_cannot_change_it(studio, database_url):
    studio.top_up("ann", 9)
    studio.Charge(sale=sale("o", "ann", 1, metadata={"a": "b"}))
    with superuser(database_url) as connection:
        connection.execute(f"set role {schema.CONFINED_ROLE}")
        connection.execute(f"set fleetledger.tenant = {studio.tenant_id}")
        connection.execute("set fleetledger.removing = on")
        for statement in ("update segments set texts = ''", "delete from segments"):
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
        assert connection.execute("select is_removing()").fetchone() == (False,)
        connection.execute("select erase_texts('ann', array(select id from lines), '{}')")
        details = connection.execute("select detail from lines where kind = 'sale'").fetchall()
    assert details == [({"metadata": {"a": "b"}},)]


def test_text_in_the_released_format_is_counted_and_stays(cluster, tmp_path):
    url = restore(cluster, min(STORED.rglob("*.gz")), tmp_path)
    schema.migrate(url)
    with Ledger(url) as ledger:
        run = Commands(url, ledger.tenants.all()[0].name)
        left = [run.json("owner", "erase", n, "--yes")["out_of_reach"] for n in ("cid", "maker")]
        assert [(each["lines"], each["memos"]) for each in left] == [(1, 0), (0, 1)]
        assert audit.verify(ledger.database).findings == []
    cid = exported(run, "cid")
    assert "card\nstolen" in [line["note"] for line in cid["lines"]]
    assert cid["freeze"] == {"frozen": True, "note": ""}


def test_both_say_what_is_archived_and_erasure_reaches_what_stayed(
    run, studio, writes, secret, database_url, ledger, tmp_path
):
    studio.DrainAccruals()
    studio.Record(scope="open", sale=sale("unsettled", "ann", 1, metadata={"about": secret}))
    run(
        "archive",
        "--tenant",
        studio.name,
        "--before",
        datetime.now(UTC).isoformat(),
        "--to",
        tmp_path,
    )
    studio.Charge(sale=sale("new", "ann", 1, metadata={"about": secret}))
    found = exported(run)
    assert found["archived_before"] and [n["reference_id"] for n in found["lines"]] == ["new"]
    left = run.json("owner", "erase", "ann", "--yes")["out_of_reach"]
    assert (left["archive_parts"], left["archived_before"]) == (1, found["archived_before"])
    assert traces(database_url, secret) == {}
    run("verify", "--tenant", studio.name, "--archive", tmp_path)
