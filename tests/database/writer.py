"""A writer that goes round the service, with plain SQL."""

import itertools
from contextlib import contextmanager

import psycopg
import pytest
from psycopg.conninfo import make_conninfo

_counts = itertools.count(1)


def login(url, role):
    return make_conninfo(url, user=role)


def create_role(cluster, name):
    with psycopg.connect(cluster.url, autocommit=True) as connection:
        if not connection.execute("select from pg_roles where rolname = %s", [name]).rowcount:
            connection.execute(f"create role {name} login")
    return name


def owned_database(cluster, owner):
    """An empty database of an ordinary role. The URL is the superuser's."""
    url = cluster.create_database()
    with psycopg.connect(url, autocommit=True) as connection:
        name = connection.info.dbname
        connection.execute(f"alter database {name} owner to {create_role(cluster, owner)}")
    return url


@contextmanager
def violates(*rules):
    with pytest.raises(psycopg.IntegrityError) as caught:
        yield
    assert caught.value.diag.constraint_name in rules, caught.value


def wallet(owner_id, micros, currency="GEM"):
    return ("wallet", owner_id, currency, micros)


def platform(kind, micros, currency="GEM"):
    return (kind, None, currency, micros)


class Writer:
    def __init__(self, connection, tenant_id):
        self.connection, self.tenant_id = connection, tenant_id
        self.execute = connection.execute

    @contextmanager
    def transaction(self):
        with self.connection.transaction():
            self.execute("set local search_path = fleetledger")
            self.set_tenant(self.tenant_id)
            yield

    def set_tenant(self, tenant):
        self.execute("select set_config('fleetledger.tenant', %s, true)", [str(tenant)])

    def new_id(self):
        return (self.tenant_id << 47) + next(_counts)

    def insert(self, table, *rows):
        """In one statement. A row is this tenant's unless it says otherwise."""
        rows = [{"tenant_id": self.tenant_id} | row for row in rows]
        places = ", ".join([f"({', '.join(['%s'] * len(rows[0]))})"] * len(rows))
        values = [value for row in rows for value in row.values()]
        self.execute(
            f"insert into fleetledger.{table} ({', '.join(rows[0])}) values {places}", values
        )

    def header(self, leg_count, kind="transfer", **more):
        row = {
            "id": self.new_id(),
            "time": "now",
            "kind": kind,
            "leg_count": leg_count,
            "hash": b"",
        }
        self.insert("transactions", row | more)
        return (row | more)["id"]

    def entries(self, transaction_id, *legs, **more):
        names = ("kind", "owner_id", "currency", "amount_micros")
        rows = [
            dict(zip(names, leg, strict=True))
            | {"transaction_id": transaction_id, "leg": place, "shard": None if leg[1] else 0}
            | more
            for place, leg in enumerate(legs)
        ]
        self.insert("entries", *rows)

    def post(self, *legs, kind="transfer", **more):
        transaction_id = self.header(len(legs), kind, **more)
        self.entries(transaction_id, *legs)
        return transaction_id

    def top_up(self, owner_id, micros):
        """Returns its line's id."""
        line_id = self.new_id()
        legs = wallet(owner_id, micros), platform("issuance", -micros)
        transaction_id = self.post(*legs, kind="top_up", first_line_id=line_id)
        place = {"first_line_id": line_id, "first_number": transaction_id, "item_count": 1}
        self.insert("segments", place | {"time": "now", "token_id": 0, "scope": "", "bodies": "[]"})
        return line_id

    def session(self, state="open"):
        session_id = self.new_id()
        figures = {"movement_count": 9, "byte_count": 0, "head_hash": b"", "sales": "{}"}
        row = {"id": session_id, "scope": "arena", "epoch": session_id, "state": state}
        self.insert("sessions", row | figures | {"open_time": "now"})
        return session_id

    def record(self, session_id, **micros_by_owner):
        self.insert("tallies", *(self._tally(session_id, *m) for m in micros_by_owner.items()))

    def seal(self, session_id):
        self.execute("update sessions set state = 'sealed' where id = %s", [session_id])

    def available(self, owner_id):
        with self.transaction():
            query = (
                "select available from balances "
                "where (owner_id, currency, tenant_id) = (%s, 'GEM', %s)"
            )
            return self.execute(query, [owner_id, self.tenant_id]).fetchone()[0]

    def _tally(self, session_id, owner_id, micros):
        line_id = self.new_id()
        place = {"first_line_id": line_id, "last_line_id": line_id, "session_id": session_id}
        money = {"owner_id": owner_id, "currency": "GEM", "amount_micros": micros}
        return place | money | {"time": "now"}
