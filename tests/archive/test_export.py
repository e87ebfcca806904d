"""What the export's files hold."""

import re
from datetime import timedelta
from itertools import pairwise

import duckdb
import pyarrow.parquet
import pytest

from fleetledger.v1 import report_pb2
from ledger_core.archive import export, export_files
from ledger_core.archive.export_tables import SCHEMAS
from ledger_core.jobs import follow_ups
from ledger_core.limits import DAY, MAX_AMOUNT_MICROS
from ledger_core.model.lines import Kind
from ledger_core.postgres.schema import migrate
from ledger_core.reports import books
from ledger_core.rules.orders import OrderKey
from ledger_core.rules.subscriptions import Renew
from tests.api import store
from tests.archive import exported
from tests.audit.history import AWKWARD, create_studio, write_history
from tests.cli.conftest import Commands
from tests.database.make_stored import STORED
from tests.database.test_stored_data import restore
from tests.faults.tools import sql
from tests.support.api import order, sale, transfer
from tests.support.lots import write_lots
from tests.support.replica import eventually

# Left to itself, a reader would take this for a number.
TENANT = "007"
EMAIL = "ann@example.com"


def write_store(studio):
    store.put(studio, store.offer("kit", store.SKIN, store.potions(3), store.days(1)))
    studio.Hold(sale=store.buying("kit", "kit"))
    studio.Capture(order=order("kit", "ann"))
    studio.Record(scope="shop", sale=store.buying("present", "kit", recipient_id="NULL"))
    studio.Settle(scope="shop")
    studio.Refund(refund_id="r", order=order("present", "ann"), note=EMAIL)
    studio.Consume(consume_id="sip", owner_id="ann", item_id="potion", count=1)
    studio.GrantItems(grant_id="prize", owner_id=AWKWARD, grants=[store.potions(5)], note=EMAIL)
    studio.TakeItems(take_id="fine", owner_id=AWKWARD, grants=[store.potions(2)])


def write_rarities(studio, context):
    studio.top_up("n/a", 100)
    studio.Subscribe(sale=sale("pass", "n/a", 100, "NULL"), period=timedelta(seconds=1))
    studio.top_up("whale", MAX_AMOUNT_MICROS)
    thirds = {"maker": 3_333, "smith": 6_667}
    studio.Charge(sale=sale("all", "whale", MAX_AMOUNT_MICROS - 1, thirds, metadata={"a": EMAIL}))
    studio.Record(scope="den", transfer=transfer("theft", {"bob": -205, "mal": 200, "": 5}))
    studio.Charge(sale=sale("spent", "mal", 150))
    studio.Undo(
        selection={"scope": "den", "start_time": {}, "end_time": {"seconds": 2**33}}, note="leak"
    )

    def has_lapsed():
        follow_ups.run(context, Renew(context.caller, OrderKey("n/a", "pass")))
        state = studio.GetSubscription(order=order("pass", "n/a")).state
        return state == report_pb2.SUBSCRIPTION_STATE_LAPSED

    eventually(has_lapsed)


@pytest.fixture(scope="module")
def history(ledger, replica, database_url, tmp_path_factory):
    """Every kind of line, exported by two runs in small parts. Gives times between its steps."""
    folder, studio = tmp_path_factory.mktemp("export"), create_studio(ledger, replica, TENANT)
    context, run = ledger.tenant(TENANT), Commands(database_url, TENANT)
    studio.PutCurrency(currency={"code": "GEM", "fee_basis_points": 1_000, "step_micros": 1})
    times = write_lots(context)
    studio.Settle(scope="arena")
    run("export", "--to", folder)
    write_history(studio)
    times.append(books.now(context))
    write_store(studio)
    write_rarities(studio, context)
    times.append(books.now(context))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(export, "STEP_IDS", 4)
        patch.setattr(export, "PART_STEPS", 8)
        patch.setattr(export_files, "BATCH_IDS", 7)
        run("export", "--to", folder)
    return folder, times


