"""A studio's programs, on the released SDK and library. test_upgrade.py runs it.

It sells until a line comes on stdin, and then prints what was confirmed to it.
"""

import itertools
import json
import logging
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psycopg

import fleetledger as fl
import ledger_core


def sell(call, buyer_id, stop):
    """The SDK retries each call until it is confirmed. Any other end raises."""
    count = 0
    while not stop.is_set():
        call(fl.Sale(f"{buyer_id}-{count}", buyer_id, "GEM", 1))
        count += 1
    return count


def read(client, stop):
    figures = set()
    while not stop.is_set():
        figures.add(int(client.balance("still", "GEM").available))
    return sorted(figures)


def co_write(url, stop):
    # It would not look at the schema's version again within the test.
    journal = ledger_core.CoWriter("studio", recheck_seconds=3_600)
    numbers, outcomes = itertools.count(), []
    with psycopg.connect(url, autocommit=True) as connection:
        while not stop.wait(0.01):
            with connection.transaction():
                posting = ledger_core.TopUp(f"co-{next(numbers)}", "mirrored", "GEM", 1)
                outcome = journal.post(connection, posting)
                # The caller's transaction is alive, and what it sees dates the posting.
                query = "select max(version) from fleetledger.migrations"
                (version,) = connection.execute(query).fetchone()
            outcomes.append([version, getattr(outcome, "reason", "posted")])
    return outcomes


def main(url, backend_token, server_token, *addresses):
    logging.disable(logging.WARNING)
    stop = threading.Event()
    with (
        fl.Client(addresses, backend_token, timeout_seconds=120) as backend,
        fl.Client(addresses, server_token, timeout_seconds=120) as server,
        ThreadPoolExecutor(4) as threads,
    ):
        work = {
            "charged": threads.submit(sell, backend.charge, "charged", stop),
            "recorded": threads.submit(sell, server.record, "recorded", stop),
            "figures": threads.submit(read, backend, stop),
            "co_writes": threads.submit(co_write, url, stop),
        }
        sys.stdin.readline()
        stop.set()
        report = {name: future.result() for name, future in work.items()}
        report["captured"] = not backend.capture(
            fl.OrderKey(order_id="held", buyer_id="ada")
        ).replayed
        backend.post_transfer(
            fl.Transfer("gift", [fl.Leg("ada", "GEM", -1), fl.Leg("bo", "GEM", 1)])
        )
        report["statement"] = [int(line.amount) for line in backend.statement("bo", "GEM")]
    print(json.dumps(report))


if __name__ == "__main__":
    main(*sys.argv[1:])
