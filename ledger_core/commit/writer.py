"""Writes what a commit's operations changed, in one statement."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from msgspec.structs import astuple, replace

from ledger_core.commit.reader import Locks
from ledger_core.model.rows import Wallet, encode
from ledger_core.postgres.parameters import inner_array
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.rules.books import Books

_SQL = named_queries(__package__, "write")

# The name of a query in sql/write.sql, and its rows.
_Part = tuple[str, Sequence[tuple[object, ...]]]

# Their time is the commit's, which is sent once.
_segment_columns = attrgetter(
    "first_line_id", "session_id", "first_number", "item_count", "scope", "token_id", "hash"
)
_header_columns = attrgetter(
    "id", "kind", "key", "session_id", "origin_id", "first_line_id", "line_count"
)


def queue_changes(tx: Tx, books: Books, locks: Locks, new_wallets: set[Wallet]) -> None:
    # PostgreSQL runs the parts from last to first. So new rows, which stand in for locks, go in
    # before anything that those locks guard.
    parts = [*_history(books), *_state(books), *_new_rows(books, locks, new_wallets)]
    filled = [(_SQL[name], list(zip(*rows, strict=True))) for name, rows in parts if rows]
    if filled:
        tx.queue(tx.bind_together(filled, writes=True, now=books.now))


def _history(books: Books) -> Iterator[_Part]:
    changes, lines = books.changes, books.changes.lines
    if not changes.segments and not changes.transactions:
        return
    yield "move_shard", [astuple(books.head)]
    yield "add_segments", [(*_segment_columns(s), "\n".join(s.bodies)) for s in changes.segments]
    yield "add_claims", lines.claims
    yield "add_tallies", list(map(astuple, changes.tallies))
    yield "add_follow_ups", lines.follow_ups
    headers: list[tuple[object, ...]] = []
    entries: list[tuple[object, ...]] = []
    for posted in changes.transactions:
        header = posted.header
        headers.append(
            (*_header_columns(header), len(header.entries), posted.memo_text, posted.hash)
        )
        entries += [(header.id, leg, *astuple(entry)) for leg, entry in enumerate(header.entries)]
    yield "add_transactions", headers
    yield "add_entries", entries


def _state(books: Books) -> Iterator[_Part]:
    changes = books.changes
    sessions = [books.sessions[session_id] for session_id in changes.sessions]
    yield "put_sessions", [astuple(replace(s, sales=encode(s.sales).decode())) for s in sessions]
    yield (
        "add_accruals",
        [
            (
                a.block,
                a.seller_id,
                a.currency,
                inner_array(a.transaction_ids),
                inner_array(a.amounts),
            )
            for a in changes.parked.values()
        ],
    )
    claimed = [books.accruals[key] for key in changes.accruals]
    yield "claim_accruals", [(*a.key(), inner_array(a.amounts), a.drain_id) for a in claimed]
    used = changes.used_allowances - changes.granted_or_revoked
    yield "use_allowances", [(*key, books.allowances[key].used_micros) for key in used]
    granted = changes.granted_or_revoked & books.allowances.keys()
    yield "put_allowances", [astuple(books.allowances[key]) for key in granted]
    yield "drop_allowances", list(changes.granted_or_revoked - granted)
    yield "add_dead_grants", changes.dead_grants
    yield "add_holds", changes.opened_holds
    yield "drop_holds", [(line_id,) for line_id in changes.ended_holds]
    yield "put_subscriptions", [astuple(books.subscriptions[key]) for key in changes.subscriptions]


def _new_rows(books: Books, locks: Locks, new_wallets: set[Wallet]) -> Iterator[_Part]:
    """Only for what was really changed, so that a refusal leaves no trace. Sorted, like locks."""
    changes = books.changes
    if new_wallets:
        touched = {(tally.owner_id, tally.currency) for tally in changes.tallies}
        for posted in changes.transactions:
            touched.update((leg.owner_id or "", leg.currency) for leg in posted.header.entries)
        new_wallets = new_wallets & touched
    yield "add_balances", sorted(new_wallets)

    def owner(owner_id: str) -> tuple[str, bool, str]:
        return (
            owner_id,
            owner_id in books.frozen,
            changes.freeze_notes.get(owner_id, "").encode().hex(),
        )

    yield "freeze_owners", [owner(o) for o in changes.freeze_notes.keys() - locks.new_owners]
    if locks.new_owners:
        owners = {owner_id for owner_id, _ in new_wallets} | changes.freeze_notes.keys()
        owners.update(seller_id for _, _, seller_id, _ in changes.accruals)
        yield "add_owners", [owner(owner_id) for owner_id in sorted(owners & locks.new_owners)]
    if locks.new_scopes:
        scopes = {books.sessions[session_id].scope for session_id in changes.sessions}
        scopes.update(key[0] for key in (*changes.granted_or_revoked, *changes.dead_grants))
        yield "add_scopes", [(scope,) for scope in sorted(scopes & locks.new_scopes)]
