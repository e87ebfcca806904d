"""The ledger as a library: co-write to the journal inside your own PostgreSQL transaction.

    journal = CoWriter("my-studio")
    with connection.transaction():
        connection.execute("update wallets set gems = gems - 5 where player = 'ada'")
        journal.post(connection, Charge("order-17", "ada", "GEM", 5))

The names in `__all__` are the public interface, which docs/library.md describes. The modules below
this one are the server's own, and may change with any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from ledger_core.cowrite.co_write import CoWriter
    from ledger_core.cowrite.outcomes import KeyConflict, Posted, Receipt, Skipped, SkipReason
    from ledger_core.cowrite.postings import Charge, Leg, Posting, Refund, TopUp, Transfer
    from ledger_core.errors import LedgerError
    from ledger_core.importing.amounts import Amount

__all__ = [
    "Amount",
    "Charge",
    "CoWriter",
    "KeyConflict",
    "LedgerError",
    "Leg",
    "Posted",
    "Posting",
    "Receipt",
    "Refund",
    "SkipReason",
    "Skipped",
    "TopUp",
    "Transfer",
]

# Every module of the package runs this file first, so it imports them only when a name is used.
_HOMES = ("errors", "cowrite.outcomes", "cowrite.postings", "cowrite.co_write")

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in __all__:
            for home in _HOMES:
                if found := getattr(import_module(f"{__name__}.{home}"), name, None):
                    return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
