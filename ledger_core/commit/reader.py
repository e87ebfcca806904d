"""Locks what a commit's operations need, and reads it into books."""

from collections.abc import Callable, Collection, Sequence
from typing import Any, NamedTuple

from msgspec import DecodeError, Struct

from ledger_core.model import chains
from ledger_core.model.rows import (
    Accrual,
    Allowance,
    Balance,
    LineRow,
    Session,
    ShardHead,
    Subscription,
    Transaction,
    Wallet,
)
from ledger_core.postgres.failures import Blocked, KeyTaken, Raced
from ledger_core.postgres.postings import Postings
from ledger_core.postgres.queries import Tx, decode, decode_list, named_queries
from ledger_core.rules.books import Books, Needs, open_books

_SQL = named_queries(__package__, "read")


class StaleConfig(Raced):
    """The tenant's configuration has changed since the operations declared their needs."""


class Locks(Struct, array_like=True):
    head: ShardHead
    config_version: int
    frozen: set[str]
    # These have no row to lock yet. A commit that changes anything of theirs inserts the row.
    new_scopes: set[str]
    new_owners: set[str]
    busy_scopes: set[str]
    busy_owners: set[str]
    waited_seconds: float


class Claim(Struct, array_like=True, gc=False):
    key: str
    row: LineRow
    # The first and the latest.
    follow_ups: list[LineRow]


def lock_and_read(
    tx: Tx, needs: Needs, shard_ids: list[int], skip_busy: bool
) -> tuple[Locks, Books, set[Wallet]]:
    """Returns the locks, the books, and which of their wallets have no row yet.

    Reading is a statement of its own, because one that locks still reads its snapshot from before.
    """
    scopes, owners = list(needs.locked_scopes()), list(needs.locked_owners())
    wanted = {"shards": shard_ids, "scopes": scopes, "owners": owners, "skip_busy": skip_busy}
    asked = [(read, keys) for read in _READS if (keys := getattr(needs, read.need))]
    tx.queue(tx.bind(_SQL["take_locks"], **wanted))
    tx.queue(tx.bind_together([(_SQL[read.need], _columns(keys)) for read, keys in asked], False))
    *_, locked, found = tx.flush()

    locks: Locks = decode(locked.get_value(0, 0) or b"", Locks)
    if locks.config_version != needs.config.version:
        raise StaleConfig
    if locks.busy_scopes or locks.busy_owners:
        # Without skipping, a row can only have been missed by appearing a moment too late.
        raise Blocked(locks.busy_scopes, locks.busy_owners) if skip_busy else Raced
    books = open_books(needs.config, locks.head, locks.frozen)
    for column, (read, _) in enumerate(asked):
        try:
            read.keep(books, decode_list(found.get_value(0, column), read.item_type))
        except DecodeError as error:
            raise chains.broken("a row that the call needs") from error

    if locks.new_owners and any(owner_id in locks.new_owners for owner_id, _ in books.balances):
        raise Raced
    if locks.new_scopes and not locks.new_scopes.isdisjoint(
        [*books.latest_sessions, *(scope for scope, _, _ in books.allowances)]
    ):
        raise Raced
    new_wallets = needs.wallets - books.balances.keys()
    books.balances.update((wallet, Balance(*wallet)) for wallet in new_wallets)
    return locks, books, new_wallets


def check_unclaimed(tx: Tx, keys: list[str]) -> None:
    if keys and tx.holds(_SQL["any_claimed"], key=keys):
        raise KeyTaken


def read_claims(tx: Tx, keys: list[str]) -> list[Claim]:
    return tx.documents(_SQL["claims"], Claim, key=keys)


def read_claimed_postings(tx: Tx, keys: list[str]) -> list[Transaction]:
    return _transactions(tx.documents(_SQL["claimed_postings"], Postings, key=keys))


def _transactions(found: list[Postings]) -> list[Transaction]:
    return [posted for each in found for posted in each.transactions()]


def _columns(keys: Collection[Any]) -> Sequence[Sequence[object]]:
    return list(zip(*keys, strict=True)) if isinstance(next(iter(keys)), tuple) else [list(keys)]


def _keep_claims(books: Books, claims: list[Claim]) -> None:
    for claim in claims:
        books.claims[claim.key] = claim.row
        books.follow_ups[claim.row.id] = claim.follow_ups


def _keep_postings(books: Books, found: list[Postings]) -> None:
    books.claimed_postings = {str(posted.header.key): posted for posted in _transactions(found)}


def _keep_balances(books: Books, balances: list[Balance]) -> None:
    books.balances = {(balance.owner_id, balance.currency): balance for balance in balances}


def _keep_allowances(books: Books, allowances: list[Allowance]) -> None:
    books.allowances |= {(a.scope, a.owner_id, a.currency): a for a in allowances}


def _keep_dead_grants(books: Books, grants: list[tuple[str, str, str, str]]) -> None:
    books.dead_grants = set(grants)


def _keep_sessions(books: Books, sessions: list[Session]) -> None:
    books.sessions = {session.id: session for session in sessions}


def _keep_latest_sessions(books: Books, sessions: list[Session]) -> None:
    for session in sessions:
        books.latest_sessions[session.scope] = books.sessions.setdefault(session.id, session)


def _keep_accruals(books: Books, accruals: list[Accrual]) -> None:
    books.accruals = {accrual.key(): accrual for accrual in accruals}


def _keep_maturities(books: Books, maturities: list[tuple[int, str, str, int]]) -> None:
    books.maturities = {maturity[:3]: maturity[3] for maturity in maturities}


def _keep_waiting(books: Books, sums: list[tuple[str, str, int]]) -> None:
    books.waiting = {(owner_id, currency): micros for owner_id, currency, micros in sums}


def _keep_subscriptions(books: Books, subscriptions: list[Subscription]) -> None:
    books.subscriptions = {subscription.key: subscription for subscription in subscriptions}


class _Read(NamedTuple):
    # The field of Needs, and the query of the same name.
    need: str
    item_type: Any
    keep: Callable[[Books, Any], None]


_READS = (
    _Read("claims", Claim, _keep_claims),
    _Read("claimed_postings", Postings, _keep_postings),
    _Read("wallets", Balance, _keep_balances),
    _Read("allowances", Allowance, _keep_allowances),
    _Read("allowances_of", Allowance, _keep_allowances),
    _Read("dead_grants", tuple[str, str, str, str], _keep_dead_grants),
    _Read("sessions", Session, _keep_sessions),
    _Read("latest_sessions", Session, _keep_latest_sessions),
    _Read("accruals", Accrual, _keep_accruals),
    _Read("maturities", tuple[int, str, str, int], _keep_maturities),
    _Read("waiting", tuple[str, str, int], _keep_waiting),
    _Read("subscriptions", Subscription, _keep_subscriptions),
)
