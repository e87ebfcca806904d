"""Deletes a whole tenant. Only the schema's owner can.

The tenant is marked in `tenant_roll` and shut out first. Its rows then go a few pages at a time,
and its row in `tenants` last, so a run that was killed is finished by running it again.
"""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from graphlib import TopologicalSorter
from typing import Any, NamedTuple

import psycopg

from ledger_core.errors import Reason, Refusal, SetupError
from ledger_core.postgres import schema
from ledger_core.postgres.connecting import connect
from ledger_core.postgres.queries import Query, Tx, named_queries
from ledger_core.tenancy.token_cache import TRUST_SECONDS

# Of a table, in one transaction. That is 2 MB, or about 35,000 of the smallest rows.
BATCH_PAGES = 256

_SQL = named_queries(__package__, "deleting")
# The worker finds its work in these. They are emptied first, so that it never meets a half-deleted
# history.
_QUEUES = ("holds", "subscriptions", "sessions", "accruals", "lots")

# Is told how many more pages are done, and how many there are in all.
Progress = Callable[[int, int], None]


class _Table(NamedTuple):
    name: str
    tenant_of_row: str
    referrers: list[str]


@contextmanager
def deletion_of(url: str, name: str) -> Iterator["Deletion | None"]:
    """Changes nothing yet. None if the tenant of that name has been deleted already."""
    with connect(url) as connection:
        schema.check_version(Tx(connection, None))
        with _entered(connection, None) as tx:
            if not tx.holds(_SQL["is_owner"]):
                raise SetupError("only the schema's owner can delete a tenant; use its URL")
            tenant_id = tx.value(_SQL["id_of"], int, name=name)
            if tenant_id is None and not tx.holds(_SQL["was_deleted"], name=name):
                raise Refusal(Reason.NOT_FOUND, f"there is no tenant named {name!r}")
        yield None if tenant_id is None else Deletion(connection, tenant_id, name)


class Deletion:
    def __init__(self, connection: psycopg.Connection[Any], tenant_id: int, name: str) -> None:
        self._connection = connection
        self._tenant_id = tenant_id
        self._name = name

    def run(self, progress: Progress = lambda *_: None) -> int:
        """Gives the number of rows that it deleted."""
        self._shut_out()
        with self._transaction() as tx:
            tables = _in_order(tx.documents(_SQL["tables"], _Table))
        page_count = sum([self._extent(table)[1] for table in tables])
        return sum([self._empty(t, lambda pages: progress(pages, page_count)) for t in tables])

    def _shut_out(self) -> None:
        with self._transaction() as tx:
            tx.run(_SQL["mark"], name=self._name)
            tx.run(_SQL["lock_tokens"])
            tx.run(_SQL["revoke_tokens"])
        with self._transaction() as tx:
            tx.run(_SQL["wait_out_writers"])
            # Replicas must hear of the revocations before those are deleted, and no caller may
            # read half of a history.
            tx.run(_SQL["wait_out_tokens"], seconds=str(TRUST_SECONDS))

    def _empty(self, table: _Table, advance: Callable[[int], None]) -> int:
        """Walks the table's pages, which needs no index. Nothing writes the tenant's rows now."""
        query = Query(
            _SQL["delete_rows"].text.format(table=table.name, tenant_of_row=table.tenant_of_row)
        )
        deleted, walked_file = 0, None
        while (extent := self._extent(table))[0] != walked_file:
            walked_file, page_count = extent
            for first in range(0, page_count, BATCH_PAGES):
                end = min(first + BATCH_PAGES, page_count)
                with self._transaction() as tx:
                    result = tx.run(query, first=f"({first},0)", end=f"({end},0)")
                deleted += result.command_tuples or 0
                advance(end - first)
        return deleted

    def _extent(self, table: _Table) -> tuple[int, int]:
        with self._transaction() as tx:
            found: tuple[int, int] = tx.value(_SQL["extent"], tuple[int, int], table=table.name)
        return found

    def _transaction(self) -> AbstractContextManager[Tx]:
        return _entered(self._connection, self._tenant_id)


@contextmanager
def _entered(connection: psycopg.Connection[Any], tenant_id: int | None) -> Iterator[Tx]:
    with connection.transaction():
        tx = Tx(connection, tenant_id)
        tx.run(_SQL["enter"], release=str(schema.VERSION), named=str(tenant_id or "all"))
        yield tx


def _in_order(tables: list[_Table]) -> list[_Table]:
    """Each after the tables that refer to it. The queues come first, and `tenants` last."""
    by_name = {table.name: table for table in tables}
    earlier = {t.name: {*t.referrers, *(() if t.name in _QUEUES else _QUEUES)} for t in tables}
    earlier["tenants"] = by_name.keys() - {"tenants"}
    return [by_name[name] for name in TopologicalSorter(earlier).static_order() if name in by_name]
