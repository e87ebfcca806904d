"""The command line's part of the log of actions, and its commands for support."""

import os
import pwd

from tests.api.calls import grant
from tests.support.api import sale


def test_all_that_the_command_line_changes_is_logged_with_its_user(run, studio, ledger, tmp_path):
    before = len(run.json("actions"))
    for _ in range(2):
        run("top-up", "ann", 9, "GEM", "--id", "t-1", "--note", "sorry\x1b", "--new-owner")
    studio.Charge(sale=sale("hat", "ann", 2_000_000))
    studio.Hold(sale=sale("bid", "ann", 1_000_000))
    studio.GrantAllowances(allowances=[grant("ann", 5, scope=scope) for scope in "ab"])
    assert [each["scope"] for each in run.json("allowances", "ann")] == ["a", "b"]
    run("revoke-allowances", "ann", expect=2)
    run("revoke-allowances", "", "--scope", "a", expect=1)
    assert run.json("revoke-allowances", "ann", "--every-scope")["revoked"] == 2
    run("refund", "ann", "hat", "--id", "backend:t-2")
    assert run.json("release", "ann", "bid")["available"] == "9"
    studio.Subscribe(sale=sale("club", "ann", 1), months=1)
    run("cancel-subscription", "ann", "club")
    run("co-write", "on")
    run("token", "create", "--role", "game-server", "--scope", "a")
    (balances := tmp_path / "old.csv").write_text(
        "owner_id,currency,amount\n" + "".join(f"p{n},GEM,{n + 1}\n" for n in range(30))
    )
    run("import", balances)

    logged = run.json("actions")[:-before]
    methods = (
        "TopUp RevokeAllowances Refund Release CancelSubscription UpdateSettings CreateToken TopUp"
    )
    assert [each["method"] for each in reversed(logged)] == methods.split()
    actor = f"{ledger.database.login} ({pwd.getpwuid(os.getuid()).pw_name})"
    assert {(each["actor"], each["token_id"]) for each in logged} == {(actor, None)}
    assert logged[0]["summary"].endswith("30 in all (465 GEM)")
    assert "top-up t-1 for ann, 9 GEM: sorry\\x1b" in run("actions", "--owner", "ann").stdout
    assert "backend:t-2" in run("statement", "ann", "GEM").stdout


def test_a_mistyped_owner_is_not_reported_as_having_nothing(run):
    for command in (("allowances", "anm"), ("actions", "--owner", "anm")):
        assert "never seen" in run(*command, expect=1).output
        assert run.json(*command, "--new-owner") == []


def test_a_support_token_is_listed_with_its_limit_and_creator(run):
    support = ("token", "create", "--role", "support", "--daily-limit", "2.5", "GEM")
    assert "label" in run(*support, expect=1).output
    made = run.json(*support, "--label", "kim")
    listed = run.json("token", "list")[-1]
    assert (listed["daily_limits"], listed["last_used"]) == ({"GEM": "2.5"}, None)
    assert listed["creator"] == run.json("actions")[0]["actor"]
    assert "1 that were in force" in run("token", "revoke", made["id"], "--with-created").stdout
