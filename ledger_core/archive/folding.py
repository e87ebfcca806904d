"""Carries the opening figures across a part, and so completes the cut that ends it."""

from collections import defaultdict
from collections.abc import Iterator

from msgspec import Struct

from ledger_core.archive import proof
from ledger_core.archive.openings import Openings
from ledger_core.archive.proof import Part
from ledger_core.audit import checks
from ledger_core.audit.check import SPOOL_TABLES
from ledger_core.audit.findings import Finding
from ledger_core.audit.pages import LinePage, PostingPage
from ledger_core.audit.replay import Replay
from ledger_core.limits import MINUTE
from ledger_core.model import ids
from ledger_core.model.cuts import Cut
from ledger_core.model.history import AccountKind
from ledger_core.postgres.queries import Tx, named_queries
from ledger_core.spool import open_spool

_SQL = named_queries(__package__, "folding")
_WALLET, _HELD, _EARNED = AccountKind.WALLET, AccountKind.HELD, AccountKind.EARNED

# By shard, currency, kind and minute: the sum.
_Minutes = defaultdict[tuple[int, str, str, int], int]


class _Wallet(Struct):
    """The columns of `balances`, and how many lines and entries of earnings are behind them."""

    available: int = 0
    posted: int = 0
    held: int = 0
    earned: int = 0
    debt: int = 0
    lines: int = 0
    earnings: int = 0


def fold(tx: Tx, previous: Cut, cut: Cut, part: Part, openings: Openings) -> Iterator[Finding]:
    """Fills in the cut's heads and the sum of its openings, which a finding makes worthless."""
    yield from proof.follow(previous, cut, part, openings)
    minutes = _fold_money(part, openings)
    yield from _fold_totals(tx, cut, minutes, openings)
    # Notes the scopes that have archived lines outside any session. For lines in sessions, the
    # row that a scope keeps of its last archived session says so.
    scopes = {(each.scope,): True for each in part.segments if each.scope and not each.session_id}
    openings.states("scope", scopes, bool)  # A put must follow a read of the same keys.
    openings.put_states("scope", scopes)
    yield from _fold_replays(cut.tenant_id, part, openings)
    cut.openings_sum = openings.sum


def _fold_money(part: Part, openings: Openings) -> _Minutes:
    """Adds the part to the wallets' opening figures, and gives its sums by the minute."""
    added: defaultdict[tuple[str, str], _Wallet] = defaultdict(_Wallet)
    minutes: _Minutes = defaultdict(int)
    for segment in part.segments:
        first_id = segment.first_line_id
        shard_id, minute = first_id >> ids.COUNT_BITS, segment.time // MINUTE
        for line_id in range(first_id, first_id + len(segment.bodies)):
            line = part.lines[line_id]
            wallet = added[line.owner_id, line.currency]
            wallet.available += line.amount_micros
            wallet.lines += 1
            minutes[shard_id, line.currency, "lines", minute] += line.amount_micros
    for stored in part.transactions:
        header = stored.header
        shard_id, minute = header.id >> ids.COUNT_BITS, header.time // MINUTE
        for entry in header.entries:
            kind, micros = entry.kind, entry.amount_micros
            minutes[shard_id, entry.currency, kind, minute] += micros
            if entry.owner_id is None:
                continue
            wallet = added[entry.owner_id, entry.currency]
            if kind is _WALLET:
                wallet.posted += micros
            elif kind is _HELD:
                wallet.held += micros
            elif kind is _EARNED:
                wallet.earned += micros
                wallet.earnings += 1
            else:
                wallet.debt -= micros
                wallet.earnings += 1
    for key, before in openings.states("wallet", added, _Wallet).items():
        for name in _Wallet.__struct_fields__:
            setattr(added[key], name, getattr(added[key], name) + getattr(before, name))
    openings.put_states("wallet", added)
    return minutes


def _fold_totals(tx: Tx, cut: Cut, minutes: _Minutes, openings: Openings) -> Iterator[Finding]:
    """Running totals outlive the rows that they sum, so this is where they are compared."""
    running = openings.states("total", {key[:3] for key in minutes}, int)
    keys = sorted(minutes)
    columns = ([key[n] for key in keys] for n in range(4))
    asked = dict(zip(("shard_ids", "currencies", "kinds", "minutes"), columns, strict=True))
    stored = tx.documents(_SQL["totals"], tuple[int, int] | None, **asked)  # type: ignore[arg-type]
    for key, row in zip(keys, stored, strict=True):
        shard_id, currency, kind, _ = key
        running[key[:3]] = total = running.get(key[:3], 0) + minutes[key]
        head = cut.head(shard_id)
        last_id = head.last_line_id if kind == "lines" else head.last_transaction_id
        # A minute that goes on after the cut is compared when it has ended.
        if row is None or (row[0] <= last_id and row[1] != total):
            place = f"total of {kind} in {currency} on shard {ids.shard_of(last_id)}"
            yield Finding(cut.tenant_id, place, "differs from its history")
    openings.put_states("total", running)


def _fold_replays(tenant_id: int, part: Part, openings: Openings) -> Iterator[Finding]:
    numbered = list(part.lines.items())
    segments, start = [], 0
    for segment in part.segments:
        segments.append((segment, numbered[start : start + len(segment.bodies)]))
        start += len(segment.bodies)
    with open_spool(SPOOL_TABLES) as spool:
        for check_type in checks.check_types():
            if issubclass(check_type, Replay) and check_type.has_openings:
                replay = check_type(spool)
                if replay.needs_opening_keys:
                    replay.show_keys((tenant_id, key) for key in openings.keys(check_type.__name__))
                replay.postings(PostingPage(part.transactions, {}))
                replay.lines(LinePage(0, True, segments, [], [], []))
                yield from replay.carry(tenant_id, openings)
