"""The store's commands."""

import json

from ledger_core.jobs import follow_ups
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.api.calls import outlast, seconds
from tests.api.store import SKIN, buying, offer, potions, put
from tests.support.api import order, sale


def test_a_catalogue_is_put_from_a_file_and_listed(run, tmp_path):
    path, grants = tmp_path / "shop.json", [{"itemId": "pass", "duration": "86400s"}]
    items = [{"item_id": "pass", "kind": "ITEM_KIND_TIMED"}]
    path.write_text(json.dumps({"items": items, "offers": [offer("é", *grants, stock=3)]}))
    assert run("catalogue", "put", path).stdout == "Items put: 1. Offers put: 1.\n"
    path.write_text(json.dumps({"offers": [offer("é", stok=3)]}))
    assert "offers[0].stok" in run("catalogue", "put", path, expect=1).stderr
    (listed,) = run.json("catalogue", "list")
    assert (listed["sku"], listed["price"], listed["stock_left"]) == ("é", "0.0001", 3)
    assert "pass=1d" in run("catalogue", "list").stdout


def test_items_are_granted_taken_and_traced(run, studio):
    put(studio, offer("flask", potions(2), SKIN))
    grant = ("items", "grant", "bob", "potion=5", "pass=36h", "--id", "ticket")
    assert "--new-owner" in run(*grant, expect=1).stderr
    assert run(*grant, "--new-owner").stdout.startswith("Granted.")
    assert run(*grant).stdout.startswith("Replay")
    studio.top_up("ann", 100)
    studio.Charge(sale=buying("gift", "flask", recipient_id="bob"))
    run("items", "take", "bob", "skin", "potion=9", "--id", "fine", "--note", "cheated")
    run("items", "take", "bob", "potion=all", "--id", "x", expect=2)
    assert "must have a count" in run("items", "take", "bob", "potion", "--id=x", expect=1).stderr
    assert [each["item_id"] for each in run.json("items", "list", "bob")] == ["pass"]
    assert [
        (e["kind"], e["items"], e["buyer_id"]) for e in run.json("items", "history", "bob")
    ] == [
        ("take_items", {"skin": -1, "potion": -7}, None),
        ("sale", {"potion": 2, "skin": 1}, "ann"),
        ("grant_items", {"potion": 5, "pass": "36h"}, None),
    ]


def test_a_spending_limit_keeps_its_zone_and_what_was_used(run, studio):
    studio.top_up("ann", 9_000_000)
    run("spending-limit", "set", "ann", 5, "GEM", "--per=month", "--time-zone=Asia/Tokyo")
    studio.Charge(sale=sale("o", "ann", 2_000_000))
    run("spending-limit", "set", "ann", 0, "GEM", "--per=month")
    shown = run.json("spending-limit", "show", "ann", "GEM")
    assert (shown["cap"], shown["used"], shown["time_zone"]) == ("0", "2", "Asia/Tokyo")
    assert "has no spending limit" in run("spending-limit", "remove", "ann", "GEM").stdout
    assert run.json("spending-limit", "show", "ann", "GEM") is None


def test_a_subscription_is_resumed(run, studio):
    studio.top_up("ann", 9)
    studio.Subscribe(sale=sale("club", "ann", 5), months=1)
    studio.CancelSubscription(order=order("club", "ann"))
    assert "is active" in run("resume", "ann", "club").stdout
    assert studio.GetSubscription(order=order("club", "ann")).state == 1


def test_a_lapse_and_changes_to_items_leave_the_books_as_they_were(run, studio, ledger):
    def books():
        report = run("report", "GEM", "--from=2020-01-01").stdout.splitlines()[2:]
        return report, run.json("trial-balance"), run.json("earnings", "cy", "GEM")

    put(studio, offer("crate", potions(2)))
    studio.top_up("ann", 100)
    studio.Subscribe(sale=buying("club", "crate"), period=seconds(1))
    before, context = books(), ledger.tenant(studio.name)
    studio.Consume(consume_id="c", owner_id="ann", item_id="potion", count=1)
    outlast(1)
    follow_ups.run(context, Renew(context.caller, OrderKey("ann", "club")))
    assert run.json("statement", "ann", "GEM")[0]["kind"] == "lapse"
    assert books() == before
