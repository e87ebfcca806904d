from datetime import UTC, datetime, timedelta, timezone

import pytest

from ledger_core.limits import UNIT
from tests.api.calls import payout
from tests.support.api import order, refused, sale


@pytest.fixture
def hat(studio):
    """Ada has 100 gems, and pays 12.5 of them for a hat."""
    studio.top_up("ada", 100 * UNIT)
    studio.Charge(sale=sale("o1", "ada", 12_500_000, "hatter", sku="hat"))


def test_a_top_up_run_twice_pays_once(run, studio):
    command = ("top-up", "ada", "0.25", "GEM", "--id", "t1", "--new-owner")
    assert [run.json(*command)["replayed"] for _ in range(2)] == [False, True]
    assert run(*command).stdout.startswith("Replay")
    run("top-up", "ada", "1", "GEM", "--id", "t1", expect=1)
    assert studio.balance("ada").available_micros == 250_000


def test_refunds_replay_and_show_in_the_order(run, studio, hat):
    part = ("refund", "ada", "o1", "--id", "r1", "--amount", "2.5")
    assert run(*part).stdout == "Refunded 2.5 GEM to ada, who has 90 available.\n"
    assert run(*part).stdout.startswith("Replay")
    too_much = run("refund", "ada", "o1", "--id", "r2", "--amount", "11", expect=1)
    assert too_much.stderr == "Error: only 10 GEM of the order is left\n"
    assert run.json("refund", "ada", "o1", "--id", "r2")["amount"] == "10"

    shown = run.json("order", "ada", "o1")
    assert (shown["state"], shown["refunded"], shown["platform"]) == ("refunded", "12.5", "1.25")
    assert shown["sellers"] == {"hatter": "11.25"}
    last = run.json("statement", "ada", "GEM")[0]
    assert (last["refund_id"], last["order_state"], last["order_paid"]) == (
        "r2",
        "refunded",
        "12.5",
    )
    assert "hatter=11.25" in run("order", "ada", "o1").stdout
    assert studio.balance("ada").available_micros == 100 * UNIT


def test_a_freeze_stops_purchases_until_it_is_lifted(run, studio, hat):
    run("freeze", "ada")
    assert run.json("balance", "ada")[0]["frozen"] is True
    with refused("FROZEN"):
        studio.Charge(sale=sale("o2", "ada", 1))
    assert run.json("freeze", "ada", "--unfreeze") == {"owner_id": "ada", "frozen": False}
    studio.Charge(sale=sale("o2", "ada", 1))


@pytest.mark.parametrize(
    "command",
    [
        "top-up Ada 5 GEM --id t",
        "freeze Ada",
        "freeze Ada --unfreeze",
        "balance Ada",
        "statement Ada GEM",
        "earnings Ada GEM",
    ],
)
def test_a_mistyped_owner_stops_a_command_unless_a_new_one_is_meant(run, studio, hat, command):
    for _ in ("the first try", "which left no trace"):
        done = run(*command.split(), expect=1)
        assert "never seen the owner 'Ada'" in done.stderr
        assert done.stdout == ""
    assert not (studio.balance("Ada").frozen or studio.balance("Ada").available_micros)
    for _ in ("the first time", "a retry"):
        run(*command.split(), "--new-owner")


def test_an_owner_without_a_wallet_is_known_by_a_share_or_an_allowance(
    run, studio, hat, new_studio
):
    studio.Record(scope="arena", sale=sale("o2", "ada", 10, 'un"settled', sku="only-a-sku"))
    studio.game_server("arena", {"guest": 5})
    new_studio().top_up("elsewhere", 1)
    for owner_id in ("hatter", 'un"settled', "guest"):
        run("freeze", owner_id)
    for stranger in ("only-a-sku", "elsewhere"):
        run("freeze", stranger, expect=1)


def test_payouts_are_listed_with_their_state(run, studio, hat):
    studio.DrainAccruals()
    for name in "ab":
        studio.Payout(**payout(name, "hatter", 2 * UNIT))
    studio.ReversePayout(payout_id="a")
    first, second = run.json("payouts", "GEM")
    assert (first["payout_id"], first["amount"], first["state"]) == ("a", "2", "reversed")
    assert run.json("payouts", "GEM", "--from", second["time"]) == [second]
    assert run("payouts", "GEM").stdout.split()[-4:] == ["b", "hatter", "2", "paid"]


def test_a_hold_shows_when_it_ends(run, studio, hat):
    studio.Hold(sale=sale("bid", "ada", 1), ttl={"seconds": 90})
    held = studio.GetOrder(order=order("bid", "ada")).order
    assert held.expire_time - held.create_time == timedelta(seconds=90)
    shown = datetime.fromisoformat(run.json("order", "ada", "bid")["expire_time"])
    assert shown == held.expire_time.ToDatetime(UTC)
    assert not studio.GetOrder(order=order("o1", "ada")).order.HasField("expire_time")


