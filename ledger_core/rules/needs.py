"""What a commit's operations ask to have locked and read."""

from collections import defaultdict
from operator import itemgetter
from typing import Any

from msgspec import Struct

from ledger_core.model.config import Config
from ledger_core.model.rows import Wallet
from ledger_core.model.tables import Lock, Row

# A kind of row, and the columns to find it by.
Lookup = tuple[type[Row], tuple[str, ...]]
_LOCKS = list(Lock)


class Features(Struct):
    """What a tenant has been seen to use. Its commits read nothing for the others.

    A commit that meets one for the first time turns it on and runs again.
    """

    offers: bool = False
    buyer_limits: bool = False
    lots: bool = False
    # A wallet with more lots that have run out than one commit expires.
    overdue_lots: bool = False


class Needs:
    """Asking for rows by the column that names their lock also takes that lock.

    A value is a tuple, or a plain value if there is one column.
    """

    def __init__(self, config: Config, features: Features) -> None:
        self.config = config
        self.features = features
        self.lookups: defaultdict[Lookup, set[Any]] = defaultdict(set)
        # Locks besides those.
        self.locks: defaultdict[Lock, set[str]] = defaultdict(set)
        # Claims that success makes and that are seldom there yet. A commit may leave them unread.
        self.new_claims: list[str] = []
        # The most that may be taken from each wallet, which says how many of its lots to read.
        self.debits: defaultdict[Wallet, int] = defaultdict(int)
        self.may_overdraw: set[Wallet] = set()
        # Wallets for a rule that neither spends nor shows what is available. Unless another rule
        # asks for them in the usual way, the fronts of their queues of lots are not read.
        self.without_lots: set[Wallet] = set()

    def __getitem__(self, kind: type[Row]) -> set[Any]:
        """The keys of the rows to read."""
        return self.lookups[kind, kind.table.key]

    def by(self, kind: type[Row], *columns: str) -> set[Any]:
        """The values of other columns to read rows by."""
        return self.lookups[kind, columns]

    def locked(self) -> dict[Lock, set[str]]:
        """The names to take each kind of lock on."""
        names = {lock: set(self.locks[lock]) for lock in _LOCKS}
        for (kind, columns), values in self.lookups.items():
            if values and (guard := kind.table.guard) and guard[1] in columns:
                place = columns.index(guard[1])
                names[guard[0]].update(map(itemgetter(place), values) if columns[1:] else values)
        return names
