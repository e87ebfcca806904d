"""An auditor's own checker. It follows docs/auditing.md, and imports nothing of the ledger's."""

import base64
import json
from hashlib import sha256

from cryptography.hazmat.primitives.serialization import load_pem_public_key

ZEROS = "0" * 64
MICROS = "(extract(epoch from {}) * 1000000)::bigint".format


def compact(value, **options):
    return json.dumps(value, separators=(",", ":"), ensure_ascii=False, **options)


def link(*texts):
    return sha256("\n".join(texts).encode()).hexdigest()


def bodies(connection, first, count):
    query = "select body from lines where id >= %s and id < %s order by id"
    return [body for (body,) in connection.execute(query, [first or 0, (first or 0) + count])]


def transaction_hashes(connection):
    """By id, worked out from the rows alone."""
    hashes = {}
    for *header, memo in connection.execute(
        f"select id, {MICROS('time')}, kind, replace(key::text, '-', ''), session_id, origin_id, "
        "first_line_id, line_count, memo from transactions order by id"
    ).fetchall():
        entries = connection.execute(
            f"select kind, owner_id, shard, currency, amount_micros, {MICROS('mature_time')} "
            "from entries where transaction_id = %s order by leg",
            header[:1],
        ).fetchall()
        previous = hashes.get(header[0] - 1, ZEROS)
        lines = bodies(connection, *header[-2:])
        hashes[header[0]] = link(previous, compact([*header, entries]), memo, *lines)
    return hashes


def segment_hashes(connection):
    """By session id and then by first sequence, worked out from the rows alone."""
    hashes = {}
    for *heading, text in connection.execute(
        f"select s.id, s.scope, epoch, {MICROS('time')}, first_number, first_line_id, bodies "
        "from sessions s join segments on session_id = s.id order by s.id, first_number"
    ).fetchall():
        chain = hashes.setdefault(heading[0], {})
        previous = [ZEROS, *chain.values()][-1]
        chain[heading[4]] = link(previous, compact([*heading, text.count("\n") + 1]), text)
    return hashes


def signed_checkpoint(text, public_pem):
    document = json.loads(text)
    message = f"{document['format']}\n{compact(document['checkpoint'], sort_keys=True)}"
    key = load_pem_public_key(public_pem.encode())
    key.verify(base64.b64decode(document["signature"]), message.encode())
    return document["checkpoint"]


def extends(connection, checkpoint):
    transactions, sessions = transaction_hashes(connection), segment_hashes(connection)
    for tenant in checkpoint["tenants"]:
        for shard in tenant["shards"]:
            base = tenant["id"] * 2**47 + shard["shard"] * 2**39
            if transactions.get(base + shard["transaction_count"], ZEROS) != shard["hash"]:
                return False
            unsettled = {head["number"]: head["hash"] for head in shard["unsettled"]}
            settled = ""
            for number in range(1, shard["session_count"] + 1):
                chain = [ZEROS, *sessions.get(base + 2**38 + number, {}).values()]
                if number not in unsettled:
                    settled += chain[-1] + "\n"
                elif unsettled[number] not in chain:
                    return False
            if sha256(settled.encode()).hexdigest() != shard["settled_hash"]:
                return False
    return True
