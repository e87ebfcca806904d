"""Time comes from the database."""

import re
from pathlib import Path

import pytest

import ledger_core
from tests.faults import planted
from tests.faults.tools import sql
from tests.support.api import Api, order, refused, sale
from tests.support.replica import Replica, eventually

YEAR = 365 * 86_400


@pytest.mark.parametrize("error_seconds", [YEAR, -YEAR])
def test_a_replica_with_a_wrong_clock_does_no_harm(studio, database_url, error_seconds):
    with Replica(database_url, command=planted.command(f"wrong_clock={error_seconds}")) as replica:
        skewed = studio.through(replica)
        skewed.top_up("ann", 1_000)
        game = skewed.game_server("arena", {"ann": 1_000})
        game.Record(sale=sale("hat", "ann", 10))
        game.Hold(sale=sale("long", "ann", 10), ttl={"seconds": 3_600})
        game.Hold(sale=sale("short", "ann", 10), ttl={"seconds": 1})
        skewed.Subscribe(sale=sale("club", "ann", 10), period={"seconds": 3_600})
        brief = skewed.CreateToken(role="ROLE_READER", ttl={"seconds": 1})

        # Its worker ends the hold that is due, and nothing else.
        eventually(lambda: skewed.balance("ann").held_micros == 10)
        balance = skewed.balance("ann")
        assert (balance.available_micros, balance.unsettled_micros) == (970, -10)
        game.Capture(order=order("long", "ann"))
        game.Refund(refund_id="oops", order=order("hat", "ann"))
        eventually(
            lambda: sql(
                database_url,
                "select from tokens where id = %s and expire_time < now()",
                int(brief.token_id),
            )
        )
        with refused("BAD_TOKEN"):
            Api(replica.channel, brief.token).ListCurrencies()
    assert not sql(database_url, "select from lines where abs(micros(time) - micros(now())) > 6e8")


def test_the_ledger_reads_no_clock_that_the_test_above_leaves_right():
    for path in Path(ledger_core.__file__).parent.rglob("*.py"):
        assert not re.search(
            r"date(time)?\.(now|utcnow|today)\(", path.read_text(encoding="utf-8")
        ), path
