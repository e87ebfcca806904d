"""A read that reaches into the archive says so, and one that does not is whole."""

import json
from types import SimpleNamespace
from urllib.error import HTTPError
from urllib.request import ProxyHandler, Request, build_opener

import pytest

import fleetledger
from ledger_core.errors import Refusal
from ledger_core.importing.progress import Progress
from ledger_core.importing.reconciliation import reconcile
from ledger_core.model.cuts import time_text
from ledger_core.reports import period
from tests.adoption.conftest import csv_file
from tests.api.store import buying, offer, potions, put
from tests.audit.history import create_studio
from tests.console.browser import Browser, staff_token
from tests.support.api import order, refused
from tests.support.archive import Shelf, now
from tests.support.replica import run_command

ANN = {"owner_id": "ann", "currency": "GEM"}


def at(micros):
    return {"seconds": micros // 10**6, "nanos": micros % 10**6 * 1_000}


@pytest.fixture(scope="module")
def past(database_url, ledger, replica, tmp_path_factory):
    """ann buys twice before the cut and once after it, and dee only after it."""
    studio = create_studio(ledger, replica, "north")
    studio.PutCurrency(currency={"code": "GEM", "step_micros": 1})
    put(studio, offer("kit", potions(5)))
    start = now()
    studio.top_up("ann", 1_000)
    server = studio.game_server("arena", {"ann": 1_000})
    early = studio.ListEvents().cursor
    charged = server.Charge(sale=buying("old-1", "kit")).confirmation
    server.Record(sale=buying("old-2", "kit"))
    server.Settle(scope="arena")
    studio.DrainAccruals()
    caught_up, cut = studio.ListEvents().cursor, now()
    server.Record(sale=buying("new", "kit"))
    server.Settle(scope="arena")
    studio.top_up("dee", 7)
    shelf = Shelf(database_url, ledger, "north", tmp_path_factory.mktemp("place"))
    shelf.archive(cut)
    token_id = studio.ListTokens(scope="arena").tokens[0].token_id
    return SimpleNamespace(**locals())


LISTS = {
    "ListStatement": ("lines", ANN | {"with_balances": True}),
    "ListOwnerOrders": ("orders", ANN),
    "ListOrders": ("orders", {"scope": "arena"}),
    "ListSessions": ("sessions", {"scope": "arena"}),
    "ListEarnings": ("lines", {"owner_id": "cy", "currency": "GEM"}),
    "ListItemHistory": ("events", {"owner_id": "ann"}),
    "ListTokenLines": ("lines", None),
}


@pytest.mark.parametrize("method", LISTS)
def test_a_list_gives_what_remains_and_then_refuses(past, method):
    field, asked = LISTS[method]
    call, asked = getattr(past.studio, method), asked or {"token_id": past.token_id}
    page = call(**asked)
    assert len(getattr(page, field)) == 1
    with refused("ARCHIVED", time_text(past.cut)):
        call(**asked, page_token=page.next_page_token)


def test_a_statement_is_whole_from_the_cut_on(past):
    page = past.studio.ListStatement(**ANN, start_time=at(past.cut), with_balances=True)
    assert [(n.amount_micros, n.balance_micros) for n in page.lines] == [(-100, 700)]
    assert not page.next_page_token
    assert not past.studio.ListStatement(owner_id="dee", currency="GEM").next_page_token
    assert past.studio.GetToken().archived_before.ToMicroseconds() == past.cut


def test_the_feed_goes_on_for_a_reader_who_had_caught_up(past):
    for asked in ({"cursor": past.caught_up}, {"start_time": at(past.cut)}):
        page = past.studio.ListEvents(**asked)
        assert [line.amount_micros for line in page.lines] == [-100, 7]
        assert not past.studio.ListEvents(cursor=page.cursor).lines


def test_a_range_that_starts_in_the_archive_is_refused(past):
    studio, old = past.studio, at(past.cut - 1)
    chosen = {"scope": "arena", "start_time": old, "end_time": at(now())}
    for call in (
        lambda: studio.ListStatement(**ANN, start_time=old),
        lambda: studio.ListStatement(**ANN, end_time=old),
        lambda: studio.ListEvents(),
        lambda: studio.ListEvents(cursor=past.early),
        lambda: studio.ListEvents(start_time=old),
        lambda: studio.GetTrialBalance(currency="GEM", end_time=old),
        lambda: studio.GetOutstanding(currency="GEM", end_time=old),
        lambda: studio.GetUndoPreview(selection=chosen),
        lambda: studio.Undo(selection=chosen, note="stolen"),
        lambda: studio.GetTransaction(transaction_id=past.charged.transaction_id),
        lambda: studio.ListOrderLines(order=order("old-1", "ann")),
        lambda: studio.GetOrderShares(order=order("old-2", "ann")),
    ):
        with refused("ARCHIVED"):
            call()


def test_a_report_from_the_cut_ties_out(past):
    rows = [row for _, row in period.report(past.shelf.context, ["GEM"], past.cut, now())]
    assert [r.amount_micros for r in rows if r.section == "sales_by_sku"] == [100]
    assert all(row.ties_out for row in rows)
    with pytest.raises(Refusal, match="the report reaches into history before"):
        period.report(past.shelf.context, ["GEM"], past.start, now())


def test_the_sdk_raises_archived(past, replica):
    client = fleetledger.Client(replica.address, past.studio.token)
    with client, pytest.raises(fleetledger.Archived):
        list(client.statement("ann", "GEM"))


def test_the_command_line_prints_what_remains_and_fails(past, database_url):
    asked = "statement", "ann", "GEM", "--tenant", "north", "--json"
    done = run_command(database_url, *asked, expect=1)
    assert len(json.loads(done.stdout)) == 1
    assert f"before {time_text(past.cut)}, which is archived" in done.stderr


def test_the_console_says_where_its_lists_stop(past, replica):
    browser = Browser(replica.console_address, staff_token(past.studio, "READER").token)
    for path, name in [("/", ""), ("/player", "ann"), ("/player", "cy"), ("/server", "arena")]:
        page = browser.get(path, id=name)
        assert page.status == 200 and "is archived. Lists stop there" in page.text, path
    assert "has been archived" in browser.get("/order", buyer="ann", id="old-1").text
    assert "archived history before" in browser.get("/actions").text.lower()
    assert "/order?" in browser.get("/search", q="ann old-1").headers["location"]


def test_json_has_the_reason(past, replica):
    address = f"http://{replica.http_address}/fleetledger.v1.ReportService/ListEvents"
    headers = {"authorization": f"Bearer {past.studio.token}", "content-type": "application/json"}
    with pytest.raises(HTTPError) as caught:
        build_opener(ProxyHandler({})).open(Request(address, b"{}", headers), timeout=10)
    assert (caught.value.code, caught.value.headers["fleetledger-reason"]) == (400, "ARCHIVED")


def test_a_reconciliation_must_start_at_the_cut(past):
    def compare(since):
        old = csv_file("reference_id,owner_id,currency,amount\nnew,ann,GEM,-0.0001\n")
        with reconcile(past.shelf.context, old, Progress(), since) as compared:
            return [found.owner_id for found in compared.discrepancies]

    assert compare(past.cut) == ["dee"]
    with pytest.raises(Refusal, match="which is archived"):
        compare(0)
