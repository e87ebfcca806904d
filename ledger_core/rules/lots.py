"""Which lots a debit takes, where a credit returns to, and how they expire.

A wallet's plain money is whatever of `available` is in no lot. It is below zero only when there
are no lots. A commit has read the front of each queue, as far as its debits could reach.

A commit expires only a few of a wallet's lots, however many have run out. It takes the others out
of the wallet in memory while the rules run, so that no rule can spend or show them.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, partial
from typing import NamedTuple

from msgspec.structs import replace

from ledger_core.limits import INT64_MAX, MAX_EXPIRED_IN_PASSING
from ledger_core.model.history import AccountKind
from ledger_core.model.lines import Detail, Kind, Line, LotMove
from ledger_core.model.lots import (
    PLAIN,
    Lot,
    OutstandingChange,
    Overdue,
    Tier,
    lots_of,
    tier_and_platform,
)
from ledger_core.model.rows import Balance, Wallet
from ledger_core.rules.books import Books
from ledger_core.rules.needs import Needs
from ledger_core.rules.operation import Operation


class Use(NamedTuple):
    """Which of a wallet's money a debit may take."""

    # None stands for every platform.
    platform: str | None = ""
    paid_only: bool = False
    # Money that expires or is bound cannot change hands.
    changes_hands: bool = False


# The lots that a debit will take, and how much of each. Empty for a wallet that has none.
Portions = list[tuple[Lot, int]]
UNBOUND, EVERYTHING, TRANSFERABLE = Use(), Use(platform=None), Use(changes_hands=True)


@lru_cache(maxsize=1_024)
def may_take(queue: str, use: Use) -> bool:
    tier, platform = tier_and_platform(queue)
    if use.changes_hands:
        return tier is not Tier.EXPIRING and not platform
    is_here = not platform or use.platform in (None, platform)
    return is_here and (tier is Tier.PAID or not use.paid_only)


def plain_micros(balance: Balance) -> int:
    return balance.available - sum(balance.lot_totals.values())


def usable_micros(balance: Balance, use: Use) -> int:
    usable = 0 if use.paid_only else plain_micros(balance)
    for queue, micros in balance.lot_totals.items():
        if may_take(queue, use):
            usable += micros
    return usable


def tiers_in_order(paid_first: bool) -> list[Tier]:
    return [Tier.EXPIRING, *([Tier.PAID, Tier.FREE] if paid_first else [Tier.FREE, Tier.PAID])]


def rank(paid_first: bool, lot: Lot) -> tuple[int, int, int, int]:
    """A lot's place in the spending order: that of its tier, and then that in its queue."""
    tier = 0 if lot.expire_time else 1 + (lot.is_paid != paid_first)
    return tier, lot.expire_time, lot.time, lot.line_id


def _sort(books: Books, wallet: Wallet) -> None:
    books.lots[wallet].sort(key=partial(rank, books.config.currencies[wallet[1]].paid_first))


def declare_fronts(needs: Needs) -> None:
    """Call it once every operation has declared its wallets and debits."""
    if needs.features.lots:
        fronts = needs.by(Lot, "owner_id", "currency", "wanted", "most_overdue")
        for wallet in needs[Balance]:
            # A line of expiry may not overdraw, so none can be left to follow a line that does.
            most_overdue = INT64_MAX if wallet in needs.may_overdraw else MAX_EXPIRED_IN_PASSING
            fronts.add((*wallet, needs.debits.get(wallet, 0), most_overdue))
    if needs.features.overdue_lots:
        needs[Overdue].update(needs[Balance])
    # Last, so that the above leaves them out.
    needs[Balance].update(needs.without_lots)


def declare_moved(needs: Needs, moves: Iterable[LotMove] | None) -> None:
    needs[Lot].update([(move.line_id, move.is_paid) for move in moves or () if move.line_id])


def open_lots(books: Books) -> None:
    """Puts the lots in order, and takes away those that have run out before any rule sees them."""
    run_out: dict[Wallet, None] = {}
    for lot in books[Lot].values():
        books.lots[wallet := (lot.owner_id, lot.currency)].append(lot)
        if lot.expire_time and lot.has_run_out(books.now) and lot.amount_micros:
            run_out[wallet] = None
            if overdue := books[Overdue].get(wallet):
                overdue.by_queue[lot.queue] -= lot.amount_micros
    for wallet in books.lots:
        _sort(books, wallet)
    for wallet in run_out:
        expire(books, wallet)
    _add_overdue(books, -1)


def close_lots(books: Books) -> None:
    """Puts back the money that `open_lots` took away without a line."""
    _add_overdue(books, 1)


def _add_overdue(books: Books, sign: int) -> None:
    for wallet, overdue in books[Overdue].items():
        balance = books.balances[wallet]
        for queue, micros in overdue.by_queue.items():
            balance.available += sign * micros
            _add_to_queue(balance, queue, sign * micros)


def _add_to_queue(balance: Balance, queue: str, micros: int) -> None:
    totals = balance.lot_totals
    totals[queue] = total = totals.get(queue, 0) + micros
    if not total:
        del totals[queue]


def expire(books: Books, wallet: Wallet) -> None:
    """Call it after any line that may have returned money to a lot that has run out."""
    for lot in books.lots.get(wallet, ()):
        if not lot.has_run_out(books.now):
            break
        if micros := lot.amount_micros:
            lot.expired_micros += micros
            detail = Detail(source=lot.source, lots=[_move(books, lot, -micros)])
            line = Line(Kind.EXPIRY, *wallet, -micros, lot.top_up_id, detail=detail)
            books.post_line(line, None, (), AccountKind.EXPIRED)


