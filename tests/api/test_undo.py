"""Undoing a token's or a scope's period, through the API."""

import time

import psycopg
import pytest

from fleetledger.v1.report_pb2 import LineKind
from ledger_core.importing.progress import Progress
from ledger_core.importing.reconciliation import reconcile
from ledger_core.reports import period
from ledger_core.undo import selection, steps
from tests.adoption.conftest import csv_file
from tests.api.calls import events, every, figures, seconds, top_up
from tests.audit.tampering import superuser, trial
from tests.support.api import Api, at_once, order, refused, sale, transfer

ALWAYS = {"start_time": seconds(0), "end_time": seconds(2**33)}
COUNTS = ("line", "refund", "release", "reversal", "item", "done", "kept")


def run(call, **request):
    """The counts that are not zero, over all parts, and the changes to wallets."""
    counts, wallets, token = {}, {}, ""
    while True:
        reply = call(page_token=token, **request)
        found = {name: getattr(reply.part, f"{name}_count") for name in COUNTS}
        for name, count in (found | {"failed": len(reply.part.failures)}).items():
            if count:
                counts[name] = counts.get(name, 0) + count
        for change in reply.part.wallets:
            wallets[change.owner_id] = wallets.get(change.owner_id, 0) + change.amount_micros
        if not (token := reply.next_page_token):
            return counts, wallets


def undo(studio, **whose):
    return run(studio.Undo, selection=ALWAYS | (whose or {"scope": "arena"}), note="leak")


def host(studio, *owner_ids, scope="arena"):
    for owner_id in owner_ids:
        studio.top_up(owner_id, 1_000)
    return studio.game_server(scope, dict.fromkeys(owner_ids, 10_000), allow_transfers=True)


def available(studio, *owner_ids):
    return [studio.balance(owner_id).available_micros for owner_id in owner_ids]


