"""A signed checkpoint catches the forgeries that leave a database consistent with itself."""

import json
import stat

import pytest
from click.testing import CliRunner

from fleetledger_server.cli import main
from ledger_core.audit import signing
from ledger_core.ledger import Ledger
from ledger_core.model.callers import Role
from tests.audit import outsider
from tests.audit.history import UNIT, create_studio, top_up
from tests.audit.tampering import disarm, superuser, trial
from tests.support.api import Studio, sale, transfer
from tests.support.replica import Replica


def run(url, *args, expect=0):
    result = CliRunner().invoke(
        main, [*map(str, args), "--database-url", url], catch_exceptions=False
    )
    assert result.exit_code == expect, result.output
    return result.output


@pytest.fixture(scope="module")
def files(copy_url, tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    run(copy_url, "checkpoint", "--new-key", folder / "key")
    run(copy_url, "checkpoint", "--private-key", folder / "key", "--output", folder / "heads")
    return folder


def against(files, heads="heads", key="key.pub"):
    return "verify", "--checkpoint", files / heads, "--public-key", files / key


def rehash(connection):
    """What a thorough forger does after changing a row."""
    for transaction_id, digest in outsider.transaction_hashes(connection).items():
        both = [bytes.fromhex(digest), transaction_id]
        connection.execute("update transactions set hash = %s where id = %s", both)
        connection.execute("update shards set head_hash = %s where last_transaction_id = %s", both)
    for session_id, chain in outsider.segment_hashes(connection).items():
        for sequence, digest in chain.items():
            both = [bytes.fromhex(digest), session_id]
            connection.execute("update sessions set head_hash = %s where id = %s", both)
            connection.execute(
                "update segments set hash = %s where session_id = %s and first_number = %s",
                [*both, sequence],
            )


def test_the_private_key_is_private_and_is_never_replaced(copy_url, files):
    key = files / "key"
    before = key.read_bytes()
    assert stat.S_IMODE(key.stat().st_mode) == 0o600
    assert "File exists" in run(copy_url, "checkpoint", "--new-key", key, expect=1)
    assert "File exists" in run(
        copy_url, "checkpoint", "--private-key", key, "--output", key, expect=1
    )
    assert key.read_bytes() == before


@pytest.mark.parametrize(
    ("rewrite", "expected"),
    [
        ("update transactions set memo = replace(memo, 'EXTERNAL', 'ELSEWHERE')", "transaction"),
        (
            "update segments set bodies = replace(bodies, 'sword', 'spear') "
            "where bodies like '%open%'",
            "session",
        ),
        (
            "update sessions set scope = 'nero' where scope = 'zero'; "
            "update scope_segments set scope = 'nero' where scope = 'zero'; "
            "update segments set scope = 'nero', bodies = replace(bodies, 'zero', 'nero') "
            "where scope = 'zero'",
            "was settled at the",
        ),
    ],
    ids=["transaction", "unsettled session", "session that netted to zero"],
)
def test_a_history_that_was_rehashed_whole_is_caught(disarmed, files, rewrite, expected):
    pem = files / "key.pub"
    checkpoint = signing.read_checkpoint(files / "heads", signing.read_public_key(pem))
    outsiders = outsider.signed_checkpoint((files / "heads").read_text(), pem.read_text())
    assert outsider.extends(disarmed, outsiders)
    with trial(disarmed) as findings:
        disarmed.execute("insert into scopes select 'nero', tenant_id from tenants")
        disarmed.execute(rewrite)
        rehash(disarmed)
        assert findings() == ""
        assert expected in findings(checkpoint)
        assert not outsider.extends(disarmed, outsiders)


def test_a_history_may_grow_but_not_be_cut_short(cluster, history_url, files):
    url = cluster.create_database(history_url)
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        north = Studio(replica.channel, ledger.tokens.create(1, Role.BACKEND).token, "north", 1)

        def net_to_zero():
            for name, micros in (("to", UNIT), ("fro", -UNIT)):
                north.Record(scope="zero", transfer=transfer(name, {"ann": micros, "bob": -micros}))
            north.Settle(scope="zero")

        growth = {
            "transaction": lambda: top_up(north, "later", "ann", UNIT),
            "session": lambda: north.Record(scope="arena", sale=sale("later", "ann", UNIT)),
            "was settled at the checkpoint": net_to_zero,
            "the tenant 'east', which is gone": lambda: create_studio(ledger, replica, "east"),
        }
        for number, (expected, grow) in enumerate(growth.items()):
            heads = files / f"later-{number}"
            grow()
            run(url, "checkpoint", "--private-key", files / "key", "--output", heads)
            # The original is now a sound history that was cut short.
            found = run(history_url, *against(files, heads.name), expect=1)
            assert expected in found.partition("Checked")[0]
        north.Settle(scope="arena")
    for heads in ("heads", "later-1", "later-3"):
        assert "extends the checkpoint" in run(url, *against(files, heads))


def test_a_tenant_that_was_removed_whole_is_caught(cluster, history_url, files):
    url = cluster.create_database(history_url)
    with superuser(url) as connection:
        disarm(connection)
        for (table,) in connection.execute(
            "select tablename from pg_tables where schemaname = 'fleetledger' and rowsecurity"
        ).fetchall():
            tenant = "line_id >> 47" if table == "claims" else "tenant_id"
            connection.execute(f"delete from {table} where {tenant} = 2")
    with superuser(url) as connection:
        connection.execute("delete from tenant_roll where id = 2")
    assert "no findings" in run(url, "verify")
    assert "'south', which is gone" in run(url, *against(files), expect=1)
    assert "no findings" in run(url, *against(files), "--tenant", "north")
    with Ledger(url) as ledger:
        ledger.tenants.create("south")
        ledger.tenants.create("east")
    assert "'south', which is gone" in run(url, *against(files), "--tenant", "south", expect=1)
    assert "does not cover" in run(url, *against(files), "--tenant", "east", expect=1)


def test_a_checkpoint_survives_reformatting_but_no_change(copy_url, files):
    document = json.loads((files / "heads").read_text())
    (files / "saved").write_text(
        json.dumps(document, indent=4, sort_keys=True), "utf-8-sig", newline="\r\n"
    )
    run(copy_url, *against(files, "saved"))
    document["checkpoint"]["tenants"].pop()
    (files / "altered").write_text(json.dumps(document))
    assert "was altered" in run(copy_url, *against(files, "altered"), expect=1)
    run(copy_url, "checkpoint", "--new-key", files / "other")
    assert "not signed by this key" in run(copy_url, *against(files, key="other.pub"), expect=1)


@pytest.mark.parametrize(
    ("heads", "key", "expected"),
    [
        ("absent", "key.pub", "No such file"),
        ("key.pub", "key.pub", "is not a checkpoint"),
        ("heads", "key", "is not an Ed25519 public key"),
        ("binary", "key.pub", "is not UTF-8 text"),
    ],
)
def test_a_wrong_file_gets_one_line(copy_url, files, heads, key, expected):
    (files / "binary").write_bytes(b"\xff\xfe\x00")
    (line,) = run(copy_url, *against(files, heads, key), expect=1).splitlines()
    assert expected in line


def test_a_checkpoint_is_never_used_without_its_key(copy_url, files):
    assert "go together" in run(copy_url, "verify", "--checkpoint", files / "heads", expect=2)
