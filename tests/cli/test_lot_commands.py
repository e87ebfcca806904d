from datetime import UTC, datetime

PACK = ("top-up", "ada", 1_100, "GEM", "--id=pack", "--new-owner", "--source=steam")
TERMS = ("--price", "9.99", "USD", "--bonus=100", "--expires=2099-01-01", "--platform=pc")


def test_a_pack_is_sold_listed_charged_back_in_part_and_restored(run):
    run(*PACK, *TERMS, "--time-zone=Asia/Tokyo")
    bonus, paid = run.json("lots", "ada", "GEM")
    assert (bonus["kind"], bonus["amount"], bonus["platform"]) == ("free", "100", "pc")
    assert datetime.fromisoformat(bonus["expire_time"]) == datetime(2098, 12, 31, 15, tzinfo=UTC)
    assert (paid["amount"], paid["value"], paid["price_currency"]) == ("1000", "9.99", "USD")

    for replayed in (False, True):
        done = run.json("chargeback", "pack", "--id=a", "--amount=500")
        assert (done["replayed"], done["amount"], done["available"]) == (replayed, "500", "600")
    taken, sold = run.json("statement", "ada", "GEM")
    (move,) = taken["lots"]
    assert (taken["chargeback_id"], move["top_up_id"], move["value"]) == ("a", "pack", "-4.995")
    assert (sold["price"], sold["bonus"], sold["platform"]) == ("9.99", "100", "pc")
    assert run.json("outstanding") == [
        {"currency": "GEM", "source": "steam", "paid": "500", "value": "4.995"}
        | {"price_currency": "USD"}
    ]
    assert run.json("outstanding", "GEM", "--at=2020-01-01") == []
    assert "left to charge" in run("chargeback", "pack", "--id=b", "--amount=601", expect=1).stderr
    assert "no such chargeback" in run("reverse-chargeback", "pack", "--id=b", expect=1).stderr
    assert run.json("reverse-chargeback", "pack", "--id=a")["available"] == "1100"
    assert run.json("lots", "ada", "GEM") == [bonus, paid]


def test_a_currency_changes_only_as_asked_and_a_slip_makes_no_new_one(run):
    changed = run.json("currency", "GEM", "--paid-first")
    assert (changed["spent_first"], changed["fee_basis_points"]) == ("paid", 1_000)
    assert run.json("currency", "GEM") == changed
    run("currency", "GEMS", "--paid-first", expect=1)
    assert run.json("currency", "GOLD", "--create", "--step=1")["step"] == "1"
