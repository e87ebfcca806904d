"""No writer overdraws by a reversal, unless it is the one mirror of a real transfer."""

import json

import pytest
from psycopg import errors

from ledger_core.model.ids import reversal_key
from tests.database.writer import platform, violates, wallet

TRANSFER = wallet("ann", -11), wallet("bob", 10), platform("revenue", 1)
MIRROR = wallet("ann", 11), wallet("bob", -10), platform("revenue", -1)
RULE = "reversal_mirrors_transfer"


def segment(writer, line_id, number, bodies="[]", session_id=None):
    place = {"first_line_id": line_id, "first_number": number, "session_id": session_id}
    whose = {"time": "now", "token_id": 0, "scope": "", "item_count": 1, "bodies": bodies}
    writer.insert("segments", place | whose)


def posted(writer):
    line_id = writer.new_id()
    segment(writer, line_id, writer.post(*TRANSFER, first_line_id=line_id))
    return line_id


def recorded(writer, kind="transfer", tallied=(-11, 10), state="settled"):
    session_id = writer.session()
    line_id = writer.new_id() + 1
    if tallied:
        writer.record(session_id, ann=tallied[0], bob=tallied[1])
    else:
        writer.new_id(), writer.new_id()
    lines = [[kind, *leg[1:], "t"] for leg in TRANSFER[:2]]
    bodies = "\n".join(json.dumps(line, separators=(",", ":")) for line in lines)
    segment(writer, line_id, 1, bodies, session_id)
    writer.execute("update sessions set state = %s where id = %s", [state, session_id])
    return line_id


def reverse(writer, origin_id, legs=MIRROR, leg_count=None, key=None, returning="1"):
    """In one statement, as the service does."""
    transaction_id, tenant_id = writer.new_id(), writer.tenant_id
    header = transaction_id, tenant_id, leg_count or len(legs), key or reversal_key(origin_id)
    entries = [
        (transaction_id, tenant_id, place, None if leg[1] else 0, *leg)
        for place, leg in enumerate(legs)
    ]
    writer.execute(
        f"""with header as (
            insert into transactions (id, tenant_id, leg_count, key, origin_id, time, kind, hash)
            values (%s, %s, %s, %s, %s, now(), 'transfer_reversal', '') returning id
        ), legs as (
            insert into fleetledger.entries
                (transaction_id, tenant_id, leg, shard, kind, owner_id, currency, amount_micros)
            values {", ".join(["(%s, %s, %s, %s, %s, %s, %s, %s)"] * len(legs))} returning leg
        )
        select {returning} from (select count(*) from header, legs) written""",
        [*header, origin_id, *(value for entry in entries for value in entry)],
    )
    return transaction_id


@pytest.fixture(params=[posted, recorded])
def origin_id(writer, request):
    """Of a transfer whose money bob has spent."""
    with writer.transaction():
        line_id = request.param(writer)
        writer.post(wallet("bob", -10), platform("revenue", 10), kind="sale")
    return line_id


def test_a_transfer_is_mirrored_once_and_then_takes_no_more_legs(writer, origin_id):
    with writer.transaction():
        reversal_id = reverse(writer, origin_id)
    with violates("transactions_by_key"), writer.transaction():
        reverse(writer, origin_id)
    with violates(RULE), writer.transaction():
        reverse(writer, origin_id, key=reversal_key(1))
    with violates(RULE), writer.transaction():
        reverse(writer, origin_id + 1)
    with violates("leg_count"), writer.transaction():
        writer.entries(reversal_id, wallet("ann", 5), wallet("bob", -5))
    assert (writer.available("ann"), writer.available("bob")) == (100, -10)


def test_nothing_but_the_whole_mirror_passes(writer, origin_id):
    for wrong in (
        {"legs": (wallet("ann", 21), wallet("bob", -20), platform("revenue", -1))},
        {"legs": (wallet("ann", 10), wallet("bob", -10))},
        {"legs": (*MIRROR[:2], platform("issuance", -1))},
        {"legs": (*MIRROR, wallet("ann", -5, "GOLD"), platform("revenue", 5, "GOLD"))},
        {"leg_count": 5},
    ):
        with violates(RULE, "balanced"), writer.transaction():
            writer.execute("set constraints all immediate")
            writer.execute("create temp table entries (like fleetledger.entries)")
            reverse(writer, origin_id, **wrong)
    with violates(RULE), writer.transaction():
        writer.post(*MIRROR, kind="transfer_reversal", origin_id=origin_id)
    with pytest.raises((errors.CheckViolation, errors.InsufficientPrivilege)), writer.transaction():
        switch = "set_config('fleetledger.tenant', '60000', true)"
        reverse(writer, origin_id, (wallet("ann", 99), wallet("bob", -99)), returning=switch)
    with violates("not_overdrawn"), writer.transaction():
        reverse(writer, origin_id)
        writer.post(wallet("ann", 1), wallet("bob", -1))
    assert writer.available("bob") == 0


def test_only_a_real_transfer_can_be_mirrored(writer):
    for forged in ({"kind": "sale"}, {"tallied": ()}, {"tallied": (-1, 1)}, {"state": "open"}):
        with violates(RULE), writer.transaction():
            reverse(writer, recorded(writer, **forged))
    with violates(RULE), writer.transaction():
        reverse(writer, writer.top_up_line_id, (wallet("ann", -100), platform("issuance", 100)))
    with violates(RULE), writer.transaction():
        # A second line that names the same transaction would give it a second key.
        segment(writer, alias_id := posted(writer) + 2, alias_id - 1)
        reverse(writer, alias_id)
