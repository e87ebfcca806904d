"""The event feed: where it starts, what its lines say, and its cursors across a restore."""

import base64
import gzip
import json

import pytest

from fleetledger.v1.backend_pb2 import PAYOUT_STATE_PAID, PAYOUT_STATE_REVERSED
from fleetledger.v1.types_pb2 import OrderState
from ledger_core.ledger import Ledger
from ledger_core.model import ids
from ledger_core.model.callers import Role
from ledger_core.postgres.schema import migrate
from ledger_core.reports import feed
from tests.api.calls import Counting, events, every, payout, seconds, top_up
from tests.database.make_stored import STORED
from tests.faults.tools import sql
from tests.support.api import Studio, order, refused, sale
from tests.support.replica import Replica


def references(lines):
    return sorted(line.reference_id for line in lines)


def top_ups(studio, *names):
    for name in names:
        studio.TopUp(**top_up(name, "ann", 1))


def version_1_cursor(line_ids):
    """As release 0.1 wrote it after reading these lines."""
    last = {ids.shard_of(each): each for each in sorted(map(int, line_ids))}
    return base64.urlsafe_b64encode(json.dumps(list(last.values())).encode()).decode()


def test_a_reader_starts_at_a_time_or_now(studio):
    for batch in range(12):
        studio.BatchTopUp(requests=[top_up(f"{batch}-{n}", "ann", 1) for n in range(batch * 5 + 1)])
    everything, _ = events(studio)
    for time in {line.time.ToDatetime() for line in everything}:
        later = [line for line in everything if line.time.ToDatetime() >= time]
        assert references(events(studio, start_time=time)[0]) == references(later)

    now = studio.ListEvents(start_time=seconds(2**33))
    top_ups(studio, "next")
    assert not now.lines
    assert references(events(studio, now.cursor, start_time=seconds(2**33))[0]) == ["next"]


def test_finding_the_start_takes_a_few_probes(new_studio, ledger):
    studio = new_studio(shards=1)
    for batch in range(8):
        studio.BatchTopUp(requests=[top_up(f"{batch}-{n}", "ann", 1) for n in range(1_000)])
        top_ups(studio, f"after-{batch}")
    (line,) = [x for x in events(studio, page_size=1_000)[0] if x.reference_id == "after-5"]
    counting = Counting(ledger.tenant(studio.name), "segments")
    page = feed.events(counting, page_size=1, start_time=line.time.ToMicroseconds())
    assert [item.line.reference_id for item in page.items] == ["after-5"]
    assert 0 < counting.rows_read < 30


def test_even_an_empty_feeds_cursor_is_its_tenants_alone(studio, new_studio):
    with refused("INVALID_REQUEST", "cursor"):
        new_studio().ListEvents(cursor=studio.ListEvents().cursor)


def test_a_line_shows_its_order_as_it_left_it(shop):
    sellers = {"cy": 6_000, "di": 4_000}
    shop.Hold(sale=sale("bid", "ann", 100, sellers))
    shop.Capture(order=order("bid", "ann"), amount_micros=80)
    shop.Refund(refund_id="part", order=order("bid", "ann"), amount_micros=30)
    shop.Refund(refund_id="rest", order=order("bid", "ann"))
    shop.Hold(sale=sale("lost", "ann", 9, sellers))
    shop.Release(order=order("lost", "ann"))
    shop.Record(scope="arena", sale=sale("hat", "ann", 7))
    shop.Refund(refund_id="all", order=order("hat", "ann"))

    lines = sorted(events(shop, page_size=1)[0], key=lambda line: line.time.ToDatetime())
    assert [
        (
            OrderState.Name(line.order_state).removeprefix("ORDER_STATE_"),
            line.order_paid_micros,
            {share.seller_id: share.basis_points for share in line.shares},
            line.refund_id,
        )
        for line in lines
    ] == [
        ("UNSPECIFIED", 0, {}, ""),
        ("HELD", 0, sellers, ""),
        ("PAID", 80, sellers, ""),
        ("PAID", 80, sellers, "part"),
        ("REFUNDED", 80, sellers, "rest"),
        ("HELD", 0, sellers, ""),
        ("RELEASED", 0, sellers, ""),
        ("PAID", 7, {}, ""),
        ("REFUNDED", 7, {}, "all"),
    ]
    assert every(shop.ListStatement, "lines", owner_id="ann", currency="GEM") == lines[::-1]


def test_a_cursor_that_a_restore_has_undone_is_lost_for_good(
    new_studio, cluster, database_url, tmp_path
):
    studio = new_studio(shards=1)
    top_ups(studio, "kept")
    (kept,), early = events(studio)
    dump = tmp_path / "ledger.dump"
    source = cluster.url_for(sql(database_url, "select current_database()")[0][0])
    cluster.run("pg_dump", "--format=custom", "--schema=fleetledger", "--file", dump, source)
    top_ups(studio, "lost")
    _, late = events(studio, early)

    url = cluster.create_database()
    cluster.run("pg_restore", "--no-owner", "--single-transaction", "--dbname", url, dump)
    migrate(url)
    with Replica(url, "--no-worker") as replica:
        restored = studio.through(replica)
        # The first is the lost line over again, in all but its time.
        for name in ("lost", "new", "newer", None):
            with refused("CURSOR_LOST", "start_time"):
                restored.ListEvents(cursor=late)
            top_ups(restored, *filter(None, [name]))
        assert references(events(restored, early)[0]) == ["lost", "new", "newer"]
        again, _ = events(restored, start_time=kept.time)
        assert references(again) == ["kept", "lost", "new", "newer"]


@pytest.fixture(scope="module")
def upgraded(cluster, tmp_path_factory):
    """A tenant of a dump that release 0.1 wrote, restored and migrated."""
    script = tmp_path_factory.mktemp("stored") / "dump.sql"
    script.write_bytes(gzip.decompress((STORED / "version_1.gz").read_bytes()))
    url = cluster.create_database()
    cluster.run("psql", "-Xq1", "-v", "ON_ERROR_STOP=1", "-f", script, url)
    migrate(url)
    with Ledger(url) as ledger, Replica(url, "--no-worker") as replica:
        name = ledger.tenants.all()[0].name
        tenant_id = ledger.tenants.id_of(name)
        token = ledger.tokens.create(tenant_id, Role.BACKEND).token
        yield Studio(replica.channel, token, name, tenant_id)


def test_a_cursor_of_version_1_goes_on_unless_it_is_ahead_of_the_restored_history(upgraded):
    read = [line.line_id for line in events(upgraded)[0]]
    top_ups(upgraded, "new-1", "new-2")
    new, cursor = events(upgraded, version_1_cursor(read))
    assert references(new) == ["new-1", "new-2"]
    assert events(upgraded, cursor) == ([], cursor)
    assert len(events(upgraded, version_1_cursor([]))[0]) == len(read) + 2
    # Before the restore, release 0.1 had given this id to a line that is lost.
    with refused("CURSOR_LOST"):
        upgraded.ListEvents(cursor=version_1_cursor([*read, new[0].line_id]))


def test_payouts_of_version_1_are_listed_before_later_ones(upgraded):
    (seller, *_) = upgraded.ListPayable(currency="GEM").balances
    upgraded.Payout(**payout("since", seller.owner_id, 1))
    found = every(upgraded.ListPayouts, "payouts", currency="GEM", page_size=1)
    assert [(each.payout_id, each.state) for each in found] == [
        ("EXTERNAL", PAYOUT_STATE_REVERSED),
        ("since", PAYOUT_STATE_PAID),
    ]
    assert upgraded.ListPayouts(currency="GEM", end_time=found[0].time).payouts == []