def test_everything_is_undone_as_previewed_and_only_once(studio, ledger):
    thief = host(studio, "ann")
    thief.Record(sale=sale("recorded", "ann", 100, "mal"))
    thief.Charge(sale=sale("charged", "ann", 50, "mal"))
    thief.Refund(order=order("charged", "ann"), refund_id="part", amount_micros=20)
    thief.Hold(sale=sale("open", "ann", 7, "mal"))
    thief.Hold(sale=sale("captured", "ann", 30, "mal"))
    thief.Capture(order=order("captured", "ann"), amount_micros=10)
    theft = transfer("theft", {"ann": -205, "mal": 200, "": 5}, metadata={"k": "v"})
    thief.Record(transfer=theft)
    thief.Record(transfer=transfer("sink", {"ann": -3, "": 3}))
    studio.Charge(sale=sale("spent", "mal", 150))

    expected = {"line": 9, "refund": 3, "release": 1, "reversal": 2, "kept": 1}
    outcome = expected, {"ann": 355, "mal": -200}
    assert run(studio.GetUndoPreview, selection=ALWAYS | {"scope": "arena"}) == outcome
    assert available(studio, "ann", "mal") == [645, 50]
    assert undo(studio) == outcome
    assert figures(studio, "ann") == {"available": 1_000}
    assert figures(studio, "mal") == {"available": -150}
    assert studio.books() == {"wallet": 850, "revenue": 150, "issuance": -1_000}

    counts, wallets = undo(studio)
    assert (counts["done"], counts.keys(), wallets) == (6, {"line", "done", "kept"}, {})
    with refused("ALREADY_REFUNDED", "reversed"):
        thief.Record(transfer=theft)
    latest = studio.ListStatement(owner_id="mal", currency="GEM").lines[0]
    assert (LineKind.Name(latest.kind), latest.amount_micros, latest.reference_id) == (
        "LINE_KIND_TRANSFER_REVERSAL",
        -200,
        "theft",
    )
    assert (latest.note, dict(latest.metadata)) == ("leak", {"k": "v"})
    assert latest in events(studio)[0]
    (action,) = studio.ListActions(owner_id="mal").actions
    assert action.method == "Undo" and "scope arena: leak" in action.summary

    report = period.report(ledger.tenant(studio.name), ["GEM"], 0, time.time_ns() // 1_000)
    rows = {(row.section, row.item): row for _, row in report}
    assert all(row.ties_out for row in rows.values())
    assert rows["closing_liability", "negative_wallets"][2:4] == (1, -150)
    assert rows["transfers", "taken_back"].amount_micros == 200


def test_only_the_token_and_the_period_are_undone(studio):
    first, second = host(studio, "ann"), host(studio, "ann")
    elsewhere = host(studio, "ann", scope="lobby")
    first.Hold(sale=sale("early", "ann", 64))
    for micros, server in [(1, first), (2, first), (4, second), (8, elsewhere)]:
        server.Record(sale=sale(f"o{micros}", "ann", micros))
    first.Capture(order=order("early", "ann"))
    first.Record(sale=sale("o16", "ann", 16))
    lines = {
        n.reference_id: n
        for n in every(studio.ListStatement, "lines", owner_id="ann", currency="GEM")
    }
    period = {"start_time": lines["o2"].time, "end_time": lines["o16"].time}
    outcome = undo(studio, token_id=lines["o2"].token_id, **period)
    assert outcome == ({"line": 2, "refund": 2}, {"ann": 66})
    assert undo(studio)[1] == {"ann": 1 + 4 + 16}


@pytest.mark.parametrize(
    ("reason", "asked"),
    [
        ("INVALID_REQUEST", ALWAYS),
        ("INVALID_REQUEST", ALWAYS | {"scope": "arena", "token_id": "1"}),
        ("INVALID_REQUEST", {"scope": "arena", "end_time": seconds(2**33)}),
        ("INVALID_REQUEST", {"scope": "arena", "start_time": seconds(0)}),
        ("NOT_FOUND", ALWAYS | {"scope": "aren"}),
        *[("NOT_FOUND", ALWAYS | {"token_id": typo}) for typo in ("0", "x", "999999")],
    ],
)
def test_a_slip_undoes_nothing(studio, reason, asked):
    host(studio, "ann").Record(sale=sale("o", "ann", 5))
    with refused(reason):
        studio.Undo(selection=asked, note="leak")
    assert available(studio, "ann") == [995]


def test_only_its_own_backend_undoes_a_token(studio, new_studio):
    made = studio.CreateToken(role="ROLE_GAME_SERVER", scope="arena")
    reader = Api(studio.channel, studio.CreateToken(role="ROLE_READER").token)
    for caller in (Api(studio.channel, made.token), reader):
        with refused("FORBIDDEN"):
            undo(caller)
    with refused("NOT_FOUND"):
        undo(new_studio(), token_id=made.token_id)
    with refused("INVALID_REQUEST", "note"):
        studio.Undo(selection=ALWAYS | {"scope": "arena"})


def test_a_backends_widest_transfer_is_reversed(studio):
    made = studio.CreateToken(role="ROLE_BACKEND")
    studio.top_up("ann", 1_000)
    legs = {"ann": -255, "": 1} | {f"mule-{n}": 1 for n in range(254)}
    Api(studio.channel, made.token).PostTransfer(transfer=transfer("wide", legs))
    studio.PostTransfer(transfer=transfer("honest", {"mule-0": -1, "bob": 1}))
    assert undo(studio, token_id=made.token_id)[0] == {"line": 255, "reversal": 1}
    assert available(studio, "ann", "mule-0", "mule-1", "bob") == [1_000, -1, 0, 1]
    with refused("ALREADY_REFUNDED"):
        studio.PostTransfer(transfer=transfer("wide", legs))


def test_lots_return_to_the_sender_and_leave_the_receiver_last(studio):
    price = {"currency": "USD", "amount_micros": 1_000}
    for owner_id in ("ann", "bob", "cy"):
        studio.TopUp(**top_up(f"card-{owner_id}", owner_id, 100, price=price))
    thief = studio.game_server("arena", {"ann": 100, "bob": 100}, allow_transfers=True)
    thief.Record(transfer=transfer("first", {"ann": -60, "bob": 60}))
    thief.Record(transfer=transfer("on", {"bob": -60, "cy": 60}))
    studio.Charge(sale=sale("spent", "cy", 25))
    undo(studio)
    assert [figures(studio, owner_id) for owner_id in ("ann", "bob", "cy")] == [
        {"available": micros, "paid": micros} for micros in (100, 100, 75)
    ]


def test_items_are_taken_back_and_what_was_consumed_stays_so(studio):
    grants = [{"item_id": "potion", "count": 5}]
    studio.PutCatalogue(
        items=[{"item_id": "potion", "kind": "ITEM_KIND_CONSUMABLE"}],
        offers=[{"sku": "pack", "currency": "GEM", "price_micros": 10, "grants": grants}],
    )
    studio.top_up("ann", 10)
    studio.GrantItems(grant_id="gift", owner_id="ann", grants=[{"item_id": "potion", "count": 3}])
    thief = studio.game_server("arena", {"ann": 10}, allow_consume=True)
    thief.Record(sale=sale("o", "ann", 10, sku="pack"))
    thief.Consume(consume_id="c", owner_id="ann", item_id="potion", count=2)
    assert undo(studio) == ({"line": 1, "refund": 1, "item": 1}, {"ann": 10})
    (owned,) = studio.ListEntitlements(owner_id="ann").entitlements
    assert owned.count == 1


def test_undos_race_each_other_and_live_sales_over_several_parts(studio):
    thief, honest = host(studio, "ann", "bob"), host(studio, "ann", scope="lobby")
    for batch in range(2):
        sales = [{"sale": sale(f"{batch}-{n}", "ann", 1, "mal")} for n in range(400)]
        moves = [{"transfer": transfer(f"{batch}-{n}", {"bob": -1, "mal": 1})} for n in range(100)]
        thief.BatchRecord(requests=sales + moves)
    first = studio.Undo(selection=ALWAYS | {"scope": "arena"}, note="then killed").part
    assert selection.PAGE_LINES <= first.line_count < 1_200
    live = [lambda n=n: honest.Record(sale=sale(f"live-{n}", "ann", 1)) for n in range(5)]
    (one, _), (other, _), *_ = at_once([lambda: undo(studio)] * 2 + live)
    assert first.refund_count + one.get("refund", 0) + other.get("refund", 0) == 800
    assert first.reversal_count + one.get("reversal", 0) + other.get("reversal", 0) == 200
    assert available(studio, "ann", "bob", "mal") == [1_995, 1_000, 0]


def test_a_hold_that_is_captured_meanwhile_is_refunded(studio, ledger, monkeypatch):
    thief = host(studio, "ann")
    thief.Hold(sale=sale("o", "ann", 30, "mal"))
    monkeypatch.setattr(steps, "_settle", lambda *_: thief.Capture(order=order("o", "ann")))
    part = steps.undo(ledger.tenant(studio.name), selection.select(None, "arena", 0, 2**55), "leak")
    assert (part.counts, part.failures, available(studio, "ann")) == ({"refund": 1}, {}, [1_000])


@pytest.mark.parametrize("damage", ["replace(bodies, '77', '78')", "'x' || bodies"])
def test_no_money_moves_on_a_line_that_does_not_match_its_hash(studio, database_url, damage):
    thief = host(studio, "ann")
    moved = thief.Record(transfer=transfer("t", {"ann": -77, "mal": 77})).confirmation
    thief.Settle(scope="arena")
    thief.Record(sale=sale("sound", "ann", 5))
    with psycopg.connect(database_url, autocommit=True) as connection:

        def rewrite(bodies, *values):
            with connection.transaction():
                connection.execute("alter table fleetledger.segments disable trigger append_only")
                connection.execute(
                    f"update fleetledger.segments set bodies = {bodies} {where}", values
                )
                connection.execute(
                    "alter table fleetledger.segments enable always trigger append_only"
                )

        where = f"where session_id = {moved.session_id}"
        (sound,) = connection.execute(f"select bodies from fleetledger.segments {where}").fetchone()
        rewrite(damage)
        assert undo(studio) == ({"line": 3, "refund": 1, "failed": 1}, {"ann": 5})
        rewrite("%s", sound)
    assert undo(studio)[1] == {"ann": 77, "mal": -77}


def test_verify_names_a_reversal_that_is_not_the_mirror(studio, database_url):
    host(studio, "ann").Record(transfer=transfer("theft", {"ann": -77, "mal": 77}))
    undo(studio)
    with superuser(database_url) as connection, trial(connection) as findings:
        assert findings(tenant_id=studio.tenant_id) == ""
        connection.execute("alter table segments disable trigger append_only")
        connection.execute(
            "update segments set bodies = replace(bodies, '77', '78') where bodies ~ '_reversal'"
        )
        assert "transfer 'theft': differs from its reversal" in findings(tenant_id=studio.tenant_id)


def test_reconcile_matches_a_reversal_under_its_transfers_id(studio, ledger):
    studio.TopUp(**top_up("pack", "ann", 2_000_000))
    thief = studio.game_server("arena", {"ann": 2_000_000}, allow_transfers=True)
    thief.Record(transfer=transfer("t", {"ann": -1_000_000, "mal": 1_000_000}))
    undo(studio)
    rows = "pack,ann,GEM,2\nt,ann,GEM,-1\nt,mal,GEM,1\nt,ann,GEM,1\n"
    old = csv_file("reference_id,owner_id,currency,amount\n" + rows)
    with reconcile(ledger.tenant(studio.name), old, Progress()) as compared:
        assert [found[:3] for found in compared.discrepancies] == [("extra", "t", "mal")]
