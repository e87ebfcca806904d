"""Reads an export as its users do, and compares it with the ledger."""

import csv
import io
import re
from decimal import Decimal

import duckdb

from fleetledger_server.cli.output import moment
from tests.cli.conftest import Commands
from tests.faults.tools import sql
from tests.support.tools import ROOT

PAGE = (ROOT / "docs" / "export.md").read_text(encoding="utf-8")
# Each table's key and amount, from the files and from the database.
_COMPARED = {
    "lines": (
        "line_id, epoch_us(time), transaction_id, session_id, sequence, kind, owner_id, currency,"
        " amount_micros, reference_id, scope, sku, day::text",
        "select id, micros(time), transaction_id, session_id, sequence, kind, owner_id, currency,"
        " amount_micros, reference_id, scope, sku, (time at time zone 'UTC')::date::text"
        " from lines where tenant_id = %s",
    ),
    "entries": (
        "transaction_id, leg, epoch_us(time), kind, account, owner_id, currency, amount_micros,"
        " epoch_us(mature_time), day::text",
        "select id, leg, micros(t.time), t.kind::text, e.kind::text, owner_id, currency,"
        " amount_micros, micros(mature_time), (t.time at time zone 'UTC')::date::text"
        " from entries e join transactions t on id = transaction_id where t.tenant_id = %s",
    ),
    "shares": (
        "line_id, place + 1, seller_id, basis_points, amount_micros * if(kind = 'refund', -1, 1)",
        "select id, p.* from lines, line_parts(shares::jsonb) p"
        " where kind in ('sale', 'capture', 'refund') and tenant_id = %s",
    ),
}


def connect():
    return duckdb.connect(config={"autoinstall_known_extensions": False, "threads": 1})


def rows(folder, tenant, table, columns):
    with connect() as duck:
        pattern = f"{folder}/{table}/tenant={tenant}/*/*.parquet"
        return duck.execute(f"select {columns} from read_parquet(?)", [pattern]).fetchall()


def check_rows(folder, url, tenant):
    """The files have every row of the database once, each under its day."""
    ((tenant_id,),) = sql(url, "select tenant_id from tenants where name = %s", tenant)
    for table, (columns, query) in _COMPARED.items():
        found, stored = rows(folder, tenant, table, columns), sql(url, query, tenant_id)
        assert sorted(found, key=repr) == sorted(stored, key=repr), table


def documented_report(folder, tenant, start, end):
    settings, query = re.findall(r"^```sql\n(.*?)^```$", PAGE, re.MULTILINE | re.DOTALL)
    ours = {
        "warehouse": folder,
        "acme": tenant,
        "2026-01-01 00:00Z": moment(start).isoformat(),
        "2026-02-01 00:00Z": moment(end).isoformat(),
    }
    with connect() as duck:
        duck.execute(re.sub("|".join(ours), lambda found: str(ours[found[0]]), settings))
        return _telling(duck.execute(query).fetchall())


def printed_report(url, tenant, start, end):
    period = ("--from", moment(start).isoformat(), "--to", moment(end).isoformat())
    printed = Commands(url, tenant)("report", *period).stdout

    def micros(text):
        return int(Decimal(text).scaleb(6)) if text else None

    return _telling(
        (
            row["currency"],
            row["section"],
            row["item"].removeprefix("'"),
            int(row["count"]) if row["count"] else None,
            micros(row["amount"]),
            row["price_currency"] or None,
            row["source"] if row["value"] else None,
            micros(row["value"]),
        )
        for row in csv.DictReader(io.StringIO(printed))
        if row["section"] != "period" and not row["section"].endswith("tie_out")
    )


def _telling(report):
    """Without the rows whose figures are all zero."""
    return sorted((row for row in report if row[3] or row[4] or row[7]), key=repr)
