"""With every trigger and check off, a superuser alters one row, and verify names it."""

import pytest

from ledger_core.audit import pages
from ledger_core.ledger import Ledger
from ledger_core.rules.top_ups import TopUp
from tests.audit.tampering import disarm, superuser, trial
from tests.faults.tools import new_tenant

TRANSACTION = "'transaction ' || {}".format
SALE_ID = '(select transaction_id from lines where body like \'["sale"%"{}"%\' and tenant_id = 1)'
LINE_ID = "(select id from lines where reference_id = '{}' and tenant_id = 1)"
# A row of the first tenant: its table, its condition, and SQL for what a finding must say.
ROWS = {
    "sale": ("transactions", "id = " + SALE_ID.format("parked"), TRANSACTION("id")),
    "net": ("transactions", "kind = 'net'", TRANSACTION("id")),
    "earning": ("entries", "mature_time is not null", TRANSACTION("transaction_id")),
    "platform entry": ("entries", "kind = 'revenue'", TRANSACTION("transaction_id")),
    "posted line": (
        "segments",
        "bodies like '%r-pending%'",
        "first_line_id || '|' || first_number",
    ),
    "segment": ("segments", "bodies like '%open-2%'", "first_line_id || '|' || session_id"),
    "claim": ("claims", f"line_id = {LINE_ID.format('open-2')}", "'line ' || line_id"),
    "tally": ("tallies", f"first_line_id = {LINE_ID.format('open-2')}", "'line ' || first_line_id"),
    "follow-up": ("follow_ups", "true", "'line ' || line_id"),
    "open session": ("sessions", "state = 'open'", "'session ' || id"),
    "settled session": ("sessions", "scope = 'arena' and epoch = 1", "'session ' || id"),
    "pending accrual": ("accruals", "seller_id = 'tailor'", TRANSACTION("transaction_ids[1]")),
    "drained accrual": ("accruals", "seller_id = 'smith'", "transaction_ids[1] || '|' || drain_id"),
    "balance": ("balances", "owner_id = 'maker' and currency = 'GEM'", "'balance of .maker'"),
    "total": ("latest_totals", "kind = 'issuance'", "'total of issuance in ' || currency"),
    "shard": ("shards", "last_line_id > shard_start(id)", "'shard ' || number_of_shard(id)"),
    "hold": ("holds", "true", "'hold of line ' || line_id"),
    "subscription": ("subscriptions", "true", "'subscription of line ' || line_id"),
}
# A cancellation is no part of history.
NOT_COVERED = {("subscription", "state"), ("balance", "has_earned")}
OTHER_VALUE = {
    "smallint": "coalesce({0}, 0) + 100",
    "integer": "coalesce({0}, 0) + 100",
    "bigint": "coalesce({0}, 0) + 100",
    "bigint[]": "array[{0}[1] + 100] || {0}[2:]",
    "numeric": "{0} + 1",
    "boolean": "not {0}",
    "text": "coalesce({0}, '') || 'x'",
    "bytea": "sha256(coalesce({0}, ''))",
    "uuid": "md5(coalesce({0}::text, ''))::uuid",
    "jsonb": """'{{"GEM": 1}}'""",
    "timestamp with time zone": "coalesce({0}, now()) + interval '1 microsecond'",
    "posting_kind": "'payout'",
    "account_kind": "'paid_out'",
    "session_state": "case {0} when 'open' then 'settled' else 'open' end::session_state",
}


def find(connection, name):
    """The row's table, a condition for it alone, and the places that a finding may name."""
    table, condition, place = ROWS[name]
    tenant = "tenant_of(line_id)" if table == "claims" else "tenant_id"
    query = f"select ctid, {place} from {table} where {tenant} = 1 and {condition} limit 1"
    ctid, places = connection.execute(query).fetchone()
    return table, f"ctid = '{ctid}'", places


def columns_of(connection, table):
    return connection.execute(
        "select attname, atttypid::regtype::text from pg_attribute "
        "where attrelid = %s::regclass and attnum > 0",
        [table],
    ).fetchall()


def names(findings, places):
    return any(place in findings.replace("'", ".") for place in places.split("|"))


