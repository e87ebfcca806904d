"""The console over HTTP: who gets in, what pages show, and what forms do."""

import csv
import io
import re
import socket
from contextlib import ExitStack, suppress
from datetime import UTC, datetime
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

import pytest

from fleetledger_server.console.app import FORMS, PAGES
from fleetledger_server.console.charts import chart
from fleetledger_server.console.sessions import COOKIE
from fleetledger_server.runtime.settings import DEFAULT_CONSOLE
from tests.api.calls import seconds
from tests.console.browser import UNIT, Browser, furnish, staff_token
from tests.support.api import at_once, order, sale
from tests.support.replica import Replica

GOODWILL = "/goodwill?id=ann"


@pytest.fixture
def sign_in(studio, replica):
    return lambda role: Browser(replica.console_address, staff_token(studio, role).token)


@pytest.fixture
def agent(sign_in):
    return sign_in("SUPPORT")


def test_every_page_needs_a_session_and_leads_back_after_it(studio, replica):
    stranger = Browser(replica.console_address)
    for path in PAGES | FORMS:
        assert stranger.get(path).headers["location"].startswith("/sign-in")
    assert stranger.get("/player?path=x").status == 303
    way_in = stranger.get("/player", id="a b").headers["location"]
    assert stranger.post(way_in, {"token": studio.token}).headers["location"] == "/player?id=a+b"
    for elsewhere in ("//host.invalid", "/%5Chost.invalid", "https://host.invalid"):
        page = stranger.post(f"/sign-in?next={elsewhere}", {"token": studio.token})
        assert page.headers["location"] == "/"


def test_a_game_server_or_a_bad_token_cannot_sign_in(studio, replica):
    for token, advice in ((studio.game_server("a").token, "cannot sign in"), ("é", "is unknown")):
        page = Browser(replica.console_address).post("/sign-in", {"token": token})
        assert (page.status, page.headers["set-cookie"]) == (403, None)
        assert advice in page.text


def test_the_cookie_is_private_and_ends_with_the_token(studio, replica):
    made, browser = staff_token(studio, ttl=seconds(600)), Browser(replica.console_address)
    cookie = browser.post("/sign-in", {"token": made.token}).headers["set-cookie"]
    assert "HttpOnly" in cookie and "SameSite=lax" in cookie and made.token not in cookie
    assert 500 < int(re.search(r"Max-Age=(\d+)", cookie)[1]) <= 601
    proxied = {"origin": f"https://{replica.console_address}"}
    assert (
        "Secure" in browser.post("/sign-in", {"token": made.token}, proxied).headers["set-cookie"]
    )
    assert browser.get("/").status == 200
    studio.RevokeToken(token_id=made.token_id)
    assert "Your session has ended" in browser.get(browser.get("/").headers["location"]).text


def test_signing_out_or_an_altered_cookie_ends_the_session(agent):
    cookie = agent.cookies[COOKIE]
    agent.post("/sign-out", agent.get("/").fields)
    assert agent.get("/").status == 303
    agent.cookies[COOKIE] = cookie[:40] + cookie[40:60][::-1] + cookie[60:]
    assert agent.get("/").status == 303


def test_another_replica_finds_a_port_and_takes_the_same_session(agent, database_url):
    with ExitStack() as taken:
        with suppress(OSError):
            taken.enter_context(socket.create_server(DEFAULT_CONSOLE))
        with Replica(database_url, "--no-worker", env={"FLEETLEDGER_CONSOLE_LISTEN": ""}) as other:
            fields = agent.get(GOODWILL).fields | {"amount": "1", "currency": "GEM", "reason": "r"}
            agent.address = re.search(r"the console is at http://(\S+)/", other.output())[1]
            assert agent.address != str(DEFAULT_CONSOLE)
            assert agent.post(GOODWILL, fields).headers["location"].endswith("done=goodwill")


def test_a_form_from_elsewhere_changes_nothing(studio, agent, sign_in):
    fields = agent.get("/freeze?id=ann").fields | {"reason": "r"}
    others = sign_in("SUPPORT").get("/").fields["csrf"]
    for csrf in ("", "é", others):
        assert agent.post("/freeze?id=ann", fields | {"csrf": csrf}).status == 403
    for headers in ({"sec-fetch-site": "same-site"}, {"origin": "null"}):
        assert agent.post("/freeze?id=ann", fields, headers).status == 403
        assert agent.post("/sign-in", {"token": studio.token}, headers).status == 403
    assert agent.post("/freeze?id=ann", fields | {"more": "x" * 40_000}).status == 400
    agent.get("/freeze", id="ann", **fields)
    assert not studio.balance("ann").frozen


