"""Co-writers read under READ COMMITTED, where another's commit can land between two statements."""

from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import psycopg

from ledger_core import Charge, Posted, Refund

THREADS, REFUNDS_EACH = 4, 25


def test_four_threads_refund_parts_of_one_order_and_none_is_skipped(game):
    game.switch(True)
    game.top_up("first", "ada", 1_000)
    journal = game.journal()
    with psycopg.connect(game.url) as connection, connection.transaction():
        sold = journal.post(
            connection, Charge("order", "ada", "GEM", 1_000, shares={"maker": 10_000})
        )
    assert sold == Posted(replayed=False)

    def refund_parts(thread):
        outcomes = []
        with psycopg.connect(game.url) as connection:
            for n in range(REFUNDS_EACH):
                with connection.transaction():
                    outcomes.append(
                        journal.post(connection, Refund(f"{thread}-{n}", "ada", "order", 1))
                    )
        return outcomes

    with ThreadPoolExecutor(THREADS) as threads:
        outcomes = [each for part in threads.map(refund_parts, range(THREADS)) for each in part]
    assert Counter(map(repr, outcomes)) == {repr(Posted(replayed=False)): THREADS * REFUNDS_EACH}
    assert game.balances()["ada"] == THREADS * REFUNDS_EACH
