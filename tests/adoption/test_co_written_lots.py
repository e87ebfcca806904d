from dataclasses import replace
from datetime import UTC, datetime

import psycopg
import pytest

from ledger_core import Charge, KeyConflict, Leg, Posted, Refund, SkipReason, TopUp, Transfer
from ledger_core.reports import lots
from tests.adoption.conftest import UNIT

END = datetime(2099, 1, 1, tzinfo=UTC)
PACK = TopUp("pack", "ada", "GEM", 1_100, price=("USD", "9.99"), bonus=100, expire_time=END)


def test_co_written_postings_move_lots_as_the_servers_do(game):
    game.switch(True)
    journal = game.journal()
    with psycopg.connect(game.url) as connection, connection.transaction():
        for posting in (
            PACK,
            TopUp("console", "ada", "GEM", 50, platform="psn"),
            Charge("hat", "ada", "GEM", 300),
            Refund("part", "ada", "hat", 220),
            Transfer("gift", [Leg("ada", "GEM", -500), Leg("bob", "GEM", 500)]),
        ):
            assert journal.post(connection, posting) == Posted(replayed=False)
        assert journal.post(connection, PACK) == Posted(replayed=True)
        with pytest.raises(KeyConflict):
            journal.post(connection, replace(PACK, bonus=99))
        naive = replace(PACK, top_up_id="naive", expire_time=END.replace(tzinfo=None))
        assert journal.post(connection, naive).reason is SkipReason.MALFORMED
    found = lots.lots(game.context, "ada", "GEM").items
    assert [(lot.queue, lot.amount_micros // UNIT, lot.expire_time // UNIT) for lot in found] == [
        ("expiring:", 20, END.timestamp()),
        ("free:psn", 50, 0),
        ("paid:", 500, 0),
    ]
    assert lots.outstanding(game.context, "GEM") == [("", "USD", 500 * UNIT, 4_995_000)]