def test_each_role_sees_and_may_use_only_its_buttons(studio, sign_in):
    pages = [page for page in furnish(studio) if urlsplit(page).path in PAGES]
    staffs = {"/refund", "/release", "/cancel", "/goodwill", "/freeze", "/remove"}
    for role, expected in (("BACKEND", staffs | {"/undo"}), ("SUPPORT", staffs), ("READER", set())):
        browser = sign_in(role)
        linked = {urlsplit(link).path for page in pages for link in browser.get(page).links}
        assert linked & FORMS.keys() == expected
    assert browser.get("/freeze?id=ann").status == 403
    assert browser.post("/freeze?id=ann", browser.get("/").fields | {"reason": "r"}).status == 403
    assert not studio.balance("ann").frozen


def test_players_text_stays_text_on_every_page(studio, sign_in):
    def hostile(name):
        return f"=../{name}\u202e\"'><blink onfocus=x>&#{{{{7*7}}}}"

    pages, browser = furnish(studio, hostile), sign_in("BACKEND")
    assert {urlsplit(page).path for page in pages} == {*PAGES, *FORMS} - {"/report.csv"}
    links = set()
    for address in [*pages, "/sign-in"]:
        page = browser.get(address)
        assert page.status == 200, address
        assert "<blink" not in page.html and "\u202e" not in page.text, address
        for _, attributes in page.elements:
            assert not [name for name in attributes if name.startswith("on") or name == "style"]
            assert (attributes.get("href") or attributes.get("src") or "/")[0] in "/#"
        assert page.headers["content-security-policy"].startswith("default-src 'none'; ")
        assert "unsafe" not in page.headers["content-security-policy"]
        assert page.headers["cache-control"] == "no-store"
        links |= {link.partition("#")[0] for link in page.links}
    assert hostile("ann").replace("\u202e", r"\u202e") in browser.get(pages[5]).text
    assert {browser.get(link).status for link in links - {"", *pages}} == {200}

    report = browser.get("/report.csv", month=f"{datetime.now(UTC):%Y-%m}")
    rows = list(csv.reader(io.StringIO(report.html)))
    (sold,) = [row for row in rows if row[1] == "sales_by_sku" and "hat" in row[2]]
    assert sold[2].startswith("'=../hat") and sold[3:5] == ["1", "10"]


def test_a_players_page_has_the_running_balance_in_the_viewers_zone(studio, agent):
    furnish(studio)
    agent.cookies["fleetledger_zone"] = "Asia/Tokyo"
    page = agent.get("/player", id="ann")
    minus = "\N{MINUS SIGN}"
    assert [row[2:] for row in page.rows[:5]] == [
        ["+1", "983"],
        [f"{minus}3", "982"],
        [f"{minus}5", "985"],
        [f"{minus}10", "990"],
        ["+1,000", "1,000"],
    ]
    (newest,) = studio.ListStatement(owner_id="ann", currency="GEM", page_size=1).lines
    assert page.rows[0][0].endswith(f"{newest.time.ToDatetime(ZoneInfo('Asia/Tokyo')):%H:%M:%S}")
    for shown in ("15 of 500 GEM", "18 of 900 GEM", "club Active", "hat \u00d72", "agent-1"):
        assert shown in page.text
    assert agent.get("/player", id="ann", kind="hold").rows[0][2:] == [f"{minus}5", "985"]
    assert "No line matches" in agent.get("/player", id="ann", to="2020-01-01").text


def test_a_statement_goes_on_where_its_page_ended(studio, agent):
    studio.top_up("ann", 100 * UNIT)
    studio.BatchCharge(requests=[{"sale": sale(str(n), "ann", UNIT)} for n in range(17)])
    older = agent.get(agent.get("/player", id="ann").link("statement="))
    assert [row[3] for row in older.rows[:3]] == ["98", "99", "100"]


def test_an_orders_page_follows_the_money(studio, agent):
    furnish(studio)
    page = agent.get("/order", buyer="ann", id="o")
    receipt = studio.GetOrder(order=order("o", "ann")).order
    net = studio.GetTransaction(transaction_id=receipt.transaction_ids[0]).transaction
    assert "cy, with a share of 100% 9 GEM Credited by the settlement" in page.text
    assert "The platform 1 GEM" in page.text and "Back to ann 1 GEM" in page.text
    assert net.hash.hex() in page.text and net.journal_head_hash.hex() in page.text
    assert "Parked until the next drain" in agent.get("/order", buyer="ann", id="club").text
    studio.DrainAccruals()
    assert "credited by the drain" in agent.get("/order", buyer="ann", id="club").text


def test_the_overview_adds_up(studio, agent):
    furnish(studio)
    for name in ("minutes", "day", "month"):
        text = agent.get("/", range=name).text
        for figure in ("Issued 1,000 GEM", "Spent 12 GEM", "Outstanding 988 GEM", "drain1"):
            assert figure in text