def test_an_untouched_history_has_no_findings_at_any_page_size(disarmed, monkeypatch):
    for page_rows in (1, 17, pages.PAGE_ROWS):
        monkeypatch.setattr(pages, "PAGE_ROWS", page_rows)
        with trial(disarmed) as findings:
            assert findings() == findings(tenant_id=2) == ""


@pytest.mark.parametrize("name", ROWS)
def test_a_change_to_any_column_is_named(disarmed, name):
    table, row, places = find(disarmed, name)
    missed = {}
    for column, column_type in columns_of(disarmed, table):
        if (name, column) not in NOT_COVERED:
            with trial(disarmed) as findings:
                value = OTHER_VALUE[column_type].format(column)
                disarmed.execute(f"update {table} set {column} = {value} where {row}")
                if not names(found := findings(), places):
                    missed[column] = found
    assert not missed


@pytest.mark.parametrize("name", ROWS)
def test_a_deleted_row_is_named_for_its_tenant_alone(disarmed, name):
    table, row, places = find(disarmed, name)
    with trial(disarmed) as findings:
        disarmed.execute(f"delete from {table} where {row}")
        assert names(findings(tenant_id=1), places)
        assert findings(tenant_id=2) == ""


@pytest.mark.parametrize(
    ("name", "changes", "expected"),
    [
        ("sale", "id = id + 500", "is missing; the next is"),
        ("earning", "leg = 9", "has 3 entries and a leg count of 2"),
        ("earning", "transaction_id = transaction_id + 500", "is missing, but has entries"),
        ("posted line", "first_line_id = first_line_id + 500", "no transaction or session"),
        ("posted line", "first_line_id = -1", "line -1: no transaction or session"),
        ("segment", "first_line_id = first_line_id + 500, first_number = 9", "at sequence 9"),
        ("segment", "first_line_id = first_line_id + 500, session_id = 7", "session 7: is missing"),
        ("claim", "key = md5('')::uuid", "its claim is missing, or is not its own"),
        ("claim", "key = md5('')::uuid, line_id = 7", "line 7: its claim"),
        ("tally", "first_line_id = first_line_id + 500, amount_micros = 0", "tally of line"),
        ("follow-up", "step = 9", "its row in follow_ups"),
        ("open session", "id = id + 500, epoch = 3", "is out of turn"),
        ("pending accrual", "seller_id = 'thief'", "the share of 'thief' differs"),
        (
            "pending accrual",
            "block = 0, transaction_ids = '{7}'",
            "accrual of transaction 7: has no sale",
        ),
        ("balance", "owner_id = 'thief'", "balance of 'thief' in GEM: differs"),
        ("total", "minute = minute + interval '1 hour', last_id = 7", "total of issuance"),
        ("shard", "id = id + 50", "shard 5"),
        ("hold", "line_id = line_id + 500", "is queued to expire, but is not open"),
        ("subscription", "key = md5('')::uuid, line_id = 7", "line 7: has no first charge"),
    ],
)
def test_an_inserted_row_is_named(disarmed, name, changes, expected):
    table, row, _ = find(disarmed, name)
    with trial(disarmed) as findings:
        disarmed.execute(f"create temp table forged as select * from {table} where {row}")
        disarmed.execute(f"update forged set {changes}")
        disarmed.execute(f"insert into {table} select * from forged")
        assert expected in findings()


@pytest.mark.parametrize(
    ("name", "column", "neighbour"),
    [
        ("sale", "id", "kind = 'top_up'"),
        ("earning", "leg", "transaction_id = one.transaction_id"),
        ("posted line", "first_line_id", "session_id is null"),
        ("segment", "first_line_id", "session_id = one.session_id"),
        ("segment", "first_number", "session_id = one.session_id"),
        ("tally", "first_line_id", "true"),
        ("open session", "epoch", "scope = one.scope"),
        ("pending accrual", "transaction_ids", "true"),
        ("balance", "owner_id", "currency = one.currency"),
        (
            "total",
            "kind",
            "(shard_id, currency, minute) = (one.shard_id, one.currency, one.minute)",
        ),
        ("shard", "id", "true"),
    ],
)
def test_two_rows_that_change_places_are_named(disarmed, name, column, neighbour):
    table, row, places = find(disarmed, name)
    with trial(disarmed) as findings:
        ((other, mine, theirs),) = disarmed.execute(
            f"select two.ctid, one.{column}, two.{column} from {table} one, lateral ("
            f"select ctid, * from {table} where tenant_id = 1 and {neighbour} "
            f"and {column} <> one.{column} limit 1) two where one.{row}"
        )
        move = f"update {table} set {column} = %s where ctid = %s::tid returning ctid"
        unused = [99] if isinstance(mine, list) else "99"
        ((aside,),) = disarmed.execute(move, [unused, row.split("'")[1]])
        disarmed.execute(move, [mine, other])
        disarmed.execute(move, [theirs, aside])
        assert names(findings(), places)


