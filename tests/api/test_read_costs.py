"""A page reads about as many rows as it returns, however long the history behind it."""

import pytest

from ledger_core.limits import INT64_MAX
from ledger_core.model.rows import LineRow
from ledger_core.postgres.queries import Query, named_queries
from ledger_core.reports.paging import END_OF_TIME
from tests.support.api import sale

FETCHED = Query("select idx_tup_fetch from pg_stat_xact_user_tables where relname = 'segments'")


@pytest.mark.parametrize("name", ["statement", "of_scope"])
def test_a_page_of_five_does_not_read_two_thousand_lines(new_studio, ledger, name):
    studio = new_studio(session_max_movements=50)
    studio.top_up("ann", 2_000)
    for batch in range(100):
        call = studio.BatchRecord if batch % 2 else studio.BatchCharge
        call(requests=[{"scope": "a", "sale": sale(f"{batch}-{n}", "ann", 1)} for n in range(20)])

    asked = {"owner_id": "ann", "currency": "GEM", "start": 0, "scope": "a", "token_id": 0}
    asked["wallet"] = ',"ann","GEM",'
    with ledger.tenant(studio.name).read() as tx:
        before = tx.value(FETCHED, int)
        query = named_queries("ledger_core.reports", "lines")[name]
        page = tx.documents(query, LineRow, **asked, time=END_OF_TIME, id=INT64_MAX, limit=5)
        assert tx.value(FETCHED, int) - before < 25
    assert [row.line().reference_id for row in page] == [f"99-{n}" for n in range(19, 14, -1)]
