"""The console in a real browser, with its script, styles and content security policy in force."""

import re
import signal
import subprocess
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.console.browser import UNIT, furnish, staff_token
from tests.support.api import sale
from tests.support.replica import COMMAND, environment
from tests.support.tools import require_tool

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
]


@pytest.fixture(scope="module")
def chromium():
    path = require_tool("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def sign_in(chromium, replica):
    """Signs in by keyboard. No page may then log an error or ask another host for anything."""
    origin, contexts, problems = f"http://{replica.console_address}", [], []

    def open_as(token, **options):
        contexts.append(chromium.new_context(base_url=origin, **options))
        page = contexts[-1].new_page()
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error))
        page.on("request", lambda sent: sent.url.startswith(origin) or problems.append(sent.url))
        page.goto("/")
        expect(page.get_by_label("Your token")).to_be_focused()
        page.keyboard.type(f"{token}\n")
        expect(page.get_by_role("heading", name="Overview")).to_be_visible()
        page.wait_for_load_state()
        return page

    yield open_as
    for context in contexts:
        context.close()
    assert problems == []


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            expect(target).to_have_css("outline-style", "solid")
            return
    pytest.fail("Tab never reached it")


def test_an_order_is_found_and_refunded_by_keyboard_alone(studio, sign_in):
    furnish(studio)
    page = sign_in(staff_token(studio).token)
    page.keyboard.type("/ann o\n")
    expect(page.get_by_text("Where the money went")).to_be_visible()
    tab_to(page, page.get_by_role("link", name="Skip to the content"))
    page.keyboard.press("Enter")
    tab_to(page, page.get_by_role("link", name="Refund", exact=True))
    page.keyboard.press("Enter")
    expect(page.get_by_label("Reason")).to_be_focused()
    page.keyboard.type("ticket 1/2\n")
    expect(page.get_by_role("status")).to_have_text("The refund is in the buyer's wallet.")
    expect(page.get_by_text("ticket 1/2")).to_be_visible()
    assert studio.balance("ann").available_micros == 992 * UNIT


def test_a_double_click_on_goodwill_pays_once(studio, sign_in):
    page = sign_in(staff_token(studio).token)
    page.goto("/goodwill?id=bo")
    page.get_by_label("Amount").fill("12.5")
    page.get_by_label("Reason").fill("sorry")
    page.get_by_role("button", name="Give goodwill").dblclick()
    expect(page.get_by_role("status")).to_have_text("The goodwill is in the wallet.")
    assert studio.balance("bo").available_micros == 12_500_000


def test_times_follow_the_browser_and_scripts_cannot_read_the_session(studio, sign_in):
    studio.top_up("ann", 1)
    page = sign_in(studio.token, timezone_id="Asia/Tokyo")
    page.goto("/player?id=ann")
    (line,) = studio.ListStatement(owner_id="ann", currency="GEM").lines
    local = f"{line.time.ToDatetime(ZoneInfo('Asia/Tokyo')):%H:%M:%S}"
    expect(page.locator("#statement time").first).to_contain_text(local)
    assert page.evaluate("document.cookie") == "fleetledger_zone=Asia/Tokyo"
    page.goto("/")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download CSV").click()
    assert re.search(r"period,\d{4}-\d\d-01T00:00:00\+09:00/", download.value.path().read_text())


@pytest.mark.parametrize(("width", "scheme"), [(360, "dark"), (1280, "light")])
def test_every_page_fits_the_window_whatever_the_ids(studio, sign_in, width, scheme):
    pages = furnish(studio, lambda name: f"<img src=x>{name}{'W' * 120}")
    page = sign_in(studio.token, viewport={"width": width, "height": 700}, color_scheme=scheme)
    for address in pages:
        page.goto(address)
        assert page.evaluate("document.documentElement.scrollWidth") <= width, address
        expect(page.locator("h1")).to_be_visible()
        expect(page.locator("main img")).to_have_count(0)
    red = int(re.search(r"\d+", page.evaluate("getComputedStyle(document.body).color"))[0])
    assert (red > 128) == (scheme == "dark")


def test_a_long_undo_goes_on_by_itself(studio, sign_in):
    studio.top_up("ann", 20_000 * UNIT)
    for batch in range(20):
        sales = [sale(f"{batch}-{n}", "ann", UNIT) for n in range(1_000)]
        studio.BatchRecord(requests=[{"scope": "arena", "sale": each} for each in sales])
    page = sign_in(studio.token)
    page.goto("/server?id=arena")
    page.get_by_role("link", name="Undo a period").click()
    page.get_by_role("button", name="Show what would change").click()
    page.get_by_label("Reason").fill("an exploit", timeout=120_000)
    expect(page.get_by_text("20,000 GEM")).to_be_visible()
    page.get_by_role("button", name="Undo all of this").click()
    expect(page.get_by_role("heading", name="Undone", exact=True)).to_be_visible(timeout=120_000)
    assert studio.balance("ann").available_micros == 20_000 * UNIT


def test_the_demo_keeps_a_lively_console_open_until_ctrl_c(chromium):
    command = [*COMMAND, "demo", "--console"]
    with subprocess.Popen(
        command, env=environment(None), stdout=subprocess.PIPE, text=True
    ) as demo:
        try:
            told = ""
            while "Ctrl-C" not in told and (line := demo.stdout.readline()):
                told += line
            page = chromium.new_page(base_url=re.search(r"http://\S+", told)[0])
            page.goto("/player?id=otter-11")
            page.get_by_label("Your token").fill(re.search(r"flt_\w+", told)[0])
            page.get_by_role("button", name="Sign in").click()
            expect(page.locator("#holds")).to_contain_text("cup-entry")
            page.goto("/actions")
            expect(page.get_by_text("the account was stolen")).to_be_visible()
            page.close()
        finally:
            demo.send_signal(signal.SIGINT)
        assert "The server and its data are gone" in demo.stdout.read()
    assert demo.returncode == 0