def test_a_statement_pages_and_says_when_it_is_cut_short(run, studio):
    top_up = {"owner_id": "ada", "currency": "GEM", "amount_micros": 1}
    for batch in (range(600), range(600, 1_200)):
        studio.BatchTopUp(requests=[top_up | {"top_up_id": str(n)} for n in batch])
    whole = run.json("statement", "ada", "GEM", "--limit", 0)
    assert [int(line["reference_id"]) for line in whole] == list(reversed(range(1_200)))
    cut = run("statement", "ada", "GEM")
    assert len(cut.stdout.splitlines()) == 101
    assert "--limit 0" in cut.stderr
    assert run("statement", "ada", "GEM", "--limit", 1_200).stderr == ""


def test_times_are_utc_unless_they_have_a_zone(run, hat):
    sold = datetime.fromisoformat(run.json("order", "ada", "o1")["time"])
    for time in (sold.replace(tzinfo=None), sold.astimezone(timezone(timedelta(hours=9)))):
        for flag, kind in (("--from", "sale"), ("--to", "top_up")):
            (line,) = run.json("statement", "ada", "GEM", flag, time.isoformat())
            assert line["kind"] == kind
    then, now = (
        {row["account"]: row["amount"] for row in run.json("trial-balance", *at)}
        for at in (["--at", sold.isoformat()], [])
    )
    assert (then["wallet"], then["revenue"], then["total"]) == ("100", "0", "0")
    assert (now["wallet"], now["revenue"], now["total"]) == ("87.5", "1.25", "0")


def test_players_text_is_escaped_in_tables_and_exact_in_json(run, studio, hat):
    note = "\x1b[2J[red]\u202e\nforged line"
    run("refund", "ada", "o1", "--id", "r1", "--note", note)
    assert r"\x1b[2J[red]\u202e\nforged line" in run("statement", "ada", "GEM").stdout
    assert run.json("statement", "ada", "GEM")[0]["note"] == note


def test_activity_has_only_that_tokens_lines(run, studio, hat):
    for order_id in ("first", "second"):
        studio.game_server("m1", {"ada": UNIT}).Record(sale=sale(order_id, "ada", 5))
    token_id = studio.ListTokens(scope="m1").tokens[0].token_id
    (line,) = run.json("activity", token_id)
    assert (line["reference_id"], line["amount"]) == ("first", "-0.000005")


def test_a_share_goes_from_the_backlog_to_being_payable(run, studio, hat):
    studio.UpdateSettings(settings={"backlog_advisory_age": timedelta(0)})
    accruals = run.json("capacity")["accruals"]
    assert (accruals["count"], accruals["amounts"]) == (1, {"GEM": "11.25"})
    assert "oldest parked share" in run("capacity").stdout
    assert run.json("payable", "GEM") == []

    studio.DrainAccruals()
    (share,) = run.json("earnings", "hatter", "GEM")
    assert (share["kind"], share["amount"], share["order_id"]) == ("drained", "11.25", "o1")
    assert "drained" in run("earnings", "hatter", "GEM").stdout
    assert run.json("payable", "GEM", "--minimum", "11.25")[0]["owner_id"] == "hatter"
    assert run.json("payable", "GEM", "--minimum", "11.26") == []


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("top-up ada 1 GEM", 2, "Missing option '--id'"),
        ("top-up ada 1e3 GEM --id a", 2, "not an amount"),
        ("top-up ada 0 GEM --id a", 2, "above 0"),
        ("top-up ada 1.0000001 GEM --id a", 2, "six decimal places"),
        ("top-up ada 1.5 GOLD --id a", 1, "GOLD moves in steps of 1"),
        ("balance ada NOPE", 1, "has not been created"),
        ("balance \udcff", 1, "UTF-8"),
        ("order ada nothing", 1, "the order"),
        ("activity secret", 1, "token"),
        ("statement ada GEM --from yesterday", 2, "not a time"),
        ("statement ada GEM --to 0001-01-01T00:00+01:00", 2, "1970 to 9999"),
        ("trial-balance --at 9999-01-01", 2, "future"),
        ("report", 2, "either --month"),
        ("report --month 2025-01 --to 2025-02-01", 2, "either --month"),
        ("report --month 9999-12", 2, "last month"),
        ("report --from 2025-01-01 --to 9999-01-01", 2, "has not ended"),
        ("report --from 2025-02-01 --to 2025-01-01", 2, "must be before"),
        ("report NOPE --month 2025-01", 1, "has not been created"),
        ("report --month 2025-01 -o no/such/folder.csv", 1, "No such file"),
    ],
)
def test_bad_input_gets_one_clear_line(run, studio, command, status, message):
    studio.PutCurrency(currency={"code": "GOLD", "step_micros": UNIT})
    done = run(*command.split(), expect=status)
    assert done.stdout == ""
    assert message in done.stderr.splitlines()[-1]


def test_an_empty_database_url_does_not_mean_the_private_ledger(run, database_url):
    assert "is empty" in run("capacity", "--database-url", "", expect=2).stderr
    run("capacity", "--database-url", f"{database_url}\n")
