"""Stored transactions, with all that their hashes cover. Nothing here checks them."""

from collections import defaultdict

from msgspec import Struct
from msgspec.structs import astuple

from ledger_core.model.chains import GENESIS
from ledger_core.model.history import AccountKind, Entry, Header, Transaction
from ledger_core.model.lines import Kind
from ledger_core.postgres.queries import Tx, named_queries

_SQL = named_queries(__package__, "postings")


class _Entries(Struct, array_like=True):
    transaction_ids: list[int]
    kinds: list[AccountKind]
    owner_ids: list[str | None]
    shards: list[int | None]
    currencies: list[str]
    amounts: list[int]
    mature_times: list[int | None]


class Postings(Struct, array_like=True):
    """What the SQL function `postings` gives. PostgreSQL builds columns much faster than rows."""

    ids: list[int]
    times: list[int]
    kinds: list[Kind]
    keys: list[str | None]
    session_ids: list[int | None]
    origin_ids: list[int | None]
    first_line_ids: list[int | None]
    line_counts: list[int]
    memos: list[str]
    notes: list[str | None]
    bodies: list[str | None]
    hashes: list[str]
    # By id, those of the transactions just before them that are not among them.
    hashes_before: dict[int, str] | None
    entries: _Entries | None

    def headers(self) -> list[Header]:
        entries = defaultdict(list)
        if self.entries:
            transaction_ids, *columns = astuple(self.entries)
            for transaction_id, entry in zip(transaction_ids, map(Entry, *columns), strict=True):
                entries[transaction_id].append(entry)
        heading = astuple(self)[: len(Header.__struct_fields__) - 1]
        return list(map(Header, *heading, [entries[each] for each in self.ids]))

    def transactions(self) -> list[Transaction]:
        lines = [[] if text is None else text.split("\n") for text in self.bodies]
        hashes = dict(zip(self.ids, self.hashes, strict=True)) | (self.hashes_before or {})
        previous = [hashes.get(each - 1, GENESIS) for each in self.ids]
        columns = self.headers(), self.memos, lines, previous, self.hashes, self.notes
        return list(map(Transaction, *columns))


def read_transactions(tx: Tx, transaction_ids: list[int]) -> list[Transaction]:
    found: Postings | None = tx.value(_SQL["transactions"], Postings, ids=transaction_ids)
    return found.transactions() if found else []
