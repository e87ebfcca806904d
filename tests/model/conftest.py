"""A database whose clock the test moves on, so that days pass without any waiting."""

import psycopg
import pytest

from ledger_core.postgres.schema import migrate
from tests.support.pgbouncer import direct

pytest.register_assert_rewrite("tests.model.fleet", "tests.model.reads", "tests.model.steps")

# The service takes every time from these functions. Each database has a catalogue of its own, so
# replacing them here changes no other. A sequence holds the offset, as no snapshot hides its value.
_CLOCKS = {"now": "stable", "statement_timestamp": "stable", "clock_timestamp": "volatile"}
_SHIFT = """
    alter function pg_catalog.{name}() rename to true_{name};
    create function pg_catalog.{name}() returns timestamptz language sql {volatility} return
        true_{name}() + pg_sequence_last_value('public.micros_ahead') * interval '1 microsecond'
"""


@pytest.fixture(scope="module")
def new_database(cluster):
    def create():
        url = cluster.create_database()
        with psycopg.connect(url) as connection:
            connection.execute("create sequence public.micros_ahead")
            connection.execute("grant select on public.micros_ahead to public")
            connection.execute("select nextval('public.micros_ahead')")
            for name, volatility in _CLOCKS.items():
                connection.execute(_SHIFT.format(name=name, volatility=volatility))
        migrate(url)
        return url

    return create


class Clock:
    def __init__(self, connection):
        self._connection = connection

    def now(self):
        return self._connection.execute("select now()").fetchone()[0]

    def advance(self, duration):
        self._connection.execute(
            "select setval('public.micros_ahead', last_value + %s) from public.micros_ahead",
            [round(duration.total_seconds() * 10**6)],
        )


@pytest.fixture
def clock(database_url):
    with psycopg.connect(direct(database_url), autocommit=True) as connection:
        yield Clock(connection)
