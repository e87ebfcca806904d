"""Writes today's schema version to stored/, as a database that later releases must still accept.

Run `python -m tests.database.make_stored` on the oldest supported PostgreSQL. The files of a
version that has been released are never written again.
"""

import gzip
import json
import re
from pathlib import Path

from ledger_core.ledger import Ledger
from ledger_core.postgres import schema
from tests.audit.history import UNIT, create_studio, top_up, write_history
from tests.audit.tampering import superuser
from tests.support.api import order, sale
from tests.support.postgres import Cluster
from tests.support.replica import Replica, eventually, run_command

STORED = Path(__file__).with_name("stored")
_SECOND = {"seconds": 1}
_FIGURES = ("available", "unsettled", "held", "earned", "parked", "debt")


def readings(studio):
    """What the API says of a tenant, leaving out whatever changes with the date."""
    owners = ("ann", "bob", "cid", "maker", "smith", "tailor")
    return {
        "books": {currency: studio.books(currency) for currency in ("GEM", "GOLD")},
        "balances": {
            balance.owner_id: [getattr(balance, f"{name}_micros") for name in _FIGURES]
            for balance in studio.GetBalances(owner_ids=owners, currency="GEM").balances
        },
        "refunded": {
            order_id: studio.GetOrder(order=order(order_id, "ann")).order.refunded_micros
            for order_id in ("settled-1", "drained", "captured")
        },
    }


def _write_what_takes_time(url, studio):
    """An expired hold, a renewal, and a lapsed and a cancelled subscription."""
    studio.PutCurrency(currency={"code": "GEM", "step_micros": 1})
    top_up(studio, "early", "dee", 3 * UNIT)
    studio.Hold(sale=sale("expired", "dee", UNIT), ttl=_SECOND)
    studio.Subscribe(sale=sale("cancelled", "dee", 1), period=_SECOND)
    studio.CancelSubscription(order=order("cancelled", "dee"))
    top_up(studio, "earlier", "eve", 2 * UNIT)
    studio.Subscribe(sale=sale("lapsed", "eve", UNIT, "maker"), period=_SECOND)
    with Replica(url):
        eventually(lambda: studio.balance("dee").held_micros == 0)
        with superuser(url) as connection:
            lapsed = "select from subscriptions where state = 'lapsed' and renewal_count = 1"
            eventually(lambda: connection.execute(lapsed).rowcount)


def main():
    with Cluster() as cluster:
        url = cluster.create_database()
        schema.migrate(url)
        with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
            north, south = (create_studio(ledger, replica, name) for name in ("north", "south"))
            _write_what_takes_time(url, north)
            for studio in (north, south):
                write_history(studio)
            south.UpdateSettings(settings={"session_max_movements": 1, "co_write": True})
            south.Record(scope="sealed", sale=sale("sealed", "bob", UNIT, "maker"))
            expected = {studio.name: readings(studio) for studio in (north, south)}
        stem = STORED / f"version_{schema.VERSION}"
        key = Path(cluster.log_path).with_name("checkpoint.key")
        run_command(url, "checkpoint", "--new-key", key)
        signed = run_command(url, "checkpoint", "--private-key", key).stdout
        dump = cluster.run("pg_dump", "--no-owner", "--no-privileges", url)
        # Older psql programs do not know these two commands.
        dump = re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump)
        stem.with_suffix(".gz").write_bytes(gzip.compress(dump.encode(), mtime=0))
        stem.with_suffix(".json").write_text(json.dumps(expected, indent=1) + "\n")
        stem.with_suffix(".checkpoint").write_text(signed)
        stem.with_suffix(".pub").write_text(Path(f"{key}.pub").read_text())


if __name__ == "__main__":
    main()