@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("update segments set bodies = '' where first_number = 1", "its body cannot be read"),
        (
            "update segments set bodies = repeat('[', 5000) where first_number = 1",
            "its body cannot be read",
        ),
        (
            "update segments set bodies = replace(bodies, '\"end_time\":', '\"end_time\":9999')",
            "is queued for another time",
        ),
        (
            "update segments set bodies = replace(bodies, '\"period\":', '\"period\":[')",
            "has no first charge",
        ),
        ("update segments set bodies = bodies || e'\\n' || bodies", "does not match its hash"),
        ("update transactions set memo = '{\"accrual_ids\":[x,,'", "does not match its hash"),
        ("update transactions set memo = '[' where kind = 'net'", "anchors another journal"),
        ("update transactions set line_count = -5", "does not match its hash"),
        ("update transactions set first_line_id = 9223372036854775807", "does not match its hash"),
        ("update segments set item_count = 32767", "columns differ from its bodies"),
        ("update segments set time = 'infinity'", "a value that cannot be read"),
        ("update sessions set sales = '[1]'", "a value that cannot be read"),
        ("update balances set available = 'NaN'", "differs from its history in available"),
        ("update holds set expire_time = 'infinity'", "is queued for another time"),
        ("update accruals set drain_id = null", "its drain_id and the memo"),
        ("update sessions set state = 'sealed', settle_time = null", "is sealed, with 5 of its 5"),
        ("update sessions set state = 'settled', settle_time = now()", "is settled, with 0 of"),
        ("delete from currencies where code = 'GOLD'", "currency GOLD: is missing"),
        ("delete from owners where owner_id = 'ann'", "owner 'ann': is missing"),
        ("delete from scopes where scope = 'arena'", "scope 'arena': is missing"),
        ("delete from external_payouts", "is missing from external_payouts"),
        ("update external_payouts set time = now()", "is in external_payouts wrongly"),
        ("delete from tenants where tenant_id = 2", "belongs to no tenant"),
    ],
)
def test_nonsense_is_a_finding_and_not_an_error(disarmed, statement, expected):
    with trial(disarmed) as findings:
        disarmed.execute(statement)
        assert expected in findings()


def test_segments_that_were_merged_are_named_though_every_hash_holds(new_database, monkeypatch):
    monkeypatch.setattr("ledger_core.audit.findings.MOST_LISTED", 1_000)
    with Ledger(url := new_database()) as ledger:
        tenant = new_tenant(ledger)
        tenant.run_all([TopUp(tenant.caller, str(n), "ann", "GEM", 1) for n in range(300)])
    with superuser(url) as connection, trial(connection) as findings:
        disarm(connection)
        connection.execute("""
            with old as (delete from segments returning *)
            insert into segments
            select min(first_line_id), min(time), null, min(first_number), 0, 1, sum(item_count),
                '', null, string_agg(bodies, e'\\n' order by first_line_id)
            from old""")
        assert "its segment's columns differ" in findings()


def test_a_follow_up_that_leads_out_of_its_tenant_is_named_for_that_tenant(disarmed):
    table, row, _ = find(disarmed, "follow-up")
    for line_id in (7, 2**62):
        with trial(disarmed) as findings:
            forged = f"select origin_id, {line_id}, 9, 1 from {table} where {row}"
            disarmed.execute(f"insert into {table} {forged}")
            assert f"line {line_id}: its row in follow_ups" in findings(tenant_id=1)