class ExpireLots(Operation[None]):
    """The worker's expiry. It only asks for the lots: a commit expires any that it reads."""

    def __init__(self, wallet: Wallet, line_ids: Sequence[int]) -> None:
        self.wallet = wallet
        self.line_ids = line_ids
        self.weight = len(line_ids)

    def declare(self, needs: Needs) -> None:
        needs.without_lots.add(self.wallet)
        needs[Lot].update([(line_id, False) for line_id in self.line_ids])

    def apply(self, books: Books) -> None:
        pass


def portions(
    lots: Iterable[Lot], micros: int, plain: int, use: Use, now: int
) -> tuple[Portions, int]:
    """What each lot gives towards the amount, in turn, and what is missing. It changes nothing."""
    found = []
    for lot in lots:
        has = lot.amount_micros if lot.line_id else plain
        if has > 0 and may_take(lot.queue, use) and not (lot.expire_time and lot.has_run_out(now)):
            if has >= micros:
                found.append((lot, micros))
                return found, 0
            found.append((lot, has))
            micros -= has
    return found, micros


def take(books: Books, parts: Portions, to_hold: bool = False) -> list[LotMove] | None:
    """Gives nothing if only plain money is taken."""
    moves = []
    for lot, micros in parts:
        moves.append(_move(books, lot, -micros, micros if to_hold else 0))
    return moves if moves and (moves[0].line_id or moves[1:]) else None


def create(books: Books, top_up: Line) -> list[LotMove]:
    """Makes the lots of a top-up, whose line must be the next that is posted."""
    moves, wallet = [], (top_up.owner_id, top_up.currency)
    for lot in lots_of(top_up, books.next_line_id, books.now):
        books[Lot][lot.line_id, lot.is_paid] = lot
        books.lots[wallet].append(lot)
        moves.append(_move(books, lot, lot.size_micros))
        _sort(books, wallet)
    return moves


def give_back(
    books: Books, taken: Sequence[LotMove] | None, start: int, end: int, from_hold: bool = False
) -> list[LotMove]:
    """Returns the part from `start` to `end` of what a debit took, last taken first."""
    parts = reversed(list(_slice(books, taken, start, end)))
    return [_move(books, lot, micros, -micros if from_hold else 0) for lot, micros in parts]


def spend_held(books: Books, taken: Sequence[LotMove] | None, end: int) -> list[LotMove]:
    """Captures the first part of what a hold took."""
    return [_move(books, lot, 0, -micros) for lot, micros in _slice(books, taken, 0, end)]


def restore(books: Books, taken: Sequence[LotMove] | None) -> list[LotMove]:
    return give_back(books, taken, 0, -sum([move.micros for move in taken or ()]))


def with_credit(books: Books, line: Line, moves: list[LotMove]) -> Line:
    """Notes the moves in a line that credits the wallet, and has the lots repay what it owes."""
    if moves:
        balance, repaid = books.balances[wallet := (line.owner_id, line.currency)], None
        # What a chargeback overdrew is in no move, and its reversal puts that back first.
        unlisted = line.amount_micros - sum([move.micros for move in moves])
        if (owed := -balance.available - unlisted) > 0:
            plain = sum([move.micros for move in moves if not move.line_id])
            parts, _ = portions(books.lots[wallet], owed, plain, EVERYTHING, books.now)
            repaid = take(books, parts)
        line.detail = replace(line.detail, lots=moves, repaid=repaid)
    return line


def with_seizure(books: Books, line: Line, first: Sequence[Lot] = ()) -> Line:
    """For a line that debits whatever the wallet has, starting with `first`, and then overdraws."""
    balance = books.balances[wallet := (line.owner_id, line.currency)]
    if balance.lot_totals:
        rest = [lot for lot in books.lots[wallet] if lot not in first]
        micros, plain = -line.amount_micros, plain_micros(balance)
        parts, _ = portions([*first, *rest], micros, plain, EVERYTHING, books.now)
        line.detail = replace(line.detail, lots=take(books, parts))
    return line


def _slice(
    books: Books, taken: Sequence[LotMove] | None, start: int, end: int
) -> Iterator[tuple[Lot, int]]:
    place = 0
    for move in taken or ():
        if (micros := min(place - move.micros, end) - max(place, start)) > 0:
            yield books[Lot][move.line_id, move.is_paid] if move.line_id else PLAIN, micros
        place -= move.micros


def _move(books: Books, lot: Lot, micros: int, held_micros: int = 0) -> LotMove:
    if lot is PLAIN:
        return LotMove(0, micros, held_micros=held_micros)
    value = 0
    if lot.is_paid and (paid := micros + held_micros):
        value, changes = lot.value_of_change(paid), books.tables[OutstandingChange]
        if (change := changes.get(key := (lot.currency, lot.source, lot.price_currency))) is None:
            change = changes[key] = OutstandingChange(*key, books.shard, books.now)
        change.paid_change += paid
        change.value_change += value
    lot.amount_micros = left = lot.amount_micros + micros
    lot.is_live = left > 0
    if held_micros:
        lot.held_micros += held_micros
    _add_to_queue(books.balances[lot.owner_id, lot.currency], lot.queue, micros)
    return LotMove(lot.line_id, micros, lot.is_paid, value, held_micros)
