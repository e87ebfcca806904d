"""The hash and checkpoint formats are what docs/auditing.md says, and stay so."""

import re
from hashlib import sha256
from pathlib import Path

import msgspec
import pytest

from ledger_core.audit import signing
from ledger_core.model import chains
from ledger_core.model.history import Header, Segment
from ledger_core.model.lines import encode, line_decoder
from ledger_core.model.rows import Session
from tests.audit import outsider

MANUAL = (Path(__file__).parents[2] / "docs" / "auditing.md").read_text(encoding="utf-8")
VECTORS = re.findall(r"```text\n(.*?)\n```\n\nIts hash is `(\w+)`", MANUAL, re.DOTALL)


def test_the_transaction_vector_is_what_the_ledger_computes():
    text, expected = VECTORS[0]
    previous, header, memo, body = text.split("\n")
    assert sha256(text.encode()).hexdigest() == expected
    decoded = msgspec.json.decode(header, type=Header)
    assert chains.transaction_hash(previous, decoded, memo, [body]) == expected
    assert encode(line_decoder.decode(body)).decode() == body


def test_the_segment_vector_is_what_the_ledger_computes():
    text, expected = VECTORS[1]
    previous, heading, body = text.split("\n")
    assert sha256(text.encode()).hexdigest() == expected
    session_id, scope, epoch, time, sequence, line_id, _ = msgspec.json.decode(heading)
    session = Session(session_id, scope, epoch, "open", 0, 0, "", {}, 0, None)
    segment = Segment(line_id, time, session_id, sequence, 1, scope, 2, bodies=[body])
    assert chains.segment_hash(previous, session, segment) == expected
    assert encode(line_decoder.decode(body)).decode() == body


def test_the_checkpoint_vector_is_accepted_by_both_checkers(tmp_path):
    (text,) = re.findall(r"```json\n(.*?)```", MANUAL, re.DOTALL)
    (pem,) = re.findall(r"-----BEGIN PUBLIC.*?END PUBLIC KEY-----", MANUAL, re.DOTALL)
    (tmp_path / "heads").write_text(text)
    (tmp_path / "key").write_text(pem)
    ours = signing.read_checkpoint(tmp_path / "heads", signing.read_public_key(tmp_path / "key"))
    assert msgspec.to_builtins(ours) == outsider.signed_checkpoint(text, pem)
    assert ours.tenants[0].shards[0].hash == VECTORS[0][1]


@pytest.mark.parametrize("table", ["transactions", "segments"])
def test_an_outsider_gets_every_stored_hash(disarmed, table):
    hashes = f"select encode(hash, 'hex') from {table} where hash is not null"
    stored = {row[0] for row in disarmed.execute(hashes)}
    if table == "transactions":
        computed = set(outsider.transaction_hashes(disarmed).values())
    else:
        computed = {
            h for chain in outsider.segment_hashes(disarmed).values() for h in chain.values()
        }
    assert len(stored) > 5
    assert computed == stored
