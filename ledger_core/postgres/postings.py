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
    # By id: their own, and those of the transactions just before them.
    hashes: dict[int, str]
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
        *_, memos, notes, bodies, hashes, _ = astuple(self)
        lines: list[list[str]] = [[] if text is None else text.split("\n") for text in bodies]
        previous = [hashes.get(each - 1, GENESIS) for each in self.ids]
        own = [hashes[each] for each in self.ids]
        return list(map(Transaction, self.headers(), memos, lines, previous, own, notes))


def read_transactions(tx: Tx, transaction_ids: list[int]) -> list[Transaction]:
    found: Postings | None = tx.value(_SQL["transactions"], Postings, ids=transaction_ids)
    return found.transactions() if found else []