@pytest.mark.parametrize("amounts", [[0, 0], [1, 3], [-7 * UNIT, 0], [-1, 10**24]])
def test_a_chart_holds_its_points_and_zero(amounts):
    drawn = chart(["a", "b"], amounts)
    assert all(0 <= y <= 100 for y in (drawn.zero, *(point.y for point in drawn.points)))
    assert 2 <= len(drawn.grid) <= 6


def test_search_takes_a_player_an_order_a_scope_or_a_token(studio, agent):
    furnish(studio)
    token_id = studio.GetToken().token.token_id
    for text, address in {
        "ann": "/player?id=ann",
        " cy ": "/player?id=cy",
        "ann o": "/order?buyer=ann&id=o",
        "arena": "/server?id=arena",
        "hat": "/catalogue?sku=hat",
        token_id: f"/token?id={token_id}",
    }.items():
        assert agent.get("/search", q=text).headers["location"] == address
    studio.top_up("arena", 1)
    assert "2 things are called arena" in agent.get("/search", q="arena").text
    assert studio.token not in agent.get("/search", q=studio.token).html


def test_bad_addresses_get_a_page_that_says_why(agent):
    for address, status in {
        "/nowhere": 404,
        "/static/nothing": 404,
        "/order?buyer=ann&id=o": 404,
        "/order?buyer=ann&id=o&renewal=-1": 400,
        "/player": 400,
        "/player?id=%00": 400,
        "/player?id=ann&from=soon": 400,
        "/player?id=ann&from=2026-03-01x09:00": 400,
        "/player?id=ann&to=9999-12-31": 400,
        "/player?id=ann&statement=x": 400,
        "/player?id=ann&currency=ORE": 400,
        "/?range=x": 400,
        "/order?path=x&self=y": 400,
        "/report.csv?month=2999-01": 400,
    }.items():
        page = agent.get(address)
        assert (page.status, "Go to the overview" in page.text) == (status, True), address
    agent.cookies["fleetledger_zone"] = "../nowhere"
    assert "Times are in UTC" in agent.get("/").text


@pytest.mark.parametrize("role", ["SUPPORT", "BACKEND"])
def test_a_double_click_acts_once_and_the_reason_is_on_record(studio, sign_in, role):
    furnish(studio)
    browser = sign_in(role)
    for address, typed in {
        "/refund?buyer=ann&id=o": {"amount": "2.5"},
        GOODWILL: {"amount": "20", "currency": "GEM"},
        "/release?buyer=ann&id=entry": {},
        "/cancel?buyer=ann&id=club": {},
        "/remove?id=ann": {},
        "/freeze?id=ann": {},
    }.items():
        fields = browser.get(address).fields | typed
        assert "Give a reason" in browser.post(address, fields | {"reason": " "}).text
        fields["reason"] = f"ticket for {address}"
        clicks = at_once(2 * [lambda a=address, f=fields: browser.post(a, f)])
        assert [page.status for page in clicks] == [303, 303]
        actions = studio.ListActions(owner_id="ann").actions
        assert [each.actor for each in actions if fields["reason"] in each.summary] == ["agent-7"]
    balance = studio.balance("ann")
    assert (balance.available_micros, balance.frozen) == (1_010_500_000, True)
    assert not studio.ListAllowances(scope="arena").allowances


def test_a_refusal_keeps_the_form_and_an_empty_amount_refunds_nothing(studio, agent):
    furnish(studio)
    assert "must be a number" in agent.submit("/refund?buyer=ann&id=o", amount="", reason="r").text
    over = agent.submit(GOODWILL, amount="101", currency="GEM", reason="kept")
    assert (over.status, over.fields["reason"]) == (400, "kept")
    assert studio.balance("ann").available_micros == 983 * UNIT
    fields = over.fields | {"currency": "GEM"}
    assert agent.post(GOODWILL, fields | {"amount": "1"}).status == 303
    assert "already gone through" in agent.post(GOODWILL, fields | {"amount": "2"}).text


def test_undo_shows_first_and_then_does_only_that(studio, sign_in):
    furnish(studio)
    browser, address = sign_in("BACKEND"), "/undo?scope=arena"
    preview = browser.submit(address)
    assert "Refunded 9 GEM" in preview.text and "Released 5 GEM" in preview.text
    assert studio.balance("ann").available_micros == 983 * UNIT
    studio.Charge(scope="arena", sale=sale("after the preview", "ann", UNIT))
    assert "Give a reason" in browser.post(address, preview.fields).text
    for _ in range(2):
        assert "<h1>Undone</h1>" in browser.post(address, preview.fields | {"reason": "r"}).html
        assert studio.balance("ann").available_micros == 996 * UNIT