def test_every_row_of_every_kind_is_there_once(history, database_url):
    folder, _ = history
    exported.check_rows(folder, database_url, TENANT)
    tables = ("lines", "entries", "item_changes")
    kinds = {kind for table in tables for (kind,) in exported.rows(folder, TENANT, table, "kind")}
    assert kinds == set(Kind) - {Kind.ACTION}
    sizes = [pyarrow.parquet.read_metadata(f).num_rows for f in folder.glob("lines/*/*/*")]
    assert len(sizes) > 3
    assert max(sizes) < 40


def test_the_documented_query_gives_the_report(history, database_url):
    folder, times = history
    whole = times[0] - 31 * DAY, times[-1]
    for period in [whole, *pairwise(times[1::2]), (times[2], times[-1])]:
        printed = exported.printed_report(database_url, TENANT, *period)
        assert len(printed) > 15
        assert exported.documented_report(folder, TENANT, *period) == printed


def test_the_documented_query_refuses_a_period_that_is_not_all_there(history):
    folder, times = history
    with pytest.raises(duckdb.Error, match="does not cover this period"):
        exported.documented_report(folder, TENANT, times[0], times[-1] + DAY)


def test_item_changes_say_who_gained_what(history):
    columns = "kind, reference_id, owner_id, item_id, amount, before, after, line_id is null"
    found = exported.rows(history[0], TENANT, "item_changes", columns)
    assert len(found) == 12
    assert sorted(row[:3] + row[4:] for row in found if row[3] == "potion") == [
        ("capture", "kit", "ann", 3, 0, 3, False),
        ("consume", "sip", "ann", -1, 3, 2, True),
        ("grant_items", "prize", AWKWARD, 5, 0, 5, True),
        ("refund", "present", "NULL", -3, 3, 0, False),
        ("sale", "present", "NULL", 3, 0, 3, False),
        ("take_items", "fine", AWKWARD, -2, 5, 3, True),
    ]


def test_details_and_payouts_have_their_columns(history):
    columns = "kind, reference_id, source, price_currency, price_micros, bonus_micros, refund_id"
    lines = exported.rows(history[0], TENANT, "lines", f"{columns}, gross_micros")
    assert ("top_up", "pack", "steam", "USD", 9_990_000, 100, None, None) in lines
    assert ("refund", "hat", None, None, None, None, "half", -150) in lines
    entries = exported.rows(history[0], TENANT, "entries", "account, kind, payout_id")
    assert sorted(row[1:] for row in entries if row[0] == "paid_out") == [
        ("payout", "EXTERNAL"),
        ("payout_reversal", "EXTERNAL"),
    ]


def test_no_note_or_metadata_is_exported(history):
    for file in history[0].rglob("*.parquet"):
        assert EMAIL not in str(pyarrow.parquet.ParquetFile(file).read().to_pylist())


def test_the_page_documents_every_column(history):
    for table, schema in SCHEMAS.items():
        section = exported.PAGE.partition(f"### {table}\n")[2].partition("\n#")[0]
        cells = "".join(re.findall(r"^\| (`.*?) \|", section, re.MULTILINE))
        assert sorted(re.findall(r"`(\w+)`", cells)) == sorted(schema.names)
        for file in history[0].glob(f"{table}/*/*/*"):
            assert pyarrow.parquet.read_schema(file) == schema


def test_the_tenants_name_is_text_to_a_reader_who_follows_the_page(history):
    (option,) = re.findall(r"`(hive_types.*?)`", exported.PAGE)
    query = f"select distinct tenant from read_parquet('{history[0]}/lines/*/*/*', {option})"
    with exported.connect() as duck:
        assert duck.execute(query).fetchall() == [(TENANT,)]


def test_a_ledger_that_the_release_wrote(cluster, tmp_path):
    url, folder = restore(cluster, STORED / "version_1.gz", tmp_path), tmp_path / "export"
    migrate(url)
    outcomes = Commands(url, "").json("export", "--to", folder)
    ((count, first, last),) = sql(
        url, "select count(*), micros(min(time)), micros(max(time)) + 1 from lines"
    )
    assert sum(outcome["new_lines"] for outcome in outcomes) == count > 20
    for tenant in (outcome["tenant"] for outcome in outcomes if outcome["new_lines"]):
        exported.check_rows(folder, url, tenant)
        for period in [(first, last), ((first + last) // 2, last)]:
            printed = exported.printed_report(url, tenant, *period)
            assert exported.documented_report(folder, tenant, *period) == printed
