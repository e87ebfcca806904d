"""Takes a Nakama-style wallet table through import, co-write, reconciliation and cut-over.

It needs a scratch database, and `fleetledger serve` running on it:

    export FLEETLEDGER_DATABASE_URL=postgresql://localhost/scratch
    python examples/adoption/rollout.py [HOST:PORT]
"""

import os
import random
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from uuid import UUID

import psycopg
from psycopg.types.json import Jsonb
from wallets import Connection, catch_up, change_old_wallet, change_wallet

from fleetledger import Client, Sale
from ledger_core import CoWriter

HERE = Path(__file__).parent
TENANT = "old-game"
PLAYER_THREADS = 4


def connect() -> Connection:
    return psycopg.connect(os.environ["FLEETLEDGER_DATABASE_URL"], autocommit=True)


def fleetledger(*arguments: str, stdin: bytes = b"", expect: int = 0) -> str:
    command = [sys.executable, "-m", "fleetledger_server", *arguments]
    environment = os.environ | {"FLEETLEDGER_TENANT": TENANT}
    done = subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, env=environment, check=False
    )
    if done.returncode != expect:
        sys.exit(f"`fleetledger {arguments[0]}` exited {done.returncode}: {done.stdout.decode()}")
    return done.stdout.decode().strip()


def query(name: str, start: datetime) -> str:
    """The files are written for psql, which fills in :'start' by itself."""
    return (HERE / name).read_text().replace(":'start'", f"'{start.isoformat()}'")


@contextmanager
def players_online(journal: CoWriter, user_ids: list[UUID]) -> Iterator[None]:
    closing_time = threading.Event()

    def play(seed: int) -> None:
        dice = random.Random(seed)
        with connect() as connection:
            while not closing_time.wait(0.05):
                gems = dice.choice([-25, -10, -3, 5, 40])
                change_wallet(connection, journal, dice.choice(user_ids), gems)

    with ThreadPoolExecutor(PLAYER_THREADS) as threads:
        playing = threads.map(play, range(PLAYER_THREADS))
        try:
            yield
        finally:
            closing_time.set()
        list(playing)


def import_opening_balances(connection: Connection) -> datetime:
    """Returns the moment that they are for."""
    [(start,)] = connection.execute("select now()")
    # A transaction that began earlier could still add a row with an earlier time.
    older = """select from pg_stat_activity where xact_start < %s
               and datname = current_database() and backend_type = 'client backend'"""
    while connection.execute(older, [start]).rowcount:
        time.sleep(0.05)
    export = f"copy ({query('opening_balances.sql', start)}) to stdout (format csv, header)"
    with connection.cursor().copy(export.encode()) as rows:
        print(fleetledger("import", "-", stdin=b"".join(rows)))
    return start


def reconcile(start: datetime, expect: int) -> None:
    print(fleetledger("reconcile", "--query", query("movements.sql", start), expect=expect))


def find_planted_faults(connection: Connection, journal: CoWriter, start: datetime) -> None:
    [(row_id, user_id, changeset)] = connection.execute(
        "select id, user_id, changeset from wallet_ledger order by create_time desc limit 1"
    )
    edit = "update wallet_ledger set changeset = %s where id = %s"
    # Somebody edits history, and an admin tool that nobody told about the journal grants gems.
    connection.execute(edit, [Jsonb({"gems": 999}), row_id])
    with connection.transaction():
        change_old_wallet(connection, user_id, 77)
    reconcile(start, expect=1)

    connection.execute(edit, [Jsonb(changeset), row_id])
    print(f"Undid the edit, and caught up on {catch_up(connection, journal, start)} row.")
    reconcile(start, expect=0)


def cut_over(connection: Connection, client: Client) -> None:
    old = dict(connection.execute("select id::text, (wallet ->> 'gems')::bigint from users"))
    print(fleetledger("reconcile", "--balances", "--query", (HERE / "balances.sql").read_text()))
    print(fleetledger("co-write", "off"))
    richest = max(old, key=lambda owner_id: old[owner_id])
    client.charge(Sale("first-order", richest, "GEMS", 30))
    spent = old[richest] - client.balance(richest, "GEMS").available
    print(f"The ledger alone has taken {spent} gems for a sale.")


def main(address: str = "127.0.0.1:50051") -> None:
    token = fleetledger("tenant", "create", TENANT)
    with connect() as connection, Client(address, token) as client:
        client.put_currency("GEMS", step=1)
        connection.execute((HERE / "schema.sql").read_bytes())
        user_ids = [user_id for (user_id,) in connection.execute("select id from users")]
        journal = CoWriter(TENANT)

        with players_online(journal, user_ids):
            print("1. Import, while players go on spending and co-write is off")
            start = import_opening_balances(connection)

            print("\n2. Co-write")
            print(fleetledger("co-write", "on"))
            give_up = time.monotonic() + 120
            while journal.counts().get("posted", 0) < 100:
                if time.monotonic() > give_up:
                    sys.exit(f"co-write is not posting: {journal.counts()}")
                time.sleep(0.1)
        print(f"Outcomes: {journal.counts()}")
        # A charge that had to wait for a later top-up goes in on the next round.
        while linked := catch_up(connection, journal, start):
            print(f"Caught up on {linked} rows.")

        print("\n3. Reconcile")
        find_planted_faults(connection, journal, start)

        print("\n4. Cut over")
        cut_over(connection, client)


if __name__ == "__main__":
    main(*sys.argv[1:])
